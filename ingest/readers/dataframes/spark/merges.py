"""Merges, updates and deletes of a Delta or Snowpark table."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.values import FUNCTIONS, Value
from ingest.readers.dataframes.spark.columns import parsed
from ingest.readers.dataframes.spark.frames import SparkFrame
from ingest.readers.dataframes.spark.functions import SNOWPARK
from ingest.readers.dataframes.spark.sessions import Options
from ingest.readers.dataframes.spark.settings import note
from ingest.readers.dataframes.sql.expressions import Expr, Ref, ref, sql
from ingest.readers.dataframes.sql.relations import Relation, file, table, union


class Merge(Options):
    """What a merge brings from its source is read as rows that are added."""

    def target(self) -> Relation:
        return (file if self.settings["is_file"] else table)(self.owner)

    def source_only(self, value: Any) -> Expr:
        """On the source's rows, with each of the target's columns as a subquery."""

        def blanked(part: Any) -> Any:
            if not isinstance(part, Ref):
                return part
            is_own = part.name.lower().startswith(f"{self.settings.get('alias')}.")
            is_own |= part.origin is self.settings.get("target", self) or "source" not in self.settings
            name = part.name.rpartition(".")[2]
            if is_own and self.settings["is_file"]:
                return sql("py_target({0})", name)  # A file has only the columns that are written to it.
            return self.target().scalar(ref(name)) if is_own else part

        expr = parsed(value).expr.mapped(blanked)
        return self.settings["source"].meant(expr) if "source" in self.settings else expr

    def clause(self, condition: Any = None, values: Any = None, *, verb: str, set: Any = None) -> "Merge":
        values = {getattr(name, "name", name): each for name, each in (values or set or {}).items()}
        tests = [self.source_only(each) for each in (self.settings.get("on"), condition) if each is not None]
        items = {name.rpartition(".")[2]: self.source_only(each) for name, each in values.items()}
        target = "" if self.settings["is_file"] else active().qualified(self.owner)
        if "source" not in self.settings:
            active().report("a change to a table in place is not followed")
            note(verb, [[each.words for each in (*tests, *items.values())], list(items)], target)
            return self
        note(verb, len(self.settings.get("clauses", ())), target)
        relation = self.settings["source"].relation
        for test in tests:
            # A row that fails it is not lost, since another clause may take it.
            relation = relation.filter(sql("({0} OR py_target() IS NULL)", test))
        if items or verb.lower().endswith("delete"):
            # A delete sets no column, but it decides rows.
            relation = relation.select(items or {"_deleted": sql("1")})
        return self.set({"clauses": [*self.settings.get("clauses", []), relation]})


@Merge.method("execute")
def _execute(own: Merge) -> None:
    rows = union(own.settings["clauses"])
    rows = rows.drop(["_deleted"]) if "_deleted" in rows.columns else rows
    if rows.is_nothing:
        active().report("a change to a table in place is not followed")
    else:
        active().write(rows, own.owner, is_file=own.settings["is_file"], appends=True)


_CLAUSES = """whenMatchedUpdate whenMatchedUpdateAll whenMatchedDelete whenNotMatchedInsert
whenNotMatchedInsertAll whenNotMatchedBySourceUpdate whenNotMatchedBySourceDelete update delete"""
Merge.methods |= {
    **{verb: partial(Merge.clause, verb=verb) for verb in _CLAUSES.split()},
    "alias": lambda own, name: Merge(own.owner).set(own.settings | {"alias": name.lower()}),
    "merge": lambda own, source, condition: Merge(own.owner).set(
        own.settings | {"source": source, "on": condition}
    ),
    "toDF": lambda own: SparkFrame(own.target()),
}
for _module in ("delta", "delta.tables"):
    FUNCTIONS[f"{_module}.DeltaTable.forName"] = lambda _, name: Merge(name).set({"is_file": False})
    FUNCTIONS[f"{_module}.DeltaTable.forPath"] = lambda _, path: Merge(path).set({"is_file": True})


@dataclass(frozen=True, eq=False)
class Clause(Value):
    """Snowpark's `when_matched` or `when_not_matched`."""

    condition: Any = None
    verb: str = ""
    values: Any = None


Clause.methods |= {
    verb: lambda own, values=None, verb=verb: replace(own, verb=verb, values=values)
    for verb in ("update", "insert", "delete")
}
FUNCTIONS[f"{SNOWPARK}.when_matched"] = FUNCTIONS[f"{SNOWPARK}.when_not_matched"] = Clause


@SparkFrame.method("merge")
def _merge(own: SparkFrame, source: Any, join_expr: Any, clauses: list[Clause], **_: Any) -> None:
    if not own.table or any(isinstance(each.values, list) for each in clauses):
        return active().report("a change to a table in place is not followed")
    name, target = own.table
    merge = Merge(name).set({"is_file": False, "target": target, "source": source, "on": join_expr})
    for each in clauses:
        merge.clause(each.condition, each.values, verb=each.verb)
    return None if source is None else _execute(merge)


SparkFrame.methods |= {
    "update": lambda own, assignments, condition=None, source=None, **_: _merge(
        own, source, condition, [Clause(None, "update", assignments)]
    ),
    "delete": lambda own, condition=None, source=None, **_: _merge(
        own, source, condition, [Clause(None, "delete")]
    ),
}
