"""Column lineage of TPC-H in pandas, Polars and PySpark, against that of each query's SQL.

    python -m benchmarks.dataframes_tpch CLONE [--show]

CLONE is a checkout of github.com/pola-rs/polars-benchmark. Nothing in it is run. Its harness only times a
query, so `run_query` is read as if it wrote the result. Only the engine is told the tables' columns.
A column is exact if it has no gap and the same inputs as the SQL's column of that name (or else position).
"""

import argparse
import ast
import re
from collections import Counter
from functools import partial
from pathlib import Path

from graph.core.sql_types import ROWS, Catalog, ColumnDef, Input, Role, Sql, TableSchema, Write
from graph.sql import resolve
from ingest.readers.dataframes import DIALECT, lower_python

WRITES = {
    "pandas": "query().to_parquet('answer')",
    "polars": "query.sink_parquet('answer')",
    "pyspark": "query.write.parquet('answer')",
}


def tables(clone: Path) -> Catalog:
    declared = re.findall(
        r"CREATE TABLE (\w+)\s*\((.*?)\);", (clone / "tpch-dbgen/dss.ddl").read_text(), re.S
    )
    return {
        name.lower(): TableSchema(
            tuple(ColumnDef(each.lower()) for each in re.findall(r"\b[A-Z]+_\w+", body))
        )
        for name, body in declared
    }


def answer_key(path: Path, catalog: Catalog) -> Write:
    """The f-strings of a DuckDB query, with the tables' names filled in."""
    text = path.read_text()
    getters = re.findall(r"(\w+) = utils\.get_(\w+)_ds\(\)", text)
    names = {variable: table.replace("_", "") for variable, table in getters}
    strings = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.JoinedStr)]
    statements = [
        "".join(
            str(part.value) if isinstance(part, ast.Constant) else names[ast.unparse(part).strip("{}")]
            for part in node.values
        )
        for node in sorted(strings, key=lambda node: node.lineno)
    ]
    writes = resolve(Sql(";".join(statements), "duckdb", target="answer"), catalog).writes
    return next(write for write in writes if write.table == "answer")


def module(clone: Path, library: str, path: str) -> str | None:
    if not (clone / path).is_file():
        return None
    ending = f"\ndef run_query(number, query):\n    {WRITES[library]}\n"
    return (clone / path).read_text() + (ending if path == f"queries/{library}/utils.py" else "")


def table_of(name: str) -> str:
    return Path(name.removeprefix("file:")).stem


def traced(clone: Path, library: str, path: Path, catalog: Catalog) -> Write | None:
    own = str(path.relative_to(clone))
    writes = lower_python(path.read_text(), path=own, modules=partial(module, clone, library)).writes
    written = next((each for each in writes if each.table == "answer"), None)
    if written is None:
        return None
    files = re.findall(r"read_parquet\('([^']*)'\)", written.sql)
    known = {f"file:{name}": catalog[table_of(name)] for name in files if table_of(name) in catalog}
    sql = Sql(written.sql, DIALECT, target="answer", python_lines=written.lines)
    return resolve(sql, {**catalog, **known}).writes[0]


def named(inputs: tuple[Input, ...]) -> set[str]:
    return {f"{table_of(each.table)}.{each.column}{'?' * each.ambiguous}" for each in inputs}


def deciding(write: Write) -> set[str]:
    return named(tuple(each for each in write.rows if each.column != ROWS and each.role is not Role.ORDER))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--show", action="store_true", help="list what differs")
    arguments = parser.parse_args()
    catalog = tables(arguments.clone)
    for library in WRITES:
        tally: Counter[str] = Counter()
        for path in sorted((arguments.clone / "queries" / library).glob("q*.py")):
            key = answer_key(arguments.clone / "queries/duckdb" / path.name, catalog)
            write = traced(arguments.clone, library, path, catalog)
            columns = write.columns if write else ()
            by_name = {column.name: column for column in columns}
            differences = []
            for position, expected in enumerate(key.columns):
                found = by_name.get(expected.name) or next(iter(columns[position:]), None)
                if found and not found.gap and named(found.inputs) == named(expected.inputs):
                    tally["exact"] += 1
                else:
                    differences.append(
                        (expected.name, found and (found.gap or named(found.inputs) ^ named(expected.inputs)))
                    )
            if write and deciding(write) == deciding(key):
                tally["rows"] += 1
            else:
                differences.append(("(rows)", write and deciding(write) ^ deciding(key)))
            tally.update(queries=1, columns=len(key.columns))
            for name, difference in differences if arguments.show else ():
                print(f"  {library} {path.stem} {name}: {difference}")
        print(
            f"{library}: {tally['exact']} of {tally['columns']} columns exact; those that decide the rows"
            f" are the same in {tally['rows']} of {tally['queries']} queries"
        )


if __name__ == "__main__":
    main()
