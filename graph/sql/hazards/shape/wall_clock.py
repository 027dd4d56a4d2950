from collections.abc import Iterator

from sqlglot import exp

from graph.sql.hazards.names import name_words
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, UNSTABLE, Occurrence, Rule
from graph.sql.hazards.wording import line
from graph.sql.meaning import trees
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.values import Computed

_CLOCKS = (
    exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.CurrentTime, exp.CurrentTimestampLTZ,
    exp.Localtimestamp, exp.Localtime, exp.UtcDate, exp.UtcTimestamp, exp.Systimestamp,
)  # fmt: skip
_CALLS = frozenset(
    "now now64 today yesterday getdate getutcdate sysdate sysdatetime sysutcdatetime sysdatetimeoffset "  # noqa: SIM905
    "clock_timestamp statement_timestamp transaction_timestamp curdate get_current_timestamp".split()
)
_READ_NOW_AS_TEXT = (exp.Cast, exp.Date, exp.Anonymous, exp.TsOrDsToTimestamp, exp.TimeToStr)
_AUDIT = name_words(
    "loaded load inserted insert updated modified created processed refreshed refresh ingested synced built "
    "generated computed calculated etl dbt dw run audit"
)


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(*_CLOCKS, *_READ_NOW_AS_TEXT):
        if not _reads_clock(node):
            continue
        if reach.decides_rows(value):
            effect = "decides which rows are kept, so a rerun or a late build keeps different ones."
            quiet = _only_ends_the_past(node)
        else:
            effect = "is part of the value, so each run gives another value for the same data."
            quiet = _is_stamp(value, reach)
            if quiet and all(_AUDIT.search(name) or name.startswith("_") for name in reach.columns([value])):
                continue
        yield Occurrence(value, line(node, value.select), "The current time", effect, quiet)


def _only_ends_the_past(clock: exp.Expr) -> bool:
    """`day <= current_date` leaves every earlier period as it was."""
    while isinstance(clock.parent, (exp.Paren, exp.Cast)):
        clock = clock.parent
    kinds = (exp.LT, exp.LTE) if clock.arg_key == "expression" else (exp.GT, exp.GTE)
    return isinstance(clock.parent, kinds)


def _reads_clock(node: exp.Expr) -> bool:
    name = trees.call_name(node)
    if isinstance(node, _CLOCKS) or name in _CALLS or (name == "age" and len(node.expressions) == 1):
        return True
    takes_times = not name or any(word in name for word in ("date", "time", "julian", "epoch"))
    return takes_times and any(
        each.is_string and each.name.lower() in ("now", "today", "yesterday")
        for each in node.iter_expressions()
    )


def _is_stamp(value: Computed, reach: Reach) -> bool:
    """Whether the value only records when the query ran, with no column computed from it."""
    return not value.inputs and not any(isinstance(each, Computed) for each in reach.readers[value])


RULE = Rule(
    "wall-clock",
    (UNSTABLE, TOO_LOW, EMPTY, DISAGREES),
    find,
    """SQL that reads the clock gives another answer each time: a build that runs after midnight, or a
    backfill, takes the wrong window. Silent for a column that only records when the row was loaded. Folded
    where it only leaves out the future.""",
    bad="""select order_id, amount
from orders
where order_date >= current_date - 7""",
    good="""select o.order_id, o.amount
from orders o
cross join (select max(run_date) as run_date from runs) r
where o.order_date >= r.run_date - 7""",
)
