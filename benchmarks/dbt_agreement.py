"""Does reading a bare dbt repo give the names and lineage that real dbt's compiled SQL gives?

    python benchmarks/dbt_agreement.py --dbt /path/to/venv/bin/dbt [--dbt-utils /path/to/dbt-utils]

Needs dbt-core with dbt-duckdb, in an environment of its own. With a checkout of dbt-utils, the models
that use it are compared too: dbt runs the real macros, while the bare repo is read without them.
Exits with 1 on any disagreement.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

from graph.core.facts import Declaration, Statement
from graph.core.sql_types import ANY, ROWS, ColumnDef, TableSchema
from graph.sql.resolving import resolve
from ingest.readers.dbt import read
from ingest.readers.dbt.facts import facts_of
from ingest.readers.dbt.manifest import read_manifest
from ingest.readers.shared.files import FileSet, InputFile, Root
from ingest.readers.shared.reading import Options

FIXTURE = Path(__file__).parent.parent / "tests" / "ingest" / "readers" / "dbt" / "bakery"
OFFLINE = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1", "DBT_VERSION_CHECK": "false"}
DECLARED = (
    "kind",
    "layer",
    "description",
    "owners",
    "tier",
    "tags",
    "keys",
    "fresh_within_seconds",
    "properties",
)


def read_bare_repo(folder):
    root = Root("bare", "bare")
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = [InputFile(root, p.relative_to(folder).as_posix(), p.stat().st_size, p.read_bytes) for p in paths]
    (reading,) = read(FileSet(files), Options())
    return reading


def run_dbt(dbt, folder, dbt_utils):
    """The projects that dbt compiles on a first and on a later run, and the real columns by unique id."""
    # Laid out by hand, since `dbt deps` asks dbt's hub.
    shutil.copytree(folder / "vendor" / "ovens", folder / "dbt_packages" / "ovens")
    if dbt_utils:
        ignored = shutil.ignore_patterns("integration_tests", ".git")
        shutil.copytree(dbt_utils, folder / "dbt_packages" / "dbt_utils", ignore=ignored)

    def artifact(name, *command):
        flags = ["--profiles-dir", ".", "--quiet"]
        subprocess.run([dbt, *command, *flags], cwd=folder, env=os.environ | OFFLINE, check=True)
        return json.loads((folder / "target" / name).read_text())

    first = read_manifest(artifact("manifest.json", "build"))
    catalog = artifact("catalog.json", "docs", "generate")
    later = read_manifest(json.loads((folder / "target" / "manifest.json").read_text()))
    columns = {
        key: [
            column["name"].lower() for column in sorted(entry["columns"].values(), key=lambda c: c["index"])
        ]
        for key, entry in catalog["nodes"].items()
    }
    return first, later, columns


def lineage(facts):
    """For each table: its columns in order with their inputs, and the columns that decide its rows."""
    catalog = {
        fact.name: TableSchema(tuple(ColumnDef(column.name) for column in fact.columns))
        for fact in facts
        if isinstance(fact, Declaration) and fact.complete
    }
    statements = [fact for fact in facts if isinstance(fact, Statement)]
    order = list(TopologicalSorter({s.sql.target: s.depends_on for s in statements}).static_order())
    traced = {}
    for statement in sorted(statements, key=lambda statement: order.index(statement.sql.target)):
        (write,) = resolve(statement.sql, catalog).writes
        columns, rows = traced.setdefault(write.table, ({}, set()))
        for output in write.columns:
            inputs = {(each.table, each.column) for each in output.inputs if each.column != ROWS}
            columns.setdefault(output.name, set()).update(inputs)
        rows.update((each.table, each.column) for each in write.rows)
        catalog[write.table] = TableSchema(tuple(map(ColumnDef, columns)), ANY not in columns)
    return traced


def declarations(facts):
    """By dbt's unique id, or by name for what dbt has no node for."""
    return {next(iter(fact.handles), fact.name): fact for fact in facts if isinstance(fact, Declaration)}


def comparisons(reading, first, later, real_columns):
    """What is compared, for which node, with our answer and dbt's."""
    compiled = [*facts_of(first), *facts_of(later)]
    ours, theirs = declarations(reading.facts), declarations(compiled)
    yield "source", "project", reading.source, later.source
    for key in sorted(ours | theirs):
        one, other = ours.get(key), theirs.get(key)
        yield "relation names", key, one and one.name, other and other.name
        if one and other:
            yield (
                "docs and settings",
                key,
                *({name: getattr(d, name) for name in DECLARED} for d in (one, other)),
            )
    seeds = [fact for fact in ours.values() if fact.complete]
    our_lineage, their_lineage = lineage(reading.facts), lineage([*compiled, *seeds])
    for key, declaration in theirs.items():
        if declaration.name not in their_lineage:
            continue
        columns, rows = our_lineage.get(declaration.name, ({}, set()))
        their_columns, their_rows = their_lineage[declaration.name]
        yield "row inputs", key, rows, their_rows
        if key in real_columns:
            yield "column lists against the built tables", key, list(columns), real_columns[key]
        for name, inputs in their_columns.items():
            yield "column inputs", f"{key}.{name}", columns.get(name), inputs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dbt", default="dbt", help="the dbt command")
    parser.add_argument("--dbt-utils", type=Path, help="a checkout of dbt-labs/dbt-utils")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(FIXTURE, Path(scratch, "bakery")))
        if not arguments.dbt_utils:
            shutil.rmtree(folder / "models" / "utils")
        reading = read_bare_repo(folder)
        results = {}
        for what, node, ours, theirs in comparisons(
            reading, *run_dbt(arguments.dbt, folder, arguments.dbt_utils)
        ):
            results.setdefault(what, []).append(ours == theirs)
            if ours != theirs:
                print(f"{what} differ for {node}\n  bare repo: {ours}\n  dbt:       {theirs}")
    for what, agreed in results.items():
        print(f"{what}: {sum(agreed)} of {len(agreed)} agree")
    return 0 if all(map(all, results.values())) else 1


if __name__ == "__main__":
    sys.exit(main())
