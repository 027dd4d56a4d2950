"""Debezium and Kafka Connect: from a production table through connectors and topics to a sink."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from graph.core.names import Kind, extends
from graph.core.words import listed
from ingest.readers.kafka_connect.connectors import Connector, Stream
from ingest.readers.kafka_connect.documents import connectors_in, may_hold_connectors
from ingest.readers.kafka_connect.hops import hops
from ingest.readers.kafka_connect.sinks import sink_streams
from ingest.readers.kafka_connect.sources import source_streams
from ingest.readers.kafka_connect.status import state_check
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading

FORMAT = "Kafka Connect"

_TOPIC = f"{Kind.TOPIC}:"


def recognises(file: InputFile) -> bool:
    return may_hold_connectors(file) and bool(connectors_in(file))


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    cluster = _Cluster()
    for file in filter(may_hold_connectors, files):
        try:
            found = connectors_in(file)
        except BadInput as error:
            files.claim(file)
            cluster.reading(file).unreadable(file, error)
            continue
        if found:
            files.claim(file)
            cluster.reading(file).files += 1
            cluster.connectors += found
    cluster.add_hops(options)
    cluster.add_states(options)
    return list(cluster.readings.values())


class _Cluster:
    """All connectors of one ingest, since each can name topics that another leaves to a pattern."""

    def __init__(self) -> None:
        self.connectors: list[Connector] = []
        self.readings: dict[Root, Reading] = {}

    def reading(self, file: InputFile) -> Reading:
        return self.readings.setdefault(file.root, Reading(FORMAT, file.root))

    def add_hops(self, options: Options) -> None:
        configured = [each for each in self.connectors if each.settings]
        for connector in configured:
            connector.topics = sorted({t for each in self._namesakes(connector) for t in each.topics})
        named = {
            t for each in configured for t in (*each.topics, *(each.items("topics") if each.is_sink else ()))
        }
        topics = dict.fromkeys(named, False)
        # A connector's own list has the last word, or a topic that it dropped would never leave the graph.
        unlisting = any(not each.topics for each in configured)
        earlier = {t for t in options.known_topics() if "*" not in t} if unlisting else set()
        captured: list[str] = []
        for connector in (each for each in configured if not each.is_sink):
            with self._reporting(connector):
                streams, unlisted = source_streams(connector, named if connector.topics else named | earlier)
                topics |= {s.target.removeprefix(_TOPIC): s.enveloped for s in streams if s.target}
                captured += [each.source for each in streams if each.source]
                self._add(connector, streams, _source_gaps(streams, unlisted))
        for connector in (each for each in configured if each.is_sink):
            with self._reporting(connector):
                streams = sink_streams(
                    connector, dict.fromkeys(() if connector.topics else earlier, False) | topics
                )
                self._add(connector, streams, _sink_gaps(streams, captured))

    def add_states(self, options: Options) -> None:
        for connector in self.connectors:
            reading, namesakes = self.reading(connector.file), self._namesakes(connector)
            if connector.status:
                secrets = [secret for each in namesakes for secret in each.secrets]
                reading.checks.append(state_check(connector.name, connector.status, secrets, options))
            elif not any(each.settings for each in namesakes):
                reading.notes.append(f"{connector.name}: send its list of topics together with its config.")

    def _namesakes(self, connector: Connector) -> list[Connector]:
        return [each for each in self.connectors if each.name == connector.name]

    def _add(self, connector: Connector, streams: list[Stream], gaps: Iterable[str]) -> None:
        reading = self.reading(connector.file)
        reading.facts += hops(connector, streams)
        reading.notes += [f"{connector.name}: {gap}" for gap in gaps]

    @contextmanager
    def _reporting(self, connector: Connector) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            fault = BadInput(f"{connector.name}: {error.message}", connector.line)
            self.reading(connector.file).unreadable(connector.file, fault)


def _source_gaps(streams: list[Stream], unlisted: list[str]) -> Iterator[str]:
    if unlisted:
        what = "its config names no tables" if unlisted == [".*"] else f"{listed(unlisted)} is a pattern"
        yield (
            f"{what}, so only tables that a known topic shows are in the graph. "
            "Send the reply of /connectors/NAME/topics with it."
        )
    elif not any(each.source for each in streams):
        yield "what it reads is not known; declare that in lineage.yaml."
    if any(not each.target or "*" in each.target for each in streams):
        yield "its config does not name all its topics. Send the reply of /connectors/NAME/topics with it."


def _sink_gaps(streams: list[Stream], captured: list[str]) -> Iterator[str]:
    if not streams:
        yield "no known topic is among those that it reads. Send the source connector's config with it."
    if any(not each.target for each in streams):
        yield "where it writes is not known; declare that in lineage.yaml."
    targets = {each.target for each in streams if each.target}
    if same := sorted({t for t in targets for c in captured if t == c or extends(t, c) or extends(c, t)}):
        yield f"it fills {listed(same)}, which has the name of a captured table and shares its node."
