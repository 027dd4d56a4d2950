"""What one operator or function does when an operand has another type."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlglot import exp

from graph.impact.coercion import (
    Clash,
    Sort,
    common_type,
    is_whole,
    loses_detail,
    same_type,
    sort_of,
    tolerates,
    written_alike,
)
from graph.impact.deltas import Retype
from graph.impact.results import Effect
from graph.sql import Family, function_name, parse_type, traits, trees, type_name


class Operand(NamedTuple):
    old: str
    new: str
    retyped: bool = False
    quoted: str | None = None
    """The text of a string literal, which takes on whatever type it meets."""


Report = Callable[[Effect, str], None]

_INDIFFERENT = (exp.Count, exp.ApproxDistinct, exp.Is, exp.Exists, exp.Grouping)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_INEQUALITIES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv, exp.SafeDivide)
_PICKS = (
    exp.AnyValue,
    exp.First,
    exp.Last,
    exp.FirstValue,
    exp.LastValue,
    exp.NthValue,
    exp.Lag,
    exp.Lead,
    exp.Mode,
)
_KEEP_NUMBER = (exp.Abs, exp.Neg, exp.Round, exp.Floor, exp.Ceil)
_GIVE_FLOAT = (
    exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr, exp.Ln,
    exp.Log, exp.Exp, exp.Sqrt, exp.Pow, exp.Sign,
)  # fmt: skip
_ON_TEXT = (
    exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Left, exp.Right, exp.Like, exp.ILike,
    exp.Replace, exp.RegexpLike, exp.RegexpReplace, exp.RegexpExtract, exp.SplitPart, exp.Split, exp.Pad,
    exp.StartsWith, exp.EndsWith, exp.StrPosition, exp.MD5, exp.Initcap, exp.Reverse, exp.StrToTime,
)  # fmt: skip
_ON_TIME = (
    exp.Year, exp.Month, exp.Day, exp.Quarter, exp.Week, exp.DayOfWeek, exp.DayOfMonth, exp.DayOfYear,
    exp.Extract, exp.DateTrunc, exp.TimestampTrunc, exp.DateDiff, exp.TimeToStr, exp.LastDay, exp.DateAdd,
    exp.DateSub,
)  # fmt: skip
_ON_TIME_BY_NAME = ("date_part", "datepart", "dayname", "monthname", "age")
_SPELL_OUT = (exp.DPipe, exp.Concat, exp.ConcatWs, exp.GroupConcat)
"""Text that is no number counts as 0."""
_ON_TRUTH = (exp.And, exp.Or, exp.Not, exp.Where)


class Operators:
    """Each method reports what raises or differs, and gives the result's types if they differ."""

    def __init__(self, dialect: str, report: Report) -> None:
        self.dialect = dialect
        self.report = report

    def apply(self, node: exp.Expr, operand: Callable[[exp.Expr], Operand]) -> Retype | None:
        if isinstance(node, _INDIFFERENT):
            return None
        if cast := trees.cast_parts(node):
            self.cast(operand(cast[0]), type_name(cast[1], self.dialect))
            return None
        if choice := trees.choices(node):
            return self._case(node, *([operand(each) for each in part] for part in choice))
        given = [
            operand(each) for each in node.iter_expressions() if not isinstance(each, (exp.Var, exp.Null))
        ]
        name = f"{function_name(node)}()" if isinstance(node, exp.Func) else node.key.upper()
        if isinstance(node, (*_EQUALITIES, *_INEQUALITIES)):
            # DuckDB converts for `=` and for a list, but not for IN with a subquery.
            self.compare(
                given, ordered=isinstance(node, _INEQUALITIES), strictly=bool(node.args.get("query"))
            )
        elif isinstance(node, _ARITHMETIC):
            return self._arithmetic(node, *given[:2])
        elif isinstance(node, _ON_TRUTH):
            self.test(given)
        elif isinstance(node, _SPELL_OUT):
            self._spell_out(given)
        elif isinstance(node, _ON_TEXT):
            self._need(Sort.TEXT, given[:1], name)
            self._need(Sort.NUMBER, [each for each in given[1:] if self._was(each) is Sort.NUMBER], name)
        elif isinstance(node, _ON_TIME) or trees.call_name(node) in _ON_TIME_BY_NAME:
            self._need(Sort.TIME, [each for each in given if self._was(each) is not Sort.NUMBER], name)
        elif isinstance(node, (exp.Date, exp.TsOrDsToDate)):
            self.cast(given[0], "date")
        else:
            return self._function(node, given, name)
        return None

    def compare(self, given: Sequence[Operand], ordered: bool = False, strictly: bool = False) -> None:
        clash = Clash.INEQUALITY if ordered or strictly else Clash.EQUALITY
        typed = [each for each in given if each.quoted is None]
        if not self._meet(typed, clash, "compares"):
            return
        changed = next((each for each in typed if each.retyped), None)
        if changed and self._is(changed) is Sort.NUMBER is not self._was(changed):
            words = [each.quoted for each in given if each.quoted is not None and not _is_number(each.quoted)]
            if words:
                self.report(
                    Effect.SILENT if traits(self.dialect).bad_number_is_zero else Effect.LOUD,
                    f"compares a number with '{words[0]}'",
                )
        if (
            changed
            and self._is(changed) is Sort.TEXT
            and any(loses_detail(changed.old, each.new, self.dialect) for each in typed)
            and traits(self.dialect).text_compares_as_other_type
        ):
            self.report(Effect.SILENT, "compares after rounding it to the other side's type")
        # Text beside a number is converted back, so only values of one sort compare in a new way.
        if changed and ordered and len({self._is(each) for each in typed}) == 1:
            self.order(changed, "compares")

    def pair(self, one: Operand, other: Operand) -> None:
        """Checks a join of two unrelated columns, whose values cannot be expected to convert."""
        sorts = {self._is(one), self._is(other)}
        if len(sorts - {Sort.UNKNOWN}) == 2 and not traits(self.dialect).bad_number_is_zero:
            self.report(Effect.LOUD, f"now joins {self._is(one)} to {self._is(other)}")

    def order(self, each: Operand, verb: str = "sorts") -> None:
        """Reports a change of sort order. Dates written in ISO form, and booleans, sort as they did."""
        sorts = {self._was(each), self._is(each)}
        if not each.retyped or self._same_sort(each):
            return
        if sorts == {Sort.NUMBER, Sort.TEXT}:
            self.report(
                Effect.SILENT, f"now {verb} as {self._is(each)}, and '9' comes after '10' only as text"
            )
        elif Sort.UNKNOWN in sorts and (Sort.TEXT in sorts or self._is(each) is Sort.UNKNOWN):
            self.report(Effect.UNKNOWN, f"{verb} values whose order may change with their type")

    def test(self, given: Sequence[Operand]) -> None:
        self._need(Sort.TRUTH, given, "a condition", Clash.CONDITION)

    def choose(self, given: Sequence[Operand], clash: Clash = Clash.CHOICE) -> Retype | None:
        typed = [each for each in given if each.quoted is None]
        if not self._meet(typed, clash, "stacks" if clash is Clash.UNION else "chooses between"):
            return None
        if len(typed) < len(given):
            self.compare([typed[0], *(each for each in given if each.quoted is not None)])
        if any(self._is(each) is Sort.TEXT for each in typed):
            self._spell_out(typed)
        return self._widest(typed)

    def cast(self, given: Operand, to: str) -> None:
        wanted = sort_of(to, self.dialect)
        if wanted is Sort.TEXT:
            self._spell_out([given])
        elif Sort.UNKNOWN in (wanted, self._is(given)) or self._is(given) not in (
            wanted,
            Sort.TEXT,
            self._was(given),
        ):
            self.report(Effect.UNKNOWN, f"casts to {to}, which may not work as it did")
        elif (
            traits(self.dialect).integer_cast_refuses_fraction
            and self._is(given) is Sort.TEXT
            and is_whole(to, self.dialect)
            and parse_type(given.old, self.dialect).family is Family.DECIMAL
        ):
            self.report(Effect.LOUD, f"casts text with a decimal point to {to}")
        elif is_whole(to, self.dialect) and self._rounds_otherwise(given):
            self.report(Effect.SILENT, f"casts to {to}, and only a float rounds a half to the even side")

    def assign(self, given: Operand, to: str) -> None:
        """Checks a value that is written into a column that keeps its type."""
        wanted = sort_of(to, self.dialect)
        if wanted is Sort.TEXT or self._need(wanted, [given], f"a column of type {to}", Clash.ASSIGNMENT):
            self.cast(given, to)

    def _case(self, node: exp.Expr, tests: list[Operand], results: list[Operand]) -> Retype | None:
        if isinstance(node, exp.DecodeCase) or (isinstance(node, exp.Case) and node.this):
            self.compare(tests)
        else:
            self.test(tests)
        return self.choose([each for each in results if each.old != "null"])

    def _function(self, node: exp.Expr, given: list[Operand], name: str) -> Retype | None:
        first = given[0]
        if isinstance(node, (exp.Coalesce, exp.Greatest, exp.Least)):
            if not isinstance(node, exp.Coalesce):
                self.compare(given, ordered=True)
            return self.choose(given)
        if isinstance(node, (exp.Sum, *_KEEP_NUMBER, *_GIVE_FLOAT)):
            return self._on_numbers(node, given, name)
        if isinstance(node, exp.Nullif):
            self.compare(given)
        elif isinstance(node, (exp.Min, exp.Max, exp.Median)):
            self.order(first, f"takes {name}")
        elif isinstance(node, (exp.ArgMax, exp.ArgMin)):
            self.order(given[1], f"takes {name}")
        elif isinstance(node, (exp.ArrayAgg, exp.JSONKeyValue, exp.PropertyEQ)):
            self.report(Effect.SILENT, "packs values of another type into an array, a struct or a document")
            return None
        elif not isinstance(node, _PICKS):
            if any(each.retyped and not self._same_family(each) for each in given):
                self.report(Effect.UNKNOWN, f"uses {name}, and how that takes the new type is not known")
            return None
        return self._widest([first])

    def _on_numbers(self, node: exp.Expr, given: list[Operand], name: str) -> Retype | None:
        first = given[0]
        if not self._need(Sort.NUMBER, given, name) or not first.retyped:
            return None
        is_float = parse_type(first.new, self.dialect).family is Family.FLOAT
        if (
            isinstance(node, exp.Round)
            and len(given) > 1
            and is_float
            and traits(self.dialect).round_needs_numeric
        ):
            self.report(
                Effect.LOUD, "rounds a float to a number of digits, which Postgres does only for numeric"
            )
        if isinstance(node, exp.Avg) and traits(self.dialect).integer_average:
            self._divide([first])
        if (
            isinstance(node, exp.Avg)
            and not traits(self.dialect).division_gives_double
            and Family.FLOAT in (parse_type(each, self.dialect).family for each in first[:2])
        ):
            return self._widest([first])
        if isinstance(node, _GIVE_FLOAT) or (isinstance(node, exp.Sum) and self._same_family(first)):
            return None
        return self._widest([first])

    def _arithmetic(self, node: exp.Expr, left: Operand, right: Operand) -> Retype | None:
        given = [each for each in (left, right) if each.quoted is None]
        if "interval" in (left.old, right.old) or Sort.TIME in (self._was(left), self._was(right)):
            return self._on_times(given)
        if not self._need(Sort.NUMBER, given, "arithmetic"):
            return None
        cuts = node.args.get("typed") or (
            isinstance(node, exp.IntDiv) and traits(self.dialect).division_gives_double
        )
        if cuts:
            self._divide(given)
        elif isinstance(node, (exp.Div, exp.SafeDivide, exp.IntDiv)):
            return None
        return self._widest(given)

    def _on_times(self, given: list[Operand]) -> Retype | None:
        times = [each for each in given if each.old != "interval" and self._was(each) is not Sort.NUMBER]
        days = [each for each in given if self._was(each) is Sort.NUMBER]
        if not self._need(Sort.TIME, times, "date arithmetic") or not self._need(
            Sort.NUMBER, days, "date arithmetic"
        ):
            return None
        if days and not all(self._same_family(each) for each in given if each.retyped):
            is_strict = traits(self.dialect).date_plus_needs_integer
            self.report(
                Effect.LOUD if is_strict else Effect.UNKNOWN,
                "adds days as a plain number, which needs a date and an integer",
            )
        elif len(times) == 2 and (result := self._widest(times)) and "date" in map(str.lower, result):
            self.report(Effect.SILENT, "subtracts, which gives days for dates and an interval for timestamps")
        return None

    def _divide(self, given: Sequence[Operand]) -> None:
        """Checks a division in which the quotient of two integers is an integer."""
        before, after = ([getattr(each, side) for each in given] for side in ("old", "new"))
        was, now = (all(is_whole(name, self.dialect) for name in names) for names in (before, after))
        if was != now and all(before + after):
            self.report(
                Effect.SILENT, f"divides, and the quotient now {'loses' if now else 'keeps'} its fraction"
            )
        elif not all(before + after) and not all(self._same_family(each) for each in given if each.retyped):
            self.report(Effect.UNKNOWN, "divides, and whether the quotient keeps its fraction may change")

    def _spell_out(self, given: Sequence[Operand]) -> None:
        for each in (
            each for each in given if each.retyped and not written_alike(each.old, each.new, self.dialect)
        ):
            is_known = Sort.UNKNOWN not in (self._was(each), self._is(each))
            self.report(
                Effect.SILENT if is_known else Effect.UNKNOWN,
                "writes the value out as text, which reads differently in the new type",
            )

    def _need(self, wanted: Sort, given: Sequence[Operand], user: str, clash: Clash = Clash.ARGUMENT) -> bool:
        """Whether the operands are still of the sort that the operation needs."""
        for each in given:
            now = self._is(each)
            if not each.retyped or now is wanted or now is self._was(each) is not Sort.UNKNOWN:
                continue
            counts = now is Sort.TRUTH and wanted is Sort.NUMBER  # Some functions take true as 1.
            tolerated = None if now is Sort.UNKNOWN or counts else tolerates(self.dialect, clash)
            if tolerated and clash is not Clash.ARGUMENT:
                continue
            if tolerated:
                self.report(Effect.SILENT, f"gives {now} to {user}, which converts it unasked")
            else:
                self.report(
                    Effect.UNKNOWN if tolerated is None else Effect.LOUD,
                    f"gives {now} to {user}, which needs {wanted}",
                )
            return False
        return True

    def _meet(self, given: Sequence[Operand], clash: Clash, verb: str) -> bool:
        """Whether they still go together. Those that did not before are taken to be tolerated."""
        changed = next((each for each in given if each.retyped and not self._same_sort(each)), None)
        if changed is None or len(given) < 2:
            return True
        if len({self._was(each) for each in given} - {Sort.UNKNOWN}) > 1:
            return True
        # What met the old type without trouble is of its sort.
        sorts = [self._is(each) if each.retyped or each.new else self._was(changed) for each in given]
        other = next((each for each in sorts if each is not self._is(changed)), None)
        if other is None and Sort.UNKNOWN not in sorts:
            return True
        tolerated = tolerates(self.dialect, clash)
        if not tolerated and (Sort.UNKNOWN in sorts or {*sorts} == {Sort.NUMBER, Sort.TRUTH}):
            tolerated = None
        if not tolerated:
            self.report(
                Effect.UNKNOWN if tolerated is None else Effect.LOUD,
                f"{verb} {self._is(changed)} and {other or Sort.UNKNOWN}",
            )
        return bool(tolerated)

    def _widest(self, given: Sequence[Operand]) -> Retype | None:
        changed = next((each for each in given if each.retyped), None)
        if changed is None:
            return None
        known = [each for each in given if each.retyped or each.old]
        old = common_type([each.old for each in known], self.dialect)
        new = common_type([each.new for each in known], self.dialect)
        return None if same_type(old, new, self.dialect) else Retype(old, new)

    def _rounds_otherwise(self, each: Operand) -> bool:
        families = {parse_type(name, self.dialect).family for name in (each.old, each.new)}
        return len(families) == 2 and Family.FLOAT in families and Family.INTEGER not in families

    def _was(self, each: Operand) -> Sort:
        return sort_of(each.old, self.dialect)

    def _is(self, each: Operand) -> Sort:
        return sort_of(each.new, self.dialect)

    def _same_sort(self, each: Operand) -> bool:
        return self._was(each) is self._is(each) is not Sort.UNKNOWN

    def _same_family(self, each: Operand) -> bool:
        return (
            self._same_sort(each)
            and parse_type(each.old, self.dialect).family is parse_type(each.new, self.dialect).family
        )


def _is_number(text: str) -> bool:
    return text.strip().lstrip("+-").replace(".", "", 1).isdecimal()
