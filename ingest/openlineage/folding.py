"""Folds the inbox into runs, state and lineage. An event leaves it in the transaction that stores those."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import msgspec
from django.db import transaction
from django.db.models import Max

from graph.core.chunks import chunks
from graph.core.sql_types import Sql
from graph.models.runs import Run
from graph.project.engine import Engine
from ingest.common.bulk import insert
from ingest.common.lock import writer_lock
from ingest.common.progress import Progress, silent
from ingest.models import events as models
from ingest.openlineage import sent_names, unread_runs
from ingest.openlineage.inbox import decode_event, lacks_sent_names
from ingest.openlineage.lineage_versions import save_lineage
from ingest.openlineage.naming import Names
from ingest.openlineage.publishing import publish
from ingest.openlineage.queries import scripts_of
from ingest.openlineage.run_aggregation import RunAggregate, run_key
from ingest.openlineage.run_lineage import RunLineage, lineage_of
from ingest.openlineage.runs import ResolvedRun, blame_usual_outputs, outputs_of, save_runs
from ingest.parsing.work import unsplit
from ingest.store.writer import Written

EVENTS_PER_TRANSACTION = 400
MAX_GENERATIONS = 8

logger = logging.getLogger(__name__)
_decode_aggregate = msgspec.msgpack.Decoder(RunAggregate).decode


def fold(engine: Engine, progress: Progress = silent, report_on: Collection[str] = ()) -> Written | None:
    """Takes all that was acknowledged before the call.

    Gives today's graph if it changed, or if `report_on` names a namespace.
    """
    with writer_lock("events"):
        if lacks_sent_names():
            sent_names.save_stored_runs()
        for keys in chunks(list(unread_runs.due().values_list("key", flat=True)), EVENTS_PER_TRANSACTION):
            _fold({}, engine, again=keys)
        last = models.Inbox.objects.aggregate(last=Max("id"))["last"] or 0
        waiting = models.Inbox.objects.filter(id__lte=last).order_by("id").values_list("id", "event")
        done = 0
        while rows := dict(waiting[:EVENTS_PER_TRANSACTION]):
            progress("Folding events", done, 0)
            _fold(rows, engine)
            done += len(rows)
        return publish(engine, progress, report_on)


def _fold(rows: Mapping[int, bytes | memoryview], engine: Engine, again: Collection[str] = ()) -> None:
    events = defaultdict(list)
    for event in map(decode_event, rows.values()):
        events[run_key(event)].append(event)
    known = _load(events)
    changed = {}
    for key, own in events.items():
        aggregate = known.get(key) or RunAggregate(own[0].job, own[0].run_id, own[0].at, own[0].at)
        before = msgspec.msgpack.encode(aggregate) if key in known else b""
        for event in own:
            aggregate.add(event)
        if msgspec.msgpack.encode(aggregate) != before:
            changed[key] = aggregate
    changed = _load(again) | {key: known[key] for key in unread_runs.tries_of(known)} | changed
    aggregates = _descendants(changed) | changed
    tries = unread_runs.tries_of(aggregates)
    # Writing a run anew clears its problem.
    changed |= {key: aggregates[key] for key in tries}
    resolved, lineages, problems = _resolve(aggregates, engine)
    since: dict[str, datetime] = {}
    for aggregate in aggregates.values():
        since[aggregate.job.name] = min(aggregate.first_at, since.get(aggregate.job.name, aggregate.first_at))
    bodies = [
        (key, zlib.compress(msgspec.msgpack.encode(aggregate), 1)) for key, aggregate in changed.items()
    ]

    with transaction.atomic():
        models.StoredRunAggregate.objects.filter(key__in=changed).delete()
        insert(models.StoredRunAggregate, ["key", "body"], bodies)
        unread_runs.save_problems(problems, tries)
        save_runs(resolved)
        sent_names.save_names(run for key, run in changed.items() if key in resolved)
        blame_usual_outputs(since)
        save_lineage(aggregates, lineages)
        models.Inbox.objects.filter(id__in=rows).delete()


def _resolve(
    aggregates: Mapping[str, RunAggregate], engine: Engine
) -> tuple[dict[str, ResolvedRun], dict[str, list[RunLineage]], dict[str, str]]:
    """Gives the runs, their lineage and their problems. A run with a problem must not hold up the rest."""
    problems: dict[str, str] = {}
    prepared: dict[str, tuple[Names, list[Sql]]] = {}
    for key, aggregate in aggregates.items():
        try:
            names = Names(aggregate)
            prepared[key] = names, scripts_of(aggregate, names)
        except Exception as error:
            problems[key] = _fault(aggregate, error)
    scripts = list(dict.fromkeys(script for _, own in prepared.values() for script in own))
    units = dict(zip(scripts, engine.split(scripts), strict=True))
    by_run = _with_ancestors(aggregates)
    resolved, lineages = {}, {}
    for key, (names, own) in prepared.items():
        aggregate = aggregates[key]
        if any(units[script] == unsplit(script) for script in own):
            problems[key] = (
                f"The parser stopped on the SQL of run {aggregate.run_id} of {aggregate.job.name}."
            )
        try:
            lineages[key] = lineage_of(aggregate, names, [unit for script in own for unit in units[script]])
            made = [lineage.dataset for lineage in lineages[key] if lineage.aspect == "flow"]
            resolved[key] = ResolvedRun(
                aggregate, names, outputs_of(aggregate, names, made), _ancestors(aggregate, by_run)
            )
        except Exception as error:
            problems[key] = _fault(aggregate, error)
    return resolved, lineages, problems


def _fault(aggregate: RunAggregate, error: Exception) -> str:
    run = f"Run {aggregate.run_id} of {aggregate.job.name}"
    logger.error("%s could not be read", run, exc_info=error)
    return f"{run} could not be read ({type(error).__name__}), so its lineage, loads and checks are missing."


def _load(keys: Iterable[str]) -> dict[str, RunAggregate]:
    return {
        key: _decode_aggregate(zlib.decompress(body))
        for chunk in chunks(keys)
        for key, body in models.StoredRunAggregate.objects.filter(key__in=chunk).values_list("key", "body")
    }


def _runs_with(field: str, values: Iterable[str]) -> set[str]:
    return {
        key
        for chunk in chunks(values)
        for key in Run.objects.filter(**{f"{field}__in": chunk}).values_list("key", flat=True)
    }


def _parent_id(aggregate: RunAggregate) -> str:
    return aggregate.facets.parent.run_id if aggregate.facets.parent else ""


def _descendants(changed: Mapping[str, RunAggregate]) -> dict[str, RunAggregate]:
    """Runs take their period and log link from the run that started them, whichever arrives first."""
    found: dict[str, RunAggregate] = {}
    level = [each for each in changed.values() if each.facets.nominal or each.facets.url or _parent_id(each)]
    for _ in range(MAX_GENERATIONS):
        keys = _runs_with("parent_id", {each.run_id for each in level} - {""}) - found.keys()
        children = _load(keys)
        found |= children
        level = list(children.values())
    return found


def _with_ancestors(aggregates: Mapping[str, RunAggregate]) -> dict[str, RunAggregate]:
    """By run id. Where a producer gave two jobs' runs one id, the lesser key counts."""
    known, asked = dict(aggregates), {""}
    for _ in range(MAX_GENERATIONS):
        wanted = {_parent_id(each) for each in known.values()} - asked
        asked |= wanted
        known |= _load(_runs_with("run_id", wanted) - known.keys())
    return {known[key].run_id: known[key] for key in sorted(known, reverse=True) if known[key].run_id}


def _ancestors(aggregate: RunAggregate, by_run: Mapping[str, RunAggregate]) -> list[RunAggregate]:
    line: list[RunAggregate] = []
    while len(line) < MAX_GENERATIONS and (parent := by_run.get(_parent_id(line[-1] if line else aggregate))):
        line.append(parent)
    return line
