"""Spark's and Snowpark's writers, and merges into a Delta table."""

from typing import Any

from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.values import FUNCTIONS
from ingest.readers.dataframes.spark.columns import parsed, spellings
from ingest.readers.dataframes.spark.frames import SnowparkFrame, SparkFrame
from ingest.readers.dataframes.spark.sessions import FILE_FORMATS, Options, Session
from ingest.readers.dataframes.sql.expressions import Expr, Ref, sql
from ingest.readers.dataframes.sql.relations import union


class Writer(Options):
    def not_understood(self, name: str, args: Any, kwargs: Any) -> Any:
        if name != "call":  # A file's own `write`.
            active().report(f"the writer's {name} is not understood, so what it writes is missing")
        return super().not_understood(name, args, kwargs)

    def write(self, name: Any, is_file: bool = False, by_position: bool = False) -> None:
        appends = self.settings.get("mode") == "append"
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


def _finish(own: Writer, *_: Any, mode: str) -> None:
    own.set({"mode": mode}).write(own.settings["name"])


_LAYOUT = (
    "partitionBy partitionedBy bucketBy sortBy clusterBy using tableProperty trigger outputMode queryName"
)
Writer.methods |= {
    **dict.fromkeys(spellings(_LAYOUT), lambda own, *_, **__: own),
    **dict.fromkeys(["create", "replace", "createOrReplace"], lambda own: _finish(own, mode="overwrite")),
    # Each of these leaves the table's other rows in place.
    **dict.fromkeys(
        ["append", "overwrite", "overwritePartitions"], lambda own, *_: _finish(own, mode="append")
    ),
    "foreachBatch": lambda own, action: (call(action, own.owner), own.set({"format": "noop"}))[1],
    "mode": lambda own, mode: own.set({"mode": mode}),
    "jdbc": lambda own, url, table, mode=None, **_: own.set({"mode": mode}).write(table),
    "insertInto": lambda own, name, overwrite=None: own.set({"mode": "append"}).write(name, by_position=True),
}
SparkFrame.getters |= {"write": Writer, "writeStream": lambda own: Writer(own).set({"mode": "append"})}
SparkFrame.methods["writeTo"] = lambda own, table: Writer(own).set({"name": table})
SnowparkFrame.method(*spellings("createOrReplaceView createOrReplaceDynamicTable"))(
    lambda own, name, **_: Writer(own).write(name)
)


class Merge(Options):
    """A Delta table. What a merge brings from its source is read as rows that are added."""

    def source_only(self, value: Any) -> Expr:
        """The target's own columns are no input."""

        def blanked(part: Any) -> Any:
            is_own = isinstance(part, Ref) and part.name.lower().startswith(f"{self.settings.get('alias')}.")
            return sql("py_target({0})", part.name.partition(".")[2]) if is_own else part

        return self.settings["source"].meant(parsed(value).expr.mapped(blanked))

    def clause(self, condition: Any = None, values: Any = None) -> "Merge":
        relation = self.settings["source"].relation
        for test in (self.settings["on"], condition):
            relation = (
                relation if test is None else relation.filter(sql("py_matches({0})", self.source_only(test)))
            )
        if values is not None:
            relation = relation.select(
                {name.rpartition(".")[2]: self.source_only(each) for name, each in values.items()}
            )
        return self.set({"clauses": [*self.settings.get("clauses", []), relation]})


@Merge.method("execute")
def _execute(own: Merge) -> None:
    active().write(union(own.settings["clauses"]), own.owner, is_file=own.settings["is_file"], appends=True)


Merge.methods |= {
    **dict.fromkeys(["update", "delete"], SparkFrame.methods["update"]),
    "alias": lambda own, name: own.set({"alias": name.lower()}),
    "merge": lambda own, source, condition: own.set({"source": source, "on": condition, "clauses": []}),
    **dict.fromkeys(["whenMatchedUpdateAll", "whenNotMatchedInsertAll"], Merge.clause),
    "whenMatchedUpdate": lambda own, condition=None, set=None: own.clause(condition, set),
    "whenNotMatchedInsert": Merge.clause,
    **dict.fromkeys(["whenMatchedDelete", "whenNotMatchedBySourceDelete"], lambda own, condition=None: own),
    "toDF": lambda own: (
        Session().attribute("read").invoke("load" if own.settings["is_file"] else "table", own.owner)
    ),
}


for _module in ("delta", "delta.tables"):
    FUNCTIONS[f"{_module}.DeltaTable.forName"] = lambda _, name: Merge(name).set({"is_file": False})
    FUNCTIONS[f"{_module}.DeltaTable.forPath"] = lambda _, path: Merge(path).set({"is_file": True})
