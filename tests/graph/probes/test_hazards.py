"""Each note is ruled out on clean data, and confirmed once the fault that it warns of is planted."""

import pytest

from graph.core.results import Outcome
from graph.probes.hazards.confirming import RULES, confirm, hazard_query
from graph.questions.walk import walk
from graph.walk.probed_hazards import DATA_CAN_SETTLE
from tests.graph.probes.warehouses import DAY

TWO = "where order_id in (5, 801, 802)"
"""Two orders of the day, and one from before the days that it is compared with."""
TWIN = "insert into shop.stores values (1, 'west', true)"
CASES = {
    # Name: the rule, the SQL, the fault, and the rows of the day that it harms, by value.
    "a repeated key": ("fan-out-join", "select o.ordered_at, o.amount, s.region from shop.orders o left join shop.stores s on s.store_id = o.store_id", TWIN, {"1": 10}),
    "through CTEs and USING": ("fan-out-join", "with o as (select store_id, amount, cast(ordered_at as date) as day from shop.orders), s as (select * from shop.stores) select day, sum(amount) as total from o join s using (store_id) group by 1", TWIN, {"1": 10}),
    "a comma join": ("fan-out-join", "select o.ordered_at, s.region from shop.orders o, shop.stores s where s.store_id = o.store_id and is_open", TWIN + ", (2, 'west', false)", {"1": 10}),
    "a join with a range": ("fan-out-join", "select o.ordered_at, sum(o.amount) as total from shop.orders o join shop.stores s on s.store_id = o.store_id and s.store_id < o.amount group by 1", TWIN, {"1": 10}),
    "a missing store": ("inner-join-drops", "select o.ordered_at, s.region from shop.orders o join shop.stores s on s.store_id = o.store_id", f"update shop.orders set store_id = 9 {TWO}", {"9": 2}),
    "a new label": ("filter-drops", "select ordered_at, amount from shop.orders where status = 'paid'", f"update shop.orders set status = 'PAID' {TWO}", {"PAID": 2, "cancelled": 4}),
    "more of an old label": ("filter-drops", "select ordered_at, amount from shop.orders where status in ('paid', 'sent')", "update shop.orders set status = 'cancelled' where order_id >= 820", {"cancelled": 22}),
    "nulls lost to an exclusion": ("filter-drops", "select ordered_at, amount from shop.orders where status <> 'cancelled'", f"update shop.orders set status = null {TWO}", {None: 2}),
    "a plain filter": ("filter-drops", "select ordered_at, amount from shop.orders where amount > 0", "update shop.orders set amount = -1 where order_id >= 830", {None: 10}),
    "an undone outer join": ("outer-join-undone", "select o.ordered_at from shop.orders o left join shop.stores s on s.store_id = o.store_id where s.region = 'north'", f"update shop.orders set store_id = 9 {TWO}", {None: 2}),
    "a null in NOT IN": ("not-in-null", "select ordered_at from shop.orders where order_id not in (select order_id from shop.refunds)", "insert into shop.refunds values (2, null, 'done')", {None: 1}),
    "rows alike": ("union-dedup", "select ordered_at, amount from shop.orders where store_id < 2 union select ordered_at, amount from shop.orders where store_id >= 2", "update shop.orders set ordered_at = '2024-03-21 01:00' where order_id in (801, 802)", {None: 1}),
    "lost cents": ("lossy-cast", "select ordered_at, cast(amount as int) as whole from shop.orders", f"update shop.orders set amount = 10.25 {TWO}", {"10.25": 2}),
    "a zero total": ("divide-by-zero", "select cast(ordered_at as date) as day, store_id, sum(amount) / sum(quantity) as price from shop.orders group by 1, 2", "update shop.orders set quantity = 0 where store_id = 1", {None: 1}),
    "a zero in one branch": ("divide-by-zero", "select ordered_at, case when status = 'paid' then amount / quantity else 0 end as price from shop.orders", "update shop.orders set quantity = 0 where order_id in (800, 801)", {None: 1}),
    "a null discount": ("null-arithmetic", "select ordered_at, sum(amount - discount) as net from shop.orders group by 1", f"update shop.orders set discount = null {TWO}", {None: 2}),
    "an unlisted code": ("case-without-else", "select ordered_at, case status when 'paid' then 1 when 'cancelled' then 0 end as kept from shop.orders", f"update shop.orders set status = 'held' {TWO}", {"held": 2}),
    "the second of two lines": ("lossy-cast", "select ordered_at, cast(amount as int) as whole from shop.orders where store_id = 0\nunion all\nselect ordered_at, cast(amount as int) from shop.orders where store_id > 0", f"update shop.orders set amount = 10.25 {TWO}", {"10.25": 2}),
}  # fmt: skip


def note_of(rule, period=DAY):
    return next(
        note for hop in walk("shop.made", period).hops for note in hop.could_corrupt if note.rule == rule
    )


def settles(warehouse, rule, sql, fault, harmed):
    warehouse.project(f"create view shop.made as\n{sql};")
    hazard = note_of(rule).hazard
    clean = confirm("shop.made", hazard, warehouse.asker(), DAY)
    assert clean.outcome == Outcome.RULED_OUT, clean.finding
    assert clean.query.limited == (rule != "not-in-null")
    warehouse.run(fault)
    check = confirm("shop.made", hazard, warehouse.asker(), DAY)
    assert check.outcome == Outcome.CONFIRMED, check.finding
    assert {each.value: each.rows for each in check.values} == harmed


@pytest.mark.parametrize("name", CASES)
def test_data_settles_a_note(warehouse, name):
    settles(warehouse, *CASES[name])


VERSIONS = """
create table shop.versions (order_id int, amount int, ordered_at timestamp, paid_at timestamptz, updated_at timestamp,
  _loaded_at timestamp, is_deleted boolean, op text);
insert into shop.versions select order_id, 10, ordered_at, cast(cast(ordered_at as date) || ' 10:00+00' as timestamptz),
  ordered_at, ordered_at, false, 'c' from shop.orders where order_id >= 760;
create table shop.loaded (order_id int primary key, ordered_at timestamp, amount int);
insert into shop.loaded select order_id, ordered_at, amount from shop.orders;
create view shop.ranked as select * from (select *, row_number() over (partition by order_id order by _loaded_at desc) as n
  from shop.versions where op <> 'd') t where n = 1;
create view shop.any_row as with v as (select * from shop.versions)
  select distinct on (order_id) order_id, ordered_at, amount from v;
create view shop.numbered as select ordered_at, row_number() over (partition by order_id) as n from shop.versions;
create view shop.some_rows as select ordered_at, amount from shop.versions limit 80;
create view shop.paid as select cast(paid_at as date) as day, sum(amount) as total from shop.versions group by 1;
create view shop.by_store as select cast(ordered_at as date) as day, store_id, avg(amount) as avg_amount from shop.orders group by 1, 2;
create view shop.across as select day, avg(avg_amount) as mean from shop.by_store group by 1;
create view shop.mean as with s as (select cast(ordered_at as date) as day, store_id, avg(amount) as a from shop.orders group by 1, 2)
  select day, avg(a) as mean from s group by 1;
"""
LOAD = "insert into shop.loaded select order_id, ordered_at, amount from shop.orders where ordered_at > (select max(ordered_at) from shop.loaded);"
FAULTS = f"""
insert into shop.orders values (900, 0, 'paid', 99, 1, 2, '', '{DAY} 00:36');
insert into shop.versions values (801, 5, '{DAY} 00:36', '2024-03-22 05:00+00', '2024-03-20', '2024-03-23', false, 'u');
update shop.versions set is_deleted = true, op = 'd' where order_id in (761, 805, 806);
"""
OF_VERSIONS = {
    # The node and the rule: the rows of the day that the faults harm, by value.
    ("loaded", "late-rows"): {None: 1},
    ("paid", "deletes-ignored"): {None: 2},
    ("ranked", "deletes-ignored"): {None: 2},
    ("ranked", "latest-by-arrival"): {"801": 1},
    ("any_row", "unordered-pick"): {"801": 2},
    ("numbered", "unordered-pick"): {"801": 2},
    ("some_rows", "unordered-pick"): {None: 81},
    ("paid", "time-zone"): {None: 1},
    ("mean", "reaggregation"): {None: 1},
}


def test_data_settles_notes_on_loads_picks_zones_and_totals(warehouse, settings):
    def check(node, rule):
        notes = walk(f"shop.{node}", DAY).hops[0].could_corrupt
        hazard = next(note.hazard for note in notes if note.rule == rule)
        return confirm(f"shop.{node}", hazard, warehouse.asker(), DAY)

    settings.TIME_ZONE = "America/Anchorage"
    warehouse.project(VERSIONS + LOAD)
    for case in (*OF_VERSIONS, ("across", "reaggregation")):
        assert (found := check(*case)).outcome == Outcome.RULED_OUT, (case, found.finding)
    warehouse.run(FAULTS)
    for case, harmed in OF_VERSIONS.items():
        assert (found := check(*case)).outcome == Outcome.CONFIRMED, (case, found.finding)
        assert {each.value: each.rows for each in found.values} == harmed, case
    assert check("across", "reaggregation").outcome == Outcome.UNKNOWN
    settings.TIME_ZONE = "UTC"
    assert "WALKBACK_TIME_ZONE" in check("paid", "time-zone").finding


def test_any_value_matters_only_where_the_values_differ(duck):
    sql = "select cast(ordered_at as date) as day, store_id, any_value(quantity) as n, any_value(email) as who from shop.orders group by 1, 2"
    duck.run("update shop.orders set email = 'a@example.com'")
    settles(
        duck, "unordered-pick", sql, f"update shop.orders set quantity = 3, email = null {TWO}", {None: 2}
    )


def test_a_dropped_fraction(postgres):
    sql = "select ordered_at, quantity / 2 as pairs from shop.orders"
    settles(postgres, "integer-division", sql, f"update shop.orders set quantity = 3 {TWO}", {None: 2})


def test_values_that_a_cast_nulls_in_the_rows_that_are_kept(duck):
    duck.run("update shop.orders set status = '1.5'")
    sql = "select ordered_at, try_cast(status as double) as score, row_number() over (partition by ordered_at::date order by order_id) as n from shop.orders qualify n <= 2"
    settles(duck, "lossy-cast", sql, f"update shop.orders set status = '1,5' {TWO}", {"1,5": 1})


def test_a_total_over_all_dates_is_not_judged_by_one_days_part_of_it(duck):
    duck.run("update shop.orders set quantity = 0 where order_id >= 800")
    sql = "select store_id, max(ordered_at) as ordered_at, sum(amount) / sum(quantity) as price from shop.orders group by 1"
    settles(duck, "divide-by-zero", sql, "update shop.orders set quantity = 0 where store_id = 1", {None: 1})


def test_every_rule_that_is_offered_has_a_query():
    assert RULES.keys() == DATA_CAN_SETTLE


def test_the_copied_query_runs_and_the_outcome_stays_in_that_periods_walk(duck):
    rule, sql, fault, _ = CASES["a missing store"]
    duck.project(f"create view shop.made as {sql}; {fault};")
    note = note_of(rule)
    assert note.settled is None
    assert duck.run(hazard_query("shop.made", note.hazard, DAY).sql) == [(0, None, 38, 560), (1, "9", 2, 0)]
    confirm("shop.made", note.hazard, duck.asker(user="on-call"), DAY)
    assert (note_of(rule).settled.outcome, note_of(rule).settled.user) == (Outcome.CONFIRMED, "on-call")
    assert note_of(rule, "2024-03-20").settled is None


def test_no_rows_or_a_failure_is_unknown(duck):
    rule, sql, _, _ = CASES["a missing store"]
    duck.project(f"create view shop.made as {sql};")
    hazard = note_of(rule).hazard
    assert confirm("shop.made", hazard, duck.asker(), "2024-03-22").outcome == Outcome.UNKNOWN
    duck.run("drop table shop.stores")
    check = confirm("shop.made", hazard, duck.asker(), DAY)
    assert (check.outcome, "stores" in check.finding, note_of(rule).settled) == (Outcome.UNKNOWN, True, None)


def test_values_made_from_a_tagged_column_are_withheld(duck):
    duck.project(
        "create view shop.made as with o as (select ordered_at, lower(email) as who from shop.orders)"
        " select o.ordered_at, s.store_id from o join shop.stores s on s.region = o.who;",
        lineage_yaml="nodes:\n  shop.orders:\n    columns:\n      email: {tags: [pii]}\n",
    )
    check = confirm("shop.made", note_of("inner-join-drops").hazard, duck.asker(), DAY)
    assert (check.outcome, check.masked) == (Outcome.CONFIRMED, True)
    assert "example.com" not in str(check)


def test_sql_that_calls_an_unknown_function_is_there_to_copy_but_is_not_run(duck):
    duck.project(
        made_sql="create view shop.made as select ordered_at from shop.orders where tidy(status) = 'paid'"
    )
    asker = duck.asker()
    check = confirm("shop.made", note_of("filter-drops").hazard, asker, DAY)
    assert (check.outcome, asker.sent) == (Outcome.UNKNOWN, 0)
    assert "tidy" in check.finding and "TIDY(" in check.query.sql
