"""Do Walkback and `sqlglot.lineage` give MIMIC-IV's columns the same inputs?

python -m benchmarks.sqlglot_agreement path/to/mimic-code
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.lineage import Node, lineage

from benchmarks.lineage_speed import DIALECT, Schema, as_catalog, as_mapping, mimic
from graph.core.sql_types import ROWS, Sql
from graph.sql.resolving import resolve

Inputs = set[tuple[str, str]]


def leaves(column: Node) -> Inputs:
    return {
        (f"{node.source.db}.{node.source.name}", node.name.rpartition(".")[2].strip('"'))
        for node in column.walk()
        if isinstance(node.source, exp.Table) and not node.downstream
    }


def answers(models: list[str], schema: Schema) -> Iterator[tuple[str, Inputs, Inputs]]:
    """Each column, with our inputs and sqlglot's."""
    catalog, mapping = as_catalog(schema), as_mapping(schema)
    for sql in models:
        (write,) = resolve(Sql(sql, DIALECT), catalog, lineage_only=True).writes
        theirs = lineage(None, sqlglot.parse_one(sql, DIALECT).expression, mapping, dialect=DIALECT)
        for column in write.columns:
            ours = {(each.table, each.column) for each in column.inputs if each.column != ROWS}
            yield f"{write.table}.{column.name}", ours, leaves(theirs[column.name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mimic", type=Path)
    columns = list(answers(*mimic(parser.parse_args().mimic)))
    differing = [(name, ours, theirs) for name, ours, theirs in columns if ours != theirs]
    for name, ours, theirs in differing:
        print(f"{name}: only Walkback {sorted(ours - theirs)}, only sqlglot {sorted(theirs - ours)}")
    print(f"{len(columns) - len(differing)} of {len(columns)} columns agree")


if __name__ == "__main__":
    main()
