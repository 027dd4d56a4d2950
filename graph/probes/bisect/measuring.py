"""The queries of a bisection, and their answers as series with a point for each slot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from sqlglot import exp

from graph.core.sql_types import Role
from graph.probes.asking import Asker, Cell
from graph.probes.bisect.parent_dates import DateJoin, date_joins_in, use_parent_date
from graph.probes.bisect.plans import Plan, joined_on
from graph.probes.bisect.slots import Slots
from graph.probes.relations import NoRelation, Relations
from graph.probes.timing import PeriodColumn, holds_days, within
from graph.sql import Family

MOST_LABELS = 4
MOST_VALUES = 24
"""In one slot. A column with more is not a label."""
PEEKED_ROWS = 50
NEARLY_UNIQUE = 0.9

Series = list[float]


class Of(Enum):
    ROWS = auto()
    KEYED = auto()
    """Rows whose key is not null."""
    KEYS = auto()
    FILLED = auto()
    DISTINCT = auto()
    SUM = auto()
    SQUARES = auto()
    LEAST = auto()
    """The smallest value above zero."""
    GREATEST = auto()


class Tally(NamedTuple):
    rows: Series
    total: Series
    """Of the hop's first value column."""


class Orphans(NamedTuple):
    column: str
    dimension: str
    rows: Series


@dataclass
class Measured:
    """A hop's measured figures. With no period column, each series has one point."""

    plan: Plan
    totals: dict[tuple[Of, str], Series] = field(default_factory=dict)
    mixes: dict[str, dict[str | None, Tally]] = field(default_factory=dict)
    hours: dict[int, Series] = field(default_factory=dict)
    orphans: list[Orphans] = field(default_factory=list)
    arrivals: dict[int, datetime] = field(default_factory=dict)
    """By slot: when its last row was loaded."""
    queries: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def rows(self) -> Series:
        return self.totals[Of.ROWS, ""]

    @property
    def is_dated(self) -> bool:
        return bool(self.totals and self.plan.period)

    def nulls(self, column: str) -> Series:
        return [rows - filled for rows, filled in zip(self.rows, self.totals[Of.FILLED, column], strict=True)]

    def repeats(self) -> Series:
        return [a - b for a, b in zip(self.totals[Of.KEYED, ""], self.totals[Of.KEYS, ""], strict=True)]


class Measurer:
    def __init__(self, relations: Relations, asker: Asker, slots: Slots) -> None:
        self._relations, self._asker, self._slots = relations, asker, slots
        self._days = {period.label: index for index, period in enumerate(slots.periods)}

    def measure(self, plans: Mapping[str, Plan]) -> dict[str, Measured]:
        """Measures every hop. Totals come first, the value path's leading, in case the budget runs out."""
        hops = {key: Measured(plan) for key, plan in plans.items()}
        for date_join in date_joins_in(plans):
            if self._has_one_parent(date_join, hops[date_join.date_parent.plan.spec.key]):
                use_parent_date(date_join)
        nearest_first = reversed(hops.values())
        for hop in sorted(nearest_first, key=lambda hop: not hop.plan.makes_value):
            try:
                self._learn_types(hop)
                self._totals(hop)
            except NoRelation as reason:
                hop.errors.append(str(reason))
        for hop in (hop for hop in hops.values() if hop.totals and any(hop.rows)):
            is_first = not any(hops[key].is_dated for key in hop.plan.inputs)
            self._mixes(hop, is_first)
            if is_first and hop.plan.arrival:
                self._arrivals(hop)
        for facts, column, dimension, key in dict.fromkeys(_lookups(hops)):
            self._orphans(hops[facts], column, plans[dimension], key)
        return hops

    def _has_one_parent(self, date_join: DateJoin, parent: Measured) -> bool:
        plan, key = date_join.date_parent
        try:
            column = self._column(plan, key)
            query = self._from(plan).select(exp.Count(this=column).as_("n"), _distinct(column).as_("kinds"))
        except NoRelation:
            return False
        rows = self._ask(parent, query, f"whether {key} is unique")
        return rows is not None and _number(rows[0][1]) > NEARLY_UNIQUE * _number(rows[0][0])

    def _learn_types(self, hop: Measured) -> None:
        plan = hop.plan
        if not plan.untyped:
            return
        peek = self._from(plan).select(*(self._column(plan, name) for name in plan.untyped))
        rows = self._ask(hop, peek.limit(PEEKED_ROWS), "which columns hold numbers") or []
        for position, name in enumerate(plan.untyped):
            kinds = {type(row[position]) for row in rows if row[position] is not None}
            if kinds:
                (plan.values if kinds <= {int, float} else plan.labels).append(name)

    def _totals(self, hop: Measured) -> None:
        plan = hop.plan
        measures = dict(self._measures(plan))
        query = self._from(plan).select(self._slot(plan).as_("slot"))
        query.select(*(each.as_(f"m{n}") for n, each in enumerate(measures.values())), copy=False)
        rows = self._ask(hop, query.group_by("1") if plan.period else query, "totals by period")
        if rows is None:
            return
        hop.totals = {name: self._zeros(plan) for name in measures}
        for slot, *cells in rows:
            for name, cell in zip(measures, cells, strict=True):
                hop.totals[name][self._index(slot)] = _number(cell)

    def _measures(self, plan: Plan) -> Iterator[tuple[tuple[Of, str], exp.Expr]]:
        yield (Of.ROWS, ""), exp.Count(this=exp.Star())
        if plan.key:
            yield (Of.KEYED, ""), exp.Count(this=self._key(plan))
            yield (Of.KEYS, ""), _distinct(self._key(plan))
        for name in plan.columns:
            yield (Of.FILLED, name), exp.Count(this=self._column(plan, name))
        for name in plan.labels:
            yield (Of.DISTINCT, name), _distinct(_text(self._column(plan, name)))
        for name in plan.values:
            amount = self._amount(plan, name)
            yield (Of.SUM, name), exp.Sum(this=amount)
            if plan.period and name not in plan.withheld:
                yield (Of.SQUARES, name), exp.Sum(this=amount * amount)
                yield (Of.LEAST, name), exp.Min(this=exp.case().when(amount > 0, amount))
                yield (Of.GREATEST, name), exp.Max(this=amount.copy())

    def _mixes(self, hop: Measured, is_first: bool) -> None:
        plan = hop.plan
        few = [name for name in plan.labels if max(hop.totals[Of.DISTINCT, name]) <= MOST_VALUES]
        parts: dict[str, exp.Expr] = {name: self._column(plan, name) for name in few[:MOST_LABELS]}
        if is_first and plan.period and plan.period.family in (Family.TIMESTAMP, Family.INSTANT):
            moment = plan.period.read(self._date(plan, plan.period))
            parts[""] = exp.Extract(this=exp.var("HOUR"), expression=moment)
        if not parts:
            return
        total = exp.Sum(this=self._amount(plan, plan.values[0])) if plan.values else exp.Literal.number(0)
        selects: list[exp.Query] = [
            self._from(plan)
            .select(exp.Literal.number(number).as_("part"), self._slot(plan).as_("slot"))
            .select(_text(value).as_("label"), exp.Count(this=exp.Star()).as_("n"), total.as_("total"))
            .group_by(*(("2", "3") if plan.period else ("3",)))
            for number, value in enumerate(parts.values())
        ]
        query = reduce(lambda left, right: left.union(right, distinct=False), selects)
        found: dict[str, dict[str | None, Tally]] = defaultdict(dict)
        for part, slot, label, rows, amount in self._ask(hop, query, "mix of values by period") or ():
            tallies = found[list(parts)[int(_number(part))]]
            tally = tallies.setdefault(
                None if label is None else str(label), Tally(self._zeros(plan), self._zeros(plan))
            )
            tally.rows[self._index(slot)], tally.total[self._index(slot)] = _number(rows), _number(amount)
        hop.hours = {int(float(hour)): tally.rows for hour, tally in found.pop("", {}).items() if hour}
        # Values that hardly repeat name single things or people, not segments.
        hop.mixes = {name: each for name, each in found.items() if 3 * len(each) <= sum(hop.rows)}

    def _arrivals(self, hop: Measured) -> None:
        plan = hop.plan
        last = exp.Max(this=exp.cast(self._column(plan, plan.arrival), "timestamp"))
        query = self._from(plan).select(self._slot(plan).as_("slot"), last.as_("latest")).group_by("1")
        for slot, moment in self._ask(hop, query, "when its rows were loaded") or ():
            if isinstance(moment, str):
                hop.arrivals[self._index(slot)] = datetime.fromisoformat(moment)

    def _orphans(self, hop: Measured, column: str, dimension: Plan, key: str) -> None:
        plan = hop.plan
        known = exp.select(self._relations.column(dimension.spec, key, "d").as_("k")).distinct()
        known = known.from_(self._relations.relation(dimension.spec, "d"))
        own, matched = self._column(plan, column), exp.column("k", "known")
        query = (
            self._from(plan)
            .select(self._slot(plan).as_("slot"), exp.Count(this=exp.Star()).as_("n"))
            .join(known.subquery("known"), on=own.eq(matched), join_type="left")
            .where(matched.is_(exp.null()), own.is_(exp.null()).not_())
            .group_by("1")
        )
        if (rows := self._ask(hop, query, f"rows with no match in {dimension.spec.title}")) is not None:
            hop.orphans.append(Orphans(column, dimension.spec.ref, self._zeros(plan)))
            for slot, count in rows:
                hop.orphans[-1].rows[self._index(slot)] = _number(count)

    def _ask(self, hop: Measured, query: exp.Query, purpose: str) -> list[list[Cell]] | None:
        answer = self._asker.ask(query, hop.plan.spec.ref, purpose)
        hop.queries += filter(None, [answer.sql])
        error = answer.error or ("The answer has more rows than the cap allows." if answer.truncated else "")
        if error and error not in hop.errors:
            hop.errors.append(error)
        return None if error else answer.rows

    def _from(self, plan: Plan) -> exp.Select:
        query = exp.Select().from_(self._relations.relation(plan.spec))
        if not plan.period:
            return query
        if plan.date_parent:
            parent, key = plan.date_parent
            date = exp.Min(this=self._column(parent, plan.period.name)).as_("dated")
            parents = self._from(parent).select(self._column(parent, key).as_("k"), date).group_by("1")
            matched = self._column(plan, plan.child_key).eq(exp.column("k", "parents"))
            return query.join(parents.subquery("parents"), on=matched)
        column = self._date(plan, plan.period)
        query = query.where(within(plan.period, self._slots.span, column))
        if self._slots.whole_days:
            return query
        return query.where(exp.paren(self._slot(plan)).is_(exp.null()).not_())

    def _slot(self, plan: Plan) -> exp.Expr:
        """A row's day where a cast gives that, else the number of its slot."""
        if not plan.period:
            return exp.Literal.number(0)
        column = self._date(plan, plan.period)
        if self._slots.whole_days and plan.period.family in (Family.DATE, Family.TIMESTAMP):
            return exp.cast(plan.period.read(column), "date")
        choice = exp.case()
        for index, period in enumerate(self._slots.periods):
            choice.when(within(plan.period, period, column), exp.Literal.number(index), copy=False)
        return choice

    def _date(self, plan: Plan, period: PeriodColumn) -> exp.Column:
        return exp.column("dated", "parents") if plan.date_parent else self._column(plan, period.name)

    def _index(self, slot: Cell) -> int:
        return self._days[slot[:10]] if isinstance(slot, str) else int(_number(slot))

    def _zeros(self, plan: Plan) -> Series:
        return [0.0] * (len(self._slots.periods) if plan.period else 1)

    def _column(self, plan: Plan, name: str) -> exp.Column:
        return self._relations.column(plan.spec, name)

    def _amount(self, plan: Plan, name: str) -> exp.Expr:
        return exp.cast(self._column(plan, name), "double")

    def _key(self, plan: Plan) -> exp.Expr:
        columns = [self._column(plan, name) for name in plan.key]
        if len(columns) == 1:
            return columns[0]
        parts = [exp.Coalesce(this=_text(each), expressions=[exp.Literal.string("")]) for each in columns]
        return exp.Concat(expressions=[each for part in parts for each in (part, exp.Literal.string("|"))])


def only_days(plans: Mapping[str, Plan]) -> bool:
    return any(plan.period and holds_days(plan.period) for plan in plans.values())


def _lookups(hops: Mapping[str, Measured]) -> Iterator[tuple[str, str, str, str]]:
    """Each join of dated rows to a dimension, as table and column on both sides, at their first hops."""
    for reader in hops.values():
        joins = [edge for edge in reader.plan.edges if edge.role == Role.JOIN]
        for dimension in (hops[each].plan for each in reader.plan.inputs):
            if dimension.period or len(key := joined_on(reader.plan, dimension)) != 1:
                continue
            (name,) = key
            dated = [(edge.source, edge.source_column) for edge in joins if hops[edge.source].is_dated]
            dated = [each for each in dated if each[1] == name] or dated
            roots = list(_first_hops(hops, dimension.spec.key, name))
            if len(dated) == len(roots) == 1 and hops[roots[0][0]].totals:
                yield from ((*each, *roots[0]) for each in _first_hops(hops, *dated[0]))


def _first_hops(hops: Mapping[str, Measured], key: str, column: str) -> Iterator[tuple[str, str]]:
    edges = [
        edge
        for edge in hops[key].plan.copied_from(column)
        if hops[edge.source].totals and hops[edge.source].is_dated == hops[key].is_dated
    ]
    if not edges:
        yield key, column
    for edge in edges:
        yield from _first_hops(hops, edge.source, edge.source_column)


def _distinct(value: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.Distinct(expressions=[value]))


def _text(value: exp.Expr) -> exp.Expr:
    return exp.cast(value, "text")


def _number(cell: Cell) -> float:
    return float(cell or 0)
