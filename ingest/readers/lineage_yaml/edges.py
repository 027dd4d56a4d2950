"""Entries under `edges` and `aliases`, and what a node `reads`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, product

from yaml import MappingNode, Node, ScalarNode

from graph.core.facts import Alias, Declaration, DeclaredEdge
from graph.core.names import kind_of
from ingest.readers.lineage_yaml import values
from ingest.readers.lineage_yaml.nodes import respell, spelled_name
from ingest.readers.lineage_yaml.values import Report, line_of, text
from ingest.readers.shared.files import BadInput

_EDGE_KEYS = values.spellings(
    "from source upstream",
    "to target downstream",
    "path",
    "columns",
    "by_name",
    "masks mask",
    "description note",
)
_ALIAS_KEYS = values.spellings("name alias from", "means to")
_ARROW = re.compile("-+>|\N{RIGHTWARDS ARROW}")
_EVERY_COLUMN = {"*", "by_name"}


class Names:
    """Lets `cdc` stand for a declared `connector:cdc`, unless a table of that name is declared too."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        self._declared: set[str] = set()
        self._by_label: dict[str, set[str]] = defaultdict(set)
        for declaration in declarations:
            self._declared.add(declaration.name)
            if kind_of(declaration.name):
                self._by_label[declaration.name.partition(":")[2].lower()].add(declaration.name)

    def find(self, typed: str, line: int) -> str:
        name = respell(typed, line)
        if name in self._declared or kind_of(name):
            return name
        candidates = sorted(self._by_label.get(typed.strip().lower(), ()))
        if len(candidates) > 1:
            raise BadInput(f"{typed.strip()!r} could be {' or '.join(candidates)}; write it in full", line)
        return candidates[0] if candidates else name


def edges(file: str, entry: Node, names: Names, report: Report) -> list[DeclaredEdge]:
    line = line_of(entry)
    said = {"path": entry} if isinstance(entry, ScalarNode) else values.settings(entry, _EDGE_KEYS, report)
    columns, by_name = _column_pairs(said["columns"]) if "columns" in said else ((), False)
    by_name = by_name or ("by_name" in said and values.flag(said["by_name"]))
    masks = values.words(said["masks"]) if "masks" in said else ()
    ends = [(names.find(source, line), names.find(target, line)) for source, target in _ends(said, line)]
    for source, target in ends:
        if source == target and kind_of(source):
            raise BadInput(f"both ends of this edge are {source}; give the table with its schema", line)
    return [
        DeclaredEdge(
            file=file, line=line, source=source, target=target, columns=columns, by_name=by_name, masks=masks
        )
        for source, target in ends
    ]


def reads(reader: Declaration, listed: Node, names: Names, report: Report) -> Iterator[DeclaredEdge]:
    for table, body in values.named_entries(listed, {"name", "table", "dataset"}, report):
        with values.reporting(report):
            if isinstance(body, MappingNode):
                body = values.settings(body, values.spellings("columns"), report).get("columns")
            columns, by_name = ((), False) if body is None else _column_pairs(body)
            yield DeclaredEdge(
                file=reader.file,
                line=line_of(table),
                source=names.find(text(table), line_of(table)),
                target=reader.name,
                columns=columns,
                by_name=by_name,
            )


def aliases(file: str, section: Node, names: Names, report: Report) -> Iterator[Alias]:
    for entry in values.items(section):
        with values.reporting(report):
            for name, means in _alias_pairs(entry, report):
                with values.reporting(report):
                    yield alias(file, name, names.find(text(means), line_of(means)))


def alias(file: str, name: Node, means: str) -> Alias:
    spelled = spelled_name(name)
    if not kind_of(spelled) and spelled.endswith(".*") != means.endswith(".*"):
        raise BadInput("an alias for a whole schema or database needs `.*` on both sides", line_of(name))
    return Alias(file=file, line=line_of(name), name=spelled, means=means)


def _alias_pairs(entry: Node, report: Report) -> list[tuple[Node, Node]]:
    found = values.pairs(entry)
    if sum(values.plain_key(text(key)) in _ALIAS_KEYS for key, _ in found) < 2:
        return found
    said = values.settings(entry, _ALIAS_KEYS, report)
    if len(said) < 2:
        raise BadInput("an alias needs `name` and `means`", line_of(entry))
    return [(said["name"], said["means"])]


def _ends(said: Mapping[str, Node], line: int) -> Iterable[tuple[str, str]]:
    if "from" in said and "to" in said:
        sources, targets = ([text(item) for item in values.items(said[end])] for end in ("from", "to"))
        return product(sources, targets)
    steps = values.items(said["path"]) if "path" in said else []
    path = [name for step in steps for name in _ARROW.split(text(step))]
    if len(path) < 2:
        raise BadInput("an edge needs `from` and `to`, or a path such as `a -> b`", line)
    return pairwise(path)


def _column_pairs(node: Node) -> tuple[tuple[tuple[str, str], ...], bool]:
    """Pairs of source and target column, and whether all others pass on by name."""
    found: list[tuple[str, str]] = []
    for item in values.items(node):
        if isinstance(item, MappingNode):
            for source, targets in values.pairs(item):
                found += [(text(source), target) for target in values.words(targets) or [text(source)]]
        else:
            sides = (_ARROW.split(word) for word in values.words(item))
            found += [(each[0].strip(), each[-1].strip()) for each in sides]
    named = [pair for pair in found if values.plain_key(pair[0]) not in _EVERY_COLUMN]
    if not all(source and target for source, target in named):
        raise BadInput("a column's name is empty", line_of(node))
    return tuple((source.lower(), target.lower()) for source, target in named), len(named) < len(found)
