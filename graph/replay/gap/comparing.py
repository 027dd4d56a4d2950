"""Two numbers side by side, with no warehouse."""

from collections.abc import Iterator
from threading import Event

from msgspec.structs import replace

from graph.compose.steps import NODE
from graph.core.results import BranchHop, Comparison, GapKind
from graph.core.words import counted, listed
from graph.lookup.graph_view import Target
from graph.lookup.paths import upstream
from graph.lookup.references import UnknownReference, find
from graph.lookup.statements import full_refresh_statement
from graph.lookup.stored_graph import StoredGraph
from graph.probes.asking import Asker
from graph.probes.drivers import Fetched, Unreachable
from graph.probes.masking import Masking
from graph.probes.relations import NoRelation, Relations, is_inlined
from graph.project.specs import NodeSpec
from graph.replay.gap.branches import Branch, Branches, branches_of
from graph.replay.gap.wording import described, labels_of
from graph.replay.measures import is_tile, measures_in
from graph.replay.replayer import Replayer
from graph.replay.versions import Model, Unreplayable, Versions
from graph.walk.comparison import lineage_differences, paths_compared
from graph.walk.moments import WalkContext


def other_number(traced: WalkContext, ref: str) -> WalkContext:
    """In the same graph. One that did not exist then is as it is now, and its `caveats` say so."""
    graph, caveats = traced.graph, []
    try:
        target = find(graph, ref)
    except UnknownReference:
        graph = StoredGraph(build=graph.build)
        target = find(graph, ref)
        name = ".".join(filter(None, [target.spec.title, target.column]))
        then = "at that moment" if traced.pinned else "in this period"
        caveats = [f"{name} did not exist {then}. It is compared as it is now."]
    path = upstream(graph, target)
    return traced._replace(graph=graph, target=target, path=path, records={}, caveats=caveats)


def labels_for(here: WalkContext, there: WalkContext) -> tuple[str, str]:
    return labels_of(here.target.spec, there.target.spec, (here.target.column, there.target.column))


def compare(here: WalkContext, there: WalkContext) -> Comparison:
    found, labels = paths_compared(here.path, there.path), labels_for(here, there)
    found.labels, found.notes = list(labels), list(there.caveats)
    try:
        branches = branches_of(_unconnected(here), _unconnected(there))
    except NoRelation as why:
        found.verdict = "Their SQL could not be compared, so only their lineage is."
        found.notes.append(str(why))
        found.differences = list(lineage_differences(here.path, there.path, labels)) or [found.verdict]
        return found
    found.details = [described(each, branches, labels) for each in branches.differences.found]
    found.branch_here, found.branch_there = (list(_hops(each)) for each in branches[:2])
    found.notes += notes_on(branches, labels)
    is_approximate = any(each.target.spec.approximate for each in (here, there))
    if is_approximate:
        found.notes.append("A tile's SQL only approximates its tool's formulas, which may differ in more.")
    found.same = False if found.details else None if is_approximate else True
    if found.details:
        first = found.details[0].message
        count = len(found.details)
        found.verdict = (
            first if count == 1 else f"Their definitions differ in {counted(count, 'way')}. {first}"
        )
    else:
        found.verdict = _sameness(branches) if found.same else "No difference was found in their SQL."
    found.differences = [each.message for each in found.details] or [found.verdict]
    return found


def notes_on(branches: Branches, labels: tuple[str, str]) -> Iterator[str]:
    """What the comparison leaves out."""
    tables = (each for each in branches.differences.found if each.kind is GapKind.TABLE)
    unshared = {
        term.meta_get(NODE) for e in tables for clause in (*e.here, *e.there) for term in clause.terms
    }
    splits = [listed(each.reading.number.labels) for each in branches[:2]]
    is_split_alike = len({len(each.reading.number.labels) for each in branches[:2]}) == 1
    for branch, label, split in zip(branches[:2], labels, splits, strict=True):
        replayer, pipeline = branch.replayer, branch.replayer.pipeline
        for key in dict.fromkeys(branch.tables):
            if key in unshared and (why := pipeline.stopped.get(key)):
                yield f"What lies behind {pipeline.title(key)} is not compared: {why}."
        spec = replayer.versions.spec(pipeline.start)
        measures = measures_in(replayer.versions.graph(None), spec) if is_tile(spec) else []
        if len(measures) > 1:
            yield f"Of the figures that {label} shows, {replayer.measure.name} is compared."
        elif split and not is_split_alike:
            yield f"The whole of {label} is compared, which it shows by {split}."


def _sameness(branches: Branches) -> str:
    stored = {
        spec.title: None
        for each in branches[:2]
        for key in each.inlined
        if not (spec := each.replayer.versions.spec(key)).acts_on_reading
    }
    if not stored:
        return "The two definitions are the same, and they read the same rows."
    advice = f"If the numbers differ, look at the rows stored in {listed(stored)}."
    return f"The two definitions are the same. {advice}"


def _hops(branch: Branch) -> Iterator[BranchHop]:
    """From the number down to the fork."""
    versions, pipeline = branch.replayer.versions, branch.replayer.pipeline
    graph, keys = versions.graph(None), [pipeline.start]
    for key in keys:
        spec = versions.spec(key)
        if key not in branch.inlined and not is_inlined(spec):
            continue
        keys += [each for each in pipeline.flows.predecessors(key) if each not in keys]
        if statement := full_refresh_statement(graph, spec):
            sql = graph.statements([statement.id])[statement.id].sql
            line = 1 if statement.rendered or is_tile(spec) else statement.line
            yield BranchHop(
                spec.ref,
                spec.title,
                spec.kind,
                sql.text,
                sql.dialect,
                statement.file,
                line,
                statement.rendered,
            )


def _unconnected(traced: WalkContext) -> Replayer:
    """It composes SQL and runs none, so nothing is masked, and approximate SQL will do."""
    graph, (spec, column) = traced.graph, traced.target
    spec = (graph.node(spec.tile) if spec.tile else None) or spec
    ids = [each.id for node in traced.path.nodes.values() for each in node.statements][:1]
    dialect = next((each.sql.dialect for each in graph.statements(ids).values()), "")
    masking = _Unmasked()
    asker = Asker(_NoWarehouse(dialect), "")
    versions = _EvenApproximate(graph, masking, dialect)
    return Replayer(versions, Target(spec, column), traced.path, traced.period, {}, masking, asker)


class _NoWarehouse:
    one_database = False

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def identity(self) -> str:
        return ""

    def fetch(self, sql: str, max_rows: int, seconds: float, stop: Event | None = None) -> Fetched:
        raise Unreachable("A walk asks no warehouse.")


class _Unmasked(Masking):
    def __init__(self) -> None:
        pass

    def hides(self, spec: NodeSpec, column: str) -> bool:
        return False


class _EvenApproximate(Versions):
    def _model(self, spec: NodeSpec, relations: Relations) -> Model | Unreplayable:
        if spec.seed:
            return Unreplayable("")
        return super()._model(replace(spec, approximate=False), relations)
