"""Adds to each table's declaration what else needs its columns, and to the facts what hooks write."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from graph.core.dependents import Dependent, DependentKind, Lack, Refused
from graph.core.facts import Declaration, DeclaredEdge, Fact, Statement, Unreadable
from graph.core.words import listed
from ingest.readers.dbt.dependents import generic_tests, settings, unit_tests
from ingest.readers.dbt.dependents.headers import read_by_header
from ingest.readers.dbt.dependents.hooks import functions_of, parents_only_of_hooks, writes_of
from ingest.readers.dbt.dependents.parsing import faults_of, names_in
from ingest.readers.dbt.dependents.rendering import RenderedTemplate, TemplateRenderer
from ingest.readers.dbt.dependents.written import Template, Written
from ingest.readers.dbt.nodes import Node, Project
from ingest.readers.dbt.templates import only_what_is_written
from ingest.readers.shared.reading import Options, Reading


def add_dependents(project: Project, written: Written, options: Options, reading: Reading) -> None:
    """Call it once the models are rendered and the reading has their facts."""
    renderer = TemplateRenderer(project, written, options)
    by_id: dict[str, dict[Dependent, None]] = defaultdict(dict)
    hooks = [(each, renderer.render(each, is_test=False)) for each in written.hooks]
    for node, dependent in _needs(written, hooks, renderer):
        by_id[node.id][dependent] = None
    # A hook that YAML sets is also among its model's settings.
    by_owner: dict[Node | None, list[Statement]] = defaultdict(list)
    for hook, rendered in hooks:
        by_owner[hook.node] += writes_of(hook, rendered, project)
    writes = [each for found in by_owner.values() for each in found]
    reading.facts += {each.text: each for hook in reversed(hooks) for each in functions_of(*hook)}.values()
    unread = {n.table: parents_only_of_hooks(n, own, project) for n, own in by_owner.items() if n and own}
    models = [node for node in project.nodes.values() if node.has_code]
    in_header = {node.table: read_by_header(node, renderer) for node in models}
    reading.facts += [
        DeclaredEdge(file=node.file, line=node.line, source=source, target=node.table)
        for node in models
        for source in in_header[node.table]
    ]
    reading.facts += {each.sql: each for each in reversed(writes)}.values()

    for analysis in written.analyses:
        renderer.check_references(analysis)

    def completed(fact: Fact) -> Fact:
        if isinstance(fact, Declaration) and fact.handles and fact.handles[0] in by_id:
            return replace(fact, dependents=tuple(by_id[fact.handles[0]]))
        if isinstance(fact, Statement) and (table := fact.sql.target) in in_header:
            parents = tuple(name for name in fact.depends_on if name not in unread.get(table, ()))
            read = in_header[table]
            gap = f"its sql_header reads {listed(read)}, and how that is used is not traced" if read else ""
            return replace(fact, depends_on=parents, gap=fact.gap or gap)
        return fact

    reading.facts[:] = map(completed, reading.facts)
    unreadable = (fact for fact in reading.facts if isinstance(fact, Unreadable))
    refused = [*faults_of(project, written.entries), *(Refused(e.file, e.line, e.reason) for e in unreadable)]
    if written.is_compiled:
        # A manifest does not record variables, and a failure to render may be down to that.
        renderer.refused[:] = [
            each for each in renderer.refused if each.lacks and each.lacks[0] is not Lack.VARIABLE
        ]
    reading.refused += [*renderer.refused, *renderer.faults, *refused]
    reading.defines |= names_in(project, written.test_macros)


def _needs(
    written: Written, hooks: list[tuple[Template, RenderedTemplate]], renderer: TemplateRenderer
) -> Iterator[tuple[Node, Dependent]]:
    for node in renderer.project.nodes.values():
        yield from ((node, each) for each in settings.needs_of(node, renderer.project))
    for generic in written.generic_tests:
        yield from generic_tests.needs_of(generic, renderer, written.is_compiled)
    for template in written.singular_tests:
        yield from _of_template(DependentKind.TEST, template, renderer.render(template, is_test=True))
    for template, rendered in hooks:
        yield from _of_template(DependentKind.HOOK, template, rendered)
    for unit in written.unit_tests:
        yield from unit_tests.needs_of(unit, written.fixtures, renderer)


def _of_template(
    kind: DependentKind, template: Template, rendered: RenderedTemplate
) -> Iterator[tuple[Node, Dependent]]:
    sql, reads, _ = rendered
    if sql is None:
        return
    owner = template.node
    if kind is DependentKind.HOOK:
        if sql.text.lstrip().lower().startswith(("grant", "revoke")):
            return
        reads += [owner] if owner and owner.identifier.lower() in sql.text.lower() else []
        # Hooks set up credentials, and only their names matter here.
        sql = replace(sql, text=only_what_is_written(sql.text, "", sql.dialect))
    dependent = Dependent(
        kind=kind, name=template.name, owner=owner.name if owner else "", file=template.file, sql=sql
    )
    if template.is_strict and rendered.is_exact:
        dependent = replace(dependent, bad_rows=sql)
    yield from ((node, replace(dependent, own=node is owner)) for node in dict.fromkeys(reads))
