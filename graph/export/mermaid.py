import re

from graph.core.names import Kind
from graph.export.extract import ExportedNode, Extract

_SHAPES = {
    Kind.TABLE: ("[(", ")]"),
    Kind.TILE: ("([", "])"),
    Kind.METRIC: ("{{", "}}"),
    Kind.FILE: ("[/", "/]"),
    Kind.TOPIC: ("[/", "/]"),
    Kind.CONNECTOR: ("[[", "]]"),
    Kind.JOB: ("[[", "]]"),
}


def mermaid(extract: Extract) -> str:
    """A solid arrow carries a value; a dotted one only decides rows."""
    linked = {end for link in extract.links for end in (link.source, link.target)}
    nodes = [node for node in extract.nodes if node.kind != Kind.DASHBOARD or node.node in linked]
    ids = {node.node: f"n{number}" for number, node in enumerate(nodes)}
    lines = ["flowchart LR", *(f"  {ids[node.node]}{_box(node)}" for node in nodes)]
    lines += [
        f"  {ids[link.source]} {'-->' if link.carries_value else '-.->'} {ids[link.target]}"
        for link in extract.links
    ]
    return "\n".join(lines) + "\n"


def _box(node: ExportedNode) -> str:
    opening, closing = _SHAPES.get(node.kind, ("[", "]"))
    label = node.node if node.kind in (Kind.TABLE, Kind.VIEW) else node.title
    # Mermaid reads quotes, HTML and Markdown in a label, and takes any character as #code;.
    escaped = re.sub(r"[^\w .,/-]|(?<![^\W_])_|_(?![^\W_])", lambda mark: f"#{ord(mark[0])};", label)
    return f'{opening}"{escaped}"{closing}'
