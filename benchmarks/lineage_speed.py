"""Column lineage as a multiple of parsing alone, beside other tools.

    python -m benchmarks.lineage_speed path/to/mimic-code [--others PYTHON]

PYTHON has acryl-datahub[sql-parser] and sqllineage installed; they pin another version of sqlglot.
"""

import argparse
import gc
import json
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from benchmarks.generated import wide_star_models
from graph.core.facts import Statement
from graph.core.sql_types import Catalog, ColumnDef, Sql, TableSchema
from graph.project.engine import InlineEngine
from graph.project.held import Held
from graph.project.resolving import Project
from graph.sql.resolving import resolve

DIALECT = "postgres"
ROUNDS = 7
Schema = dict[str, dict[str, str]]


def mimic(checkout: Path) -> tuple[list[str], Schema]:
    folder = checkout / "mimic-iv"
    files = sorted((folder / "concepts_postgres").glob("*/*.sql"))
    models = [re.sub(r"DROP TABLE[^;]*;", "", file.read_text()) for file in files]
    texts = [*models, (folder / "buildmimic/postgres/create.sql").read_text()]
    project = Project(
        [Held(str(n), Statement(sql=Sql(text, DIALECT)), "") for n, text in enumerate(texts)], InlineEngine()
    )
    return models, {
        key: {c.name: "int" for c in project.schema(table).columns} for key, table in project.tables.items()
    }


def as_catalog(schema: Schema) -> Catalog:
    return {
        table: TableSchema(tuple(ColumnDef(*pair) for pair in columns.items()))
        for table, columns in schema.items()
    }


def as_mapping(schema: Schema) -> MappingSchema:
    nested: dict[str, Schema] = {}
    for table, columns in schema.items():
        nested.setdefault(table.split(".")[0], {})[table.split(".")[1]] = columns
    return MappingSchema(nested, dialect=DIALECT)


def contenders(models: list[str], schema: Schema) -> dict[str, Callable[[], int]]:
    """Each gives the number of output columns that it traced."""
    catalog, shared = as_catalog(schema), as_mapping(schema)

    def ours(**options: bool) -> int:
        return sum(
            len(w.columns) for sql in models for w in resolve(Sql(sql, DIALECT), catalog, **options).writes
        )

    def tuned() -> int:
        # All columns in one call, with a shared schema, and no copying or trimming of trees.
        queries = (sqlglot.parse_one(sql, DIALECT).expression for sql in models)
        return sum(
            len(lineage(None, q, shared, dialect=DIALECT, trim_selects=False, copy=False)) for q in queries
        )

    return {
        "parsing alone": lambda: len([sqlglot.parse_one(sql, DIALECT) for sql in models]) * 0,
        "Walkback, lineage": lambda: ours(lineage_only=True),
        "Walkback, with grain and hazards": ours,
        "sqlglot.lineage, tuned": tuned,
    }


def measure(models: list[str], schema: Schema, others: str | None) -> dict[str, tuple[float, int]]:
    results: dict[str, tuple[float, int]] = {}
    runs = contenders(models, schema)
    # In turns, so that a busy moment on the machine falls on all alike; the best round counts.
    for _ in range(ROUNDS):
        for name, run in runs.items():
            gc.collect()  # Or one contender pays for the trees that another left behind.
            started = time.process_time()
            outcome = run(), time.process_time() - started
            results[name] = min(results.get(name, outcome[::-1]), outcome[::-1])
    if others:
        script, given = (
            Path(__file__).with_name("other_tools.py"),
            json.dumps({"models": models, "schema": schema}),
        )
        done = subprocess.run(
            [others, "-P", script], input=given, stdout=subprocess.PIPE, text=True, check=True,
            env={"DATAHUB_TELEMETRY_ENABLED": "false"},
        )  # fmt: skip
        results |= json.loads(done.stdout)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mimic", type=Path)
    parser.add_argument("--others", metavar="PYTHON")
    options = parser.parse_args()
    for title, (models, schema) in (
        ("MIMIC-IV", mimic(options.mimic)),
        ("Wide star models", wide_star_models()),
    ):
        results = measure(models, schema, options.others)
        parsing = results.pop("parsing alone")[0]
        print(f"{title}: {len(models)} models, parsed in {parsing:.3f} s")
        for name, (seconds, columns) in results.items():
            print(f"  {name:34}{seconds / parsing:7.1f}x  {columns} columns")


if __name__ == "__main__":
    main()
