"""The saved things that a card can be built on: other cards, segments, metrics and snippets."""

from dataclasses import dataclass
from typing import Any

from ingest.readers.metabase.exports import Export, Json
from ingest.readers.metabase.mbql import Stage, stages_of
from ingest.readers.metabase.metadata import Metadata
from ingest.readers.shared.tiles import CannotLower


def how_to_add(card: Any) -> str:
    return f"add the reply of /api/card/{card}" if isinstance(card, int) else "add its YAML file"


@dataclass(frozen=True)
class Definition:
    name: str
    stages: tuple[Stage, ...]


class Library:
    def __init__(self, export: Export) -> None:
        self.metadata = Metadata(export)
        self.cards = export.newest("card")
        self._saved = {kind: export.newest(kind) for kind in ("segment", "metric", "measure", "snippet")}

    def card(self, key: Any) -> Json:
        if key not in self.cards:
            raise CannotLower(f"it is built on card {key}, which was not given; {how_to_add(key)}")
        return self.cards[key].data

    def definition(self, kind: str, key: Any) -> Definition | None:
        """A metric is a card since Metabase 51, and had ids of its own before."""
        card = self.cards.get(key) if kind == "metric" else None
        if card and card.data.get("type") == "metric":
            return Definition(str(card.data.get("name")), stages_of(card.data["dataset_query"]))
        if saved := self._saved[kind].get(key):
            return Definition(str(saved.data.get("name")), stages_of(saved.data.get("definition")))
        return None

    def snippet(self, key: Any, name: str) -> Json | None:
        snippets = self._saved["snippet"]
        found = snippets.get(key) or next(
            (each for each in snippets.values() if each.data["name"] == name), None
        )
        return found.data if found else None
