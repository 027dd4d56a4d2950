"""TMDL text to the tree that Model.bim holds as JSON."""

import re
import textwrap
from typing import Any

from ingest.readers.shared.files import BadInput
from ingest.readers.shared.formula_parser import unquoted

Json = dict[str, Any]

_NAME = r"'(?:[^']|'')*'"
_PROPERTY = re.compile(r"(\w+)\s*:(?!=)\s*(.*)")
_OBJECT = re.compile(rf"(\w+)(?:\s+({_NAME}|[^='\s][^=]*+))?\s*(?::?=\s*(.*))?")
_COLUMN = re.compile(rf"({_NAME}|[^.]+)\.(.+)")
_FENCE = "```"
_TAB = 4
_COLLECTIONS = {
    name.lower(): "hierarchies" if name == "hierarchy" else f"{name}s"
    for name in (
        *("table", "column", "measure", "partition", "relationship", "expression", "role", "hierarchy"),
        *("level", "calculationItem", "tablePermission", "dataSource", "function"),
    )
}
_WRAPPERS = ("model", "database", "createorreplace")


def parse(text: str) -> Json:
    """A part of a model. Each object has its `name`, its `line`, and what follows `=` as `expression`."""
    lines = text.split("\n")
    unit = min((_indent(line) for line in lines if line.strip() and _indent(line)), default=_TAB)
    root: Json = {}
    parents: list[tuple[int, Json]] = [(-1, root)]
    description: list[str] = []
    position = 0
    while position < len(lines):
        line, indent = lines[position].strip(), _indent(lines[position])
        position += 1
        if line.startswith("///"):
            description.append(line[3:].strip())
        if not line or line.startswith("//"):
            continue
        while parents[-1][0] >= indent:
            parents.pop()
        parent = parents[-1][1]
        if found := _PROPERTY.fullmatch(line):
            key, value = found.groups()
            parent[key] = unquoted(value) if len(value) > 1 and value[0] == value[-1] == '"' else value
            continue
        found = _OBJECT.fullmatch(line.removeprefix("ref "))
        if not found:
            raise BadInput("not valid TMDL: expected an object or a property", position)
        key, name, value = found.groups()
        item: Json = {"line": position, "description": " ".join(description)}
        description = []
        if value is not None:
            item["expression"], position = _expression(value, lines, position, indent, unit)
        if key.lower() in _WRAPPERS:
            item = root
        elif name is None:
            parent[key] = item.get("expression", item)
        elif key.lower() in _COLLECTIONS:
            item["name"] = name_of(name)
            parent.setdefault(_COLLECTIONS[key.lower()], []).append(item)
        parents.append((indent, item))
    return root


def name_of(text: str) -> str:
    text = text.strip()
    return unquoted(text) if re.fullmatch(_NAME, text) else text


def table_and_column(text: str) -> tuple[str, str]:
    """
    >>> table_and_column("'Order.Lines'.'Unit Price'")
    ('Order.Lines', 'Unit Price')
    """
    found = _COLUMN.fullmatch(text)
    return (name_of(found[1]), name_of(found[2])) if found else ("", name_of(text))


def _expression(first: str, lines: list[str], start: int, indent: int, unit: int) -> tuple[str, int]:
    """The text after `=`, and the position of the first line that is not part of it."""
    if first == _FENCE:
        end = next((at for at in range(start, len(lines)) if lines[at].strip() == _FENCE), None)
        if end is None:
            raise BadInput(f"not valid TMDL: this {_FENCE} is never closed", start)
        return textwrap.dedent("\n".join(lines[start:end])).strip(), end + 1
    # An object's text lies two levels in, below its properties; a property's may lie one level in.
    least = indent + 2 * unit
    opening = next((lines[at] for at in range(start, len(lines)) if lines[at].strip()), "")
    if not first and indent < _indent(opening) < least and not _PROPERTY.fullmatch(opening.strip()):
        least = _indent(opening)
    end = start
    while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) >= least):
        end += 1
    return (first + "\n" + textwrap.dedent("\n".join(lines[start:end]))).strip(), end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(_TAB))
