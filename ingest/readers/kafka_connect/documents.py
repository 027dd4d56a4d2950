"""Finds connectors in JSON, REST replies, .properties files and Strimzi's resources."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import javaproperties
from yaml import MappingNode, Node, SequenceNode

from ingest.readers.kafka_connect.connectors import Connector
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.loose_json import mapping, records
from ingest.readers.shared.yaml_files import YAML_SUFFIXES, compose_yaml

MAX_BYTES = 16 * 2**20

_HEAD_BYTES = 2**17
_CLASS = "connector.class"
_MARK = re.compile(r'connector\.class|KafkaConnector\b|"worker_id"|^\s*\{\s*"[^"]+"\s*:\s*\{\s*"topics"')
_SERVER_PREFIX = re.compile(r"^debezium\.(?:source\.)?")


def may_hold_connectors(file: InputFile) -> bool:
    is_config = file.suffix in (".json", ".properties", *YAML_SUFFIXES) or (
        file.named and file.suffix != ".sql"
    )
    return is_config and bool(_MARK.search(file.head(_HEAD_BYTES)))


def connectors_in(file: InputFile) -> list[Connector]:
    text = file.text(MAX_BYTES)
    if file.suffix in YAML_SUFFIXES:
        documents = [(_plain(node), node.start_mark.line + 1) for node in compose_yaml(file)]
    elif file.suffix == ".json" or text.lstrip().startswith(("{", "[")):
        documents = [(file.json(), 1)]
    else:
        documents = [(_properties(text), 1)]
    stem = PurePosixPath(file.path).stem
    return [each for value, line in documents for each in _found(value, Connector(stem, file, line), depth=0)]


def _found(value: Any, place: Connector, depth: int) -> Iterator[Connector]:
    """`place` has the name to use where the value states none."""
    if isinstance(value, list) and depth < 2:
        for each in value:
            yield from _found(each, place, depth + 1)
    if not isinstance(value, dict):
        return
    if isinstance(value.get("kind"), str):
        resources = (value, *records(value.get("items")))
        yield from (_resource(each, place) for each in resources if each.get("kind") == "KafkaConnector")
        return
    info = mapping(value.get("info")) or value
    config = mapping(info.get("config")) or info
    status = mapping(value.get("status")) or value
    has_status = "state" in mapping(status.get("connector"))
    topics = value["topics"] if depth == 1 and value.keys() == {"topics"} else None
    if _CLASS in config or has_status or isinstance(topics, list):
        name = info.get("name") or config.get("name") or status.get("name") or place.name
        settings = _settings(config) if _CLASS in config else {}
        yield Connector(
            str(name), place.file, place.line, settings, status if has_status else None, _names(topics)
        )
    elif depth == 0 and {"worker_id", "state", "id"} <= value.keys():
        raise BadInput("one task's status does not name its connector; send /connectors/NAME/status")
    elif depth == 0:
        for name, each in value.items():
            yield from _found(each, Connector(name, place.file, place.line), depth + 1)


def _resource(resource: dict[str, Any], place: Connector) -> Connector:
    spec, status = mapping(resource.get("spec")), mapping(resource.get("status"))
    name = mapping(resource.get("metadata")).get("name") or place.name
    settings = _settings(mapping(spec.get("config")) | {_CLASS: spec.get("class")})
    state = mapping(status.get("connectorStatus")) or None
    return Connector(str(name), place.file, place.line, settings, state, _names(status.get("topics")))


def _names(topics: Any) -> list[str]:
    return [each for each in topics if isinstance(each, str)] if isinstance(topics, list) else []


def _settings(config: dict[str, Any]) -> dict[str, str]:
    def spelled(value: Any) -> str:
        if isinstance(value, list):
            return ",".join(each for each in value if isinstance(each, str))
        return value if isinstance(value, str) else json.dumps(value)

    return {key: spelled(value) for key, value in config.items() if not isinstance(value, (dict, type(None)))}


def _plain(node: Node) -> Any:
    if isinstance(node, MappingNode):
        pairs = [(str(key.value), _plain(value)) for key, value in node.value]
        merged = (mapping(value) for key, value in pairs if key == "<<")
        return {key: value for each in (*merged, dict(pairs)) for key, value in each.items()}
    if isinstance(node, SequenceNode):
        return [_plain(each) for each in node.value]
    return None if node.tag.endswith(":null") else node.value


def _properties(text: str) -> dict[str, str]:
    """A .properties file's settings. Debezium Server's are a connector's under a prefix."""
    # Java keeps the spaces at the end of a value, and Kafka trims them.
    trimmed = "\n".join(line.strip() for line in text.split("\n"))
    try:
        settings = javaproperties.loads(trimmed)
    except javaproperties.InvalidUEscapeError as error:
        line = trimmed.count("\n", 0, max(trimmed.find(error.escape), 0)) + 1
        raise BadInput(r"\u must have four hex digits after it; write a backslash as \\", line) from None
    return {_SERVER_PREFIX.sub("", key): value for key, value in settings.items()}
