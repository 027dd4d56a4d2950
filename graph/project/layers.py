"""A node's layer, by the naming that most warehouses follow, where nobody declared it."""

import re

from graph.core.facts import Layer
from graph.core.names import Kind, kind_of, split_name

_WORDS = {
    Layer.RAW: {"raw", "landing", "bronze"},
    Layer.STAGING: {"stg", "staging"},
    Layer.MART: {"mart", "marts", "gold", "reporting", "rpt"},
}


def usual_layer(key: str, is_model: bool) -> Layer | None:
    """The layer that a name suggests. Never SOURCE, which only a person or a connector can declare."""
    if kind := kind_of(key):
        return Layer.RAW if kind in (Kind.FILE, Kind.TOPIC) else None
    *path, name = split_name(key)
    schema_words = re.split(r"[_\W]", path[-1]) if path else []
    for word in (name.partition("_")[0], *reversed(schema_words)):
        for layer, words in _WORDS.items():
            if word in words:
                return layer
    return Layer.MODEL if is_model else None
