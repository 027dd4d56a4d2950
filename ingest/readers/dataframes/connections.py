"""Connections to databases: their dialects, and the SQL that is run through them."""

import re
from typing import Any

from graph.sql import dialect_named
from ingest.readers.dataframes.frames import Frame, relation_of
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import ADOPTERS, FUNCTIONS, Value
from ingest.readers.dataframes.sql.embedded import is_sql, run_sql
from ingest.readers.dataframes.sql.relations import Relation

_DRIVERS = {
    "psycopg2.connect": "postgres", "psycopg.connect": "postgres", "sqlite3.connect": "sqlite",
    "snowflake.connector.connect": "snowflake", "pymysql.connect": "mysql", "pymssql.connect": "tsql",
    "mysql.connector.connect": "mysql", "redshift_connector.connect": "redshift", "duckdb.connect": "duckdb",
    "trino.dbapi.connect": "trino", "databricks.sql.connect": "databricks",
    "google.cloud.bigquery.Client": "bigquery",
}  # fmt: skip


class Connection(Value):
    """Or a cursor, or a query's result. It keeps no address and no login."""

    def __init__(self, dialect: str = "", result: Relation | None = None) -> None:
        self.dialect, self.result = dialect, result

    @property
    def relation(self) -> Relation:
        if self.result is None:
            raise NotUnderstood
        return self.result

    def contents(self) -> Any:
        return Frame(self.result) if self.result else self.dialect


def dialect_of(connection: Any) -> str:
    """Of a connection, or of its URL."""
    if isinstance(connection, str):
        scheme = re.split(r"[+:]", connection)[0]
        return dialect_named({"postgresql": "postgres", "mssql": "tsql"}.get(scheme, scheme)) or ""
    return connection.dialect if isinstance(connection, Connection) else ""


def with_variables(text: Any, dialect: str, parameters: Any = None) -> Relation | None:
    """Runs SQL that may name the caller's frames as tables, as in DuckDB and Polars."""
    run, views = active(), active().views
    words = set(re.findall(r"\w+", text))
    frames = {name: run.scope.get(name) for name in words if run.scope.owner(name)}
    added = {name.lower(): each.stored() for name, each in frames.items() if isinstance(each, Frame)}
    added = {name: each for name, each in added.items() if name not in views}
    views.update(added)
    try:
        return run_sql(text, dialect, parameters)
    finally:
        for name in added:
            del views[name]


@Connection.method("execute", "query", "sql", "exec_driver_sql")
def _execute(own: Connection, text: Any, parameters: Any = None, **options: Any) -> Connection:
    if not is_sql(text):
        raise NotUnderstood
    run = with_variables if own.dialect == "duckdb" else run_sql
    own.result = run(text, own.dialect, [parameters, options])
    return Connection(own.dialect, own.result)


@Connection.method("register")
def _register(_: Connection, name: str, frame: Any) -> None:
    active().views[name.lower()] = relation_of(frame)


Connection.methods |= dict.fromkeys(
    ["connect", "begin", "cursor", "raw_connection"], lambda own, *_, **__: Connection(own.dialect)
)
Connection.methods["result"] = lambda own: own
FUNCTIONS.update(
    {name: lambda *_, dialect_=dialect, **__: Connection(dialect_) for name, dialect in _DRIVERS.items()}
    | dict.fromkeys(
        ["sqlalchemy.create_engine", "sqlalchemy.engine.create_engine"],
        lambda url, **_: Connection(dialect_of(url)),
    )
    | dict.fromkeys(["sqlalchemy.text", "sqlalchemy.sql.text"], lambda text: text)
    | {
        f"duckdb.{name}": lambda *args: _execute(Connection("duckdb"), *args)
        for name in ("sql", "query", "execute")
    }
)
ADOPTERS.append(
    lambda made, name: Connection() if name in ("execute", "cursor") and not made.sources else None
)
