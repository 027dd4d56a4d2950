"""Reads the lineage cases in `cases/*.txt`, which look like this:

    ## kind dialect [no-schema]
    create table t as select id, amount + tax as gross from orders where status = 'paid'
    => t | orders.id | gross: orders.amount orders.tax | ROWS: orders.status

There is one `=>` line for each table written. `orders.id` alone is short for `id: orders.id`.
"""

from dataclasses import dataclass
from pathlib import Path

from graph.core.sql_types import ANY, ColumnDef, Sql, TableSchema
from graph.sql.resolving import resolve

CASES = Path(__file__).parent / "cases"


def schema_of(write):
    columns = tuple(ColumnDef(each.name, each.type) for each in write.columns if each.name != ANY)
    return TableSchema(columns, complete=len(columns) == len(write.columns))


def _catalog():
    writes = resolve(Sql((CASES / "catalog.sql").read_text(), "duckdb"), {}).writes
    return {write.table: schema_of(write) for write in writes}


CATALOG = _catalog()


@dataclass
class Variant:
    label: str
    sql: Sql
    catalog: dict
    direct: dict
    indirect: dict


def read_variants(path):
    for number, block in enumerate(("\n" + path.read_text()).split("\n## ")[1:], 1):
        heading, *lines = block.strip().splitlines()
        kind, dialect, *flags = heading.split()
        text = "\n".join(line for line in lines if not line.startswith("=>"))
        variant = Variant(f"{kind}-{dialect}-{number}", Sql(text, dialect), {} if flags else CATALOG, {}, {})
        for line in lines:
            if line.startswith("=>"):
                _expect(variant, *(cell.strip() for cell in line[2:].split("|")))
        yield variant


def _expect(variant, table, *cells):
    variant.indirect[table] = []
    for cell in cells:
        name, colon, sources = cell.partition(":")
        if not colon:
            name, sources = cell.rpartition(".")[2], cell
        if name == "ROWS":
            variant.indirect[table] = sorted(sources.split())
        else:
            variant.direct[f"{table}.{name}"] = sorted(sources.split())
