from collections.abc import Iterator

from sqlglot import exp

from graph.sql.hazards.names import ARRIVAL, name_words, suggests
from graph.sql.hazards.rule import DISAGREES, STALE, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.values import Computed, Stored, Value, origin

_WATERMARK = name_words(
    "watermarks? high_?water(?:_?mark)? hwm checkpoints? bookmarks? "
    "last_?(?:run|load|loaded|sync|synced|processed|success|extract|etl)(?:date|time)?"
)
_SUBTRACTIONS = (exp.Sub, exp.DateSub, exp.TimestampSub, exp.DatetimeSub, exp.TimeSub)
_SUBTRACTING_CALLS = ("sub", "minus")


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, test in reach.expressions(*trees.MIRRORED):
        select = value.select
        newer, bound = test.this, test.expression
        if isinstance(test, (exp.LT, exp.LTE)):
            newer, bound = bound, newer
        if trees.number(bound) is not None or not reach.decides_rows(value):
            continue
        made_from = _closure(select.value(bound))
        mark = _watermark(made_from, reach)
        if not mark or any(map(_looks_back, made_from)) or _watermark(_closure(select.value(newer)), reach):
            continue
        column = select.value(newer)
        if not column.inputs and isinstance(column, Computed):
            continue  # A test of today's date keeps a snapshot from being taken twice.
        name = quoted(newer, reach.dialect)
        by_arrival = suggests(ARRIVAL, column)
        late = (
            "is committed after a later one was loaded"
            if by_arrival
            else f"arrives late, with an earlier {name},"
        )
        effect = f"takes only rows past {mark}, so a row that {late} is never loaded."
        yield Occurrence(
            value, line(test, select), f"The watermark on {name}", effect, by_arrival, *stored_as([column])
        )


def _closure(bound: Value) -> list[Value]:
    """All that the bound is made from, through subqueries too."""
    found = {bound: None}
    pending = [bound]
    while pending:
        value = pending.pop()
        for each in (*value.inputs, *(column for rowset in value.rowsets for column in rowset.values)):
            if each not in found:
                found[each] = None
                pending.append(each)
    return list(found)


def _watermark(made_from: list[Value], reach: Reach) -> str:
    """What the bound is, if it marks how far earlier runs got."""
    takes_latest = any(isinstance(each, Computed) and _takes_latest(each) for each in made_from)
    for value in made_from:
        if isinstance(value, Stored):
            table = value.table.name
            if takes_latest and _is_same_table(table, reach.table):
                return f"the latest {value.name} already in {table}"
            if _WATERMARK.search(table.rpartition(".")[2]) or (
                value.name.startswith("last_") and _WATERMARK.search(value.name) and len(made_from) > 1
            ):
                return f"{table}.{value.name}"
        elif _WATERMARK.search(name := _variable(value)):
            return name
    return ""


def _takes_latest(value: Computed) -> bool:
    return any(isinstance(each, exp.Max) for each in value.parts) or any(each.cuts for each in value.rowsets)


def _variable(value: Value) -> str:
    if isinstance(value, Computed):
        return value.tree.name.lower() if isinstance(value.tree, (exp.Parameter, exp.Placeholder)) else ""
    return "" if isinstance(origin(value), Stored) or value.inputs else value.name


def _is_same_table(one: str, other: str) -> bool:
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


def _looks_back(value: Value) -> bool:
    for part in value.parts if isinstance(value, Computed) else ():
        if isinstance(part, _SUBTRACTIONS) or any(
            word in trees.call_name(part) for word in _SUBTRACTING_CALLS
        ):
            return True
        if isinstance(part, exp.Neg) or any(
            each.is_string and each.name.startswith("-") for each in part.iter_expressions()
        ):
            return True
    return False


RULE = Rule(
    "late-rows",
    (TOO_LOW, STALE, DISAGREES),
    find,
    """An incremental load takes only the rows past the latest that it has, so a row that arrives late with
    an older time is skipped for good. Silent where the watermark looks back. Folded where it is the time of
    loading.""",
    bad="""insert into fct_orders
select order_id, ordered_at, amount
from orders
where ordered_at > (select max(ordered_at) from fct_orders)""",
    good="""insert into fct_orders
select order_id, ordered_at, amount
from orders
where ordered_at > (select max(ordered_at) from fct_orders) - interval '3 days'
on conflict (order_id) do nothing""",
)
