from graph.core.facts import Statement
from graph.core.sql_types import Sql
from graph.impact.blast_radius import impact
from graph.impact.changes import tried
from graph.impact.results import ChangeType
from graph.lookup.graph_view import Target
from graph.lookup.memory_graph import MemoryGraph
from graph.project.engine import InlineEngine
from graph.project.held import Held
from graph.project.resolving import Project


def graph(models, dialect="duckdb"):
    """From a mapping of name to SQL."""
    facts = [
        Held(f"{name}:{text}", Statement(file=f"{name}.sql", sql=Sql(text, dialect, target=name)), "project")
        for name, text in models.items()
        if text
    ]
    return MemoryGraph(Project(facts, InlineEngine()))


def tried_in_memory(models, change, dialect="duckdb"):
    """The effects of a change written as `rename orders.amount cents`."""
    kind, ref, *to = change.split(maxsplit=2)
    table, _, column = ref.partition(".")
    before = graph(models, dialect)
    spread = tried(before, Target(before.node(table), column or None), ChangeType(kind), *to)
    return {each.key: each.effect for each in spread.verdicts()}


def effects(ref, change, to=""):
    """In the test database, by title."""
    return {each.title: each.effect for each in impact(ref, change=ChangeType(change), to=to).affected}
