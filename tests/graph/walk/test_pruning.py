"""A walk leaves out `visits` and the table behind it, unless something says that they mattered."""

import pytest

from graph.core.experiments import Cause, CauseKind, Experiments
from graph.core.results import Basis, Health, Symptom
from graph.export.extract import extract
from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType
from graph.lookup.paths import upstream
from graph.questions.dashboards import dashboard
from graph.questions.walk import walk
from graph.walk.moments import trace
from graph.walk.pruning import pruned
from lineage_web.management.walk_output import show_walk
from tests.ingest.readers.dbt import support as dbt
from tests.stored import csv, days, ingest

pytestmark = pytest.mark.django_db

DAY = "2024-03-21"
GROUPED = "select user_id, count(*) as n from app.hits group by user_id"
FILES = {
    "ddl.sql": "create table app.orders (user_id int, amount int); create table app.hits (user_id int, page int)",
    "visits.sql": f"create table dw.visits as {GROUPED}",
    "sales.sql": "create table dw.sales as select amount, n from app.orders left join dw.visits using (user_id)",
    "tiles.csv": "dashboard,tile,sql\nShop,Revenue,select sum(amount) from dw.sales",
}
HOURS = {"app.orders": 1, "app.hits": 1, "dw.visits": 2, "dw.sales": 3}


@pytest.fixture(autouse=True)
def project():
    ingest(FILES, at="2024-01-01")


def tables(result):
    return {hop.node for hop in result.hops if hop.kind not in ("tile", "metric")}


def suspects(symptom="too-low"):
    return [each.node for each in walk("Revenue", DAY, Symptom(symptom)).suspects]


def load(statuses=None, rows=None):
    def last(day, given, table, usual):
        return (given or {}).get(table, usual) if str(day) == DAY else usual

    records = [
        (
            table,
            day,
            f"{day.fromordinal(day.toordinal() + 1)} 0{hour}:00",
            status,
            last(day, rows, table, 900),
        )
        for day in days(DAY)
        for table, hour in HOURS.items()
        for status in [last(day, statuses, table, "success")]
    ]
    ingest({"loads.csv": csv("dataset,period,loaded_at,status,rows", records)}, source="loads")


def fail(table, check, column):
    records = [(table, check, column, "fail" if str(day) == DAY else "pass", day) for day in days(DAY)]
    ingest({"checks.csv": csv("dataset,check,column,status,period", records)}, source="checks")


def test_a_walk_says_what_it_left_out(capsys):
    result = walk("Revenue")
    assert tables(result) == {"dw.sales", "app.orders"}
    assert [(each.reason, each.nodes) for each in result.left_out] == [
        ("unique-join", ["app.hits", "dw.visits"])
    ]
    assert len(extract("Revenue").nodes) == len(result.hops)
    show_walk(result)
    assert "2 hops behind a left join" in capsys.readouterr().out
    assert tables(walk("dw.sales.n")) == set(HOURS)


def test_the_blast_radius_of_a_hop_that_is_left_out_is_whole():
    affected = impact("dw.visits.user_id", change=ChangeType.RENAME).affected
    assert {(each.title, each.effect) for each in affected} >= {("sales", "loud"), ("Revenue", "blocked")}


def test_trouble_that_cannot_move_the_number_is_no_suspect():
    load(rows={"app.hits": 90, "dw.visits": 90})
    fail("app.hits", "not_null", "user_id")
    assert suspects() == suspects("too-high") == []
    assert dashboard("Shop", DAY).tiles[0].status == Health.OK


def test_a_failed_load_that_blocked_the_build_is_found():
    load({"app.hits": "failed", "dw.visits": "skipped", "dw.sales": "skipped"})
    assert suspects("stale")[0] == suspects()[0] == "app.hits"
    assert walk("Revenue", DAY).left_out == []


def test_a_failed_load_that_blocked_nothing_stays_out():
    load({"app.hits": "failed"})
    assert suspects() == []


def test_a_failed_test_that_stopped_the_build_is_found():
    load({"dw.sales": "skipped"})
    fail("dw.visits", "not_null", "n")
    assert suspects("stale")[0] == "dw.visits"


def test_a_table_that_has_repeats_whatever_its_sql_says_comes_back():
    fail("dw.visits", "unique", "user_id")
    assert suspects("too-high") == ["dw.visits"]
    assert walk("Revenue", DAY).left_out[0].nodes == ["app.hits"]


def test_a_unique_table_with_twice_its_rows_comes_back():
    load(rows={"dw.visits": 1800, "dw.sales": 1800})
    assert suspects("too-high")[0] == "dw.visits"


def test_an_edit_that_broke_a_later_build_is_found():
    retyped = (
        "create table dw.visits as select user_id::uuid as user_id, count(*) as n from app.hits group by 1"
    )
    ingest(FILES | {"visits.sql": retyped}, at=f"{DAY}T12:00")
    load({"dw.sales": "failed"})
    assert suspects("stale")[0] == "dw.visits"


def test_a_filter_that_a_viewer_can_set_excludes_nothing_and_an_excluded_branch_has_no_notes():
    moves = """create table dw.moves as select amount, 'sale' as kind from app.orders
        union all select amount, 'refund' from app.orders
        where user_id <> 0"""
    sql = "select sum(amount) from dw.moves where kind = 'sale'"
    tiles = csv("dashboard,tile,sql,tool", [("Shop", "Fixed", sql, ""), ("Shop", "Chosen", sql, "Metabase")])
    ingest(FILES | {"moves.sql": moves, "more.csv": tiles}, at="2024-01-02")

    def lines(tile):
        return [
            each.line
            for each in walk(tile, DAY, Symptom.TOO_LOW).leads
            if each.node == "dw.moves" and each.line
        ]

    assert (lines("Fixed"), lines("Chosen")) == ([], [3])


def test_a_maximum_is_not_said_to_change_with_repeats():
    ingest(FILES | {"tiles.csv": FILES["tiles.csv"].replace("sum(", "max(")}, at="2024-01-02")
    (lead,) = (each for each in walk("Revenue", DAY).leads if each.rule == "metric-grain")
    assert "wrong or missing rows" in lead.why


def test_what_a_replay_blames_comes_back():
    words = {"title": "visits", "headline": "patched", "message": "It does not match its inputs."}
    cause = Cause(
        key="dw.visits", node="dw.visits", effect=5, kind=CauseKind.MISMATCH, basis=Basis.REPLAYED,
        is_new=True, is_proven=True, **words,
    )  # fmt: skip
    narrow = pruned(trace("Revenue", DAY, None, upstream), experiments=Experiments(10, causes=(cause,)))
    assert "dw.visits" in narrow.traced.path.nodes


def test_an_edit_that_made_the_side_unique_is_a_suspect():
    ingest(FILES | {"visits.sql": f"create table dw.visits as {GROUPED}, page"}, at="2024-02-01")
    ingest(FILES, at="2024-03-21T12:00")
    load()
    assert suspects() == ["dw.visits"]
    assert tables(walk("Revenue", "2024-03-18")) == set(HOURS)


def test_an_edit_to_a_side_that_was_unique_all_along_is_none():
    edited = FILES["visits.sql"].replace("group by", "where page > 1 group by")
    ingest(FILES | {"visits.sql": edited}, at="2024-03-21T12:00")
    load()
    assert suspects() == []


def test_a_join_whose_repeats_do_not_count_has_no_fan_out_note():
    joined = "create table dw.raw as select amount from app.orders left join dw.visits v on v.n = amount"
    ingest(
        {"raw.sql": joined, "most.sql": "create table dw.most as select max(amount) as top from dw.raw"},
        "more",
    )

    def rules(ref):
        return {note.rule for hop in walk(ref).hops for note in hop.could_corrupt}

    assert "fan-out-join" in rules("dw.raw.amount") - rules("dw.most.top")


def test_a_tile_s_filter_excludes_a_branch():
    union = "select amount, 'order' as kind from app.orders union all select page, 'hit' from app.hits"
    tile = "dashboard,tile,sql\nShop,Revenue,select sum(amount) from dw.events where kind = 'order'"
    ingest(FILES | {"events.sql": f"create view dw.events as {union}", "tiles.csv": tile}, accept="yes")
    assert tables(walk("Revenue")) == {"dw.events", "app.orders"}


@pytest.mark.parametrize(
    ("side", "reader", "is_kept"),
    [
        ("materialized='table'", "materialized='table'", False),
        ("materialized='ephemeral'", "materialized='incremental', unique_key='amount'", False),
        ("materialized='incremental', unique_key='id'", "materialized='table'", True),
        ("post_hook='insert into {{ this }} values (1, 1)'", "materialized='table'", True),
        ("post_hook='call fill({{ this }})'", "materialized='table'", True),
        ("materialized='insert_by_period'", "materialized='table'", True),
        ("materialized='table'", "materialized='incremental', unique_key='n'", True),
    ],
)
def test_only_a_dbt_model_that_is_rebuilt_whole_is_unique(side, reader, is_kept):
    grouped = "select id, count(*) as n from {{ source('raw', 'users') }} group by id"
    joined = (
        "select o.amount, s.n from {{ source('raw', 'orders') }} o left join {{ ref('side') }} s using (id)"
    )
    models = {"side": (side, grouped), "joined": (reader, joined)}
    files = {f"models/{name}.sql": f"{{{{ config({how}) }}}} {sql}" for name, (how, sql) in models.items()}
    ingest(dbt.repo(files), source="dbt")
    assert ("db.raw.users" in tables(walk("joined.amount"))) == is_kept


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_dbt_surrogate_key_is_unique_unless_it_takes_nulls_for_empty_text(is_legacy):
    key = "{{ dbt_utils.generate_surrogate_key(['id', 'day']) }} as key"
    daily = "select distinct id, cast(seen as date) as day from {{ source('raw', 'users') }}"
    joined = "select o.amount from {{ source('raw', 'orders') }} o left join {{ ref('side') }} s using (key)"
    files = {"models/side.sql": f"select {key} from ({daily}) d", "models/joined.sql": joined}
    ingest(
        dbt.repo(files, f"vars: {{surrogate_key_treat_nulls_as_empty_strings: {is_legacy}}}"), source="dbt"
    )
    assert ("db.raw.users" in tables(walk("joined.amount"))) == is_legacy
