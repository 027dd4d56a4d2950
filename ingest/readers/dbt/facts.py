"""A project as facts."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from graph.core import facts
from graph.core.facts import Fact, Statement
from graph.core.names import tail
from graph.core.sql_types import Defaults, Sql
from graph.core.words import listed
from ingest.readers.dbt.data_tests import declared_checks
from ingest.readers.dbt.declarations import declare, declare_exposure, declare_stubs, tags_of_missing_columns
from ingest.readers.dbt.functions import with_functions
from ingest.readers.dbt.loaders import loader_hop
from ingest.readers.dbt.microbatch import with_batch_filters
from ingest.readers.dbt.nodes import MODEL, SEED, SNAPSHOT, SOURCE, Code, Node, Project
from ingest.readers.dbt.python_models import python_facts
from ingest.readers.dbt.queries import query_edges
from ingest.readers.dbt.snapshots import with_bookkeeping
from ingest.readers.dbt.templates import template_of
from ingest.readers.shared.jinja.file_lines import file_lines
from ingest.readers.shared.jinja.lines import keeps_lines, placed

_STRING_OR_COMMENT = re.compile(r"'[^'\n]*'|(--[^\n]*|/\*.*?(?:\*/|\Z))", re.S)
_TABLE = re.compile(r"""(?:\.|\bfrom\s+|\bjoin\s+)["`\[]?([\w$]+)""")


def facts_of(project: Project) -> Iterator[Fact]:
    yield from declare_stubs(project)
    for _, node in sorted(project.nodes.items()):
        if node.stub:
            continue
        yield (table := replace(declare(node, project), commented_out=_commented_out(node, project)))
        yield from tags_of_missing_columns(node)
        yield from loader_hop(node, table)
        if node.has_code and node.python:
            yield from python_facts(node, project, _defaults(project))
        elif node.has_code:
            yield from statements_of(node, project)
            yield from query_edges(node, project)
        if node.seed:
            yield replace(node.seed, file=node.file, target=node.table)
        yield from declared_checks(node)
    for _, function in sorted(project.functions.items()):
        if not project.parent_tables(function):
            yield facts.Code(file=function.file, name=function.table, text=template_of(function))
    for exposure in project.exposures:
        yield from declare_exposure(exposure, project)


def statements_of(node: Node, project: Project) -> Iterator[Statement]:
    parents = project.parent_tables(node)
    defaults = _defaults(project)
    for code in node.codes or [Code("", gap="the manifest has no SQL for this model")]:
        text = code.text
        if code.compiled and node.kind != SNAPSHOT and not keeps_lines(node.raw, text):
            text = placed(node.raw, text, project.target.dialect)
        query, unfiltered = with_batch_filters(text, node, project) if text else (text, "")
        query = with_functions(query, node, project)
        query = with_bookkeeping(node, query) if node.kind == SNAPSHOT and text else query
        is_moved = bool(text) and not keeps_lines(node.raw, text)
        yield Statement(
            file=node.file,
            line=node.line,
            sql=Sql(query, project.target.dialect, defaults, node.table),
            label=code.branch.value if code.branch else "",
            depends_on=tuple(sorted(parents)),
            gap=code.gap or unfiltered or _unlisted_parents(node, text, project),
            rendered=is_moved,
            file_lines=file_lines(node.raw, text, is_moved, node.line) if query == text else (),
        )


def _commented_out(node: Node, project: Project) -> tuple[str, ...]:
    """A `ref` after `depends_on:` is not commented out: it hints at a hidden read."""
    comments = (each for code in node.codes for each in _STRING_OR_COMMENT.findall(code.text.lower()))
    named = {word for each in comments if "depends_on" not in each for word in _TABLE.findall(each)}
    return tuple(sorted(named.intersection(map(tail, project.parent_tables(node)))))


def _unlisted_parents(node: Node, sql: str, project: Project) -> str:
    """A manifest that was cut down can lack a node that it names as a parent. The SQL may still show it."""
    ids = (key for key in node.depends_on if key not in project.nodes and key not in project.functions)
    tables = (key for key in ids if key.partition(".")[0] in (MODEL, SNAPSHOT, SEED, SOURCE))
    unlisted = [key for key in tables if key.rpartition(".")[2].lower() not in sql.lower()]
    return f"it depends on {listed(unlisted)}, which the manifest lacks" if unlisted else ""


def _defaults(project: Project) -> Defaults:
    return Defaults(database=project.target.database.lower() if project.target.has_databases else "")
