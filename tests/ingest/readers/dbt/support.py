"""Small dbt projects and manifests for tests, and their lineage."""

import json
from pathlib import Path

from graph.core.facts import Declaration, Statement
from graph.core.sql_types import ANY, ROWS
from graph.sql.resolving import resolve
from ingest.readers.dbt import read
from ingest.readers.shared.reading import Options
from tests.support import file_set

BAKERY = Path(__file__).parent / "bakery"
SOURCES = "sources: [{name: raw, tables: [{name: orders}, {name: users}]}]"


def profile(adapter="postgres", **output):
    output = {"type": adapter, "database": "db", "schema": "shop"} | output
    return json.dumps({"shop": {"target": "prod", "outputs": {"prod": output}}})


def repo(files, settings="", adapter="postgres"):
    """A project named shop that builds in db.shop, with the sources db.raw.orders and db.raw.users."""
    usual = {
        "dbt_project.yml": f"name: shop\nprofile: shop\n{settings}",
        "profiles.yml": profile(adapter),
        "models/sources.yml": SOURCES,
    }
    return {path: content for path, content in (usual | files).items() if content is not None}


def readings(files, **options):
    return list(read(file_set(files), Options(**options)))


def read_one(files, **options):
    (reading,) = readings(files, **options)
    return reading


def read_model(sql, files=None, settings="", adapter="postgres", **options):
    return read_one(repo({"models/m.sql": sql} | (files or {}), settings, adapter), **options)


def statements(reading, name="m"):
    found = (fact for fact in reading.facts if isinstance(fact, Statement))
    return [each for each in found if each.sql.target.rpartition(".")[2] == name]


def statement(reading, name="m"):
    (only,) = statements(reading, name)
    return only


def sql_of(reading, name="m"):
    return " ".join(statement(reading, name).sql.text.split())


def declared(reading, handle):
    (only,) = (fact for fact in reading.facts if isinstance(fact, Declaration) and handle in fact.handles)
    return only


def traced(statement, catalog=None):
    """Each column's inputs as `table.column`, or None where they cannot all be known."""
    (write,) = resolve(statement.sql, catalog or {}).writes
    return {
        output.name: None
        if output.gap
        else {f"{i.table.rpartition('.')[2]}.{i.column}" for i in output.inputs if i.column != ROWS}
        for output in write.columns
        if output.name != ANY or output.gap or output.inputs
    }


def node(name, code=None, kind="model", schema="shop", **more):
    entry = {
        "resource_type": kind,
        "name": name,
        "package_name": "shop",
        "original_file_path": f"models/{name}.sql",
        "database": "db",
        "schema": schema,
        "compiled_code": code,
    }
    return {f"{kind}.shop.{name}": entry | more}


def artifact(kind, generated_at="2030-01-01T00:00:00Z", **content):
    metadata = {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}/v12.json",
        "generated_at": generated_at,
        "project_name": "shop",
        "adapter_type": "postgres",
    }
    return json.dumps({"metadata": metadata, **content})


def manifest(*nodes, **more):
    return artifact("manifest", nodes={key: entry for each in nodes for key, entry in each.items()}, **more)


def catalog(name, *columns, schema="shop"):
    listed = {
        column: {"name": column, "index": index, "type": "text"} for index, column in enumerate(columns)
    }
    entry = {
        "metadata": {"database": "DB", "schema": schema, "name": name},
        "columns": dict(sorted(listed.items())),
    }
    return artifact("catalog", nodes={f"model.shop.{name}": entry})
