"""Changes to a model's own SQL that try what a join, a tie or a coarse date does to the number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from graph.compose.columns import Columns, conjuncts, only_column
from graph.compose.joins import join_keys, qualified
from graph.compose.steps import branches, items
from graph.compose.time_units import LENGTHS, TRUNCATIONS, unit_of

_PICK_BY_ORDER = (exp.RowNumber, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead, exp.Ntile)
_PICK_ANY = (exp.AnyValue, exp.First, exp.Last)
_PICK_BY_KEY = (exp.ArgMax, exp.ArgMin)
_RANDOM = (exp.Rand, exp.Randn, exp.Uuid, exp.TableSample)
_UNREPEATABLE = (
    exp.ApproxDistinct,
    exp.ApproxQuantile,
    exp.Mode,
    exp.ArrayAgg,
    exp.GroupConcat,
    *_PICK_BY_KEY,
)


class Rewrite(Protocol):
    @property
    def node(self) -> str: ...

    def apply(self, query: exp.Expr, columns: Columns) -> None:
        """To each of the node's steps."""


@dataclass(frozen=True)
class TiesBroken:
    """Where the SQL picks one of several equal rows, it takes the first or the last by these columns."""

    node: str
    names: tuple[str, ...]
    descending: bool

    def apply(self, query: exp.Expr, columns: Columns) -> None:
        for select in branches(query):
            spelled = {each.name.lower(): each for each in select.find_all(exp.Identifier)}
            by = [
                qualified(spelled.get(name) or exp.to_identifier(name), item)
                for item in items(select)
                for name in columns.names(item).listed
                if name in self.names
            ]
            is_of_groups = bool(select.args.get("group") or select.args.get("distinct"))
            for holder in _ordered_picks(select):
                if not is_of_groups or (holder is select and _is_distinct_on(select)):
                    self._order(holder, by)
            if select.args.get("limit") and is_of_groups and not select.is_star:
                self._order(select, [exp.Literal.number(n + 1) for n in range(len(select.expressions))])
            for call in [each for each in select.find_all(*_PICK_ANY) if not each.find(exp.Order)]:
                whole = call.parent if isinstance(call.parent, exp.IgnoreNulls) else call
                whole.replace((exp.Max if self.descending else exp.Min)(this=call.this))

    def _order(self, holder: exp.Expr, by: Sequence[exp.Expr]) -> None:
        order = holder.args.get("order")
        before = order.expressions if order else []
        if isinstance(holder, exp.Select) and _is_distinct_on(holder) and not before:
            before = [
                exp.Ordered(this=each.copy()) for each in holder.args["distinct"].args["on"].expressions
            ]
        if after := [exp.Ordered(this=each.copy(), desc=self.descending) for each in by]:
            holder.set("order", exp.Order(expressions=[*before, *after]))


@dataclass(frozen=True)
class KeepingUnmatched:
    """The inner joins to a table on these columns keep the rows that find no match."""

    node: str
    joined: str
    """The key of the table in which the match is sought."""
    unfiltered: bool = False
    """The WHERE's conditions on that table alone go too."""

    def apply(self, query: exp.Expr, columns: Columns) -> None:
        for select in branches(query):
            for keys in join_keys(columns, select):
                sought = (
                    origin.node for pair in keys.pairs for origin in columns.origins(select, pair.joined)
                )
                has_condition = keys.join.args.get("on") or keys.join.args.get("using")
                if keys.join.kind in ("", "INNER") and has_condition and self.joined in sought:
                    keys.join.set("kind", None)
                    keys.join.set("side", "LEFT")
                    for test in conjuncts(select.args.get("where")) if self.unfiltered else ():
                        if (column := only_column(test)) and columns.owner(select, column) is keys.table:
                            test.replace(exp.true())


@dataclass(frozen=True)
class ByDay:
    """What the model adds up by week or month, it adds up by day, so that each day has a figure."""

    node: str

    def apply(self, query: exp.Expr, columns: Columns) -> None:
        for call in query.find_all(*TRUNCATIONS):
            if unit_of(call) in LENGTHS:
                call.set("unit", exp.Literal.string("DAY") if call.args["unit"].is_string else exp.var("DAY"))


def picks_among_ties(query: exp.Expr) -> bool:
    return bool(query.find(*_PICK_ANY)) or any(_ordered_picks(each) for each in branches(query))


def is_random(query: exp.Expr) -> bool:
    return bool(query.find(*_RANDOM))


def may_vary(query: exp.Expr) -> bool:
    """Whether two runs on the same rows may differ in a way that `TiesBroken` does not try."""
    inner = (each for each in query.find_all(exp.Select) if not any(each is own for own in branches(query)))
    return bool(query.find(*_UNREPEATABLE)) or any(_ordered_picks(each) for each in inner)


def _ordered_picks(select: exp.Select) -> list[exp.Expr]:
    """What holds the ORDER BY of each."""
    found: list[exp.Expr] = [
        window
        for window in select.find_all(exp.Window)
        if window.parent_select is select and window.this.find(*_PICK_BY_ORDER)
    ]
    return [*found, select] if select.args.get("limit") or _is_distinct_on(select) else found


def _is_distinct_on(select: exp.Select) -> bool:
    return bool(select.args.get("distinct") and select.args["distinct"].args.get("on"))
