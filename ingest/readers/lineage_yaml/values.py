"""Forgiving access to YAML that a person wrote, with the line of every value."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ingest.readers.shared.files import BadInput

Report = Callable[[BadInput], None]

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def line_of(node: Node) -> int:
    return node.start_mark.line + 1


def is_empty(node: Node) -> bool:
    return node.tag == _NULL


def plain_key(key: str) -> str:
    """
    >>> plain_key("Could-corrupt"), plain_key("byName")
    ('could_corrupt', 'by_name')
    """
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())).lower()


def not_one_of(what: str, word: str, valid: Collection[str], line: int) -> BadInput:
    nearest = difflib.get_close_matches(plain_key(word), valid, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"use one of: {', '.join(valid)}"
    return BadInput(f"unknown {what} {word!r}; {advice}", line)


@contextmanager
def reporting(report: Report) -> Iterator[None]:
    """A fault inside the block costs only the rest of the block."""
    try:
        yield
    except BadInput as error:
        report(error)


def text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise BadInput(
            "expected one piece of text here; put quotes around any that holds ': '", line_of(node)
        )
    return "" if is_empty(node) else node.value.strip()


def flag(node: Node) -> bool:
    if (word := text(node).lower()) not in _FLAGS:
        raise BadInput(f"expected true or false, not {word!r}", line_of(node))
    return _FLAGS[word]


def items(node: Node) -> list[Node]:
    """A list's items. A single value is a list of one."""
    found = node.value if isinstance(node, SequenceNode) else [node]
    return [item for item in found if not is_empty(item)]


def words(node: Node) -> tuple[str, ...]:
    """Short values: one, a list, or several with commas between them."""
    parts = (part.strip() for item in items(node) for part in text(item).split(","))
    return tuple(dict.fromkeys(part for part in parts if part))


def pairs(node: Node) -> list[tuple[Node, Node]]:
    """A mapping's keys and values, with those that `<<` merges in."""
    if is_empty(node):
        return []
    if not isinstance(node, MappingNode):
        raise BadInput("expected `key: value` pairs here", line_of(node))
    own = [(key, value) for key, value in node.value if key.tag != _MERGE]
    taken = {text(key) for key, _ in own}
    merged = []
    for other in (other for key, value in node.value if key.tag == _MERGE for other in items(value)):
        merged += [(key, value) for key, value in pairs(other) if text(key) not in taken]
        taken.update(text(key) for key, _ in merged)
    return merged + own


def settings(node: Node, spellings: Mapping[str, str], report: Report) -> dict[str, Node]:
    """A mapping's values under their usual keys. Unknown and repeated keys are reported."""
    found: dict[str, Node] = {}
    for key, value in pairs(node):
        usual = spellings.get(plain_key(text(key)))
        if usual is None:
            report(not_one_of("key", text(key), dict.fromkeys(spellings.values()), line_of(key)))
        elif usual in found:
            report(BadInput(f"{usual!r} is given twice; the first is used", line_of(key)))
        elif not is_empty(value):
            found[usual] = value
    return found


def spellings(*groups: str) -> dict[str, str]:
    """
    >>> spellings("owners owner")
    {'owners': 'owners', 'owner': 'owners'}
    """
    return {word: group.split()[0] for group in groups for word in group.split()}


def named_entries(
    node: Node, name_keys: Collection[str], report: Report
) -> Iterator[tuple[Node, Node | None]]:
    """Names and what is said of each: from a mapping by name, or a list of names or of entries with one."""
    if isinstance(node, MappingNode):
        entries: list[tuple[Node, Node]] = []
        with reporting(report):
            entries = pairs(node)
        yield from ((name, None if is_empty(body) else body) for name, body in entries)
        return
    for item in items(node):
        with reporting(report):
            yield _named_item(item, name_keys)


def _named_item(item: Node, name_keys: Collection[str]) -> tuple[Node, Node | None]:
    if isinstance(item, ScalarNode):
        return item, None
    entries = pairs(item)
    for key, value in entries:
        if plain_key(text(key)) in name_keys:
            rest = [entry for entry in entries if entry[0] is not key]
            return value, MappingNode(item.tag, rest, item.start_mark, item.end_mark)
    if len(entries) != 1:
        raise BadInput("this entry has no `name`", line_of(item))
    name, body = entries[0]
    return name, None if is_empty(body) else body
