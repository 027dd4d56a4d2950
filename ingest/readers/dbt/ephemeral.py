"""Undoing dbt's pasting of ephemeral models, so that each is a hop of its own."""

import re
from collections.abc import Container, Mapping, Sequence

from sqlglot import TokenType
from sqlglot.tokens import Token

from ingest.readers.dbt.nodes import Code, Node, Project
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.sql_tokens import Edit, edited, tokens_of

PREFIX = "__dbt__cte__"
_FUSION_WRAPPER = re.compile(
    r"\n?--EPHEMERAL-SELECT-WRAPPER-START\nselect \* from \(\n(.*)\n--EPHEMERAL-SELECT-WRAPPER-END\n\)", re.S
)


def name_ephemerals(project: Project) -> list[Node]:
    """An ephemeral model goes by the name that it would have as a view, unless a real table has that."""
    ephemerals = [node for node in project.nodes.values() if node.materialized == "ephemeral"]
    taken = {node.table for node in project.nodes.values() if node.materialized != "ephemeral"}
    for node in ephemerals:
        if node.table in taken:
            node.identifier = PREFIX + node.identifier
    return ephemerals


def point_at_ephemerals(project: Project) -> None:
    by_cte = {name: node for node in name_ephemerals(project) for name in _cte_names(node)}
    for node in project.nodes.values():
        if node.codes and PREFIX in node.codes[0].text.lower():
            # Two packages can each have an ephemeral model of one name.
            parents = [project.nodes[key] for key in node.depends_on if key in project.nodes]
            nearest = {name: p for p in parents if p.materialized == "ephemeral" for name in _cte_names(p)}
            tables = {name: each.parts for name, each in (by_cte | nearest).items()}
            node.codes = [Code(unpaste(node.codes[0].text, tables, project.target), compiled=True)]


def _cte_names(node: Node) -> list[str]:
    versioned = f"{node.name}_v{node.version}" if node.version else node.name
    return [(PREFIX + name).lower() for name in (node.identifier.removeprefix(PREFIX), versioned)]


def unpaste(sql: str, by_cte: Mapping[str, Sequence[str]], target: Target) -> str:
    """Where the SQL cannot be taken apart it is left whole, and is traced through its CTEs."""
    sql = _FUSION_WRAPPER.sub(r"\1", sql)
    tokens = tokens_of(sql, target.dialect)
    edits: list[Edit] = []
    index = 0
    while index < len(tokens):
        token = tokens[index]
        parts = by_cte.get(token.text.lower()) if token.token_type != TokenType.STRING else None
        if parts and (after := _end_of_definitions(tokens, index, by_cte)) > index:
            edits.append(_cut(tokens, index, after))
            index = after
            continue
        if parts:
            qualifies = _is(tokens, index + 1, TokenType.DOT)
            name = target.spell(parts[-1:] if qualifies else parts)
            edits.append((token.start, token.end + 1, name))
        index += 1
    return edited(sql, edits)


def _is(tokens: list[Token], index: int, kind: TokenType) -> bool:
    return 0 <= index < len(tokens) and tokens[index].token_type == kind


def _end_of_definitions(tokens: list[Token], index: int, by_cte: Container[str]) -> int:
    """The index after a run of `__dbt__cte__x as (...),`."""
    while (
        _is(tokens, index + 1, TokenType.ALIAS)
        and _is(tokens, index + 2, TokenType.L_PAREN)
        and tokens[index].text.lower() in by_cte
    ):
        depth, index = 1, index + 3
        while depth and index < len(tokens):
            depth += _is(tokens, index, TokenType.L_PAREN) - _is(tokens, index, TokenType.R_PAREN)
            index += 1
        index += _is(tokens, index, TokenType.COMMA)
    return index


def _cut(tokens: list[Token], first: int, after: int) -> Edit:
    """The WITH goes too where the model has no CTE of its own."""
    if not _is(tokens, after - 1, TokenType.COMMA) and _is(tokens, first - 1, TokenType.WITH):
        first -= 1
    return tokens[first].start, tokens[after - 1].end + 1, ""
