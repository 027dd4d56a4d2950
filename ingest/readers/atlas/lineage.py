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
        elif flow.link and flow.link.source_column not in (ANY, flow.link.target_column):
            links[pair].add(flow.link)
        files.setdefault(pair, flow.process.file)
    _add_unexplained(links, [fact for fact in reading.facts if isinstance(fact, Declaration)])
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


def _add_unexplained(links: dict[tuple[str, str], set[Link]], tables: list[Declaration]) -> None:
    """A column with no lineage of its own, beside others that have some, may come from any input."""
    unexplained: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        unexplained[table.name] |= {column.name for column in table.columns}
    for (_, target), own in links.items():
        unexplained[target] -= {link.target_column for link in own}
    for (source, target), own in links.items():
        if own and source != target:
            own.update(Link(ANY, column, Role.UNKNOWN) for column in unexplained[target])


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

    def table_of(end: Entity) -> Entity:
        """A column that the export leaves out is its own node, unless its name says whose it is."""
        if end in tables or not is_column(end):
            return tables.get(end, end)
        name = end.qualified_name.partition("@")[0].rpartition(".")[0]
        raw = {"typeName": "table", "uniqueAttributes": {"qualifiedName": name}}
        return Entity(raw, end.file, exported=False) if name else end

    flows: list[_Flow] = []
    for each in everything:
        flows += (_Flow(source, each, each) for source in export.referred(each, "inputTables"))
        pairs = product(export.referred(each, "inputs"), export.referred(each, "outputs"))
        for source, target in () if each.deleted else pairs:
            flow = _Flow(table_of(source), table_of(target), each)
            if flow.target is target:
                flows.append(flow)
            elif flow.target.deleted or not target.deleted:
                flows.append(flow._replace(link=_link(each, source, target, flow.source)))
    # Where a process has an end outside the export, that end stands for its nameless columns too.
    whole = [flow for flow in flows if not (is_column(flow.source) or is_column(flow.target))]
    read_outside = {flow.target for flow in whole if not flow.source.exported}
    write_outside = {flow.source for flow in whole if not flow.target.exported}
    for flow in flows:
        if not (is_column(flow.source) and flow.target in read_outside) and not (
            is_column(flow.target) and flow.source in write_outside
        ):
            yield flow


def _link(lineage: Entity, source: Entity, target: Entity, table: Entity) -> Link | None:
    old, new = source.column_name, target.column_name
    if new and source is table:
        return Link(ANY, new, Role.UNKNOWN)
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
