"""Stores runs with their loads and checks. What a run said before its last event arrived is replaced."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db import connection
from django.utils import timezone
from msgspec.structs import asdict, replace

from graph.core.chunks import chunks
from graph.core.facts import MEASURED, CheckFact, CheckStatus, LoadFact, LoadStatus
from graph.core.periods import day_period
from graph.core.results import RunStatus
from graph.models import Check, Load
from graph.models.runs import Run, RunDataset
from ingest.common.bulk import insert
from ingest.openlineage.naming import Names
from ingest.openlineage.run_aggregation import RunAggregate, run_key
from ingest.readers.openlineage.names import spelled
from ingest.readers.shared.events import Event
from ingest.store.datasets import dataset_ids
from ingest.store.state import save_run_state

_LOADS = {RunStatus.SUCCESS: LoadStatus.SUCCESS, RunStatus.SKIPPED: LoadStatus.SKIPPED}
_RUN_FIELDS = [field.attname for field in Run._meta.concrete_fields]


class Output(NamedTuple):
    dataset: str
    rows: int | None = None
    partition: str = ""


class ResolvedRun(NamedTuple):
    """A run with its datasets named, its outputs worked out and its parent runs found."""

    aggregate: RunAggregate
    names: Names
    outputs: list[Output]
    ancestors: Sequence[RunAggregate]
    """The nearest first."""


def outputs_of(aggregate: RunAggregate, names: Names, made: Iterable[str]) -> list[Output]:
    """`made` are the nodes that the run gives lineage, which count where the event lists no output."""
    listed = [Output(names.of(each.name), each.rows, spelled(each.name)[1]) for each in aggregate.outputs]
    return listed or [Output(name) for name in made]


def save_runs(resolved: Mapping[str, ResolvedRun]) -> None:
    zones = dict.fromkeys(resolved, timezone.get_default_timezone_name())
    for keys in chunks(resolved):
        # A run stays with its day, though the installation's zone has changed since its last event.
        zones.update(Run.objects.filter(key__in=keys).exclude(zone="").values_list("key", "zone"))
        for model in (Check, Load, RunDataset):
            model.objects.filter(run_id__in=keys).delete()
        Run.objects.filter(key__in=keys).delete()
    runs = {key: _run(key, each, zones[key]) for key, each in resolved.items()}
    adapt = connection.ops.adapt_datetimefield_value
    values = ([getattr(run, name) for name in _RUN_FIELDS] for run in runs.values() if run.run_id)
    insert(Run, _RUN_FIELDS, ([adapt(v) if isinstance(v, datetime) else v for v in row] for row in values))

    checks = [(key, check) for key, each in resolved.items() for check in _checks(each, runs[key])]
    loads = [(key, load) for key, each in resolved.items() for load in _loads(each.outputs, runs[key])]
    touched = {(key, check.dataset): (False, None) for key, check in checks if runs[key].run_id}
    written = {(key, out.dataset): (True, out.rows) for key, each in resolved.items() for out in each.outputs}
    links = {link: what for link, what in (touched | written).items() if runs[link[0]].run_id}
    ids = dataset_ids(name for _, name in links)
    rows = ((key, ids[name], *what) for (key, name), what in links.items())
    insert(RunDataset, ["run_id", "dataset_id", "writes", "rows"], rows)
    for observed in (checks, loads):
        save_run_state([(runs[key], fact) for key, fact in observed])


def state_of(events: Iterable[Event]) -> tuple[int, int]:
    """How many checks and loads the runs of these events have."""
    batches = list(chunks({run_key(event) for event in events}))
    checks, loads = (
        sum(model.objects.filter(run_id__in=keys).count() for keys in batches) for model in (Check, Load)
    )
    return checks, loads


def blame_usual_outputs(since: Mapping[str, datetime]) -> None:
    """A run that fails often names no output. It failed to load what its job last wrote.

    `since` gives, for each job, the time from which its runs have changed.
    """
    for jobs in chunks(since):
        failed = Run.objects.filter(
            job__in=jobs,
            begun_at__gte=min(since.values()),
            names_outputs=False,
            status__in=[RunStatus.FAILED, RunStatus.ABORTED, RunStatus.SKIPPED],
        )
        for run in [each for each in failed if each.begun_at >= since[each.job]]:
            earlier = Run.objects.filter(
                job=run.job, namespace=run.namespace, names_outputs=True, begun_at__lt=run.begun_at
            )
            last = earlier.order_by("-begun_at", "key").first()
            usual = list(last.datasets.filter(writes=True).select_related("dataset")) if last else []
            Load.objects.filter(run=run).delete()
            run.datasets.filter(writes=True).delete()
            RunDataset.objects.bulk_create(RunDataset(run=run, dataset=u.dataset, writes=True) for u in usual)
            loads = _loads([Output(each.dataset.name) for each in usual], run)
            save_run_state([(run, load) for load in loads])


def _run(key: str, resolved: ResolvedRun, zone: str) -> Run:
    aggregate, family = resolved.aggregate, [resolved.aggregate, *resolved.ancestors]
    facets = aggregate.facets
    nominal = next((each.facets.nominal for each in family if each.facets.nominal), None)
    start, end = nominal or _day(aggregate, ZoneInfo(zone))
    aborted = "The run was aborted." if aggregate.status == RunStatus.ABORTED else ""
    return Run(
        key=key,
        run_id=aggregate.run_id,
        namespace=aggregate.job.namespace,
        job=aggregate.job.name,
        status=aggregate.status.value,
        begun_at=aggregate.first_at,
        ended_at=aggregate.ended_at,
        duration_seconds=aggregate.duration_seconds,
        period_start=start,
        period_end=end,
        zone=zone,
        error="" if aggregate.status == RunStatus.SUCCESS else facets.error or aborted,
        url=next((each.facets.url for each in family if each.facets.url), ""),
        code_version=facets.version or facets.source_digest or "",
        parent_id=facets.parent.run_id if facets.parent else "",
        parent_job=facets.parent.job if facets.parent else "",
        names_outputs=bool(resolved.outputs),
    )


def _day(aggregate: RunAggregate, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """A stream works on the present, and a batch on the day that the lag gives."""
    lag = timedelta(seconds=aggregate.facets.lag_seconds or 0)
    moment = aggregate.last_at if aggregate.job_type.streaming else aggregate.first_at.astimezone(zone) - lag
    day = day_period(moment.astimezone(zone).date(), zone)
    return day.start, day.end


def _loads(outputs: list[Output], run: Run) -> Iterator[LoadFact]:
    for output in outputs if run.ended_at else ():
        yield LoadFact(
            dataset=output.dataset,
            period_start=run.period_start,
            period_end=run.period_end,
            loaded_at=run.ended_at or run.begun_at,
            status=_LOADS.get(RunStatus(run.status), LoadStatus.FAILED),
            rows=output.rows,
            # With one, the partition is the period: a retry that names none must still supersede.
            partition=output.partition if sum(o.dataset == output.dataset for o in outputs) > 1 else "",
            duration_seconds=run.duration_seconds,
            error=run.error,
        )


def _checks(resolved: ResolvedRun, run: Run) -> Iterator[CheckFact]:
    aggregate = resolved.aggregate
    datasets = [*aggregate.inputs, *aggregate.outputs]
    # A test that is tied to no dataset is about the only one there is.
    loose = aggregate.facets.tests if len(datasets) == 1 and not datasets[0].assertions else None
    for dataset in datasets:
        common = CheckFact(
            dataset=resolved.names.of(dataset.name),
            period_start=run.period_start,
            period_end=run.period_end,
            checked_at=aggregate.ended_at or aggregate.last_at,
            check="",
            status=CheckStatus.PASS,
        )
        for assertion in dataset.assertions or loose or ():
            yield replace(common, **asdict(assertion))
        for each in dataset.measures or ():
            yield replace(common, check=each.name, column=each.column, value=each.value, message=MEASURED)
