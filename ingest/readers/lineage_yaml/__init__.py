"""`lineage.yaml`: what no tool reports, declared by a person."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable

from yaml import Node

from graph.core.facts import Declaration
from graph.core.names import Kind
from ingest.readers.lineage_yaml import edges, nodes, values
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading
from ingest.readers.shared.yaml_files import YAML_SUFFIXES, compose_yaml

_SECTIONS = values.spellings(
    "nodes", "edges", "aliases", "consumers external_consumers known_consumers", "version"
)
_HEAD_BYTES = 2**18
_TOP_LEVEL_KEY = re.compile(r"""^["']?([A-Za-z][\w -]{0,60})["']?[ \t]*:""", re.MULTILINE)
_ANCHOR_HOLDER = "x-"


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    by_root: dict[Root, list[InputFile]] = defaultdict(list)
    for file in files:
        if _is_lineage_file(file):
            files.claim(file)
            by_root[file.root].append(file)
    for root, found in by_root.items():
        reading = Reading("lineage.yaml", root, files=len(found))
        documents = [_Document(file, reading) for file in found]
        names = edges.Names(declared for document in documents for declared, _ in document.nodes)
        for document in documents:
            document.add_edges(names)
        reading.problems.sort(key=lambda problem: (problem.file, problem.line))
        yield reading


def _is_lineage_file(file: InputFile) -> bool:
    """Other tools have `nodes` and `aliases` too, so under another name no foreign key is allowed."""
    if file.suffix not in YAML_SUFFIXES and not (file.named and file.suffix in ("", ".txt")):
        return False
    by_name = "lineage" in file.name.lower()
    found = _TOP_LEVEL_KEY.findall(file.head(_HEAD_BYTES))
    keys = {values.plain_key(key) for key in found if not key.startswith(_ANCHOR_HOLDER)} - {"version"}
    ours = {key for key in keys if difflib.get_close_matches(key, _SECTIONS, n=1, cutoff=0.8)}
    if by_name:
        return bool(ours) or not keys or (file.named and "models" not in keys)
    return bool(keys) and keys == ours and (file.named or keys != {"aliases"})


class _Document:
    """One file. Its nodes are read at once, and its edges when every file's nodes are known."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self.path = file.path
        self.reading = reading
        self.sections: dict[str, list[Node]] = defaultdict(list)
        self.nodes: list[tuple[Declaration, dict[str, Node]]] = []
        try:
            self._find_sections(compose_yaml(file))
        except BadInput as error:
            self.sections.clear()
            reading.unreadable(file, error)
        for section, kind in (("nodes", None), ("consumers", Kind.EXTERNAL)):
            for entries in self.sections[section]:
                self._add_nodes(entries, kind)

    def report(self, error: BadInput) -> None:
        self.reading.problem(self.path, error.line, error.message)

    def add_edges(self, names: edges.Names) -> None:
        facts = self.reading.facts
        for declared, said in self.nodes:
            if "reads" in said:
                facts += edges.reads(declared, said["reads"], names, self.report)
            for other_name in values.items(said["aliases"]) if "aliases" in said else ():
                with values.reporting(self.report):
                    facts.append(edges.alias(self.path, other_name, declared.name))
        for section in self.sections["edges"]:
            for entry in values.items(section):
                with values.reporting(self.report):
                    facts += edges.edges(self.path, entry, names, self.report)
        for section in self.sections["aliases"]:
            facts += edges.aliases(self.path, section, names, self.report)

    def _find_sections(self, documents: list[Node]) -> None:
        for key, value in (pair for document in documents for pair in values.pairs(document)):
            typed = values.text(key)
            if section := _SECTIONS.get(values.plain_key(typed)):
                self.sections[section].append(value)
            elif not typed.startswith(_ANCHOR_HOLDER):
                valid = dict.fromkeys(_SECTIONS.values())
                self.report(values.not_one_of("section", typed, valid, values.line_of(key)))

    def _add_nodes(self, entries: Node, kind: Kind | None) -> None:
        for name, body in values.named_entries(entries, {"name"}, self.report):
            with values.reporting(self.report):
                said = {} if body is None else values.settings(body, nodes.NODE_KEYS, self.report)
                declared = nodes.declaration(self.path, name, said, kind, self.report)
                self.nodes.append((declared, said))
                self.reading.facts.append(declared)
