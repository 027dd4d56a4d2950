"""What dbt calls a node, from its unique id."""

import json
from typing import NamedTuple

from graph.project.specs import NodeSpec

_RESOURCES = ("model", "snapshot", "seed", "source")


class DbtName(NamedTuple):
    resource: str
    package: str
    name: str
    """With a model's version (`orders.v2`), or a table's source (`shop.orders`)."""
    project: str
    """The one that builds it, which for an installed package's model is not its package."""

    @property
    def version(self) -> str:
        _, dot, version = self.name.rpartition(".v")
        return version if dot and self.resource == "model" and version[:1].isdigit() else ""

    @property
    def parts(self) -> list[str]:
        """The arguments of its `ref` or `source`."""
        if self.resource == "source":
            return self.name.split(".", 1)
        return [self.name.removesuffix(f".v{self.version}") if self.version else self.name]

    @property
    def call(self) -> str:
        """
        >>> DbtName("model", "p", "orders.v2", "p").call, DbtName("source", "p", "shop.orders", "p").call
        ("ref('orders', v=2)", "source('shop', 'orders')")
        """
        arguments = [_jinja_text(each) for each in self.parts]
        if self.version:
            arguments.append(f"v={self.version if self.version.isdecimal() else _jinja_text(self.version)}")
        return f"{'source' if self.resource == 'source' else 'ref'}({', '.join(arguments)})"


def dbt_name(spec: NodeSpec, project: str = "") -> DbtName | None:
    """A table that one project builds can be another's source. Its name in `project` is preferred."""
    if not spec.handles:
        return None
    said = dict(spec.properties).get("project")
    names = [
        DbtName(parts[0], parts[1], parts[2], said if said and parts[0] != "source" else parts[1])
        for parts in (handle.split(".", 2) for handle in spec.handles)
        if len(parts) == 3 and parts[0] in _RESOURCES
    ]
    return min(names, key=lambda e: (e.project != project, _RESOURCES.index(e.resource)), default=None)


def _jinja_text(text: str) -> str:
    return json.dumps(text) if set(text) & set("'\\\n") else f"'{text}'"
