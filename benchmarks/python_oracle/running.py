"""Runs our own cases on a real library. It imports nothing of Walkback's, so any environment can run it."""

import ast
import json
import random
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml

ROWS = 12
Table = dict[str, list[Any]]
Types = dict[str, str]
Read = Callable[[str], tuple[Table, Types]]
"""A table, by the path that a case reads."""


@contextmanager
def _pandas(read: Read) -> Iterator[Callable[[Any], Table]]:
    import pandas as pd

    def frame(path: str, columns: list[str] | None = None) -> Any:
        table, types = read(path)
        made = pd.DataFrame({n: pd.to_datetime(v) if types[n] == "date" else v for n, v in table.items()})
        return made[columns] if columns else made

    def result(out: Any) -> Table:
        return {name: values.tolist() for name, values in pd.DataFrame(out).items()}

    with patch.object(pd, "read_parquet", frame):
        yield result


@contextmanager
def _polars(read: Read) -> Iterator[Callable[[Any], Table]]:
    import polars as pl

    def frame(path: str) -> Any:
        return pl.DataFrame(read(path)[0])

    with patch.multiple(pl, read_parquet=frame, scan_parquet=lambda path: frame(path).lazy()):
        yield lambda out: out.lazy().collect().to_dict(as_series=False)


def _collected(out: Any) -> Table:
    rows = out.collect()
    return {name.strip('"'): [row[place] for row in rows] for place, name in enumerate(out.columns)}


@contextmanager
def _spark(read: Read) -> Iterator[Callable[[Any], Table]]:
    from pyspark.sql import DataFrameReader, SparkSession

    kinds = {"int": "int", "float": "double", "text": "string", "date": "date", "bool": "boolean"}

    def frame(_: Any, path: str) -> Any:
        table, types = read(path)
        rows = (
            ", ".join("null" if v is None else f"'{v}'" for v in row)
            for row in zip(*table.values(), strict=True)
        )
        names = ", ".join(
            f"cast(col{n} as {kinds[kind]}) {name}" for n, (name, kind) in enumerate(types.items(), 1)
        )
        return made(f"select {names} from values ({'), ('.join(rows)})")

    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false",
            "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", "log.level": "OFF",
            "ui.showConsoleProgress": "false", "sql.shuffle.partitions": "1", "sql.adaptive.enabled": "false",
            "sql.ansi.enabled": "false", "sql.codegen.wholeStage": "false",
            "sql.codegen.factoryMode": "NO_CODEGEN", "sql.warehouse.dir": folder,
            "python.sql.dataFrameDebugging.enabled": "false",
        }  # fmt: skip
        builder = SparkSession.builder.master("local[1]")
        with builder.config(
            map={f"spark.{name}": each for name, each in settings.items()}
        ).getOrCreate() as spark:
            made = cache(spark.sql)
            with patch.object(DataFrameReader, "parquet", frame):
                yield _collected


@contextmanager
def _snowpark(read: Read) -> Iterator[Callable[[Any], Table]]:
    """Its local testing mode, which connects to nothing."""
    from snowflake.snowpark import DataFrameReader, Session

    def frame(_: Any, path: str) -> Any:
        table = read(path)[0]
        return session.create_dataframe(list(zip(*table.values(), strict=True)), schema=list(table))

    session = Session.builder.configs(
        {"local_testing": True, "disable_local_testing_telemetry": True}
    ).create()
    with session, patch.object(DataFrameReader, "parquet", frame):
        yield _collected


LIBRARIES = {"pandas": _pandas, "polars": _polars, "spark": _spark, "snowpark": _snowpark}


def _drawn(
    is_key: bool, kind: str, constants: list[Any], chance: random.Random, has_nulls: bool
) -> list[Any]:
    """Values lie near the case's own constants, so that its filters keep some rows and drop others."""
    if is_key and kind == "int":
        return chance.sample(range(1, ROWS + 3), ROWS)
    numbers = [int(each) for each in constants if type(each) in (int, float) and 6 < each < 10**6]
    pool: list[Any] = {
        "int": [*range(1, 7), *(each + 1 for each in numbers)],
        "float": [-1.5, 0.0, *(each + 0.25 for each in range(1, 7)), *(each * 1.5 for each in numbers)],
        "date": [date(2023, 12, 20) + timedelta(days) for days in (*range(20), 50, 400)],
        "bool": [True, False],
    }.get(kind) or ["a", "b", " Cc-d", *(each for each in constants if isinstance(each, str))][:6]
    values = [chance.choice(pool) for _ in range(ROWS)]
    if has_nulls and kind in ("float", "text"):
        values[chance.randrange(1, ROWS)] = None
    return values


def _spelled(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def _moved(file: Any, code: str, data: dict[str, Table], result: Callable[[Any], Table], seeds: int) -> Any:
    tables: dict[str, Types] = file["tables"]
    names = {name for table in tables.values() for name in table}
    written = [each.value for each in ast.walk(ast.parse(code)) if isinstance(each, ast.Constant)]
    constants = [each for each in written if each not in names and "'" not in str(each)]
    program, chance = compile(f"{file['prelude']}\n{code}", "case", "exec"), random.Random(code)

    def draw(table: str, name: str, seed: int) -> list[Any]:
        return _drawn(
            name == next(iter(tables[table])), tables[table][name], constants, chance, seed % 2 == 1
        )

    def run() -> dict[str, list[str]]:
        scope: dict[str, Any] = {}
        exec(program, scope)
        return {str(name).lower(): sorted(map(_spelled, each)) for name, each in result(scope["out"]).items()}

    moved: dict[str, list[str]] = {}
    usual, error = None, ""
    for seed in range(seeds):
        data |= {table: {name: draw(table, name, seed) for name in tables[table]} for table in tables}
        try:
            usual = run()
        except Exception as raised:
            error = f"{type(raised).__name__}: {raised}"[:200]
            continue
        for table, name in [(each, column) for each in tables if each in code for column in tables[each]]:
            with suppress(Exception), patch.dict(data[table], {name: draw(table, name, seed)}):
                now, seen = run(), moved.setdefault(f"{table}.{name}", [])
                seen += [each for each in usual if now.get(each) != usual[each] and each not in seen]
    return {"columns": list(usual), "moved": moved} if usual else {"error": error}


def observe(path: Path, seeds: int) -> dict[str, Any]:
    """For each case: its output columns, and those that each input column moved. Or why it did not run."""
    file, data = yaml.safe_load(path.read_text()), {}
    library = next(each for name, each in LIBRARIES.items() if path.name.startswith(name))
    cases = {title: case["code"] for title, case in file["cases"].items() if case.get("runs", True)}
    with (
        warnings.catch_warnings(action="ignore"),
        library(lambda name: (data[Path(name).stem], file["tables"][Path(name).stem])) as result,
    ):
        return {title: _moved(file, code, data, result, seeds) for title, code in cases.items()}


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(json.dumps(observe(Path(sys.argv[1]), int(sys.argv[2]))))
