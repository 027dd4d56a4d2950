"""What dbt does with a model whose query gives other columns than its table has."""

import re

from msgspec.structs import replace

from graph.core.sql_types import ROWS
from graph.core.words import listed
from graph.impact.deltas import Delta, Outcome, Reason
from graph.impact.results import Effect
from graph.project.specs import NodeSpec


def refusal(spec: NodeSpec, delta: Delta, edited: bool) -> str:
    """Why dbt would raise, if it would."""
    settings = dict(spec.properties)
    gone = listed(sorted(delta.gone))
    differing = listed(sorted({*delta.gone, *delta.added, *delta.was, *delta.retyped}))
    # An edit to a model is taken to bring its contract along.
    if settings.get("contract") and differing and not edited:
        return f"its contract is enforced, and {differing} would no longer match it"
    for setting in ("unique_key", "check_cols", "updated_at"):
        if named := delta.gone.intersection(re.findall(r"\w+", settings.get(setting, "").lower())):
            return f"its {setting} names {listed(sorted(named))}, which its query no longer gives"
    policy = settings.get("on_schema_change")
    if policy == "fail" and differing:
        return f"it is incremental with on_schema_change: fail, and its query differs in {differing}"
    if policy == "ignore" and gone:
        return f"with on_schema_change: ignore, dbt still inserts {gone}, which its query no longer gives"
    return ""


def as_materialized(old: NodeSpec, new: NodeSpec, outcome: Outcome) -> NodeSpec:
    """The table of an incremental model or a snapshot after its next run. The outcome is amended to match."""
    delta = outcome.delta
    policy = dict(new.properties).get("on_schema_change", "")
    fresh = {*delta.added, *delta.was} - {column.name for column in old.columns}
    if delta.retyped and policy != "sync_all_columns":
        _keep_types(outcome)
    if not delta.reshaped:
        return new
    kept = [each for each in old.columns if each.name not in delta.gone or policy != "sync_all_columns"]
    appended = [each for each in new.columns if each.name in fresh and policy != "ignore"]
    for name in delta.was:
        delta.alter(name)  # The rows that are there already do not get it.
    delta.was = {}
    delta.added = frozenset(each.name for each in appended)
    if policy != "sync_all_columns" and delta.gone:
        how = f"it is incremental with on_schema_change: {policy}" if policy else "it is a snapshot"
        why = f"{how}, so it keeps {listed(sorted(delta.gone))} and fills it with nulls from then on"
        place = outcome.reason
        if place:
            outcome.reasons.insert(0, Reason(Effect.SILENT, why, place.statement, place.line))
        for name in delta.gone:
            delta.alter(name)
        delta.emptied, delta.gone = delta.emptied | delta.gone, frozenset()
    if appended and dict(new.properties).get("check_cols") == "all":
        delta.alter(ROWS)  # Every row differs from its last version.
    delta.reshaped = bool(delta.gone or appended)
    if not delta:
        outcome.reasons.clear()
    return replace(new, columns=(*kept, *appended), lacks=tuple(sorted(delta.gone.intersection(new.lacks))))


def _keep_types(outcome: Outcome) -> None:
    """The column keeps its type, so new values are cast to it, if the database and the values allow."""
    delta = outcome.delta
    for name in delta.retyped:
        delta.alter(name, Effect.UNKNOWN)
    if place := outcome.reason:
        names = listed(sorted(delta.retyped))
        why = f"its table keeps the old type of {names}: new values are cast to it, or refused"
        sure = Effect.SILENT in delta.altered.values()
        outcome.reasons = [*(outcome.reasons if sure else ()), place._replace(effect=Effect.UNKNOWN, why=why)]
    delta.retyped = {}
