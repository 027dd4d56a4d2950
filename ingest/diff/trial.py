"""Tries other SQL for one hop of the stored graph, as a change whose BASE is today's facts."""

from contextlib import closing

import sqlglot
from django.utils import timezone
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from graph.core.facts import Branch, Statement
from graph.core.periods import parse_period
from graph.core.sql_types import Sql
from graph.diff.compare import compare
from graph.diff.pairing import hold, paired
from graph.lookup.references import find
from graph.lookup.statements import full_refresh_statement
from graph.lookup.stored_graph import StoredGraph
from graph.moves.measuring import measure
from graph.probes.asking import Asker
from graph.probes.guard import MAX_CHARACTERS, objection
from graph.project.held import Held
from graph.project.resolving import Project
from graph.project.specs import NodeSpec
from graph.sql import redact, split_units
from graph.tags.page_tags import PAGE_TAGS, renamed_declarations
from ingest.diff.results import SqlFault, TriedSql
from ingest.diff.trial_faults import with_fault_line
from ingest.parsing.cached import CachedEngine
from ingest.parsing.default_runner import default_runner
from ingest.store.facts import FactStore
from ingest.store.timeline import Timeline


class _Faulty(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        self.fault = SqlFault(message, line)


def try_sql(
    asker: Asker, node: str, sql: str, statement: str = "", period: str | None = None, ref: str = ""
) -> TriedSql:
    """`statement` is the id of the one that was edited, and `ref` a tile to measure in any case."""
    graph = StoredGraph()
    spec = find(graph, node).spec
    spec = graph.node(spec.tile) or spec
    shown = parse_period(period, timezone.get_default_timezone()) if period else None
    start = find(graph, ref).spec if ref else None
    try:
        old = _replaced(graph, spec, statement)
        new = replace(old, sql=_checked(redact(sql), old.sql, spec, asker.dialect), gap="", depends_on=())
    except _Faulty as error:
        return TriedSql(spec.ref, error.fault)

    asker.report("trace the edited SQL")
    with closing(default_runner()) as runner:
        engine = CachedEngine(runner)
        facts = Timeline(FactStore(), engine).facts_at(graph.moment)
        facts += [hold(each, PAGE_TAGS) for each in renamed_declarations(graph)]
        # An incremental run's SQL is left out of both versions, since only a full refresh is replayed.
        own = {each.id for each in spec.statements}
        facts = [each for each in facts if not (each.id in own and _is_incremental(each))]
        edited = [hold(new, each.source) if _is(each, old) else each for each in facts]
        pair = paired(facts, edited, [], engine)
        differences = compare(pair, [spec.key])
        first = (start.tile or start.key) if start else ""
        moves, measured = measure(pair, differences, Project(facts, engine), asker, shown, first)
    tried = TriedSql(spec.ref, None, differences.changes, differences.affected, moves, measured)
    return with_fault_line(tried, old.sql, new.sql)


def _replaced(graph: StoredGraph, spec: NodeSpec, wanted: str) -> Statement:
    said = graph.statements(each.id for each in spec.statements)
    if any(each.python for each in said.values()):
        raise _Faulty(f"{spec.title} is made by Python, which Walkback reads but does not run.")
    if wanted and wanted not in said:
        raise _Faulty(f"The SQL of {spec.title} has changed since. Open it as it is today.")
    if wanted and said[wanted].branch is Branch.INCREMENTAL:
        raise _Faulty("An incremental run cannot be replayed. Edit the SQL of its full refresh.")
    whole = full_refresh_statement(graph, spec)
    filling = [each for each in said.values() if each.branch is not Branch.INCREMENTAL]
    if not (wanted or whole or len(filling) == 1):
        raise _Faulty(f"No one query makes {spec.title}, so there is none to replace.")
    return said[wanted] if wanted else said[whole.id] if whole else filling[0]


def _checked(text: str, old: Sql, spec: NodeSpec, dialect: str) -> Sql:
    """One query, bare or in a statement that makes the same table. Only the query is ever run."""
    if len(text) > MAX_CHARACTERS or "\0" in text:
        raise _Faulty(f"The SQL is longer than {MAX_CHARACTERS:,} characters, or holds a NUL.")
    try:
        trees = [each for each in sqlglot.parse(text, old.dialect or dialect) if each]
    except ParseError as error:
        cause = error.errors[0] if error.errors else {}
        near = f" near {cause['highlight']}" if cause.get("highlight") else ""
        raise _Faulty(f"The SQL does not parse{near}.", cause.get("line")) from None
    except (SqlglotError, ValueError, RecursionError):
        raise _Faulty("The SQL does not parse: a quote is not closed, or it is nested too deeply.") from None
    trees = [each for each in trees if not isinstance(each, exp.Semicolon)]
    tree = trees[0] if len(trees) == 1 else None
    query = tree.expression if isinstance(tree, (exp.Create, exp.Insert)) else tree
    if not isinstance(query, exp.Query):
        raise _Faulty("Give one SELECT.")
    # A column that no tile needs may call anything, as it may in the stored SQL: it is never sent.
    for part in query.find_all(exp.Table, exp.DML, exp.Into, exp.Lock):
        if reason := objection(part, dialect):
            raise _Faulty(f"Walkback will not run this query, since it {reason}.")
    sql = replace(old, text=text, target=old.target or spec.key if query is tree else old.target)
    written = {name for unit in split_units(sql) for name in unit.outline.creates + unit.outline.modifies}
    if not written <= {spec.key, *spec.names}:
        raise _Faulty(f"It makes another table than {spec.title}.", 1)
    return sql


def _is(held: Held, statement: Statement) -> bool:
    """Several sources may hold the very same SQL."""
    return isinstance(held.fact, Statement) and held.fact.sql == statement.sql


def _is_incremental(held: Held) -> bool:
    return isinstance(held.fact, Statement) and held.fact.branch is Branch.INCREMENTAL
