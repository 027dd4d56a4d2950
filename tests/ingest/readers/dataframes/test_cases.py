"""Python in, lineage out. `benchmarks/` holds the oracle that runs the same cases with the real libraries."""

from pathlib import Path

import pytest
import yaml

from graph.core.sql_types import ANY, ROWS, ColumnDef, Role, Sql, TableSchema
from graph.sql import resolve
from ingest.readers.dataframes import DIALECT, lower_python

TYPES = {"int": "bigint", "float": "double", "text": "varchar"}
FILES = {
    path.stem: yaml.load(path.read_text(), yaml.CSafeLoader)
    for path in sorted((Path(__file__).parent / "cases").glob("*.yml"))
}
CASES = [
    pytest.param(file, case, id=f"{stem}: {title}")
    for stem, file in FILES.items()
    for title, case in file["cases"].items()
]


def spelled(inputs):
    known = (each for each in inputs if each.role is not Role.UNKNOWN and each.column != ANY)
    return {
        f"{each.table.removeprefix('file:').removesuffix('.parquet')}.{each.column}{'?' * each.ambiguous}"
        for each in known
    }


@pytest.mark.parametrize(("file", "case"), CASES)
def test_lineage(file, case):
    lowering = lower_python("\n".join([file["prelude"], case["code"], file["ending"]]))
    assert not lowering.problems
    (written,) = lowering.writes
    catalog = {
        name: TableSchema(tuple(ColumnDef(column, TYPES.get(kind, kind)) for column, kind in columns.items()))
        for table, columns in file["tables"].items()
        for name in (table, f"file:{table}.parquet")
    }
    (write,) = resolve(Sql(written.sql, DIALECT, target="out", python_lines=written.lines), catalog).writes

    expected = {name: set(inputs.split()) for name, inputs in case["columns"].items()}
    assert {column.name: spelled(column.inputs) for column in write.columns} == expected, written.sql
    assert spelled(each for each in write.rows if each.column != ROWS) == set(case.get("rows", "").split()), (
        written.sql
    )
    marked = {column.name for column in write.columns if column.gap}
    marked |= {ROWS for each in write.rows if each.role is Role.UNKNOWN}
    assert marked == set(case.get("marked", ())), written.sql
    assert not write.errors
    assert not write.unanalysed
    assert {hazard.rule for hazard in write.hazards} >= set(case.get("hazards", ()))
    for fragment in case.get("sql", ()):
        assert "".join(fragment.split()) in "".join(written.sql.split())
