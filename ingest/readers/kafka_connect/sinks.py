"""From topics to the tables and folders that sink connectors fill, each named by its connector's rules."""

import re
from collections.abc import Callable, Mapping

from graph.core.names import join_name, normalize, split_name
from graph.sql import file_name
from ingest.readers.kafka_connect.connectors import Connector, Fields, Stream
from ingest.readers.kafka_connect.patterns import matches
from ingest.readers.kafka_connect.sources import table_at, topic_node
from ingest.readers.kafka_connect.transforms import Routed, routed

_BUCKETS = (
    ("s3", ("s3.bucket.name", "aws.s3.bucket.name")),
    ("gs", ("gcs.bucket.name",)),
    ("wasbs", ("azblob.container.name",)),
)
_DEFAULT_SCHEMAS = {"postgresql": "public", "redshift": "public", "sqlserver": "dbo"}


def sink_streams(connector: Connector, topics: Mapping[str, bool]) -> list[Stream]:
    """`topics` are all that are known, each with whether it holds whole change events."""
    pattern = connector.get("topics.regex")
    read = {*connector.items("topics"), *connector.topics}
    read.update(topic for topic in topics if pattern and matches(pattern, topic))
    kind = connector.kind.lower()
    name_of = next((rule for word, rule in _RULES if word in kind), _folder)
    streams = []
    for topic in sorted(read):
        if record := routed(connector, Routed(topic, Fields(), topics.get(topic, False))):
            target = name_of(connector, record.topic) if record.topic != "*" else ""
            fields = Fields(known=False) if _lands_packed(connector, record) else record.fields
            streams.append(Stream(topic_node(topic), target, fields))
    return streams


def _lands_packed(connector: Connector, record: Routed) -> bool:
    kind = connector.kind.lower()
    if record.enveloped and "debezium" not in kind:
        return True
    is_classic_snowflake = "snowflakesink" in kind
    return is_classic_snowflake and not connector.is_on("snowflake.enable.schematization")


def _mapped(connector: Connector, topic: str, *settings: str) -> str:
    pairs = [
        [part.strip() for part in re.split(r"[:=](?=[^:=]*$)", each)] for each in connector.items(*settings)
    ]
    pairs = [pair for pair in pairs if len(pair) == 2]
    exact = (table for key, table in pairs if key == topic)
    return next(exact, "") or next((table for key, table in pairs if matches(key, topic)), "")


def _jdbc(connector: Connector, topic: str) -> str:
    if "debezium" in connector.kind:
        topic = topic.replace(".", "_")
    spelled = connector.get("collection.name.format", "table.name.format", default="${topic}")
    parts = split_name(spelled.replace("${topic}", topic))
    if "${" in "".join(parts) or not parts:
        return ""
    url = connector.get("connection.url")
    engine = url.removeprefix("jdbc:").partition(":")[0]
    chosen = re.search(r"[?&]currentSchema=(\w+)", url)
    return table_at(connector, parts, chosen[1] if chosen else _DEFAULT_SCHEMAS.get(engine, ""))


def _snowflake(connector: Connector, topic: str) -> str:
    table = _mapped(connector, topic, "snowflake.topic2table.map") or _snowflake_name(topic)
    return join_name(
        [connector.get("snowflake.database.name"), connector.get("snowflake.schema.name"), table]
    )


def _snowflake_name(topic: str) -> str:
    """A topic that is no identifier is mended, and gains the absolute value of its Java hash code.

    >>> _snowflake_name("a.b")
    'a_b_94741'
    """
    if re.fullmatch(r"[A-Za-z_][\w$]*", topic, re.ASCII):
        return topic
    code = 0
    for character in topic:
        code = (31 * code + ord(character)) % 2**32
    mended = re.sub(r"[^A-Za-z0-9_$]", "_", topic if re.match(r"[A-Za-z_]", topic) else f"_{topic}")
    return f"{mended}_{min(code, 2**32 - code)}"


def _bigquery(connector: Connector, topic: str) -> str:
    dataset, _, table = topic.rpartition(":")
    table = _mapped(connector, topic, "topic2TableMap", "topic2table.map", "topicsToTables") or table
    if connector.is_on("sanitizeTopics") or connector.is_on("sanitize.topics"):
        table = re.sub(r"\W", "_", table if not table[:1].isdigit() else f"_{table}")
    dataset = dataset or connector.get("defaultDataset", "datasets").rpartition("=")[2]
    return join_name([connector.get("project"), dataset, table]) if dataset else join_name([table])


def _clickhouse(connector: Connector, topic: str) -> str:
    table = _mapped(connector, topic, "topic2TableMap") or topic
    return join_name([connector.get("database", default="default"), table])


def _iceberg(connector: Connector, topic: str) -> str:
    """The Iceberg sink's table, if it has just one. With several, each record chooses its own."""
    tables = connector.items("iceberg.tables")
    return normalize(tables[0]) if len(tables) == 1 else ""


def _folder(connector: Connector, topic: str) -> str:
    roots = [f"{scheme}://{bucket}" for scheme, names in _BUCKETS if (bucket := connector.get(*names))]
    root = next(iter(roots), "") or connector.get("store.url", "hdfs.url")
    if not root:
        return file_name(path) if (path := connector.get("file")) else ""
    # Aiven's connectors put no folder before the topic unless they are told to.
    usual = "" if "aiven" in connector.kind else "topics"
    folder = connector.get("topics.dir", "file.name.prefix", "aws.s3.prefix", default=usual).strip("/")
    return file_name("/".join(filter(None, [root.rstrip("/"), folder, topic])))


_RULES: tuple[tuple[str, Callable[[Connector, str], str]], ...] = (
    ("snowflake", _snowflake),
    ("bigquery", _bigquery),
    ("clickhouse", _clickhouse),
    ("iceberg", _iceberg),
    *((word, _jdbc) for word in ("jdbc", "postgressink", "mysqlsink", "sqlserversink", "redshift")),
)
