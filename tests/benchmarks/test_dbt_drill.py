"""The drill on real dbt is a measuring instrument, so these test its truth and its marking."""

import json
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pytest

from benchmarks import dbt_drill
from benchmarks.dbt_drill.nights import shift_times
from benchmarks.dbt_drill.project import Case, Project
from benchmarks.dbt_drill.report import Mark, case_lines, names, total_lines
from benchmarks.dbt_drill.slices import is_same_rows
from benchmarks.dbt_drill.truth import Cause, Truth, symptom_of, tile_value, tiles

GROCER = Project.read(Path(dbt_drill.__file__).with_name("grocer"))


def test_each_open_case_has_its_own_name_a_tile_and_edits_that_apply():
    cases = GROCER.cases("open")
    assert len({case.name for case in cases}) == len(cases)
    assert {case.tile for case in cases} == set(tiles(GROCER.folder))
    edits = [edit for case in cases for fault in case.faults for step in fault.steps for edit in step.edits]
    edits += [each.on(GROCER.first_night) for each in GROCER.rewordings]
    assert [edit for edit in edits if (GROCER.folder / edit.file).read_text().count(edit.old) != 1] == []


def test_every_night_rewords_a_model_behind_each_feed():
    for count in range(60):
        assert GROCER.reworded(GROCER.first_night + timedelta(count)) >= {
            "stg_transactions",
            "stg_redemptions",
        }


@pytest.mark.parametrize(
    ("span", "period"),
    [("day", "2017-12-13"), ("week", "2017-12-11..2017-12-13"), ("month", "2017-12-01..2017-12-13")],
)
def test_a_span_ends_with_the_day(span, period):
    assert Case("Sales", date(2017, 12, 13), span=span).period == period


@pytest.mark.parametrize(
    ("sql", "first", "value"),
    [
        ("select day, sum(amount) from sales group by 1", 5, 40),
        ("select day, region, sum(amount) from sales group by 1, 2", 5, 40),
        ("select date_trunc('week', day), avg(amount) from sales where day < '2017-12-06' group by 1", 4, 20),
        ("select sum(amount) from sales where day <= current_date", 5, 60),
        ("select day, sum(amount) from sales where region = 'West' group by 1", 5, None),
    ],
)
def test_a_tile_gives_one_figure_for_the_period(tmp_path, sql, first, value):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(
            """create table sales (day date, region text, amount int); insert into sales values
            ('2017-12-04', 'North', 20), ('2017-12-05', 'North', 10), ('2017-12-05', 'South', 30), ('2017-12-06', 'West', 7)"""
        )
    assert tile_value(tmp_path / "shop.duckdb", sql, date(2017, 12, first), date(2017, 12, 5)) == value


@pytest.mark.parametrize(
    ("value", "symptom"), [(101, "too-high"), (99, "too-low"), (0, "empty"), (None, "empty")]
)
def test_the_symptom_is_what_a_person_would_say(value, symptom):
    assert symptom_of(value, 100) == symptom


def test_an_artifacts_times_move_and_its_sql_does_not():
    artifact = {"generated_at": "2030-01-02T03:04:05.5Z", "compiled_code": "select '2030-01-02T03:04:05Z'"}
    assert json.loads(shift_times(json.dumps(artifact), timedelta(days=-1))) == {
        **artifact,
        "generated_at": "2030-01-01T03:04:05.500000Z",
    }


def test_a_node_is_named_by_its_whole_last_part():
    assert names("warehouse.analytics.orders", "orders")
    assert names("tile:Trading/Net sales", "Net sales")
    assert not names("warehouse.analytics.stg_orders", "orders")


def mark(origins, *suspects, **answer):
    causes = [Cause("late rows", [origin], -100, ["store_id", 7]) for origin in origins]
    truth = Truth("Sales", "2017-12-05", "too-low", 900, 1000, causes, ["stg"], [], [])
    keys = ("node", "confident", "effect", "basis")
    return Mark(
        "case", truth, {"suspects": [dict(zip(keys, each, strict=True)) for each in suspects], **answer}
    )


def test_every_incident_and_every_confident_suspect_counts():
    marks = [
        mark(["a"], ("w.a", True, -100.5, "replayed"), value=900, cleared=[{"node": "w.stg"}], queries=9),
        mark(["a"], ("w.a", True, -102, "replayed"), ("w.b", True, -1, "replayed"), value=901),
        mark(["a"], ("w.b", False, None, None), ("w.a", False, -75, "estimated")),
        mark(["a", "b"], ("w.b", True, -100, "replayed"), segment={"column": "STORE_ID", "value": "7"}),
        mark(["a"], error="walkback probe: no such tile"),
        mark([], ("w.a", False, -50, "estimated")),
        mark([], ("w.a", True, -50, "estimated")),
    ]
    assert [each.right for each in marks] == [True, False, False, True, False, True, False]
    assert {line[:44].strip(): line[44:] for line in total_lines(marks)} == {
        "Cause first, of all incidents": "3 of 5",
        "Both causes first, of two at once": "0 of 1",
        "Incidents with a confident wrong answer": "1 of 5",
        "Healthy days with a confident wrong answer": "1 of 2",
        "Replayed effects within 1%": "2 of 3",
        "Estimates within 30%": "1 of 1",
        "Causes given no effect": "2 of 6",
        "Value equal to the truth": "1 of 7",
        "Harmless edits cleared": "1 of 7",
        "Planted slices named": "1 of 5",
        "Planted slices, or the same rows, named": "1 of 5",
        "Commands that failed": "1 of 7",
        "Queries": "median 0, at most 9",
    }
    assert [line.strip() for line in case_lines(marks[1])[1:]] == [
        "a, late rows, truly -100 (-10.0%): place 1, -102 replayed, confident",
        "blamed w.b: -1 replayed, confident",
        "value 901, truly 900",
        "not cleared: stg",
    ]


def test_a_slice_under_another_name_counts_only_if_the_faults_table_has_the_same_rows(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        connection.execute("create table stores (id int, name text, region text)")
        connection.execute("insert into stores values (1, 'Quay', 'east'), (2, 'Mill', 'east')")
    cause = Cause("edited seed", ["stores"], -1, ["id", 1])
    tried = [("name", "Quay"), ("name", "Mill"), ("region", "east"), ("town", "Quay")]
    found = [is_same_rows(tmp_path / "w.duckdb", cause, {"column": c, "value": v}) for c, v in tried]
    assert found == [True, False, False, False]
