"""Files and stages that SQL reads or writes."""

import re

from sqlglot import exp

from graph.core.names import Kind, prefixed
from graph.sql.dialects import traits

_DATA_FILE = re.compile(r"\.(csv|tsv|parquet|json|jsonl|ndjson|avro|orc|xlsx|txt)(\.(gz|zst))?$|/", re.I)
_FORMATS = frozenset({"parquet", "csv", "json", "delta", "orc", "avro", "text", "binaryfile"})
_READERS = frozenset(
    {
        "parquet_scan",
        "delta_scan",
        "iceberg_scan",
        "st_read",
        "cloud_files",
        "s3",
        "gcs",
        "url",
        "file",
        "hdfs",
    }
)
_LOGIN = re.compile(r"(?<=://)[^?#]*@")
_AZURE_CONTAINER = re.compile(r"(?:abfss?|wasbs?)://[^:@/]*@[^@]*$")


def file_name(location: str) -> str:
    """
    >>> file_name("https://key:secret@files.example/a.csv?token=1")
    'file:https://files.example/a.csv'
    """
    if not _AZURE_CONTAINER.match(location):
        location = _LOGIN.sub("", location)
    if "://" in location or "=" in location.partition("?")[2]:
        location = re.split(r"[?#;]", location)[0]
    return prefixed(Kind.FILE, location)


def stage_location(table: exp.Expr) -> str:
    """`@stage/path`, or a path in single quotes."""
    this = table.this
    return this.name if isinstance(this, (exp.Var, exp.Literal)) else ""


def table_location(table: exp.Expr, dialect: str) -> str:
    """A path written as a table's name: DuckDB's 'orders.csv', or Spark's parquet.`/orders`."""
    this = table.this
    if not isinstance(this, exp.Identifier) or not this.quoted:
        return ""
    schema = table.text("db").lower()
    if traits(dialect).file_format_as_schema:
        return this.name if schema in _FORMATS and _DATA_FILE.search(this.name) else ""
    return (
        this.name
        if traits(dialect).file_path_as_table and not schema and _DATA_FILE.search(this.name)
        else ""
    )


def is_reader(call: exp.Expr) -> bool:
    if isinstance(call, (exp.ReadCSV, exp.ReadParquet)):
        return True
    name = call.name.lower() if isinstance(call, exp.Anonymous) else ""
    return name.startswith("read_") or name in _READERS


def locations_in(argument: exp.Expr | None) -> list[str]:
    """A path, or a list of them."""
    if argument is None:
        return []
    paths = argument.expressions if isinstance(argument, (exp.Array, exp.Tuple)) else [argument]
    return [path.name for path in paths if isinstance(path, exp.Literal)]
