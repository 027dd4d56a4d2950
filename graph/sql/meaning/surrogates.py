"""Values that are a hash or a joining of others, and so tell apart the rows that those do."""

from itertools import pairwise

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.meaning import trees
from graph.sql.meaning.equalities import is_determined
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Value

_HASHES = (exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA1Digest, exp.SHA2, exp.SHA2Digest, exp.FarmFingerprint)
_SPELLINGS = (exp.Hex, exp.LowerHex, exp.ToBase64, exp.Encode)
_JOININGS = (exp.DPipe, exp.Concat, exp.ConcatWs)


@remembered
def encoded_in(value: Value) -> frozenset[Value]:
    """The values that a surrogate key determines. A hash collision is taken not to happen."""
    if isinstance(value, Joined):
        return frozenset(map(value.reading.see, encoded_in(value.inner)))
    if not isinstance(value, Computed) or not is_determined(value):
        return frozenset()
    if not any(isinstance(part, (*_HASHES, *_JOININGS)) for part in value.parts):
        return frozenset()
    found: set[Value] = set()
    pending = _operands(value.tree, value.select)
    while pending:
        node = trees.bare(pending.pop())
        if not isinstance(node, exp.Literal):
            found.add(part := value.select.value(node))
            found |= encoded_in(part) if isinstance(node, exp.Column) else set()
            pending += _operands(node, value.select)
    return frozenset(found)


def _operands(node: exp.Expr, select: Select) -> list[exp.Expr]:
    """The operands that can be told from an expression's result."""
    node = trees.bare(node)
    if isinstance(node, exp.FarmFingerprint):
        return list(node.expressions)
    if isinstance(node, (*_HASHES, *_SPELLINGS)) or _is_whole_text(node, select.binder.dialect):
        return [node.this]
    if isinstance(node, exp.Coalesce) and all(each.is_string for each in node.expressions):
        return [node.this]
    if isinstance(node, exp.ConcatWs):
        pieces, apart = node.expressions[1:], _separates(node.expressions[0])
    else:
        pieces = _pieces(node) if isinstance(node, _JOININGS) else []
        # With nothing between them, 1 and 23 make the same text as 12 and 3.
        apart = all(_separates(one) or _separates(other) for one, other in pairwise(pieces))
    # A null piece is skipped, or makes the whole null.
    return pieces if apart and all(is_never_null(select.value(each), select) for each in pieces) else []


def _pieces(node: exp.Expr) -> list[exp.Expr]:
    pieces, pending = [], [node]
    while pending:
        each = trees.bare(pending.pop())
        if isinstance(each, exp.DPipe):
            pending += [each.expression, each.this]
        elif type(each) is exp.Concat:
            pending += reversed(each.expressions)
        elif not each.is_string or each.name:
            pieces.append(each)
    return pieces


def _separates(node: exp.Expr) -> bool:
    return node.is_string and not node.name.isdigit() and bool(node.name)


def _is_whole_text(node: exp.Expr, dialect: str) -> bool:
    if not isinstance(node, exp.Cast) or not node.to.is_type(*exp.DataType.TEXT_TYPES):
        return False
    if not node.to.expressions:
        return not traits(dialect).short_default_varchar
    return all(not size.name.isdigit() or int(size.name) >= 255 for size in node.to.expressions)
