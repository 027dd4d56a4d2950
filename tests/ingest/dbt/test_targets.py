"""Runs of other targets, and of other projects, leave production as it is."""

import json
import random
from itertools import permutations

import pytest
from django.db import transaction
from django.utils import timezone

from graph import models
from graph.core.dbt_targets import Rank, rank
from graph.incidents.detection import _nodes_of
from graph.lookup.stored_graph import StoredGraph
from graph.questions.walk import walk
from ingest.inputs.formats import read_all
from ingest.pipeline.ingesting import Request, ingest_readings
from ingest.push.payloads import PushPayload, ReadingPayload, unpack
from ingest.push.validation import validated_readings
from ingest.readers.shared.reading import Options
from ingest.store.state import stage_state
from tests.graph.incidents.state import detect
from tests.ingest.dbt.support import DAY, TILES, columns, edits, freshness, ingest, repo, run, sql, state
from tests.stored import InlineRunner, moment, nodes
from tests.support import file_set

pytestmark = pytest.mark.django_db
LATER = "2024-03-22T13"
OTHER_PROJECT = {
    '\\"dw\\"': '\\"mart\\"',
    '"dw"': '"mart"',
    "select ": "select distinct ",
}


def after(*inputs):
    with transaction.atomic():
        ingest(*inputs)
        answer = state()
        transaction.set_rollback(True)
    return answer


@pytest.fixture(scope="module")
def production(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        hops, holds = after(run("prod_build"))
    assert holds == ["The check unique failed on id."]
    assert hops["dw.core.stg"][1].startswith("Loaded")
    return hops, holds


def deferred_tests():
    """`dbt test --defer` in a schema where nothing is built reads production's tables."""
    document = json.loads(run("dev_build", swap={"dbt_me": "core"}, at=LATER)["target/run_results.json"])
    document["results"] = [each for each in document["results"] if each["unique_id"].startswith("test.")]
    document["args"] = {"which": "test", "defer": True}
    return {"run_results.json": json.dumps(document)}


TRIALS = {
    "build": lambda: run("dev_build", at=LATER),
    "results": lambda: run("dev_build", "run_results", at=LATER),
    "manifest": lambda: run("dev_build", "manifest", at=LATER),
    "default target": lambda: run("dev_build", target=None, at=LATER),
    "plain schema": lambda: run("dev_build", swap={"dbt_me": "mine"}, target=None, at=LATER),
    "plain schema's results": lambda: run("dev_build", "run_results", swap={"dbt_me": "mine"}, target=None),
    "CI as prod": lambda: run("dev_build", swap={"dbt_me": "pr_12"}, target="prod", at=LATER),
    "another database": lambda: run("dev_build", swap={"dbt_me": "core", "dw": "dw_dev"}, target=None),
    "repo built in dev": lambda: repo() | run("dev_build", target=None, at=LATER),
    "repo with no other target": lambda: repo(targets={"dev": "dbt_me"}),
    "edited": lambda: run("dev_build", swap={"select ": "select distinct "}, at=LATER),
    "stale source": lambda: run("dev_build", "manifest") | freshness("error"),
}


@pytest.mark.parametrize("trial", TRIALS)
@pytest.mark.parametrize("first", [False, True])
def test_another_target_changes_nothing_before_or_after(production, trial, first):
    inputs = [run("prod_build"), TRIALS[trial]()]
    ingest(*(inputs[::-1] if first else inputs))
    assert state() == production
    assert edits() == []
    assert walk("model.shop.fct", DAY).hops[0].node == "dw.core.fct"
    assert not any(key.endswith(".fct") for key in nodes().keys() - {"dw.core.fct"})


def test_the_four_files_give_one_state_in_any_order(production):
    files = [run(name, part) for name in ("prod_build", "dev_build") for part in ("manifest", "run_results")]
    for order in permutations(files):
        assert after(*order) == production


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_runs_gives_productions_own_state(production, seed):
    chosen = random.Random(seed)
    lesser = [run("prod_select", "manifest"), run("prod_docs", "manifest"), repo(), repo(targets={})]
    inputs = [each() for each in chosen.sample(list(TRIALS.values()), 3)] + chosen.choices(lesser, k=3)
    inputs += [run("prod_build"), run("prod_build"), run("prod_docs"), TILES]
    chosen.shuffle(inputs)
    # A nightly run, since inputs before it may have left no way to tell which target is production.
    ingest(*inputs, run("prod_docs"), run("prod_build"), *chosen.sample(inputs, 4))
    # The past has bare names, where a repo with no profile came first.
    hops, holds = state()
    assert ([*hops.values()], holds) == ([*production[0].values()], production[1])
    assert edits("Revenue") == []
    assert "* 1.2" in sql()[0]
    assert columns("dw.raw.orders") == ["id", "day", "amount"]
    assert walk("Revenue", None).hops[-1].node == "dw.raw.orders"


def test_one_ingest_may_hold_both_targets(production):
    files = {
        f"{name}/{path}": text for name in ("dev_build", "prod_build") for path, text in run(name).items()
    }
    ingest(files)
    assert state() == production


@pytest.mark.parametrize("order", [1, -1])
def test_one_source_name_for_both_targets_keeps_production(production, order):
    ingest(*[run("prod_build") | TILES, run("dev_build", at=LATER) | TILES][::order], source="nightly")
    assert state() == production
    assert walk("Revenue", DAY).hops[-1].node == "dw.raw.orders"


def test_the_summary_says_what_became_of_another_targets_run():
    summary = ingest(run("prod_build"), run("dev_build"))
    assert (summary.checks, summary.loads, summary.sources, summary.problems) == (0, 0, [], [])
    notes = " ".join(summary.notes)
    assert "Passed over shop in dw.dbt_me (target dev): production is taken to be shop in dw.core" in notes
    assert "run_results.json: passed over, since this run of the target dev in dw.dbt_me" in notes


def test_deferred_tests_on_productions_tables_are_not_productions(production):
    ingest(run("prod_build"), deferred_tests())
    assert state() == production


def test_a_dev_target_on_another_server_with_the_same_names_is_told_by_its_name(production):
    same_names = {"swap": {"dbt_me": "core"}, "at": LATER}
    ingest(run("dev_build", "run_results", **same_names), run("prod_build"), run("dev_build", **same_names))
    assert (state(), edits()) == (production, [])


@pytest.mark.parametrize(
    "project", [run("dev_build", "manifest"), repo(targets={"dev": "dbt_me"}), repo(targets={})]
)
def test_a_project_whose_only_target_is_dev_works(project):
    failing = run("prod_build", "run_results", swap={"core": "dbt_me"}, target="dev")
    ingest(project, failing, freshness("pass"))
    assert state()[1] == ["The check unique failed on id."]
    ingest(run("dev_build", at=LATER))
    hops, holds = state()
    assert (holds, [*hops.values()][-1][2]) == ([], [("freshness", "pass")])


def test_a_second_developer_does_not_replace_the_first():
    first = after(run("dev_build"))
    ingest(run("dev_build"), run("prod_build", swap={"core": "dbt_you"}, target="dev", at=LATER))
    assert state() == first


@pytest.mark.parametrize("order", [1, -1])
def test_a_repo_with_no_profile_shows_productions_results(production, order):
    ingest(repo(targets={}), *[run(name, "run_results") for name in ("prod_build", "dev_build")][::order])
    ingest(run("dev_build", at=LATER))
    assert state()[1] == production[1]


def test_two_targets_that_nothing_tells_apart_are_a_problem_until_a_tile_reads_one():
    mine = run("dev_build", "manifest", swap={"dbt_me": "mine"})
    (problem,) = ingest(mine, run("prod_build", "manifest")).problems
    assert "nothing shows whether shop in dw.core or shop in dw.mine is production" in problem.message
    ingest(
        {"tiles.csv": TILES["tiles.csv"].replace("from rev", "from core.rev")}, run("prod_build", "manifest")
    )
    assert walk("fct", None).hops[0].node == "dw.core.fct"


def test_two_production_targets_are_both_kept():
    ingest(run("prod_build", target="prod_eu"), run("dev_build", swap={"dbt_me": "us"}, target="prod_us"))
    assert [len(state(f"dw.{schema}.rev.revenue")[1]) for schema in ("core", "us")] == [1, 0]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_two_projects_of_one_name_keep_their_own_results(production, order):
    other = {"swap": OTHER_PROJECT | {"dbt_me": "core"}, "target": "prod", "at": LATER}
    manifest = run("dev_build", "manifest", **other) | freshness("error")
    inputs = [run("prod_build"), manifest, run("dev_build", "run_results", **other)]
    ingest(*(inputs[position] for position in order))
    assert state("dw.core.rev.revenue") == production
    hops, holds = state("mart.core.rev.revenue")
    assert (holds, hops["mart.core.fct"][2]) == (["The check freshness failed."], [("unique", "pass")])


def test_results_stored_under_bare_ids_stay_on_production(production):
    results, *_ = read_all(list(file_set(run("prod_build", "run_results"))), Options())
    stage_state(results.checks, results.loads)()
    assert "model.shop.fct" in models.Dataset.objects.values_list("name", flat=True)
    other = run("dev_build", "manifest", swap=OTHER_PROJECT | {"dbt_me": "core"})
    ingest(run("dev_build"), run("prod_build", "manifest"), other)
    assert state("dw.core.rev.revenue") == production
    assert state("mart.core.rev.revenue")[1] == []
    ingest(run("prod_build"))
    assert state("dw.core.rev.revenue") == production


def test_incidents_look_only_at_productions_results():
    ingest(run("dev_build"), run("prod_build"))
    names = dict(models.Dataset.objects.values_list("id", "name"))
    found = {names[id]: keys for id, keys in _nodes_of(StoredGraph(), names).items()}
    assert {name.partition("|")[0] for name, keys in found.items() if keys} == {"prod"}
    assert [keys for name, keys in found.items() if name.startswith("prod") and "|test." in name] == [
        ["dw.core.fct"]
    ]


def test_a_push_is_judged_by_the_server(production):
    for files in (run("dev_build"), run("prod_build"), run("dev_build", at=LATER)):
        payload = PushPayload(tuple(map(ReadingPayload.of, read_all(list(file_set(files)), Options()))))
        summary = ingest_readings(
            validated_readings(unpack(payload.packed(), PushPayload)),
            [],
            Request(discreet=True),
            InlineRunner(),
        )
    assert state() == production
    assert "dw.core" not in " ".join(summary.notes)


def test_the_api_spells_a_dataset_as_the_file_did(client, settings):
    settings.WALKBACK_LOGIN_REQUIRED = False
    ingest(run("prod_build"))
    (load,) = client.get("/api/loads", {"dataset": "model.shop.fct"}).json()["results"]
    assert load["dataset"] == "model.shop.fct"


@pytest.mark.parametrize(
    ("target", "place", "beside", "expected"),
    [
        ("prod", "dw.dbt_cloud_pr_1_2", "dw.core", Rank.DEVELOPMENT),
        ("", "analytics_staging.core", "analytics.core", Rank.DEVELOPMENT),
        ("", "dw.core_staging", "dw.core", Rank.UNKNOWN),
        ("", "dev.core", "dev.dbt_me", Rank.UNKNOWN),
        ("", "dw.dbt_prod", "dw.dbt_me", Rank.PRODUCTION),
        ("default", "dw.dbt_me", "dw.products", Rank.PERSONAL),
    ],
)
def test_a_target_is_ranked_by_its_name_and_place(target, place, beside, expected):
    assert rank(target, place, beside) == expected


def test_a_dev_manifest_is_not_joined_to_a_named_repo_with_no_profile(production):
    ingest(repo(targets={}), source="repo")
    ingest(run("prod_build", "run_results"), run("dev_build", at=LATER))
    assert (state()[1], edits()) == (production[1], [])


def test_only_productions_rerun_resolves_its_incident(monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: moment("2024-03-22T18:00"))
    ingest(TILES, run("prod_build"))
    assert "dw.core.fct" in (opened := detect())
    ingest(run("dev_build", at=LATER))
    assert detect() == opened
    ingest(run("dev_build", swap={"dbt_me": "core"}, target="prod", at=LATER))
    assert detect() == []


def test_two_repos_of_one_name_in_one_ingest_are_both_read():
    def project(folder, model):
        return {f"{folder}/dbt_project.yml": "name: shop", f"{folder}/models/{model}.sql": "select 1 as a"}

    files = project("a", "sales") | project("b", "staff") | project("copy_of_a", "sales")
    assert (len(ingest(files).sources), sorted(nodes())) == (2, ["sales", "staff"])
    assert [each.changed for each in ingest(files).sources] == [False, False]
