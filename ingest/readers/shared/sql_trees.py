"""Pieces of SQL for BI readers, built as trees so that names stay names and text stays text."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial, reduce
from typing import Any

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError

from graph.core.sql_types import UNKNOWN_FUNCTION, Defaults
from graph.sql import parse_script

Function = Callable[..., exp.Expr]

_BARE_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_RESERVED = "user check column to both leading trailing grant group order primary foreign role session_user"


def identifier(name: str, dialect: str) -> exp.Identifier:
    """Quoted only where it has to be."""
    bare = _is_bare(name, dialect) and not Dialect.get_or_raise(dialect).case_sensitive(name)
    return exp.Identifier(this=name, quoted=not bare)


def alias_for(label: str, taken: Collection[str], dialect: str) -> exp.Identifier:
    """A name of our own for a table, made from what its tool calls it."""
    words = "_".join(re.findall("[a-z0-9]+", label.lower()))[:50]
    name = unused(words if words[:1].isalpha() else f"t_{words}".rstrip("_"), taken)
    return exp.Identifier(this=name, quoted=not _is_bare(name, dialect))


def unused(name: str, taken: Collection[str]) -> str:
    """A repeated name is numbered from 2. `taken` is in lower case.

    >>> unused("ID", {"id", "id_2"})
    'ID_3'
    """
    candidate, number = name, 1
    while candidate.lower() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def literal(value: Any) -> exp.Expr:
    if value is None or isinstance(value, bool | int | float):
        return exp.convert(value)
    return exp.Literal.string(str(value))


def unknown(why: str, inputs: Iterable[exp.Expr] = ()) -> exp.Expr:
    return exp.Anonymous(this=UNKNOWN_FUNCTION, expressions=[literal(why), *inputs])


def operand(node: exp.Expr) -> exp.Expr:
    needs_parentheses = isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Neg)
    return exp.Paren(this=node) if needs_parentheses and not isinstance(node, exp.Dot) else node


def binary(kind: type[exp.Expr], left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return kind(this=operand(left), expression=operand(right))


def is_null(node: exp.Expr) -> exp.Expr:
    return binary(exp.Is, node.copy(), exp.Null())


def when(condition: exp.Expr, value: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=value)], default=otherwise)


def ratio(top: exp.Expr, bottom: exp.Expr) -> exp.Expr:
    """Never divides as integers, and gives NULL for a division by zero."""
    if not (bottom.is_number and bottom.to_py()):
        bottom = exp.Nullif(this=bottom, expression=literal(0))
    return binary(exp.Div, top, bottom)


def negated(amount: exp.Expr) -> exp.Expr:
    return literal(-amount.to_py()) if amount.is_int else binary(exp.Mul, amount, literal(-1))


def function_of(kind: type[exp.Expr], *names: str, **fixed: object) -> Function:
    return lambda first, *rest: kind(this=first, **dict(zip(names[: len(rest)], rest, strict=True)), **fixed)


def chain_of(kind: type[exp.Expr]) -> Function:
    return lambda *values: reduce(partial(binary, kind), values)


def case_of(*parts: exp.Expr) -> exp.Expr:
    branches = [exp.If(this=test, true=value) for test, value in zip(parts[::2], parts[1::2], strict=False)]
    default = parts[-1] if len(parts) % 2 else None
    return exp.Case(ifs=branches, default=default) if branches else default or exp.Null()


def ordered(node: exp.Expr, descending: bool, dialect: str) -> exp.Ordered:
    """With nulls where the database puts them anyway, so that nothing is written about them."""
    nulls = Dialect.get_or_raise(dialect).NULL_ORDERING
    first = nulls != "nulls_are_last" and descending == (nulls == "nulls_are_large")
    return exp.Ordered(this=node, desc=descending or None, nulls_first=first)


def commented(node: exp.Expr, comment: str) -> exp.Expr:
    node.add_comments([re.sub(r"[*\s]+", " ", comment)])
    return node


def parse_query(text: str, dialect: str) -> exp.Query | None:
    """None for anything but a single query."""
    trees = [statement.tree for statement in parse_script(text, dialect, Defaults())]
    return trees[0] if len(trees) == 1 and isinstance(trees[0], exp.Query) else None


def without_terminator(text: str, dialect: str) -> str:
    """Up to the last token that is not a semicolon, so that the text can stand in parentheses."""
    if ";" not in text:
        return text
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(text)
    except SqlglotError:
        return text
    ends = (token.end + 1 for token in reversed(tokens) if token.token_type is not TokenType.SEMICOLON)
    return text[: next(ends, 0)]


def _is_bare(name: str, dialect: str) -> bool:
    return bool(_BARE_NAME.fullmatch(name)) and name.lower() not in _keywords(dialect)


@cache
def _keywords(dialect: str) -> frozenset[str]:
    rules = Dialect.get_or_raise(dialect)
    keywords = (*rules.tokenizer_class.KEYWORDS, *rules.generator_class.RESERVED_KEYWORDS, *_RESERVED.split())
    return frozenset(word.lower() for word in keywords)
