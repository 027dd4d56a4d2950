"""The entities of an Atlas export, and the names that they have in the graph."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graph.core.names import RELATIONS, Kind, composed, join_name, prefixed
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.loose_json import Json, listed, mapping, number, records, text, texts

_TABLE = re.compile(r"(table|view)(_v\d+)?$")
_FILE = re.compile(r"(path|_object|_dir|_directory|_blob)(_v\d+)?$")
_CLUSTER = re.compile(r"@[^@/]*$")
# A colon and digits are a port. A password may hold `/` and `@`.
_LOGIN = re.compile(r"(?<=://)[^:/@]*:(?!\d+(?:[/;?@]|$))[^@]*@(?:[^/]*@(?=[^@/]*/))?")
_AZURE_CONTAINER = re.compile(r"(abfss?|wasbs?)://[^@/]*@[^@/]*")
_TABLE_ADDRESS = re.compile(r"[^@/]*://[^/;?]*([^;?@]*)")


@dataclass(eq=False)
class Entity:
    raw: Json
    file: str
    exported: bool = True
    """False for one that is only referred to."""

    @property
    def type(self) -> str:
        return text(self.raw.get("typeName"))

    @property
    def deleted(self) -> bool:
        return (self.raw.get("status") or self.raw.get("entityStatus")) in ("DELETED", "PURGED")

    @property
    def tags(self) -> tuple[str, ...]:
        names = [each.get("typeName") for each in records(self.raw.get("classifications"))]
        return tuple(sorted({name.lower() for name in texts(names, self.raw.get("classificationNames"))}))

    def value(self, name: str) -> Any:
        """Of the two places for references, only `relationshipAttributes` says which have ended."""
        places = ("relationshipAttributes", "attributes", "uniqueAttributes")
        return next(filter(None, (mapping(self.raw.get(place)).get(name) for place in places)), None)

    def text(self, *names: str) -> str:
        return next(filter(None, (text(self.value(name)).strip() for name in names)), "")

    @property
    def column_name(self) -> str:
        return composed(self.text("name") or self.qualified_name.partition("@")[0].rpartition(".")[2]).lower()

    @property
    def qualified_name(self) -> str:
        """Without its cluster, or a login."""
        name = _LOGIN.sub("", self.text("qualifiedName"))
        return name if _AZURE_CONTAINER.fullmatch(name) else _CLUSTER.sub("", name)


class Export:
    def __init__(self) -> None:
        self.entities: dict[str, Entity] = {}
        self._supertypes: dict[str, tuple[str, ...]] = {}

    def add(self, document: Any, file: str, about: bool) -> None:
        """`about` allows a file with no entities, such as the order of the export."""
        found = []
        for part in records(listed(document)):
            for each in records(part.get("entityDefs")):
                self._supertypes[text(each.get("name"))] = texts(each.get("superTypes"))
            about = about or "entityDefs" in part or "request" in part
            found += records([part.get("entity"), *listed(part.get("entities"))])
            found += records(part.get("referredEntities"))
        if not (found or about) and document not in ([], [{}]):
            raise BadInput("it holds no Atlas entity")
        if not all(text(raw.get("guid")) and text(raw.get("typeName")) for raw in found):
            raise BadInput("an entity has no guid or no typeName")
        for raw in found:
            known = self.entities.get(guid := text(raw["guid"]))
            newer = (number(raw.get("updateTime")) or 0) - (
                (known and number(known.raw.get("updateTime"))) or 0
            )
            if not known or newer > 0 or (newer == 0 and guid in file):
                self.entities[guid] = Entity(raw, file)

    def referred(self, entity: Entity, *attributes: str) -> list[Entity]:
        found = []
        for ref in (ref for name in attributes for ref in records(listed(entity.value(name)))):
            other = self.entities.get(text(ref.get("guid"))) or Entity(ref, entity.file, exported=False)
            # Deleting an entity ends its relationships too, though the data did flow.
            if ref.get("relationshipStatus") != "DELETED" or other.deleted or entity.deleted:
                found.append(other)
        return found

    def columns(self, table: Entity) -> list[Entity]:
        def position(column: Entity) -> float:
            return number(column.value("position")) or 0

        listed = self.referred(table, "columns") or self._columns_by_table.get(table, [])
        keys = self.referred(table, "partitionKeys")
        return list(dict.fromkeys([*sorted(listed, key=position), *sorted(keys, key=position)]))

    @cached_property
    def _columns_by_table(self) -> dict[Entity, list[Entity]]:
        """For a table that lists no columns, though they name it."""
        found = defaultdict(list)
        for each in self.entities.values():
            for table in self.referred(each, "table") if each.type.lower().endswith("column") else ():
                found[table].append(each)
        return found

    def kind(self, entity: Entity) -> Kind | None:
        """By its type or the nearest supertype that tells, since teams define types of their own."""
        types = [entity.type]
        for name in types:
            types += [each for each in self._supertypes.get(name, ()) if each not in types]
        if "Process" in types or (entity.value("inputs") and entity.value("outputs")):
            return None  # Such as `copy_table`.
        for name in types:
            if relation := _TABLE.search(name.lower()):
                is_view = relation[1] == "view" or entity.text("tableType") == "VIRTUAL_VIEW"
                return Kind.VIEW if is_view else Kind.TABLE
            if _FILE.search(name.lower()):
                return Kind.FILE
            if name.lower().endswith("topic"):
                return Kind.TOPIC
        return Kind.TABLE if entity.value("columns") and "DataSet" in types else None

    def name(self, entity: Entity) -> str:
        """`sales.orders@cluster` is `sales.orders`, as SQL names it."""
        kind, name = self.kind(entity), entity.qualified_name or entity.text("name")
        if kind in RELATIONS:
            address = _TABLE_ADDRESS.match(name)
            name = address[1].strip("/").replace("/", ".") if address else name.partition("@")[0]
            name = name or entity.text("name")
        if not kind or not name.strip(".:"):
            return prefixed(Kind.EXTERNAL, f"{entity.type} {name or text(entity.raw.get('guid'))}")
        if kind in (Kind.FILE, Kind.TOPIC):
            return prefixed(kind, name.rstrip("/") or "/")
        parts = re.split("[.:]", name)
        if len(parts) == 1:
            parts[:0] = [database.text("name") for database in self.referred(entity, "db")[:1]]
        return join_name(parts)
