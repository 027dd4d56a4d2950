"""Metabase's API replies: which objects a file holds, and which instance they came from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from ingest.readers.shared.files import InputFile
from ingest.readers.shared.yaml_files import YAML_SUFFIXES

Json = dict[str, Any]

_SIGNS = (
    # The first kind whose keys an object has, is its kind.
    ("card", {"dataset_query", "name"}),
    ("dashboard", {"dashcards", "name"}),
    ("dashboard", {"ordered_cards", "name"}),
    ("database", {"engine", "name", "id", "features"}),
    ("database", {"engine", "name", "id", "details"}),
    ("database", {"engine", "name", "id", "tables"}),
    ("table", {"db_id", "name", "id", "schema"}),
    ("field", {"table_id", "name", "id", "base_type"}),
    ("definition", {"table_id", "name", "id", "definition"}),
    ("snippet", {"content", "name", "id", "creator_id"}),
    ("cache", {"model", "model_id", "strategy"}),
    ("site", {"site-url"}),
    ("user", {"email", "id", "date_joined"}),
    ("listing", {"model", "name", "id", "collection_id"}),
    ("listing", {"name", "id", "parameters", "creator_id"}),
    ("listing", {"name", "id", "can_write"}),
)
_TELLING = {"card", "dashboard", "database", "table"}
"""The other kinds look too ordinary to be taken for Metabase's unless one of these is there too."""
_MAX_ORDINARY_BYTES = 16 * 2**20
"""A larger file of only those other kinds is taken for some other application's data."""
_WRAPPERS = ("data", "cards", "dashboards", "databases", "tables", "fields", "snippets", "segments")
_NESTED = {
    "database": {"tables": "table"},
    "table": {"db": "database", "segments": "segment", "metrics": "metric", "measures": "measure"},
}
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    data: Json
    file: InputFile
    embedded: bool = False
    """Found inside another object, where Metabase gives less detail."""

    @property
    def id(self) -> Any:
        """The object's id, or a stand-in: hand-trimmed exports can lack ids."""
        return next((each for key in ("id", "entity_id", "name") if is_id(each := self.data.get(key))), "")

    @property
    def updated_at(self) -> datetime:
        try:
            moment = datetime.fromisoformat(str(self.data.get("updated_at")))
        except ValueError:
            return _LONG_AGO
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass
class Export:
    """All that was given of one instance."""

    items: list[Item] = field(default_factory=list)

    @property
    def files(self) -> list[InputFile]:
        return list(dict.fromkeys(item.file for item in self.items))

    def copies(self, kind: str) -> dict[Any, list[Item]]:
        """Each object's copies by id, the newest and fullest first."""
        found: dict[Any, list[Item]] = defaultdict(list)
        for item in self.items:
            if item.kind == kind:
                found[item.id].append(item)
        for copies in found.values():
            copies.sort(key=lambda item: (item.updated_at, not item.embedded, len(item.data)), reverse=True)
        return found

    def newest(self, kind: str) -> dict[Any, Item]:
        return {key: copies[0] for key, copies in self.copies(kind).items()}

    def source(self) -> str:
        """No reply names its instance, but the moment its first warehouse was added is as good as unique."""
        databases = [item.data for item in self.items if item.kind == "database"]
        added = [
            str(each["created_at"])
            for each in databases
            if each.get("created_at") and not each.get("is_sample") and not each.get("is_audit")
        ]
        return f"metabase:{min(added)[:19]}" if added else ""


def is_id(value: Any) -> bool:
    return isinstance(value, int | str | tuple)


def objects(value: Any) -> list[Json]:
    """The objects in a value that should be one, or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def dashcards(dashboard: Json) -> list[Json]:
    return objects(dashboard.get("dashcards") or dashboard.get("ordered_cards"))


def items_in(file: InputFile) -> list[Item]:
    found: list[Item] = []
    for top in objects(file.json_or_none()):
        wrapped = [top] if _kind(top) else [each for key in _WRAPPERS for each in objects(top.get(key))]
        for data in wrapped:
            if kind := _kind(data):
                found += _with_nested(Item(kind, data, file))
    return found


def recognises(file: InputFile) -> bool:
    return any(item.kind in _TELLING or file.size <= _MAX_ORDINARY_BYTES for item in items_in(file))


def split_by_instance(items: Sequence[Item]) -> list[Export]:
    """Ids mean something within one instance only. Two databases with one id show that there are several."""
    if not any(item.kind in _TELLING or item.file.suffix in YAML_SUFFIXES for item in items):
        return []
    landmarks: dict[Any, dict[InputFile, str]] = defaultdict(dict)
    for item in items:
        if item.kind == "database" and item.data.get("created_at"):
            landmarks[item.id][item.file] = str(item.data["created_at"])[:19]
    instance_of = max(landmarks.values(), key=lambda files: len(set(files.values())), default={})
    if len(set(instance_of.values())) < 2:
        return [Export(list(items))]
    exports: dict[str, Export] = defaultdict(Export)
    for item in items:
        nearest = max(instance_of, key=lambda landmark: _closeness(landmark, item.file))
        exports[instance_of[nearest]].items.append(item)
    return list(exports.values())


def _closeness(one: InputFile, other: InputFile) -> int:
    paths = (f"{file.root.key}/{file.path}".split("/") for file in (one, other))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*paths, strict=False))))


def _kind(data: Json) -> str:
    kind = next((kind for kind, keys in _SIGNS if keys <= data.keys()), "")
    if kind == "definition":
        definition = data["definition"] if isinstance(data["definition"], dict) else {}
        if any("aggregation" in stage for stage in objects(definition.get("stages"))):
            return "measure"
        return "metric" if "aggregation" in definition else "segment"
    return kind


def _with_nested(item: Item) -> Iterator[Item]:
    yield item
    if item.kind == "dashboard":
        for dashcard in dashcards(item.data):
            for card in objects(dashcard.get("card")) + objects(dashcard.get("series")):
                if card.get("dataset_query") and is_id(card.get("id")):
                    yield Item("card", card, item.file, embedded=True)
    for key, kind in _NESTED.get(item.kind, {}).items():
        for data in objects(item.data.get(key)):
            nested = Item("card" if "dataset_query" in data else kind, data, item.file, embedded=True)
            yield from [nested] if nested.kind == "database" else _with_nested(nested)
