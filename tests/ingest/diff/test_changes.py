import pytest

from graph.impact.results import Effect
from tests.ingest.diff.comparing import SHOP, TILES, changes, edited, effects, gate

WITH_TILES = SHOP | {"tiles.csv": TILES}
TILE = "tile:Sales/Revenue"
MINOR = ("amount_cents", "amount_minor")
BY_REVENUE = {"marts.revenue": "silent", TILE: "silent"}

HARMLESS = {
    "nothing": {},
    "layout, comments and letter case": {"stg.sql": "-- Paid orders\nCREATE TABLE stg.orders AS SELECT ID, store_id, /* cents */ amount_cents, email\r\nFROM raw.orders WHERE (status = 'paid')"},
    "another encoding": {"stg.sql": SHOP["stg.sql"].encode("utf-16")},
    "aliases and a CTE": {"stg.sql": "create table stg.orders as with paid as (select * from raw.orders o where o.status = 'paid') select p.id, p.store_id, p.amount_cents, p.email from paid p"},
    "grouping by name": {"counts.sql": ("group by 1", "group by store_id")},
    "a moved file": {"stg.sql": None, "staging/deep/orders.sql": SHOP["stg.sql"]},
    "two files joined": {"wide.sql": None, "stg.sql": SHOP["stg.sql"] + "\n" + SHOP["wide.sql"]},
    "a star spelled out": {"wide.sql": ("*", "id, store_id, amount_cents, email")},
    "another spelling of a type": {"raw.sql": ("amount_cents int", "amount_cents int4")},
    "a fuller name": {"counts.sql": ("stg.orders", "shop.stg.orders")},
    "files in no known format": {"README.md": "Hello", "broken.json": "{"},
    "an owner": {"lineage.yaml": "nodes:\n  stg.orders: {owner: finance}"},
}  # fmt: skip

# The edits, the changes found, and the effects.
CASES = {
    "a rename at the source": (
        {"raw.sql": MINOR},
        {"column-renamed raw.orders amount_cents amount_minor"},
        {"stg.orders": "loud", "stg.wide": "blocked", "marts.revenue": "blocked", "marts.counts": "blocked", TILE: "blocked"},
    ),
    "a rename mended by an alias": (
        {"raw.sql": MINOR, "stg.sql": ("amount_cents", "amount_minor as amount_cents")},
        {"column-renamed raw.orders amount_cents amount_minor"},
        {},
    ),
    "a rename that a star passes on": (
        {"stg.sql": ("amount_cents", "amount_cents as amount_minor")},
        {"column-renamed stg.orders amount_cents amount_minor"},
        {"stg.wide": "silent", "marts.revenue": "loud", TILE: "blocked"},
    ),
    "a rename mended behind a star": (
        {"raw.sql": MINOR, "stg.sql": MINOR, "revenue.sql": MINOR},
        {"column-renamed raw.orders amount_cents amount_minor", "column-renamed stg.orders amount_cents amount_minor"},
        {"stg.wide": "silent"},
    ),
    "a mend that also changes the logic": (
        {"raw.sql": MINOR, "stg.sql": ("amount_cents", "amount_minor * 2 as amount_cents")},
        {"column-renamed raw.orders amount_cents amount_minor", "logic stg.orders amount_cents"},
        {"stg.wide": "silent", **BY_REVENUE},
    ),
    "a consumer that is only reformatted still breaks": (
        {"regions.sql": ("select store_id", "SELECT\n STORE_ID"), "raw.sql": (", region text", "")},
        {"column-dropped raw.stores region"},
        {"marts.regions": "loud", "tile:Sales/Regions": "blocked"},
    ),
    "a dropped column that nothing reads": (
        {"counts.sql": (", count(*) as orders", "")},
        {"column-dropped marts.counts orders"},
        {},
    ),
    "a dropped column that a tile reads": (
        {"regions.sql": (", region", "")},
        {"column-dropped marts.regions region"},
        {"tile:Sales/Regions": "loud"},
    ),
    "an added column": ({"regions.sql": (", region", ", region, 1 as one")}, {"column-added marts.regions one"}, {}),
    "an added column that a star passes on": (
        {"stg.sql": ("email", "email, status")},
        {"column-added stg.orders status"},
        {"stg.wide": "silent"},
    ),
    "an added model": ({"new.sql": "create view marts.paid as select id from stg.orders"}, {"table-added marts.paid"}, {}),
    "an added model that names no real column": (
        {"new.sql": "create view marts.paid as select nope from stg.orders"},
        {"table-added marts.paid"},
        {"marts.paid": "loud"},
    ),
    "an added model that does not parse": ({"new.sql": "create view marts.paid as select ("}, {"table-added marts.paid"}, {"marts.paid": "unknown"}),
    "a migration": ({"v2.sql": "alter table raw.stores rename column region to area"}, {"column-renamed raw.stores region area"}, {"marts.regions": "loud", "tile:Sales/Regions": "blocked"}),
    "a newly declared edge": ({"lineage.yaml": "edges:\n  - {path: shop.orders -> raw.orders, by_name: true}"}, {"settings raw.orders"}, {}),
    "a removed model": ({"revenue.sql": None}, {"table-dropped marts.revenue"}, {TILE: "loud"}),
    "a renamed model": ({"revenue.sql": ("marts.revenue", "marts.sales")}, {"table-renamed marts.revenue marts.sales"}, {TILE: "loud"}),
    "a renamed model with its reader mended": (
        {"wide.sql": ("stg.wide", "stg.every"), "revenue.sql": ("stg.wide", "stg.every")},
        {"table-renamed stg.wide stg.every"},
        {},
    ),
    "a renamed source with its reader mended": (
        {"raw.sql": ("raw.stores", "raw.shops"), "regions.sql": ("raw.stores", "raw.shops")},
        {"table-renamed raw.stores raw.shops"},
        {},
    ),
    "an expression": ({"revenue.sql": ("100.0", "10.0")}, {"logic marts.revenue revenue"}, {TILE: "silent"}),
    "a filter": (
        {"stg.sql": ("= 'paid'", "= 'Paid'")},
        {"filter stg.orders"},
        {"stg.wide": "silent", "marts.counts": "silent", **BY_REVENUE},
    ),
    "a new type": ({"raw.sql": ("status text", "status varchar(20)")}, {"column-retyped raw.orders status varchar(20)"}, {}),
    "columns in another order": ({"regions.sql": ("store_id, region", "region, store_id")}, {"columns-reordered marts.regions"}, {}),
    "a view that becomes a table": ({"wide.sql": ("create view", "create table")}, {"settings stg.wide table"}, {}),
    "a part that becomes a model of its own": (
        {"paid.sql": "create view stg.paid as select * from raw.orders where status = 'paid'", "stg.sql": ("raw.orders\nwhere status = 'paid'", "stg.paid")},
        {"table-added stg.paid"},
        {},
    ),
    "a part that becomes a model and loses its filter": (
        {"paid.sql": "create view stg.paid as select * from raw.orders", "stg.sql": ("raw.orders\nwhere status = 'paid'", "stg.paid")},
        {"table-added stg.paid", "filter stg.orders"},
        {"stg.wide": "silent", "marts.counts": "silent", **BY_REVENUE},
    ),
    "a model that is folded into its reader": (
        {"wide.sql": None, "revenue.sql": ("stg.wide", "stg.orders")},
        {"table-dropped stg.wide"},
        {},
    ),
    "a tile's own query": ({"tiles.csv": ("sum(revenue)", "avg(revenue)")}, None, {}),
    "a file that stops parsing": (
        {"revenue.sql": ("group by", "group group by (")},
        {"lost-lineage marts.revenue"},
        {"marts.revenue": "unknown", TILE: "unknown"},
    ),
    "a file that is no longer text": (
        {"revenue.sql": b"\x00\x01\x02 select"},
        {"lost-lineage marts.revenue"},
        {"marts.revenue": "unknown", TILE: "unknown"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("edits", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_edit_comes_out_quiet(tmp_path, edits):
    report = gate(tmp_path, WITH_TILES, edits, fail_on=Effect.SILENT)
    assert (report.changes, report.affected, report.failures) == ([], [], [])


@pytest.mark.parametrize(("edits", "found", "verdicts"), CASES.values(), ids=CASES)
def test_a_change_is_named_and_followed_downstream(tmp_path, edits, found, verdicts):
    report = gate(tmp_path, WITH_TILES, edits)
    assert changes(report) == found if found else {each.node for each in report.changes} == {TILE}
    assert effects(report) == verdicts


def test_a_change_points_at_its_line(tmp_path):
    report = gate(tmp_path, SHOP, {"stg.sql": ("'paid'", "'sent'"), "revenue.sql": ("100.0", "10.0")})
    assert {(each.file, each.line) for each in report.changes} == {("stg.sql", 7), ("revenue.sql", 3)}


def test_a_file_that_stops_parsing_gives_the_line_and_the_share_of_columns_lost(tmp_path):
    report = gate(tmp_path, SHOP, {"stg.sql": ("from raw", "from ) raw")})
    (change,) = report.changes
    assert (change.file, change.line) == ("stg.sql", 6)
    assert "does not parse" in change.summary
    assert (report.lost_lineage.columns, report.lost_lineage.of) == (4, 21)


def test_a_problem_that_base_has_too_is_not_news(tmp_path):
    base = SHOP | {"old.sql": "create table old as select from from"}
    report = gate(tmp_path, base, {"old.sql": "\n\n" + base["old.sql"]}, fail_on=Effect.UNKNOWN)
    assert (report.changes, report.problems, report.failures) == ([], [], [])


def test_an_edit_to_sql_that_never_parsed_counts_as_changed_logic(tmp_path):
    base = SHOP | {"old.sql": "create table old as select from from 1"}
    assert changes(gate(tmp_path, base, {"old.sql": ("1", "2")})) == {"logic old"}


def test_a_column_that_becomes_ambiguous_loses_its_lineage(tmp_path):
    base = {"a.sql": "create table a as select o.x from one o join two t on o.id = t.id"}
    report = gate(tmp_path, base, {"a.sql": ("o.x", "x")}, max_lost_lineage=50)
    assert "lost-lineage a" in changes(report)
    assert report.failures == ["Lineage is lost for 1 of 1 column (100%), over the ceiling of 50%."]


def test_writing_down_the_ddl_of_a_source_affects_nothing(tmp_path):
    report = gate(tmp_path, edited(WITH_TILES, {"raw.sql": None}), {"raw.sql": SHOP["raw.sql"]})
    assert (changes(report), report.affected) == ({"table-added raw.orders", "table-added raw.stores"}, [])


def test_qualifying_an_ambiguous_name_changes_nothing(tmp_path):
    base = {
        "a.sql": "create table a as select lower(x) as x from one o join two t on o.id = t.id where y > 0",
        "b.sql": "create table b as select x from a",
    }
    report = gate(tmp_path, base, {"a.sql": base["a.sql"].replace("(x)", "(o.x)").replace("y >", "t.y >")})
    assert (report.changes, report.affected) == ([], [])


def test_a_new_hazard_is_reported_and_an_old_one_is_not(tmp_path):
    risky = {
        "regions.sql": ("raw.stores", "raw.stores where store_id not in (select store_id from raw.orders)")
    }
    report = gate(tmp_path / "new", SHOP, risky)
    assert [(each.node, each.line) for each in report.changes if each.rule] == [("marts.regions", 1)]
    report = gate(
        tmp_path / "old", edited(SHOP, risky), {"regions.sql": (", region", ",\n region, 1 as one")}
    )
    assert [each.kind for each in report.changes] == ["column-added"]


def test_an_edited_function_changes_the_models_that_call_it(tmp_path):
    function = "create function net(x int) returns int as $$ select x - 1 $$ language sql;"
    base = edited(
        WITH_TILES, {"net.sql": function, "revenue.sql": ("sum(amount_cents)", "sum(net(amount_cents))")}
    )
    report = gate(tmp_path / "edited", base, {"net.sql": ("x - 1", "x - 2")})
    assert (changes(report), list(effects(report))) == ({"logic marts.revenue"}, [TILE])
    assert gate(tmp_path / "moved", base, {"net.sql": None, "f/net.sql": function.upper()}).changes == []


BARE = {
    "staging/orders.sql": "select id, amount from raw.orders",
    "marts/total.sql": "select sum(amount) as total from orders",
}


def test_a_bare_select_may_move_to_another_folder(tmp_path):
    moves = {
        "staging/orders.sql": None,
        "base/orders.sql": BARE["staging/orders.sql"],
        "marts/total.sql": None,
        "total.sql": BARE["marts/total.sql"],
    }
    report = gate(tmp_path, BARE, moves)
    assert (report.changes, report.affected) == ([], [])


def test_a_bare_select_that_leaves_the_schema_it_is_read_from_breaks_its_reader(tmp_path):
    base = edited(BARE, {"marts/total.sql": ("orders", "staging.orders")})
    report = gate(tmp_path, base, {"staging/orders.sql": None, "base/orders.sql": BARE["staging/orders.sql"]})
    assert effects(report) == {"marts.total": "loud"}


UNDECLARED = {
    "stg.sql": "create view stg as select *, cents / 100 as amount from raw.orders",
    "mid.sql": "create view mid as select * from stg",
    "top.sql": "create view top as select id, sum(amount) as total from mid group by id",
}


@pytest.mark.parametrize(
    ("edits", "top"),
    [
        ({"stg.sql": ("as amount", "as euros")}, "loud"),
        ({"stg.sql": ("as amount", "as euros"), "top.sql": ("amount", "euros")}, None),
        ({"stg.sql": ("100", "10")}, "silent"),
        ({"stg.sql": ("*, ", "")}, "loud"),
        ({"stg.sql": ("*, ", "*, 1 as one, ")}, None),
        ({"stg.sql": ("*, ", "id, ")}, None),
        ({"stg.sql": ("view stg", "view base"), "mid.sql": ("stg", "base")}, None),
        ({"stg.sql": ("*, ", "id + 1 as id, ")}, "silent"),
    ],
)
def test_changes_are_followed_through_stars_over_a_source_with_no_ddl(tmp_path, edits, top):
    report = gate(tmp_path, UNDECLARED, edits)
    assert effects(report).get("top") == top
    assert {each.node for each in report.changes} == {"stg"}
