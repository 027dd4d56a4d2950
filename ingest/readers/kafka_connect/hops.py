"""A connector's streams as nodes and edges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from graph.core.facts import Declaration, DeclaredCheck, DeclaredEdge, Fact, Layer
from graph.core.names import Kind, kind_of, prefixed
from ingest.readers.kafka_connect.connectors import Connector, Fields, Stream
from ingest.readers.kafka_connect.status import CHECK
from ingest.readers.kafka_connect.transforms import risks

# The only settings that are stored as they are.
_SHOWN = ("connector.class", "snapshot.mode", "mode", "insert.mode", "transforms", "skipped.operations")


def hops(connector: Connector, streams: Sequence[Stream]) -> Iterator[Fact]:
    """Each table or topic gets a node of its own, so that columns of the same name stay apart."""
    whole = prefixed(Kind.CONNECTOR, connector.name)
    file, line = connector.file.path, connector.line
    by_source: dict[str, list[Stream]] = defaultdict(list)
    for stream in streams or [Stream("", "")]:
        by_source[stream.source].append(stream)
    for source, own in by_source.items():
        label = source.removeprefix(f"{Kind.TOPIC}:")
        name = f"{whole} ({label})" if len(by_source) > 1 else whole
        yield Declaration(
            file=file,
            line=line,
            name=name,
            kind=Kind.CONNECTOR,
            handles=(whole,),
            could_corrupt=(*risks(connector), *_blind_sides(connector)),
            properties=(
                ("tool", "Kafka Connect"),
                *((key, value) for key in _SHOWN if (value := connector.get(key))),
            ),
        )
        yield DeclaredCheck(file=file, line=line, id=whole, dataset=name, check=CHECK)
        if source:
            yield _end(source, Layer.SOURCE, connector)
            yield DeclaredEdge(file=file, line=line, source=source, target=name, by_name=True)
        for stream in (each for each in own if each.target):
            yield _end(stream.target, Layer.RAW, connector)
            yield _edge(name, stream.target, stream.fields, connector)


def _end(name: str, layer: Layer, connector: Connector) -> Declaration:
    own_layer = None if kind_of(name) else layer
    return Declaration(file=connector.file.path, line=connector.line, name=name, layer=own_layer)


def _edge(source: str, target: str, fields: Fields, connector: Connector) -> DeclaredEdge:
    renamed = dict(fields.renamed)
    passing = sorted(set(renamed if fields.only is None else fields.only) - fields.dropped)
    return DeclaredEdge(
        file=connector.file.path,
        line=connector.line,
        source=source,
        target=target,
        columns=tuple((name, renamed.get(name, name)) for name in passing if fields.known),
        by_name=fields.known and fields.only is None,
        skips=tuple(sorted(fields.dropped)),
    )


def _blind_sides(connector: Connector) -> Iterator[str]:
    if connector.get("snapshot.mode") in ("never", "no_data", "schema_only"):
        yield "It takes no snapshot, so rows that have not changed since it began are missing."
    if {"c", "u", "d"}.intersection(connector.items("skipped.operations")):
        yield "skipped.operations leaves out whole kinds of change."
    if "jdbc" in connector.kind.lower() and not connector.is_sink and connector.get("mode") != "bulk":
        missed = "updates or deletes" if connector.get("mode") == "incrementing" else "deletes"
        yield f"It polls for new rows, so it never sees {missed}."
    if any(key.startswith(("column.mask.", "column.truncate.")) for key in connector.settings):
        yield "It masks or truncates the values of some columns."
