"""What is written against what ran, table to table."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from graph.core.facts import Origin
from graph.core.local_time import day
from graph.core.names import Kind
from graph.core.words import counted
from graph.coverage.inventory import DATASETS, Inventories, Inventory
from graph.coverage.results import Discrepancy, Reconciliation
from graph.lookup.stored_graph import StoredGraph
from graph.state.confirmations import Sighting, confirmations_among

STALE_DAYS = 35
"""Longer than a month, so that a monthly job is not stale between its runs."""
_SINCE_LAST_RUN = timedelta(days=7)
Pair = tuple[str, str]


def reconcile(stale_days: int = STALE_DAYS) -> Reconciliation:
    graph = StoredGraph()
    inventory = Inventories(graph).at()
    specs = {key: version.spec for key, version in inventory.nodes.items()}
    ran = {pair: seen for pair, seen in confirmations_among(graph, specs).items() if pair[0] != pair[1]}
    if not ran:
        nothing = "No run is on record. Send OpenLineage events or ingest query history to compare with."
        return Reconciliation(0, [], [], [], [nothing])
    last_run: dict[str, datetime] = {}
    for (_, target), seen in ran.items():
        last_run[target] = max(seen.at, last_run.get(target, seen.at))
    newest = max(last_run.values())
    written = set(_written(inventory))

    def entry(pair: Pair, why: str) -> Discrepancy:
        at, by = ran.get(pair) or (None, "")
        return Discrepancy(specs[pair[0]].ref, specs[pair[1]].ref, why, at, by)

    def never(target: str) -> str:
        if target in last_run:
            return f"It was built on {day(last_run[target])}, and no run has read this input."
        return "No run of it is on record."

    def unexplained(target: str) -> str:
        if specs[target].is_model and any(pair[1] == target for pair in written):
            return "Its SQL does not read this input."
        return "No SQL or declaration says what it is built from."

    known = [pair for pair in sorted(ran) if pair in written or pair[0] in inventory.nodes[pair[1]].inputs]
    stale = {
        pair: why for pair in known if (why := _staleness(ran[pair], last_run[pair[1]], newest, stale_days))
    }
    # A view does not run, and a connector reports no runs.
    expected = [pair for pair in written - ran.keys() if _is_built(inventory, pair, last_run)]
    unwritten = [
        pair
        for pair in sorted(ran.keys() - written)
        if specs[pair[1]].kind in DATASETS and (pair in known or newest - ran[pair].at <= _SINCE_LAST_RUN)
    ]
    return Reconciliation(
        confirmed=len((written & ran.keys()) - stale.keys()),
        never_ran=[
            entry(pair, never(pair[1]))
            for pair in sorted(expected, key=lambda pair: (pair[1] not in last_run, pair[::-1]))
        ],
        unwritten=[entry(pair, unexplained(pair[1])) for pair in unwritten],
        stale=[entry(pair, why) for pair, why in stale.items()],
        caveats=[f"The newest run on record is from {day(newest)}, and ages count from then."]
        if graph.moment - newest > _SINCE_LAST_RUN
        else [],
    )


def _written(inventory: Inventory) -> Iterator[Pair]:
    for key, version in inventory.nodes.items():
        for source, origins in version.inputs.items():
            if origins != {Origin.EMITTED} and source in inventory.nodes:
                yield source, key


def _is_built(inventory: Inventory, pair: Pair, last_run: dict[str, datetime]) -> bool:
    source, target = (inventory.nodes[key].spec for key in pair)
    if source.kind not in DATASETS or target.kind not in DATASETS:
        return False
    return target.key in last_run or (target.is_model and target.kind != Kind.VIEW)


def _staleness(seen: Sighting, last_run: datetime, newest: datetime, stale_days: int) -> str:
    if last_run - seen.at > _SINCE_LAST_RUN:
        return f"It was built on {day(last_run)}, but has not read this input since {day(seen.at)}."
    if newest - seen.at > timedelta(days=stale_days):
        return f"It has not run for {counted((newest - seen.at).days, 'day')}."
    return ""
