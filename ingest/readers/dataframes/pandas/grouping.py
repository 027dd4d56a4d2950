"""`groupby`, and what is built on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ingest.readers.dataframes.columns import Column
from ingest.readers.dataframes.functions import case
from ingest.readers.dataframes.pandas.frame import DataFrame, as_list, frame_of
from ingest.readers.dataframes.pandas.series import AGGREGATES, Series, Values, reduced, truncated
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import Method, Unknown, Value, function, words
from ingest.readers.dataframes.sql.expressions import Expr, Key, checked_name, expr_of, listed, ref, sql
from ingest.readers.dataframes.sql.relations import OWN_NAMES

_AGGREGATES = {name for names in AGGREGATES for name in names.split("(")[0].replace(" ", "|").split("|")}
_WINDOWS = frozenset(words("shift diff pct_change cumsum cumprod cummax cummin rank ffill bfill fillna"))
_VALUE = "_value"
"""The column that holds a Series."""


@function("pandas.Grouper")
@dataclass
class Grouper(Value):
    key: str | None = None
    freq: str | None = None


@dataclass(eq=False)
class GroupBy(Value):
    frame: DataFrame
    keys: dict[str, Expr]
    as_index: bool = True
    dropna: bool = True
    picked: Any = None
    """A column's name, or a list of them."""
    name: Any = None
    """Of the Series that is picked."""

    def attribute(self, name: str) -> Any:
        is_method = self.handler(name) or name in _AGGREGATES | _WINDOWS
        return Method(self, name) if is_method or self.picked else self.item(name)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        """What was taken for a column is a method that is not known."""
        return self.item(None).not_understood(self.name, args, kwargs)

    def item(self, key: Any) -> GroupBy:
        return replace(self, picked=key, name=key if isinstance(key, str) else None)

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if self.handler(name):
            return super().invoke(name, *args, **kwargs)
        if name not in _AGGREGATES | _WINDOWS:
            raise NotUnderstood
        return (self.folded if name in _AGGREGATES else self.windowed)(
            lambda each: reduced(each, name, *args, **kwargs)
        )

    def contents(self) -> Any:
        relation = self.frame.relation
        used = [*self.keys.values(), *map(ref, as_list(self.picked))]
        return [
            None if self.picked else self.frame,
            *(Series(relation, relation.bound(x), None) for x in used),
        ]

    def columns(self) -> list[str]:
        return as_list(self.picked) or [name for name in self.frame.known if name not in self.keys]

    def result(self, aggregates: dict[str, Expr]) -> DataFrame:
        relation = self.frame.relation
        if self.dropna and self.keys:
            relation = relation.filter(
                listed((sql("{0} IS NOT NULL", key) for key in self.keys.values()), " AND ")
            )
        grouped = relation.group(self.keys, aggregates)
        in_order = grouped.sort([Key(ref(name)) for name in self.keys])
        return DataFrame(in_order, list(self.keys) if self.as_index else ())

    def series(self, expr: Expr, name: Any, in_frame: str) -> Any:
        if not self.as_index:
            return self.result({in_frame: expr})
        made = self.result({_VALUE: expr})
        return Series(made.relation, made.column(_VALUE).expr, name, made.index)

    def folded(self, fold: Callable[[Values], Any]) -> Any:
        if isinstance(self.picked, str):
            return self.series(_one_value(fold(Values(ref(self.picked)))), self.name, self.name or _VALUE)
        if self.picked is None and self.frame.relation.open:
            each = self.frame.relation.each_column([*self.keys, *self.frame.index])
            return self.result({OWN_NAMES: _one_value(fold(Values(each)))})
        return self.result({name: _one_value(fold(Values(ref(name)))) for name in self.columns()})

    def windowed(self, change: Callable[[Values], Any]) -> Any:
        """One value for each row, from the rows of its group."""
        frame = self.frame

        def over(name: str) -> Expr:
            values = Values(ref(name))
            values.index = frame.index
            expr = expr_of(change(values))
            if expr.is_marked and not expr.is_windowed:
                expr = sql("FIRST({0}){agg}", expr)  # What is not understood may use the whole group.
            return expr.over(list(self.keys.values()))

        if isinstance(self.picked, str):
            return Series(frame.relation, frame.relation.bound(over(self.picked)), self.name, frame.index)
        items = {name: ref(name) for name in frame.index} | {name: over(name) for name in self.columns()}
        return frame.having(frame.relation.select(items))


def _one_value(result: Any) -> Expr:
    expr = expr_of(result)
    return expr if expr.has("agg") or not expr.reads else sql("LIST({0}){agg}", expr)


@dataclass(eq=False)
class GroupWindow(Value):
    """`rolling`, `expanding` or `ewm` within each group."""

    groups: GroupBy
    start: Callable[[Values], Any]

    def item(self, key: Any) -> GroupWindow:
        return replace(self, groups=self.groups.item(key))

    def attribute(self, name: str) -> Any:
        is_method = name in _AGGREGATES or name in ("agg", "aggregate", "apply") or self.groups.picked
        return Method(self, name) if is_method else self.item(name)

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        result = self.groups.windowed(lambda each: call(Method(self.start(each), name), *args, **kwargs))
        if isinstance(result, Series):  # The keys are put before its index.
            keys = [name for name, key in self.groups.keys.items() if key.name == name]
            result.index = tuple(dict.fromkeys([*keys, *result.index]))
        return result


class Group(Value):
    """One group's rows, as `apply` hands them to a function."""

    def __init__(self, frame: DataFrame, tests: Sequence[Any] = ()) -> None:
        self.frame, self.tests = frame, tests

    def item(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.item(key[0]).item(key[1])
        if isinstance(key, Values):
            return Group(self.frame, [*self.tests, key])
        return self._in_its_rows(ref(key))

    def _in_its_rows(self, expr: Expr) -> Values:
        return Values(case([(listed(self.tests, " AND "), expr)], None) if self.tests else expr)

    def attribute(self, name: str) -> Any:
        if name == "loc":
            return self
        if DataFrame.handler(name) or DataFrame.handler(name, "getters"):
            raise NotUnderstood
        return self.item(name)


Group.methods["builtins.len"] = lambda own: own._in_its_rows(sql("1")).invoke("count")


@DataFrame.method("groupby")
def _groupby(
    own: DataFrame, by: Any = None, *, level: Any = None, as_index: bool = True, dropna: bool = True,
    sort: bool = True, group_keys: bool = True, observed: bool = True,
) -> GroupBy:  # fmt: skip
    keys: dict[str, Expr] = {}
    for key in as_list(by) or [own.index[each] if isinstance(each, int) else each for each in as_list(level)]:
        if isinstance(key, Grouper):
            column = Values(ref(key.key or own.index[0]))
            key = truncated(column, "ME" if key.freq == "M" else key.freq) if key.freq else column
        name = key.name or f"level_{len(keys)}" if isinstance(key, Column) else checked_name(key)
        keys[name] = key.expr if isinstance(key, Column) else ref(name)
    return GroupBy(own.snapshot(), keys, as_index is True, dropna is True)


@Series.method("groupby")
def _groupby_series(own: Series, /, *args: Any, **kwargs: Any) -> GroupBy:
    frame = DataFrame(own.relation.assign({_VALUE: own.expr}), own.index)
    return replace(_groupby(frame, *args, **kwargs), picked=_VALUE, name=own.name)


def _resample(own: Any, rule: str, on: str | None = None) -> GroupBy:
    if not isinstance(own, GroupBy):
        return own.invoke("groupby", Grouper(on, rule))
    return replace(own, keys=own.keys | _groupby(own.frame, Grouper(on, rule)).keys)


@GroupBy.method("agg", "aggregate")
def _agg(own: GroupBy, func: Any = None, /, **named: Any) -> Any:
    def fold(column: Any, how: Any) -> Expr:
        return _one_value(reduced(Values(ref(column)), how))

    def label(how: Any) -> str:
        return (
            how
            if isinstance(how, str)
            else (getattr(how, "name", "") or how.attribute("__name__")).rpartition(".")[2]
        )

    is_series = isinstance(own.picked, str)
    if func is None:
        return own.result(
            {name: fold(own.picked, how) if is_series else fold(*how) for name, how in named.items()}
        )
    if not isinstance(func, dict | list):
        return own.folded(lambda each: reduced(each, func, **named))
    if is_series:
        pairs = (
            func.items()
            if isinstance(func, dict)
            else (how if isinstance(how, tuple) else (label(how), how) for how in func)
        )
        return own.result({name: fold(own.picked, how) for name, how in pairs})
    spec = func if isinstance(func, dict) else dict.fromkeys(own.columns(), func)
    if not any(isinstance(how, list | tuple) for how in spec.values()):
        return own.result({name: fold(name, how) for name, how in spec.items()})
    levels = {(name, label(how)): fold(name, how) for name, hows in spec.items() for how in as_list(hows)}
    made = own.result({"_".join(pair): expr for pair, expr in levels.items()})
    made.levels = {"_".join(pair): pair for pair in levels}
    return made


@GroupBy.method("apply")
def _apply(own: GroupBy, func: Any, /, *args: Any, include_groups: bool = False, **kwargs: Any) -> Any:
    is_series = isinstance(own.picked, str)
    result = (
        reduced(Values(ref(own.picked)), func, *args, **kwargs)
        if is_series
        else call(func, Group(own.frame), *args, **kwargs)
    )
    if isinstance(result, dict):
        return own.result({name: _one_value(each) for name, each in result.items()})
    if not isinstance(result, Values):
        raise NotUnderstood
    if result.expr.is_folded:
        return own.series(result.expr, own.name, own.name or "0")
    return replace(own, picked=_VALUE).windowed(lambda _: result)


def _ends(own: GroupBy, n: Any, from_end: bool) -> Any:
    kept = own.frame.having(own.frame.relation.first_of_each(list(own.keys.values()), n, from_end))
    return kept if own.picked is None else kept.item(own.picked)


def _window(name: str) -> Any:
    return lambda own, *args, **kwargs: GroupWindow(own, lambda each: each.invoke(name, *args, **kwargs))


def _describe(own: GroupBy) -> DataFrame:
    if not isinstance(own.picked, str):
        raise NotUnderstood
    values = Values(ref(own.picked))
    plain = {name: values.invoke(name).expr for name in ("count", "mean", "std", "min")}
    quartiles = {f"{share}%": values.invoke("quantile", share / 100).expr for share in (25, 50, 75)}
    return own.result(plain | quartiles | {"max": values.invoke("max").expr})


def _filter(own: GroupBy, func: Any) -> DataFrame:
    test = own.frame.value(call(func, Group(own.frame))).over(list(own.keys.values()))
    return own.frame.having(own.frame.relation.filter(test))


def _extreme(own: GroupBy, descending: bool) -> Series:
    """As the labels of rows are used only to pick them, it is a mask."""
    order = [Key(ref(own.picked), descending).sql]
    return own.windowed(lambda _: sql("(ROW_NUMBER(){over} = 1)").ordered(order))


GroupBy.methods |= {
    "describe": _describe,
    "filter": _filter,
    "idxmax": partial(_extreme, descending=True),
    "idxmin": partial(_extreme, descending=False),
    "size": lambda own: own.series(sql("COUNT(*){agg}"), own.name, "size"),
    "transform": lambda own, func, *args, **kwargs: own.windowed(
        lambda each: reduced(each, func, *args, **kwargs)
    ),
    "cumcount": lambda own: replace(own, picked=_VALUE).windowed(lambda _: sql("(ROW_NUMBER(){over} - 1)")),
    "head": lambda own, n=5: _ends(own, n, from_end=False),
    "tail": lambda own, n=5: _ends(own, n, from_end=True),
    "resample": _resample,
}
for _name in ("rolling", "expanding", "ewm"):
    GroupBy.methods[_name] = _window(_name)
    DataFrame.methods[_name] = lambda own, *args, name_=_name, **kwargs: GroupBy(own.snapshot(), {}).invoke(
        name_, *args, **kwargs
    )
DataFrame.methods["resample"] = Series.methods["resample"] = _resample
function("pandas.NamedAgg")(lambda column, aggfunc: (column, aggfunc))


@DataFrame.method("value_counts")
@Series.method("value_counts")
def _value_counts(own: Any, subset: Any = None, normalize: bool = False, dropna: bool = True) -> Series:
    frame = frame_of(own)
    counts = _groupby(frame, subset or frame.known, dropna=dropna).series(sql("COUNT(*){agg}"), "count", "")
    counts = counts.invoke("sort_values", ascending=False)
    return (
        counts.operate("Div", counts.invoke("sum"), False).invoke("rename", "proportion")
        if normalize
        else counts
    )


@function("pandas.pivot_table")
@DataFrame.method("pivot_table", "pivot")
def _pivot_table(
    own: DataFrame,
    values: Any = None,
    index: Any = None,
    columns: Any = None,
    aggfunc: Any = "mean",
    **options: Any,
) -> DataFrame:
    groups = _groupby(own, index)
    if columns is None and not options:
        return _agg(groups.item(as_list(values) or None), aggfunc)
    inputs = [own.column(name) for name in as_list(values) + as_list(columns)]
    cause = Unknown("a pivot, whose columns are named by the data,", inputs, aggfunc, options)
    made = groups.result({_VALUE: sql("LIST({0}){agg}", list(inputs))})
    cause.sources = [made.column(_VALUE)]
    return made.having(made.relation.with_unknown_columns(cause).drop([_VALUE]))
