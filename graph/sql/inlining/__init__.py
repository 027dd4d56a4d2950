"""Writes out what a statement reads in a roundabout way, so that binding meets plain queries."""

import re
from functools import lru_cache

from sqlglot import exp

from graph.core.sql_types import Sql
from graph.sql.inlining.definitions import definitions_of
from graph.sql.inlining.functions import Inliner
from graph.sql.inlining.remote import REMOTE_CALLS, inline_remote, inline_remote_target
from graph.sql.inlining.semantic_views import inline_semantic_views
from graph.sql.parsed import Parsed

_WORDS = ("sp_executesql", "dictionary")
_CALLS = (*REMOTE_CALLS, "semantic_view", "opendatasource", "exec", "execute")
# Backwards it starts with a bracket, which is ten times as quick to find as any of many names.
_CALL_BACKWARDS = re.compile(rf"\(\s*+(?:{'|'.join(name[::-1] for name in _CALLS)})")


def inlined(tree: exp.Expr, statement: Parsed, sql: Sql) -> exp.Expr:
    """A copy where anything changes. What is written out takes the line of the call."""
    definitions = definitions_of(sql)
    if not (definitions or _may_be_roundabout(sql.text)):
        return tree
    calls = "".join(f"{each.name}(" for each in tree.find_all(exp.Anonymous))
    calls += " ".join(each.name for each in tree.find_all(exp.Column))
    functions = definitions.in_force(calls, statement.start)
    if not (functions or _may_be_roundabout(sql.text)):
        return tree
    tree = tree.copy()
    if functions:
        Inliner(functions, statement.line).inline(tree, statement.defaults)
    inline_remote_target(tree, sql.dialect, statement)
    inline_remote(tree, sql.dialect, statement.line)
    inline_semantic_views(tree)
    return tree


@lru_cache(maxsize=2)
def _may_be_roundabout(script: str) -> bool:
    """Asked of the whole text, so that most scripts' trees need no walk."""
    lowered = script.lower()
    return any(word in lowered for word in _WORDS) or bool(_CALL_BACKWARDS.search(lowered[::-1]))
