from collections.abc import Iterator

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.hazards.names import MOMENT, name_words, suggests
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import Family, described, type_at
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, origin

_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_TO_CALENDAR = (exp.Date, exp.TsOrDsToDate, exp.TimeToStr, exp.ToChar, exp.Year, exp.Month, exp.Day, exp.Hour)
_IMPLICIT = (exp.TsOrDsToTimestamp, exp.TimeStrToTime, exp.TsOrDsToDate)
_CALLS = ("todate", "tostartofday", "tostartofmonth", "tomonday", "toyyyymm", "toyyyymmdd", "trunc")
_SAME_IN_EVERY_ZONE = ("epoch", "second", "minute", "milli", "micro", "nano", "timezone")
_UTC, _LOCAL = name_words("utc gmt"), name_words("local")


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(
        exp.Cast, exp.Convert, exp.Extract, exp.Anonymous, *_TRUNCATIONS, *_TO_CALENDAR
    ):
        select = value.select
        moment = _moment_in(node, select)
        if moment is None:
            continue
        read, family = select.value(moment), type_at(moment, select).family
        if isinstance(made := origin(read), Computed) and _names_a_zone(made.tree):
            continue
        if family is Family.INSTANT:
            zone = "UTC" if traits(reach.dialect).dates_in_utc else "the session's time zone"
        elif family in (Family.TIMESTAMP, Family.UNKNOWN) and suggests(_UTC, read):
            zone = "UTC"
        elif family is Family.UNKNOWN and suggests(MOMENT, read) and not suggests(_LOCAL, read):
            zone = "whatever time zone it is stored or read in"
        else:
            continue
        subject = f"The date of {quoted(moment, reach.dialect)}"
        effect = f"is taken in {zone}, so rows near midnight can be counted on the wrong day."
        yield Occurrence(
            value,
            line(node, select),
            subject,
            effect,
            family is not Family.INSTANT,
            *stored_as([read]),
            about=(quoted(moment, reach.dialect),),
        )
    yield from _compared(reach)


def _moment_in(node: exp.Expr, select: Select) -> exp.Expr | None:
    """The column whose calendar or clock reading the node takes, with no zone named."""
    if cast := trees.cast_parts(node):
        target = described(cast[1], select.binder.dialect).family
        drops_zone = target is Family.TIMESTAMP and type_at(cast[0], select).family is Family.INSTANT
        moment = cast[0] if target is Family.DATE or drops_zone else None
    elif isinstance(node, (exp.Extract, *_TRUNCATIONS)):
        is_extract = isinstance(node, exp.Extract)
        unit = node.text("this" if is_extract else "unit").lower()
        moment = (
            None if unit.startswith(_SAME_IN_EVERY_ZONE) else node.expression if is_extract else node.this
        )
    elif isinstance(node, exp.Anonymous):
        moment = node.expressions[0] if node.name.lower() in _CALLS and len(node.expressions) == 1 else None
    else:
        # sqlglot wraps the arguments of some date functions in a conversion that the SQL does not have.
        is_implied = type(node) is exp.TsOrDsToDate and isinstance(node.parent, (*_TO_CALENDAR, exp.DateDiff))
        moment = None if is_implied or node.expressions else node.this
    if moment is None or node.args.get("zone") or (node.parent and _names_a_zone(node.parent, deep=False)):
        return None
    while isinstance(moment, (exp.Paren, exp.Min, exp.Max, exp.Add, exp.Sub, exp.Coalesce, *_IMPLICIT)):
        moment = moment.this
    return moment if isinstance(moment, exp.Column) else None


def _names_a_zone(node: exp.Expr, deep: bool = True) -> bool:
    return any(
        isinstance(each, (exp.AtTimeZone, exp.ConvertTimezone, exp.FromTimeZone))
        or each.args.get("zone")
        or any(word in trees.call_name(each) for word in ("timezone", "_tz"))
        for each in (node.walk() if deep else [node])
    )


def _compared(reach: Reach) -> Iterator[Occurrence]:
    for value, test in reach.expressions(*trees.COMPARISONS):
        select, sides = value.select, (test.this, test.expression)
        if all(isinstance(each, exp.Column) for each in sides):
            families = {type_at(each, select).family for each in sides}
            if Family.INSTANT in families and not families.isdisjoint((Family.TIMESTAMP, Family.DATE)):
                effect = (
                    "compares a time that has a zone with one that has none, so the session's zone decides."
                )
                yield Occurrence(value, line(test, select), quoted(test, reach.dialect), effect)


RULE = Rule(
    "time-zone",
    (DISAGREES, TOO_HIGH, TOO_LOW),
    find,
    """Which day a moment falls on depends on a time zone. Where the SQL names none, the session's is used,
    and two tools give two totals for one day. Silent where a zone is named, and for dates and timestamps
    that have no zone. Folded where the column's type is not known.""",
    bad="""select cast(ordered_at as date) as order_date, sum(amount) as revenue
from orders
group by 1""",
    good="""select cast(ordered_at at time zone 'Europe/Paris' as date) as order_date, sum(amount) as revenue
from orders
group by 1""",
)
