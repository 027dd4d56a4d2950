"""Where Polars reads and writes."""

from typing import Any

from ingest.readers.dataframes.connections import Connection, dialect_of, with_variables
from ingest.readers.dataframes.frames import Frame, by_column, constants, relation_of, with_options
from ingest.readers.dataframes.polars.frame import PolarsFrame
from ingest.readers.dataframes.python.operations import formatted
from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.values import ADOPTERS, Unknown, function
from ingest.readers.dataframes.sql.embedded import query_of
from ingest.readers.dataframes.sql.relations import file

_FORMATS = ("csv", "parquet", "ipc", "json", "ndjson", "avro", "excel", "delta")
_FILE_WRITERS = [f"{verb}_{name}" for verb in ("write", "sink") for name in _FORMATS]


@function(*(f"polars.{verb}_{name}" for verb in ("read", "scan") for name in _FORMATS))
def _read_file(source: Any, *, columns: Any = None, n_rows: Any = None, **options: Any) -> PolarsFrame:
    kinds = options.pop("schema_overrides") if isinstance(options.get("schema_overrides"), dict) else {}
    frame = PolarsFrame(with_options(file(source), options))
    if "new_columns" in options:
        frame = frame.having(
            frame.relation.with_unknown_columns(Unknown("new_columns", options["new_columns"]))
        )
    frame = frame.invoke("cast", kinds)
    frame = frame if columns is None else frame.invoke("select", columns)
    return frame if n_rows is None else frame.invoke("head", n_rows)


@function("polars.read_database", "polars.read_database_uri")
def _read_database(query: Any, connection: Any = None, *, uri: Any = None, **options: Any) -> PolarsFrame:
    return PolarsFrame(query_of(query, dialect_of(connection or uri), options.get("execute_options")))


@function("polars.sql")
def _sql(query: str, eager: bool = False) -> PolarsFrame:
    return PolarsFrame(Connection(result=with_variables(query, "postgres")).relation)


@PolarsFrame.method("sql")
def _sql_on_frame(own: PolarsFrame, query: str, table_name: str = "self") -> PolarsFrame:
    active().views[table_name.lower()] = own.relation
    return _sql(query)


@function(
    "polars.DataFrame", "polars.LazyFrame", "polars.from_pandas", "polars.from_arrow", "polars.from_dicts"
)
def _data_frame(data: Any = None, schema: Any = None, **_: Any) -> PolarsFrame:
    if isinstance(data, Frame | Unknown):
        return PolarsFrame(data.stored() if isinstance(data, Frame) else relation_of(data))
    return PolarsFrame(constants(by_column(data, schema)))


@PolarsFrame.method(*_FILE_WRITERS)
def _write_file(
    own: PolarsFrame,
    file: Any = None,
    *,
    path: Any = None,
    target: Any = None,
    mode: Any = "",
    **options: Any,
) -> None:
    active().write(
        with_options(own.relation, options), file or path or target, is_file=True, appends=mode == "append"
    )


@PolarsFrame.method("write_database")
def _write_database(
    own: PolarsFrame, table_name: Any, connection: Any = None, *, if_table_exists: Any = "", **_: Any
) -> None:
    active().write(own.relation, formatted(table_name), appends=if_table_exists == "append")


Connection.methods["pl"] = lambda own: PolarsFrame(own.relation)
ADOPTERS.append(
    lambda made, name: PolarsFrame(relation_of(made)) if name in (*_FILE_WRITERS, "write_database") else None
)
