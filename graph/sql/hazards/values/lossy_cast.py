from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from graph.core.sql_types import HazardVariant
from graph.core.words import counted
from graph.sql.bind.datatypes import type_name
from graph.sql.dialects import traits
from graph.sql.hazards.names import IDENTIFIER, MONEY, WHOLE, suggests
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_HIGH, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import FRACTIONAL, NUMERIC, TEMPORAL, Family, Type, parse_type, type_at
from graph.sql.meaning.equalities import is_constant
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select

_ROUNDED = (exp.Round, exp.Floor, exp.Ceil, exp.Trunc, exp.Extract, exp.Sign)
_CLICKHOUSE_INTEGERS = ("toint", "touint")
_CENTS = 2
_LONG_TEXT = 255


class Loss(NamedTuple):
    variant: HazardVariant
    effect: str
    quiet: bool


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(exp.Cast, exp.Convert, exp.ToNumber, exp.Anonymous):
        select = value.select
        operand, target = _parts(node, reach.dialect)
        if operand is None or isinstance(operand, (exp.Literal, exp.Null)):
            continue
        before, after = type_at(operand, select), parse_type(target, reach.dialect)
        loss = _narrowing(operand, before, after, select) or _nulling(node, before, after, reach.dialect)
        if loss and not (is_constant(read := select.value(operand)) and not read.rowsets):
            sql = quoted(operand, reach.dialect)
            yield Occurrence(
                value,
                line(node, select),
                f"The cast of {sql} to {target}",
                loss.effect,
                loss.quiet,
                *stored_as([read]),
                variant=loss.variant,
                about=(sql,),
            )


def _parts(node: exp.Expr, dialect: str) -> tuple[exp.Expr | None, str]:
    if cast := trees.cast_parts(node):
        return cast[0], type_name(cast[1], dialect)
    if isinstance(node, exp.ToNumber) and (scale := trees.number(node.args.get("scale"))) is not None:
        return trees.bare(node.this), f"decimal({node.text('precision') or 38}, {int(scale)})"
    if (
        trees.call_name(node).startswith(_CLICKHOUSE_INTEGERS)
        and "interval" not in node.name.lower()
        and node.expressions
    ):
        return trees.bare(node.expressions[0]), "int64"
    return None, ""


def _narrowing(operand: exp.Expr, before: Type, after: Type, select: Select) -> Loss | None:
    if after.family is Family.INTEGER or (after.family is Family.DECIMAL and after.size == 0):
        return _to_whole(operand, before, after, select)
    if after.family is Family.DECIMAL and after.size is not None and not isinstance(operand, _ROUNDED):
        finer = before.family is Family.DECIMAL and (before.size or 0) > after.size
        unsure = before.family is Family.FLOAT or before == Type(Family.DECIMAL)
        if finer or unsure or (before.family is Family.UNKNOWN and after.size < _CENTS):
            is_ordinary = after.size >= _CENTS and not (finer and isinstance(operand, exp.Column))
            effect = f"rounds it to {counted(after.size, 'decimal place')} in every row."
            return Loss(HazardVariant.CAST_ROUNDS, effect, is_ordinary)
    if after == Type(Family.FLOAT, 4) and before != after:
        is_money = suggests(MONEY, select.value(operand))
        if before.family in FRACTIONAL or (
            before.family is Family.UNKNOWN and is_money and isinstance(operand, exp.Column)
        ):
            effect = "keeps about seven digits, so large amounts lose their cents."
            return Loss(HazardVariant.CAST_TO_SMALL_FLOAT, effect, not is_money or _divides(operand))
    length = (
        after.size
        if after.family is Family.TEXT and not traits(select.binder.dialect).ignores_varchar_length
        else None
    )
    if length and before.family in (Family.TEXT, Family.UNKNOWN) and length < (before.size or _LONG_TEXT):
        effect = f"cuts off what is longer than {length} characters."
        return Loss(HazardVariant.CAST_CUTS_TEXT, effect, not before.size)
    return None


def _to_whole(operand: exp.Expr, before: Type, after: Type, select: Select) -> Loss | None:
    if isinstance(operand, _ROUNDED) and not trees.number(operand.args.get("decimals")):
        return None
    if before.family is Family.INTEGER:
        is_narrower = after.family is Family.INTEGER and (after.size or 8) < (before.size or 8)
        overflows = Loss(HazardVariant.CAST_OVERFLOWS, "overflows once a value is too large for it.", True)
        return overflows if is_narrower and isinstance(operand, exp.Column) else None
    read = select.value(operand)
    is_money = suggests(MONEY, read) or any(suggests(MONEY, each) for each in read.inputs)
    if before.family in FRACTIONAL and before != Type(Family.DECIMAL, 0):
        quiet = not is_money and not isinstance(operand, exp.Column)
        return Loss(HazardVariant.CAST_ROUNDS, "drops its fraction.", quiet)
    if before.family is not Family.UNKNOWN or suggests(IDENTIFIER, read):
        return None
    if isinstance(operand, exp.Column) and suggests(WHOLE, read):
        return None
    return Loss(HazardVariant.CAST_ROUNDS, "drops any fraction that it has.", not is_money)


def _nulling(node: exp.Expr, before: Type, after: Type, dialect: str) -> Loss | None:
    is_try = (
        isinstance(node, exp.TryCast)
        or node.args.get("safe")
        or trees.call_name(node).endswith(("ornull", "orzero"))
    )
    if after.family not in (*NUMERIC, *TEMPORAL, Family.BOOLEAN) or not (
        is_try or traits(dialect).casts_never_raise
    ):
        return None
    # Where every cast is lenient, one from a column of unknown type is most likely harmless.
    if before.family is Family.TEXT or (
        before.family is Family.UNKNOWN and (node.args.get("safe") or not traits(dialect).casts_never_raise)
    ):
        gives_zero = traits(dialect).bad_number_is_zero and after.family in NUMERIC
        return Loss(
            HazardVariant.CAST_GIVES_ZERO if gives_zero else HazardVariant.CAST_GIVES_NULL,
            f"turns what it cannot read into {'zero' if gives_zero else 'null'}, with no error.",
            after.family not in FRACTIONAL,
        )
    return None


def _divides(operand: exp.Expr) -> bool:
    cast = trees.holder(operand)
    return cast is not None and isinstance(trees.holder(cast), exp.Div)


RULE = Rule(
    "lossy-cast",
    (TOO_LOW, TOO_HIGH, EMPTY, DISAGREES),
    find,
    """A cast loses part of a value with no error: the cents on the way to an integer, digits on the way to
    a smaller decimal or a four-byte float, the end of a text, or the whole value when TRY_CAST cannot read
    it. Silent for a cast that widens, and after ROUND or FLOOR.""",
    bad="""select order_id, cast(amount as integer) as amount
from orders""",
    good="""select order_id, cast(amount as numeric(18, 2)) as amount
from orders""",
)
