import json

import pytest
from django.core.management import call_command

from graph.coverage.report import coverage
from tests.stored import csv, ingest

pytestmark = pytest.mark.django_db

PROJECT = {
    "ddl.sql": "create table shop.orders (id int, amount int); create table raw.visits (id int); create table shop.audit (id int);",
    "models.sql": """
        create table dwh.orders as select id, amount from shop.orders;
        create table dwh.visits as select id from raw.visits;
        create table dwh.leads as select * from crm.leads;
    """,
    "tiles.csv": csv(
        "dashboard,tile,sql,owner",
        [("Sales", "Revenue", "select sum(amount) from dwh.orders", "finance"), ("Sales", "Lost", "select sum(x) from nowhere.gone", "")],
    ),
    "checks.csv": "dataset,check,status,period\ndwh.orders,unique,pass,2024-03-21\n",
    "lineage.yaml": "nodes:\n  shop.orders: {layer: source, owner: checkout}\nconsumers:\n  Sheet: {reads: {dwh.visits: [id]}}\n",
}  # fmt: skip


def refs(items):
    return [each.node for each in items]


def figures(shares):
    return {s.measure: (s.datasets.have, s.datasets.of, s.tiles.have, s.tiles.of) for s in shares}


def test_shares_count_datasets_and_tiles():
    ingest(PROJECT)
    assert figures(coverage().shares) == {
        "in-graph": (7, 8, 1, 2),
        "traced": (2, 3, 1, 2),
        "checked": (1, 8, 1, 2),
        "owned": (1, 8, 1, 2),
    }


def test_each_list_holds_what_it_names():
    ingest(PROJECT)
    found = coverage()
    assert refs(found.unresolved_tiles) == ["tile:Sales/Lost"]
    assert "alias" in found.unresolved_tiles[0].remedy
    assert refs(found.missing_tables) == ["shop.audit"]
    assert refs(found.unread) == ["dwh.leads"]
    assert (refs(found.boundary.production), refs(found.boundary.consumers)) == (
        ["shop.orders"],
        ["external:Sheet"],
    )
    spots = {each.node: each for each in found.blind_spots}
    assert spots.keys() == {"dwh.leads", "crm.leads", "raw.visits", "nowhere.gone"}
    assert (spots["dwh.leads"].file, spots["dwh.leads"].line) == ("models.sql", 4)
    assert "schema export" in spots["dwh.leads"].remedy
    assert "layer: source" in spots["raw.visits"].remedy


def test_the_trend_follows_the_snapshots():
    ingest(PROJECT, at="2024-03-01")
    ingest({"crm.sql": "create table crm.leads (id int)"}, source="crm", at="2024-03-01")
    ingest({**PROJECT, "more.sql": "create table dwh.x as select * from unseen.y"}, at="2024-03-25")
    points = [figures(point.shares) for point in coverage().trend]
    assert [point["traced"][:2] for point in points] == [(3, 3), (3, 4), (3, 4)]
    assert [point["checked"][0] for point in points] == [0, 1, 1]


@pytest.mark.parametrize(
    ("least", "passes"),
    [("60", True), ("0.6", True), ("61%", False), ("0.7", False), ("owned=50", False), ("in-graph=80", True)],
)
def test_min_makes_it_a_check(least, passes, capsys):
    ingest(PROJECT)
    try:
        call_command("coverage", "--json", "--min", least)
        status = 0
    except SystemExit as stop:
        status = stop.code
    assert (status, bool(json.loads(capsys.readouterr().out)["failures"])) == (int(not passes), not passes)


def test_an_empty_graph_does_not_pass(capsys):
    with pytest.raises(SystemExit, match="1"):
        call_command("coverage", "--min", "50")
    assert "nothing to measure" in capsys.readouterr().out


def test_a_seed_is_no_blind_spot_and_a_remedy_is_printed_once(capsys):
    model = "select a.id from {{ ref('codes') }} a, raw.b, raw.c"
    ingest({"dbt_project.yml": "name: p", "seeds/codes.csv": "id\n1\n", "models/m.sql": model})
    assert refs(coverage().blind_spots) == ["raw.b", "raw.c"]
    call_command("coverage")
    assert capsys.readouterr().out.count("Ingest the connector") == 1


def test_a_tile_whose_export_is_incomplete_is_told_to_complete_it():
    ingest({"charts/a.yaml": "slice_name: A\nviz_type: table\nuuid: a\ndataset_uuid: b\n"})
    assert "the part that it lacks" in coverage().unresolved_tiles[0].remedy
