"""Spark's and Snowpark's writers, and Glue's catalog."""

from functools import partial
from typing import Any

from ingest.readers.dataframes.frames import relation_of
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.values import FUNCTIONS, HOLE, Value, text_of
from ingest.readers.dataframes.spark.columns import spellings
from ingest.readers.dataframes.spark.frames import SparkFrame
from ingest.readers.dataframes.spark.sessions import FILE_FORMATS, Options, Session
from ingest.readers.dataframes.spark.settings import note
from ingest.readers.dataframes.sql.relations import location


class Writer(Options):
    def not_understood(self, name: str, args: Any, kwargs: Any) -> Any:
        if name != "call":  # A file's own `write`.
            active().report(f"the writer's {name} is not understood, so what it writes is missing")
        return super().not_understood(name, args, kwargs)

    def write(self, name: Any, is_file: bool = False, by_position: bool = False) -> None:
        appends = self.settings.get("mode") == "append"
        target = location(name) if is_file else active().qualified(name)
        given = dict(self.shaping())
        # Partitions are only layout, unless they say which rows are replaced.
        if "partitionoverwritemode" not in str([*given, active().settings]).lower():
            given.pop("partitions", None)
        for option in given.items():
            note(*option, target if isinstance(target, str) and not HOLE.search(target) else "")
        active().write(self.owner.relation, name, is_file=is_file, appends=appends, by_position=by_position)


@Writer.method("save", "start", "copy_into_location", *FILE_FORMATS)
def _save(own: Writer, path: Any = None, *more: Any, **options: Any) -> None:
    own.set({"path": path, "mode": "append" if "append" in more else None, **options})
    name = own.table_name()
    if own.settings.get("format") not in ("console", "noop", "memory"):
        own.write(own.settings.get("path") if name is None else name, is_file=name is None)


@Writer.method(*spellings("saveAsTable toTable"))
def _save_as_table(own: Writer, name: Any = None, *more: Any, **options: Any) -> None:
    settings = own.set({"mode": "append" if "append" in more else None, **options}).settings
    name = name or settings.get("table_name")
    name = ".".join(name) if isinstance(name, list) else name
    if settings.get("create_temp_table") or str(settings.get("table_type")).startswith("temp"):
        own.owner.invoke("createOrReplaceTempView", name)
    else:
        own.write(name)


def _finish(own: Writer, *condition: Any, mode: str, replaces: str | None = None) -> None:
    own.set({"mode": mode, "replaces": replaces and [replaces, *condition]}).write(own.settings["name"])


def _insert_into(own: Writer, name: Any, overwrite: Any = None) -> None:
    replaces = own.settings.get("mode") == "overwrite" if overwrite is None else overwrite
    own.set({"mode": "append", "replaces": replaces}).write(name, by_position=True)


_LAYOUT = "partitionedBy bucketBy sortBy clusterBy using tableProperty trigger queryName"
Writer.methods |= {
    **dict.fromkeys(spellings(_LAYOUT), lambda own, *_, **__: own),
    **dict.fromkeys(["create", "replace", "createOrReplace"], lambda own: _finish(own, mode="overwrite")),
    # Each of these leaves the table's other rows in place.
    "append": partial(_finish, mode="append"),
    **{name: partial(_finish, mode="append", replaces=name) for name in ("overwrite", "overwritePartitions")},
    **dict.fromkeys(spellings("partitionBy"), lambda own, *names: own.set({"partitions": names})),
    "outputMode": lambda own, mode: own.set({"output": mode}),
    "foreachBatch": lambda own, action: (call(action, own.owner), own.set({"format": "noop"}))[1],
    "mode": lambda own, mode: own.set({"mode": mode}),
    "jdbc": lambda own, url, table, mode=None, **_: own.set({"mode": mode}).write(table),
    "insertInto": _insert_into,
}
SparkFrame.getters |= {"write": Writer, "writeStream": lambda own: Writer(own).set({"mode": "append"})}
SparkFrame.methods["writeTo"] = lambda own, table: Writer(own).set({"name": table})
SparkFrame.method(*spellings("createOrReplaceView createOrReplaceDynamicTable"))(
    lambda own, name, **_: Writer(own).write(name)
)


class GlueCatalog(Value):
    """A DynamicFrame is read as a DataFrame, so its own methods are marked."""


@GlueCatalog.method("from_catalog")
def _from_catalog(
    _: GlueCatalog, *, database: str, table_name: str, frame: Any = None, **options: Any
) -> Any:
    name = f"{text_of(database)}.{text_of(table_name)}"
    if frame is not None:
        return Writer(SparkFrame(relation_of(frame))).set({"mode": "append"}).write(name)
    predicate = options.get("push_down_predicate")
    return Session().table(name).invoke("filter", predicate) if predicate else Session().table(name)


Session.getters |= {
    f"{verb}_{kind}_frame": lambda _: GlueCatalog()
    for verb in ("create", "write")
    for kind in ("dynamic", "data")
}
FUNCTIONS["awsglue.dynamicframe.DynamicFrame.fromDF"] = lambda frame, *_, **__: frame
