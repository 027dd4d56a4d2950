"""A stage's clauses as SQL expressions: references, filters and custom expressions."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlglot import ErrorLevel, exp

from graph.sql import unset_filter
from ingest.readers.metabase import temporal
from ingest.readers.metabase.functions import FUNCTIONS, Function, negated
from ingest.readers.metabase.library import Library
from ingest.readers.metabase.mbql import REFERENCES, Clause
from ingest.readers.metabase.scope import Column, Found, Scope
from ingest.readers.shared import sql_times
from ingest.readers.shared.sql_trees import binary, commented, is_null, literal, operand, ratio, unknown
from ingest.readers.shared.tiles import CannotLower

MAX_CLAUSES = 20_000
"""In one stage, with its custom columns, segments and metrics written out."""

UNSET_FILTER = "walkback/unset-filter"
"""A filter that a viewer may set. It names its column and keeps every row."""

Handler = Callable[[Clause], exp.Expr]

_ORDERINGS: dict[str, type[exp.Expr]] = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_PATTERNS = {"contains": "%{}%", "does-not-contain": "%{}%", "starts-with": "{}%", "ends-with": "%{}"}
_USUAL_BINS = 8
_ROUND_WIDTHS = (1, 1.25, 2, 2.5, 5, 10)


class Expressions:
    def __init__(self, scope: Scope, library: Library, custom: Mapping[str, Any]) -> None:
        self.scope = scope
        self.library = library
        self.custom = dict(custom)
        self._expanding: list[str] = []
        self._clauses = 0
        self.handlers: dict[str, Handler] = {
            **dict.fromkeys(REFERENCES, lambda clause: self.reference(clause)[0]),
            **dict.fromkeys(("=", "in", "!=", "not-in"), self._equality),
            **dict.fromkeys((*_ORDERINGS, "between"), self._ordering),
            **dict.fromkeys(_PATTERNS, self._text_match),
            **dict.fromkeys(("+", "-"), self._sum),
            **dict.fromkeys(("is-empty", "not-empty"), self._emptiness),
            **dict.fromkeys(("time-interval", "relative-time-interval"), self._interval),
            "during": self._during,
            "segment": self._segment,
            "datetime": self._datetime,
            "value": lambda clause: self.lower(clause.args[0]),
            "time": lambda clause: exp.cast(literal(clause.args[0]), "time"),
            "relative-datetime": lambda clause: temporal.relative(*clause.args),
            "absolute-datetime": self._absolute,
            UNSET_FILTER: self._unset_filter,
        }

    def lower(self, clause: Any) -> exp.Expr:
        if not isinstance(clause, Clause):
            return literal(clause)
        self._clauses += 1
        if self._clauses > MAX_CLAUSES:
            raise CannotLower(f"its expressions expand to over {MAX_CLAUSES:,} clauses")
        try:
            if handler := self.handlers.get(clause.operator):
                return handler(clause)
            if function := FUNCTIONS.get(clause.operator):
                if not _survives(function, clause, self.scope.dialect):
                    why = f"Metabase's {clause.operator!r} has no equal in this database's SQL"
                    return unknown(why, self._inputs(clause))
                return function(*map(self.lower, clause.args))
        except (TypeError, ValueError, IndexError):
            # The operator is known, but not with these arguments.
            if clause.operator in REFERENCES:
                return unknown(f"a Metabase {clause.operator} reference is malformed")
        return unknown(f"Metabase's {clause.operator!r} is not understood", self._inputs(clause))

    def reference(self, clause: Any, usual_unit: str | None = None) -> Found:
        """A column as the reference asks for it. `usual_unit` is for a timestamp that names no unit."""
        if not isinstance(clause, Clause) or clause.operator not in REFERENCES:
            return self.lower(clause), Column("expression")
        value, column = (
            self._custom_column(clause) if clause.operator == "expression" else self.scope.find(clause)
        )
        unit = clause.options.get("temporal-unit")
        if unit is None and column.unit is None and "DateTime" in _type_of(clause, column):
            unit = usual_unit
        if unit and unit != column.unit:
            value, column = sql_times.bucket(value, unit), replace(column, unit=unit)
        if binning := clause.options.get("binning"):
            value = _binned(value, binning, column)
        return value, column

    @contextmanager
    def expanding(self, what: str, custom: Mapping[str, Any] | None = None) -> Iterator[None]:
        """While a definition is written out. Its own custom columns hide the stage's."""
        if what in self._expanding:
            raise CannotLower(f"{what} is defined by way of itself")
        outer = self.custom
        self._expanding.append(what)
        self.custom = {**outer, **(custom or {})}
        try:
            yield
        finally:
            self._expanding.pop()
            self.custom = outer

    def _inputs(self, clause: Clause) -> list[exp.Expr]:
        return [self.lower(each) for each in clause.args if isinstance(each, Clause)]

    def _custom_column(self, clause: Clause) -> Found:
        name = str(clause.args[0])
        if name not in self.custom:
            return self.scope.find(Clause("field", (name,)))
        with self.expanding(f"the custom column {name!r}"):
            return self.lower(self.custom[name]), Column(name)

    def _compared(self, clause: Clause) -> list[exp.Expr]:
        """Both sides in the same unit, so that "on 21 March" takes in the whole day."""
        subject, *others = clause.args
        days = all(isinstance(each, str) and temporal.DATE_ONLY.fullmatch(each) for each in others)
        value, column = self.reference(subject, "day" if days else None)
        unit = column.unit if column.unit in sql_times.TRUNCATIONS else None
        return [value] + [
            sql_times.bucket(temporal.moment(each), unit)
            if unit and isinstance(each, str)
            else self.lower(each)
            for each in others
        ]

    def _equality(self, clause: Clause) -> exp.Expr:
        value, first, *rest = self._compared(clause)
        options = [each for each in (first, *rest) if not isinstance(each, exp.Null)]
        has_null, negative = len(options) <= len(rest), clause.operator in ("!=", "not-in")
        if not options:
            return exp.Not(this=is_null(value)) if negative else is_null(value)
        if len(options) == 1:
            test = binary(exp.NEQ if negative else exp.EQ, value, options[0])
        else:
            test = exp.In(this=operand(value), expressions=options)
            test = exp.Not(this=test) if negative else test
        # In Metabase, "is not" keeps the rows that have no value.
        return exp.or_(test, is_null(value)) if negative != has_null else test

    def _ordering(self, clause: Clause) -> exp.Expr:
        if clause.operator == "between":
            value, low, high = map(operand, self._compared(clause))
            return exp.Between(this=value, low=low, high=high)
        return binary(_ORDERINGS[clause.operator], *self._compared(clause))

    def _text_match(self, clause: Clause) -> exp.Expr:
        subject, *parts = clause.args
        value, shape = self.lower(subject), _PATTERNS[clause.operator]
        # SQL Server has no ILIKE, and its usual collations ignore case anyway.
        ignores_case = clause.options.get("case-sensitive") is False and self.scope.dialect != "tsql"
        like = exp.ILike if ignores_case else exp.Like
        tests: list[exp.Expr] = []
        for part in parts:
            if not isinstance(part, str):
                before, after = ([literal(mark)] if mark else [] for mark in shape.split("{}"))
                tests.append(
                    binary(like, value.copy(), exp.Concat(expressions=[*before, self.lower(part), *after]))
                )
            elif re.search(r"[%_\\]", part):
                test = binary(like, value.copy(), literal(shape.format(re.sub("([%_!])", r"!\1", part))))
                tests.append(exp.Escape(this=test, expression=literal("!")))
            else:
                tests.append(binary(like, value.copy(), literal(shape.format(part))))
        found = exp.or_(*tests)
        return exp.or_(exp.not_(found), is_null(value)) if clause.operator == "does-not-contain" else found

    def _emptiness(self, clause: Clause) -> exp.Expr:
        (subject,) = clause.args
        value, column = self.reference(subject)
        kind = _type_of(subject, column)
        # Only text can be an empty string.
        return FUNCTIONS[
            clause.operator.replace("empty", "null") if kind and "Text" not in kind else clause.operator
        ](value)

    def _sum(self, clause: Clause) -> exp.Expr:
        terms = sorted(clause.args, key=_is_interval)
        total, adding = self.lower(terms[0]), clause.operator == "+"
        for term in terms[1:]:
            if _is_interval(term):
                amount = self.lower(term.args[0])
                total = sql_times.shifted(total, amount if adding else negated(amount), term.args[1])
            else:
                total = binary(exp.Add if adding else exp.Sub, total, self.lower(term))
        return total

    def _interval(self, clause: Clause) -> exp.Expr:
        subject, steps, unit, *offset = clause.args
        value = self.lower(subject.without("temporal-unit") if isinstance(subject, Clause) else subject)
        shift, shift_unit = offset or (0, unit)
        return temporal.within(
            value, steps, unit, bool(clause.options.get("include-current")), (shift, shift_unit)
        )

    def _during(self, clause: Clause) -> exp.Expr:
        subject, when, unit = clause.args
        return binary(
            exp.EQ, sql_times.bucket(self.lower(subject), unit), sql_times.bucket(temporal.moment(when), unit)
        )

    def _absolute(self, clause: Clause) -> exp.Expr:
        when, *unit = clause.args
        value = exp.CurrentTimestamp() if when == "current" else temporal.moment(when)
        return sql_times.bucket(value, unit[0] if unit else None)

    def _datetime(self, clause: Clause) -> exp.Expr:
        value, *mode = clause.args
        return temporal.coerced(self.lower(value), str(mode[0] if mode else clause.options.get("mode")))

    def _segment(self, clause: Clause) -> exp.Expr:
        (key,) = clause.args
        if (segment := self.library.definition("segment", key)) is None:
            return unknown(f"segment {key} was not given; add the reply of /api/segment")
        with self.expanding(f"segment {key}"):
            return exp.and_(*map(self.lower, segment.stages[-1].filters))

    def _unset_filter(self, clause: Clause) -> exp.Expr:
        subject, label = clause.args
        return commented(unset_filter([is_null(self.lower(subject))]), label)


def _survives(function: Function, clause: Clause, dialect: str) -> bool:
    """Where a dialect lacks a function, sqlglot can write it without its columns."""
    stand_ins = {at: f"input_{at}_" for at, each in enumerate(clause.args) if isinstance(each, Clause)}
    args = (
        exp.column(stand_ins[at]) if at in stand_ins else literal(each) for at, each in enumerate(clause.args)
    )
    written = function(*args).sql(dialect, unsupported_level=ErrorLevel.IGNORE)
    return all(name in written for name in stand_ins.values())


def _is_interval(term: Any) -> bool:
    return isinstance(term, Clause) and term.operator == "interval"


def _type_of(reference: Any, column: Column) -> str:
    options = reference.options if isinstance(reference, Clause) else {}
    known = column.details.get("effective_type") or column.details.get("base_type")
    return str(known or options.get("effective-type") or options.get("base-type") or "")


def _binned(value: exp.Expr, binning: Mapping[str, Any], column: Column) -> exp.Expr:
    width = binning.get("bin-width")
    if not width:
        match column.details:
            case {
                "fingerprint": {
                    "type": {"type/Number": {"min": float() | int() as low, "max": float() | int() as high}}
                }
            } if high > low:
                width = _round_width((high - low) / (binning.get("num-bins") or _USUAL_BINS))
            case _:
                return commented(value, "in bins that Metabase sizes when it runs")
    return binary(exp.Mul, exp.Floor(this=ratio(value, literal(float(width)))), literal(float(width)))


def _round_width(least: float) -> float:
    scale = 10 ** math.floor(math.log10(least))
    return next(round(width * scale, 12) for width in _ROUND_WIDTHS if width * scale >= least)
