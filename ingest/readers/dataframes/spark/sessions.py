"""Spark's and Snowpark's sessions, and their readers."""

import re
from typing import Any, Self

from ingest.readers.dataframes.columns import flattened
from ingest.readers.dataframes.frames import Frame, relation_of
from ingest.readers.dataframes.pandas import DataFrame as PandasFrame
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import ADOPTERS, CONSTANTS, FUNCTIONS, Unknown, Value, is_plain
from ingest.readers.dataframes.spark.columns import spellings
from ingest.readers.dataframes.spark.frames import SnowparkFrame, SparkFrame
from ingest.readers.dataframes.spark.functions import udf
from ingest.readers.dataframes.sql import relations
from ingest.readers.dataframes.sql.embedded import query_of, run_sql
from ingest.readers.dataframes.sql.expressions import expr_of, sql
from ingest.readers.dataframes.sql.relations import Relation

FILE_FORMATS = ("parquet", "csv", "json", "orc", "text", "avro", "xml")
TABLE_FORMATS = re.compile("jdbc|snowflake|bigquery|redshift|postgres|mysql|sqlserver|iceberg")


class Session(Value):
    """It is its own builder, catalog and context too, since their settings do not bear on lineage."""

    frame: type[SparkFrame] = SparkFrame

    def attribute(self, name: str) -> Any:
        return self if name in ("builder", "catalog", "udf") else super().attribute(name)

    def call(self, /, *args: Any, **kwargs: Any) -> Self:
        return self

    def table(self, name: Any) -> SparkFrame:
        name = ".".join(name) if isinstance(name, list) else name
        view = active().views.get(str(name).lower().removeprefix("global_temp."))
        return self.frame(view or relations.table(name))


class SnowparkSession(Session):
    frame = SnowparkFrame


@Session.method("sql")
def _sql(own: Session, sqlQuery: Any, args: Any = None, **named: Any) -> Any:
    for name, value in named.items():
        if isinstance(value, Frame):
            value.invoke("createOrReplaceTempView", name)
        sqlQuery = sqlQuery.replace(f"{{{name}}}", name if isinstance(value, Frame) else f":{name}")
    plain = {name: value for name, value in named.items() if not isinstance(value, Frame)}
    result = run_sql(sqlQuery, own.frame.dialect, [args, plain])
    return own.frame(result) if result else Unknown("sql", sqlQuery)


@Session.method(*spellings("createDataFrame"), "create_dataframe")
def _from_data(own: Session, data: Any, schema: Any = None, **_: Any) -> SparkFrame:
    names = [each.split()[0].rstrip(":") for each in schema.split(",")] if isinstance(schema, str) else schema
    if is_plain(data) and isinstance(names, list):
        rows = expr_of(Unknown("rows", data))
        return own.frame(Relation(sql("SELECT 1")).select(dict.fromkeys(names, rows)))
    if schema is not None and not isinstance(names, list):
        raise NotUnderstood  # A schema renames the columns by position.
    made = own.frame(data.stored() if isinstance(data, Frame) else relation_of(data))
    return made.invoke("toDF", names) if names else made


@Session.method("write_pandas")
def _write_pandas(own: Session, df: Any, table_name: Any, **options: Any) -> SparkFrame:
    made = _from_data(own, df)
    name = ".".join(filter(None, [options.get("database"), options.get("schema"), table_name]))
    if options.get("create_temp_table") or str(options.get("table_type")).startswith("temp"):
        made.invoke("createOrReplaceTempView", name)
    else:
        active().write(made.relation, name, appends=not options.get("overwrite"))
    return own.table(name)


class Options(Value):
    """A reader or a writer. Each setting changes it in place, and gives it back."""

    def __init__(self, owner: Any) -> None:
        self.owner, self.settings = owner, active().fresh({})

    def set(self, settings: dict[str, Any]) -> Self:
        active().touch(self.settings)
        self.settings.update({str(name).lower(): each for name, each in settings.items() if each is not None})
        return self

    def contents(self) -> Any:
        return self.owner

    def table_name(self) -> Any:
        """Where a connector's options name a table."""
        name = self.settings.get("dbtable") or self.settings.get("table")
        if name is None and TABLE_FORMATS.search(str(self.settings.get("format"))):
            name = self.settings.get("path")
        if isinstance(name, str) and "." not in name and not name.lstrip().startswith("("):
            place = (self.settings.get(each) for each in ("sfdatabase", "sfschema", "dataset"))
            return ".".join([*(each for each in place if isinstance(each, str)), name])
        return name.replace(":", ".") if isinstance(name, str) and "(" not in name else name


Options.methods |= {
    "format": lambda own, source: own.set({"format": source}),
    "option": lambda own, key, value: own.set({key: value}),
    "options": lambda own, given=None, **more: own.set(
        {**(given if isinstance(given, dict) else {}), **more}
    ),
    "schema": lambda own, _: own,
}


class Reader(Options):
    pass


@Reader.method("load")
def _load(own: Reader, path: Any = None, format: Any = None, **options: Any) -> SparkFrame:
    settings, name = own.set({"path": path, "format": format, **options}).settings, own.table_name()
    query = settings.get("query") or (name if isinstance(name, str) and "(" in name else None)
    if query:
        is_wrapped = isinstance(query, str) and query is name
        return own.owner.frame(
            query_of(query[query.index("(") + 1 : query.rindex(")")] if is_wrapped else query)
        )
    return own.owner.frame(relations.file(settings.get("path")) if name is None else relations.table(name))


Reader.methods |= {
    **dict.fromkeys(FILE_FORMATS, lambda own, path, *_, **__: own.owner.frame(relations.file(path))),
    "parquet": lambda own, *paths, **_: own.owner.frame(relations.file(flattened(paths))),
    "table": lambda own, name: own.owner.table(name),
    "jdbc": lambda own, url, table, *_, **__: _load(own, dbtable=table),
}
_SETTINGS = """appName master config configs enableHiveSupport remote getOrCreate create getActiveSession
active newSession serverless"""
Session.methods |= {
    **dict.fromkeys(_SETTINGS.split(), lambda own, *_, **__: own),
    "table": Session.table,
    "register": lambda _, *args, **kwargs: udf(
        *(each for each in args if not isinstance(each, str)), **kwargs
    ),
}
Session.getters |= dict.fromkeys(["read", "readStream"], Reader)
SparkFrame.getters["sparkSession"] = lambda _: Session()
SparkFrame.methods |= dict.fromkeys(
    ["toPandas", "to_pandas", "pandas_api"], lambda own, **_: PandasFrame(own.relation)
)

CONSTANTS.update(
    dict.fromkeys(
        [
            *(
                f"pyspark.sql.{each}"
                for each in ("SparkSession", "session.SparkSession", "SQLContext", "HiveContext")
            ),
            *("builtins.spark", "builtins.sqlContext", "databricks.sdk.runtime.spark"),
            "databricks.connect.DatabricksSession",
        ],
        Session(),
    )
    | dict.fromkeys(["snowflake.snowpark.Session", "snowflake.snowpark.session.Session"], SnowparkSession())
)
FUNCTIONS["snowflake.snowpark.context.get_active_session"] = SnowparkSession


def _adopted(value: Unknown, name: str) -> Value | None:
    """A parameter shows that it is a session, or a frame, by what is asked of it."""
    if name in ("create_dataframe", "write_pandas"):
        return SnowparkSession()
    if name in ("read", "readStream", "createDataFrame", "table", "sql") and not value.sources:
        return Session()
    return (
        SparkFrame(relation_of(value))
        if name in ("write", "writeTo", "writeStream", "withColumn", "toDF", "repartition")
        else None
    )


ADOPTERS.append(_adopted)
