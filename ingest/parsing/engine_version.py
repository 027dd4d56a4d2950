"""Names the code that derives the graph, so that nobody has to remember to raise a number."""

import re
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from graph.core.digests import digest

PACKAGES = ("graph.core", "graph.sql", "graph.project", "ingest.parsing", "ingest.store")
"""All that shapes a cached analysis or a stored node. One that moves raises here."""

# `ast` takes a second over these packages, at every start of an ingest.
_TOKEN = re.compile(
    r"""(?P<string>(?P<quote>"{3}|'{3}|"|')(?:\\.|.)*?(?P=quote))|(?P<comment>[ ]*#[^\n]*)|[][(){}]""", re.S
)


@cache
def engine_version() -> str:
    code = sorted(without_comments(file.read_text("utf-8")) for name in PACKAGES for file in _files_of(name))
    return digest([version("sqlglot"), code])


def interrupted_version() -> str:
    """Stands for `engine_version` in a build that lacks some analysis, for a later one to make up."""
    return digest([engine_version(), "interrupted"])


def without_comments(source: str) -> str:
    """Python source without its comments, docstrings and blank lines."""
    depth = 0

    def kept(token: re.Match[str]) -> str:
        nonlocal depth
        if token["string"]:
            before = source[source.rfind("\n", 0, token.start()) + 1 : token.start()]
            return "" if depth == 0 and not before.strip() else repr(token[0])
        if token["comment"]:
            return ""
        depth += 1 if token[0] in "([{" else -1
        return token[0]

    return "\n".join(line for line in _TOKEN.sub(kept, source).splitlines() if line.strip())


def _files_of(package: str) -> list[Path]:
    spec = find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(package)
    return list(Path(spec.origin).parent.rglob("*.py"))
