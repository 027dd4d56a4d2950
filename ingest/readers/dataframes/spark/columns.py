"""Spark's column expressions and windows. A name stays as written until a frame gives it a meaning."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from ingest.readers.dataframes.columns import Column, flattened, templates
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import CONSTANTS, HOLE, SCALARS, Method, Unknown, Value
from ingest.readers.dataframes.results import DIALECT
from ingest.readers.dataframes.sql.embedded import sql_expression
from ingest.readers.dataframes.sql.expressions import Expr, aggregate, expr_of, raw, ref, sql, unknown

_UNBOUNDED = 2**62


class SparkColumn(Column):
    star: tuple[str, Any] | None = None
    """For `*`, `alias.*` or `frame["*"]`: what comes before the dot, and the frame's relation."""
    attribute_of: tuple[Value, str] | None = None
    """For `x.name`, which may yet turn out to be a method that is not known."""

    def like(self, expr: Expr, **changes: Any) -> Any:
        return super().like(expr, **{"name": None, "star": None, "attribute_of": None, **changes})

    def attribute(self, name: str) -> Any:
        return Method(self, name) if self.handler(name) else as_attribute(self.item(name), self, name)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if not self.attribute_of:
            raise NotUnderstood
        return self.attribute_of[0].not_understood(self.attribute_of[1], args, kwargs)

    def item(self, key: Any) -> Any:
        name = key if isinstance(key, str) and not HOLE.search(key) else None
        return self.like(sql("py_item({0}, {1})", self, key), name=name)


def as_attribute(column: SparkColumn, owner: Value, name: str) -> SparkColumn:
    column.attribute_of = owner, name
    return column


def column(value: Any, origin: Any = None) -> SparkColumn:
    """What stands where a column is due. A string is a column's name."""
    if isinstance(value, SparkColumn):
        return value
    if isinstance(value, str) and not HOLE.search(value):
        if value == "*" or value.endswith(".*"):
            made = SparkColumn(raw("*"))
            made.star = value[:-2], origin
            return made
        return SparkColumn(ref(value, origin), name_parts(value)[-1])
    if isinstance(value, Column) or (isinstance(value, SCALARS) and not isinstance(value, str)):
        return SparkColumn(expr_of(value))
    return SparkColumn(unknown("a column is only known when the Python runs", value))


def name_parts(name: str) -> list[str]:
    """
    >>> name_parts("o.`a.b`")
    ['o', 'a.b']
    """
    return ["".join(each) for each in re.findall(r'`([^`]*)`|"([^"]*)"|([^.]+)', name)] or [name]


def parsed(text: Any, dialect: str = "spark") -> SparkColumn:
    """An expression in SQL. A qualified name is kept whole, as `col` would have it."""
    if not isinstance(text, str) or re.fullmatch(r"(\w+\.)*\*", text.strip()) or HOLE.fullmatch(text.strip()):
        return column(text.strip() if isinstance(text, str) else text)
    try:
        item = sqlglot.parse_one(f"SELECT {text}", dialect).expressions[0]
    except (SqlglotError, RecursionError):
        return SparkColumn(unknown("the SQL in the Python cannot be parsed", Unknown("sql", text).digest))
    name = item.output_name if not isinstance(item, exp.Literal) else ""
    for each in list(item.find_all(exp.Column)):
        if each.table and not each.is_star and not each.find_ancestor(exp.Subquery, exp.Exists):
            each.set("this", exp.to_identifier(".".join(part.name for part in each.parts), quoted=True))
            each.args.update(table=None, db=None, catalog=None)
    expr, _ = sql_expression(item.sql(dialect), dialect)
    is_aggregate = isinstance(item.unalias(), exp.AggFunc)
    return SparkColumn(aggregate(expr) if is_aggregate else expr, name or None)


def selected(text: Any, dialect: str = "spark") -> Any:
    """An item of a SELECT, which may be several columns."""
    several = isinstance(text, str) and re.fullmatch(r"(.*\))\s*as\s*\(([\w\s,`]+)\)\s*", text, re.I | re.S)
    return (
        _alias(parsed(several[1], dialect), *re.findall(r"\w+", several[2]))
        if several
        else parsed(text, dialect)
    )


def spellings(names: str) -> list[str]:
    """
    >>> spellings("withColumn toDF")
    ['withColumn', 'with_column', 'toDF', 'to_df']
    """
    both = (
        each for name in names.split() for each in (name, re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    )
    return list(dict.fromkeys(both))


templates(
    SparkColumn,
    {
        "isNull is_null": "({0} IS NULL)",
        "isNotNull is_not_null": "({0} IS NOT NULL)",
        "isNaN equal_nan": "ISNAN({0})",
        "isin in_(*values)": "({0} IN ({values}))",
        "between(low, high)": "({0} BETWEEN {low} AND {high})",
        "eqNullSafe equal_null(other)": "({0} IS NOT DISTINCT FROM {other})",
        "like(pattern)": "({0} LIKE {pattern})",
        "ilike(pattern)": "({0} ILIKE {pattern})",
        "substr substring(start, length)": "SUBSTRING({0}, {start}, {length})",
        "rlike regexp contains startswith endswith collate": "",
        "bitwiseAND bitwiseOR bitwiseXOR withField dropFields": "",
    },
)
SparkColumn.method("getItem", "getField")(SparkColumn.item)
SparkColumn.methods |= {
    f"{way}{nulls}": lambda own, way=way, template=template: own.like(
        sql(template, own), descending=way == "desc"
    )
    for way, usual, unusual in (("asc", "first", "last"), ("desc", "last", "first"))
    for nulls, template in (
        ("", "{0}"),
        (f"_nulls_{usual}", "{0}"),
        (f"_nulls_{unusual}", "py_nulls_moved({0})"),
    )
}


@SparkColumn.method("alias", "name", "as_")
def _alias(own: SparkColumn, *names: Any, metadata: Any = None) -> Any:
    if len(names) == 1:
        return own.like(own.expr, name=names[0])
    why = "one call in the Python makes several columns"
    return [own.like(unknown(why, place, own), name=name) for place, name in enumerate(names)]


@SparkColumn.method("cast", "astype")
def _cast(own: SparkColumn, kind: Any, verb: str = "CAST") -> Any:
    try:
        spelled = exp.DataType.build(kind.sql if isinstance(kind, DataType) else str(kind), "spark").sql(
            DIALECT
        )
    except SqlglotError:
        return own.like(sql("py_cast({0}, {1})", own, kind), name=own.name)
    return own.like(sql(verb + "({0} AS {1})", own, raw(spelled)), name=own.name)


SparkColumn.methods["try_cast"] = lambda own, kind: _cast(own, kind, "TRY_CAST")


@SparkColumn.method("over")
def _over(own: SparkColumn, window: Any = None) -> Any:
    spec = window or WindowSpec()
    return own.like(own.expr.over(spec.partition, spec.order, spec.frame))


@dataclass(frozen=True)
class DataType(Value):
    sql: str

    def call(self, /, *args: Any, **kwargs: Any) -> DataType:
        sizes = ", ".join(map(str, [*args, *kwargs.values()]))
        return DataType(f"{self.sql}({sizes})") if sizes and self.sql == "decimal" else self


@dataclass(frozen=True, eq=False)
class WindowSpec(Value):
    partition: tuple[Expr, ...] = ()
    order: tuple[Expr, ...] = ()
    frame: str = ""

    def attribute(self, name: str) -> Any:
        bounds = {"unboundedpreceding": -_UNBOUNDED, "currentrow": 0, "unboundedfollowing": _UNBOUNDED}
        return bounds.get(name.replace("_", "").lower(), Method(self, name))

    def contents(self) -> Any:
        return [self.frame, *(SparkColumn(each) for each in (*self.partition, *self.order))]


@WindowSpec.method(*spellings("partitionBy"))
def _partition_by(own: WindowSpec, *columns: Any) -> WindowSpec:
    return replace(own, partition=tuple(column(each).expr for each in flattened(columns)))


@WindowSpec.method(*spellings("orderBy"))
def _order_by(own: WindowSpec, *columns: Any) -> WindowSpec:
    return replace(own, order=tuple(column(each).key.sql for each in flattened(columns)))


def _bound(offset: Any) -> str:
    if not isinstance(offset, int):
        return f"py_offset('{Unknown('offset', offset).digest}') PRECEDING"
    way = "PRECEDING" if offset < 0 else "FOLLOWING"
    return f"{'UNBOUNDED' if abs(offset) >= _UNBOUNDED else abs(offset)} {way}" if offset else "CURRENT ROW"


WindowSpec.methods |= {
    name: lambda own, start, end, unit=unit: replace(
        own, frame=f"{unit} BETWEEN {_bound(start)} AND {_bound(end)}"
    )
    for unit in ("ROWS", "RANGE")
    for name in spellings(f"{unit.lower()}Between")
}

_TYPES = {
    "Byte": "tinyint", "Short": "smallint", "Integer": "int", "Long": "bigint", "Float": "float",
    "Double": "double", "Decimal": "decimal", "String": "string", "Boolean": "boolean", "Date": "date",
    "Timestamp": "timestamp", "TimestampNTZ": "timestamp_ntz", "Binary": "binary",
}  # fmt: skip
for _library in ("pyspark.sql", "snowflake.snowpark"):
    CONSTANTS.update({f"{_library}.types.{name}Type": DataType(each) for name, each in _TYPES.items()})
    CONSTANTS.update(dict.fromkeys([f"{_library}.Window", f"{_library}.window.Window"], WindowSpec()))
