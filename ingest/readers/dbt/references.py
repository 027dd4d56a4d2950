"""Where `ref` and `source` lead."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from graph.core.names import composed
from ingest.readers.dbt.nodes import Node, Project

_CALL = re.compile(
    r"""\b(ref|source)\(\s*['"]([^'"]+)['"](?:\s*,\s*['"]([^'"]+)['"])?(?:\s*,\s*v\w*\s*=\s*['"]?([\w.]+))?"""
)


@dataclass(frozen=True)
class Reference:
    name: str
    package: str = ""
    version: str = ""
    source: str = ""

    def __str__(self) -> str:
        names = ", ".join(f"'{name}'" for name in (self.source, self.package, self.name) if name)
        return f"{'source' if self.source else 'ref'}({names}{f', v={self.version}' if self.version else ''})"


def references_in(text: str) -> list[Reference]:
    """Those spelled out in text that is not rendered: Python, an exposure, a template that fails."""
    return [
        Reference(second, source=first)
        if kind == "source"
        else Reference(second or first, second and first, v)
        for kind, first, second, v in _CALL.findall(text)
    ]


class References:
    """First used once the project has all its nodes."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Node]]:
        by_name = defaultdict(list)
        for node in self._project.nodes.values():
            by_name[composed(node.source_name), composed(node.name)].append(node)
        return by_name

    def find(self, reference: Reference, asker: Node | None = None) -> Node | None:
        """The asker's own package comes first, then the root project."""
        candidates = [
            node
            for node in self._by_name.get((composed(reference.source), composed(reference.name)), ())
            if reference.package in ("", node.package)
            and (node.version == reference.version if reference.version else node.latest)
        ]
        near = asker.package if asker else ""
        return min(
            candidates, key=lambda n: (n.package != near, n.package != self._project.name), default=None
        )
