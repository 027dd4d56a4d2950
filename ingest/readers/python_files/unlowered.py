"""What the SQL of a Python file leaves out, as text that changes only where a number may."""

import ast
import re

from ingest.readers.dataframes import Lowering
from ingest.readers.dataframes.python.modules import parse
from ingest.readers.dataframes.spark.settings import has_bearing

_SETTING_NAME = re.compile(r"(?:(?:set|reset|alter session set) )?([^\s=]*)", re.I)


def settings_text(lowering: Lowering, table: str) -> str:
    """Of a `Written.table`. Their order counts only where one is set twice."""
    named = [
        (_SETTING_NAME.split(text)[1], text) for target, text in lowering.settings if target in ("", table)
    ]
    return "\n".join(text for name, text in sorted(named, key=lambda each: each[0]) if has_bearing(name))


def bare_code(text: str) -> str:
    """Without its layout, docstrings and logging, and with its variables numbered.

    >>> bare_code("'Doc.'\\nrows = load()  # all\\nsave(rows)")
    '_0 = load()\\nsave(_0)'
    """
    tree = parse(text)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _is_remark(each)]
    nodes = list(ast.walk(tree))
    # A name that a string, a keyword or an attribute also spells may be looked up by it.
    others = (value for each in nodes if not isinstance(each, ast.Name) for _, value in ast.iter_fields(each))
    spelled = set(re.findall(r"\w+", " ".join(each for each in others if isinstance(each, str))))
    names = sorted(
        (each for each in nodes if isinstance(each, ast.Name)), key=lambda n: (n.lineno, n.col_offset)
    )
    own = dict.fromkeys(
        each.id for each in names if isinstance(each.ctx, ast.Store) and each.id not in spelled
    )
    numbers = {name: f"_{place}" for place, name in enumerate(own)}
    for each in names:
        each.id = numbers.get(each.id, each.id)
    try:
        return ast.unparse(tree)
    except RecursionError:
        return text


def _is_remark(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print" | "display"))):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), "debug" | "info" | "warning" | "error"))):
            return "log" in owner.lower()
    return False
