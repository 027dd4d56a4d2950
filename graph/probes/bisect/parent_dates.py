"""Rows with amounts and no date of their own, as an order's payments are, take their parent's date."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from graph.core.sql_types import ROWS, Role
from graph.probes.bisect.plans import DateParent, InputEdge, Plan


class DateJoin(NamedTuple):
    """A join that could date a table. If the parent's column is not unique, it is a mere lookup."""

    date_parent: DateParent
    children: list[tuple[Plan, str]]
    """The joined table and those that it copies, each with its name for the key."""


def date_joins_in(plans: Mapping[str, Plan]) -> Iterator[DateJoin]:
    for reader in plans.values():
        joins = [edge for edge in reader.edges if edge.role == Role.JOIN]
        for child in (plans[key] for key in reader.inputs):
            own = {edge.source_column for edge in joins if edge.source == child.spec.key}
            if child.period or not (child.values or child.untyped) or len(own) != 1:
                continue
            (name,) = own
            dated = [
                edge for edge in joins if plans[edge.source].period and not plans[edge.source].date_parent
            ]
            parents = [edge for edge in dated if edge.source_column == name] or [
                edge for edge in dated if edge.source_column == "id"
            ]
            if len({(edge.source, edge.source_column) for edge in parents}) == 1:
                yield from _candidates(plans, parents[0], list(_copies(plans, child, name)))


def _candidates(
    plans: Mapping[str, Plan], parent: InputEdge, children: list[tuple[Plan, str]]
) -> Iterator[DateJoin]:
    """A join to each copy of the parent, furthest upstream first, until one is used.

    A source may not be readable.
    """
    keys = {plan.spec.key for plan, _ in children}
    for plan, column in reversed(list(_copies(plans, plans[parent.source], parent.source_column))):
        if not (children[0][0].period or plan.date_parent or keys & _above(plans, plan)):
            yield DateJoin(DateParent(plan, column), children)


def use_parent_date(date_join: DateJoin) -> None:
    for plan, column in date_join.children:
        plan.period, plan.date_parent, plan.child_key = (
            date_join.date_parent.plan.period,
            date_join.date_parent,
            column,
        )
        if plan.joined_by and not plan.key_is_declared:
            plan.key = ()
    # The parent becomes an input, so that rows missing there are not blamed on the child.
    first = date_join.children[-1][0]
    first.edges = [
        *first.edges,
        InputEdge(date_join.date_parent.plan.spec.key, date_join.date_parent.column, ROWS, Role.JOIN, 0),
    ]


def _copies(plans: Mapping[str, Plan], plan: Plan, column: str) -> Iterator[tuple[Plan, str]]:
    """The column, then the one that it copies and so on, for as long as all are dated or none is."""
    yield plan, column
    edges = plan.copied_from(column)
    if len(edges) == 1 and bool((source := plans[edges[0].source]).period) == bool(plan.period):
        yield from _copies(plans, source, edges[0].source_column)


def _above(plans: Mapping[str, Plan], plan: Plan) -> set[str]:
    found = plan.inputs
    for key in found:
        found += [each for each in plans[key].inputs if each not in found]
    return set(found)
