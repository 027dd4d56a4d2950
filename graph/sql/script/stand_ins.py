"""What stands in for a placeholder that is a word of its own: a value, a name, or something unknown."""

import re
from dataclasses import dataclass

from sqlglot.tokens import Token, TokenType

from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.sql.script.lexing import Lexer
from graph.sql.script.tokens import BEFORE_OPERAND, Run, is_name, like, word, words

CLAUSES = words("SELECT FROM JOIN WHERE ON HAVING QUALIFY SET") | {"GROUP BY", "ORDER BY"}
VALUE_LIST = "IN"
"""In place of a clause: the brackets after IN or VALUES."""

_DBT_RELATION = re.compile(r"\W*(?:ref|source)\(([^()]*)\)\W*")
_AIRFLOW_TIME = re.compile(
    r"\W*(?:macros\.(?:ds_add|ds_format|datetime)\b|(?:prev_|next_|yesterday_|tomorrow_)?"
    r"(?:ds|ts|execution_date|logical_date|data_interval_(?:start|end))(?:_nodash)?\b(?!\())"
)
_SEPARATOR = re.compile(r"""\W*['"][^'"]*['"]\s+if\s+not\s+loop\.(?:last|first)\b""")
_BEFORE_NUMBER = words("LIMIT OFFSET TOP INTERVAL")
_BEFORE_VALUE = _BEFORE_NUMBER | words("= <> != < > <= >= LIKE ILIKE BETWEEN")
_BEFORE_NAME = words("FROM JOIN INTO TABLE AS EXISTS VIEW UPDATE TO USE SCHEMA")
_AFTER_ITEM = words("FROM AS UNION EXCEPT INTERSECT INTO IS IN NOT LIKE BETWEEN AND OR OVER")
_STATEMENT_STARTS = words("SELECT WITH CREATE INSERT MERGE DELETE UPDATE DECLARE DROP BEGIN ASSERT ALTER USE")


@dataclass(frozen=True, slots=True)
class Placeholder:
    start: int
    source: str
    variable: str
    """Its name, where it is no more than a variable."""
    value: str
    """What the script itself sets it to."""

    @property
    def name(self) -> str:
        if relation := _DBT_RELATION.fullmatch(self.source):
            return ".".join(re.findall(r"\w+", relation[1]))
        label = self.variable.rpartition(".")[2] or "_".join(re.findall(r"\w+", self.source))[:40]
        return self.value or "{" + label.lower() + "}"


@dataclass(frozen=True, slots=True)
class Place:
    token: Token
    done: Run
    """The tokens ahead of it."""
    following: Token | None
    clause: str

    def before(self, back: int = 1) -> str:
        return word(self.done, len(self.done) - back)

    @property
    def after(self) -> str:
        return word([self.following], 0) if self.following else ";"

    @property
    def follows_operand(self) -> bool:
        last = self.before()
        if last == "*":
            return self.before(2) in ("SELECT", ",", ".")
        if not last or last in BEFORE_OPERAND | _BEFORE_NAME | _BEFORE_NUMBER | {"ALL", "LATERAL"}:
            return False
        return (
            last in ("'", ")", "]") or is_name(self.done[-1]) or self.done[-1].token_type == TokenType.NUMBER
        )


def why_unknown(source: str) -> str:
    return f"the template's {' '.join(source.split())[:60]} is only known when it runs"


def name_tokens(place: Token, name: str) -> Run:
    run: Run = []
    for part in name.split("."):
        run += (like(place, TokenType.DOT, "."), like(place, TokenType.IDENTIFIER, part))
    return run[1:]


def stand_in(found: Placeholder, place: Place, lexer: Lexer) -> Run:
    token, before = place.token, place.before()
    unknown = lexer.made(f"{UNKNOWN_FUNCTION}('')", token)
    unknown[2].text = why_unknown(found.source)
    # Ahead of a statement it is a header or a setting, such as dbt's config().
    if _SEPARATOR.match(found.source) or (before in ("", ";") and place.after in _STATEMENT_STARTS):
        return []
    if _is_query(place):
        return lexer.made("SELECT", token) + unknown + lexer.made("FROM", token) + unknown
    if _is_value(found, place) or found.value[:1].isdigit():
        if before not in _BEFORE_NUMBER:
            return [like(token, TokenType.STRING, found.name)]
        # `LIMIT 1` would say that there is one row at most.
        return [like(token, TokenType.NUMBER, "1000" if before in ("LIMIT", "TOP") else "1")]
    if place.after == "(" and place.clause == "SELECT":
        return unknown[:1]
    if place.clause in CLAUSES and place.follows_operand:
        return lexer.made(_joint(found, place), token) + unknown
    if _brings_its_comma(place):
        return [*unknown, like(token, TokenType.COMMA, ",")]
    is_name_here = found.variable or before in _BEFORE_NAME or not place.clause
    return name_tokens(token, found.name) if is_name_here else unknown


def _is_query(place: Place) -> bool:
    before = place.before()
    if before == "(":
        return place.after == ")" and place.before(2) in ("AS", "FROM", "JOIN")
    if before == "AS":
        return place.after == ";" and not place.clause
    return before in ("", ";", "UNION") or (before == "ALL" and place.before(2) == "UNION")


def _is_value(found: Placeholder, place: Place) -> bool:
    before = place.before()
    if before in _BEFORE_NAME or place.before(2) == "SEARCH_PATH":
        return False
    is_bound = found.source.startswith(("%(", ":'"))
    if is_bound or (found.source[0] == ":" and place.clause in CLAUSES - {"FROM", "JOIN"}):
        return True
    if _AIRFLOW_TIME.match(found.source):
        return not place.follows_operand
    is_compared = before in _BEFORE_VALUE and not (before == "=" and place.clause == "SET")
    is_upper_bound = before == "AND" and place.before(3) == "BETWEEN"
    is_listed = place.clause == VALUE_LIST and before in ("(", ",")
    return bool(found.variable) and (is_compared or is_upper_bound or is_listed)


def _joint(found: Placeholder, place: Place) -> str:
    """What ties a further piece to a clause that is already whole."""
    if place.clause in ("FROM", "JOIN"):
        is_filter = place.after != "WHERE" and re.search("where|filter", found.source, re.I)
        return "WHERE" if is_filter else "CROSS JOIN"
    return "AND" if place.clause in ("WHERE", "ON", "HAVING", "QUALIFY") else ","


def _brings_its_comma(place: Place) -> bool:
    """A select item on a line of its own, with another on the next."""
    is_item = place.clause == "SELECT" and place.before() in ("SELECT", "DISTINCT", ",")
    following = place.following
    if not is_item or following is None or place.after in _AFTER_ITEM:
        return False
    return is_name(following) and following.line > place.token.line
