"""The graph, or one walk, in the formats that other tools read."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from graph.export.extract import Extract
from graph.export.graphml import graphml
from graph.export.mermaid import mermaid
from graph.export.neo4j import neo4j


class Format(NamedTuple):
    render: Callable[[Extract], str | bytes]
    media_type: str
    suffix: str


def _json(extract: Extract) -> str:
    return msgspec.json.encode(extract).decode() + "\n"


FORMATS = {
    "json": Format(_json, "application/json", "json"),
    "graphml": Format(graphml, "application/graphml+xml", "graphml"),
    "mermaid": Format(mermaid, "text/plain", "mmd"),
    "neo4j": Format(neo4j, "application/zip", "zip"),
}
