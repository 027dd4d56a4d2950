"""An entry under `nodes` or `consumers`, as a declaration."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, TypeVar

from yaml import Node, ScalarNode, SequenceNode

from graph.core.durations import parse_duration
from graph.core.facts import Declaration, DeclaredColumn, Layer
from graph.core.names import RELATIONS, Kind, kind_of, normalize, prefixed
from ingest.readers.lineage_yaml import values
from ingest.readers.lineage_yaml.values import Report, line_of, text
from ingest.readers.shared.files import BadInput

Choice = TypeVar("Choice", bound=StrEnum)

NODE_KEYS = values.spellings(
    "kind type",
    "layer",
    "title",
    "description note notes",
    "owners owner team",
    "tier",
    "tags tag",
    "protects protected",
    "url link",
    "columns",
    "complete",
    "keys key primary_key unique_key",
    "freshness fresh_within expected_freshness",
    "period_column date_column",
    "holds",
    "could_corrupt",
    "aliases alias",
    "reads depends_on",
)
_COLUMN_KEYS = values.spellings("type data_type", "not_null", "description", "tags tag", "masks mask")
_OTHER_WORDS = {"consumer": "external", "production": "source", "marts": "mart", "intermediate": "model"}
_MADE_BY_BI_TOOLS = {Kind.DASHBOARD, Kind.TILE, Kind.METRIC}
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)")


def spelled_name(node: Node) -> str:
    """A name in our spelling, however its prefix was typed."""
    return respell(text(node), line_of(node))


def respell(name: str, line: int) -> str:
    prefix, colon, label = name.partition(":")
    kind = kind_of(prefix.strip().lower() + colon)
    spelled = prefixed(kind, label.strip()) if kind else normalize(name)
    if not spelled or (kind and not label.strip()):
        raise BadInput("the name is empty", line)
    return spelled


def declaration(
    file: str, name: Node, said: Mapping[str, Node], usual_kind: Kind | None, report: Report
) -> Declaration:
    """A setting that cannot be used is reported and left out."""
    readers: dict[str, Callable[[Node], Any]] = {
        "layer": lambda node: _choice("layer", Layer, node),
        "title": text,
        "description": text,
        "owners": values.words,
        "tier": _tier,
        "tags": values.words,
        "protects": values.words,
        "url": text,
        "columns": lambda node: _columns(node, report),
        "complete": values.flag,
        "keys": _keys,
        "freshness": _seconds,
        "period_column": lambda node: text(node).lower(),
        "holds": text,
        "could_corrupt": lambda node: tuple(text(item) for item in values.items(node)),
    }
    fields: dict[str, Any] = {}
    for key, node in said.items():
        if key in readers:
            faults: list[BadInput] = []
            with values.reporting(faults.append):
                fields["fresh_within_seconds" if key == "freshness" else key] = readers[key](node)
            for fault in faults:
                report(BadInput(f"{key}: {fault.message}", fault.line))

    # A consumer's `kind` describes it (a spreadsheet, a notebook), and does not change what it is.
    if usual_kind and "kind" in said:
        fields["properties"] = (("kind", text(said["kind"])),)
    stated = usual_kind or (_choice("kind", Kind, said["kind"]) if "kind" in said else None)
    full_name = _full_name(name, stated)
    kind = stated or kind_of(full_name)
    stands_alone = stated is not None or (kind is not None and kind not in _MADE_BY_BI_TOOLS)
    if len(fields.get("columns", ())) == 0:
        fields.pop("complete", None)
    defines = stands_alone or "layer" in fields or "columns" in fields
    return Declaration(file=file, line=line_of(name), name=full_name, kind=kind, defines=defines, **fields)


def _full_name(name: Node, kind: Kind | None) -> str:
    spelled = spelled_name(name)
    by_prefix = kind_of(spelled)
    if kind and by_prefix and kind != by_prefix:
        raise BadInput(f"{spelled!r} cannot be of kind {kind.value!r}", line_of(name))
    return spelled if by_prefix or kind is None or kind in RELATIONS else prefixed(kind, text(name))


def _choice(what: str, choices: type[Choice], node: Node) -> Choice:
    word = text(node).lower()
    try:
        return choices(_OTHER_WORDS.get(word, word))
    except ValueError:
        raise values.not_one_of(what, word, [each.value for each in choices], line_of(node)) from None


def _tier(node: Node) -> int:
    if match := re.fullmatch(r"(?:tier|t)?[\s_-]*([1-9])", text(node).lower()):
        return int(match[1])
    raise BadInput(f"{text(node)!r} is not a number from 1 (matters most) to 9", line_of(node))


def _keys(node: Node) -> tuple[tuple[str, ...], ...]:
    """A flat list is one key of several columns: the weaker claim, and true either way."""
    several = any(isinstance(item, SequenceNode) for item in values.items(node))
    keys = (values.words(key) for key in (values.items(node) if several else [node]))
    return tuple(tuple(column.lower() for column in key) for key in keys if key)


def _seconds(node: Node) -> int:
    spelled = text(node).lower()
    if clock := _CLOCK.fullmatch(spelled):
        return int(clock[1]) * 3600 + int(clock[2]) * 60
    if (duration := parse_duration(spelled)) is None:
        raise BadInput(f"{spelled!r} is not a length of time; write 90m, 6h or 1d 6h", line_of(node))
    return int(duration.total_seconds())


def _columns(node: Node, report: Report) -> tuple[DeclaredColumn, ...]:
    if isinstance(node, ScalarNode):
        return tuple(DeclaredColumn(name.lower()) for name in values.words(node))
    columns = {}
    for name, body in values.named_entries(node, {"name"}, report):
        with values.reporting(report):
            spelled = text(name).lower()
            if not spelled:
                raise BadInput("the column's name is empty", line_of(name))
            # A column with a faulty setting is still one of the table's columns.
            columns[spelled] = DeclaredColumn(spelled)
            if body is not None:
                columns[spelled] = _column(spelled, line_of(name), body, report)
    return tuple(columns.values())


def _column(name: str, line: int, body: Node, report: Report) -> DeclaredColumn:
    if isinstance(body, ScalarNode):
        return DeclaredColumn(name, type=text(body))
    readers: dict[str, Callable[[Node], Any]] = {
        "not_null": values.flag,
        "tags": values.words,
        "masks": values.words,
    }
    said = values.settings(body, _COLUMN_KEYS, report)
    fields = {key: readers.get(key, text)(node) for key, node in said.items()}
    return DeclaredColumn(name, line=line if "tags" in said else 0, **fields)
