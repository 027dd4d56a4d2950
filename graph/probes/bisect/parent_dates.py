"""Rows with amounts and no date of their own, as an order's payments are, take their parent's date."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from graph.core.sql_types import ROWS, Role
from graph.probes.bisect.plans import Feed, Lender, Plan


class Loan(NamedTuple):
    """It stands only if the lender's column is unique: otherwise the undated table is a lookup."""

    lender: Lender
    borrowers: list[tuple[Plan, str]]
    """The joined table and those that it copies, each with its name for the key."""


def loans_in(plans: Mapping[str, Plan]) -> Iterator[Loan]:
    for reader in plans.values():
        joins = [feed for feed in reader.feeds if feed.role == Role.JOIN]
        for child in (plans[key] for key in reader.inputs):
            own = {feed.source_column for feed in joins if feed.source == child.spec.key}
            if child.period or not (child.values or child.untyped) or len(own) != 1:
                continue
            (name,) = own
            dated = [feed for feed in joins if plans[feed.source].period and not plans[feed.source].lender]
            parents = [feed for feed in dated if feed.source_column == name] or [
                feed for feed in dated if feed.source_column == "id"
            ]
            if len({(feed.source, feed.source_column) for feed in parents}) == 1:
                yield from _offers(plans, parents[0], list(_copies(plans, child, name)))


def _offers(plans: Mapping[str, Plan], parent: Feed, borrowers: list[tuple[Plan, str]]) -> Iterator[Loan]:
    """From the furthest copy of the parent down, until one is granted: a source may not be readable."""
    keys = {plan.spec.key for plan, _ in borrowers}
    for plan, column in reversed(list(_copies(plans, plans[parent.source], parent.source_column))):
        if not (borrowers[0][0].period or plan.lender or keys & _above(plans, plan)):
            yield Loan(Lender(plan, column), borrowers)


def grant(loan: Loan) -> None:
    for plan, column in loan.borrowers:
        plan.period, plan.lender, plan.child_key = loan.lender.plan.period, loan.lender, column
        if plan.joined_by and not plan.key_is_declared:
            plan.key = ()
    # Fewer parents leave it fewer rows, which is then no fault of its own.
    first = loan.borrowers[-1][0]
    first.feeds = [*first.feeds, Feed(loan.lender.plan.spec.key, loan.lender.column, ROWS, Role.JOIN, 0)]


def _copies(plans: Mapping[str, Plan], plan: Plan, column: str) -> Iterator[tuple[Plan, str]]:
    """The column, then the one that it copies and so on, for as long as all are dated or none is."""
    yield plan, column
    feeds = plan.copied_from(column)
    if len(feeds) == 1 and bool((source := plans[feeds[0].source]).period) == bool(plan.period):
        yield from _copies(plans, source, feeds[0].source_column)


def _above(plans: Mapping[str, Plan], plan: Plan) -> set[str]:
    found = plan.inputs
    for key in found:
        found += [each for each in plans[key].inputs if each not in found]
    return set(found)
