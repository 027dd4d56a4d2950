"""How much of the datasets and tiles is in the graph, traced, checked and owned."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Max, Min
from django.utils import timezone

from graph import models
from graph.core.dbt_targets import ResultName, ids_of
from graph.core.names import Kind
from graph.coverage.inventory import DATASETS, Inventories, Inventory
from graph.coverage.results import Count, Measure, MeasureShare, TrendPoint
from graph.lookup.references import match_datasets
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec

TREND_POINTS = 12
CHECK_COUNTS_FOR = timedelta(days=30)


class CheckHistory:
    def __init__(self, graph: StoredGraph) -> None:
        rows = models.Check.objects.values_list("dataset__name")
        self._stretches = {
            name: (first, last) for name, first, last in rows.annotate(Min("period_start"), Max("period_end"))
        }
        matched = match_datasets(graph, ids_of(self._stretches))
        self._keys = {name: key for name in self._stretches if (key := matched.get(ResultName.of(name).id))}

    def checked_at(self, moment: datetime) -> set[str]:
        """Recency counts from the newest result, so that an old export does not read as no checks."""
        newest = min(moment, max((last for _, last in self._stretches.values()), default=moment))
        return {
            self._keys[name]
            for name, (first, last) in self._stretches.items()
            if name in self._keys and first <= moment and last >= newest - CHECK_COUNTS_FOR
        }


def trend(graph: StoredGraph, inventories: Inventories) -> list[TrendPoint]:
    history = CheckHistory(graph)
    return [
        TrendPoint(moment, shares(inventories.at(moment), history.checked_at(moment)))
        for moment in [*_earlier_moments(graph.moment), graph.moment]
    ]


def shares(inventory: Inventory, with_results: set[str]) -> list[MeasureShare]:
    datasets, tiles = inventory.of_kinds(*DATASETS), inventory.of_kinds(Kind.TILE)

    def checked(spec: NodeSpec) -> bool:
        return bool(spec.checks) or spec.key in with_results

    def reads_checked(tile: NodeSpec) -> bool:
        inputs = inventory.inputs(tile)
        return checked(tile) or (bool(inputs) and all(map(checked, inputs)))

    def owned(specs: list[NodeSpec]) -> Count:
        return _count(bool(spec.owners) for spec in specs)

    return [
        MeasureShare(
            Measure.IN_GRAPH,
            _count(in_graph(inventory, spec) for spec in datasets),
            _count(resolves(inventory, tile) for tile in tiles),
        ),
        MeasureShare(
            Measure.TRACED,
            _count(_traced(inventory, spec) for spec in datasets if inventory.is_filled(spec)),
            _count(tile.traced for tile in tiles),
        ),
        MeasureShare(Measure.CHECKED, _count(map(checked, datasets)), _count(map(reads_checked, tiles))),
        MeasureShare(Measure.OWNED, owned(datasets), owned(tiles)),
    ]


def in_graph(inventory: Inventory, dataset: NodeSpec) -> bool:
    return inventory.is_filled(dataset) or dataset.key in inventory.readers


def resolves(inventory: Inventory, tile: NodeSpec) -> bool:
    return tile.traced or any(each.defined for each in inventory.inputs(tile))


def _traced(inventory: Inventory, spec: NodeSpec) -> bool:
    return spec.traced if spec.is_model else not inventory.nodes[spec.key].table_level


def _count(flags: Iterable[bool]) -> Count:
    listed = list(flags)
    return Count(sum(listed), len(listed))


def _earlier_moments(now: datetime) -> list[datetime]:
    """The last snapshot of each earlier day, thinned evenly."""
    times = models.Snapshot.objects.filter(effective_at__lte=now).order_by("effective_at")
    by_day = {timezone.localdate(at): at for at in times.values_list("effective_at", flat=True)}
    moments = [at for day, at in by_day.items() if day != timezone.localdate(now)]
    wanted = TREND_POINTS - 1
    if len(moments) <= wanted:
        return moments
    return [moments[round(n * (len(moments) - 1) / (wanted - 1))] for n in range(wanted)]
