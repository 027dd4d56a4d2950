"""Blanks the credentials that only Python's syntax gives away. `graph.sql.redact` finds the rest."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from graph.sql import BLANK, redact_message

_SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd?|sas|pat|auth)|secret|token|credentials?|creds"
    r"|authorization|webhook(?:_url)?|(?:access|account|api|app|private|secret|master|signing|encryption|license"
    r"|aes|hmac|storage|subscription)[_.-]?key(?:[_.-]?id)?|salt|auth\.user\.info)\d*\Z"
    r"|\bfs\.azure\.(?:account\.key|sas)\.|\.(?:secret|password|token)\.[\w.-]*\.(?:net|com)\Z",
    re.I,
)
_LOGS_IN = re.compile(r"connect|login|\w*auth\w*|\w*credentials?", re.I)
# In these calls a text such as "password" is a column's name, and so is the text beside it.
_NAMES_COLUMNS = re.compile(
    r"select\w*|drop\w*|rename\w*|with_?column\w*|agg\w*|astype|cast|group\w*|sort\w*|order\w*|to_?df|col"
    r"|partition\w*|concat\w*|coalesce|struct\w*|hash|join|merge|over|fill\w*|assign|get|pop",
    re.I,
)
_LOGIN_IN_URL = re.compile(r"""(://[^\s:/@'"]*+:)[^\s'"{}]+@""")
_COMMENT = re.compile(r"""(?m)^[ \t]*#.*|(?<=\s)#(?>[^'"\n]|(?<=\w)'|(['"])[^'"\n]*\1)*+$""")


def without_credentials(text: str, tree: ast.AST) -> str:
    """The same code on the same lines. `tree` is the text's."""
    lines = text.encode(errors="replace").split(b"\n")
    found = {(each.lineno, each.col_offset): each for each in _secrets(tree)}
    for (first, start), node in sorted(found.items(), reverse=True):
        last = node.end_lineno or first
        blank = f'"{BLANK}"' if last == first else f'"""{BLANK}' + "\n" * (last - first) + '"""'
        joined = lines[first - 1][:start] + blank.encode() + lines[last - 1][node.end_col_offset :]
        lines[first - 1 : last] = joined.split(b"\n")
    code = _LOGIN_IN_URL.sub(rf"\1{BLANK}@", b"\n".join(lines).decode())
    return _COMMENT.sub(lambda comment: redact_message(comment[0]), code)


def _secrets(node: ast.AST, among_columns: bool = False) -> Iterator[ast.expr]:
    if isinstance(node, ast.JoinedStr):
        return  # Before Python 3.12, what is inside an f-string has no place of its own.
    if isinstance(node, ast.Call):
        among_columns = bool(_NAMES_COLUMNS.fullmatch(_name(node.func)))
        if _LOGS_IN.fullmatch(_name(node.func)):
            yield from (each for argument in node.args[1:] for each in _texts(argument))
    for name, value in () if among_columns and not _reads_environment(node) else _named_values(node):
        if _SECRET_NAME.search(_name(name)):
            yield from _texts(value)
    for child in ast.iter_child_nodes(node):
        yield from _secrets(child, among_columns)


def _reads_environment(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _name(getattr(node.func, "value", None)) in ("environ", "conf")


def _named_values(node: ast.AST) -> Iterator[tuple[ast.AST | None, ast.expr | None]]:
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
            yield from zip(names, values, strict=False)
        case ast.Assign():
            yield from ((target, node.value) for target in node.targets)
        case ast.AnnAssign() | ast.NamedExpr():
            yield node.target, node.value
        case ast.keyword():
            yield node, node.value
        case ast.Dict():
            yield from zip(node.keys, node.values, strict=True)
        case ast.arguments():
            yield from zip([*node.posonlyargs, *node.args][::-1], node.defaults[::-1], strict=False)
            yield from zip(node.kwonlyargs, node.kw_defaults, strict=True)
        case ast.Call():
            yield from (pair for pair in pairwise(node.args) if _is_text(pair[0]))
            defaults = (each.value for each in node.keywords if each.arg in ("default", "value"))
            yield from ((name, value) for value in defaults for name in node.args if _is_text(name))


def _name(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.arg(arg=name) | ast.keyword(arg=str(name)):
            return name
        case ast.Subscript():
            return _name(node.slice)
        case ast.JoinedStr():
            return "".join(map(_name, node.values))
    return ""


def _is_text(node: ast.AST | None) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), (str, bytes))


def _texts(value: ast.expr | None) -> Iterator[ast.expr]:
    """The texts that a value may be. A call's first argument, or an index, only says where to look."""
    match value:
        case ast.Constant() | ast.JoinedStr() if _is_text(value):
            yield value
        case ast.Call():
            decodes = re.search("decode|secret_?str", _name(value.func), re.I)
            parts = [getattr(value.func, "value", None), *value.args[0 if decodes else 1 :]]
            yield from (each for part in parts for each in _texts(part))
        case ast.Tuple() | ast.List() | ast.BoolOp() | ast.BinOp() | ast.IfExp():
            inner = (each for each in ast.iter_child_nodes(value) if isinstance(each, ast.expr))
            yield from (each for part in inner for each in _texts(part))
