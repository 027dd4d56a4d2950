from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import Clue
from graph.sql.dialects import traits
from graph.sql.hazards.guards import enclosing_tests
from graph.sql.hazards.names import DAY, MOMENT, MONEY, suggests
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import line, listed, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import TEMPORAL, type_at
from graph.sql.meaning.equalities import is_constant
from graph.sql.meaning.nulls import Nulls, is_padded, nulls_at
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined

_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.DPipe)
_NOT_MEASURES = (exp.Interval, exp.Lag, exp.Lead, exp.Extract, exp.Div, exp.SafeDivide)


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(*_OPERATORS):
        around = trees.holder(node)
        if isinstance(around, (*_OPERATORS, exp.Coalesce)) or (
            type(node) is exp.DPipe and traits(reach.dialect).concat_skips_nulls
        ):
            continue
        select = value.select
        operands, adds = _operands(node)
        operands = [
            each for each in operands if not isinstance(each, exp.Literal) and not _is_fixed(each, select)
        ]
        if len(operands) < 2 or any(_is_time(each, select) for each in operands):
            continue
        # Whoever wrote one COALESCE has thought about the rest, so it then takes evidence.
        takes_evidence = any(isinstance(trees.uncast(each), exp.Coalesce) for each in operands)
        least = Nulls.ALLOWED if takes_evidence else Nulls.UNKNOWN
        nullable = [
            (each, level)
            for each in _unguarded(operands, node, value)
            if (level := nulls_at(each, select)) >= least
        ]
        if nullable:
            yield _finding(node, nullable, adds, value)


def _operands(node: exp.Expr) -> tuple[list[exp.Expr], bool]:
    """The leaves of a run of operators, and whether it adds or subtracts."""
    found, adds, pending = [], False, [node]
    while pending:
        part = trees.bare(pending.pop())
        if isinstance(part, _OPERATORS):
            adds |= isinstance(part, (exp.Add, exp.Sub))
            pending += (part.expression, part.this)
        else:
            found.append(part)
    return found, adds


def _is_fixed(node: exp.Expr, select: Select) -> bool:
    value = select.value(node)
    return is_constant(value) and not value.rowsets


def _is_time(node: exp.Expr, select: Select) -> bool:
    """The time between two moments is rightly null until both have happened."""
    if type(node) is exp.Interval or type_at(node, select).family in TEMPORAL:
        return True
    return suggests(MOMENT, select.value(node)) or suggests(DAY, select.value(node))


def _unguarded(operands: list[exp.Expr], node: exp.Expr, value: Computed) -> list[exp.Expr]:
    select = value.select
    tested = {
        select.value(column) for test in enclosing_tests(node, value) for column in test.find_all(exp.Column)
    }
    return [
        each
        for each in operands
        if not isinstance(trees.called(each), _NOT_MEASURES)
        and tested.isdisjoint([select.value(each), *select.value(each).inputs])
    ]


def _finding(
    node: exp.Expr, nullable: list[tuple[exp.Expr, Nulls]], adds: bool, value: Computed
) -> Occurrence:
    select, dialect = value.select, value.select.binder.dialect
    worst = max(level for _, level in nullable)
    culprits = [each for each, level in nullable if level is worst]
    read = [select.value(each) for each in culprits]
    padded = any(
        isinstance(each, Joined) and is_padded(each.reading) for one in read for each in (one, *one.inputs)
    )
    names = listed((quoted(each, dialect) for each in culprits), most=3).replace(" and ", " or ")
    why = " (as when the outer join finds no row)" if padded else ""
    is_money = any(suggests(MONEY, each) for each in read)
    is_shown = (adds and (worst is Nulls.MADE or (worst is Nulls.ALLOWED and is_money))) or (
        padded and is_money
    )
    skipped = "" if type(node) is exp.DPipe else ", and a sum then skips that row"
    effect = f"is null whenever {names} is null{why}{skipped}."
    clues = clues_where({Clue.MAKES_NULLS: adds and worst is Nulls.MADE})
    sql = quoted(node, dialect)
    return Occurrence(
        value, line(node, select), sql, effect, not is_shown, *stored_as(read), about=(sql,), clues=clues
    )


RULE = Rule(
    "null-arithmetic",
    (TOO_LOW, EMPTY, DISAGREES),
    find,
    """One null makes a whole expression null: an order with no refund has no net amount, and drops out of
    the total. Silent for NOT NULL columns, behind COALESCE or a CASE, and for the time between two moments.
    Shown where the SQL itself makes the null, as an outer join does, or where an amount is declared
    nullable.""",
    bad="""select o.order_id, o.amount - r.amount as net_amount
from orders o
left join refunds r on r.order_id = o.order_id""",
    good="""select o.order_id, o.amount - coalesce(r.amount, 0) as net_amount
from orders o
left join refunds r on r.order_id = o.order_id""",
)
