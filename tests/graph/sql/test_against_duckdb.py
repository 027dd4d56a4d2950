"""Changes one source column at a time, and fails if an output moves that the edges say cannot.

WALKBACK_ORACLE_SCRIPTS sets how many scripts are generated.
"""

import os
from collections import Counter
from random import Random

import duckdb
import pytest

from graph.core.sql_types import ANY, ColumnDef, Role, Sql, TableSchema
from graph.sql.resolving import resolve
from tests.graph.sql.generated import TABLES, Generator

SCRIPTS = int(os.environ.get("WALKBACK_ORACLE_SCRIPTS", "80"))
CATALOG = {table: TableSchema(tuple(map(ColumnDef, columns))) for table, columns in TABLES.items()}
SOURCES = [(table, column) for table, columns in TABLES.items() for column in columns]


@pytest.fixture(scope="module")
def database():
    """The schema `base`, and for each source column a schema in which only that column differs."""
    random = Random(0)

    def values():
        return [random.choice([0, 1, 1, 2, 2, 3, 4, None]) for _ in range(9)]

    base = {source: values() for source in SOURCES}
    connection = duckdb.connect(config={"threads": 1})
    for schema, data in [("base", base), *(("_".join(each), {**base, each: values()}) for each in SOURCES)]:
        connection.execute(f"create schema {schema}")
        for table, columns in TABLES.items():
            items = ", ".join(f"unnest(?::int[]) as {column}" for column in columns)
            lists = [data[table, column] for column in columns]
            connection.execute(f"create table {schema}.{table} as select {items}", lists)
    yield connection
    connection.close()


def run(database, schema, script):
    cursor = database.execute(f"use {schema}; {script}; select * from result")
    return [each[0] for each in cursor.description], cursor.fetchall()


def reaches(inputs, source, output=""):
    table, column = source
    return any(
        each.table == table
        and (
            each.column == column
            or (
                each.column == ANY
                and column not in each.skips
                and (each.role != Role.COPIED or output == column)
            )
        )
        for each in inputs
    )


def unaffected(write, names, source):
    """The positions of the outputs that the edges say this source column cannot change."""
    outputs = {column.name: column for column in write.columns}
    return [
        position
        for position, name in enumerate(names)
        if not reaches((outputs.get(name) or outputs[ANY]).inputs, source, name)
    ]


def test_no_output_changes_unless_an_edge_says_that_it_can(database):
    ran = compared = 0
    for seed in range(SCRIPTS):
        generator = Generator(Random(seed))
        script = generator.script()
        try:
            names, before = run(database, "base", script)
        except duckdb.Error:
            continue
        ran += 1
        known, schemaless = (resolve(Sql(script, "duckdb"), each).writes[0] for each in (CATALOG, {}))
        assert [column.name for column in known.columns] == names, script
        assert not known.blind_spots, script
        # With no schema, an alias is taken to hide no column, so that much is not promised.
        writes = [known] if generator.shadows else [known, schemaless]
        for source in SOURCES:
            claims = [write for write in writes if not reaches(write.rows, source)]
            after = run(database, "_".join(source), script)[1] if claims else []
            for write in claims:
                steady = unaffected(write, names, source)
                old, new = (
                    Counter(tuple(row[at] for at in steady) for row in rows) for rows in (before, after)
                )
                assert old == new, f"{source} changes seed {seed}, schema {write is known}:\n{script}"
                compared += 1
    assert ran > SCRIPTS * 0.85, "most scripts must be valid"
    assert compared > ran * len(SOURCES) / 2, "edges from everything would be sound too, and useless"
