"""What a connector's single message transforms do to a record's topic and fields."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ingest.readers.kafka_connect.connectors import Connector, Fields
from ingest.readers.kafka_connect.patterns import matches, rewritten

_VARIABLE = re.compile(r"\$\{\w+\}")
_UNWRAPS = ("ExtractNewRecordState", "ExtractNewDocumentState", "UnwrapFromEnvelope")
_TABLE_ROUTERS = ("ByLogicalTableRouter", "ToLogicalTopicRouter")
_ROUTES_BY_CONTENT = ("ContentBasedRouter", "ExtractTopic", "MessageTimestampRouter")
_KEEPS_NAMES = (
    "RegexRouter", "TimestampRouter", "OpenLineage", "InsertField", "InsertHeader", "DropHeaders",
    "ValueToKey", "SetSchemaMetadata", "PartitionRouting", "HeaderToValue", "ReplaceField", "Cast",
    "MaskField", "Filter", "TimestampConverter", "TimezoneConverter", "TombstoneHandler",
    *_UNWRAPS, *_TABLE_ROUTERS, *_ROUTES_BY_CONTENT,
)  # fmt: skip
_RISKS = {
    "Filter": "drops the records that meet its condition",
    "Cast": "changes the types of fields, which can cut their values short",
    "MaskField": "replaces the values of fields",
    "TimestampConverter": "rewrites a timestamp",
    "TimezoneConverter": "moves timestamps to another time zone",
}


class Routed(NamedTuple):
    topic: str
    """A `*` stands for a part that depends on the record."""
    fields: Fields
    enveloped: bool


def routed(connector: Connector, record: Routed) -> Routed | None:
    """None for a topic whose records are all dropped."""
    for _, kind, own in _transforms(connector):
        applies = _applies(connector, own, record.topic)
        if kind == "Filter" and applies and own.get("predicate"):
            return None
        if applies is not False:
            record = _applied(kind, own, record)
    return record


def risks(connector: Connector) -> Iterator[str]:
    for name, kind, own in _transforms(connector):
        if kind in _RISKS:
            yield f"The transform {name} {_RISKS[kind]}."
        elif kind in _UNWRAPS and _drops_deletes(own):
            yield f"The transform {name} sends no row for a delete, so deleted rows can live on downstream."
        elif kind not in _KEEPS_NAMES:
            yield f"The transform {name} ({kind}) reshapes records in a way that is not traced."
    if connector.get("errors.tolerance").lower() == "all":
        yield "With errors.tolerance=all it skips the records that it cannot convert, and keeps running."


def _transforms(connector: Connector) -> Iterator[tuple[str, str, Connector]]:
    for name in connector.items("transforms"):
        own = connector.under(f"transforms.{name}.")
        kind, _, part = own.get("type").rpartition(".")[2].partition("$")
        if part != "Key" or kind in _ROUTES_BY_CONTENT:
            yield name, kind, own


def _applies(connector: Connector, transform: Connector, topic: str) -> bool | None:
    """Whether a transform's predicate holds. None where that depends on the record."""
    if not (name := transform.get("predicate")):
        return True
    predicate = connector.under(f"predicates.{name}.")
    if predicate.get("type").endswith("TopicNameMatches"):
        return bool(matches(predicate.get("pattern"), topic)) != transform.is_on("negate")
    return None


def _applied(kind: str, own: Connector, record: Routed) -> Routed:
    topic, fields, enveloped = record
    if kind == "RegexRouter":
        topic = rewritten(own.get("regex"), own.get("replacement", default="*"), topic)
    elif kind in _TABLE_ROUTERS:
        topic = rewritten(own.get("topic.regex"), own.get("topic.replacement", default="*"), topic)
    elif kind == "TimestampRouter":
        spelled = own.get("topic.format", default="${topic}-${timestamp}")
        topic = _VARIABLE.sub("*", spelled.replace("${topic}", topic))
    elif kind.endswith("EventRouter"):
        topic = _VARIABLE.sub("*", own.get("route.topic.replacement", default="outbox.event.*"))
        enveloped = False
    elif kind in _ROUTES_BY_CONTENT:
        topic = "*"
    elif kind in _UNWRAPS or (kind == "ExtractField" and own.get("field") == "after"):
        return Routed(topic, fields, False)
    elif kind == "ReplaceField" and not enveloped:
        fields = _replaced(fields, own)
    return Routed(topic, fields if kind in _KEEPS_NAMES else Fields(known=False), enveloped)


def _replaced(fields: Fields, own: Connector) -> Fields:
    now_called = dict(fields.renamed)
    first_called = {new: old for old, new in fields.renamed}

    def named(*settings: str) -> frozenset[str]:
        return frozenset(first_called.get(name.lower(), name.lower()) for name in own.items(*settings))

    only = named("include", "whitelist") or None
    if fields.only is not None:
        only = fields.only if only is None else only & fields.only
    for pair in own.items("renames"):
        old, _, new = (part.strip() for part in pair.lower().partition(":"))
        if old and new:
            now_called[first_called.get(old, old)] = new
    return Fields(
        tuple(now_called.items()), fields.dropped | named("exclude", "blacklist"), only, fields.known
    )


def _drops_deletes(own: Connector) -> bool:
    return not own.get("delete.tombstone.handling.mode", "delete.handling.mode").startswith("rewrite")
