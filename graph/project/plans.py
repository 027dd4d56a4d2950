"""The plans of the queries that fill one node, where they tell all that fills it."""

import re

from graph.core.dependents import DependentKind
from graph.core.materialization import KEEPS_ROWS, Materialization
from graph.core.query_plans import NodePlans, StoredPlan
from graph.core.sql_types import ANY, Action
from graph.project.resolving import Project, inputs_of
from graph.project.tables import Table

_MATCHED_ON_ANYTHING = frozenset({Materialization.SNAPSHOT, Materialization.OTHER})
_DML = re.compile(r"\b(insert|update|merge|delete|copy\s+(?!grants)|call|exec|execute)\b", re.IGNORECASE)
_TEMPLATE_BRANCH = re.compile(r"\{%[-+]?\s*(if|for)\b")


def plans_of(table: Table, project: Project) -> NodePlans | None:
    writes = [write for step in table.steps for write in table.writes.get(step, ())]
    filling = [write for write in writes if write.action != Action.DEFINE or inputs_of(write)]
    # SQL that is lowered from Python says what is read, and need not give the same rows.
    is_partial = any(
        step.statement.gap or step.statement.python or step.failure or step.held.out_of_date
        for step in table.steps
    )
    # A branch of a SQL file's template is read as taken, and may hold the DISTINCT or the filter.
    is_partial |= any(_TEMPLATE_BRANCH.search(step.statement.sql.text) for step in table.steps)
    if not filling or is_partial or any(write.renamed for write in writes):
        return None
    queries = tuple(
        StoredPlan(tuple(map(project.grouping.key, write.plan.tables)), write.plan.encoded)
        for write in filling
        if write.plan
    )
    if len(queries) < len(filling):
        return None
    if _is_changed_unseen(table):
        return NodePlans(queries, keeps_rows=True, matched_on=(ANY,))
    ways = set(table.materializations)
    is_alone = (
        len(table.steps) == 1 and not table.edges and ways.isdisjoint(KEEPS_ROWS | _MATCHED_ON_ANYTHING)
    )
    if is_alone and [write.action for write in writes] == [Action.CREATE]:
        return NodePlans(queries)
    return NodePlans(queries, keeps_rows=True, matched_on=_matched_on(table, project))


def _is_changed_unseen(table: Table) -> bool:
    """By a dbt hook, or by SQL that only a run reported."""
    dependents = (each for held in table.declarations for each in held.fact.dependents)
    if any(
        each.kind == DependentKind.HOOK and each.sql and _DML.search(each.sql.text) for each in dependents
    ):
        return True
    return KEEPS_ROWS.isdisjoint(table.materializations) and any(
        write.action == Action.MODIFY for _, write in table.reported_writes
    )


def _matched_on(table: Table, project: Project) -> tuple[str, ...]:
    settings = [
        each
        for held in table.declarations
        for each in held.fact.dependents
        if each.own and each.kind == DependentKind.SETTING
    ]
    overwrites = table.said("incremental_strategy") == "insert_overwrite"
    schema = project.schema(table)
    if not _MATCHED_ON_ANYTHING.isdisjoint(table.materializations) or (
        overwrites and all(each.name != "partition_by" for each in settings)
    ):
        return (ANY,)
    texts = [table.said("unique_key"), *(text for each in settings for text in each.expressions)]
    named = {word for text in texts for word in re.findall(r"[\w$]+", text.lower())}
    named.update(column.name for each in settings for column in each.columns)
    if schema.complete:
        named.intersection_update(column.name for column in schema.columns)
    # A database's own key decides what an INSERT replaces or passes over.
    made = (write for writes in table.writes.values() for write in writes if write.action == Action.DEFINE)
    return tuple(sorted(named.union(*(key for write in made for key in write.keys))))
