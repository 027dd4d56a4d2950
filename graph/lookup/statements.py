"""Which of a node's statements can stand in for the node."""

from graph.core.facts import Branch
from graph.core.materialization import Materialization
from graph.lookup.graph_view import GraphView
from graph.project.specs import NodeSpec, StatementRef
from graph.sql import split_units


def full_refresh_statement(graph: GraphView, spec: NodeSpec) -> StatementRef | None:
    """The one statement that makes all of the node from its inputs, if there is one.

    There is none for a snapshot, for Python, for SQL that reads its own table or is not all known, nor for a
    table that other statements write to.
    """
    if spec.materialization is Materialization.SNAPSHOT or not (spec.is_model or spec.acts_on_reading):
        return None
    facts = graph.statements(each.id for each in spec.statements)
    whole = [each for each in spec.statements if facts[each.id].branch is not Branch.INCREMENTAL]
    if len(whole) != 1:
        return None
    statement = facts[whole[0].id]
    if statement.gap or statement.python or statement.branch is Branch.UNKNOWN or whole[0].out_of_date:
        return None
    outlines = [unit.outline for unit in split_units(statement.sql)]
    if len(outlines) != 1 or outlines[0].error or outlines[0].modifies:
        return None
    keys = dict(spec.reads)
    return None if spec.key in (keys.get(name, name) for name in outlines[0].needs) else whole[0]
