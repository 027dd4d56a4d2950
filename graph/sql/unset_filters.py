"""A filter that a dashboard offers, and that is not set. It names its columns and keeps every row.

It is written into the tile's SQL, so that the columns stay in the lineage and the query still runs.
Stored tiles hold this spelling: with another, every one of them would show as edited.
"""

from collections.abc import Iterable
from typing import overload

from sqlglot import exp

ALWAYS_TRUE = "1 = 1"
_ALWAYS_TRUE_TREE = exp.condition(ALWAYS_TRUE)


@overload
def unset_filter(condition: str, after_or: bool = False) -> str: ...
@overload
def unset_filter(condition: Iterable[exp.Expr]) -> exp.Expr: ...
def unset_filter(condition: str | Iterable[exp.Expr], after_or: bool = False) -> str | exp.Expr:
    """Text gives text, and trees give a tree. After an OR it must be false, to let no further row in.

    >>> unset_filter("region IS NULL"), unset_filter("region = 'N'", after_or=True)
    ('(1 = 1 OR region IS NULL)', "(1 = 0 AND (region = 'N'))")
    """
    if isinstance(condition, str):
        return f"(1 = 0 AND ({condition}))" if after_or else f"({ALWAYS_TRUE} OR {condition})"
    return exp.Paren(this=exp.or_(ALWAYS_TRUE, *condition, copy=False))


def is_unset_filter(condition: exp.Expr) -> bool:
    """Also for a group of nothing but such filters. The form after an OR is only part of a condition."""
    if not isinstance(condition, exp.And | exp.Or):
        return False
    always = (each == _ALWAYS_TRUE_TREE or is_unset_filter(each) for each in condition.flatten())
    return any(always) if isinstance(condition, exp.Or) else all(always)
