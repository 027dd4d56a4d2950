"""The tables that a statement touches, as far as its tokens show without parsing."""

from typing import NamedTuple

from sqlglot.tokens import TokenType

from graph.core.names import join_name
from graph.sql.script.tokens import BEFORE_OPERAND, Run, group_end, name_end, name_parts, word, words

_BEFORE_TARGET = words("INTO OVERWRITE TABLE IGNORE ONLY IF NOT EXISTS FROM LOW_PRIORITY")
_NO_TABLE = BEFORE_OPERAND | words("LATERAL UNNEST TABLE STDIN PROGRAM OF NOWAIT SKIP ALL FIRST DUAL")
_ENDS_FROM = words("WHERE SELECT HAVING QUALIFY UNION EXCEPT INTERSECT SET WHEN LIMIT WINDOW LATERAL") | {
    "GROUP BY",
    "ORDER BY",
}
_TAKES_FROM = words("EXTRACT TRIM SUBSTRING SUBSTR OVERLAY POSITION")


class Tables(NamedTuple):
    creates: tuple[str, ...] = ()
    modifies: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()


def tables_in(run: Run) -> Tables:
    creates: list[str] = []
    modifies: list[str] = []
    reads: list[str] = []
    ctes: set[str] = set()
    clauses = [""]
    verb = ""
    for at in range(len(run)):
        current, before = word(run, at), word(run, at - 1)
        if current == "(":
            clauses.append(before if before in _TAKES_FROM else "")
            if before == "AS":
                ctes.add(_cte_name(run, at - 1))
        elif current == ")" and len(clauses) > 1:
            clauses.pop()
        elif current in ("CREATE", "ALTER", "SELECT", "COPY", "DELETE"):
            verb = current
        if current in ("TABLE", "VIEW") and verb in ("CREATE", "ALTER") and not creates + modifies:
            (creates if verb == "CREATE" else modifies).append(_target(run, at + 1))
        elif current == "INTO":
            (creates if verb == "SELECT" and before not in ("INSERT", "MERGE") else modifies).append(
                _target(run, at + 1)
            )
        elif current in ("INSERT", "UPDATE", "MERGE", "DELETE", "COPY", "TRUNCATE"):
            if before not in ("THEN", "ON", "FOR", "DO", "KEY") and (current != "COPY" or not at):
                modifies.append(_target(run, at + 1))
        elif current == "FROM" and (clauses[-1] in _TAKES_FROM or before in ("DISTINCT", "DELETE")):
            continue
        elif current in ("FROM", "JOIN", "USING", "CLONE") or (current == "," and clauses[-1] == "FROM"):
            if current != "USING" or verb != "CREATE":
                clauses[-1] = "FROM"
                reads.append(_source(run, at + 1))
        elif current in _ENDS_FROM:
            clauses[-1] = ""
    reads = [name for name in reads if name not in ctes]
    modifies = [name for name in modifies if name not in creates]
    return Tables(*(tuple(dict.fromkeys(filter(None, names))) for names in (creates, modifies, reads)))


def _cte_name(run: Run, as_at: int) -> str:
    at = as_at - 1
    if word(run, at) == ")":
        at = next((place for place in range(at, max(at - 400, 0), -1) if word(run, place) == "("), 0) - 1
    return run[at].text.lower() if word(run, at - 1) in ("WITH", "RECURSIVE", ",") else ""


def _name(run: Run, at: int) -> str:
    end = name_end(run, at)
    if word(run, at) in _NO_TABLE and end == at + 1:
        return ""
    if end == at or run[at].token_type == TokenType.PARAMETER:
        return ""
    return join_name(name_parts(run[at:end]))


def _target(run: Run, at: int) -> str:
    if word(run, at) == "TOP":
        at = group_end(run, at + 1) if word(run, at + 1) == "(" else at + 2
    while word(run, at) in _BEFORE_TARGET and word(run, at + 1) != ".":
        at += 1
    return _name(run, at)


def _source(run: Run, at: int) -> str:
    at += word(run, at) == "ONLY"
    return "" if word(run, name_end(run, at)) == "(" else _name(run, at)
