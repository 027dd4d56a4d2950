"""Where a data source's tables are. Servers, users and passwords are never read."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from graph.core.names import join_name
from graph.core.sql_types import Defaults
from graph.sql import dialect_named
from ingest.readers.tableau.documents import child
from ingest.readers.tableau.terms import parts_of

_DIALECTS = {
    "azure_sqldb": "tsql",
    "azure_sql_dw": "tsql",
    "aurora": "mysql",
    "googlecloudsql": "mysql",
    "exasolution": "exasol",
    "awshadoophive": "hive",
    "hadoophive": "hive",
    "hortonworkshadoophive": "hive",
    "maprhadoophive": "hive",
}
_WITH_CATALOGS = ("postgres", "redshift", "snowflake", "tsql", "presto", "trino", "athena", "databricks")
_WITHOUT_SCHEMAS = ("mysql", "singlestore", "clickhouse")
_USUAL_SCHEMAS = {"postgres": "public", "redshift": "public", "tsql": "dbo"}
_EXTRACT_FILES = ("hyper", "dataengine")
_PUBLISHED = "sqlproxy"


@dataclass(frozen=True)
class Connection:
    kind: str = ""
    dialect: str = ""
    database: str = ""
    schema: str = ""
    file: str = ""
    """For a spreadsheet, text file or extract: its name, without the folders of its author's machine."""
    published: str = ""
    """For a published data source: the name of its node."""
    has_initial_sql: bool = False

    @property
    def defaults(self) -> Defaults:
        return Defaults(self.database.lower(), (self.schema.lower(),) if self.schema else ())

    def table_parts(self, path: str) -> list[str]:
        """A table's name, as fully as the connection can spell it."""
        parts = parts_of(path)
        if self.dialect == "bigquery":
            parts = re.split("[.:]", ".".join(parts))
        if len(parts) == 1 and self.schema:
            parts.insert(0, self.schema)
        if len(parts) == 2 and self.database:
            parts.insert(0, self.database)
        return parts[-3:]

    def file_of(self, path: str) -> str:
        """A text file's table is `orders#csv`, and a spreadsheet's is its sheet."""
        table = parts_of(path)[-1].strip("'").removesuffix("$")
        if self.kind == "textscan":
            return ".".join(table.rsplit("#", 1))
        return f"{self.file}/{table}"


def connections_in(source: Element, usual_dialect: str) -> dict[str, Connection]:
    """A data source's connections by name. The first serves the tables that name none."""
    named = {
        each.get("name", ""): inner
        for each in source.iterfind("connection/named-connections/named-connection")
        for inner in each.iterfind("connection")
    }
    named = named or {"": child(source, "connection")}
    return {name: _connection(each, source, usual_dialect) for name, each in named.items()}


def published_name(source: Element, otherwise: str) -> str:
    """Its ending keeps a data source called Orders from being taken for the table `orders`."""
    location = child(source, "repository-location")
    name = location.get("id") or url_name(otherwise)
    return join_name([location.get("site"), "tableau", f"{name}_datasource"])


def url_name(title: str) -> str:
    """
    >>> url_name("Sales & costs (EU)")
    'SalescostsEU'
    """
    return re.sub(r"[^\w-]", "", title) or title


def _connection(element: Element, source: Element, usual_dialect: str) -> Connection:
    kind, name, schema = element.get("class", ""), element.get("dbname", ""), element.get("schema", "")
    if kind == _PUBLISHED:
        return Connection(kind, published=published_name(source, name))
    if file := element.get("filename") or (name if kind in _EXTRACT_FILES else ""):
        return Connection(kind, file=re.split(r"[/\\]", file.partition("?")[0])[-1])
    known = _DIALECTS.get(kind) or dialect_named(re.sub("[-_]?[jo]dbc$", "", kind) or "unknown")
    dialect = usual_dialect if known is None else known
    database = element.get("CATALOG", "") if known == "bigquery" else name if known in _WITH_CATALOGS else ""
    schema = name if known in _WITHOUT_SCHEMAS else schema or _USUAL_SCHEMAS.get(known or "", "")
    initial = bool(element.get("one-time-sql", "").strip())
    return Connection(kind, dialect, database, schema, has_initial_sql=initial)
