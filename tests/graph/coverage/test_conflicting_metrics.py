import pytest

from graph.coverage.conflicting_metrics import conflicts
from graph.questions.detail import detail
from tests.ingest.readers.power_bi import ferries
from tests.stored import csv, edges, ingest

pytestmark = pytest.mark.django_db

FIRST = "select sum(amount) from orders where status = 'paid'"


def two_tiles(second):
    tiles = [("A", "One", f'"{FIRST}"', "Net revenue"), ("B", "Two", f'"{second}"', "net_revenue")]
    ddl = "create table orders (amount int, tax int, status text, country text, ordered_at date)"
    ingest({"ddl.sql": ddl, "tiles.csv": csv("dashboard,tile,sql,metric", tiles)})


@pytest.mark.parametrize(
    "second",
    [
        "select sum(amount - tax) from orders where status = 'paid'",
        "select avg(amount) from orders where status = 'paid'",
        "select sum(amount) from orders",
        "select sum(amount) from orders where status <> 'void'",
    ],
)
def test_another_definition_is_flagged(second):
    two_tiles(second)
    [conflict] = conflicts().conflicts
    assert [[tile.title for tile in each.shown_by] for each in conflict.definitions] == [["One"], ["Two"]]
    assert [each.title for each in detail("One").rivals] == ["Two"]


@pytest.mark.parametrize(
    "second",
    [
        "SELECT SUM(o.amount) AS total FROM orders o WHERE o.status='paid'",
        "select country, sum(amount) from orders where status = 'paid' group by 1",
        "select sum(amount) from orders where status = 'paid' and ordered_at > current_date - 7",
    ],
)
def test_another_spelling_grain_or_date_range_is_not(second):
    two_tiles(second)
    assert (conflicts().conflicts, detail("One").rivals) == ([], [])


@pytest.mark.parametrize(
    ("one", "other", "flagged"),
    [
        ("Late", "late", True),
        ("% late", "Late", False),
        ("SUM(n)", "SUM(n)", False),
        ("Sum of n", "Sum of n", False),
    ],
)
def test_only_a_name_that_a_person_gave_twice_is_flagged(one, other, flagged):
    tiles = [("D", "A", "select sum(n) from a", one), ("D", "B", "select sum(n) from b", other)]
    ingest({"tiles.csv": csv("dashboard,tile,sql,metric", tiles)})
    assert bool(conflicts().conflicts) == flagged


def test_a_measure_is_no_rival_of_itself_under_another_visuals_filter():
    shown = ferries.measure("Tested")
    visuals = {"a": ferries.visual(shown), "b": ferries.visual(shown, ferries.column("Shift.Name"))}
    model = {
        "tables/Tested.tmdl": "table Trips\n\tmeasure Tested = SUM(Trips[Fare])\n",
        "tables/Shift.tmdl": "table Shift\n\tcalculationGroup\n"
        "\t\tcalculationItem Net = SELECTEDMEASURE() - SUM(Trips[Fuel])\n\tcolumn Name\n",
    }
    ingest(ferries.project(visuals, model))
    read = {key: {edge for edge in edges() if key in edge} for key in ("/a.tested", "/b.tested")}
    assert len(read["/a.tested"]) < len(read["/b.tested"])
    assert conflicts().conflicts == []
