"""One explicit SELECT, cut off after each of its clauses, with a mark on the rows that are followed.

A mark is null on every other row. Copies of one row share a mark, so more rows than marks is a repeat.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from sqlglot import exp

from graph.compose.clauses import AFTER_THE_ROWS, MAY_MAKE_ROWS
from graph.compose.columns import conjuncts
from graph.compose.explicit import named, output
from graph.compose.steps import items, repoint

MARK = "walkback_mark"


class Clause(Enum):
    JOIN = auto()
    WHERE = auto()
    MEASURE = auto()
    """The condition within an aggregate: `sum(case when paid then amount end)`."""
    GROUP = auto()
    HAVING = auto()
    OUTPUTS = auto()
    """A function in the select list that can make several rows of one, or none."""
    QUALIFY = auto()
    DISTINCT = auto()
    DISTINCT_ON = auto()
    LIMIT = auto()


class Stage(NamedTuple):
    clause: Clause
    place: int = 0
    """For a join: that of its table among the select's."""


@dataclass
class Marked:
    select: exp.Select
    place: int
    """That of the table whose rows are followed."""
    every_row: exp.Table
    """That table, with marks."""
    own_rows: exp.Table
    """Only its marked rows."""
    counted_if: exp.Expr | None = None
    driver: tuple[int, exp.Table] | None = None
    """Where the row is only looked up: the place of the table whose rows count, and it with all marked."""

    @property
    def joins(self) -> list[exp.Join]:
        return list(self.select.args.get("joins") or ())

    @property
    def is_grouped(self) -> bool:
        args = self.select.args
        return bool(args.get("group") or args.get("having")) or any(map(totals_in, self.select.expressions))

    @property
    def is_row_by_row(self) -> bool:
        """Whether what becomes of a row does not depend on the other rows of its table."""
        has_window = any(each.parent_select is self.select for each in self.select.find_all(exp.Window))
        return not (self.is_grouped or has_window or any(map(self.select.args.get, AFTER_THE_ROWS)))

    def stages(self) -> Iterator[Stage]:
        args, distinct = self.select.args, self.select.args.get("distinct")
        yield from (Stage(Clause.JOIN, n) for n in range(max(self.place, 1), len(self.joins) + 1))
        makes_rows = args.get("laterals") or any(e.find(*MAY_MAKE_ROWS) for e in self.select.expressions)
        present = {
            Clause.WHERE: args.get("where"),
            Clause.MEASURE: self.counted_if,
            Clause.GROUP: self.is_grouped,
            Clause.HAVING: args.get("having"),
            Clause.OUTPUTS: makes_rows,
            Clause.QUALIFY: args.get("qualify"),
            Clause.DISTINCT: distinct and not distinct.args.get("on"),
            Clause.DISTINCT_ON: distinct and distinct.args.get("on"),
            Clause.LIMIT: args.get("limit") or args.get("offset"),
        }
        yield from (Stage(clause) for clause, is_there in present.items() if is_there)

    def tests(self, stage: Stage) -> list[exp.Expr]:
        if stage.clause is Clause.JOIN:
            return conjuncts(self.joins[stage.place - 1].args.get("on")) or self._tests_in_where(stage.place)
        if stage.clause is Clause.MEASURE:
            return conjuncts(self.counted_if)
        clause = self.select.args.get(stage.clause.name.lower())
        return conjuncts(clause.this) if isinstance(clause, (exp.Where, exp.Having, exp.Qualify)) else []

    def tables(self, last: int | None = None, only_own: bool = True) -> list[exp.Expr]:
        found = [each.copy() for each in items(self.select)]
        for place, table in [
            (self.place, self.own_rows if only_own else self.every_row),
            *filter(None, [self.driver]),
        ]:
            if isinstance(item := found[place], exp.Table):
                repoint(item, table)
        return found if last is None else found[: last + 1]

    def joined(self, last: int | None = None, only_own: bool = True) -> exp.Select:
        """FROM and the joins up to a place, with no outputs."""
        first, *others = self.tables(last, only_own)
        select = exp.Select(from_=exp.From(this=first))
        for place, (join, table) in enumerate(zip(self.joins, others, strict=False), 1):
            join = join.copy()
            join.set("this", table)
            select.append("joins", join)
            if not join.args.get("on"):
                select.where(*self._tests_in_where(place), copy=False)
        return select

    def row_mark(self, last: int | None = None) -> exp.Expr:
        """Before any grouping."""
        names = [each.alias_or_name for each in items(self.select)]
        own = named(MARK, names[self.place])
        if not self.driver or (last is not None and self.driver[0] > last):
            return own
        return exp.case().when(is_marked(own), exp.func("coalesce", named(MARK, names[self.driver[0]]), own))

    def mark(self, stage: Stage | None = None) -> exp.Expr:
        """As the outputs of the select give it after that stage."""
        if stage and stage.clause is Clause.JOIN:
            return self.row_mark(stage.place)
        mark = self.row_mark()
        if self.counted_if and _reaches(stage, Clause.MEASURE):
            mark = exp.case().when(self.counted_if, mark)
        is_folded = self.is_grouped and _reaches(stage, Clause.GROUP)
        return exp.Min(this=mark) if is_folded or self._is_distinct(stage) else mark

    def after(self, stage: Stage | None = None, only_own: bool = False) -> exp.Select:
        """The rows after that stage, or after all. The mark is the last output."""
        if stage and stage.clause is Clause.JOIN:
            return self.joined(stage.place).select(output(self.mark(stage), MARK), copy=False)
        select, is_early = self.select.copy(), not _reaches(stage, Clause.GROUP)
        for item, table in zip(items(select), self.tables(None, only_own or is_early), strict=True):
            item.replace(table)
        left_out = {
            Clause.GROUP: ("expressions", "group", "windows"),
            Clause.HAVING: ("having",),
            Clause.QUALIFY: ("qualify",),
            Clause.DISTINCT: ("distinct", "order"),
            Clause.LIMIT: ("limit", "offset"),
        }
        for clause, names in left_out.items():
            for name in () if _reaches(stage, clause) else names:
                select.set(name, None)
        if self._is_distinct(stage):
            select.set("distinct", None)
            select.group_by(*(each.this.copy() for each in select.expressions), copy=False)
        return select.select(output(self.mark(stage), MARK), copy=False)

    def before(self, stage: Stage) -> exp.Select:
        """The rows that come to a clause other than a join."""
        if stage.clause is Clause.WHERE:
            return self.joined().select(output(self.row_mark(), MARK), copy=False)
        return self.after(Stage(Clause(stage.clause.value - 1)))

    def _is_distinct(self, stage: Stage | None) -> bool:
        distinct = self.select.args.get("distinct")
        return bool(distinct and not distinct.args.get("on")) and _reaches(stage, Clause.DISTINCT)

    def _tests_in_where(self, place: int) -> list[exp.Expr]:
        """What a comma join matches on."""
        if any(join.side in ("RIGHT", "FULL") for join in self.joins):
            return []
        names = [each.alias_or_name for each in items(self.select)][: place + 1]
        return [
            test.copy()
            for test in conjuncts(self.select.args.get("where"))
            if {names[-1]} < tables_in(test) <= set(names)
        ]


def _reaches(stage: Stage | None, clause: Clause) -> bool:
    return stage is None or stage.clause.value >= clause.value


def is_marked(mark: exp.Expr) -> exp.Expr:
    return exp.not_(mark.is_(exp.null()))


def no_mark() -> exp.Alias:
    return output(exp.cast(exp.null(), "bigint"), MARK)


def tables_in(value: exp.Expr) -> set[str]:
    return {each.table for each in value.find_all(exp.Column)}


def totals_in(value: exp.Expr) -> list[exp.Expr]:
    """Its own aggregates, apart from those of subqueries and windows."""
    calls = value.walk(prune=lambda node: isinstance(node, exp.Query))
    return [each for each in calls if isinstance(each, exp.AggFunc) and _is_own_total(each)]


def _is_own_total(call: exp.Expr) -> bool:
    whole = call
    while isinstance(whole.parent, (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)):
        whole = whole.parent
    return not (isinstance(whole.parent, exp.Window) and whole.arg_key == "this")
