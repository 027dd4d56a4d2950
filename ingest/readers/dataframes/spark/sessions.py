"""Spark's and Snowpark's sessions, and their readers."""

import re
from typing import Any, Self

from ingest.readers.dataframes.columns import flattened
from ingest.readers.dataframes.frames import Frame, relation_of
from ingest.readers.dataframes.pandas import DataFrame as PandasFrame
from ingest.readers.dataframes.python.operations import attribute, call
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import (
    ADOPTERS,
    CONSTANTS,
    FUNCTIONS,
    Imported,
    Unknown,
    Value,
    is_plain,
)
from ingest.readers.dataframes.spark.columns import spellings
from ingest.readers.dataframes.spark.frames import SnowparkFrame, SparkFrame
from ingest.readers.dataframes.spark.functions import udf
from ingest.readers.dataframes.spark.settings import configure, has_bearing, note
from ingest.readers.dataframes.sql import relations
from ingest.readers.dataframes.sql.embedded import query_of, run_sql
from ingest.readers.dataframes.sql.expressions import expr_of, sql
from ingest.readers.dataframes.sql.relations import Relation

FILE_FORMATS = ("parquet", "csv", "json", "orc", "text", "avro", "xml")
_PLACE = (
    "path",
    "name",
    "table",
    "table_name",
    "dbtable",
    "query",
    "format",
    "sfdatabase",
    "sfschema",
    "dataset",
)
TABLE_FORMATS = re.compile("jdbc|snowflake|bigquery|redshift|postgres|mysql|sqlserver|iceberg")


class Session(Value):
    """It is its own builder, catalog, configuration and Glue context too."""

    frame: type[SparkFrame] = SparkFrame

    def attribute(self, name: str) -> Any:
        return (
            self
            if name in ("builder", "catalog", "udf", "conf", "spark_session")
            else super().attribute(name)
        )

    def call(self, /, *args: Any, **kwargs: Any) -> Self:
        return self

    def table(self, name: Any) -> SparkFrame:
        name = ".".join(name) if isinstance(name, list) else name
        view = active().views.get(str(name).lower().removeprefix("global_temp."))
        made = self.frame(view or relations.table(name))
        made.table = None if view else (name, made.relation)
        return made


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
    fields = re.split(r",(?![^(<]*[)>])", schema) if isinstance(schema, str) else None
    names = [each.split()[0].rstrip(":") for each in fields] if fields else schema
    if is_plain(data) and isinstance(names, list):
        rows = expr_of(Unknown("rows", data, schema))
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

    def shaping(self) -> list[tuple[str, Any]]:
        """The settings that can change rows or values."""
        return [
            each for each in sorted(self.settings.items()) if each[0] not in _PLACE and has_bearing(each[0])
        ]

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
    "schema": lambda own, schema: own.set({"schema": schema}),
}


class Reader(Options):
    def frame(self, source: Relation, *more: Any, **options: Any) -> SparkFrame:
        given = self.set({"arguments": more or None, **options}).shaping()
        return self.owner.frame(source.filter(sql("py_read_options({0})", given)) if given else source)


@Reader.method("load")
def _load(own: Reader, path: Any = None, format: Any = None, **options: Any) -> SparkFrame:
    settings, name = own.set({"path": path, "format": format, **options}).settings, own.table_name()
    query = settings.get("query") or (name if isinstance(name, str) and "(" in name else None)
    if query:
        is_wrapped = isinstance(query, str) and query is name
        return own.frame(query_of(query[query.index("(") + 1 : query.rindex(")")] if is_wrapped else query))
    return own.frame(relations.file(settings.get("path")) if name is None else relations.table(name))


Reader.methods |= {
    **dict.fromkeys(
        FILE_FORMATS, lambda own, path, *more, **named: own.frame(relations.file(path), *more, **named)
    ),
    "parquet": lambda own, *paths, **named: own.frame(relations.file(flattened(paths)), **named),
    "table": lambda own, name: own.frame(own.owner.table(name).relation),
    "jdbc": lambda own, url, table, *_, predicates=None, **__: _load(
        own, dbtable=table, predicates=predicates
    ),
}
_SETTINGS = """appName master configs enableHiveSupport remote getOrCreate create getActiveSession
active newSession serverless"""
Session.methods |= dict.fromkeys(_SETTINGS.split(), lambda own, *_, **__: own)
Session.methods |= dict.fromkeys(["config", "set", "setConf", "unset"], configure)
Session.methods |= {
    **dict.fromkeys(["setCurrentDatabase", "use_schema"], lambda _, name: active().use(name)),
    **dict.fromkeys(["setCurrentCatalog", "use_database"], lambda _, name: active().use(name, "catalog")),
}
Session.methods["table"] = Session.table


@Session.method("register")
def _register(_: Session, *args: Any, **kwargs: Any) -> Any:
    """SQL may call it by name, anywhere in the job."""
    note("a registered UDF", [args, kwargs])
    return udf(*(each for each in args if not isinstance(each, str)), **kwargs)


Session.getters |= dict.fromkeys(["read", "readStream"], Reader)
PandasFrame.methods["to_spark"] = lambda own: SparkFrame(own.relation)
PandasFrame.methods["to_table"] = lambda own, *args, **named: (
    SparkFrame(own.relation).attribute("write").invoke("saveAsTable", *args, **named)
)
FUNCTIONS["pyspark.pandas.read_table"] = lambda name: PandasFrame(Session().table(name).relation)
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
            *("databricks.connect.DatabricksSession", "awsglue.context.GlueContext"),
            *("pyspark.SparkConf", "pyspark.conf.SparkConf"),
        ],
        Session(),
    )
    | dict.fromkeys(["snowflake.snowpark.Session", "snowflake.snowpark.session.Session"], SnowparkSession())
)
FUNCTIONS["snowflake.snowpark.context.get_active_session"] = SnowparkSession


class _EitherSession(Session):
    """A parameter, which is Snowpark's if the file imports that."""

    @property
    def frame(self) -> type[SparkFrame]:  # type: ignore[override]
        module = active().scope.module
        given = module.scope.variables.values()
        names = [*module.star_imports, *(each.name for each in given if isinstance(each, Imported))]
        is_snowpark = any("snowpark" in name for name in names) or SnowparkSession in map(type, given)
        return SnowparkFrame if is_snowpark else SparkFrame


def _adopted(value: Unknown, name: str) -> Value | None:
    """A parameter shows that it is a session, or a frame, by what is asked of it."""
    if name in ("create_dataframe", "write_pandas"):
        return SnowparkSession()
    if name in ("read", "readStream", "createDataFrame", "table", "sql") and not value.sources:
        return None if value.label in ("dlt", "pyspark.pipelines", "streamlit") else _EitherSession()
    return (
        SparkFrame(relation_of(value))
        if name in ("write", "writeTo", "writeStream", "withColumn", "toDF", "repartition")
        else None
    )


ADOPTERS.append(_adopted)
# As in `reduce(DataFrame.unionByName, frames)`.
for _name in spellings("union unionAll unionByName unionAllByName"):
    for _library in ("pyspark.sql", "pyspark.sql.dataframe", "snowflake.snowpark"):
        FUNCTIONS[f"{_library}.DataFrame.{_name}"] = lambda own, *args, name=_name, **named: call(
            attribute(own, name), *args, **named
        )
