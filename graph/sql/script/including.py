"""The files that a driver script runs, and the defaults that it leaves in force for each."""

import re

from sqlglot import exp

from graph.core.sql_types import Defaults
from graph.sql.script.parse import parse_script

_INCLUDE = re.compile(
    r"""^[ \t]*+(?:\\(?:ir?|include|include_relative)[ \t]|\.read[ \t]|:r[ \t]|!?source[ \t]|@@?)"""
    r"""[ \t]*+['"]?([^\n'";]+\.\w+)['"]?;?[ \t]*$""",
    re.I | re.M,
)
_HINT = re.compile(r"\n[ \t]*+(?:[\\.:!@]|source|SOURCE)")
_MARKER = "walkback_include"


def includes(text: str, dialect: str, defaults: Defaults) -> list[tuple[str, Defaults]]:
    """Paths are as the script spells them."""
    paths: list[str] = []

    def as_query(command: re.Match[str]) -> str:
        paths.append(command[1].strip())
        return f"; SELECT {len(paths) - 1} AS {_MARKER};"

    marked = _INCLUDE.sub(as_query, text) if _HINT.search("\n" + text) else text
    if not paths or _MARKER in text:
        return []
    return [
        (paths[int(item.this.name)], statement.defaults)
        for statement in parse_script(marked, dialect, defaults)
        if isinstance(statement.tree, exp.Select)
        for item in statement.tree.expressions
        if item.alias == _MARKER
    ]
