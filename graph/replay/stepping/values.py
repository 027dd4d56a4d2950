"""What is added up at each place in a model, on the way to its value column."""

from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import Columns, is_of_one_row
from graph.compose.steps import Composition, branches, items
from graph.replay.stepping.dating import places_of
from graph.sql import IDENTIFIER

_KEEP_AN_AMOUNT = (
    exp.Add, exp.Sub, exp.Mul, exp.Div, exp.SafeDivide, exp.IntDiv, exp.Mod, exp.Neg, exp.Paren, exp.Cast,
    exp.Round, exp.Abs, exp.Floor, exp.Ceil, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Case,
    exp.If, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Filter, exp.Window,
)  # fmt: skip


class Values(NamedTuple):
    """Those of one select."""

    by_place: list[exp.Expr | None]
    """For its rows once the table at each place is joined."""
    output: exp.Expr | None


def values_in(
    composition: Composition, columns: Columns, result: exp.Table, column: exp.Column | None
) -> tuple[dict[str, exp.Column], dict[int, Values]]:
    """By step, the output that carries the value; and by the `id` of each select, its `Values`."""
    carried = {result.name: column} if column else {}
    found: dict[int, Values] = {}
    for name in reversed(composition.reached_from(result)):
        wanted = carried.get(name)
        selects = branches(composition.steps[name].query)
        outputs = columns.outputs(name, wanted.name.lower()) if wanted else [(each, None) for each in selects]
        for select, made in outputs:
            if wanted and isinstance(made, exp.Column) and made.parent is None:
                made.set("this", wanted.this.copy())
            amounts = _amounts(made) if made else []
            for amount in amounts:
                if (table := columns.owner(select, amount)) and table.name in composition.steps:
                    carried.setdefault(table.name, exp.Column(this=amount.this.copy()))
            choices = [each for each in (_per_row(made, amounts), *amounts) if each is not None]
            needs = [(each, max(places_of(columns, select, each), default=0)) for each in choices]
            by_place = [next((e for e, last in needs if last <= n), None) for n in range(len(items(select)))]
            found[id(select)] = Values(by_place, made)
    return carried, found


def _per_row(made: exp.Expr | None, amounts: list[exp.Column]) -> exp.Expr | None:
    """A value of several columns, such as `quantity * price`, of which no one stands for it."""
    if made is None or len(set(amounts)) < 2:
        return None
    totals = list(made.find_all(exp.AggFunc))
    value = totals[0].this if len(totals) == 1 and isinstance(totals[0], exp.Sum) else made
    return value if is_of_one_row(value) and not isinstance(value, exp.Distinct) else None


def _amounts(value: exp.Expr) -> list[exp.Column]:
    """The columns whose size goes into the value, as those that it tests or counts do not."""
    if isinstance(value, exp.Column):
        return [] if IDENTIFIER.search(value.name.lower()) else [value]
    if not isinstance(value, _KEEP_AN_AMOUNT):
        return []
    parts = list(value.iter_expressions())
    if isinstance(value, (exp.Case, exp.If)):
        parts = [each for each in parts if each.arg_key != "this"]
    elif isinstance(value, (exp.Window, exp.Filter, exp.Round, exp.Nullif)):
        parts = [value.this]
    return [each for part in parts for each in _amounts(part)]
