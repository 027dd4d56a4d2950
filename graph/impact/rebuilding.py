"""The commands that make stored tables match their inputs again, in order."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, timedelta
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

import networkx as nx

from graph import models
from graph.core.chunks import chunks
from graph.core.materialization import Materialization
from graph.core.names import RELATIONS, Kind
from graph.core.repair_steps import RepairAction, RepairStep
from graph.core.words import listed
from graph.lookup.dbt_names import DbtName, dbt_name
from graph.lookup.ordering import build_order
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec

_PLAIN_NAME = re.compile(r"\w[\w.-]*(?<!\.sql)(?<!\.py)(?<!\.csv)")
# dbt replaces a table there with DROP ... CASCADE, which takes the views that read it.
_DROPS_VIEWS = ("postgres", "redshift")
_MADE_WHOLE = (None, Materialization.TABLE, Materialization.VIEW, Materialization.EXTERNAL)
_MESSAGES = {
    RepairAction.SEED: "Load {} again. With --full-refresh its columns and their types follow the file too.",
    RepairAction.RUN: "Rebuild {}.",
    RepairAction.FULL_REFRESH: "Rebuild {}. Without --full-refresh, {kept} would keep the old rows.",
    RepairAction.BATCHES: "Run the batches of {} again, and rebuild what is listed with them.",
    RepairAction.SNAPSHOT: "Record the mended rows in {}, as new versions. Never drop a snapshot: "
    "its history cannot be made again, so the versions that it recorded meanwhile stay as they are.",
}


class Stale(NamedTuple):
    """What the warehouse showed of an incremental model."""

    days: tuple[date, date] | None = None
    """The first and last day that hold wrong rows. None where that is not known."""
    outlives_inputs: bool = False
    """It holds earlier days than its inputs still give, which a full refresh would lose."""
    backfill: str = ""
    """SQL that replaces the rows of those days."""
    is_sound: bool = False
    """No row of it is wrong."""
    keeps_history: bool = False
    """Its inputs were seen to reach as far back as it does."""


class _Way(NamedTuple):
    """How one node is rebuilt. Nodes with the same way can share a command."""

    action: RepairAction
    project: str = ""
    options: tuple[str, ...] = ()


@dataclass
class _Stage:
    way: _Way
    specs: list[NodeSpec] = field(default_factory=list)
    step: RepairStep | None = None
    """Given for what is not a dbt command."""


def rebuild_steps(
    graph: StoredGraph,
    specs: Iterable[NodeSpec],
    stale: Callable[[NodeSpec], Stale] = lambda spec: Stale(),
) -> list[RepairStep]:
    """For all the nodes that a fault reached, in any order. Those that store nothing need no step."""
    nodes = {spec.key: spec for spec in specs}
    nodes |= _views_dropped_with(graph, nodes)
    inputs = _inputs(graph, nodes)
    stages: list[_Stage] = []
    after: dict[str, int] = {}
    found: dict[str, Stale] = {}
    unknown, today = Stale(), graph.moment.astimezone(UTC).date()
    for key in inputs_first(inputs):
        spec = nodes[key]
        after[key] = earliest = max([after.get(each, 0) for each in inputs[key]], default=0)
        if (kind := spec.materialization) is Materialization.INCREMENTAL:
            found[key] = stale(spec)
        how = _how(spec, kind, found.get(key, unknown), today)
        if isinstance(how, RepairStep):
            after[key] = len(stages)
            stages.append(_Stage(_Way(how.action), step=how))
        elif how:
            after[key] = _join(stages, earliest, how, spec)
    selectors = _Selectors()
    doubtful = {key for key, each in found.items() if not each.keeps_history}
    return [stage.step or _dbt_step(stage, selectors, doubtful) for stage in stages]


def inputs_first(inputs: Mapping[str, list[str]]) -> list[str]:
    """A topological order. Where there is no cycle, it is several times as fast as `build_order`."""
    waiting = {key: len(sources) for key, sources in inputs.items()}
    readers = defaultdict(list)
    for key in sorted(inputs):
        for source in inputs[key]:
            readers[source].append(key)
    order = [key for key, count in waiting.items() if not count]
    for key in order:
        for reader in readers[key]:
            waiting[reader] -= 1
            if not waiting[reader]:
                order.append(reader)
    if len(order) == len(inputs):
        return order
    reading: nx.DiGraph[str] = nx.DiGraph(dict[str, Iterable[str]](inputs))
    return build_order(reading.reverse())


def is_microbatch(spec: NodeSpec) -> bool:
    return dict(spec.properties).get("incremental_strategy") == "microbatch"


def _how(spec: NodeSpec, kind: Materialization | None, found: Stale, today: date) -> _Way | RepairStep | None:
    name = dbt_name(spec)
    if spec.kind not in RELATIONS or kind is Materialization.EPHEMERAL:
        return None
    if not name or name.resource == "source":
        return None if spec.kind == Kind.VIEW else _Way(RepairAction.RELOAD)
    if name.resource == "seed":
        return _Way(RepairAction.SEED, name.project, ("--full-refresh",))
    if name.resource == "snapshot":
        return _Way(RepairAction.SNAPSHOT, name.project)
    if kind in _MADE_WHOLE:
        return _Way(RepairAction.RUN, name.project)
    said = dict(spec.properties)
    is_protected = said.get("full_refresh") == "false" or found.outlives_inputs
    if found.is_sound:
        return None
    # A batch is deleted whole, which could take days with it that the inputs no longer have.
    if is_microbatch(spec) and not found.outlives_inputs:
        begin = _day(said.get("begin", ""))
        if days := found.days or ((begin, today) if is_protected and begin else None):
            start, end = days[0].isoformat(), (days[1] + timedelta(days=1)).isoformat()
            return _Way(
                RepairAction.BATCHES, name.project, ("--event-time-start", start, "--event-time-end", end)
            )
    if is_protected:
        return _backfill(spec, found)
    return _Way(RepairAction.FULL_REFRESH, name.project, ("--full-refresh",))


def _join(stages: list[_Stage], earliest: int, way: _Way, spec: NodeSpec) -> int:
    """A table or view can go with any `dbt run` of its project, since dbt orders what one command selects."""
    if earliest < len(stages) and stages[earliest].way == way:
        stages[earliest].specs.append(spec)
        return earliest
    runs = (RepairAction.RUN, RepairAction.FULL_REFRESH, RepairAction.BATCHES)
    for place, stage in enumerate(stages[earliest:], earliest):
        actions = (stage.way.action, way.action)
        is_run = RepairAction.RUN in actions and all(each in runs for each in actions)
        if stage.way == way or (is_run and stage.way.project == way.project):
            stage.way = stage.way if way.action is RepairAction.RUN else way
            stage.specs.append(spec)
            return place
    stages.append(_Stage(way, [spec]))
    return len(stages) - 1


def _dbt_step(stage: _Stage, selectors: "_Selectors", doubtful: set[str]) -> RepairStep:
    """Not `dbt build`: there a test that fails, if only until a later step has run, skips what follows."""
    action, project, options = stage.way
    if action is RepairAction.RELOAD:
        return _reload(stage.specs)
    verb = action.value if action in (RepairAction.SEED, RepairAction.SNAPSHOT) else "run"
    selected = [selectors.of(name, spec) for spec in stage.specs if (name := dbt_name(spec))]
    kept = [spec.title for spec in stage.specs if spec.materialization not in _MADE_WHOLE]
    titles = kept if action is RepairAction.BATCHES else [spec.title for spec in stage.specs]
    message = _MESSAGES[action].format(listed(titles), kept=listed(kept))
    at_risk = [spec.title for spec in stage.specs if spec.key in doubtful]
    if at_risk and action is RepairAction.FULL_REFRESH:
        message += f" First make sure that the inputs of {listed(at_risk)} still hold all of the history."
    return RepairStep(
        action=action,
        message=message,
        nodes=[spec.ref for spec in stage.specs],
        command=shlex.join(["dbt", verb, *options, "--select", *selected]),
        project=project,
    )


def _backfill(spec: NodeSpec, found: Stale) -> RepairStep:
    why = (
        "holds earlier days than its inputs still have, which a full refresh would lose"
        if found.outlives_inputs
        else "has full_refresh: false, so dbt will not rebuild it"
    )
    days = f"from {found.days[0]} to {found.days[1]}" if found.days else "of the days affected"
    return RepairStep(
        action=RepairAction.BACKFILL,
        message=f"{spec.title} {why}. Replace its rows {days} with what its SQL gives on a full refresh.",
        nodes=[spec.ref],
        sql=found.backfill,
    )


def _reload(specs: list[NodeSpec]) -> RepairStep:
    file = next((f" ({each.file})" for each in specs[0].statements if each.file and len(specs) == 1), "")
    named = listed((spec.title for spec in specs), most=20) + file
    jobs = "its job again" if len(specs) == 1 else "their jobs again, in that order,"
    return RepairStep(
        action=RepairAction.RELOAD,
        message=f"Walkback knows no command for {named}. Run {jobs} for the days affected. "
        "Where a job only adds rows, delete those days' rows first.",
        nodes=[spec.ref for spec in specs],
    )


def _inputs(graph: StoredGraph, nodes: Mapping[str, NodeSpec]) -> dict[str, list[str]]:
    """With those that are read only for other columns. Edges are fetched only where no SQL tells."""
    edges = graph.edges_into(
        [key for key, spec in nodes.items() if not spec.traced and spec.kind in RELATIONS]
    )
    inputs = {}
    for key in sorted(nodes):
        sources = {read for _, read in nodes[key].reads if read in nodes}
        if key in edges:
            sources |= {edge.source for edge in edges[key] if edge.source in nodes}
        inputs[key] = sorted(sources - {key})
    return inputs


def _views_dropped_with(graph: StoredGraph, nodes: Mapping[str, NodeSpec]) -> dict[str, NodeSpec]:
    built = [spec for spec in nodes.values() if spec.materialization]
    ids = {
        name.project: spec.statements[0].id for spec in built if spec.statements and (name := dbt_name(spec))
    }
    dialects = [each.sql.dialect for each in graph.statements(ids.values()).values()]
    dialects += [each.dialect for each in graph.seeds(spec.seed for spec in built if spec.seed).values()]
    found: dict[str, NodeSpec] = {}
    level = [spec.key for spec in built] if any(each in _DROPS_VIEWS for each in dialects) else []
    while level:
        views = models.Edge.objects.filter(version__kind=Kind.VIEW, **graph.live("version__spans__"))
        readers = {
            key
            for chunk in chunks(level)
            for key in views.filter(source__key__in=chunk)
            .values_list("version__node__key", flat=True)
            .distinct()
            if key not in nodes and key not in found
        }
        found |= graph.nodes(readers)
        level = sorted(readers)
    return found


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10])
    except ValueError:
        return None


class _Selectors:
    """To dbt a bare name also selects a folder or a package of that name, with all that is in it."""

    def of(self, name: DbtName, spec: NodeSpec) -> str:
        is_plain = _PLAIN_NAME.fullmatch(name.name)
        if is_plain and name.parts[0] not in self._folders and name.name not in (name.package, name.project):
            return name.name
        file = next((PurePosixPath(each.file).name for each in spec.statements if each.file), "")
        # dbt splits a selector at spaces and commas, and reads + and @ as operators.
        exact = "file:" + re.sub(r"[^\w.-]", "?", file or name.name)
        return f"{name.name},{exact}" if is_plain else exact

    @cached_property
    def _folders(self) -> set[str]:
        files = models.StoredStatement.objects.values_list("file", flat=True).distinct()
        return {part for file in files for part in file.split("/")[1:-1]}
