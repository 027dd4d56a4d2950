"""A Python model's statements."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.facts import Code, Fact, Statement
from graph.core.names import join_name
from graph.core.sql_types import Defaults, Sql
from ingest.readers.dbt.nodes import Node, Project
from ingest.readers.dbt.references import Reference, References
from ingest.readers.python_files.notebooks import Source
from ingest.readers.shared.files import BadInput


def python_facts(node: Node, project: Project, defaults: Defaults) -> Iterator[Fact]:
    # The interpreter loads only where there is Python.
    from ingest.readers.python_files.hosts import DbtModel
    from ingest.readers.python_files.statements import facts_of

    dialect, parents = project.target.dialect, tuple(sorted(project.parent_tables(node)))
    model = DbtModel(node.table, dialect, partial(_table_of, node, project), node.config)
    facts: list[Fact] = []
    gap, line = "", 1
    try:
        facts, problems = facts_of(Source(node.raw), node.file, dialect, model=model, defaults=defaults)
        gap = problems[0].message if problems else ""
    except BadInput as error:
        gap, line = error.message, error.line
    own = [each for each in facts if isinstance(each, Statement) and each.sql.target == node.table]
    yield from (replace(each, depends_on=parents, gap=gap) if each in own else each for each in facts)
    if not own:
        has_code = node.raw.strip() not in ("", "--placeholder--")
        gap = gap or "its Python returns no frame" if has_code else "the manifest has no code for this model"
        sql = Sql("", dialect, defaults, node.table)
        yield Statement(file=node.file, line=line, sql=sql, depends_on=parents, gap=gap)
        if has_code:
            # Only a digest: in code that does not parse, credentials cannot be found.
            yield Code(file=node.file, name="Python", text=digest(node.raw.split()), target=node.table)


def _table_of(node: Node, project: Project, kind: str, names: tuple[str, ...], version: str) -> str:
    *within, name = names
    outer = "".join(within)
    reference = Reference(name, source=outer) if kind == "source" else Reference(name, outer, version)
    references = References(project)
    if parent := references.find(reference, node):
        return parent.table
    return join_name(elsewhere.parts) if (elsewhere := references.elsewhere(reference)) else ""
