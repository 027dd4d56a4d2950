"""Connectors, and the navigation from them to a warehouse table or a file."""

import re
from dataclasses import dataclass, replace
from typing import Any

from graph.sql import file_name
from ingest.readers.power_bi import sql
from ingest.readers.power_bi.model import objects, text_of
from ingest.readers.power_bi.power_query.values import Frame, Unknown, stored
from ingest.readers.power_bi.tmdl import Json

# Each connector's dialect, and which of its arguments names the database.
_CONNECTORS: dict[str, tuple[str, int | None]] = {
    "AmazonAthena.Databases": ("athena", None),
    "AmazonRedshift.Database": ("redshift", 1),
    "ClickHouse.Database": ("clickhouse", None),
    "Databricks.Catalogs": ("databricks", None),
    "Databricks.Contents": ("databricks", None),
    "Databricks.Query": ("databricks", None),
    "DatabricksMultiCloud.Catalogs": ("databricks", None),
    "DB2.Database": ("", 1),
    "Fabric.Warehouse": ("tsql", None),
    "GoogleBigQuery.Database": ("bigquery", None),
    "GoogleBigQueryAad.Database": ("bigquery", None),
    "Lakehouse.Contents": ("tsql", None),
    "MariaDB.Contents": ("mysql", 1),
    "MySQL.Database": ("mysql", 1),
    "Odbc.DataSource": ("", None),
    "OleDb.DataSource": ("", None),
    "Oracle.Database": ("oracle", None),
    "PostgreSQL.Database": ("postgres", 1),
    "Snowflake.Databases": ("snowflake", None),
    "Spark.Tables": ("spark", None),
    "Sql.Database": ("tsql", 1),
    "Sql.Databases": ("tsql", None),
    "Teradata.Database": ("teradata", None),
}
_DRIVERS = {
    r"^tds$|sqlncli|sqloledb|msoledbsql|sqlclient|sql server": "tsql",
    r"postgres|npgsql": "postgres",
    r"oracle|oraoledb": "oracle",
    **{name: name for name in ("snowflake", "redshift", "mysql", "teradata", "duckdb", "databricks")},
}
_FILE_FORMATS = {"Csv.Document": "csv", "Excel.Workbook": "xlsx", "Parquet.Document": "parquet"}
_DATABASE_SETTING = re.compile(r"(?:^|;)\s*(?:initial catalog|database)\s*=\s*([^;]+)", re.I)
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)


@dataclass(frozen=True)
class Catalog:
    """A server, database or schema."""

    dialect: str
    database: str = ""
    schema: str = ""

    def table(self, name: str) -> Frame:
        # MySQL's database is its schema, and Fabric may name a database by an id that no SQL uses.
        is_named = not _GUID.fullmatch(self.database) and not (self.dialect == "mysql" and self.schema)
        parts = [self.database if is_named else "", self.schema, name]
        return stored(".".join(sql.quoted(part) for part in parts if part), self.dialect)

    def native(self, query: Any) -> Frame | Unknown:
        if not isinstance(query, str):
            return _unresolved(query, "its native query")
        database = "" if _GUID.fullmatch(self.database) else self.database
        arguments = ", ".join(map(sql.literal, (query, self.dialect, database)))
        return stored(f"{sql.NATIVE_FUNCTION}({arguments})", self.dialect)

    def item(self, key: dict[str, Any]) -> "Catalog | Frame | Unknown":
        name, kind = key.get("Item") or key.get("Name") or key.get("Id"), key.get("Kind")
        if not isinstance(name, str):
            # A table is still found by the rest of its name.
            if name is None or kind in ("Database", "Schema"):
                return self
            return _unresolved(name, "its table's name")
        key = {each: value for each, value in key.items() if isinstance(value, str)}
        if kind == "Database" or (not kind and key.keys() == {"Name"} and self == Catalog(self.dialect)):
            return replace(self, database=name)
        if kind == "Schema":
            return replace(self, schema=name)
        database, schema = key.get("Catalog") or self.database, key.get("Schema") or self.schema
        return Catalog(self.dialect, database, schema).table(name)


@dataclass(frozen=True)
class Location:
    """A file, or the place that holds it."""

    path: str

    def item(self, key: dict[str, Any]) -> "Location":
        folder, name = key.get("Folder Path"), key.get("Name")
        start = folder if isinstance(folder, str) else self.path
        return Location(start.rstrip("/\\") + "/" + name) if isinstance(name, str) else self


def connect(function: str, arguments: list[Any]) -> Any:
    """None unless the function is a connector."""
    first = arguments[0] if arguments else None
    options = {key: value for each in arguments if isinstance(each, dict) for key, value in each.items()}
    if function in _CONNECTORS:
        dialect, position = _CONNECTORS[function]
        named = arguments[position] if position and position < len(arguments) else options.get("Catalog")
        catalog = Catalog(dialect, named if isinstance(named, str) else "") if dialect else _described(first)
        return catalog.native(options["Query"]) if "Query" in options else catalog
    if function in ("Odbc.Query", "OleDb.Query"):
        return _described(first).native(arguments[1])
    if function == "Value.NativeQuery":
        return first.native(arguments[1]) if isinstance(first, Catalog) else None
    if function in (
        "File.Contents",
        "Web.Contents",
        "SharePoint.Files",
        "SharePoint.Contents",
        "Folder.Files",
    ):
        relative = options.get("RelativePath", "")
        if isinstance(first, str) and isinstance(relative, str):
            return Location(f"{first.rstrip('/')}/{relative.lstrip('/')}" if relative else first)
    if function in _FILE_FORMATS and isinstance(first, Location):
        path = file_name(first.path.replace("\\", "/")).partition(":")[2]
        return stored(f"read_{_FILE_FORMATS[function]}({sql.literal(path)})", is_file=True)
    return None


def data_source(data: Json) -> Catalog | Unknown:
    """One that the model lists. Only its kind and its database are taken, never its login."""
    for details in objects(data, "connectionDetails"):
        address = next(iter(objects(details, "address")), {})
        if dialect := _dialect_of(text_of(details, "protocol")):
            return Catalog(dialect, text_of(address, "database"))
        return Unknown(f"it reads a source that is not a SQL database ({text_of(details, 'protocol')})")
    settings = f"{text_of(data, 'provider')};{text_of(data, 'connectionString')}"
    if re.search(r"Microsoft\.(PowerBI\.OleDb|Mashup)", settings, re.I):
        return Unknown("its Power Query is packed in an old format; save it again with a current Power BI")
    return _described(settings)


def _unresolved(value: Any, what: str) -> Unknown:
    return value if isinstance(value, Unknown) else Unknown(f"{what} is put together when the data is loaded")


def _described(settings: Any) -> Catalog:
    if not isinstance(settings, str):
        return Catalog("")
    found = _DATABASE_SETTING.search(settings)
    return Catalog(_dialect_of(settings), found[1].strip() if found else "")


def _dialect_of(text: str) -> str:
    return next((dialect for mark, dialect in _DRIVERS.items() if re.search(mark, text, re.I)), "")
