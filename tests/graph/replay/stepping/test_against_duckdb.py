"""On generated models, every count equals what DuckDB gives for the text cut off at that line.

The generator writes a clause on each line, and with it the query that says what comes out of that line.
`WALKBACK_STEP_SEEDS=200` runs more.
"""

import os
import random
from typing import NamedTuple

import duckdb
import pytest

from graph.replay.stepping.results import StepKind
from graph.replay.stepping.stepper import step_rows, step_through
from tests.graph.replay.shops import BY_DAY

SEEDS = range(int(os.environ.get("WALKBACK_STEP_SEEDS", "6")))
PERIODS = {
    "2024-03-20": "= '2024-03-20'",
    "2024-03-18..2024-03-20": "between '2024-03-18' and '2024-03-20'",
}
LINES = "create table shop.raw_lines (order_id bigint, weight int);"
DATA = """
delete from shop.raw_orders where day < '2024-03-14' or id % 3 = 0;
update shop.raw_orders set cents = null where id % 17 = 0;
update shop.raw_orders set shop_id = null where id % 19 = 0;
delete from shop.raw_shops where shop_id = 'shop4';
insert into shop.raw_shops values ('shop1', 'north'), ('shop9', 'north');
insert into shop.raw_lines select id, (id + n) % 7 from shop.raw_orders, range(3) t(n) where id % 4 > n;
insert into shop.raw_lines values (-1, 1), (null, 2);
"""
# Each has the table, the condition, and how the two are written.
JOINS = (
    ("shop.raw_shops {t}", "{t}.shop_id = a.shop_id", "join {table} on {on}"),
    ("shop.raw_shops {t}", "{t}.shop_id = a.shop_id", "left join {table} on {on}"),
    ("shop.raw_shops {t}", "{t}.shop_id = a.shop_id", "join {table} using (shop_id)"),
    ("shop.raw_shops {t}", "{t}.shop_id = a.shop_id and {t}.region <> 'west'", "left join {table} on {on}"),
    ("shop.raw_shops {t}", "{t}.shop_id > a.shop_id", "join {table} on {on}"),
    ("shop.raw_shops {t}", "{t}.shop_id = a.shop_id", "full join {table} on {on}"),
    ("shop.raw_lines {t}", "{t}.order_id = a.id", "join {table} on {on}"),
    ("shop.raw_lines {t}", "{t}.order_id = a.id and {t}.weight > 4", "anti join {table} on {on}"),
    ("shop.raw_lines {t}", "{t}.order_id = a.id", "semi join {table} on {on}"),
)
FILTERS = (
    "a.cents % {n} > 0",
    "(a.shop_id <> 'shop2' or a.id % {n} = 0)",
    "a.id not in (select id from shop.raw_orders where status = 'void')",
    "exists (select 1 from shop.raw_orders o where o.day = a.day - 1 and o.id % 1000 = a.id % 1000 + {n})",
    "a.shop_id in ('shop0', 'shop1', 'shop3')",
)
PLAIN = "select a.id, a.day, a.shop_id, a.cents"
# The outputs, and the clauses after the WHERE.
ENDINGS = (
    (PLAIN, ()),
    ("select a.id, a.day, a.shop_id, a.cents * {n} as cents", ()),
    ("select min(a.id) as id, a.day, a.shop_id, sum(a.cents) as cents", ("group by 2, 3, a.id % 9", "having count(*) > 1")),
    ("select a.id % 40 as id, a.day, min(a.shop_id) as shop_id, sum(a.cents) as cents", ("group by all",)),
    (PLAIN, ("qualify row_number() over (partition by a.id % 400 order by a.cents, a.id, a.day, a.shop_id) <= {n}",)),
    (PLAIN, ("order by a.cents desc, a.id, a.day, a.shop_id limit 300",)),
    ("select distinct a.id % 20 as id, a.day, a.shop_id, a.cents - a.cents % 100 as cents", ()),
)  # fmt: skip


class Expected(NamedTuple):
    rows: str
    """A query with the column `cents`, of the period's rows that come out."""
    changes: dict[str, str]


class Model:
    def __init__(self, chance, when):
        self.chance, self.when = chance, when
        self.lines, self.expected, self.ctes = ["with"], {}, []
        source = "shop.raw_orders"
        for number in range(chance.randint(1, 3)):
            self.cte(f"c{number}", lambda: self.select(source))  # noqa: B023
            source = f"c{number}"
        self.ending = chance.choice([self.select, self.with_undated_cte, self.dated_by_a_join, self.union])
        if self.ending != self.with_undated_cte:
            self.lines[-1] = ")"
        self.ending(source)

    def cte(self, name, write):
        self.lines.append(f"{name} as (")
        first = len(self.lines)
        write()
        self.ctes.append(f"{name} as ({' '.join(self.lines[first:])})")
        self.lines.append("),")

    def expect(self, kind, rows, line=0, **changes):
        ctes = f"with {', '.join(self.ctes)} " if self.ctes else ""
        queries = {which: ctes + query for which, query in changes.items()}
        self.expected[line or len(self.lines), kind] = Expected(ctes + rows, queries)

    def write(self, line, kind, rows, **changes):
        self.lines.append(line)
        self.expect(kind, rows, **changes)

    def select(self, source):
        chance, n, today = self.chance, self.chance.randint(2, 4), f"a.day {self.when}"
        outputs, clauses = chance.choice(ENDINGS)
        self.lines.append(outputs := outputs.format(n=n))
        opening, tables = len(self.lines), f"from {source} a"
        self.write(tables, StepKind.READ, f"select a.cents {tables} where {today}")
        for place, (table, on, form) in enumerate(chance.sample(JOINS, chance.randint(0, 2))):
            if place and "using" in form:
                continue
            table, on = (each.format(t=f"t{place}") for each in (table, on))
            found = f"select (select count(*) from {table} where {on}) as found {tables} where {today}"
            lost = f"select count(*) from ({found}) where found {'>' if 'anti' in form else '='} 0"
            changes = {"unmatched" if "left" in form else "dropped": lost}
            if form.startswith(("join", "left")):
                changes["repeated"] = f"select sum(found - 1) from ({found}) where found > 1"
            tables += " " + (join := form.format(table=table, on=on))
            rows = f"select a.cents {tables} where {today}"
            self.write(join, StepKind.JOIN, rows, **{} if "full" in form else changes)
        tests = ["true"]
        for test in (each.format(n=n) for each in chance.sample(FILTERS, chance.randint(0, 2))):
            before = f"{tables} where {today} and {' and '.join(tests)}"
            lost = f"select count(*) {before} and ({test}) is not true"
            line = f"{'and' if tests[1:] else 'where'} {test}"
            self.write(line, StepKind.FILTER, f"select a.cents {before} and {test}", dropped=lost)
            tests.append(test)
        query = f"{outputs} {tables} where {' and '.join(tests)}"

        def dated(query):
            return f"select cents from ({query}) a where {today}"

        def lost(before, after):
            return f"select (select count(*) from ({dated(before)})) - count(*) from ({dated(after)})"

        every = query.replace("select distinct", "select", 1)
        if "as cents" in outputs and "sum(" not in outputs:
            self.expect(StepKind.SELECT, dated(every), opening)
        if every != query:
            self.expect(StepKind.DISTINCT, dated(query), opening, dropped=lost(every, query))
        for clause in (each.format(n=n) for each in clauses):
            kind = {"group": StepKind.GROUP, "order": StepKind.LIMIT}.get(clause.split()[0], StepKind.FILTER)
            changes = {} if kind is StepKind.GROUP else {"dropped": lost(query, f"{query} {clause}")}
            query += f" {clause}"
            self.write(clause, kind, dated(query), **changes)

    def with_undated_cte(self, source):
        ours = f"from shop.raw_lines where order_id in (select id from {source} where day {self.when})"

        def weights():
            self.lines.append("select order_id, max(weight) as weight")
            self.write("from shop.raw_lines", StepKind.READ, f"select null as cents {ours}")
            kept, lost = (
                f"select null as cents {ours} and weight > 2",
                f"select count(*) {ours} and weight <= 2",
            )
            self.write("where weight > 2", StepKind.FILTER, kept, dropped=lost)
            self.write("group by 1", StepKind.GROUP, f"{kept} group by order_id")

        self.cte("weights", weights)
        self.lines[-1:] = [")", PLAIN]
        today = f"from {source} a where day {self.when}"
        self.write(f"from {source} a", StepKind.READ, rows := f"select cents {today}")
        lost = f"select count(*) {today} and not exists (from weights where order_id = a.id)"
        self.write("left join weights w on w.order_id = a.id", StepKind.JOIN, rows, unmatched=lost)

    def dated_by_a_join(self, source):
        ours = f"from shop.raw_lines where order_id in (select id from {source} where day {self.when})"
        self.lines.append(PLAIN)
        self.write("from shop.raw_lines l", StepKind.READ, f"select null as cents {ours}")
        join = f"join {source} a on a.id = l.order_id"
        rows = f"select cents from shop.raw_lines l {join} where day {self.when}"
        lost = f"select count(*) from shop.raw_lines where not exists (from {source} where id = order_id)"
        extra = f"select count(*) - (select count(*) {ours}) from ({rows})"
        self.write(join, StepKind.JOIN, rows, dropped=lost, repeated=extra)

    def union(self, source):
        selects = [f"{PLAIN} from {each} a" for each in (source, "shop.raw_orders")]
        counts = [
            f"select count(*) from ({f' {each} '.join(selects)}) where day {self.when}"
            for each in ("union all", "union")
        ]
        self.write(selects[0], StepKind.READ, f"{selects[0]} where day {self.when}")
        rows = f"select cents from ({' union '.join(selects)}) where day {self.when}"
        self.write("union", StepKind.COMBINE, rows, dropped=f"select ({counts[0]}) - ({counts[1]})")
        self.write(selects[1], StepKind.READ, f"{selects[1]} where day {self.when}")


@pytest.mark.parametrize("seed", SEEDS)
def test_every_count_is_what_duckdb_gives(shop, seed):
    chance = random.Random(seed)
    period = chance.choice(list(PERIODS))
    model = Model(chance, PERIODS[period])
    shop.run(LINES + DATA)
    shop.files["ddl/lines.sql"] = LINES
    shop.model("m", "\n".join(model.lines))
    shop.ingest(BY_DAY.format("m"))

    found = step_through("tile:D/Tile", "shop.m", shop.warehouse.asker(), period)
    *steps, stored = found.steps
    # The file begins with a line of configuration.
    by_place = {(step.file_line - 1, step.kind): step for step in steps}
    assert by_place.keys() == model.expected.keys() and len(by_place) == len(steps)
    with duckdb.connect(shop.warehouse.url.removeprefix("duckdb:///")) as oracle:
        for place, (rows, changes) in model.expected.items():
            step = by_place[place]
            count, total = oracle.execute(f"select count(*), sum(cents) from ({rows})").fetchone()
            assert (step.why_not, step.coming_out.rows) == ("", count), step
            assert (step.coming_out.sum or 0) == pytest.approx(total or 0), step
            wanted = {
                which: n for which, query in changes.items() if (n := oracle.execute(query).fetchone()[0])
            }
            assert {each.which: each.rows for each in step.changes} == wanted, step
    assert stored.going_in.rows == stored.coming_out.rows == steps[-1].coming_out.rows
    # A try, the counts, the joined keys, and whether two rows for each key are copies.
    assert len(found.queries) <= 4

    listable = [(step, each) for step in steps for each in step.changes if each.can_list]
    for step, change in chance.sample(listable, min(2, len(listable))):
        listed = step_rows("tile:D/Tile", "shop.m", step.id, change.which, shop.warehouse.asker(), period)
        assert not listed.error
        if change.which == "repeated":
            assert len(listed.rows) > change.rows or listed.truncated
        else:
            assert (len(listed.rows), listed.truncated) == (min(change.rows, 50), change.rows > 50)
