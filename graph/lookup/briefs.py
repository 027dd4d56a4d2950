"""A node in the few words that every result shows."""

from typing import Any

from graph.core.results import NodeBrief
from graph.project.specs import NodeSpec


def brief_fields(spec: NodeSpec) -> dict[str, Any]:
    return {
        "node": spec.ref,
        "kind": spec.kind,
        "title": spec.title,
        "context": spec.context,
        "layer": spec.layer,
        "owners": list(spec.owners),
        "tier": spec.tier,
    }


def brief(spec: NodeSpec) -> NodeBrief:
    return NodeBrief(**brief_fields(spec))
