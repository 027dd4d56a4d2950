"""A Series, and its methods."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any

from ingest.readers.dataframes import functions
from ingest.readers.dataframes.cells import Cell, applied
from ingest.readers.dataframes.columns import OPERATORS, Column, Namespace, templates
from ingest.readers.dataframes.frames import Scalar
from ingest.readers.dataframes.functions import RUNNING, case, recoded
from ingest.readers.dataframes.python.operations import call, elements
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import Keywords, Method, Unknown, Value, words
from ingest.readers.dataframes.sql.expressions import Expr, Key, listed, ref, sql
from ingest.readers.dataframes.sql.relations import Relation

_RESHAPING = words(
    "agg aggregate asfreq describe drop droplevel explode groupby reindex repeat resample reset_index sample"
    " stack unstack value_counts xs"
)
"""What gives other rows than it is given, so that a mark on its values would not be enough."""


class Values(Column):
    """A Series that is tied to no rows yet: one column of each group, or each column of a frame."""

    index: tuple[str, ...] = ()

    # A comparison with a missing value is false, not null, so that its opposite is true.
    operators = OPERATORS | {"NotEq": "({0} IS DISTINCT FROM {1})", "Invert": "({0} IS NOT TRUE)"}

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        if op == "In" or (op in ("Eq", "NotEq") and isinstance(other, list)):  # As `query` allows.
            found = self.invoke("isin", other)
            return found.operate("Invert", None, False) if op == "NotEq" else found
        return super().operate(op, other, reflected)

    def item(self, key: Any) -> Any:
        if isinstance(key, Column):
            return self.like(case([(key, self)], None))
        return self.invoke({0: "first", -1: "last"}[key])


class Series(Values):
    def __init__(self, relation: Relation, expr: Expr, name: Any, index: Sequence[str] = ()) -> None:
        super().__init__(expr)
        self.relation, self.name, self.index = relation, name, tuple(index)
        self.home: Any = None
        """The frame that it is a column of, which changes with it."""
        active().fresh(vars(self))

    @classmethod
    def of(cls, relation: Relation, name: str, index: Sequence[str] = ()) -> Series:
        return cls(relation, relation.bound(relation.column(name)), name, index)

    def like(self, expr: Expr, **changes: Any) -> Any:
        if expr.has("agg"):
            return Scalar(self.relation, expr)
        made = super().like(self.relation.bound(expr) if expr.is_windowed else expr, home=None, **changes)
        active().fresh(vars(made))
        return made

    def snapshot(self) -> Series:
        return copy(self)

    def invoke(self, name: str, /, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
        given = args if name in ("map", "isin") else map(self.aligned, args)
        result = super().invoke(name, *given, **kwargs)
        return self.become(result) if inplace else result

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        if name in _RESHAPING:
            return Unknown(name, self.invoke("to_frame"), args, kwargs)
        result = super().not_understood(name, args, kwargs)
        return self.become(result) if kwargs.get("inplace") else result

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        """What was taken for a column of its frame is a method that is not known."""
        active().asked.get(self.relation, {}).pop(str(self.name), None)
        return self.home.not_understood(self.name, args, kwargs)

    def become(self, other: Series) -> None:
        if self.home and other.relation is self.relation:
            self.home.set_item(self.name, other)
        active().touch(vars(self))
        self.expr, self.relation = other.expr, other.relation

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        if isinstance(other, Value) and other.holds_data and not isinstance(other, Column):
            raise NotUnderstood
        return super().operate(op, other if op == "In" else self.aligned(other), reflected)

    def aligned(self, other: Any) -> Any:
        return aligned(self.relation, self.index, other)

    def item(self, key: Any) -> Any:
        if isinstance(key, Series):
            kept = self.relation.filter(key.expr)
            return self.like(kept.bound(self.expr), relation=kept)
        if isinstance(key, Cell):
            return key.like(self.looked_up([key]))
        if isinstance(key, str) and len(self.index) == 1:
            return self.item(Series.of(self.relation, self.index[0]).operate("Eq", key, False)).invoke("max")
        return super().item(key)

    def set_item(self, key: Any, value: Any) -> None:
        self.become(self.like(case([(key, self.aligned(value))], self)))

    def set_attribute(self, name: str, value: Any) -> None:
        if name != "name":
            raise NotUnderstood
        self.name, self.home = value, None

    def table(self, name: Any) -> Relation:
        """Its index and its values."""
        return self.relation.select({**{key: ref(key) for key in self.index}, name: self.expr})

    def looked_up(self, keys: Sequence[Any]) -> Expr:
        tests = (
            sql("{0} = {1}", ref(name, side="s"), key) for name, key in zip(self.index, keys, strict=True)
        )
        found = ref("_value", side="s")
        return sql(
            "(SELECT {0} FROM {1} AS s WHERE {2})", found, self.table("_value"), listed(tests, " AND ")
        )


def aligned(relation: Relation, index: Sequence[str], value: Any) -> Any:
    """A value as it falls on these rows. A Series of other rows is matched by its index."""
    if isinstance(value, Scalar) and value.source and value.source[0] is relation:
        return relation.bound(value.source[1].over())
    if isinstance(value, Series) and value.index and not relation.is_related(value.relation):
        names = value.index if set(value.index) <= set(index) else index
        if len(names) == len(value.index):
            return relation.bound(value.looked_up([ref(name) for name in names]))
    return value


class Rolling(Value):
    def __init__(self, values: Values, frame: str, least: Any, order: Sequence[Expr] = ()) -> None:
        self.values, self.frame, self.least, self.order = values, frame, least, order

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name in ("agg", "aggregate") and isinstance(args[0], str):
            name, args = args[0], args[1:]
        form = functions.ROLLED.get(name)
        if form is None or args or kwargs:
            values = sql(f"LIST({{0}}){{over:{self.frame}}}", self.values).ordered(self.order)
            return Values.not_understood(self.values.like(values), name, (args, self.least), kwargs)
        return self.values.like(
            functions.rolled(form, self.values, self.frame, self.least).ordered(self.order)
        )


class Weighted(Value):
    def __init__(self, values: Values, options: Any) -> None:
        self.values, self.options = values, options

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        form = f"py_ewm(LIST({{0}}){{over:{RUNNING}}}, {{1}})"
        return self.values.like(sql(form, self.values, [name, self.options, args, sorted(kwargs.items())]))


AGGREGATES = functions.AGGREGATES | {
    "sum(skipna=True, min_count=0)": "COALESCE(SUM({0}){agg}, 0)",
    "size|builtins.len": "COUNT(*){agg}",
    "nunique(dropna=True)": "COUNT(DISTINCT {0}){agg}",
    "quantile(q=0.5)": "QUANTILE_CONT({0}, {q}){agg}",
    "builtins.sum": "SUM({0}){agg}",
    "builtins.max": "MAX({0}){agg}",
    "builtins.min": "MIN({0}){agg}",
    "builtins.list|tolist|to_list": "LIST({0}{order}){agg}",
    "unique|builtins.set": "LIST(DISTINCT {0}){agg}",
    "mode skew kurt sem corr cov": "",
}
WINDOWS = {
    "cumsum": f"SUM({{0}}){{over:{RUNNING}}}",
    "cumprod": f"PRODUCT({{0}}){{over:{RUNNING}}}",
    "cummax": f"MAX({{0}}){{over:{RUNNING}}}",
    "cummin": f"MIN({{0}}){{over:{RUNNING}}}",
    "diff(periods=1)": "({0} - LAG({0}, {periods}){over})",
    "pct_change(periods=1)": "({0} / LAG({0}, {periods}){over} - 1)",
    "ffill|pad": f"LAST_VALUE({{0}} IGNORE NULLS){{over:{RUNNING}}}",
    "bfill|backfill": "FIRST_VALUE({0} IGNORE NULLS){over:ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING}",
    "interpolate": "",
}
ELEMENTWISE = functions.SCALARS | {
    "builtins.abs": "ABS({0})",
    "builtins.round(decimals=0)": "ROUND({0}, {decimals})",
    "isna|isnull": "({0} IS NULL)",
    "notna|notnull": "({0} IS NOT NULL)",
    "where(cond, other=None)": "CASE WHEN {cond} THEN {0} ELSE {other} END",
    "mask(cond, other=None)": "CASE WHEN {cond} THEN {other} ELSE {0} END",
}
templates(Values, AGGREGATES, "aggregate")
templates(Values, WINDOWS, "window")
templates(
    Values,
    ELEMENTWISE
    | {
        "and(other)": "({0} AND {other})",
        "or(other)": "({0} OR {other})",
        "combine_first(other)": "COALESCE({0}, {other})",
        "between(left, right, inclusive='both')": "({0} BETWEEN {left} AND {right})",
        "str.lower|str.casefold": "LOWER({0})",
        "str.upper": "UPPER({0})",
        "str.strip": "TRIM({0})",
        "str.len": "LENGTH({0})",
        "str.startswith(pat)": "STARTS_WITH({0}, {pat})",
        "str.endswith(pat)": "ENDS_WITH({0}, {pat})",
        "str.contains(pat, na=False)": "REGEXP_MATCHES({0}, {pat})",
        "str.replace(pat, repl, regex=False)": "REPLACE({0}, {pat}, {repl})",
        "dt.strftime(date_format)": "STRFTIME({0}, {date_format})",
        "dt.normalize": "DATE_TRUNC('day', {0})",
        "dt.total_seconds": "EPOCH({0})",
        "dt.tz_convert(tz)": "({0} AT TIME ZONE {tz})",
        "str.lstrip str.rstrip str.title str.capitalize str.zfill str.pad str.split str.slice str.get"
        " str.match str.fullmatch str.extract str.count str.find str.cat str.isdigit str.isnumeric"
        " str.removeprefix str.removesuffix dt.tz_localize dt.round dt.ceil dt.day_name dt.month_name"
        " dt.to_timestamp dt.isocalendar": "",
    },
)
_PROPERTIES = {f"dt.{name}": form for name, form in functions.DATE_PARTS.items()} | {
    "week": "WEEK({0})",
    "dt.date": "CAST({0} AS DATE)",
    "dt.dayofweek": "(ISODOW({0}) - 1)",
    "dt.weekday": "(ISODOW({0}) - 1)",
    "dt.dayofyear": "DAYOFYEAR({0})",
    **{
        f"dt.{name}": f"py_{name}({{0}})"
        for name in words("days seconds time start_time end_time is_month_end")
    },
    "size": "COUNT(*){agg}",
    **dict.fromkeys(words("values loc iloc iat array"), "{0}"),
}
Values.getters |= {
    name: lambda own, form=form: own.like(sql(form, own)) for name, form in _PROPERTIES.items()
}
Values.getters |= {name: lambda own, name=name: Namespace(own, name) for name in ("str", "dt", "cat")}
Series.getters |= dict.fromkeys(["loc", "iloc"], lambda own: own) | {
    "name": lambda own: own.name,
    "empty": lambda _: False,
}
Values.methods |= dict.fromkeys(
    words("copy to_numpy squeeze infer_objects convert_dtypes ravel flatten reshape"),
    lambda own, *_, **__: own.like(own.expr),
)
Values.methods |= {
    "astype": lambda own, dtype, errors="raise", copy=True: own.like(functions.cast(own, dtype)),
    "clip": lambda own, lower=None, upper=None: own.like(functions.clipped(own, lower, upper)),
    "rename": lambda own, name: own.like(own.expr, name=name + ""),
    "ewm": lambda own, *args, **kwargs: Weighted(own, [args, sorted(kwargs.items())]),
    "expanding": lambda own, min_periods=1: Rolling(own, RUNNING, min_periods),
    "dropna": lambda own: own.item(own.invoke("notna")),
}
_UNITS = {
    "d": "day",
    "w": "week",
    "m": "month",
    "ms": "month",
    "q": "quarter",
    "qs": "quarter",
    "y": "year",
    "ys": "year",
    "h": "hour",
    "min": "minute",
}


@Values.method("dt.floor", "dt.to_period")
def truncated(own: Column, freq: str) -> Any:
    unit = _UNITS.get(freq.lower().removeprefix("1")) if freq not in ("ms", "1ms") else None
    return own.like(sql("DATE_TRUNC({1}, {0})" if unit else "py_period({0}, {1})", own, unit or freq))


@Values.method("fillna")
def _fillna(own: Values, value: Any = None, method: str | None = None) -> Any:
    return own.invoke(method) if method else own.like(sql("COALESCE({0}, {1})", own, value))


@Values.method("shift")
def _shift(own: Values, periods: Any = 1, fill_value: Any = None) -> Any:
    form = "LEAD" if isinstance(periods, int) and periods < 0 else "LAG"
    given = [abs(periods) if form == "LEAD" else periods, *([] if fill_value is None else [fill_value])]
    return own.like(sql(form + "({0}, {1}){over}", own, listed(given)))


@Values.method("rank")
def _rank(own: Values, method: str = "average", ascending: bool = True, pct: bool = False) -> Any:
    form = {"first": "ROW_NUMBER(){over}", "dense": "DENSE_RANK(){over}", "min": "RANK(){over}"}.get(method)
    ranks = sql(form or "py_rank(RANK(){over}, {0})", method).ordered([Key(own.expr, not ascending).sql])
    return own.like(sql("({0} / COUNT({1}){whole})", ranks, own) if pct else ranks)


@Values.method("rolling")
def rolling(
    own: Values,
    window: Any,
    min_periods: Any = None,
    center: bool = False,
    closed: Any = None,
    on: Any = None,
) -> Rolling:
    if isinstance(window, str):
        frame, least = functions.time_back(window), 1
        order = [ref(on or own.index[-1])]
    else:
        frame, least, order = functions.rows_back(window), window, []
    if center or closed == "left":
        ahead = (window - 1) // 2 if center else -1
        end = f"{ahead} FOLLOWING" if center else "1 PRECEDING"
        frame = f"ROWS BETWEEN {window - 1 - ahead} PRECEDING AND {end}"
    elif closed not in (None, "right"):
        raise NotUnderstood
    return Rolling(own, frame, least if min_periods is None else min_periods, order)


@Values.method("isin")
def _isin(own: Values, values: Any) -> Any:
    if isinstance(values, Scalar) and values.source:
        lists = values.source[0].group({}, {"value": values.source[1]})
        return own.like(
            sql("({0} IN (SELECT UNNEST({1}) FROM {2} AS s))", own, ref("value", side="s"), lists)
        )
    if isinstance(values, Series):
        found = ref("_value", side="s")
        return own.like(sql("({0} IN (SELECT {1} FROM {2} AS s))", own, found, values.table("_value")))
    return own.like(sql("({0} IN ({1}))", own, listed(elements(values) or [values])))


@Values.method("replace")
def _replace(own: Values, to_replace: Any, value: Any = None) -> Any:
    if not isinstance(to_replace, dict):
        olds = to_replace if isinstance(to_replace, list) else [to_replace]
        to_replace = (
            dict(zip(olds, value, strict=True)) if isinstance(value, list) else dict.fromkeys(olds, value)
        )
    if len(to_replace) == 1 and all(new is None or new != new for new in to_replace.values()):
        return own.like(sql("NULLIF({0}, {1})", own, *to_replace))
    return own.like(recoded(own, to_replace, own))


@Values.method("map", "apply")
def _map(own: Values, func: Any, args: Sequence[Any] = (), na_action: Any = None, **kwargs: Any) -> Any:
    if isinstance(func, Series):
        return own.like(func.looked_up([own]))
    if isinstance(func, dict):
        return own.like(recoded(own, func))
    return own.like(applied(func, Cell(own.expr), *args, **kwargs))


def _with_fill(op: str, reflected: bool) -> Any:
    def method(own: Values, other: Any, fill_value: Any = None, axis: Any = 0) -> Any:
        if fill_value is not None:
            own, other = own.invoke("fillna", fill_value), sql("COALESCE({0}, {1})", other, fill_value)
        return own.operate(op, other, reflected)

    return method


for _name, _op in functions.ARITHMETIC.items():
    Values.methods |= {_name: _with_fill(_op, False), f"r{_name}": _with_fill(_op, True)}


def reduced(values: Values, how: Any, /, *args: Any, **kwargs: Any) -> Any:
    """By a method's name, or by a function of the whole column."""
    name = how if isinstance(how, str) else getattr(how, "name", None)
    if isinstance(name, str) and not values.handler(name):
        name = name.removeprefix("builtins.").removeprefix("numpy.").removeprefix("pandas.Series.")
    if isinstance(how, str) or (isinstance(name, str) and values.handler(name)):
        return call(Method(values, str(name)), *args, **kwargs)
    result = call(how, values, *args, **kwargs)
    if isinstance(result, Unknown) and not result.sources:
        result.absorb(values)
    return result
