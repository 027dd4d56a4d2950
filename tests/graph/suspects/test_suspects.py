"""Each test plants evidence on 21 March in three quiet weeks, and asks who did it."""

from datetime import timedelta

import pytest

from graph.core.results import Symptom
from graph.questions.dashboards import dashboard
from graph.questions.detail import detail
from graph.questions.walk import walk
from tests.stored import csv, days, ingest, moment

DAY = "2024-03-21"
ROWS = {
    "app.orders": 1000,
    "stg_orders": 1000,
    "app.refunds": 200,
    "refunded": 200,
    "dim_stores": 40,
    "fct_orders": 900,
}
HOURS = {"app.orders": 1, "app.refunds": 1, "stg_orders": 2, "refunded": 2, "dim_stores": 2, "fct_orders": 4}


def loads(scale=None, replace=None):
    """Weekends have half the orders. `scale` and `replace` act on the last day."""
    rows = []
    for index, day in enumerate(days(DAY)):
        for table, usual in ROWS.items():
            rhythm = (
                1 if table == "dim_stores" else (0.5 if day.weekday() > 4 else 1) * (1 + index * 7 % 5 / 100)
            )
            count = round(usual * rhythm * ((scale or {}).get(table, 1) if str(day) == DAY else 1))
            at = f"{day.fromordinal(day.toordinal() + 1)} {HOURS[table]:02}:00"
            usual_load = [(at, "success", count, "")]
            for load in (replace or {}).get(table, usual_load) if str(day) == DAY else usual_load:
                rows.append((table, day, *load))
    ingest({"loads.csv": csv("dataset,period,loaded_at,status,rows,error", rows)})


def check(table, name, column="", failing=(DAY,)):
    rows = [
        (table, name, column, "fail" if failing == "always" or str(day) in failing else "pass", day)
        for day in days(DAY)
    ]
    ingest({"checks.csv": csv("dataset,check,column,status,period", rows)})


def edit(shop, file, old, new, at):
    assert old in shop[file]
    shop[file] = shop[file].replace(old, new)
    ingest(shop, at=at)


def suspects(symptom="too-low", period=DAY):
    return walk("net revenue", period, Symptom(symptom)).suspects


def first(symptom="too-low"):
    top = suspects(symptom)[0]
    assert top.confident
    return top.node


def lead():
    top = suspects()[0]
    assert not top.confident
    return top.node


def test_a_healthy_day_has_no_suspect_even_at_a_weekend(shop):
    loads()
    check("fct_orders", "unique", "id", failing=())
    for day in (DAY, "2024-03-16", "2024-03-18"):
        result = walk("net revenue", day, Symptom.TOO_LOW)
        assert result.suspects == []
        assert "No evidence" in result.verdict
    assert "app.orders" in result.unchecked
    assert "dwh.fct_orders" not in result.unchecked


def test_the_origin_comes_before_those_that_inherit_its_fault(shop):
    check("fct_orders", "unique", "id")
    check("dim_stores", "unique", "id")
    loads({"fct_orders": 1.5})
    top = suspects("too-high")[0]
    assert (top.node, top.inherited_by) == ("dwh.dim_stores", ["dwh.fct_orders"])
    assert dashboard("Sales", DAY).tiles[0].status == "failed"


def test_a_repeated_key_is_explained_by_the_join_that_repeats_rows(shop):
    check("dim_stores", "unique", "id")
    for symptom in (None, Symptom.TOO_HIGH):
        top = walk("net revenue", DAY, symptom).suspects[0]
        [mechanism] = [each.message for each in top.evidence if each.kind == "hazard"]
        assert mechanism.startswith("In fct_orders: The join to dim_stores") and "repeats" in mechanism


def test_a_check_that_always_fails_or_fails_off_the_path_does_not_count(shop):
    check("stg_orders", "not_null", "amount", failing="always")
    check("stg_orders", "not_null", "note")
    check("unrelated", "not_null")
    assert suspects() == []
    [state] = [hop.state for hop in walk("net revenue", DAY).hops if hop.title == "stg_orders"]
    assert {(each.column, each.chronic, each.on_path) for each in state.checks} == {
        ("amount", True, True),
        ("note", False, False),
    }
    assert state.status == "warn"


def test_a_fault_that_began_days_ago_still_counts(shop):
    check("stg_orders", "not_null", "amount", failing=("2024-03-19", "2024-03-20", DAY))
    assert "since 19 Mar" in suspects()[0].evidence[0].message


def test_fewer_refunds_make_net_revenue_too_high_and_not_too_low(shop):
    loads({"app.refunds": 0.3, "refunded": 0.3})
    assert first("too-high") == "app.refunds"
    assert suspects("too-low") == []


def test_rows_lost_between_two_hops_blame_the_later_one(shop):
    loads({"stg_orders": 0.9, "fct_orders": 0.9})
    assert lead() == "dwh.stg_orders"


def test_a_surplus_that_the_next_hop_removed_is_only_a_lead(shop):
    loads({"app.orders": 2})
    assert [(each.node, each.confident) for each in suspects("too-high")] == [("app.orders", False)]


def test_rows_missing_at_the_source_are_an_application_incident(shop):
    loads({"app.orders": 0.5, "stg_orders": 0.5, "fct_orders": 0.5})
    top = suspects()[0]
    assert top.node == "app.orders"
    assert any("application incident" in each.message for each in top.evidence)


def test_a_failed_load_keeps_its_error_and_explains_the_skipped_one(shop):
    error = "Disk <full> on /data"
    loads(
        replace={
            "stg_orders": [("2024-03-22 02:00", "failed", "", error)],
            "fct_orders": [("2024-03-22 04:00", "skipped", "", "")],
        }
    )
    assert first("stale") == "dwh.stg_orders"
    assert [
        load.error for hop in walk("net revenue", DAY).hops for load in hop.state.loads if load.error
    ] == [error]


def test_a_failure_that_was_retried_in_time_is_harmless(shop):
    loads(
        replace={
            "dim_stores": [
                ("2024-03-22 02:00", "failed", "", "timeout"),
                ("2024-03-22 02:20", "success", 40, ""),
            ]
        }
    )
    assert suspects() == []


def test_a_missing_load_is_told_from_the_usual_rhythm(shop):
    loads(replace={"fct_orders": []})
    assert first("stale") == "dwh.fct_orders"
    [strip] = detail("fct_orders", DAY).strips
    assert [cell.status for cell in strip.cells[-2:]] == ["ok", "failed"]


def test_a_table_built_before_its_input_is_at_fault(shop):
    loads(replace={"fct_orders": [("2024-03-22 01:30", "success", "", "")]})
    assert first("stale") == "dwh.fct_orders"


def test_a_late_input_that_missed_the_build_is_the_origin(shop):
    loads(replace={"dim_stores": [("2024-03-22 09:00", "success", 40, "")]})
    assert first("stale") == "dwh.dim_stores"


def test_a_deploy_after_midnight_spoils_yesterdays_build(shop):
    loads()
    edit(shop, "stg_orders.sql", "amount,", "amount / 100 as amount,", at="2024-03-22T00:30")
    assert lead() == "dwh.stg_orders"
    [change] = walk("net revenue", DAY).changes
    assert (change.kind, change.later) == ("logic", False)
    assert "+create table dwh.stg_orders as select id, store_id, amount / 100" in change.diff
    assert suspects(period="2024-03-20") == []


def test_a_deploy_after_the_tables_own_build_is_no_evidence(shop):
    loads()
    edit(shop, "stg_orders.sql", "amount,", "amount / 100 as amount,", at="2024-03-22T03:00")
    assert suspects() == []


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (
            "  o.amount - coalesce(r.back, 0) as net",
            "  -- after refunds\n  (O.AMOUNT - COALESCE(r.back,0)) AS net",
            "formatting",
        ),
        ("upper(o.note)", "lower(o.note)", "other-column"),
    ],
)
def test_harmless_edits_are_listed_but_not_suspected(shop, old, new, kind):
    edit(shop, "fct_orders.sql", old, new, at=f"{DAY}T10:00")
    result = walk("net revenue", DAY, Symptom.TOO_LOW)
    assert ([change.kind for change in result.changes], result.suspects) == ([kind], [])


def test_a_later_edit_to_a_tile_counts_and_is_the_tiles(shop):
    edit(
        shop, "tiles.csv", "fct_orders group by", "fct_orders where net < 100 group by", at="2024-03-23T10:00"
    )
    assert lead() == "tile:Sales/Net revenue"
    assert [change.later for change in walk("net revenue", DAY).changes] == [True]
    assert walk("net revenue", DAY, as_of="2024-03-22").changes == []


def test_an_edit_that_was_undone_before_the_build_is_no_evidence(shop):
    loads()
    edit(shop, "fct_orders.sql", "<> 'test'", "= 'test'", at=f"{DAY}T10:00")
    edit(shop, "fct_orders.sql", "= 'test'", "<> 'test'", at=f"{DAY}T11:00")
    assert not any(each.confident for each in suspects())


def test_schema_drift_at_the_source_counts_only_on_the_path(shop):
    edit(shop, "ddl.sql", "note text", "note json", at=f"{DAY}T09:00")
    assert suspects() == []
    edit(shop, "ddl.sql", "store_id int, amount int", "store_id int, amount text", at=f"{DAY}T10:00")
    assert lead() == "app.orders"
    assert "amount went from int to text" in suspects()[0].evidence[0].message


def test_a_passing_uniqueness_check_silences_the_fan_out_note(shop):
    def fan_outs(period):
        [hop] = [hop for hop in walk("net revenue", period).hops if hop.title == "fct_orders"]
        return [note.message for note in hop.could_corrupt if note.rule == "fan-out-join"]

    assert len(fan_outs(DAY)) == 1
    check("dim_stores", "unique", "id")
    assert fan_outs("2024-03-20") == []
    assert "unique(id) on dim_stores did not pass" in fan_outs(DAY)[0]


def test_a_join_on_a_declared_key_is_a_hazard_once_its_check_fails(shop):
    ingest({"lineage.yaml": "nodes:\n  dim_stores: {key: id}\n"}, source="keys")
    check("dim_stores", "unique", "id")
    for period, lines in (("2024-03-20", []), (DAY, [8])):
        [hop] = [hop for hop in walk("net revenue", period).hops if hop.title == "fct_orders"]
        assert [note.line for note in hop.could_corrupt if note.rule == "fan-out-join"] == lines


def test_two_tiles_that_disagree_are_compared(shop):
    tile = "dashboard,tile,sql\nOps,Revenue,select sum(amount) from dwh.stg_orders where amount > 0\n"
    ingest({"ops.csv": tile}, source="ops")
    comparison = walk("net revenue", symptom=Symptom.DISAGREES, versus="ops/revenue").comparison
    assert (comparison.shared, comparison.forks) == (["dwh.stg_orders", "app.orders"], ["dwh.stg_orders"])
    assert "dwh.fct_orders" in comparison.only_here
    assert "Only Revenue filters on amount > 0." in comparison.differences
    assert any("region" in each and "fct_orders" in each for each in comparison.differences)


def daily(table, counts, status=lambda day: "success"):
    rows = [
        (table, day, f"{day} 23:00", status(day), count)
        for day, count in zip(days(DAY, len(counts)), counts, strict=True)
    ]
    ingest({"loads.csv": csv("dataset,period,loaded_at,status,rows", rows)})


@pytest.mark.parametrize(
    ("counts", "symptom"),
    [([1000] * 20 + [30000], "too-high"), ([1000] * 3 + [100], "too-low")],
    ids=["fan-out", "short history"],
)
def test_a_gross_change_in_rows_is_seen(shop, counts, symptom):
    daily("fct_orders", counts)
    [top] = suspects(symptom)
    # Only at a source does a row count alone convict.
    assert (top.node, top.confident) == ("dwh.fct_orders", False)
    daily("app.orders", counts)
    assert first(symptom) == "app.orders"


def test_noise_that_happens_to_rise_is_no_running_total(shop):
    daily("app.orders", [950, 975, 1000, 1020, 1050, 960])
    assert suspects() == []


def test_a_load_that_is_always_skipped_is_no_suspect(shop):
    daily("app.stores", [""] * 21, status=lambda day: "skipped")
    assert suspects() == []


def test_an_edit_that_was_undone_within_a_range_spoiled_the_days_between(shop):
    loads()
    edit(shop, "fct_orders.sql", "<> 'test'", "= 'test'", at="2024-03-10T10:00")
    edit(shop, "fct_orders.sql", "= 'test'", "<> 'test'", at="2024-03-13T10:00")
    top = suspects(period="2024-03-09..2024-03-15")[0]
    assert "10 Mar" in top.evidence[0].message


def test_the_hour_that_the_clocks_skip_is_no_missing_load(shop, settings):
    settings.TIME_ZONE = "America/New_York"
    hours = [moment("2024-03-06T05:00") + timedelta(hours=n) for n in range(120)]
    rows = [
        ("app.orders", f"{at:%Y-%m-%dT%H}Z", f"{at + timedelta(minutes=70):%Y-%m-%dT%H:%M}Z") for at in hours
    ]
    assert ingest({"loads.csv": csv("dataset,period,loaded_at", rows)}).loads == 120
    assert suspects(period="2024-03-10") == []


@pytest.mark.parametrize(
    ("model", "tile", "likely"),
    [
        ("select id from orders", "count(*)", True),
        ("select id from orders", "count(distinct id)", False),
        ("select count(*) as n from orders", "max(n)", True),
        ("select id, row_number() over () as n from orders", "count(distinct n)", True),
        ("select region from orders", "count(distinct region)", True),
    ],
)
def test_a_repeated_key_is_no_likely_cause_where_nothing_counts_it(db, model, tile, likely):
    sql = f"create table orders (id int, region text); create table made as {model};"
    ingest({"m.sql": sql, "tiles.csv": f"dashboard,tile,sql\nSales,Number,select {tile} as n from made"})
    check("orders", "unique", "id")
    assert any(each.confident for each in walk("Number", DAY, Symptom.TOO_HIGH).suspects) is likely


@pytest.mark.parametrize(
    ("at", "other_loads", "counts"),
    [("04:20", [], True), ("06:00", [], False), ("06:00", ["04:50", "05:40"], True)],
    ids=["at once", "hours later", "after a long run"],
)
def test_an_edit_ingested_just_after_the_build_counts_for_it(shop, at, other_loads, counts):
    loads()
    for time in other_loads:
        ingest({"loads.csv": csv("dataset,period,loaded_at", [("unrelated", DAY, f"2024-03-22 {time}")])})
    edit(shop, "stg_orders.sql", "amount,", "amount / 100 as amount,", at=f"2024-03-22T{at}")
    assert [each.node for each in suspects()] == ["dwh.stg_orders"] * counts
    assert [change.later for change in walk("net revenue", DAY).changes] == [False] * counts
    assert walk("net revenue", DAY, as_of="2024-03-22T04:10").suspects == []
    assert suspects(period="2024-03-20") == []


def test_an_edit_is_confident_only_where_it_alone_explains_a_failure(shop):
    check("fct_orders", "accepted_range", "net")
    edit(shop, "stg_orders.sql", "amount,", "amount / 100 as amount,", at=f"{DAY}T10:00")
    assert first() == "dwh.stg_orders"
    edit(shop, "refunded.sql", "sum(amount)", "sum(amount + 0)", at=f"{DAY}T11:00")
    assert [each.confident for each in suspects()] == [False, False]


def test_a_test_that_was_failing_while_models_were_built_did_not_skip_them(shop):
    check("dim_stores", "not_null", "manager", failing=("2024-03-20", DAY))
    loads(replace={"fct_orders": [("2024-03-22 04:00", "skipped", "", "")]})
    assert first("stale") == "dwh.fct_orders"


def test_a_tile_shows_an_edit_made_between_midnight_and_the_morning_load(shop):
    loads()
    edit(shop, "stg_orders.sql", "amount,", "amount / 100 as amount,", at="2024-03-22T00:30")
    states = {tile.title: (tile.status, tile.summary) for tile in dashboard("Sales", DAY).tiles}
    assert states["Net revenue"] == ("warn", "stg_orders: SQL changed")
    assert states["Order count"][0] == "ok"
