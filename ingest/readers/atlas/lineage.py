"""An Atlas export's tables and processes, as declarations and edges."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from graph.core.facts import Declaration, DeclaredColumn, DeclaredEdge, Link, Origin, Unreadable
from graph.core.names import RELATIONS, Kind
from graph.core.sql_types import ANY, ROWS, Role
from graph.core.words import counted
from ingest.readers.atlas.entities import Entity, Export
from ingest.readers.shared.reading import Reading

# Atlas does not record which columns filter or join, so any of them may.
_ANY_DECIDES_ROWS = Link(ANY, ROWS, Role.UNKNOWN)


class _Flow(NamedTuple):
    source: Entity
    target: Entity
    process: Entity
    link: Link | None = None


def add_facts(export: Export, reading: Reading) -> None:
    damaged = any(isinstance(fact, Unreadable) for fact in reading.facts)
    datasets = [each for each in export.entities.values() if export.kind(each) and not each.deleted]
    live = set(map(export.name, datasets))
    flows = _into_live(export, list(_flows(export)), live)
    ends = dict.fromkeys(end for flow in flows for end in (flow.source, flow.target))
    others = [each for each in ends if each.exported and export.name(each) not in live]
    reading.facts += [_declaration(export, each) for each in (*datasets, *others)]
    if shared := len(datasets) - len(live):
        reading.notes.append(f"Atlas: joined {counted(shared, 'dataset')} to another of the same name.")
    if absent := {export.name(each) for each in ends if not each.exported}:
        reading.notes.append(f"Atlas: lineage reaches {counted(len(absent), 'dataset')} outside the export.")

    links: dict[tuple[str, str], set[Link]] = defaultdict(set)
    files: dict[tuple[str, str], str] = {}
    for flow in flows:
        if damaged and not (flow.source.exported and flow.target.exported):
            # The damaged file may be that end's, so what this process last said still stands.
            why = "it refers to an entity that could not be read"
            if (mark := Unreadable(file=flow.process.file, reason=why)) not in reading.facts:
                reading.facts.append(mark)
            continue
        pair = export.name(flow.source), export.name(flow.target)
        if pair[0] != pair[1]:
            links[pair].update([flow.link, _ANY_DECIDES_ROWS] if flow.link else [])
            files.setdefault(pair, flow.process.file)
    reading.facts += [
        DeclaredEdge(
            source=source,
            target=target,
            links=tuple(sorted(own)),
            origin=Origin.EMITTED,
            file=files[source, target],
        )
        for (source, target), own in sorted(links.items())
    ]


def _flows(export: Export) -> Iterator[_Flow]:
    everything = export.entities.values()
    tables = {column: each for each in everything if export.kind(each) for column in export.columns(each)}
    tables |= {
        each: table
        for each in everything
        for table in export.referred(each, "table")
        if "column" in each.type.lower()
    }

    def is_column(entity: Entity) -> bool:
        return entity in tables or ("column" in entity.type.lower() and not export.kind(entity))

    for each in everything:
        yield from (_Flow(source, each, each) for source in export.referred(each, "inputTables"))
        pairs = product(export.referred(each, "inputs"), export.referred(each, "outputs"))
        for source, target in () if each.deleted else pairs:
            if not (is_column(source) or is_column(target)):
                yield _Flow(source, target, each)
            elif source in tables and target in tables and (tables[target].deleted or not target.deleted):
                yield _Flow(tables[source], tables[target], each, _link(each, source, target, tables[source]))


def _link(lineage: Entity, source: Entity, target: Entity, table: Entity) -> Link | None:
    old, new = source.column_name, target.column_name
    if not (old and new) or (source.deleted and not table.deleted):
        return None
    if lineage.text("depenendencyType", "dependencyType") != "SIMPLE":  # Atlas's own spelling comes first.
        return Link(old, new, Role.COMPUTED)
    return Link(old, new, Role.COPIED if old == new else Role.RENAMED)


def _into_live(export: Export, flows: list[_Flow], live: set[str]) -> list[_Flow]:
    """A dropped staging table stays a hop while a live table comes from it, unless it was made anew."""
    into = defaultdict(list)
    for flow in flows:
        into[flow.target].append(flow)
    kept = [flow for flow in flows if not flow.target.deleted]
    for flow in kept:
        if flow.source.deleted and export.name(flow.source) not in live:
            kept += into.pop(flow.source, [])
    return kept


def _declaration(export: Export, entity: Entity) -> Declaration:
    kind = export.kind(entity) or Kind.EXTERNAL
    listed = [each for each in export.columns(entity) if entity.deleted or not each.deleted]
    columns = {
        each.column_name: DeclaredColumn(
            each.column_name,
            each.text("type", "dataType", "data_type"),
            description=each.text("comment", "description"),
            tags=each.tags,
        )
        for each in listed
        if each.column_name
    }
    return Declaration(
        name=export.name(entity),
        kind=kind if kind in RELATIONS else None,
        description=entity.text("userDescription", "description", "comment"),
        owners=tuple(filter(None, [entity.text("owner")])),
        tags=entity.tags,
        columns=tuple(columns.values()),
        complete=bool(listed) and not entity.deleted and all(each.column_name for each in listed),
        properties=(("Atlas type", entity.type), *([("Atlas status", "deleted")] if entity.deleted else [])),
        file=entity.file,
    )
