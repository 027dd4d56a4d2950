"""How a model's SQL makes a time of text or a number, so that its input can be dated the same way."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from graph.lookup.graph_view import GraphView

_PARSERS = (exp.StrToTime, exp.StrToDate, exp.UnixToTime, exp.TsOrDsToDate)
_NAMED_PARSERS = re.compile(r"to_date|to_timestamp|try_strptime|epoch_ms|make_timestamp", re.IGNORECASE)


def parser_of(graph: GraphView, statement: str, column: str) -> exp.Expr | None:
    """The call that parses `column` and reads nothing else, such as `strptime(issued, '%d/%m/%Y')`."""
    if not statement:
        return None
    sql = graph.statements([statement])[statement].sql
    try:
        trees = [each for each in sqlglot.parse(sql.text, sql.dialect) if each]
    except (SqlglotError, RecursionError, ValueError):
        return None
    for call in (each for tree in trees for each in tree.find_all(exp.Func) if _parses(each)):
        if {each.name.lower() for each in call.find_all(exp.Column)} == {column} and not call.find(
            exp.Query, exp.AggFunc, exp.Window
        ):
            return call.copy()
    return None


def applied(parser: exp.Expr, subject: exp.Expr) -> exp.Expr:
    parsed = parser.transform(lambda node: subject.copy() if isinstance(node, exp.Column) else node)
    return exp.cast(parsed, "timestamp")


def _parses(call: exp.Expr) -> bool:
    if isinstance(call, exp.Anonymous):
        return bool(_NAMED_PARSERS.fullmatch(call.name))
    return isinstance(call, _PARSERS)
