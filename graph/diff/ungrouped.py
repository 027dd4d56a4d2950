"""Finds a column that an edit selects and leaves out of GROUP BY, which lineage alone does not mind."""

import logging
from collections.abc import Collection, Iterator

from sqlglot import exp

from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.diff.pairing import Pair
from graph.impact.resolving import bound, catalog_for
from graph.lookup.memory_graph import MemoryGraph
from graph.project.specs import Refusal
from graph.sql import Computed, Planner, Rowset, Select, line_of, traits, trees

logger = logging.getLogger(__name__)


def newly_ungrouped(pair: Pair, edited: Collection[str]) -> Iterator[tuple[str, Refusal]]:
    for key in edited:
        if found := list(ungrouped(pair.after, key)):
            had = {each.message for each in ungrouped(pair.before, key)}
            yield from ((key, each) for each in found if each.message not in had)


def ungrouped(graph: MemoryGraph, key: str) -> Iterator[Refusal]:
    if not (spec := graph.node(key)):
        return
    inputs = graph.nodes({read for _, read in spec.reads})
    for id, statement in graph.statements(each.id for each in spec.statements).items():
        sql = statement.sql
        rules = traits(sql.dialect)
        by_key = rules.key_groups_its_table and any(each.keys for each in inputs.values())
        is_exact = not (statement.gap or statement.python)
        if not (rules.strict_grouping and is_exact) or by_key or "group" not in sql.text.lower():
            continue
        try:
            session = bound(sql, catalog_for(spec, inputs))
            planner = Planner(session)
            loads = [load.source for table in session.lasting.values() for load in table.loads if load.source]
            columns = [column for select in _selects(map(planner.rowset, loads)) for column in _loose(select)]
        except Exception:
            logger.debug("Could not read the grouping of %s", key, exc_info=True)
            continue
        for column in columns:
            yield Refusal(
                f"{column.name.lower()} is neither grouped by nor aggregated", id, line_of(column) or 1
            )


def _selects(rowsets: Iterator[Rowset]) -> list[Select]:
    found = list(rowsets)
    for rowset in found:
        found += [each for each in rowset.inputs if each not in found]
    return [each for each in found if isinstance(each, Select)]


def _loose(select: Select) -> Iterator[exp.Column]:
    """Only select items that are a bare column, whose name no grouping key so much as mentions."""
    clause = select.tree.args.get("group")
    if not clause or clause.args.get("all") or select.subtotals or not select.group:
        return
    items = select.tree.expressions
    if len(items) != len(select.values) or any(each.is_star or _stands_for_several(each) for each in items):
        return  # Positions are then not sure.
    mentioned = {each.name.lower() for each in clause.find_all(exp.Identifier)}
    mentioned |= {each.name for each in select.group}
    for item, value in zip(items, select.values, strict=True):
        column, names = trees.bare(item), {item.alias.lower(), value.name}
        if isinstance(column, exp.Column) and value not in select.group and not isinstance(value, Computed):
            names.add(column.name.lower())
            if any(each.get(column.name.lower()) for each in select.inputs) and names.isdisjoint(mentioned):
                yield column


def _stands_for_several(item: exp.Expr) -> bool:
    return bool(item.find(exp.Columns)) or item.name.lower() == UNKNOWN_FUNCTION
