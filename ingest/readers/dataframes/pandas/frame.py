"""A DataFrame: how its columns and rows are picked and set. Its index is among its relation's columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ingest.readers.dataframes.columns import Column
from ingest.readers.dataframes.frames import ColumnNames, Frame, relation_of, row_count
from ingest.readers.dataframes.functions import case
from ingest.readers.dataframes.pandas.series import Series, Values, aligned
from ingest.readers.dataframes.python.objects import Function
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import Keywords, Method, Turn, Unknown, Value, is_plain, words
from ingest.readers.dataframes.sql.expressions import Bound, Expr, checked_name, expr_of, ref, sql, unknown
from ingest.readers.dataframes.sql.relations import Relation, marked

_NOT_COLUMNS = frozenset(
    words(
        "T align asfreq attrs axes boxplot combine combine_first compare corr corrwith cov describe"
        " dot dtypes equals from_dict from_records hist idxmax idxmin info insert items iterrows"
        " itertuples keys memory_usage mode ndim plot reindex reindex_like select_dtypes set_axis size"
        " squeeze stack style swaplevel take to_dict to_html to_markdown to_records to_string"
        " transpose truncate tz_convert tz_localize unstack update xs"
    )
)
"""Attributes that are not followed, and must not be taken for columns."""
_ALL = slice(None)


class DataFrame(Frame):
    libraries = ("pandas",)

    def __init__(self, relation: Relation, index: Sequence[str] = ()) -> None:
        super().__init__(relation)
        self.index = tuple(index)
        self.levels: dict[str, tuple[str, str]] = {}
        """For the columns that have two names, as after `agg` with lists."""

    def stored(self) -> Relation:
        return self.relation.drop(self.index)

    @property
    def known(self) -> list[str]:
        """Its columns, which must all be known."""
        if self.relation.open:
            raise NotUnderstood
        return [name for name in self.relation.columns if name not in self.index]

    def names(self) -> Any:
        if self.relation.open:
            return super().names()
        return [self.levels.get(name, (name, "")) if self.levels else name for name in self.known]

    def column(self, name: Any) -> Series:
        series = Series.of(
            self.relation, checked_name("_".join(name) if isinstance(name, tuple) else name), self.index
        )
        series.home = self
        self.relation.note_read(name if isinstance(name, str) else str(series.name))
        return series

    def value(self, given: Any) -> Expr:
        """As a column of these rows."""
        given = call(given, self) if isinstance(given, Function) else given
        if isinstance(given, DataFrame) and not given.relation.open and len(given.known) == 1:
            given = given.column(given.known[0])
        if isinstance(given, Frame):
            given = Unknown("a frame that is used as a column", given)
        if isinstance(given, Unknown) and given.is_fetched:
            return marked(given)
        return expr_of(aligned(self.relation, self.index, given))

    def attribute(self, name: str) -> Any:
        if getter := self.handler(name, "getters"):
            return getter(self)
        is_column = not self.handler(name) and name not in _NOT_COLUMNS and self.relation.may_have(name)
        return self.column(name) if is_column and not name.startswith("to_") else Method(self, name)

    def invoke(self, name: str, /, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
        result = super().invoke(name, *args, **kwargs)
        return self.become(result) if inplace else result

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        result = Unknown(name, self, args, kwargs)
        if name == "[]=" or name == "update":
            self.perhaps_changed(Unknown("an assignment to columns that are chosen at run time", args))
        elif kwargs.get("inplace") or name in ("insert", "pop"):
            self.become(DataFrame(relation_of(result)))
        return result

    def perhaps_changed(self, cause: Unknown) -> None:
        """Any column may have been changed in place, and others added."""
        cause.sources = [
            each
            for each in cause.sources
            if not isinstance(each, Frame) or each.relation is not self.relation
        ]
        changed = self.relation.map_all(lambda each: marked(cause, each), self.index)
        self.become(self.having(changed.with_unknown_columns(cause)))

    def mapped(self, change: Callable[[Values], Any]) -> DataFrame:
        return self.having(self.relation.map_all(lambda each: expr_of(change(Values(each))), self.index))

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        if op == "In":
            return (
                ColumnNames(self).operate(op, other, reflected) if self.relation.open else other in self.known
            )
        if isinstance(other, DataFrame):
            pairs = {
                name: self.column(name).operate(op, other.column(name), reflected) for name in self.known
            }
            return self.having(self.relation.assign({name: each.expr for name, each in pairs.items()}))
        if isinstance(other, Series):
            raise NotUnderstood
        return self.mapped(lambda each: each.operate(op, other, reflected))

    def elements(self) -> list[Any] | None:
        return None if self.relation.open else self.known

    def item(self, key: Any) -> Any:
        if isinstance(key, Turn) and not key.sources:
            key.stand_in = key.stand_in or unknown("a column is chosen when the Python runs", sql("*"))
            return Series(self.relation, Expr((Bound(self.relation, key.stand_in),)), None, self.index)
        if isinstance(key, str | int | tuple):
            return self.column(key)
        if isinstance(key, list) and is_plain(key):
            return self.having(
                self.relation.select({name: self.relation.column(name) for name in (*self.index, *key)})
            )
        if isinstance(key, ColumnNames):
            return self.snapshot()
        if isinstance(key, list) or (isinstance(key, Unknown) and not key.sources):
            return self.having(self.relation.with_unknown_columns(Unknown("a choice of columns", key)))
        return self.rows(key)

    def rows(self, key: Any) -> DataFrame:
        if key == _ALL:
            return self.snapshot()
        if isinstance(key, slice) and key.start in (None, 0) and key.step is None and not self.index:
            return self.having(self.relation.limit(key.stop))
        if not isinstance(key, Column | Function):
            key = Unknown(
                "a choice of rows", key, *map(self.column, self.index), self.index or row_count(self)
            )
        return self.having(self.relation.filter(self.value(key)))

    def set_item(self, key: Any, value: Any, rows: Any = _ALL) -> None:
        def new(old: Expr, given: Any) -> Expr:
            return self.value(given) if rows == _ALL else case([(self.value(rows), self.value(given))], old)

        if isinstance(key, Turn) and not key.sources:
            return self._set_each(key, lambda column: new(column, value))
        if isinstance(key, list):
            values = (
                [value.column(name) for name in value.known]
                if isinstance(value, DataFrame) and not value.relation.open
                else value
            )
            if not isinstance(values, list | tuple):
                values = [
                    value
                    if is_plain(value) or isinstance(value, Unknown)
                    else Unknown("a split into columns", value)
                ] * len(key)
            pairs = list(zip(key, values, strict=True))
        else:
            pairs = [(key, value)]
        items = {name: new(self.relation.if_present(checked_name(name)), given) for name, given in pairs}
        return self.become(self.having(self.relation.assign(items)))

    def _set_each(self, name: Turn, new: Callable[[Expr], Expr]) -> None:
        """`df[name] = f(df[name])` leaves each column made from itself, whichever are meant."""

        def change(column: Expr) -> Expr:
            made = new(column).mapped(
                lambda part: column if getattr(part, "expr", 0) is name.stand_in else part
            )
            if any(isinstance(part, Bound) for part in made.parts):
                made = unknown("the columns that a loop sets are chosen when the Python runs", made)
            return case([(name, made)], column)

        self.become(self.having(self.relation.map_all(change, self.index)))

    def set_attribute(self, name: str, value: Any) -> None:
        if name == "index":
            self.become(self.invoke("set_index", value))
        elif name != "columns":
            self.set_item(name, value)
        elif isinstance(value, ColumnNames):
            pass
        elif self.relation.open and is_plain(value):
            cause = Unknown("a renaming of columns by position", value, self)
            items = {name: ref(name) for name in self.index} | {name: marked(cause) for name in value}
            self.become(self.having(self.relation.select(items)))
        elif not is_plain(value):
            self.become(
                self.having(self.relation.with_unknown_columns(Unknown("a renaming of columns", value)))
            )
        else:
            self.become(
                self.having(self.relation.rename(dict(zip(self.known, value, strict=True))), levels={})
            )


class Locator(Value):
    """`loc` and `at`."""

    def __init__(self, frame: DataFrame) -> None:
        self.frame = frame

    def item(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, _ALL)
        if isinstance(rows, slice) and rows != _ALL:
            rows = Unknown("a range of labels", rows)
        picked = self.frame.rows(rows)
        if isinstance(columns, slice | Column) and columns != _ALL:
            columns = [Unknown("[]", columns)]
        return picked if columns == _ALL else picked.item(columns)

    def set_item(self, key: Any, value: Any) -> None:
        rows, columns = key
        if rows != _ALL and not isinstance(rows, Column | Function):
            rows = Unknown("a choice of rows", rows, self.frame)
        self.frame.set_item(columns, value, rows)

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        return self.frame.not_understood(name, args, kwargs)


class Positions(Locator):
    """`iloc` and `iat`."""

    def item(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, _ALL)
        if not isinstance(rows, slice):
            raise NotUnderstood
        picked, relation = self.frame, self.frame.relation
        if rows.start or rows.step:
            kept = sql("py_slice(ROW_NUMBER(){over}, {0})", [rows.start, rows.stop, rows.step])
            picked = picked.having(relation.filter(kept))
        elif rows != _ALL:
            picked = picked.having(relation.limit(rows.stop))
        return picked.snapshot() if columns == _ALL else picked.item(picked.known[columns])

    def set_item(self, key: Any, value: Any) -> None:
        super().set_item((key[0], self.frame.known[key[1]]), value)


def frame_of(value: Any) -> DataFrame:
    if isinstance(value, Series):
        name = "0" if value.name is None or value.name in value.index else value.name
        return DataFrame(value.table(name), value.index)
    return value if isinstance(value, DataFrame) else DataFrame(relation_of(value))


def as_list(names: Any) -> list[Any]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


@DataFrame.getter("index")
def _index(own: DataFrame | Series) -> Any:
    if len(own.index) == 1:
        return Series.of(own.relation, own.index[0], own.index)
    return Unknown("index", own.index, own.index and own)


Series.getters["index"] = _index
DataFrame.getters |= {
    "loc": Locator,
    "at": Locator,
    "iloc": Positions,
    "iat": Positions,
    "columns": DataFrame.names,
    "values": DataFrame.snapshot,
    "empty": lambda _: False,
    "shape": lambda own: (row_count(own), Unknown("shape")),
}
DataFrame.methods["handed to"] = DataFrame.perhaps_changed
