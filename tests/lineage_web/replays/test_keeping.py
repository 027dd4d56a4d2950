"""A replay is kept, and every view of its number carries it."""

import json
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from graph.core.results import Symptom
from graph.incidents import actions, queries
from graph.incidents.markdown import markdown
from graph.models.probes import KeptReplay
from graph.questions.walk import walk
from graph.replay.amounts import parse_amount
from lineage_web.incidents import apply_rule
from lineage_web.operations.purge.removing import purge_texts
from lineage_web.operations.retention import prune
from tests.graph.probes.warehouses import DAY
from tests.lineage_web.replays.shop import ASKED, MODELS, TILES, deploy, replay
from tests.stored import ingest


def test_the_walk_and_its_summary_carry_it_for_that_number_and_period_alone(shop):
    assert walk(**ASKED).verdict.startswith("No evidence")
    replay()
    walked = walk(**ASKED, figures=True)
    first = walked.suspects[0]
    assert (first.node, first.confident, first.effect) == ("shop.stores", True, pytest.approx(98765.43))
    assert (walked.replay.user, walked.replay.edited, walked.replay.loaded) == ("on-call", [], [])
    chat = queries.briefing(address="", **ASKED).chat
    assert "Likely cause: stores" in chat and "by on-call" in chat
    assert not walk(**ASKED, symptom=Symptom.TOO_LOW).suspects[0].confident
    assert walk("Revenue", "2024-03-20").replay is walk("shop.sales.amount", DAY).replay is None


def test_a_later_run_replaces_it_and_one_that_fails_does_not(shop, tmp_path):
    replay()
    replay(expected=400)
    assert replay(warehouse=f"duckdb:///{tmp_path}/none.duckdb")[1] == "The DuckDB file does not exist."
    shop.run("drop table shop.sales")
    assert "sales" in replay()[1]
    assert walk(**ASKED, figures=True).diagnosis.usual == 400
    assert KeptReplay.objects.count() == 1


def test_an_edit_or_a_load_since_makes_it_out_of_date_also_in_an_incident(shop):
    replay()
    id = actions.open_from_walk("Revenue", "on-call", DAY)[0].id
    deploy("create view shop.other as select 1 as one;\n" + MODELS)
    assert walk(**ASKED).replay.edited == []
    deploy(MODELS.replace("'paid'", "'settled'"))
    loads = f"dataset,period,loaded_at\nshop.stores,2025-06-01,{timezone.now().isoformat()}\n"
    ingest({"loads.csv": loads}, source="loads")
    stamp = walk(**ASKED).replay
    assert (stamp.edited, stamp.loaded) == (["sales"], ["stores"])
    apply_rule()
    assert "Out of date: since then, sales was edited, and stores was loaded" in markdown(queries.detail(id))
    assert walk(**ASKED, as_of="2024-04-01").replay.edited == []


def test_it_follows_a_rename_both_ways(shop):
    replay()
    deploy(tiles=TILES.replace("Revenue", "Takings"))
    assert walk("Takings", DAY).replay.edited == ["Revenue"]
    replay("Takings")
    assert walk("Revenue", DAY).replay == walk("Takings", DAY).replay
    assert KeptReplay.objects.count() == 1


def test_an_incident_that_is_already_open_adopts_it(shop):
    id = actions.open_from_walk("Revenue", "on-call", DAY, Symptom.TOO_HIGH)[0].id
    replay()
    incident = queries.detail(id)
    assert (incident.summary.suspect.node, incident.summary.replay.user) == ("shop.stores", "on-call")
    assert [each.kind for each in incident.timeline] == ["opened", "replayed"]
    assert incident.evidence.rebuild_order == ["shop.sales"]
    assert actions.open_from_walk("Revenue", "other", DAY)[0].id == id


def test_retention_and_purge_reach_it(shop):
    replay(ref="shop.sales.amount")
    KeptReplay.objects.update(user="someone-secret")
    assert purge_texts(["someone-secret"], dry_run=False)["graph_keptreplay"] == 1
    assert walk("shop.sales.amount", DAY).replay.user == "redacted"
    KeptReplay.objects.update(at=timezone.now() - timedelta(days=400))
    prune()
    assert walk("shop.sales.amount", DAY).replay is None


def test_the_link_of_a_walk_with_no_period_shows_that_same_walk(shop):
    ingest({"loads.csv": f"dataset,period,loaded_at\nshop.sales,{DAY},2024-03-22T06:00\n"}, source="loads")
    assert walk("Revenue").path == f"/n/tile:Sales%2FRevenue?period={DAY}"
    deploy(MODELS.replace("o.amount,", "o.amount - o.discount as amount,"), at="2024-03-25")
    replay(period=None)
    seen = walk("Revenue")
    linked = walk("Revenue", **dict(parse_qsl(urlsplit(seen.path).query)))
    assert seen.hops != walk(**ASKED).hops
    assert (linked.hops, linked.suspects, linked.replay) == (seen.hops, seen.suspects, seen.replay)
    assert queries.briefing("Revenue", "").summary.path.startswith(
        f"/n/tile:Sales%2FRevenue?period={DAY}&as_of="
    )


def test_the_command_leads_with_the_answer_and_keeps_it(shop, capsys):
    call_command("probe", "Revenue", "--period", DAY, "--expected", "99,115.43")
    first, second = capsys.readouterr().out.splitlines()[:2]
    assert first == f"tile:Sales/Revenue, {DAY}: 197,881, where 99,115 was expected"
    assert second.split()[:2] == ["shop.stores", "+98,765"]
    call_command("walk", "Revenue", "--period", DAY, "--json")
    assert json.loads(capsys.readouterr().out)["replay"]["user"].endswith("(shell)")
    with pytest.raises(CommandError, match="Write the figure as"):
        call_command("probe", "Revenue", "--period", DAY, "--expected", "lots")


def test_a_figure_that_could_be_read_in_two_ways_is_refused():
    assert [parse_amount(each) for each in ("25,400", "25\u202f400", "€0.35", "\u22123", "1e6")] == [
        25400, 25400, 0.35, -3, 1e6,
    ]  # fmt: skip
    for text in ("25,4", "0,123", "1.234,5", "12%", "nan", "inf", "1e999", ""):
        with pytest.raises(ValueError, match="Write the figure"):
            parse_amount(text)


def test_an_incident_about_another_number_says_which_tile_was_replayed(shop):
    id = actions.open_from_walk("shop.sales.amount", "on-call", DAY)[0].id
    replay()
    incident = queries.detail(id)
    assert incident.summary.suspect is None
    assert "Replay found: Revenue: the likely cause is stores" in incident.chat


def test_an_old_edit_that_it_blames_comes_with_its_diff(shop):
    halved = MODELS.replace("o.amount,", "o.amount / 2 as amount,")
    deploy(halved, at="2024-02-01")
    shop.run("drop table shop.sales;" + halved)
    assert walk(**ASKED).changes == []
    replay()
    walked = walk(**ASKED)
    [old], [change] = [each for each in walked.suspects if each.long_standing], walked.changes
    assert change.id in [each.subject for each in old.evidence] and "/ 2" in change.diff


def test_a_first_run_that_cannot_compute_the_number_says_so(shop):
    shop.run("drop table shop.sales")
    replay()
    assert "by on-call, but the number could not be computed" in queries.briefing(address="", **ASKED).chat
