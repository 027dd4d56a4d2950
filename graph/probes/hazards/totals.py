"""The rows whose day depends on a time zone, and totals that are made of other totals."""

from collections.abc import Iterator

from django.utils import timezone
from sqlglot import exp

from graph.probes.hazards.sites import Search, Site, apart
from graph.probes.relations import NoRelation
from graph.probes.scopes import query_of, sources
from graph.sql import trees

_WEIGHT = "walkback_weight"


def shifted_days(search: Search) -> Iterator[Site]:
    zone = timezone.get_default_timezone_name()
    if search.hazard.quiet:
        raise NoRelation("The column has no known zone, so its rows do not say which day is right.")
    if zone.upper().removeprefix("ETC/") in ("UTC", "GMT"):
        raise NoRelation(
            "Set WALKBACK_TIME_ZONE to the business's zone, so that UTC has one to be held against."
        )
    for column in search.scopes.query.find_all(exp.Column):
        is_taken = isinstance(trees.holder(column), exp.Func | exp.Add | exp.Sub)
        if is_taken and search.at(column) and search.is_about(column):
            one, other = (
                exp.cast(exp.AtTimeZone(this=column.copy(), zone=exp.Literal.string(each)), "date")
                for each in ("UTC", zone)
            )
            yield search.site(column, one.neq(other), None)
            if len(search.lines) == 1:
                return


def combined_totals(search: Search) -> Iterator[Site]:
    """Where the first totals are made in another model, the rows can only show that nothing is combined."""
    for call in list(search.scopes.query.find_all(exp.Sum, exp.Avg)):
        if not search.at(call) or not search.is_about(call) or trees.window_over(call):
            continue
        value = call.this
        inner = _made_by(value)
        made = trees.uncast(inner[1]) if inner else None
        if isinstance(call, exp.Sum):
            several = exp.Count(this=value.copy()) > 1
            proves = made is not None and not made.find(exp.Distinct)
            yield search.site(call, several, None)._replace(proves=proves)
        elif inner and isinstance(made, exp.Avg):
            inner[0].append("expressions", exp.alias_(exp.Count(this=made.this.copy()), _WEIGHT))
            weight = exp.column(_WEIGHT, value.args.get("table"))
            total = exp.cast(exp.Sum(this=value.copy() * weight), "double")
            whole = total / exp.Nullif(this=exp.Sum(this=weight.copy()), expression=exp.Literal.number(0))
            yield search.site(call, apart(call, whole, "0.000001"), None)
        else:
            several = exp.Count(this=exp.Distinct(expressions=[value.copy()])) > 1
            yield search.site(call, several, None)._replace(proves=False)


def _made_by(value: exp.Expr) -> tuple[exp.Select, exp.Expr] | None:
    """The grouped CTE or derived table that gives the column, and how it does."""
    if not isinstance(value, exp.Column) or not value.parent_select:
        return None
    for item in sources(value.parent_select):
        query = query_of(item)
        if value.table.lower() in ("", item.alias_or_name.lower()) and isinstance(query, exp.Select):
            for output in query.expressions if query.args.get("group") else ():
                if output.alias.lower() == value.name.lower() and output.find(exp.AggFunc):
                    return query, output.this
    return None
