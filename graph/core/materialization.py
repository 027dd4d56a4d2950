"""How dbt builds a model: its `materialized` setting."""

from collections.abc import Iterable
from enum import StrEnum


class Materialization(StrEnum):
    TABLE = "table"
    VIEW = "view"
    INCREMENTAL = "incremental"
    SNAPSHOT = "snapshot"
    EPHEMERAL = "ephemeral"
    SEED = "seed"
    EXTERNAL = "external"
    MATERIALIZED_VIEW = "materialized_view"
    DYNAMIC_TABLE = "dynamic_table"
    OTHER = "other"
    """An adapter's or a project's own, such as `insert_by_period`."""


KEEPS_ROWS = frozenset({Materialization.INCREMENTAL, Materialization.SNAPSHOT})
"""A run adds to what earlier runs left."""

_BY_NAME = {member.value: member for member in Materialization}


def materialization_in(properties: Iterable[tuple[str, str]]) -> Materialization | None:
    """Stored facts and specs hold it as text among their properties. None where they do not say.

    >>> materialization_in([("tool", "dbt"), ("materialized", "insert_by_period")])
    <Materialization.OTHER: 'other'>
    """
    name = dict(properties).get("materialized")
    return _BY_NAME.get(name, Materialization.OTHER) if name else None
