"""Where pandas reads and writes."""

from typing import Any

from ingest.readers.dataframes.connections import Connection, dialect_of
from ingest.readers.dataframes.frames import relation_of, with_options
from ingest.readers.dataframes.functions import cast
from ingest.readers.dataframes.pandas.frame import DataFrame, as_list, frame_of
from ingest.readers.dataframes.pandas.methods import with_row_labels
from ingest.readers.dataframes.pandas.series import Series
from ingest.readers.dataframes.python.operations import formatted
from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.values import (
    ADOPTERS,
    FUNCTIONS,
    Handler,
    Unknown,
    Value,
    function,
    is_plain,
    words,
)
from ingest.readers.dataframes.sql.embedded import is_sql, query_of
from ingest.readers.dataframes.sql.expressions import ref
from ingest.readers.dataframes.sql.relations import Relation, file, table

_FORMATS = "csv parquet json excel feather orc pickle table fwf"
_PATH_KEYWORDS = ("path", "path_or_buf", "filepath_or_buffer", "io", "excel_writer")


def _path(args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return args[0] if args else next((options[name] for name in _PATH_KEYWORDS if name in options), None)


def _read(relation: Relation, options: dict[str, Any]) -> Any:
    kinds = options.pop("dtype") if isinstance(options.get("dtype"), dict) else None
    frame = DataFrame(with_options(relation, options))
    if "names" in options:
        frame = frame.item(Unknown("names", options["names"]))
    picked = options.get("usecols", options.get("columns"))
    if picked is not None:
        by_name = isinstance(picked, list) and all(isinstance(each, str) for each in picked)
        frame = frame.item(picked if by_name else Unknown("usecols", picked))
    if kinds and is_plain(list(kinds)):
        kinds = {name: kind for name, kind in kinds.items() if frame.relation.may_have(name)}
        frame = frame.having(
            frame.relation.assign({name: cast(ref(name), kind) for name, kind in kinds.items()})
        )
    if options.get("nrows") is not None:
        frame = frame.invoke("head", options["nrows"])
    if all(isinstance(each, str) for each in as_list(options.get("index_col"))):
        frame = frame.invoke("set_index", as_list(options.get("index_col")))
    return [frame] if options.get("chunksize") else frame


@function(*(f"pandas.read_{name}" for name in _FORMATS.split()))
def _read_file(*args: Any, **options: Any) -> Any:
    return _read(file(_path(args, options)), options | ({"more": args[1:]} if args[1:] else {}))


@function("pandas.read_sql", "pandas.read_sql_query")
def _read_sql(sql: Any, con: Any = None, *, params: Any = None, **options: Any) -> Any:
    is_name = isinstance(sql, str) and not is_sql(sql) and len(sql.split()) == 1
    return _read(table(sql) if is_name else query_of(sql, dialect_of(con), params), options)


@function("pandas.read_sql_table")
def _read_sql_table(table_name: Any, con: Any = None, schema: Any = None, **options: Any) -> Any:
    return _read(table(_qualified(schema, table_name)), options)


@function("pandas.read_gbq", "pandas_gbq.read_gbq")
def _read_gbq(query_or_table: Any, *_: Any, **options: Any) -> Any:
    return _read_sql(query_or_table, Connection("bigquery"), **options)


def _qualified(*parts: Any) -> str:
    return ".".join(formatted(part) for part in parts if part is not None)


def _to_file(
    own: Any, /, *args: Any, index: Any = True, mode: str = "w", columns: Any = None, **options: Any
) -> Any:
    frame = frame_of(own) if columns is None else own.item(columns)
    if _path(args, options) is None:
        return Unknown("text that is made from a frame", frame)
    relation = with_options(frame.stored() if index is False else frame.relation, options)
    return active().write(relation, _path(args, options), is_file=True, appends=mode == "a")


def _to_sql(
    own: Any,
    name: Any,
    con: Any = None,
    schema: Any = None,
    if_exists: Any = "fail",
    index: Any = True,
    index_label: Any = None,
    **options: Any,
) -> None:
    frame = frame_of(own)
    relation = frame.relation if frame.index else with_row_labels(frame.relation)
    relation = relation.rename(dict(zip(frame.index or ["index"], as_list(index_label), strict=False)))
    active().write(
        with_options(frame.stored() if index is False else relation, options),
        _qualified(schema, name),
        appends=if_exists == "append",
    )


@function("pandas_gbq.to_gbq")
def _to_gbq(
    own: Any, destination_table: Any, project_id: Any = None, if_exists: Any = "fail", **_: Any
) -> None:
    active().write(frame_of(own).stored(), formatted(destination_table), appends=if_exists == "append")


@function("snowflake.connector.pandas_tools.write_pandas")
def _write_pandas(
    conn: Any,
    df: Any,
    table_name: Any,
    database: Any = None,
    schema: Any = None,
    overwrite: Any = False,
    **_: Any,
) -> None:
    active().write(
        frame_of(df).stored(), _qualified(database, schema, table_name), appends=overwrite is False
    )


@Connection.method("load_table_from_dataframe")
def _load_table(_: Connection, dataframe: Any, destination: Any, **__: Any) -> None:
    active().write(frame_of(dataframe).stored(), formatted(destination))


_WRITERS: dict[str, Handler] = {f"to_{name}": _to_file for name in _FORMATS.split()[:-2]} | {
    "to_sql": _to_sql,
    "to_gbq": _to_gbq,
}
DataFrame.methods |= _WRITERS
Series.methods |= _WRITERS
Connection.methods |= dict.fromkeys(
    words("df fetchdf fetch_df to_df to_dataframe fetch_pandas_all"),
    lambda own, **_: DataFrame(own.relation),
)
FUNCTIONS["pandas.ExcelWriter"] = FUNCTIONS["pandas.ExcelFile"] = lambda path, *_, **__: path


def _as_frame(made: Unknown, name: str) -> Value | None:
    return DataFrame(relation_of(made)) if name in _WRITERS and name != "to_json" else None


ADOPTERS.append(_as_frame)
