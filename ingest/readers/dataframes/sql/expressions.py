"""Pieces of SQL that remember their line of Python."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from string import Formatter
from typing import Any

from graph.core.sql_types import OPTIONAL_FUNCTION, UNKNOWN_FUNCTION
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import HOLE, SCALARS, Choice, Unknown, Value

MOST_PARTS = 20_000
"""Of one expression."""

RUN_TIME_FUNCTION = "python_value"
"""Stands for a value that holds no data and is only known at run time, such as an argument."""


@dataclass(frozen=True)
class Text:
    sql: str
    line: int


@dataclass(frozen=True)
class Ref:
    """A column. `side` is its table's alias: `t` is the frame at hand."""

    name: str
    line: int
    side: str = "t"
    origin: Any = None


@dataclass(frozen=True)
class Slot:
    """Follows a call that is an aggregate or a window, by where the expression comes to be used."""

    kind: str
    """`agg`; `over`, a window in the rows' order; `whole`, one in no order; `order`, within a call."""
    line: int
    frame: str = ""
    partition: tuple[Expr, ...] = ()
    order: tuple[Expr, ...] | None = None


@dataclass(frozen=True)
class Bound:
    """An expression as it is on the rows of one relation, wherever it is used later."""

    relation: Any
    expr: Expr


@dataclass(frozen=True, eq=False)
class Expr(Value):
    parts: tuple[Any, ...]
    """Of `Text`, `Ref`, `Slot`, `Bound`, and relations, which stand for their names."""

    def __post_init__(self) -> None:
        active().spend(len(self.parts) // 20)
        if len(self.parts) > MOST_PARTS:
            raise NotUnderstood

    def contents(self) -> Any:
        return ()

    def merged(self, condition: Any, other: Any) -> Any:
        return expr_of(Choice(condition, self, other))

    def mapped(self, change: Callable[[Any], Any]) -> Expr:
        """`change` gives a part or an expression for each part, those of windows' keys too."""
        parts: list[Any] = []
        for part in self.parts:
            if isinstance(part, Slot):
                order = part.order and tuple(each.mapped(change) for each in part.order)
                part = replace(
                    part, partition=tuple(each.mapped(change) for each in part.partition), order=order
                )
            new = change(part)
            parts += new.parts if isinstance(new, Expr) else [new]
        return Expr(tuple(parts))

    def walk(self) -> Iterator[Any]:
        for part in self.parts:
            yield part
            if isinstance(part, Slot):
                for key in (*part.partition, *(part.order or ())):
                    yield from key.walk()

    @property
    def reads(self) -> set[str]:
        return {each.name for each in self.walk() if isinstance(each, Ref) and each.side == "t"}

    @property
    def name(self) -> str | None:
        """Of the column, if it is nothing more."""
        return self.parts[0].name if len(self.parts) == 1 and isinstance(self.parts[0], Ref) else None

    @property
    def words(self) -> list[str]:
        """What it says, without its lines."""
        return [getattr(part, key, "") for part in self.walk() for key in ("sql", "name", "kind", "frame")]

    def has(self, *kinds: str) -> bool:
        return any(isinstance(each, Slot) and each.kind in kinds for each in self.parts)

    @property
    def is_windowed(self) -> bool:
        return self.has("agg", "over", "whole")

    @property
    def is_marked(self) -> bool:
        return any(isinstance(each, Text) and each.sql.startswith(UNKNOWN_FUNCTION) for each in self.parts)

    @property
    def is_folded(self) -> bool:
        """It gives one value for a group: it has an aggregate, and no column outside one."""
        depth, covered = 0, []
        for part in reversed(self.parts):
            if isinstance(part, Slot) and part.kind == "agg":
                covered.append(depth)
            elif isinstance(part, Ref | Bound) and not covered:
                return False
            elif isinstance(part, Text) and not part.sql.startswith(("'", '"')):
                for bracket in reversed(re.findall("[()]", part.sql)):
                    depth += 1 if bracket == ")" else -1
                    covered = [each for each in covered if each < depth]
        return self.has("agg")

    def over(
        self, partition: Sequence[Expr] = (), order: Sequence[Any] | None = None, frame: str = ""
    ) -> Expr:
        """With its aggregates made windows, and those partitioned. `order` has keys or expressions."""
        keys = None if order is None else tuple(each.sql if isinstance(each, Key) else each for each in order)

        def fill(part: Any) -> Any:
            if not isinstance(part, Slot):
                return part
            if part.kind == "agg":
                part = replace(part, kind="over" if keys or frame else "whole")
            return replace(
                part,
                partition=(*partition, *part.partition),
                order=keys if part.order is None else part.order,
                frame=part.frame or frame,
            )

        return Expr(tuple(map(fill, self.parts)))

    def ordered(self, order: Sequence[Expr]) -> Expr:
        """With the order of the rows, wherever that matters and is not given."""

        def fill(part: Any) -> Any:
            is_open = isinstance(part, Slot) and part.kind in ("over", "order") and part.order is None
            return replace(part, order=tuple(order)) if is_open else part

        return Expr(tuple(map(fill, self.parts))) if order else self

    def on_side(self, side: str) -> Expr:
        return self.mapped(
            lambda part: replace(part, side=side) if isinstance(part, Ref) and part.side == "t" else part
        )


@dataclass(frozen=True)
class Key:
    """To sort by."""

    expr: Expr
    descending: bool = False

    @property
    def sql(self) -> Expr:
        return sql("{0} DESC", self.expr) if self.descending else self.expr


_fields = cache(lambda template: tuple(Formatter().parse(template)))


def sql(template: str, /, *args: Any, **named: Any) -> Expr:
    """Fills a template with expressions, relations or Python's values. `{agg}` and the like are slots."""
    line = active().line
    parts: list[Any] = []
    for text, field, frame, _ in _fields(template):
        parts += [Text(text, line)] if text else []
        if field in ("agg", "over", "whole", "order"):
            parts.append(Slot(field, line, frame or ""))
        elif field is not None:
            value = args[int(field)] if field.isdigit() else named[field]
            parts += [value] if hasattr(value, "body") and hasattr(value, "open") else expr_of(value).parts
    return Expr(tuple(parts))


def raw(text: str, line: int = 0) -> Expr:
    return Expr((Text(text, line or active().line),))


def checked_name(name: Any) -> str:
    if not isinstance(name, str | int) or name in ("", "*") or HOLE.search(str(name)):
        raise NotUnderstood
    return name if isinstance(name, str) else str(name)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def ref(name: Any, origin: Any = None, side: str = "t") -> Expr:
    return Expr((Ref(checked_name(name), active().line, side, origin),))


def optional(name: str) -> Expr:
    return sql(OPTIONAL_FUNCTION + "({0})", ref(name, origin=OPTIONAL_FUNCTION))


def aliased(expr: Expr, name: str) -> Expr:
    return expr if expr.name == name else sql("{0} AS {1}", expr, raw(quoted(checked_name(name))))


def listed(values: Iterable[Any], between: str = ", ") -> Expr:
    parts: list[Any] = []
    for value in values:
        parts += [Text(between, 0)] if parts else []
        parts += expr_of(value).parts
    return Expr(tuple(parts))


def aggregate(call: Expr) -> Expr:
    return sql("{0}{agg}", call)


def window(call: Expr, frame: str = "") -> Expr:
    return Expr((*call.parts, Slot("over", active().line, frame)))


def unknown(why: str, *inputs: Any) -> Expr:
    return sql(UNKNOWN_FUNCTION + "({0})", listed([why, *inputs]))


def not_understood(label: str) -> str:
    return f"{'a subscript' if label == '[]' else label} in the Python is not understood"


def expr_of(value: Any) -> Expr:
    """Any value as SQL. A string is a literal."""
    if isinstance(value, Expr):
        return value
    active().spend()
    if isinstance(value, Choice) and Unknown("if", value).sources:
        return sql("CASE WHEN {0} THEN {1} ELSE {2} END", value.condition, value.then, value.otherwise)
    if isinstance(value, list | tuple):
        return sql("[{0}]", listed(value))
    if isinstance(value, SCALARS) and not (isinstance(value, str) and HOLE.search(value)):
        return raw(_literal(value))
    if isinstance(value, Value) and value.holds_data:
        return value.expr  # type: ignore[attr-defined]
    made = value if isinstance(value, Unknown) else Unknown("a value", value)
    if made.sources:
        return unknown(not_understood(made.label), made.digest, *made.sources)
    clock = [raw("CURRENT_TIMESTAMP")] if made.reads_clock else []
    return sql(RUN_TIME_FUNCTION + "({0})", listed([made.digest, *clock]))


literal = expr_of


def _literal(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "NULL"
    if isinstance(value, float) and math.isinf(value):
        return f"CAST('{value}' AS DOUBLE)"
    if isinstance(value, int | float | Decimal):
        return f"({value})" if value < 0 else str(value).upper()
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    if isinstance(value, timedelta):
        is_days = value == timedelta(value.days)
        return f"INTERVAL '{value.days}' DAY" if is_days else f"INTERVAL '{value.total_seconds()}' SECOND"
    return "'" + str(value).replace("'", "''") + "'"
