"""The rows that an incremental load has skipped, and deleted rows that still count."""

import re
from collections.abc import Iterator

from sqlglot import exp

from graph.probes.hazards.sites import ROW_CLAUSES, Search, Site, clauses, flag, is_null
from graph.probes.relations import NoRelation
from graph.probes.scopes import Dated, sources
from graph.sql import trees

_A_TIME = re.compile(r"(?:at|on|date|time|ts)$")
_SET = ("true", "t", "1", "y", "yes")
_DELETES = ("d", "delete", "deleted")
_STORED = "walkback_stored"


def skipped_rows(search: Search) -> Iterator[Site]:
    """The rows behind the watermark, each against the table's own rows of that key and time."""
    scopes = search.scopes
    for place, test in enumerate(_comparisons(scopes.query)):
        if not search.at(test) or not (latest := test.find(exp.Max)):
            continue
        tables = sources(latest.parent_select) if latest.parent_select else []
        mark = trees.uncast(latest.this)
        if (
            len(tables) != 1
            or scopes.node_of(tables[0]) != scopes.spec.key
            or not isinstance(mark, exp.Column)
        ):
            continue
        behind = scopes.query.copy()
        own = _comparisons(behind)[place]
        own.replace(exp.not_(own.copy()))
        if any(each.args.get("group") for each in behind.find_all(exp.Select)):
            raise NoRelation("The load adds its rows up, so a skipped one cannot be looked for in the table.")
        names = dict.fromkeys(
            [mark.name.lower(), *(scopes.spec.unique_key or next(iter(scopes.spec.keys), ()))]
        )
        keys = [scopes.spelled(name) for name in names]

        def of(alias: str | None, keys: list[exp.Identifier] = keys) -> list[exp.Expr]:
            return [exp.column(each.copy(), alias) for each in keys]

        stored = exp.select(*of(None), exp.alias_(exp.Count(this=exp.Star()), _STORED)).from_(
            tables[0].copy()
        )
        matches = (one.eq(other) for one, other in zip(of("behind"), of("kept"), strict=True))
        rows = exp.Select().from_(behind.subquery("behind"))
        rows = rows.join(stored.group_by(*of(None)).subquery("kept"), on=exp.and_(*matches), join_type="left")
        number = exp.Window(
            this=exp.RowNumber(),
            partition_by=of("behind"),
            order=exp.Order(expressions=[exp.Ordered(this=of("behind")[0])]),
            over="OVER",
        )
        lacked = number > exp.Coalesce(this=exp.column(_STORED, "kept"), expressions=[exp.Literal.number(0)])
        date = scopes.date_out_of(scopes.query)
        date = date and Dated(exp.column(date.subject.this.copy(), "behind"), date.column)
        # A copy has no CTEs around it: `behind` brings its own.
        yield Site(test.copy(), rows, flag(lacked), None, date)


def deleted_rows(search: Search) -> Iterator[Site]:
    scopes, read = search.scopes, search.scopes.read_called(search.hazard.table)
    if not search.hazard.key or not read:
        raise NoRelation("No column of that table is known to mark deleted rows.")
    name = search.hazard.key[0]
    for select in scopes.query.find_all(exp.Select):
        if not any(scopes.node_of(each) == read.key for each in sources(select)):
            continue
        if (mark := scopes.column_in(select, name, read.key)) is None:
            continue
        rows = clauses(select, ROW_CLAUSES)
        tests = trees.terms(select.args["where"].this) if select.args.get("where") else []
        others = [e for e in tests if all(column.name.lower() != name for column in e.find_all(exp.Column))]
        rows.set("where", exp.Where(this=exp.and_(*others)) if others else None)
        yield Site(select, rows, flag(_is_deleted(mark)), None, scopes.date_in(sources(select)))


def _comparisons(query: exp.Expr) -> list[exp.Expr]:
    return list(query.find_all(*trees.MIRRORED))


def _is_deleted(mark: exp.Column) -> exp.Expr:
    name, text = mark.name.lower(), exp.Lower(this=exp.cast(mark, "varchar"))
    if "delete" not in name and "tomb" not in name:
        # SQL Server's change tables number their operations.
        return text.isin(*(("1",) if name == "__$operation" else _DELETES))
    return exp.not_(is_null(mark)) if _A_TIME.search(name) else text.isin(*_SET)
