"""The rows from which one is picked with no order, or by the time of its arrival."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from graph.probes.hazards.sites import ROW_CLAUSES, Search, Site, clauses, flag, unaliased
from graph.probes.relations import NoRelation
from graph.probes.scopes import sources
from graph.sql import ARRIVAL, trees

_BY_ORDER = (
    exp.RowNumber, exp.Rank, exp.DenseRank, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead,
    exp.Ntile,
)  # fmt: skip
_OWN_ORDER = re.compile(
    r"_*(?:source_|row_|last_)?(?:(?:updated|modified|changed)(?:_at|_on|_ts|_time|_date)?|version|lsn|scn|seq)"
)


class _Pick(NamedTuple):
    place: exp.Expr
    select: exp.Select
    among: list[exp.Expr]
    order: list[exp.Expr]

    def over(self, call: exp.Expr) -> exp.Expr:
        return exp.Window(this=call, partition_by=[each.copy() for each in self.among], over="OVER")


def unordered_picks(search: Search) -> Iterator[Site]:
    for call in search.scopes.query.find_all(exp.First, exp.Last, exp.AnyValue):
        if search.at(call) and search.is_about(call) and not trees.window_over(call):
            value = call.this.this if isinstance(call.this, exp.IgnoreNulls) else call.this
            distinct = exp.Count(this=exp.Distinct(expressions=[value.copy()]))
            mixed = exp.Count(this=value.copy()) < exp.Count(this=exp.Star())
            yield search.site(call, exp.or_(distinct > 1, exp.and_(distinct.eq(1), mixed)), None)
    if search.about:
        return
    for select in search.scopes.query.find_all(exp.Select):
        limit = select.args.get("limit")
        if limit and search.at(limit) and not select.args.get("order") and (most := trees.row_limit(select)):
            whole = select.copy()
            for name in ("limit", "offset", "with_"):
                whole.set(name, None)
            more = exp.Window(this=exp.Count(this=exp.Star()), over="OVER") > int(most)
            yield Site(select, exp.Select().from_(whole.subquery("unlimited")), flag(more), None, None)
    for pick in _picks(search):
        if all(each in pick.among or not each.find(exp.Column) for each in pick.order):
            yield _site(search, pick, pick.over(exp.Count(this=exp.Star())) > 1)


def late_old_versions(search: Search) -> Iterator[Site]:
    for pick in _picks(search):
        arrival = next((each for each in pick.order if each not in pick.among), None)
        if arrival is None or not {each.name.lower() for each in arrival.find_all(exp.Column)}:
            continue
        table = search.scopes.read_called(search.hazard.table)
        names = [each.name for each in table.columns] if table else []
        names = [name for name in names if _OWN_ORDER.fullmatch(name) and not ARRIVAL.search(name)]
        own = next(filter(None, (search.scopes.column_in(pick.select, name) for name in names)), None)
        if own is None:
            raise NoRelation("No column here, such as updated_at or version, says which row is the newer.")
        is_last = exp.paren(arrival).eq(pick.over(exp.Max(this=arrival.copy())))
        yield _site(search, pick, exp.and_(is_last, own < pick.over(exp.Max(this=own.copy()))))


def _picks(search: Search) -> list[_Pick]:
    """Those on the note's lines, from rows that are not grouped first."""
    found = []
    for select in search.scopes.query.find_all(exp.Select):
        if select.args.get("group"):
            continue
        for window in select.find_all(exp.Window):
            if window.parent_select is select and isinstance(trees.called(window), _BY_ORDER):
                said = trees.window_clauses(window, select)
                found.append(_Pick(window, select, said["partition_by"], [e.this for e in said["order"]]))
        if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
            order = (
                [each.this for each in select.args["order"].expressions] if select.args.get("order") else []
            )
            keys = ([unaliased(each, select) for each in part] for part in (on.expressions, order))
            found.append(_Pick(distinct, select, *keys))
    # A window that names no column has no line of its own.
    here = [each for each in found if search.at(each.place)] or [
        e for e in found if not e.place.find(exp.Identifier)
    ]
    return [each if each.place.find(exp.Identifier) else each._replace(place=each.select) for each in here]


def _site(search: Search, pick: _Pick, test: exp.Expr) -> Site:
    key = pick.among[0] if len(pick.among) == 1 else None
    date = search.scopes.date_in(sources(pick.select))
    return Site(pick.place, clauses(pick.select, ROW_CLAUSES), flag(test), key, date)
