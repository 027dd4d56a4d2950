"""Checks and loads accumulate; sending one twice changes nothing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import msgspec
from django.db import connection, transaction

from graph import models
from graph.digests import digest
from graph.facts import CheckFact, LoadFact
from ingest.store.bulk import insert_new
from ingest.store.datasets import dataset_ids
from ingest.store.lock import take_turns

# A longer transaction would keep SQLite's other writers waiting until they fail.
MOST_AT_ONCE_ON_SQLITE = 200_000

_COLUMNS = {"dataset": "dataset_id", "check": "name"}


def stage_state(checks: Sequence[CheckFact], loads: Sequence[LoadFact]) -> Callable[[], None]:
    """Gives the step that stores them all or none, which can join the transaction that publishes a graph."""
    observed = [(None, check) for check in checks], [(None, load) for load in loads]
    if connection.vendor == "sqlite" and len(checks) + len(loads) > MOST_AT_ONCE_ON_SQLITE:
        save_run_state(*observed)
        return lambda: None
    # Named beforehand, so that the long transaction holds no row that a fold of events waits for.
    dataset_ids(fact.dataset for facts in (checks, loads) for fact in facts)

    def store() -> None:
        if checks or loads:
            with transaction.atomic():
                # Two that insert the same rows in different orders would deadlock.
                take_turns("state")
                save_run_state(*observed)

    return store


def save_run_state(
    checks: Sequence[tuple[str | None, CheckFact]], loads: Sequence[tuple[str | None, LoadFact]]
) -> None:
    """Each with the key of the run that reported it, if one did."""
    datasets = dataset_ids(fact.dataset for observed in (checks, loads) for _, fact in observed)
    for model, kind, observed in ((models.Check, CheckFact, checks), (models.Load, LoadFact, loads)):
        fields = [_COLUMNS.get(field, field) for field in kind.__struct_fields__]
        insert_new(
            model, ["digest", "run_id", *fields], (_row(run, fact, datasets) for run, fact in observed)
        )


def _row(run: str | None, fact: CheckFact | LoadFact, datasets: dict[str, int]) -> list[object]:
    name, *rest = msgspec.structs.astuple(fact)
    values = [value.astimezone(UTC) if isinstance(value, datetime) else value for value in rest]
    identity = digest([name, values, run] if run else [name, values])
    return [identity, run, datasets[name], *map(_adapted, values)]


def _adapted(value: object) -> object:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return str(value) if isinstance(value, str) else value
