"""Whom the gate can see, and when it fails."""

import os
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from graph.impact.results import Effect
from ingest.common.errors import UnusableInput
from ingest.diff.engine import MemoryEngine
from tests import stored
from tests.ingest.diff.comparing import SHOP, TILES, changes, edited, effects, gate, write
from tests.ingest.diff.test_dbt import IN_CI, PROJECT

TILE = "tile:Sales/Revenue"
NO_REGION = {"regions.sql": (", region", "")}
SHEET = "consumers:\n  Month end:\n    owner: finance\n    reads:\n      marts.regions: [region]\n"


def seen(report):
    return {(each.via, each.models, each.tiles, each.declared) for each in report.seen.sources}


def test_exports_given_apart_are_checked_and_dated(tmp_path):
    exports = write(
        tmp_path / "bi", {"tiles.csv": TILES + "Other,Far,select 1 from elsewhere,\n", "lineage.yaml": SHEET}
    )
    for path in exports.iterdir():
        os.utime(path, (1_700_000_000, 1_700_000_000))
    report = gate(tmp_path, SHOP, NO_REGION, consumers=[exports], require_tiles=True)
    assert effects(report).keys() == {"tile:Sales/Regions", "external:Month end"}
    assert seen(report) == {("project", 5, 0, 0), ("with", 0, 2, 1)}
    assert report.seen.sources[1].as_of == datetime.fromtimestamp(1_700_000_000, UTC)
    assert (report.seen.tiles_unconnected, report.notify, report.failures) == (1, ["finance", "ops"], [])


def test_tiles_that_read_nothing_of_the_project_do_not_count_as_checked(tmp_path):
    base = SHOP | {"tiles.csv": "dashboard,tile,sql\nOther,Far,select 1 from elsewhere\n"}
    assert gate(tmp_path, base, {}, require_tiles=True).failures == ["No tile was checked."]


def test_an_export_with_nothing_in_it_is_refused(tmp_path):
    exports = write(tmp_path / "bi", {"tiles.json": "{"})
    with pytest.raises(UnusableInput, match=r"holds no tile.*\ntiles\.json, line 1"):
        gate(tmp_path, SHOP, {}, consumers=[exports])


def test_a_consumer_that_is_mended_in_lineage_yaml_is_not_affected(tmp_path):
    edits = {"regions.sql": (", region", ", region as area"), "lineage.yaml": ("[region]", "[area]")}
    assert effects(gate(tmp_path, SHOP | {"lineage.yaml": SHEET}, edits)) == {}


def test_a_warehouse_column_list_does_not_keep_a_dropped_column_alive(tmp_path):
    listed = "nodes:\n  raw.stores: {complete: true, columns: [store_id, region]}"
    exports = write(tmp_path / "warehouse", {"lineage.yaml": listed})
    report = gate(tmp_path, SHOP, {"raw.sql": (", region text", "")}, consumers=[exports])
    assert effects(report) == {"marts.regions": "loud"}


@pytest.mark.django_db
def test_stored_tiles_are_checked_without_the_stored_copy_and_without_writing(tmp_path):
    stale = SHOP | {"old.sql": "create view marts.old as select region from marts.regions"}
    stored.ingest(stale | {"tiles.csv": TILES}, source="warehouse", at="2024-03-01T00:00")
    stored.ingest(
        {"a.sql": "create view finance.regions as select region from marts.regions"}, source="finance"
    )
    with CaptureQueriesContext(connection) as queries:
        report = gate(tmp_path, SHOP, NO_REGION, use_stored=True)
    assert effects(report) == {"tile:Sales/Regions": "loud", "finance.regions": "loud"}
    assert {each.source: each.as_of for each in report.seen.sources}["warehouse"] == stored.moment(
        "2024-03-01T00:00"
    )
    assert report.notes == ["The stored copy of warehouse is left out."]
    assert {query["sql"].split()[0].upper() for query in queries} <= {"SELECT", "PRAGMA", "SET"}


@pytest.mark.django_db
def test_a_tile_that_is_mended_in_the_change_overrides_its_stored_self(tmp_path):
    stored.ingest({"tiles.csv": TILES}, source="bi")
    edits = {"regions.sql": (", region", ", region as area"), "tiles.csv": ("(region)", "(area)")}
    assert effects(gate(tmp_path, SHOP | {"tiles.csv": TILES}, edits, use_stored=True)) == {}


@pytest.mark.django_db
def test_stored_tiles_on_production_are_checked_against_versions_that_build_elsewhere(tmp_path):
    stored.ingest(edited(PROJECT, {"tiles.csv": None}), source="", dialect="")
    stored.ingest({"tiles.csv": PROJECT["tiles.csv"]}, source="bi")
    base = edited(PROJECT, {**IN_CI, "tiles.csv": None})
    report = gate(tmp_path, base, {"models/marts/revenue.sql": ("sum(", "max(")}, dialect="", use_stored=True)
    assert effects(report)[TILE] == "silent"


LEVELS = (None, Effect.LOUD, Effect.SILENT, Effect.UNKNOWN)
# The least strict level that fails.
GATES = {
    "an error": ({"raw.sql": (", region text", "")}, Effect.LOUD),
    "a file that stops parsing": ({"counts.sql": ("group by", "group ( by")}, Effect.LOUD),
    "logic that nothing reads": ({"counts.sql": ("count(*)", "count(email)")}, Effect.SILENT),
    "a filter that nothing reads": ({"counts.sql": ("group", "where id > 0 group")}, Effect.SILENT),
    "a column added under a star": ({"stg.sql": ("email", "email, status")}, Effect.SILENT),
    "a consumer that cannot be judged": (NO_REGION, Effect.UNKNOWN),
    "an added column": ({"counts.sql": (" from", ", 1 as one from")}, None),
    "an added model": ({"new.sql": "create view fresh as select * from stg.orders"}, None),
}  # fmt: skip


@pytest.mark.parametrize(("edits", "least"), GATES.values(), ids=GATES)
def test_each_level_fails_on_all_that_the_one_before_does(tmp_path, edits, least):
    base = SHOP | {"lineage.yaml": "edges:\n  - marts.regions -> file:regions.csv"}
    failing = [level for level in LEVELS if gate(tmp_path, base, edits, fail_on=level).failures]
    assert failing == (list(LEVELS[LEVELS.index(least) :]) if least else [])


@pytest.mark.parametrize(("ceiling", "fails"), [(0, True), (9, True), (10, False)])
def test_a_ceiling_decides_how_much_lineage_may_be_lost(tmp_path, ceiling, fails):
    report = gate(
        tmp_path,
        SHOP,
        {"counts.sql": ("group by", "group ( by")},
        fail_on=Effect.LOUD,
        max_lost_lineage=ceiling,
    )
    assert (report.lost_lineage.percent, bool(report.failures)) == (9.52, fails)


TAGGED = SHOP | {
    "tiles.csv": TILES,
    "lineage.yaml": "nodes:\n  raw.orders:\n    columns:\n      email: {tags: [PII]}\n",
}
FLOWS = {
    "a copy": ({"counts.sql": (" from", ", max(email) as last from")}, {("marts.counts", "unprotected", "last")}),
    "a tile": ({"tiles.csv": TILES + "Sales,Buyers,select email from stg.wide,\n"}, {("tile:Sales/Buyers", "leaves", "email")}),
    "a count": ({"counts.sql": (" from", ", count(email) as buyers from")}, set()),
    "a filter": ({"counts.sql": ("group", "where email like '%.org' group")}, set()),
    "a rename of an old flow": ({"stg.sql": ("email", "email as address")}, set()),
    "a renamed table": ({"wide.sql": ("stg.wide", "stg.every"), "revenue.sql": ("stg.wide", "stg.every")}, set()),
}  # fmt: skip


@pytest.mark.parametrize(("edits", "flows"), FLOWS.values(), ids=FLOWS)
def test_only_a_new_flow_of_tagged_data_fails(tmp_path, edits, flows):
    report = gate(tmp_path, TAGGED, edits, tags=("pii",))
    assert {(each.node, each.protection, *each.columns) for each in report.tag_flows} == flows
    assert bool(report.failures) == bool(flows)


def test_a_tag_that_no_column_has_cannot_pass(tmp_path):
    assert "could not be checked" in gate(tmp_path, SHOP, {}, tags=("pii",)).failures[0]


def test_sql_that_both_versions_share_is_analysed_once(tmp_path, monkeypatch):
    engines = []
    monkeypatch.setattr(
        "ingest.diff.gate.MemoryEngine", lambda: engines.append(MemoryEngine()) or engines[-1]
    )
    gate(tmp_path, SHOP, {})
    gate(tmp_path, SHOP, {"counts.sql": ("count(*)", "count(email)")})
    # Each file is split and each statement resolved; the edit adds one of each.
    assert [engine.analysed for engine in engines] == [6 + 7, 6 + 7 + 2]


def test_a_big_project_is_analysed_on_the_pool_with_the_same_result(tmp_path, monkeypatch):
    runner = stored.InlineRunner()
    runner.close = lambda: None
    monkeypatch.setattr("ingest.diff.engine.POOL_FROM_CHARACTERS", 100)
    monkeypatch.setattr("ingest.diff.gate.MemoryEngine", lambda: MemoryEngine(lambda: runner))
    assert changes(gate(tmp_path, SHOP, NO_REGION)) == {"column-dropped marts.regions region"}
    assert runner.items > len(SHOP)
