"""Random queries over small tables full of repeats and nulls: what is inferred must be true of the result."""

import random

import duckdb
import pytest

from graph.core.sql_types import Sql
from graph.sql.resolving import resolve

pytestmark = pytest.mark.usefixtures("no_swallowed_faults")

SCHEMA = """
create table single (a int primary key, b int, c int not null);
create table pair (a int, b int, c int, primary key (a, b));
create table heap (a int, b int, c int);
"""
QUERIES_PER_SEED = 60


def load(database, rng):
    def some():
        return rng.choice(["0", "1", "2", "null"])

    pairs = rng.sample([(a, b) for a in range(3) for b in range(3)], 7)
    rows = {
        "single": [f"({a}, {some()}, {rng.randrange(2)})" for a in rng.sample(range(5), 4)],
        "pair": [f"({a}, {b}, {some()})" for a, b in pairs],
        "heap": [f"({some()}, {some()}, {some()})" for _ in range(9)],
    }
    for table, values in rows.items():
        database.execute(f"insert into {table} values {', '.join(values)}")


def query(rng, tables):
    """Every relation has the columns a, b and c."""
    x, y, z = rng.sample("abc", 3)
    t, u, v = (rng.choice(tables[-2:] if rng.random() < 0.5 else tables) for _ in range(3))
    kind, other = (rng.choice(["inner", "left", "left", "right", "full"]) for _ in range(2))
    on = rng.choice(
        [
            f"l.{x} = r.a",
            "l.a = r.a and l.b = r.b",
            f"l.{x} = r.{y} and r.{z} = 1",
            f"l.a = r.{x} + 1",
            "l.a < r.a",
            "l.a = r.a and l.b = 1",
            "l.a is not distinct from r.a",
        ]
    )
    test = rng.choice(
        [
            "true",
            "true",
            f"l.{x} = 1",
            f"r.{y} is not null",
            f"r.{x} is null",
            f"l.{x} = r.{y}",
            f"r.{x} = 1 or l.{y} = 0",
        ]
    )
    p, q, s = rng.sample([f"{side}.{name}" for side in "lr" for name in "abc"], 3)
    joined = f"{t} l {kind} join {u} r on {on}"
    return rng.choice([
        f"select {x} as a, {y} as b, coalesce({z}, {x}) as c from {t} where {rng.choice('abc')} {rng.choice(['= 1', '> 0', 'is null', 'in (0, 1)'])}",
        f"select {p} as a, {q} as b, {s} as c from {joined} where {test}",
        f"select l.a, r.a as b, {s} as c from {joined} where {test}",
        f"select l.* from {joined} {other} join {v} m on m.a = {p}",
        f"select l.a, m.a as b, r.a as c from {joined} {other} join {v} m on m.{y} = {p} where {test}",
        f"select a, l.b, r.b as c from {t} l {kind} join {u} r using (a)",
        f"select {p} as a, {q} as b, {s} as c from {t} l, {u} r where {on}",
        f"select {p} as a, {q} as b, sum({s})::int as c from {joined} group by 1, 2",
        f"select {p} as a, max({q}) as b, count(*)::int as c from {joined} where {test} group by {p}, {s}",
        f"select {x} as a, {y} as b, count({z})::int as c from {t} group by rollup ({x}, {y})",
        f"select min({x}) as a, count(*)::int as b, 1 as c from {t} where {y} = 2",
        f"select distinct {p} as a, {q} as b, 0 as c from {joined}",
        f"select distinct on ({x}) * from {t} order by {x}, {y}",
        f"select * from {t} qualify row_number() over (partition by {x} order by {y}) {rng.choice(['= 1', '<= 1', '<= 2'])}",
        f"select {x} as a, (row_number() over (partition by {y} order by {z}))::int as b, {y} as c from {t}",
        f"select {x} as a, {y} as b, {rng.randrange(2)} as c from {t} union all select {y}, {x}, {rng.randrange(2)} from {u}",
        f"select * from {t} {rng.choice(['union', 'except', 'intersect', 'except all', 'union all'])} select * from {u}",
        f"select * from {t} l where {x} = (select max({y}) from {u} r where {rng.choice(['true', on])})",
        f"select l.a, r.a as b, r.b as c from {t} l, lateral (select * from {u} i where i.{x} = l.{y}) r",
        f"select case when {x} is null then {y} else {x} end as a, nullif({y}, 1) as b, {z} % 2 as c from {t}",
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(5))
def test_every_inferred_key_is_unique_and_every_not_null_column_has_no_null(seed):
    rng = random.Random(seed)
    database = duckdb.connect(config={"threads": 1})
    database.execute(SCHEMA)
    load(database, rng)
    keys_checked = 0
    for _ in range(QUERIES_PER_SEED):
        tables, ctes = ["single", "pair", "heap"], []
        for index in range(rng.randint(1, 3)):
            ctes.append(f"t{index} as materialized ({query(rng, tables)})")
            tables.append(f"t{index}")
        sql = f"with {', '.join(ctes)} select * from {tables[-1]}"
        write = resolve(Sql(SCHEMA + sql, "duckdb", target="result"), {}).writes[-1]
        rows = [dict(zip("abc", row, strict=True)) for row in database.execute(sql).fetchall()]
        for key in write.keys:
            assert len({tuple(row[name] for name in key) for row in rows}) == len(rows), (key, sql)
            keys_checked += len(rows) > 1
        for column in write.columns:
            assert not (column.not_null and any(row[column.name] is None for row in rows)), (column.name, sql)
    assert keys_checked >= 8


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_ignore_repeats_are_the_same_with_every_row_of_a_table_doubled(seed):
    rng = random.Random(seed)
    database = duckdb.connect(config={"threads": 1})
    database.execute(SCHEMA)
    load(database, rng)
    checked = 0
    for _ in range(QUERIES_PER_SEED):
        sql = f"with t as ({query(rng, ['heap', 'pair'])}) {query(rng, ['t', 't', 'heap'])}"
        write = resolve(Sql(SCHEMA + sql, "duckdb", target="result"), {}).writes[-1]
        if names := ", ".join(each.name for each in write.columns if each.repeats == "ignored"):
            shown = f"select {names} from ({sql}) order by all"
            doubled = f"with heap as (from main.heap union all from main.heap) {shown}"
            assert database.execute(doubled).fetchall() == database.execute(shown).fetchall(), sql
            checked += 1
    assert checked >= 3
