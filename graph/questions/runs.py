"""The runs that wrote or checked a node, the newest first."""

from collections import defaultdict
from statistics import median

from django.db.models import Q, QuerySet
from django.utils import timezone

from graph.core.periods import Period, label_of, parse_period
from graph.core.results import RunResult, Runs, RunStatus
from graph.lookup.references import UnknownReference, find
from graph.lookup.stored_graph import StoredGraph
from graph.models.periods import FURTHEST_ZONES, overlapping
from graph.models.runs import Run, RunDataset
from graph.state.records import datasets_of

MAX_RUNS = 500
# How many earlier runs of a job say what is usual, and the fewest that can.
HISTORY, MIN_HISTORY = 20, 3


def runs(ref: str, period: str | None = None, limit: int = 30) -> Runs:
    """With a period, the list ends with that period's runs."""
    zone = timezone.get_default_timezone()
    until = parse_period(period, zone).end if period else None
    node, found, links = _subject(ref)
    if until:
        around = overlapping(found, Period("", until - 2 * FURTHEST_ZONES, until))
        found = found.filter(Q(period_start__lt=until - FURTHEST_ZONES) | Q(pk__in=around))
    listed = list(found.order_by("-begun_at", "key")[:limit])
    rows: dict[str, list[int | None]] = defaultdict(list)
    for key, count in links.filter(run__in=listed, writes=True).values_list("run_id", "rows"):
        rows[key].append(count)
    earlier = _earlier(listed)
    return Runs(node, found.count(), [_result(run, rows[run.key], earlier[run.key]) for run in listed])


def _subject(ref: str) -> tuple[str, QuerySet[Run], QuerySet[RunDataset]]:
    graph = StoredGraph()
    try:
        spec = find(graph, ref).spec
    except UnknownReference:
        of_job = Run.objects.filter(job=ref.strip())
        if not of_job.exists():
            raise
        return ref.strip(), of_job, RunDataset.objects.all()
    links = RunDataset.objects.filter(dataset_id__in=list(datasets_of(graph, {spec.key: spec})))
    return spec.ref, Run.objects.filter(key__in=links.values("run_id")), links


def _earlier(listed: list[Run]) -> dict[str, list[Run]]:
    """For each run, those of its job before it, the newest first."""
    by_job = defaultdict(list)
    for run in listed:
        by_job[run.namespace, run.job].append(run)
    found: dict[str, list[Run]] = {}
    for (namespace, job), own in by_job.items():
        before = Run.objects.filter(job=job, namespace=namespace, begun_at__lt=own[-1].begun_at)
        line = own + list(before.order_by("-begun_at", "key")[:HISTORY])
        found |= {run.key: line[position:][:HISTORY] for position, run in enumerate(own, 1)}
    return found


def _result(run: Run, rows: list[int | None], earlier: list[Run]) -> RunResult:
    usual = [
        each.duration_seconds
        for each in earlier
        if each.status == RunStatus.SUCCESS and each.duration_seconds is not None
    ]
    version = next((each.code_version for each in earlier if each.code_version), "")
    counts = [count for count in rows if count is not None]
    return RunResult(
        run_id=run.run_id,
        job=run.job,
        namespace=run.namespace,
        parent_job=run.parent_job,
        status=RunStatus(run.status),
        wrote=bool(rows),
        period=label_of(run.period_start, run.period_end, timezone.get_default_timezone()),
        begun_at=run.begun_at,
        ended_at=run.ended_at,
        duration_seconds=run.duration_seconds,
        usual_seconds=median(usual) if len(usual) >= MIN_HISTORY else None,
        rows=sum(counts) if counts else None,
        error=run.error,
        url=run.url,
        code_version=run.code_version,
        new_code=bool(version and run.code_version) and version != run.code_version,
    )
