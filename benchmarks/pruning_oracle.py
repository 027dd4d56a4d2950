"""Whether anything that a walk leaves out can change its number, judged by DuckDB.

    python -m benchmarks.pruning_oracle [--pipelines 1000] [--seed 0]

Each pipeline is generated from joins, unions, groups, filters, windows and subqueries, over small tables
that are full of repeats and nulls. Every table that the walk leaves out then has rows repeated, deleted,
altered and inserted, and so has every column that it leaves out of a table that it keeps. A model that is
left out is overwritten too, unless a proof rests on its SQL. The walked column must stay the same each time.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import duckdb

from graph.core.facts import Statement
from graph.core.sql_types import Sql
from graph.lookup.graph_view import Target
from graph.lookup.memory_graph import MemoryGraph
from graph.lookup.needs import left_out, needs_of
from graph.lookup.paths import upstream
from graph.project.engine import InlineEngine
from graph.project.held import Held
from graph.project.resolving import Project

Row = tuple[int | str | None, ...]

COLUMNS = ("k", "j", "v", "tag")
DEFINITION = "(k int, j int, v int, tag text)"
TAGS = ("a", "b", "c")
_ALL = ", ".join(COLUMNS)
_FILTERS = (
    "{0}tag = 'a'", "{0}tag = 'b'", "'c' = {0}tag", "{0}tag <> 'a'", "{0}tag in ('a', 'c')",
    "{0}tag not in ('b', 'c')", "not {0}tag = 'b'", "({0}tag = 'a' or {0}tag = 'c')", "{0}tag is not null",
    "{0}tag is null", "({0}tag = 'a' or {0}v = 1)", "{0}v = 1", "{0}v <= 1", "{0}v <> 1", "{0}j = 1",
    "{0}v is not null", "{0}k > 1", "coalesce({0}tag, 'a') = 'a'", "{0}tag is distinct from 'a'",
)  # fmt: skip
_AGGREGATES = ("sum(v)", "count(*)", "max(v)", "min(j)", "count(distinct v)", "count(v)", "sum(distinct v)")
_JOINS = (*["left join"] * 7, "join", "join", "right join", "full join")


class Pipeline:
    """Every table and query in it has the same four columns, so that any can stand for any other."""

    def __init__(self, chance: random.Random) -> None:
        self.chance, self.pick = chance, chance.choice
        self.sources: list[str] = []
        self.models: dict[str, str] = {}
        self._ctes: list[dict[str, str]] = []
        self.last = self._model(lambda: self._query(chance.randint(1, 3)))

    def _model(self, query: Callable[[], str]) -> str:
        self._ctes.append({})
        body = query()
        ctes = ", ".join(f"{name} as ({sql})" for name, sql in self._ctes.pop().items())
        name = f"m{len(self.models)}"
        self.models[name] = f"with {ctes} {body}" if ctes else body
        return name

    def _input(self, depth: int, query: Callable[[int], str] | None = None) -> str:
        """A table, a model, a CTE or a derived table."""
        known = [*self.sources, *self.models, *self._ctes[-1]]
        if known and self.chance.random() < 0.07:
            return self.pick(known)
        if depth <= 0 and not query:
            self.sources.append(f"s{len(self.sources)}")
            return self.sources[-1]
        make, way = query or self._query, self.chance.random()
        if way < 0.45:
            return self._model(lambda: make(depth - 1))
        sql = make(depth - 1)
        if way < 0.6:
            return f"({sql})"
        self._ctes[-1][name := f"c{len(self._ctes[-1])}"] = sql
        return name

    def _query(self, depth: int) -> str:
        kinds = [self._join] * 4 + [self._union, self._filter] * 2
        return self.pick([*kinds, self._reduced, self._reduced, self._window, self._subquery])(depth)

    def _label(self) -> str:
        return self.pick([*(f"'{each}'" for each in TAGS * 2), "tag", "null::text"])

    def _test(self, side: str = "") -> str:
        return self.pick(_FILTERS).format(side)

    def _maybe(self, chance: float, text: str) -> str:
        return text if self.chance.random() < chance else ""

    def _filter(self, depth: int) -> str:
        read = self._input(depth, self.pick([None, self._union]))
        shown = self.pick(
            ["*", "*", "j as k, k as j, v, tag", "k % 2 as k, j, v, tag", "k, j, v + j as v, tag"]
        )
        return f"select {shown} from {read} x where {self._test('x.')}"

    def _union(self, depth: int) -> str:
        branches = (
            f"select k, j, {self.pick(['v', 'v', '1', 'null::int'])} as v, {self._label()} as tag "
            f"from {self._input(depth - 1, self.pick([None, None, self._reduced]))} x"
            for _ in range(self.chance.randint(2, 3))
        )
        return self.pick([*[" union all "] * 6, " union ", " union ", " except ", " intersect all "]).join(
            branches
        )

    def _join(self, depth: int) -> str:
        sides, text = ["a"], f"{self._input(depth)} a"
        for side in "bc"[: self.chance.randint(1, 2)]:
            read = self._input(depth - 1, self.pick([None, self._reduced, self._reduced, self._union]))
            left, kind = self.pick(sides), self.pick([*_JOINS, "semi join", "anti join"])
            on = self.pick([*["{0}.k = {1}.k"] * 10, "{0}.j = {1}.k", "{0}.k = {1}.j", "{0}.k >= {1}.k",
                            "{0}.k is not distinct from {1}.k", "({0}.k = {1}.k or {0}.j = {1}.k)",
                            "{1}.k = {1}.j", "{0}.k = {1}.k % 2", "true"])  # fmt: skip
            on += self._maybe(0.3, " and {0}.j = {1}.j") + self._maybe(0.2, " and {0}.tag = {1}.tag")
            on = on.format(left, side) + self._maybe(0.3, f" and {self._test(f'{side}.')}")
            text += f" {kind} {read} {side} on {on}"
            sides += [side] if kind in _JOINS else []
        giving = self.pick([["a"], ["a", "a", *sides]])
        shown = ", ".join(f"{self.pick(giving)}.{name} as {name}" for name in COLUMNS)
        where = self._maybe(0.2, f" where {self._test(f'{self.pick(sides)}.')}")
        return f"select {self._maybe(0.1, 'distinct ')}{shown} from {text}{where}"

    def _reduced(self, depth: int) -> str:
        """Unique on something, which may or may not be what it is joined on."""
        read, keys = f"{self._input(depth)} x", self.pick(["k", "k", "k", "k, j", "j", "k, tag"])
        v = f"{self.pick(_AGGREGATES)}::int as v"
        grouped = ", ".join(
            v if name == "v" else name if name in keys else f"max({name}) as {name}" for name in COLUMNS
        )
        order = self.pick([_ALL, "v desc, tag, j, k"])
        number = (
            f"{self.pick(['row_number', 'row_number', 'rank'])}() over (partition by {keys} order by {order})"
        )
        first = self.pick(["= 1", "= 1", "= 1", "<= 1", "< 2", "<= 2", "= 2", "> 1"])
        return self.pick([
            f"select {grouped} from {read} group by {keys}",
            f"select {grouped} from {read} group by all",
            f"select {grouped} from {read} where {self._test('x.')} group by {keys} having count(*) > 1",
            f"select {grouped} from {read} group by {self.pick([f'rollup ({keys})', f'{keys}, x.v'])}",
            f"select min(k) as k, max(j) as j, {v}, {self.pick(['min(tag)', repr('a')])} as tag from {read}",
            f"select distinct k, {self.pick(['j', '1 as j'])}, 1 as v, {self._label()} as tag from {read}",
            f"select distinct on ({keys}) * from {read} order by {keys}, {order}",
            f"select * from {read} qualify {number} {first}",
            f"select {_ALL} from (select *, {number} as n from {read}) y where n {first}",
            f"select k, j, {number}::int as v, tag from {read}",
            f"select k, j, unnest([v, 1]) as v, tag from (select {grouped} from {read} group by {keys}) y",
            f"select * from {read} order by {order} limit {self.pick([1, 1, 3])}",
        ])  # fmt: skip

    def _window(self, depth: int) -> str:
        read = self._input(depth, self.pick([None, self._union]))
        window = f"{self.pick(_AGGREGATES)} over ({self.pick(['', 'partition by k', 'partition by tag'])})"
        return self.pick([
            f"select k, j, ({window})::int as v, tag from {read} x",
            f"select * from {read} x qualify {window} > 1 and {self._test('x.')}",
            f"select k, j, (sum(count(*)) over ())::int as v, tag from {read} x group by k, j, tag",
        ])  # fmt: skip

    def _subquery(self, depth: int) -> str:
        outer, inner = f"{self._input(depth)} x", f"{self._input(depth - 1)} y"
        count, no = self.pick(["count(*)", "max(y.v)", "sum(y.v)"]), self._maybe(0.4, "not ")
        return self.pick([
            f"select * from {outer} where {no}exists (select 1 from {inner} where y.k = x.k)",
            f"select * from {outer} where j {no}in (select y.k from {inner})",
            f"select k, j, (select {count} from {inner} where y.k = x.j)::int as v, tag from {outer}",
            f"select x.k, x.j, z.n::int as v, x.tag from {outer}, (select {count} as n from {inner}) z",
            f"select x.k, x.j, z.v, x.tag from {outer}, lateral (select y.v from {inner} where y.k = x.j) z",
        ])  # fmt: skip


def graph_of(statements: list[str], dialect: str = "duckdb") -> MemoryGraph:
    facts = [Held(str(n), Statement(sql=Sql(text, dialect)), "sql") for n, text in enumerate(statements)]
    return MemoryGraph(Project(facts, InlineEngine()))


class Trial(NamedTuple):
    counts: Counter[str]
    fault: str
    """What changed the number though the walk left it out, with the pipeline's SQL."""


def trial(seed: int, database: duckdb.DuckDBPyConnection) -> Trial:
    chance = random.Random(seed)
    pipeline = Pipeline(chance)
    statements = [f"create table {name} {DEFINITION}" for name in pipeline.sources]
    statements += [f"create table {name} as {sql}" for name, sql in pipeline.models.items()]
    graph = graph_of(statements)
    target = Target(graph.nodes([pipeline.last])[pipeline.last], chance.choice(COLUMNS))
    whole, needs = upstream(graph, target), needs_of(graph, target)
    path = upstream(graph, target, needs.includes)
    counts = Counter({each.reason.value: len(each.nodes) for each in left_out(whole, path, needs)})
    counts.update(pipelines=1, hops=len(whole.nodes))

    if path.visits == whole.visits:
        return Trial(counts, "")

    # Views rebuild themselves.
    rows = {name: _rows(chance) for name in pipeline.sources}
    database.execute(";".join(_view(name, sql) for name, sql in (_values(rows) | pipeline.models).items()))
    number = f"select {target.column} from {pipeline.last} order by all"
    before = database.execute(number).fetchall()
    counts.update(pruned=1, empty=not before)

    def changes() -> Iterator[tuple[str, dict[str, list[Row]]]]:
        dropped = sorted(whole.nodes.keys() - path.nodes.keys())
        sources = [name for name in dropped if name in rows]
        for change in (_repeated, _altered, _inserted, _deleted) if sources else ():
            yield change.__name__.strip("_"), {name: change(rows[name], chance) for name in sources}
        if models := [name for name in dropped if name not in rows and name not in needs.relied_on]:
            yield "overwritten", {name: _rows(chance) for name in models}
        kept = {name: path.columns(name) for name in pipeline.sources if name in path.nodes}
        if fewer := {name: used for name, used in kept.items() if used != whole.columns(name)}:
            yield "other columns altered", {n: _altered(rows[n], chance, used) for n, used in fewer.items()}

    for what, tables in changes():
        counts.update(changes=len(tables))
        database.execute(";".join(_view(name, sql) for name, sql in _values(tables).items()))
        if database.execute(number).fetchall() != before:
            return Trial(counts, "\n".join([f"Seed {seed}: {list(tables)} {what}", *statements, number]))
    return Trial(counts, "")


def _view(name: str, sql: str) -> str:
    return f"create or replace view {name} as {sql}"


def _values(tables: dict[str, list[Row]]) -> dict[str, str]:
    typed = "select k::int as k, j::int as j, v::int as v, tag::text as tag"
    listed = {name: str(rows)[1:-1].replace("None", "null") for name, rows in tables.items()}
    return {
        name: f"{typed} from (values {text or '(1, 1, 1, null)'}) t({_ALL}) where {bool(text)}"
        for name, text in listed.items()
    }


def _rows(chance: random.Random, count: int = 7) -> list[Row]:
    numbers = (1, 1, 2, 2, 3, None)
    return [(*chance.choices(numbers, k=3), chance.choice([*TAGS, "a", None])) for _ in range(count)]


def _repeated(rows: list[Row], chance: random.Random) -> list[Row]:
    return rows + chance.choices(rows, k=8)


def _inserted(rows: list[Row], chance: random.Random) -> list[Row]:
    return rows + _rows(chance, 12)


def _deleted(rows: list[Row], chance: random.Random) -> list[Row]:
    return chance.sample(rows, chance.choice([0, 0, 3]))


def _altered(rows: list[Row], chance: random.Random, unless: list[str] | None = None) -> list[Row]:
    return [
        tuple(
            was if name in (unless or ()) else now for name, was, now in zip(COLUMNS, old, new, strict=True)
        )
        for old, new in zip(rows, _rows(chance, len(rows)), strict=True)
    ]


def connect() -> duckdb.DuckDBPyConnection:
    """With no optimizer, which would itself drop what it takes to be unused."""
    database = duckdb.connect(config={"threads": 1})
    database.execute("pragma disable_optimizer")
    return database


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pipelines", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    database, counts = connect(), Counter[str]()
    for seed in range(options.seed, options.seed + options.pipelines):
        try:
            found = trial(seed, database)
        except duckdb.Error as error:
            counts.update([f"not run: {type(error).__name__}"])
            continue
        counts.update(found.counts, wrong=bool(found.fault))
        if found.fault:
            print(found.fault, end="\n\n")
    for name, count in counts.items():
        print(f"{count:>8,} {name}")
    sys.exit(bool(counts["wrong"]))


if __name__ == "__main__":
    main()
