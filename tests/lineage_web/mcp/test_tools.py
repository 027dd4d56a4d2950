"""Every tool through the SDK's own client, on the local database and on a team's server."""

import json
import os
import re
import subprocess
import sys
from functools import partial

import anyio
import pytest
from mcp import Client, StdioServerParameters

from graph.models.probes import ProbeQuery
from ingest.readers.shared.reading import Options
from lineage_web.access.accounts import issue_token
from lineage_web.management.remote import server_at
from lineage_web.mcp.backends import LocalDatabase, TeamServer
from lineage_web.mcp.tools import server_for
from tests.graph.probes.warehouses import DAY, TABLES
from tests.lineage_web.replays.shop import ASKED, MODELS
from tests.lineage_web.replays.test_cancelling import slow_diagnosis
from tests.stored import ingest
from tests.system.conftest import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def call(server, tool, **arguments):
    """The answer, or the text of the refusal."""

    async def ask():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(ask)
    return result.content[0].text if result.is_error else result.structured_content


def local(allow_probes=True):
    backend = LocalDatabase("http://here", "", "tester", figures=allow_probes)
    return server_for(backend, Options("duckdb"), allow_probes)


@pytest.fixture
def remote(live_server, settings, monkeypatch):
    def with_scopes(*scopes):
        monkeypatch.setenv("WALKBACK_TOKEN", issue_token("-".join(scopes), scopes)[1])
        backend = TeamServer(live_server.url, partial(server_at, live_server.url), "")
        return server_for(backend, Options("duckdb"), allow_probes=True)

    return with_scopes


@pytest.fixture(params=["local", "remote"])
def agent(request, shop):
    server = local() if request.param == "local" else request.getfixturevalue("remote")("read", "probe")
    return partial(call, server)


def test_an_agent_finds_a_wrong_tile_and_the_size_of_its_cause(agent):
    [match] = agent("search", query="reven")["matches"][:1]
    before = agent("walk", ref=match["ref"], period=DAY, symptom="too-high")
    assert "suspects" not in before
    assert before["hop_counts"] == {"failed": 0, "warned": 0, "passed": 0, "no_evidence": 5}
    assert "The number has not been replayed in the warehouse." in before["unknown"]

    probed = agent("probe", ref=match["ref"], period=DAY, symptom="too-high")
    first = probed["suspects"][0]
    assert (first["node"], first["basis"], first["confident"]) == ("shop.stores", "replayed", True)
    assert first["effect"] == pytest.approx(98765.43)
    after = agent("walk", ref="Revenue", period=DAY, symptom="too-high")
    assert after["suspects"][0]["node"] == "shop.stores"
    assert after["link"].endswith(f"/n/tile:Sales%2FRevenue?period={DAY}&symptom=too-high")


def test_a_dashboard_gives_its_tiles_and_a_walk_with_no_suspect_its_leads(agent):
    tiles = agent("walk", ref="dashboard:Sales", period=DAY)["tiles"]
    assert ("tile:Sales/Revenue", "no_evidence") in [(each["ref"], each["state"]) for each in tiles]
    lead = agent("walk", ref="Revenue", period=DAY, symptom="too-high")["leads"][0]
    assert lead["node"] == "shop.sales"
    assert re.fullmatch(r".+\.sql:\d+", lead["at"])
    assert "stores" in lead["why"]


def test_what_an_answer_leaves_out_is_counted_or_said():
    wide = ", ".join(f"code_{n} int" for n in range(12))
    sql = f"""
        create table a (x int, {wide}); create table b as select id from raw group by id;
        create table c as select a.x from a left join b on a.x = b.id;
    """
    ingest({"a.sql": sql}, dialect="duckdb")
    assert call(local(), "walk", ref="c.x")["hops_that_cannot_move_it"] == 2
    assert "More may match" in call(local(), "search", query="code", limit=200)["unknown"][0]
    assert "unknown" not in call(local(), "search", query="code_3")
    assert len(call(local(), "walk", ref="x" * 9000)) < 500


def test_diff_tells_of_tagged_data_and_of_readers_that_it_cannot_judge(tmp_path, monkeypatch):
    sources = (
        "sources: [{name: raw, tables: [{name: users, columns: [{name: email, tags: [pii]}, {name: id}]}]}]"
    )
    exposure = "\nexposures: [{name: crm, type: application, depends_on: [\"ref('out')\"]}]"
    for version, columns in (("old", "id"), ("new", "id + 1 as id, email")):
        (models := tmp_path / version / "models").mkdir(parents=True)
        (models.parent / "dbt_project.yml").write_text("name: p")
        (models / "about.yml").write_text(sources + exposure)
        model = "{{ config(materialized='incremental') }} select COLUMNS from {{ source('raw', 'users') }}"
        (models / "out.sql").write_text(model.replace("COLUMNS", columns))
    monkeypatch.chdir(tmp_path)
    found = call(local(), "diff", base="old", head="new")
    flows = [(each["node"], each["tag"], each["how"]) for each in found["new_flows_of_tagged_data"]]
    assert flows == [("out", "pii", "lands unprotected"), ("external:crm", "pii", "leaves the platform")]
    assert "The effect on 1 reader is not known" in found["unknown"][0]


def test_impact_keeps_the_effects_apart_and_a_doubtful_name_gets_candidates(agent):
    dropped = agent("impact", ref="orders.amount", change="drop")
    assert [each["node"] for each in dropped["affected"]["loud"]] == ["shop.sales"]
    assert (dropped["affected_counts"]["silent"], dropped["unknown"]) == (0, [])
    assert "No change was named" in agent("impact", ref="orders.amount")["unknown"][0]
    assert "Candidates: shop.orders.amount and shop.sales.amount." in agent("impact", ref="amount")
    assert "not a period" in agent("walk", ref="Revenue", period="whenever")


def test_diff_compares_the_uncommitted_edits_and_stays_in_the_project(agent, tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    (project / "shop.sql").write_text(TABLES + MODELS)
    (project / "out").symlink_to(tmp_path)
    monkeypatch.chdir(project)
    for command in ("init -q", "add shop.sql", "-c user.name=t -c user.email=t@example.com commit -qm one"):
        subprocess.run(["git", *command.split()], check=True)
    assert agent("diff")["changes"] == []

    (project / "shop.sql").write_text(TABLES + MODELS.replace("o.amount", "o.amount * 100 as amount"))
    found = agent("diff")
    assert [(each["node"], each["kind"]) for each in found["changes"]] == [("shop.sales", "logic")]
    assert "tile:Sales/Revenue" in [each["node"] for each in found["affected"]["silent"]]
    for outside in (
        {"head": ".."},
        {"base": "/etc"},
        {"head": "out"},
        {"path": "../other"},
        {"path": "/etc"},
    ):
        assert "outside the project" in agent("diff", **outside)


def test_a_token_without_the_right_neither_probes_nor_sees_figures(shop, remote):
    call(local(), "probe", **ASKED)
    sent, reader = ProbeQuery.objects.count(), remote("read")
    assert "needs the right to query the warehouse" in call(reader, "probe", **ASKED)
    for server in (reader, local(allow_probes=False)):
        walked = call(server, "walk", **ASKED)
        assert walked["suspects"][0]["node"] == "shop.stores"
        assert "98765" not in json.dumps(walked).replace(",", "")
    assert ProbeQuery.objects.count() == sent
    assert "refused" in call(remote("ingest"), "search", query="revenue")


@pytest.mark.parametrize("where", ["local", "remote"])
def test_a_probe_that_the_agent_gives_up_stops_in_the_warehouse(shop, remote, where, monkeypatch):
    begun = []
    monkeypatch.setattr(
        "lineage_web.jobs.replays.diagnose", lambda *given: begun.append(1) or slow_diagnosis(*given)
    )
    server = local() if where == "local" else remote("read", "probe")

    async def give_up():
        async with Client(server) as client, anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "probe", ASKED)
            await anyio.to_thread.run_sync(wait_until, lambda: begun, "the replay")
            await anyio.sleep(0.3)
            tasks.cancel_scope.cancel()

    anyio.run(give_up)
    wait_until(ProbeQuery.objects.filter(error="It was cancelled.").exists, "the cancellation")


def test_a_long_walk_has_a_short_answer_that_says_what_it_left_out():
    chain = "".join(f"create table t{n + 1} as select * from t{n};" for n in range(60))
    ingest({"chain.sql": chain}, dialect="duckdb")
    walked = call(local(), "walk", ref="t60", limit=3)
    assert (walked["hop_counts"]["no_evidence"], walked["hops"][3:]) == (61, ["...and 58 more"])
    assert walked["unknown"][-1].endswith("more")
    assert len(json.dumps(walked)) < 2500


def test_the_command_serves_stdio_with_probes_off(tmp_path):
    (tmp_path / "shop.sql").write_text(TABLES + MODELS)
    environment = {"PATH": os.environ["PATH"], "WALKBACK_HOME": str(tmp_path / "home")}
    walkback = os.path.join(os.path.dirname(sys.executable), "walkback")

    async def session():
        async with Client(StdioServerParameters(command=walkback, args=["mcp"], env=environment)) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            early = await client.call_tool("search", {"query": "sales"})
            await anyio.run_process([walkback, "ingest", tmp_path / "shop.sql"], env=environment)
            return tools, early, await client.call_tool("walk", {"ref": "sales.amount"})

    tools, early, walked = anyio.run(session)
    assert tools == {"search", "walk", "impact", "diff"}
    assert "Nothing has been ingested yet" in early.content[0].text
    assert walked.structured_content["node"] == "shop.sales.amount"
