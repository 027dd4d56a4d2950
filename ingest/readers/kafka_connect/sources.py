"""From production tables to topics: Debezium's connectors, and the JDBC source."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from graph.core.names import Kind, join_name, prefixed, split_name
from ingest.readers.kafka_connect.connectors import Connector, Fields, Stream
from ingest.readers.kafka_connect.patterns import matches, spellings
from ingest.readers.kafka_connect.transforms import Routed, routed

_DEBEZIUM = re.compile(r"debezium|cdcsource|^(mysql|mariadb|postgres|sqlserver|oracle|mongodb|db2)connector$")
_WITHOUT_SCHEMAS = re.compile(r"mysql|mariadb|mongo|vitess")
_URL_DATABASE = re.compile(r"(?:;database(?:name)?=|^jdbc:\w+://[^/;?]*/)([\w$-]+)(?=[?;]|$)", re.IGNORECASE)
_NOT_IN_A_TOPIC = re.compile(r"[^A-Za-z0-9._-]")


def topic_node(topic: str) -> str:
    return prefixed(Kind.TOPIC, topic)


def database_in(url: str) -> str:
    """
    >>> database_in("jdbc:postgresql://db:5432/shop?user=u"), database_in("jdbc:sqlserver://db;databaseName=S")
    ('shop', 'S')
    """
    found = _URL_DATABASE.search(url)
    return found[1] if found else ""


def table_at(connector: Connector, parts: tuple[str, ...], schema: str) -> str:
    """A table's name, completed from a JDBC connection. A database without a schema would read as one."""
    url = connector.get("connection.url")
    database = connector.get("db.name", "aws.redshift.database") or database_in(url)
    if _WITHOUT_SCHEMAS.search(f"{url.partition('//')[0]} {connector.kind}".lower()):
        return join_name([database, *parts][-2:])
    return join_name([database, *[schema, *parts][-2:]] if (schema or parts[1:]) and not parts[2:] else parts)


def source_streams(connector: Connector, topics: Collection[str]) -> tuple[list[Stream], list[str]]:
    """Also gives the patterns that no known topic settles. `topics` are all that any connector names."""
    kind = connector.kind.lower()
    if _DEBEZIUM.search(kind):
        return _Debezium(connector, topics).streams()
    tables = connector.items("table.whitelist", "table.include.list") if "jdbc" in kind else []
    streams = [each for table in tables for each in _polled(connector, table, topics)]
    if streams:
        return streams, []
    stated = connector.items("kafka.topic", "topic", "topics")
    if "query" in connector.settings:
        stated += connector.items("topic.prefix")
    records = (routed(connector, Routed(topic, Fields(), False)) for topic in stated)
    named = {record.topic for record in records if record and "*" not in record.topic}
    return [Stream("", topic_node(topic)) for topic in sorted(named.union(connector.topics))], []


def _polled(connector: Connector, table: str, topics: Collection[str]) -> Iterator[Stream]:
    for spelled in spellings(table):
        parts = split_name(spelled)
        record = Routed(connector.get("topic.prefix") + parts[-1], Fields(), False)
        yield from _streams(
            connector, table_at(connector, parts, connector.get("schema.pattern")), record, topics
        )


def _streams(connector: Connector, table: str, record: Routed, topics: Collection[str]) -> Iterator[Stream]:
    if (sent := routed(connector, record)) is None:
        return
    # A bare `*` would match every connector's topics.
    known = connector.topics if sent.topic == "*" else topics
    found = [each for each in sorted(known) if fnmatchcase(each, sent.topic)] if "*" in sent.topic else []
    for topic in found or [sent.topic]:
        yield Stream(table, topic_node(topic) if topic != "*" else "", sent.fields, sent.enveloped)


@dataclass
class _Debezium:
    connector: Connector
    topics: Collection[str]

    def __post_init__(self) -> None:
        connector = self.connector
        self._prefix = connector.get("topic.prefix", "database.server.name", "mongodb.name")
        self._delimiter = connector.get("topic.delimiter", default=".")
        has_schemas = not _WITHOUT_SCHEMAS.search(connector.kind.lower())
        self._space = "schema" if has_schemas else "database"
        self._unit = "collection" if "mongo" in connector.kind.lower() else "table"
        self._several = connector.items("database.names")
        one = connector.get("database.pdb.name", "database.dbname") if has_schemas else ""
        self._databases = self._several or [one]

    def streams(self) -> tuple[list[Stream], list[str]]:
        patterns = self._list(self._unit, "include")
        stated = [name for pattern in patterns for name in spellings(pattern)]
        unlisted = [pattern for pattern in patterns if not spellings(pattern)] if patterns else [".*"]
        tables = {
            (database, *parts[-2:]): None
            for parts in (name.split(".") for name in stated if "." in name)
            for database in (parts[:1] if parts[2:] else self._databases)
        }
        shown = [each for each in self._shown_by_topics() if unlisted and each not in tables]
        included = [each for each in (*tables, *shown) if self._is_included(*each[1:])]
        streams = [
            stream
            for table in dict.fromkeys(included)
            for stream in _streams(self.connector, join_name(table), self._record(*table), self.topics)
        ]
        return streams, unlisted

    def _list(self, what: str, verb: str) -> list[str]:
        older = "whitelist" if verb == "include" else "blacklist"
        return self.connector.items(f"{what}.{verb}.list", f"{what}.{older}")

    def _is_included(self, space: str, table: str) -> bool:
        def allows(what: str, *names: str) -> bool:
            def listed(verb: str) -> bool:
                return any(matches(p, name, True) for p in self._list(what, verb) for name in names)

            return listed("include") if self._list(what, "include") else not listed("exclude")

        name = f"{space}.{table}"
        is_signal = self.connector.get("signal.data.collection").lower().endswith(name.lower())
        fuller = (f"{database}.{name}" for database in self._several)
        return not is_signal and allows(self._space, space) and allows(self._unit, name, *fuller)

    def _record(self, database: str, space: str, table: str) -> Routed:
        parts = [self._prefix or "*", *([database] if self._several else []), space, table]
        topic = self._delimiter.join(
            part if part == "*" else _NOT_IN_A_TOPIC.sub("_", part) for part in parts
        )
        return Routed(topic, self._fields(f"{space}.{table}.".lower()), True)

    def _fields(self, table: str) -> Fields:
        def columns(patterns: list[str]) -> frozenset[str]:
            names = (name.lower() for pattern in patterns for name in spellings(pattern))
            return frozenset(name.removeprefix(table) for name in names if name.startswith(table))

        included = self._list("column", "include")
        only = columns(included) if included and all(map(spellings, included)) else None
        return Fields(dropped=columns(self._list("column", "exclude")), only=only)

    def _shown_by_topics(self) -> Iterator[tuple[str, str, str]]:
        """Tables that a topic's name suggests, kept only where routing them gives that very topic."""
        listed = self._list(self._space, "include")
        spaces = [name for pattern in listed for name in spellings(pattern)]
        spaces += [name for p in self._list(self._unit, "include") for name in spellings(_space_of(p))]
        for topic in sorted(self.topics):
            words = topic.split(self._delimiter)
            guesses = [(words[-2], words[-1])] if words[2:] else []
            if len(set(spaces)) == 1:
                starts = [0, *(mark.end() for mark in re.finditer(r"[._-]", topic))]
                guesses += [(spaces[0], topic[start:]) for start in starts if "." not in topic[start:]]
            tables = ((database, *guess) for database in self._databases for guess in guesses)
            if table := next((each for each in tables if self._sends(each, topic)), None):
                yield table

    def _sends(self, table: tuple[str, str, str], topic: str) -> bool:
        sent = routed(self.connector, self._record(*table))
        # Where routing drops the prefix, any topic fits; the connector's own list then has the last word.
        return bool(
            sent and sent.topic == topic and (topic in self.connector.topics or not self.connector.topics)
        )


def _space_of(pattern: str) -> str:
    return re.split(r"\\?\.", pattern, maxsplit=1)[0]
