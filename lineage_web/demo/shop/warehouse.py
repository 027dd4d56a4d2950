"""Runs the demo's SQL in DuckDB."""

import glob
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import msgspec
from jinja2 import Template

from lineage_web.demo.shop.datasets import DATASETS, MODELS
from lineage_web.demo.shop.shop import Row

PROJECT = Path(__file__).parent / "project"
DBT_MODELS = PROJECT / "finance" / "models"
WAREHOUSE_FILE = "warehouse.duckdb"


class Warehouse:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._connection = duckdb.connect(self._folder / WAREHOUSE_FILE)

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        """The SQL names raw files by relative paths, which DuckDB would take from the working directory."""
        return self._connection.execute(sql.replace("'raw/", f"'{_pattern(self._folder)}/raw/")).fetchall()

    def load_production(self, tables: Mapping[str, list[Row]]) -> None:
        self.run("create schema shop")
        self.run((PROJECT / "production/shop.sql").read_text())
        # DuckDB reads a file far faster than it binds parameters.
        with TemporaryDirectory() as scratch:
            for table, rows in tables.items():
                path = Path(scratch, f"{table}.json")
                path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
                self.run(f"insert into shop.{table} by name from read_json('{_pattern(path)}')")

    def build_models(self) -> None:
        for model in MODELS:
            schema, table = model.name.split(".")
            self.run(f"create schema if not exists {schema}; drop table if exists {model.name}")
            if (in_dbt := DBT_MODELS / f"{table}.sql").exists():
                self._build_each_night(model.name, Template(in_dbt.read_text()))
            else:
                self.run((PROJECT / "models" / schema / f"{table}.sql").read_text())

    def _build_each_night(self, name: str, model: Template) -> None:
        """Runs an incremental model as dbt would have, over the rows that had arrived by each night."""

        def query(day: date, is_incremental: bool) -> str:
            def source(schema: str, table: str) -> str:
                arrived = DATASETS[f"{schema}.{table}"].dated_by
                return f"(from {schema}.{table} where cast({arrived} as date) <= date '{day}')"

            return model.render(
                config=lambda **_: "", source=source, this=name, is_incremental=lambda: is_incremental
            )

        first, *later = (
            day for (day,) in self.run("select distinct created_at::date from shop.refunds order by 1")
        )
        self.run(f"create table {name} as {query(first, is_incremental=False)}")
        self.run(";".join(f"insert into {name} {query(day, is_incremental=True)}" for day in later))


def _pattern(path: Path) -> str:
    return glob.escape(path.as_posix()).replace("'", "''")
