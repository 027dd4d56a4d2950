"""Columns that could be traced before, and cannot be now."""

from collections.abc import Collection

from graph.core.sql_types import ANY
from graph.diff.pairing import Pair
from graph.diff.results import LostLineage
from graph.project.resolving import Project
from graph.project.tables import Table


def lost_columns(pair: Pair, keys: Collection[str]) -> dict[str, list[str]]:
    before, after = pair.before.project, pair.after.project
    lost = {
        key: _lost(before.tables[key], after.tables[key], after)
        for key in keys
        if key in before.tables and key in after.tables and after.tables[key].steps
    }
    return {key: columns for key, columns in lost.items() if columns}


def share_lost(lost: dict[str, list[str]], pair: Pair, own: Collection[str]) -> LostLineage:
    """The share of the project's own columns that lost lineage, so that a large graph cannot dilute it."""
    tables = pair.before.project.tables
    total = sum(len(_traced(tables[key])) for key in own if key in tables)
    count = sum(len(columns) for key, columns in lost.items() if key in own)
    return LostLineage(count, total, round(100 * count / total, 2) if total else 0.0)


def _lost(old: Table, new: Table, after: Project) -> list[str]:
    if any(step.held.out_of_date for step in new.steps):
        return _traced(old)
    writes = [write for each in new.writes.values() for write in each]
    if any(write.errors for write in writes):
        return []  # It raises, which its verdict says.
    named = {output.name for write in writes for output in write.columns}
    still = set(_traced(new))
    is_open = not after.schema(new).complete and not (ANY in still and ANY in _traced(old))
    return [name for name in _traced(old) if name not in still and (name in named or is_open)]


def _traced(table: Table) -> list[str]:
    """A star that passes unknown columns on by name counts as one."""
    sound: dict[str, bool] = {}
    for output in (each for writes in table.writes.values() for write in writes for each in write.columns):
        sure = not output.gap and not any(each.ambiguous for each in output.inputs)
        sound[output.name] = sound.get(output.name, True) and sure
    return [name for name, sure in sound.items() if sure]
