"""The checks and loads on record for each node, around a period."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

from graph import models
from graph.core.chunks import chunks
from graph.core.dbt_builds import UNIT_TEST_FAILED
from graph.core.dbt_targets import ResultName, is_unique_id
from graph.core.facts import FILTERED, MEASURED, DeclaredCheck, LoadStatus
from graph.core.names import in_either_form, tail
from graph.core.periods import Period
from graph.core.results import CheckKind
from graph.lookup.references import match_datasets
from graph.lookup.renames import INSTANT, Renames
from graph.lookup.stored_graph import StoredGraph
from graph.models.periods import local_values
from graph.models.plain_rows import among
from graph.project.specs import NodeSpec
from graph.state.check_kinds import column_in, kind_of_check
from graph.state.dbt_results import dbt_results_on
from graph.state.order import in_order

# Baselines get five earlier periods of each weekday.
HISTORY = timedelta(days=36)
AFTERWARDS = timedelta(days=8)


class CheckRecord(NamedTuple):
    period_start: datetime
    period_end: datetime
    name: str
    column: str
    status: str
    value: str
    threshold: str
    message: str
    sql: str
    checked_at: datetime | None
    kind: CheckKind = CheckKind.VALUES
    """This and the fields after it are not stored: they are read from the name, SQL and message."""
    filtered: bool = False
    measured_only: bool = False


class LoadRecord(NamedTuple):
    period_start: datetime
    period_end: datetime
    loaded_at: datetime
    status: str
    rows: int | None
    partition: str
    duration_seconds: float | None
    error: str
    timed: bool = True
    job: str = ""
    url: str = ""

    @property
    def failed_unit_test(self) -> bool:
        return self.error.startswith(UNIT_TEST_FAILED)


Record = TypeVar("Record", CheckRecord, LoadRecord)
_CHECK_COLUMNS = CheckRecord._fields[: CheckRecord._fields.index("kind")]
_LOAD_COLUMNS = (*LoadRecord._fields[:-2], "run__job", "run__url")


@dataclass
class Records:
    """Both lists are in order of period, and within one period in the order in which they happened."""

    checks: list[CheckRecord] = field(default_factory=list)
    loads: list[LoadRecord] = field(default_factory=list)

    def loads_in(self, period: Period) -> list[LoadRecord]:
        return [load for load in self.loads if period.overlaps(load.period_start, load.period_end)]


def datasets_of(graph: StoredGraph, nodes: Mapping[str, NodeSpec]) -> dict[int, list[str]]:
    """The datasets whose names mean these nodes, with their keys. A test that reads several is on each."""
    names = {name for spec in nodes.values() for name in (*spec.names, *spec.handles, spec.ref)}
    keys = defaultdict(list)
    for key, spec in nodes.items():
        for id in {check.id for check in spec.checks}:
            keys[id].append(key)
    ids: dict[str, int] = {}
    for chunk in chunks(in_either_form(map(tail, names.union(keys)))):
        ids.update(models.Dataset.objects.filter(tail__in=among(chunk)).values_list("name", "id"))
    handles = {handle for spec in nodes.values() for handle in spec.handles}
    of_dbt = {
        name for name in ids if is_unique_id(id := ResultName.of(name).id) and (id in handles or id in keys)
    }
    for name, key in match_datasets(graph, ids.keys() - keys.keys() - of_dbt).items():
        keys[name] = [key] if key in nodes else []
    if of_dbt:
        keys.update({name: [] for name in of_dbt} | dbt_results_on(graph, nodes))
    return {id: keys[name] for name, id in ids.items() if keys[name]}


class Naming(NamedTuple):
    """Some nodes under the names that they have at one moment."""

    graph: StoredGraph
    nodes: dict[str, NodeSpec]
    keys: dict[str, str]
    """For each of those, the key under which it was asked for."""
    until: datetime = models.END
    """Results for later periods under these names are about a table that was left behind."""


def namings(graph: StoredGraph, nodes: Mapping[str, NodeSpec], since: datetime) -> list[Naming]:
    """Former names, then later ones, then the graph's own."""
    found: dict[datetime, Naming] = {}
    for key, chain in Renames(graph, min(since, graph.moment)).of(nodes).items():
        for old, new, at in chain:
            spec, moment, until = (old, at - INSTANT, at) if at <= graph.moment else (new, at, models.END)
            naming = found.setdefault(moment, Naming(graph.at(moment), {}, {}, until))
            naming.nodes[spec.key], naming.keys[spec.key] = spec, key
    return [*map(found.__getitem__, sorted(found)), Naming(graph, dict(nodes), {key: key for key in nodes})]


def datasets_under_any_name(graph: StoredGraph, nodes: Mapping[str, NodeSpec]) -> dict[int, list[str]]:
    return {
        id: [naming.keys[key] for key in keys]
        for naming in namings(graph, nodes, models.BEGINNING)
        for id, keys in datasets_of(naming.graph, naming.nodes).items()
    }


def records_for(
    graph: StoredGraph, nodes: Mapping[str, NodeSpec], period: Period, loads_only: bool = False
) -> dict[str, Records]:
    """They follow a node through renames, in both directions."""
    # By dataset and node: the end of the periods that count.
    keys: dict[int, dict[str, datetime]] = defaultdict(dict)
    defined: dict[tuple[str, str], DeclaredCheck] = {}
    for naming in namings(graph, nodes, period.start - HISTORY):
        for dataset, own in datasets_of(naming.graph, naming.nodes).items():
            keys[dataset] |= {naming.keys[key]: naming.until for key in own}
        for key, spec in naming.nodes.items():
            defined |= {(naming.keys[key], check.id): check for check in spec.checks}
    records = {key: Records() for key in nodes}

    @cache
    def described(
        key: str, dataset: str, name: str, column: str, sql: str
    ) -> tuple[str, str, str, CheckKind]:
        if known := defined.get((key, ResultName.of(dataset).id)):
            name, column, sql = known.check, known.column, sql or known.sql
        elif not column:
            column = column_in(name, nodes[key])
        return name, column, sql, kind_of_check(name, column, sql)

    window = {"period_end__gt": period.start - HISTORY, "period_start__lt": period.end + AFTERWARDS}
    for datasets in chunks(keys):
        checks = models.Check.objects.filter(dataset_id__in=datasets, **window).order_by("id")
        checks = checks.none() if loads_only else checks
        for row in local_values(checks, *_CHECK_COLUMNS, "dataset_id", "dataset__name"):
            start, end, name, column, status, value, threshold, message, sql, at, dataset, spelled = row
            for key, until in keys[dataset].items():
                if start < until:
                    title, on, query, kind = described(key, spelled, name, column, sql)
                    record = CheckRecord(
                        start, end, title, on, status, value, threshold, message, query, at,
                        kind, FILTERED in title, message == MEASURED,
                    )  # fmt: skip
                    records[key].checks.append(record)
        loads = models.Load.objects.filter(dataset_id__in=datasets, **window).order_by("id")
        for *row, job, url, dataset in local_values(loads, *_LOAD_COLUMNS, "dataset_id"):
            for key, until in keys[dataset].items():
                if row[0] < until:
                    records[key].loads.append(LoadRecord._make([*row, job or "", url or ""]))
                    break
    for each in records.values():
        if each.checks or each.loads:
            each.checks, each.loads = _checks_in_order(_once(each.checks)), _loads_in_order(_once(each.loads))
    return records


def _checks_in_order(arrived: list[CheckRecord]) -> list[CheckRecord]:
    series = attrgetter("period_start", "period_end", "name", "column")
    return sorted(in_order(arrived, attrgetter("checked_at"), series), key=attrgetter("period_start"))


def _loads_in_order(arrived: list[LoadRecord]) -> list[LoadRecord]:
    series = attrgetter("period_start", "period_end", "partition")
    happened = in_order(arrived, _time_of, series)
    if any(load.status != LoadStatus.SUCCESS for load in happened):
        happened += list(_backfills(in_order(arrived, _time_of, attrgetter("partition")), happened))
    return sorted(happened, key=attrgetter("period_start"))


def _time_of(load: LoadRecord) -> datetime | None:
    return load.loaded_at if load.timed else None


def _backfills(across_periods: list[LoadRecord], happened: list[LoadRecord]) -> Iterator[LoadRecord]:
    """A success for each failed period that later loads of other periods, such as a week, covered whole."""
    last = {(load.period_start, load.period_end, load.partition): load for load in happened}
    standing = set(last.values())
    later: list[LoadRecord] = []
    for load in (each for each in reversed(across_periods) if each in standing):
        if load.status == LoadStatus.SUCCESS:
            later.append(load)
            continue
        start, end = load.period_start, load.period_end
        covering = [
            each
            for each in later
            if each.period_start < end and start < each.period_end and each.partition == load.partition
        ]
        reached = start
        for each in sorted(covering, key=attrgetter("period_start")):
            if each.period_start <= reached:
                reached = max(reached, each.period_end)
        if covering and reached >= end:
            yield covering[0]._replace(period_start=start, period_end=end, rows=None, duration_seconds=None)


def _once(arrived: list[Record]) -> list[Record]:
    """Drops repeated records, keeping the last.

    A dbt result sent with and without its manifest has two datasets.
    """
    return list(dict.fromkeys(reversed(arrived)))[::-1]
