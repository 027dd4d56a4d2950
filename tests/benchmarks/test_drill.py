"""The drill is a measuring instrument, so these test its truth and its scoring, not the ranking."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from benchmarks.drill import cases, running
from benchmarks.drill.baselines import first_failing_check, topmost_anomaly
from benchmarks.drill.cases import HEALTHY, HEALTHY_DAYS, INCIDENTS, Case
from benchmarks.drill.design import design
from benchmarks.drill.domains import SETS
from benchmarks.drill.events import Mishap, Run, Tamper
from benchmarks.drill.files import generate
from benchmarks.drill.report import Answer, Score, miss_lines, rank_of, report_on
from benchmarks.drill.simulation import CheckRow, Log, Reading, Simulation
from benchmarks.drill.truth import Sign, Trace, symptom_of, traces_at
from benchmarks.drill.warehouse import Build, Feed, Reporting, days_from, moment
from graph.core.results import Suspect

PLOT = SETS["tuning"][1]


@pytest.fixture(scope="module")
def night():
    """Runs the ninth night of a warehouse that reports all loads and has no checks, then undoes it."""
    warehouse = design(PLOT)
    for node in warehouse.nodes.values():
        node.reporting, node.checks = Reporting.ROWS, []
    simulation, day = Simulation(warehouse), warehouse.first_day + timedelta(8)
    history = simulation.run(days_from(warehouse.first_day, day - timedelta(1)), [])

    def run(*events):
        with simulation.branch():
            log = simulation.run([day], events)
            return history + log, simulation.read(run.tile, [day], events, moment(day, 40))

    run.warehouse, run.day, run.tile = warehouse, day, warehouse.tiles[0]
    run.source = warehouse.source(Feed.EVENTS).name
    (run.raw,) = [node.name for node in warehouse.nodes.values() if node.parents == [run.source]]
    return run


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(cases, "design", lambda plot: replace(design(plot), history_days=8))


def test_the_sets_are_large_enough_and_share_no_domain():
    tuning, held_out = ({plot.domain.name for plot in plots} for plots in SETS.values())
    assert not tuning & held_out
    for plots in SETS.values():
        assert len(plots) * INCIDENTS >= 100
        assert len(plots) * HEALTHY_DAYS >= 40


@pytest.mark.parametrize("name", SETS)
def test_every_edit_finds_the_text_that_it_replaces(name):
    for warehouse in map(design, SETS[name]):
        for subject in [*warehouse.nodes.values(), *warehouse.tiles]:
            assert [edit for edit in subject.edits if edit.old not in subject.sql] == []


@pytest.mark.parametrize("name", SETS)
def test_each_set_has_every_way_of_building_a_mart(name):
    marts = [each.nodes[each.tiles[0].parents[0]] for each in map(design, SETS[name])]
    assert {mart.build for mart in marts} == {Build.VIEW, Build.TABLE, Build.INCREMENTAL}


@pytest.mark.parametrize(
    ("right", "shown", "symptom"),
    [
        (Reading(100, False), Reading(130, False), "too-high"),
        (Reading(100, False), Reading(98, False), "too-low"),
        (Reading(100, False), Reading(100.1, False), None),
        (Reading(100, False), Reading(None, False), "empty"),
        (Reading(100, False), Reading(0, False), "empty"),
        (Reading(100, False), Reading(None, True), "stale"),
        (Reading(None, False), Reading(5, False), None),
    ],
)
def test_the_symptom_comes_from_the_tile_with_and_without_the_fault(right, shown, symptom):
    assert symptom_of(right, shown) == symptom


def test_a_branch_leaves_nothing_behind(night):
    before = night()
    night(Tamper(night.raw, [night.day], f"delete from {night.raw}"))
    assert night() == before


def test_a_rerun_that_appends_counts_the_day_twice_and_a_clean_one_does_not(night):
    right, without, appended, rerun = (
        night(Mishap(night.raw, night.day, run, 3))[1].value or 0
        for run in (Run.USUAL, Run.MISSING, Run.APPENDED, Run.RERUN)
    )
    assert without < right
    assert appended - right == pytest.approx(right - without)
    assert rerun == pytest.approx(right)


def test_lost_rows_leave_a_trace_where_they_were_lost_and_not_above(night):
    right, _ = night()
    sql = f"delete from {night.raw} where click_id % 3 > 0 and clicked_at >= '{night.day}'"
    faulty, _ = night(Tamper(night.raw, [night.day], sql))
    assert [trace.sign for trace in traces_at(night.raw, right, faulty)] == [Sign.ROWS]
    assert traces_at(night.source, right, faulty) == []
    ranking = topmost_anomaly(night.warehouse, night.tile, [night.day], faulty, [], moment(night.day, 40))
    assert ranking == [night.raw]


def test_a_change_of_unit_that_no_check_measures_is_traceless(night):
    right_log, right = night()
    log, shown = night(Tamper(night.source, [night.day], f"update {night.source} set spend_cents = 1"))
    assert symptom_of(right, shown) == "too-low"
    assert traces_at(night.source, right_log, log) == []


def test_the_first_baseline_takes_the_nearest_failing_check_that_is_not_chronic(night):
    mart, day = night.tile.parents[0], night.day
    outcomes = [(night.raw, "fail", day), (mart, "fail", day), (night.source, "fail", day - timedelta(1))]
    chronic = night.warehouse.nodes[mart].parents[0]
    outcomes += [(chronic, "fail", day - timedelta(days)) for days in range(5)]
    log = Log(
        [CheckRow(name, "c", status, str(on), "", 1, "", "", moment(on, 27)) for name, status, on in outcomes]
    )
    assert first_failing_check(night.warehouse, night.tile, [day], log) == [mart, night.raw]


def test_a_tile_and_its_metric_take_one_place_in_a_ranking():
    ranking = ["metric:Ads/Spend", "tile:Ads/Spend", "raw.clicks"]
    assert rank_of(["tile:Ads/Spend"], ranking) == 1
    assert rank_of(["raw.clicks", "connector:clicks-sync"], ranking) == 2
    assert rank_of(["raw.rebates"], ranking) is None


def answer(kind, suspects, traced=True, confident=True):
    case = Case("w/00", kind, "tile:Ads/Spend", "2024-03-01", "too-low", 2, 1, [], {"naive": ["b"]})
    if kind != HEALTHY:
        case.origin, case.traces = ["a"], [Trace(Sign.ROWS, "fewer rows")] * traced
    return Answer(case, [Suspect(node, "odd", confident, [], []) for node in suspects], "", True)


def test_traceless_faults_and_healthy_days_are_scored_apart():
    faults = [answer("data/x", ranking) for ranking in ("a", "bca", "bcda", "")]
    healthy = [answer(HEALTHY, "b"), answer(HEALTHY, "b", confident=False), answer(HEALTHY, "")]
    report = report_on([*faults, answer("data/x", "b", traced=False), *healthy])
    assert report.traced == Score(cases=4, first=1, top_three=2)
    assert report.traceless == Score(cases=1, first=0, top_three=0)
    assert report.baselines == {"naive": Score(cases=4, first=0, top_three=0)}
    assert (report.healthy_days, report.healthy_days_accused, report.confidently_wrong) == (3, 1, 3)
    assert "  1. b: odd (confident)" in miss_lines(faults[1])


def test_walkback_ingests_the_files_and_walks_through_each_origin(tmp_path, short_history):
    running.kept(
        running.folder_for(tmp_path) / PLOT.name / "files",
        partial(generate, PLOT, incidents=1, healthy_days=1),
    )
    answers = running.run([PLOT], tmp_path)
    assert [each.origin_on_path for each in answers if each.case.kind != HEALTHY] == [True]
    assert report_on(answers).healthy_days == 1
