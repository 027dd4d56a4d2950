"""Follows a project's own `ref` and `source` macros, which can lead to another table than dbt declares.

It goes by the finished SQL, since a manifest does not record the target and variables that the macros saw.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from graph.core.facts import DeclaredEdge, Fact, Statement
from graph.core.names import join_name, may_be_one, normalize, split_name
from ingest.readers.dbt.jinja.blocks import blocks
from ingest.readers.dbt.nodes import SOURCE, Node, Project
from ingest.readers.dbt.templates import MacroCalls

_OVERRIDE = re.compile(r"macro\s+(?:ref|source)\b")
_PART = r'(?>[\w$]+|"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\])'
# Two parts can be a table's alias and a column, so those count only where a table is expected.
_TABLE = re.compile(
    rf"(?:from|join|depends_on:)[\s(]++({_PART}\.{_PART}|`[^`\n]+`)(?!\.)"
    rf"|(?<![\w$.])({_PART}\.{_PART}\.{_PART})",
    re.IGNORECASE,
)
_QUOTES = str.maketrans("", "", '"`[]')


class Redirects:
    """Make it once the models have their SQL. It renames each source that no model reads by its own name."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._read_as: dict[str, dict[Node, set[str]]] = {}
        """For each model's table, the names by which its SQL reads each parent."""
        self._edges: list[DeclaredEdge] = []
        files = (file for file in project.macros if _OVERRIDE.search(file.text))
        overridden = {block.name for file in files for block in blocks(file.text, "macro")}
        if overridden.isdisjoint(("ref", "source")):
            return
        macros = MacroCalls(project.macros)
        spellings: dict[Node, Counter[str]] = defaultdict(Counter)
        for node in project.nodes.values():
            found = self._read_as[node.table] = self._read_as.get(node.table, {})
            for parent, spelled in self._parents_in_sql(node, macros):
                if ("source" if parent.kind == SOURCE else "ref") in overridden:
                    found.setdefault(parent, set()).add(normalize(spelled or parent.table))
                    spellings[parent][spelled] += 1
        for parent, counts in spellings.items():
            self._edges += [
                DeclaredEdge(
                    file=parent.file, line=parent.line, source=parent.table, target=name,
                    by_name=True, redirect=True,
                )
                for name in sorted({normalize(each) for each in counts if each})
            ]  # fmt: skip
            if parent.kind == SOURCE and "" not in counts:
                parent.relation_name = max(sorted(counts), key=counts.__getitem__)
                parent.located_in = (normalize(parent.relation_name),)

    def applied(self, facts: Iterable[Fact]) -> Iterator[Fact]:
        """Each statement depends on its parents under the names by which it reads them."""
        for fact in facts:
            if isinstance(fact, Statement) and (read_as := self._read_as.get(fact.sql.target)):
                parents = set(fact.depends_on) - {parent.table for parent in read_as}
                fact = replace(fact, depends_on=tuple(sorted(parents.union(*read_as.values()))))
            yield fact
        yield from self._edges

    def _parents_in_sql(self, node: Node, macros: MacroCalls) -> Iterator[tuple[Node, str]]:
        """Each parent that the SQL names, and how: with empty text where that is by its own name."""
        nodes, target = self._project.nodes, self._project.target
        parents = [nodes[key] for key in node.depends_on if key in nodes and not nodes[key].location]
        found = {short or long for code in node.codes for short, long in _TABLE.findall(code.text)}
        for spelled in sorted(found):
            if len(split_name(spelled)) == 2 and target.has_databases and target.database:
                spelled = f"{target.spell([target.database])}.{spelled}"
            name = normalize(spelled)
            if own := [parent for parent in parents if may_be_one(name, parent.table)]:
                yield from ((parent, "") for parent in own)
            elif not may_be_one(name, node.table) and (closest := _closest(name, parents)):
                templates = [node.raw, *macros.reached_from(node.raw)]
                if not _is_written_out(name, templates, target.database):
                    yield from ((parent, spelled) for parent in closest)


def _closest(name: str, parents: list[Node]) -> list[Node]:
    """The parents that a name is a variant of. None where it could be either of two tables."""
    likeness = {parent: _likeness(name, parent.table) for parent in parents}
    best = max(likeness.values(), default=(0, 0, 0))
    closest = [parent for parent in parents if likeness[parent] == best]
    table, schema, _ = best
    is_a_variant = table == 2 or (table and schema)
    return closest if is_a_variant and len({parent.table for parent in closest}) == 1 else []


def _likeness(name: str, declared: str) -> tuple[int, int, int]:
    """For table, schema and database: 2 where it is the same, and 1 where it has a prefix or a suffix."""
    new, old = ((*split_name(each)[::-1], "", "", "") for each in (name, declared))
    table, schema, database = (
        (mine == theirs) + (f"_{theirs}_" in f"_{mine}_")
        for mine, theirs in zip(new[:3], old[:3], strict=True)
    )
    return table, schema, database


def _is_written_out(name: str, templates: list[str], default_database: str) -> bool:
    """A table that the Jinja spells itself, as in `{{ this.schema }}.orders`, comes from no override."""
    parts = split_name(name)
    forms = [name, f"}}}}.{join_name(parts[-2:])}", f"}}}}.{parts[-1]}"]
    forms += [join_name(parts[1:])] if parts[0] == default_database.lower() else []
    texts = (each.lower() for each in templates)
    written = "\n".join(each.translate(_QUOTES) for each in texts if parts[-1] in each)
    return any(
        re.search(rf"(?:(?=}})|(?<![\w.])){re.escape(form)}\b", written) for form in forms if form in written
    )
