"""T-SQL's OUTPUT ... INTO, as the INSERT that it amounts to."""

from sqlglot.tokens import TokenType

from graph.sql.dialects import traits
from graph.sql.script.lexing import Lexer
from graph.sql.script.tokens import WRITE_VERBS, Run, comma_separated, find, group_end, like, name_end, word

_CHANGED = ("inserted", "deleted")


def output_into(run: Run, lexer: Lexer) -> Run:
    """Empty if the statement has no such clause."""
    if not traits(lexer.dialect).output_into or word(run, 0) not in WRITE_VERBS | {"WITH"}:
        return []
    output = find(run, "OUTPUT")
    into = find(run, "INTO", start=output)
    if into == len(run):
        return []
    end = name_end(run, into + 1)
    end = group_end(run, end) if word(run, end) == "(" else end
    place, verb = run[output], find(run, *WRITE_VERBS)
    items: Run = []
    for item in comma_separated(run[output + 1 : into]):
        item = lexer.made("'action'", place) if word(item, 0) == "$ACTION" else item
        items += (like(place, TokenType.COMMA, ","), *item)
    owners = {items[at - 1].text.lower() for at in range(1, len(items)) if word(items, at) == "."}
    ctes, alias, source = [], like(place, TokenType.VAR, "inserted"), []
    if owners.difference(_CHANGED) and (joined := _joined(run, verb, end, lexer)):
        ctes, alias, source = run[:verb], joined[0], joined[1:]
    else:
        source = [*_changed_table(run, verb), *lexer.made("AS", place), alias]
    items = [alias if each.text.lower() in _CHANGED else each for each in items[1:]]
    query = lexer.made("SELECT", place) + items + lexer.made("FROM", place) + source
    return ctes + lexer.made("INSERT", place) + run[into:end] + query


def _joined(run: Run, verb: int, after_output: int, lexer: Lexer) -> Run:
    """The name that the changed table goes by, and then all the tables read, with their conditions."""
    start, end = _target_span(run, verb)
    target, name = run[start:end], run[end - 1]
    if word(run, verb) == "MERGE":
        using = find(run, "USING")
        name = run[using - 1] if word(run, using - 1) != ")" else name
        joined = run[using + 1 : find(run, "WHEN")]
        return [name, *run[start:using], *lexer.made("RIGHT JOIN", name), *joined]
    source = run[find(run, "FROM", start=after_output) + 1 : find(run, "OPTION")]
    if not source:
        return []
    tables = source[: find(source, "WHERE")]
    for at, token in enumerate(tables):
        if token.text.lower() == name.text.lower() and word(tables, at + 1) != ".":
            alias = tables[at + 1 + (word(tables, at + 1) == "AS") :][:1]
            return [alias[0] if alias and alias[0].token_type == TokenType.VAR else name, *source]
    return [name, *target, *lexer.made(",", name), *source]


def _target_span(run: Run, verb: int) -> tuple[int, int]:
    at = verb + 1
    if word(run, at) == "TOP":
        at = group_end(run, at + 1)
    at += word(run, at) in ("INTO", "FROM")
    return at, name_end(run, at)


def _changed_table(run: Run, verb: int) -> Run:
    at, end = _target_span(run, verb)
    target = run[at:end]
    for start in range(at + 1, len(run)):
        if word(run, start - 1) in ("FROM", "JOIN"):
            end = name_end(run, start)
            alias = run[end + (word(run, end) == "AS") :][:1]
            if len(target) == 1 and alias and alias[0].text.lower() == target[0].text.lower():
                return run[start:end]
    return target
