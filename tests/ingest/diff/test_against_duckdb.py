"""Generated projects and edits, built in DuckDB before and after. The gate must foretell what happens."""

import random
import re

import duckdb
import pytest

from graph.impact.results import Effect
from tests.ingest.diff.comparing import gate

SEEDS = range(40)
SOURCES = {"s0": ["a0", "b0", "c0"], "s1": ["a1", "b1", "c1"]}


def project(rng):
    """Every table has an `id`, and all other names are used once."""
    columns, files = dict(SOURCES), {}
    for name, own in SOURCES.items():
        files[name] = f"create table {name} (id int, {', '.join(f'{each} int' for each in own)})"
    for number in range(2, 8):
        name, source = f"m{number}", rng.choice(list(columns))
        one, other = rng.choice(columns[source]), rng.choice(columns[source])
        partner = rng.choice([each for each in columns if each != source])
        far, new = rng.choice(columns[partner]), f"v{number}"
        query, columns[name] = rng.choice(
            [
                (f"select * from {source}", columns[source]),
                (f"select *, {one} * 2 as {new} from {source} where id > 1", [*columns[source], new]),
                (f"select id, {one}, {other} * 2 as {new} from {source}", [one, new]),
                (f"with t as (select * from {source}) select id, {one} as {new} from t where id > 1", [new]),
                (f"select id, sum({one} * 2) as {new} from {source} group by id", [new]),
                (f"select l.id, l.{one}, r.{far} * 2 as {new} from {source} l join {partner} r on l.id = r.id", [one, new]),
                (f"select id, {one} as {new} from {source} union all select id, {far} from {partner}", [new]),
            ]
        )  # fmt: skip
        files[name] = f"create table {name} as {query}"
    return files, columns


def edit(rng, files, columns):
    files = dict(files)
    for _ in range(rng.randint(1, 2)):
        name = rng.choice(list(files))
        column = rng.choice(columns[name])
        later = list(files)[list(files).index(name) :]
        match rng.choice(
            ["rename", "rename and mend", "rename table", "drop", "add", "logic", "filter", "layout"]
        ):
            case "rename":
                files[name] = re.sub(rf"(as |, ){column}( int| from)", rf"\1{column}x\2", files[name])
            case "rename and mend":
                files = {each: re.sub(rf"\b{column}\b", f"{column}x", sql) for each, sql in files.items()}
            case "rename table":
                files |= {
                    each: re.sub(rf"\b{name}\b", f"{name}x", files[each])
                    for each in later[: rng.randint(1, 8)]
                }
            case "drop":
                files[name] = re.sub(rf", {column}( int\)|,)", lambda found: found[1][-1], files[name])
            case "add":
                files[name] = files[name].replace("select id, ", f"select id, 5 as n{name}, ", 1)
            case "logic":
                files[name] = files[name].replace("* 2", "* 3")
            case "filter":
                files[name] = files[name].replace("id > 1", "id > 2")
            case "layout":
                files[name] = files[name].replace(" from ", "\n-- note\nFROM ")
    return files


def build(files):
    """By table: its columns and rows, or how it failed."""
    database, results = duckdb.connect(), {}
    for file, sql in files.items():
        name = sql.split()[2]
        if any(results.get(word) in (Effect.LOUD, Effect.BLOCKED) for word in re.findall(r"\w+", sql)):
            results[name] = Effect.BLOCKED
            continue
        try:
            database.execute(sql)
        except duckdb.Error:
            results[name] = Effect.LOUD
            continue
        if file in SOURCES:
            values = (
                f"range * 7 + {ord(word[0]) * (1 + int(word[1]))}" for word in re.findall(r"\b[abc]\d", sql)
            )
            database.execute(f"insert into {name} select range, {', '.join(values)} from range(5)")
        table = database.sql(f"from {name} order by all")
        results[name] = (table.columns, table.fetchall())
    return results


@pytest.mark.parametrize("seed", SEEDS)
def test_what_the_gate_foretells_is_what_duckdb_does(tmp_path, seed):
    rng = random.Random(seed)
    base, columns = project(rng)
    head = edit(rng, base, columns)
    before, after = build(base), build(head)
    base_files, head_files = ({f"{name}.sql": sql for name, sql in each.items()} for each in (base, head))
    report = gate(tmp_path, base_files, head_files, dialect="duckdb")

    effects = {each.node: each.effect for each in report.affected}
    failing = {name: result for name, result in after.items() if isinstance(result, Effect)}
    assert {name: effect for name, effect in effects.items() if effect != Effect.SILENT} == failing
    differing = {
        name for name in before.keys() & after.keys() if before[name] != after[name]
    } - failing.keys()
    edited = {each.node for each in report.changes if each.kind != "hazard"}
    assert differing <= effects.keys() | edited
    alarms = {name for name, effect in effects.items() if effect == Effect.SILENT}
    alarms |= {each.node for each in report.changes if each.effect} - failing.keys()
    assert alarms & before.keys() <= differing
