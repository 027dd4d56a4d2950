"""Spark's DataFrame: selection, filters, unions and de-duplication."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from ingest.readers.dataframes.columns import flattened
from ingest.readers.dataframes.frames import ColumnName, ColumnNames, Frame, Scalar, relation_of, row_count
from ingest.readers.dataframes.functions import recoded
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import Method, Unknown, Value, is_plain
from ingest.readers.dataframes.spark.columns import (
    SparkColumn,
    as_attribute,
    column,
    name_parts,
    parsed,
    selected,
    spellings,
)
from ingest.readers.dataframes.spark.settings import note
from ingest.readers.dataframes.spark.sides import Joined
from ingest.readers.dataframes.sql.expressions import (
    Expr,
    Key,
    Ref,
    aliased,
    checked_name,
    listed,
    raw,
    ref,
    sql,
)
from ingest.readers.dataframes.sql.relations import Relation, marked, union


class SparkFrame(Frame):
    libraries: tuple[str, ...] = ("pyspark",)
    dialect = "spark"
    aliases: Mapping[str, Relation] = {}
    joined: Joined | None = None
    table: tuple[Any, Relation] | None = None
    """The name and the relation of the table that it began as."""

    def attribute(self, name: str) -> Any:
        if self.handler(name) or self.handler(name, "getters"):
            return super().attribute(name)
        return as_attribute(self.item(name), self, name)

    def item(self, key: Any) -> Any:
        if isinstance(key, list | tuple | SparkColumn):
            return self.invoke("filter" if isinstance(key, SparkColumn) else "select", key)
        return column(self.relation.columns[key] if isinstance(key, int) else key, self.relation)

    def set_item(self, key: Any, value: Any) -> None:
        """Spark has no such thing, so this frame is of another library after all."""
        self.become(type(self)(relation_of(Unknown("an assignment to a column", self, key, value))))

    def spelled(self, name: Any) -> str:
        """Names match in any letter case."""
        plain = checked_name(name).strip('`"')
        return next((each for each in self.relation.columns if each.lower() == plain.lower()), plain)

    def meant(self, expr: Expr) -> Expr:
        """With each `a.b` as a column of the frame called a, or else as a field of the column a."""

        def named(part: Any) -> Any:
            if not isinstance(part, Ref) or part.side != "t":
                return part
            first, *rest = [part.name] if part.name in self.relation.columns else name_parts(part.name)
            if rest and first.lower() in self.aliases:
                part, (first, *rest) = replace(part, origin=self.aliases[first.lower()]), rest
            whole = Expr((replace(part, name=self.spelled(first)),))
            return reduce(lambda value, field: sql("py_item({0}, {1})", value, field), rest, whole)

        return expr.mapped(named)

    def seeing(self, exprs: Iterable[Expr]) -> tuple[SparkFrame, list[Expr], list[str]]:
        """A frame on which these can be computed, they as it names things, and the columns to drop after."""
        meant = [self.meant(each) for each in exprs]
        return self.joined.seeing(self, meant) if self.joined else (self, meant, [])

    def reaching_back(self, expr: Expr) -> Expr:
        """A filter or a sort may name a column that an earlier step left out."""

        def earlier(part: Any) -> Any:
            had = None
            for each in self.relation.ancestry() if isinstance(part, Ref) and part.side == "t" else ():
                if not each.step or part.name in each.step.defines:
                    break
                if not each.step.keeps(part.name) and (each.step.keeps("") or not each.open):
                    had = each.step.parent
            return had.bound(Expr((part,))) if had and had.may_have(part.name) else part

        return expr.mapped(earlier)

    def with_columns(self, items: Mapping[Any, Any]) -> SparkFrame:
        if not is_plain(list(items)):
            cause = Unknown("a column whose name is only known when it runs", items)
            changed = self.relation.map_all(lambda each: marked(cause, each))
            return self.having(changed.with_unknown_columns(cause))
        seen, exprs, extra = self.seeing(column(each).expr for each in items.values())
        named = dict(zip(map(self.spelled, items), exprs, strict=True))
        return seen.having(seen.relation.assign(named).drop(extra))

    def named(self, values: Iterable[Any]) -> dict[str, Expr]:
        columns = enumerate(map(column, flattened(values)), 1)
        return {self.spelled(each.name or f"col_{place}"): each.expr for place, each in columns}

    def names_in(self, subset: Any) -> list[str]:
        return [self.spelled(getattr(each, "name", each)) for each in flattened([subset])]


class SnowparkFrame(SparkFrame):
    libraries = ("snowflake.snowpark",)
    dialect = "snowflake"

    def spelled(self, name: Any) -> str:
        found = super().spelled(name)
        return found if found in self.relation.columns or name.startswith('"') else found.upper()

    def with_columns(self, items: Mapping[Any, Any]) -> SparkFrame:
        """A column that is replaced moves to the end, which a union or an insert then goes by."""
        made = super().with_columns(items)
        if not is_plain(list(items)):
            return made
        reads = (name for each in items.values() for name in self.meant(column(each).expr).reads)
        names = list(map(self.spelled, items))
        if {*self.relation.columns, *reads}.isdisjoint(names):
            return made
        copies = {f"_moved_{name}": name for name in names}
        moved = made.relation.assign({copy: ref(name) for copy, name in copies.items()})
        return made.having(moved.drop(names).rename(copies))


def method(names: str) -> Any:
    return SparkFrame.method(*spellings(names))


@method("select")
def _select(own: SparkFrame, *values: Any) -> SparkFrame:
    given = [
        column("*") if isinstance(each, ColumnNames | ColumnName) else each for each in flattened(values)
    ]
    hidden = [each for each in given if isinstance(each, Unknown)]
    stars = [each.star for each in map(column, given) if each.star]
    items = own.named(each for each in given if not isinstance(each, Unknown) and not column(each).star)
    seen, exprs, extra = own.seeing(items.values())
    items = dict(zip(items, exprs, strict=True))
    if hidden:
        # They are taken to be among its own columns, or made from them.
        return seen.having(
            seen.relation.assign(items).drop(extra).with_unknown_columns(Unknown("select", hidden))
        )
    if not stars:
        is_total = any(each.has("agg") for each in exprs)
        return seen.having(seen.relation.group({}, items) if is_total else seen.relation.select(items))
    wanted: list[Any] = [
        own.aliases.get(name.lower(), name) if name else origin or own.relation for name, origin in stars
    ]
    if structs := [each for each in wanted if isinstance(each, str)]:
        fields = [sql("{0}.*", listed(map(raw, name_parts(each)), ".")) for each in structs]
        rest = [raw("t.*")] * (len(structs) < len(wanted)) + [
            aliased(each, name) for name, each in items.items()
        ]
        return type(own)(
            Relation(sql("SELECT {0} FROM {1} AS t", listed(fields + rest), seen.relation), tuple(items))
        )
    if seen.joined:
        seen, extra = seen.joined.keeping(seen, wanted, items, extra)
    return seen.having(seen.relation.assign(items).drop(extra))


@method("selectExpr")
def _select_expr(own: SparkFrame, *texts: Any) -> SparkFrame:
    return _select(
        own, [each if isinstance(each, Value) else selected(each, own.dialect) for each in flattened(texts)]
    )


@method("withColumns")
def _with_columns(own: SparkFrame, names: Any, values: Any = None) -> SparkFrame:
    return own.with_columns(dict(names if values is None else zip(names, values, strict=True)))


@method("withColumn")
def _with_column(own: SparkFrame, colName: Any, col: Any) -> SparkFrame:
    return own.with_columns({colName: col})


@method("withColumnRenamed withColumnsRenamed rename")
def _rename(own: SparkFrame, existing: Any, new: Any = None) -> SparkFrame:
    if isinstance(existing, ColumnName) and new is existing:
        return own
    pairs = existing.items() if new is None else [(existing, new)]
    names = {own.names_in(old)[0]: own.spelled(name) for old, name in pairs}
    relation = own.relation
    if isinstance(own, SnowparkFrame):
        # Snowpark raises where the column is missing, and Spark does not.
        relation = relation.assign({"_renamed": sql("[{0}]", listed(map(ref, names)))}).drop(["_renamed"])
    return own.having(relation.rename(names))


@method("toDF")
def _to_df(own: SparkFrame, *names: Any) -> SparkFrame:
    if own.relation.open and names:
        raise NotUnderstood
    pairs = zip(own.names_in(names), own.relation.columns, strict=True)
    return own.having(own.relation.select({new: ref(old) for new, old in pairs})) if names else own


@method("drop")
def _drop(own: SparkFrame, *values: Any) -> SparkFrame:
    relation = own.relation
    for each in flattened(values):
        part = Ref(own.spelled(each), 0) if isinstance(each, str) else own.meant(each.expr).parts[0]
        relation = own.joined.without(relation, part) if own.joined else relation.drop([part.name])
    return own.having(relation)


@method("filter where")
def _filter(own: SparkFrame, condition: Any) -> SparkFrame:
    seen, (test,), extra = own.seeing([parsed(condition, own.dialect).expr])
    return seen.having(seen.relation.filter(seen.reaching_back(test)).drop(extra))


@method("orderBy sort sortWithinPartitions")
def _sort(own: SparkFrame, *values: Any, ascending: Any = True) -> SparkFrame:
    columns = [column(each) for each in flattened(values)]
    ways = ascending if isinstance(ascending, list) else [ascending] * len(columns)
    seen, exprs, extra = own.seeing(each.expr for each in columns)
    exprs = [seen.reaching_back(each) for each in exprs]
    keys = [
        Key(expr, each.descending or not way) for expr, each, way in zip(exprs, columns, ways, strict=True)
    ]
    return seen.having(seen.relation.sort(keys).drop(extra))


@method("distinct dropDuplicates")
def _distinct(own: SparkFrame, *names: Any, subset: Any = None) -> SparkFrame:
    keys = own.names_in([each for each in (*names, subset) if each])
    # Spark keeps any one row of each key, however the frame was sorted, though a sort often sways it.
    if keys and own.relation.order:
        note("the order before dropDuplicates", [each.words for each in own.relation.order_by_name()])
    return own.having(own.relation.sort([]).distinct(keys or None))


@method("alias")
def _alias(own: SparkFrame, name: str) -> SparkFrame:
    relation = own.relation.sort([])
    return own.having(relation, aliases={name.lower(): relation}, joined=None)


def _combined(own: SparkFrame, other: Any, *_: Any, by_name: bool, operator: str, **__: Any) -> SparkFrame:
    return type(own)(union([own.relation, relation_of(other)], by_name, operator))


_SET_OPERATIONS = (
    (SparkFrame, "union unionAll", False, "UNION ALL"),
    (SparkFrame, "unionByName unionAllByName", True, "UNION ALL"),
    (SparkFrame, "intersect", False, "INTERSECT"),
    (SparkFrame, "intersectAll", False, "INTERSECT ALL"),
    (SparkFrame, "subtract minus except_", False, "EXCEPT"),
    (SparkFrame, "exceptAll", False, "EXCEPT ALL"),
    (SnowparkFrame, "union", False, "UNION"),
    (SnowparkFrame, "unionByName", True, "UNION"),
)
for _kind, _names, _by_name, _operator in _SET_OPERATIONS:
    _kind.method(*spellings(_names))(partial(_combined, by_name=_by_name, operator=_operator))


def _each(own: SparkFrame, subset: Any, change: Any) -> SparkFrame:
    if subset is None:
        return own.having(own.relation.map_all(change))
    return own.having(own.relation.assign({name: change(ref(name)) for name in own.names_in(subset)}))


@method("fillna")
def _fill(own: SparkFrame, value: Any, subset: Any = None) -> SparkFrame:
    if isinstance(value, dict):
        return reduce(lambda frame, name: _fill(frame, value[name], name), value, own)
    return _each(own, subset, lambda old: sql("COALESCE({0}, {1})", old, value))


@method("replace")
def _replace(own: SparkFrame, to_replace: Any, value: Any = None, subset: Any = None) -> SparkFrame:
    olds = flattened([to_replace])
    news = value if isinstance(value, list) else [value] * len(olds)
    mapping = to_replace if isinstance(to_replace, dict) else dict(zip(olds, news, strict=True))
    return _each(own, subset, lambda old: recoded(old, mapping, old))


@method("dropna")
def _drop_nulls(own: SparkFrame, how: str = "any", thresh: Any = None, subset: Any = None) -> SparkFrame:
    names = own.names_in(subset) if subset else () if own.relation.open else own.relation.columns
    tests = [sql("{0} IS NOT NULL", each) for each in [*map(ref, names)] or [own.relation.each_column()]]
    test = listed(tests, " AND " if how == "any" else " OR ")
    return own.having(
        own.relation.filter(sql("py_at_least({0})", listed([thresh, *tests])) if thresh else test)
    )


@method("unpivot melt")
def _unpivot(
    own: SparkFrame, ids: Any, values: Any, variableColumnName: str, valueColumnName: str
) -> SparkFrame:
    kept = own.named([ids])
    parts = (
        own.relation.select({**kept, variableColumnName: sql("{0}", name), valueColumnName: each})
        for name, each in own.named(flattened([values]) if values else own.names_in(None)).items()
    )
    return type(own)(union(list(parts)))


class Missing(Value):
    """`frame.na`."""

    def __init__(self, frame: SparkFrame) -> None:
        self.frame = frame

    def attribute(self, name: str) -> Any:
        return Method(self.frame, {"fill": "fillna", "drop": "dropna"}.get(name, name))


class FirstRow(Value):
    """What `first()` or `collect()[0]` gives, as a job reads its watermark."""

    def __init__(self, frame: SparkFrame) -> None:
        self.frame = frame

    def item(self, key: Any) -> Scalar:
        relation = self.frame.relation
        if key == 0 and relation.open:
            return Scalar(Relation(sql("SELECT value FROM {0} AS t(value)", relation)), ref("value"))
        if isinstance(key, int) and relation.open:
            raise NotUnderstood
        return Scalar(
            relation, ref(relation.columns[key] if isinstance(key, int) else self.frame.spelled(key))
        )

    def attribute(self, name: str) -> Any:
        return Method(self, name) if name in ("asDict", "as_dict") else self.item(name)


class Rows(Unknown):
    def item(self, key: Any) -> FirstRow:
        if key != 0:
            raise NotUnderstood
        return FirstRow(self.sources[0])  # type: ignore[arg-type]


def _view(own: SparkFrame, name: str) -> None:
    active().touch(active().views)
    active().views[name.lower()] = own.relation


_SAME_ROWS = """cache persist unpersist checkpoint localCheckpoint repartition repartitionByRange coalesce
hint cacheResult withMetadata observe"""
_VIEWS = """createOrReplaceTempView createTempView registerTempTable createGlobalTempView
createOrReplaceGlobalTempView"""
_METHODS: dict[str, Any] = {
    _SAME_ROWS: lambda own, *_, **__: own,
    "show printSchema explain display": lambda *_, **__: None,
    _VIEWS: _view,
    "col": SparkFrame.item,
    "count": row_count,
    "collect take": lambda own, *_: Rows("collect", own),
    "first head": lambda own: FirstRow(own),
    "isEmpty": lambda _: False,
    "limit": lambda own, num: own.having(own.relation.limit(num)),
    "sample": lambda own, *args, **kwargs: own.having(
        own.relation.filter(sql("RANDOM() < {0}", Unknown("", args, kwargs)))
    ),
    "withWatermark": lambda own, name, delay: _filter(
        own, SparkColumn(sql("py_watermark({0}, {1})", column(name), delay))
    ),
    "transform": lambda own, action, /, *args, **kwargs: call(action, own, *args, **kwargs),
}
SparkFrame.methods |= {name: handler for names, handler in _METHODS.items() for name in spellings(names)}
SparkFrame.getters |= {
    "columns": SparkFrame.names,
    "na": Missing,
    **{name: partial(Unknown, name) for name in ("rdd", "schema", "dtypes", "stat", "analytics")},
}
