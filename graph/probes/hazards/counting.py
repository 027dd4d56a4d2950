"""The one query that counts, by value, the rows that a hazard harms in a period and before it."""

from datetime import timedelta

from sqlglot import exp

from graph.core.periods import Period
from graph.core.sql_types import ANY
from graph.probes.hazards.sites import Site, flag
from graph.probes.masking import Masking
from graph.probes.scopes import Scopes
from graph.probes.timing import within
from graph.sql import trees

EARLIER_DAYS = 14
MOST_VALUES = 200

_TOTALS = """
    select harmed, case when harmed = 1 then example end as example, in_period from sites
"""
_BY_VALUE = """
    select harmed, example, sum(in_period) as rows_in_period, count(*) - sum(in_period) as rows_earlier
    from reached
    where in_period is not null
    group by harmed, example
    order by harmed, rows_in_period desc
"""


def counting_query(scopes: Scopes, sites: list[Site], period: Period, masked: bool) -> exp.Select:
    """Counts harmed rows by value. The unharmed come first, as one row with no example."""
    parts = [
        exp.select("walkback_harmed as harmed", "walkback_example as example", "in_period").from_(
            scopes.runnable(_marked(site, period), site.place).subquery("site")
        )
        for site in sites
    ]
    every = exp.union(*parts, distinct=False) if len(parts) > 1 else parts[0]
    reached = exp.maybe_parse(_TOTALS, into=exp.Select).from_(every.subquery("sites"))
    query = exp.maybe_parse(_BY_VALUE, into=exp.Select).from_(reached.subquery("reached"))
    if masked:
        query.expressions[1].replace(exp.alias_(exp.null(), "withheld"))
    return query.limit(MOST_VALUES + 1)


def shows_tagged_data(scopes: Scopes, sites: list[Site], masking: Masking) -> bool:
    """Whether the examples could show tagged data. Anything made from a masked name counts."""
    hidden = {name for spec in scopes.reads.values() for name in masking.columns(spec)}
    shown = [each for site in sites if site.value for each in (site.value, *site.shown_from)]
    if not hidden or not shown:
        return False
    query = scopes.query
    by_position = query.find(exp.SetOperation, exp.Columns, exp.Pivot, exp.Unnest, exp.Lateral) or any(
        each.columns for each in query.find_all(exp.TableAlias)
    )
    if by_position or ANY in hidden:
        return True
    # A table's own name stands for its whole row.
    hidden |= {each.alias_or_name.lower() for each in query.find_all(exp.Table, exp.Subquery)}
    aliases = list(query.find_all(exp.Alias))
    while more := {each.alias.lower() for each in aliases if _reads(each, hidden)} - hidden:
        hidden |= more
    return any(_reads(each, hidden) for each in shown)


def _reads(node: exp.Expr, names: set[str]) -> bool:
    columns = node.find_all(exp.Column)
    return any(
        each.is_star or each.name.lower() in names or (bool(each.db) and each.table.lower() in names)
        for each in columns
    )


def _marked(site: Site, period: Period) -> exp.Select:
    rows = site.rows.copy()
    in_period: exp.Expr = exp.Literal.number(1)
    if site.date:
        subject, column = site.date
        now = within(column, period, subject)
        since = Period("", period.start - timedelta(days=EARLIER_DAYS), period.end)
        if rows.args.get("group") or rows.args.get("having") or _only_totals(site.harmed):
            # The groups that hold a row of the period, whole.
            in_period = exp.Max(this=exp.case().when(now, exp.Literal.number(1)))
            keys = rows.args["group"].expressions if rows.args.get("group") else []
            if period.end - period.start >= timedelta(hours=23):
                keys = [trees.uncast(key) for key in keys]
            by_date = any(isinstance(key, exp.Column) and key.name.lower() == column.name for key in keys)
            if by_date and not site.harmed.find(exp.Window):
                rows.where(now, copy=False)
        else:
            in_period = exp.case().when(within(column, since, subject), flag(now))
            # A window must still see the rows of other dates.
            if not rows.args.get("qualify") and not site.harmed.find(exp.Window):
                rows.where(within(column, since, subject), copy=False)
    example = exp.cast(site.value or exp.null(), "text")
    return rows.select(
        exp.alias_(site.harmed, "walkback_harmed"),
        exp.alias_(example, "walkback_example"),
        exp.alias_(in_period, "in_period"),
    )


def _only_totals(harmed: exp.Expr) -> bool:
    return any(not call.find_ancestor(exp.Query, exp.Window) for call in harmed.find_all(exp.AggFunc))
