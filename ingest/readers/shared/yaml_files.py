"""YAML, read safely and within limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from graph.core.names import composed
from ingest.readers.shared.files import BadInput, InputFile

YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
"""How many values a file's aliases may stand for in all."""

_Loader: Any = type("_Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
# YAML 1.1 gives a bare `=` a type of its own, which PyYAML refuses. Other tools write it as plain text.
_Loader.add_constructor("tag:yaml.org,2002:value", yaml.SafeLoader.construct_yaml_str)


def load_yaml(file: InputFile) -> Any:
    """The file's one document, as plain values."""
    text = file.text(MAX_YAML_BYTES)
    with _as_bad_input(text):
        _check_limits(text)
        return yaml.load(text, _Loader)


def compose_yaml(file: InputFile) -> list[yaml.Node]:
    """The file's documents as nodes, which know their lines and keep every scalar as it was typed."""
    text = composed(file.text(MAX_YAML_BYTES))
    with _as_bad_input(text):
        _check_limits(text)
        return list(yaml.compose_all(text, _Loader))


def _check_limits(text: str) -> None:
    """Measure the document from its events: building a deep one would overflow the C loader's stack."""
    anchored: dict[str, tuple[int, int]] = {}  # the number of values under an anchor, and their depth
    open_anchors: list[tuple[str | None, int]] = []
    deepest = [0]
    values = aliased = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            values += 1
            if event.anchor:
                anchored[event.anchor] = (1, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_anchors.append((event.anchor, values))
            deepest.append(len(open_anchors))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = open_anchors.pop(), deepest.pop()
            deepest[-1] = max(deepest[-1], depth)
            if anchor:
                anchored[anchor] = (values - before, depth - len(open_anchors))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise _refusal(f"the alias *{event.anchor} names no anchor that ends before it", event)
            count, depth = anchored[event.anchor]
            values, aliased = values + count, aliased + count
            deepest[-1] = max(deepest[-1], len(open_anchors) + depth)
            if aliased > MAX_ALIASED_VALUES:
                raise _refusal(f"the YAML's aliases expand to over {MAX_ALIASED_VALUES:,} values", event)
        if deepest[-1] > MAX_DEPTH:
            raise _refusal(f"the YAML is nested over {MAX_DEPTH} levels deep", event)


def _refusal(message: str, event: yaml.Event) -> BadInput:
    return BadInput(message, event.start_mark.line + 1 if event.start_mark else 1)


@contextmanager
def _as_bad_input(text: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        lines = text.split("\n")
        line = min(mark.line + 1, len(lines)) if mark else 1
        cause = " ".join(part for part in (error.problem, error.context) if part)
        if lines[line - 1].lstrip(" ").startswith("\t"):
            cause = "indent with spaces, not tabs"
        raise BadInput(f"not valid YAML: {cause}", line) from error
    except yaml.reader.ReaderError as error:
        position = text.find(chr(error.character)) if isinstance(error.character, int) else 0
        line = text.count("\n", 0, max(position, 0)) + 1
        raise BadInput(f"not valid YAML: {error.reason}", line) from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets these through for an impossible date, or a value that does not fit its tag.
        raise BadInput(f"not valid YAML: {error}") from error
