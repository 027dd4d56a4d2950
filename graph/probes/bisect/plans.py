"""What to measure at each table and view of a path, and how each is fed by those before it."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graph.core.names import RELATIONS
from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.ordering import build_order, flows
from graph.lookup.paths import LineagePath
from graph.lookup.stored_graph import StoredGraph
from graph.probes.masking import Masking
from graph.probes.timing import PeriodColumn, family_of, is_temporal, period_columns
from graph.project.specs import NodeSpec
from graph.sql import ARRIVAL, IDENTIFIER, NUMERIC, Family
from graph.walk.notes import FAN_OUT

MOST_COLUMNS = 16
UNCHANGED = (Role.COPIED, Role.RENAMED)
_LABELS = (Family.TEXT, Family.BOOLEAN, Family.INTEGER, Family.UNKNOWN)
_PLAIN = (*UNCHANGED, Role.ROWS)


class InputEdge(NamedTuple):
    """An edge from one table or view to the next, across any connectors and files between them."""

    source: str
    source_column: str
    column: str
    role: Role
    sign: int


class DateParent(NamedTuple):
    plan: "Plan"
    column: str


@dataclass
class Plan:
    spec: NodeSpec
    period: PeriodColumn | None
    edges: list[InputEdge]
    makes_value: bool
    columns: list[str] = field(default_factory=list)
    """Those on the path, whose nulls are counted."""
    values: list[str] = field(default_factory=list)
    """Those that are added up."""
    labels: list[str] = field(default_factory=list)
    """Those whose mix of values is measured, if they turn out to have few."""
    untyped: list[str] = field(default_factory=list)
    """Those that make the value, and may or may not be numbers."""
    withheld: set[str] = field(default_factory=set)
    """Tagged, so no single value of theirs is ever read."""
    key: tuple[str, ...] = ()
    key_is_declared: bool = False
    joined_by: str = ""
    """For a dimension: the hop downstream whose join takes `key` to be unique."""
    edited: bool = False
    """Its logic changed lately."""
    date_parent: DateParent | None = None
    """The parent table that `period` is a column of, and that `child_key` refers to."""
    child_key: str = ""

    @property
    def arrival(self) -> str:
        """The column that says when each row was loaded."""
        names = (each.name for each in self.spec.columns if is_temporal(self.spec, each.name))
        others = (name for name in names if self.period and name not in (self.period.name, *self.withheld))
        return next((name for name in others if ARRIVAL.search(name)), "")

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(edge.source for edge in self.edges))

    @property
    def keeps_every_row(self) -> bool:
        """It has no filter, join or grouping."""
        return all(
            edge.role == Role.ROWS if edge.column == ROWS else edge.role in (*UNCHANGED, Role.COMPUTED)
            for edge in self.edges
        )

    @property
    def aggregates(self) -> bool:
        return any(edge.role == Role.AGGREGATED for edge in self.edges)

    def copied_from(self, column: str) -> list[InputEdge]:
        return [edge for edge in self.edges if edge.column == column and edge.role in UNCHANGED]


def plans_for(path: LineagePath, graph: StoredGraph, edited: Container[str]) -> dict[str, Plan]:
    """A plan for each table and view on the path, inputs first."""
    periods, edges, masking = period_columns(graph, path), _input_edges(path), Masking(graph)
    plans = {
        key: Plan(spec, periods.get(key), edges[key], path.makes_value(key), edited=key in edited)
        for key in build_order(flows(path))
        if (spec := path.nodes[key]).kind in RELATIONS
    }
    for key, plan in plans.items():
        names = {*path.columns(key), *(each.name for each in plan.spec.columns)}
        plan.withheld = {name for name in names if masking.hides(plan.spec, name)}
    filtered = {(each.edge.source, each.source_column) for each in path.crossings if _picks(each.edge.role)}
    for key, plan in reversed(plans.items()):
        filtered |= {
            (edge.source, edge.source_column) for edge in plan.edges if (key, edge.column) in filtered
        }
        _choose_columns(plan, path, {column for owner, column in filtered if owner == key})
        _choose_keys(plan, plans)
    return plans


def _picks(role: Role) -> bool:
    return role in (Role.FILTER, Role.GROUP)


def _input_edges(path: LineagePath) -> dict[str, list[InputEdge]]:
    direct: dict[str, list[InputEdge]] = defaultdict(list)
    for stored, source_column, column, _ in path.crossings:
        direct[stored.target].append(
            InputEdge(stored.source, source_column, column, stored.role, stored.sign)
        )
    found: dict[str, list[InputEdge]] = {}
    for key in build_order(flows(path)):
        # What is not yet in `found` lies on a cycle, as an incremental model that reads itself does.
        reached = (
            each
            for edge in direct[key]
            if edge.source in found
            for each in _through(edge, path.nodes[edge.source], found[edge.source])
        )
        found[key] = list(dict.fromkeys(reached))
    return found


def _through(edge: InputEdge, source: NodeSpec, earlier: list[InputEdge]) -> Iterator[InputEdge]:
    if source.kind in RELATIONS:
        yield edge
        return
    for each in earlier:
        if each.column == edge.source_column or ANY in (each.column, edge.source_column):
            role = each.role if edge.role in _PLAIN else edge.role
            yield InputEdge(each.source, each.source_column, edge.column, role, each.sign * edge.sign)


def _choose_columns(plan: Plan, path: LineagePath, filtered: set[str]) -> None:
    spec = plan.spec
    valued = path.columns(spec.key, value_only=True)
    on_path = dict.fromkeys([*valued, *path.columns(spec.key)])
    plan.columns = [name for name in on_path if not plan.period or name != plan.period.name][:MOST_COLUMNS]
    for name in plan.columns:
        family = family_of(spec, name)
        is_amount = name in valued and not IDENTIFIER.search(name)
        if family in NUMERIC and is_amount:
            plan.values.append(name)
        elif name in plan.withheld or is_temporal(spec, name):
            continue
        elif family is Family.UNKNOWN and is_amount:
            plan.untyped.append(name)
        elif family in _LABELS and (name in filtered or (name in valued and family is not Family.INTEGER)):
            plan.labels.append(name)


def _choose_keys(plan: Plan, plans: Mapping[str, Plan]) -> None:
    """Sets the key to test for repeats. Readers come first, so a dimension has its join key by now."""
    spec = plan.spec
    if not plan.key:
        # With a history, a guess does no harm: repeats count only where there used to be none.
        first = [each.name for each in spec.columns[:1] if each.name == "id" or each.name.endswith("_id")]
        plan.key = spec.keys[0] if spec.keys else tuple(first) if plan.period else ()
    plan.key_is_declared |= any(each and set(each) <= set(plan.key) for each in spec.keys)
    for source in (plans[key] for key in plan.inputs if not plans[key].period and not plans[key].key):
        if key := joined_on(plan, source):
            source.key, source.joined_by = key, spec.key
        elif plan.joined_by:
            edges = [edge for name in plan.key for edge in plan.copied_from(name)]
            key = tuple(edge.source_column for edge in edges if edge.source == source.spec.key)
            if len(key) == len(plan.key):
                source.key, source.joined_by = key, plan.joined_by


def joined_on(reader: Plan, source: Plan) -> tuple[str, ...]:
    """The columns in which a join takes a table to be unique."""
    on = {f.source_column for f in reader.edges if f.source == source.spec.key and f.role == Role.JOIN}
    doubted = (
        each.hazard.key
        for each in reader.spec.hazards
        if each.hazard.rule == FAN_OUT and each.source == source.spec.key and not each.hazard.quiet
    )
    return next((key for key in (*source.spec.keys, *doubted) if key and on.issuperset(key)), ())
