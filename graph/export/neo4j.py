"""A zip of the two CSV files that `neo4j-admin database import` takes."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator

from graph.core.digests import digest
from graph.core.sql_types import ROWS
from graph.export.extract import Extract

Row = dict[str, object]

NODE_HEADER = (
    "id:ID", ":LABEL", "name", "title", "node", "kind", "layer", "tier:int", "type", "position:int",
    "description", "blind_spots", "as_of:datetime",
)  # fmt: skip
RELATIONSHIP_HEADER = (
    ":START_ID", ":END_ID", ":TYPE", "role", "ambiguous:boolean", "carries_value:boolean",
    "table_level:boolean", "origins:string[]", "confirmed_at:datetime",
)  # fmt: skip


def neo4j(extract: Extract) -> bytes:
    nodes: dict[str, Row] = {}
    relationships = list(_relationships(extract, nodes))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("nodes.csv", _csv(NODE_HEADER, nodes.values()))
        archive.writestr("relationships.csv", _csv(RELATIONSHIP_HEADER, relationships))
    return packed.getvalue()


def _relationships(extract: Extract, nodes: dict[str, Row]) -> Iterator[Row]:
    """Fills `nodes` as it goes. Owners and tags are nodes, since an array cannot escape a semicolon."""

    def node(label: str, name: str, of: str = "") -> str:
        id = digest([label, of, name])
        nodes.setdefault(id, {"id": id, "LABEL": label, "name": name, "node": of})
        return id

    def related(start: str, kind: str, end: str, **properties: object) -> Row:
        return {"START_ID": start, "TYPE": kind, "END_ID": end, **properties}

    def end(of: str, column: str) -> str:
        return node("Node", of) if column == ROWS else node("Column", column, of)

    for each in extract.nodes:
        id = node("Node", each.node)
        nodes[id] |= {
            "LABEL": f"Node;{each.kind.title()}",
            "title": each.title,
            "kind": each.kind,
            "layer": each.layer,
            "tier": each.tier,
            "description": each.description,
            "blind_spots": "\n".join(each.blind_spots),
            "as_of": extract.as_of.isoformat(),
        }
        yield from (related(node("Owner", owner), "OWNS", id) for owner in each.owners)
        yield from (related(id, "TAGGED", node("Tag", tag)) for tag in each.tags)
        yield from (related(id, "SHOWS", node("Node", tile)) for tile in each.tiles)
        for column in each.column_details:
            own = end(each.node, column.name)
            nodes[own] |= {
                "type": column.type,
                "position": column.position,
                "description": column.description,
            }
            yield from (related(own, "TAGGED", node("Tag", tag)) for tag in column.tags)
    for link in extract.links:
        yield related(
            node("Node", link.source),
            "FEEDS",
            node("Node", link.target),
            carries_value=link.carries_value,
            table_level=link.table_level,
            origins=";".join(link.origins),
            confirmed_at=link.confirmed_at and link.confirmed_at.isoformat(),
        )
        for pair in link.columns:
            if (pair.source, pair.target) != (ROWS, ROWS):
                source, target = end(link.source, pair.source), end(link.target, pair.target)
                kind = "DECIDES_ROWS" if pair.target == ROWS else "MAKES"
                yield related(source, kind, target, role=pair.role, ambiguous=pair.ambiguous)
    for id, row in list(nodes.items()):
        if row["LABEL"] == "Column":
            yield related(node("Node", str(row["node"])), "HAS_COLUMN", id)


def _csv(header: tuple[str, ...], rows: Iterable[Row]) -> str:
    keys = [field.lstrip(":").partition(":")[0] for field in header]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    for row in rows:
        writer.writerow(str(each).lower() if isinstance(each, bool) else each for each in map(row.get, keys))
    return text.getvalue()
