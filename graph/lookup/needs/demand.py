"""Carries what a number needs up through each query: which columns, of which rows, and counted or not."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graph.core.facts import Origin
from graph.core.query_plans import UNKNOWN_PLACE, ConstantFilter, Joining, StepKind, TermKind
from graph.core.results import Omission
from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.graph_view import GraphView, Target
from graph.lookup.needs.proofs import Proofs, Query
from graph.lookup.paths import starts_of
from graph.project.specs import EdgeSpec, passes_by_name

_MOST_USES = 12
"""Of one step. Further ones need all of it, so that filters cannot multiply the work."""


class Use(NamedTuple):
    """How a reader depends on a step's rows."""

    counted: bool = True
    """False where only the set of rows matters, as under DISTINCT or `max`."""
    filters: frozenset[ConstantFilter] = frozenset()
    """Rows that fail one do not matter."""


_ALL = Use()
_UNCOUNTED = Use(counted=False)


@dataclass
class Needs:
    read: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By reader and source: the source's columns that can move the number, with ROWS."""
    passed_over: dict[tuple[str, str], Omission] = field(default_factory=dict)
    """By reader and source: why one reading of it was not followed. Another may have been."""
    relied_on: set[str] = field(default_factory=set)
    """The nodes whose SQL is the proof that something cannot matter."""

    @property
    def nodes(self) -> set[str]:
        return {key for pair in self.read for key in pair}

    def includes(self, edge: EdgeSpec, column: str) -> bool:
        read = self.read.get((edge.target, edge.source))
        return bool(read and (column == ANY or column in read or ANY in read))


def needs_of(graph: GraphView, target: Target) -> Needs:
    demand, spec = _Demand(graph), target.spec
    for column in (ROWS, spec.period_column.lower(), *(visit.column for visit in starts_of(graph, target))):
        demand.ask(demand.column, spec.key, column)
    while demand.pending:
        task, *arguments = demand.pending.pop()
        task(*arguments)
    return demand.needs


class _Demand:
    """Each method is a task, done once for its arguments. A list stands in for recursion, which is deep."""

    def __init__(self, graph: GraphView) -> None:
        self._graph, self._proofs = graph, Proofs(graph)
        self.needs = Needs(relied_on=self._proofs.relied_on)
        self.pending: list[tuple[Any, ...]] = []
        self._asked: set[tuple[Any, ...]] = set()
        self._inner: dict[tuple[Query, int], dict[Use, Use | None]] = defaultdict(dict)
        self._of_side: dict[tuple[Query, int, int, Use], Use] = {}
        self._columns: dict[str, set[str]] = defaultdict(set)
        self._by_edges: set[str] = set()
        self._unplanned: dict[str, list[EdgeSpec]] = {}

    def ask(self, task: Callable[..., None], *arguments: object) -> None:
        if (asked := (task, *arguments)) not in self._asked:
            self._asked.add(asked)
            self.pending.append(asked)

    def column(self, key: str, name: str, use: Use = _ALL) -> None:
        """The filters of `use` are on the terms of the node's one query."""
        self._columns[key].add(name)
        spec, queries = self._graph.node(key), self._proofs.queries(key)
        if not spec:
            return
        if spec.metric:
            self._read(key, spec.metric, name, use)
        elif not (queries and spec.plans):
            self.ask(self._follow_edges, key, ANY)
        elif key in self._by_edges:
            self._follow_edges(key, name)
        else:
            self._unplanned_edges(key, queries, name)
            if name == ROWS:
                for each in spec.plans.matched_on:
                    self.ask(self.column, key, each)
            for query in queries:
                self._result(query, name, _ALL if spec.plans.keeps_rows else use)

    def _result(self, query: Query, name: str, use: Use) -> None:
        columns = query.columns
        terms = (
            [None]
            if name == ROWS
            else columns.values()
            if name == ANY
            else [columns.get(name, columns.get(ANY, UNKNOWN_PLACE))]
        )
        for term in terms:
            self._enter(query, query.result, term, use)

    def _read(self, reader: str, source: str, name: str, use: Use) -> None:
        self.needs.read[reader, source].update((name, ROWS))
        for each in (name, ROWS):
            if (self.column, source, each, _ALL) not in self._asked:
                self.ask(self.column, source, each, use)

    def _follow_edges(self, key: str, name: str) -> None:
        for edge in self._graph.edges_into([key])[key]:
            if not _leads_to(edge, name):
                continue
            column = name if passes_by_name(edge) else edge.source_column
            # A declaration or a run's report need not list the columns that decide the rows.
            self._read(key, edge.source, column if edge.origin == Origin.PARSED else ANY, _ALL)

    def _unplanned_edges(self, key: str, queries: list[Query], name: str) -> None:
        """A gap in the column, and whatever the node reads beside its SQL's own tables."""
        if key not in self._unplanned:
            planned = {table for each in queries for table in each.tables}
            edges = self._graph.edges_into([key])[key]
            self._unplanned[key] = [e for e in edges if e.role is Role.UNKNOWN or e.source not in planned]
        for edge in self._unplanned[key]:
            if _leads_to(edge, name):
                self._read(key, edge.source, ANY, _ALL)

    def _give_up(self, key: str) -> None:
        """The plan does not say what this depends on, so all that the node's edges give is needed."""
        if key not in self._by_edges:
            self._by_edges.add(key)
            for name in self._columns[key]:
                self.ask(self._follow_edges, key, name)

    def _pass_over(self, query: Query, at: int, why: Omission) -> None:
        step = query.steps[at]
        if step.kind is StepKind.TABLE:
            self.needs.passed_over.setdefault((query.key, query.tables[step.table]), why)
        for side in step.sides:
            self.ask(self._pass_over, query, side.step, why)

    def _enter(self, query: Query, at: int, term: int | None, use: Use) -> None:
        """Needs a step's rows and, with `term`, one of its columns."""
        uses = self._inner[query, at]
        if use not in uses:
            if any(self._proofs.excludes(query, each) for each in use.filters):
                uses[use] = None
                self.ask(self._pass_over, query, at, Omission.EXCLUDED_BRANCH)
            else:
                taken = use if len(uses) < _MOST_USES else _ALL
                uses[use] = self._within(query, at, taken)
                self.ask(self._rows, query, at, taken.counted, uses[use])
        if term is not None and (inner := uses[use]):
            self.ask(self._value, query, at, term, inner)

    def _within(self, query: Query, at: int, use: Use) -> Use:
        """What a use of a step's result asks of the rows that it reads."""
        step, terms = query.steps[at], query.terms
        filters = self._trusted(query, step.filters)
        if not (step.limited or step.picks):
            filters += [each for each in use.filters if step.group is None or each.term in step.group]
        collapses = step.group is not None or step.distinct is not None
        collapses |= any(terms[each.term].step == at and _keeps_the_first(query, each) for each in filters)
        return Use((use.counted or step.limited) and not collapses, frozenset(filters))

    def _trusted(self, query: Query, own: tuple[ConstantFilter, ...]) -> list[ConstantFilter]:
        """Those of a query's own filters by which something may be left out.

        One that passes no row is likelier a misspelt label than meant, so the walk must show the labels.
        """
        return [
            each
            for each in own
            if _keeps_the_first(query, each)
            or (
                self._proofs.excludes_some(query, each)
                and not (self._proofs.excludes_all(query, each) or self._has_viewers(query.key))
            )
        ]

    def _has_viewers(self, key: str) -> bool:
        """A BI tool's tile has the defaults of its filters in its SQL, and a viewer may have set others."""
        spec = self._graph.node(key)
        tile = self._graph.node(spec.tile) if spec and spec.tile else None
        return bool(tile and dict(tile.properties).get("tool"))

    def _can_exclude(self, query: Query, test: ConstantFilter) -> bool:
        return _keeps_the_first(query, test) or self._proofs.excludes_some(query, test)

    def _rows(self, query: Query, at: int, counted: bool, inner: Use) -> None:
        step = query.steps[at]
        if step.kind is StepKind.UNKNOWN:
            self._give_up(query.key)
        elif step.kind is StepKind.TABLE:
            self._stored(query, at, ROWS, inner)
        elif step.kind is StepKind.COMPARED:
            for side in step.sides:
                for term in (None, *side.on):
                    self._enter(query, side.step, term, _ALL)
        elif step.group != () or step.picks:  # Aggregates with no GROUP BY give one row, whatever they read.
            self.ask(self._input, query, at, inner)
        # Where only the set of rows matters, it does not matter by which other columns they are told apart.
        apart = (step.distinct or step.group or ()) if counted or step.limited else ()
        for term in (*step.deciding, *apart):
            self.ask(self._value, query, at, term, inner)

    def _input(self, query: Query, at: int, use: Use) -> None:
        """The rows that a union stacks, or that pass a SELECT's joins and WHERE."""
        step = query.steps[at]
        for term in step.where:
            self.ask(self._value, query, at, term, use)
        for place, side in enumerate(step.sides):
            if side.joining is not Joining.LEFT:
                self._side(query, at, place, None, use)
            elif self._proofs.is_unique(query, side.step, side.key):
                self.ask(self._pass_over, query, side.step, Omission.UNIQUE_JOIN)
            elif use.counted:
                self._side(query, at, place, None, use)
            else:
                self.ask(self._pass_over, query, side.step, Omission.REPEATS_IGNORED)

    def _side(self, query: Query, at: int, place: int, term: int | None, use: Use) -> None:
        side, joined = query.steps[at].sides[place], (query, at, place, use)
        if joined not in self._of_side:
            self._of_side[joined] = self._use_of_side(*joined)
            for each in side.on:
                self.ask(self._value, query, at, each, use)
        self._enter(query, side.step, term, self._of_side[joined])

    def _use_of_side(self, query: Query, at: int, place: int, use: Use) -> Use:
        side = query.steps[at].sides[place]
        filters = self._trusted(query, side.filters)
        for each in use.filters:
            tested = query.terms[each.term]
            if tested.step != at:
                filters.append(each)
            elif tested.kind is TermKind.STACKED:
                filters.append(ConstantFilter(tested.inputs[place], each.values, each.negated))
            elif tested.kind is TermKind.JOINED and tested.value == place and not side.padded:
                filters.append(ConstantFilter(tested.inputs[0], each.values, each.negated))
        useful = frozenset(each for each in filters if self._can_exclude(query, each))
        return Use(use.counted and side.joining is not Joining.TESTED, useful)

    def _stored(self, query: Query, at: int, name: str, use: Use) -> None:
        source = query.tables[query.steps[at].table]
        above = self._proofs.whole(source) if use.filters else None
        filters = frozenset(
            ConstantFilter(above.columns[column], each.values, each.negated)
            for each in use.filters
            if above and (column := str(query.terms[each.term].value)) in above.columns
        )
        self._read(query.key, source, name, Use(use.counted, filters))

    def _value(self, query: Query, at: int, place: int, use: Use) -> None:
        """A term as the step has it, in the rows that the step reads."""
        step, term = query.steps[at], query.terms[place]
        kind = term.kind
        if kind is TermKind.OUTER:
            self.ask(self._value, query, term.step, term.inputs[0], _ALL)
        elif kind is TermKind.UNKNOWN or step.kind is StepKind.UNKNOWN:
            self._give_up(query.key)
        elif term.step != at:
            if step.kind is StepKind.SELECT and len(step.sides) == 1:
                self._side(query, at, 0, place, use)
            else:
                self._give_up(query.key)
        elif kind is TermKind.STORED:
            self._stored(query, at, str(term.value), use)
        elif kind is TermKind.JOINED:
            self._side(query, at, int(term.value or 0), term.inputs[0], use)
        elif kind is TermKind.STACKED:
            for branch, each in enumerate(term.inputs if step.kind is StepKind.UNION else ()):
                self._side(query, at, branch, each, use)
        else:
            self._computed(query, at, place, use)

    def _computed(self, query: Query, at: int, place: int, use: Use) -> None:
        step, term = query.steps[at], query.terms[place]
        read = term.inputs
        if term.kind >= TermKind.AGGREGATE:
            if term.kind >= TermKind.WINDOW:
                # A window sees the rows that a later filter removes. Repeats cannot change which is first.
                firsts = {each.term for each in use.filters if _keeps_the_first(query, each)}
                firsts = {each for each in firsts if query.terms[each].step == at}
                use = Use(firsts != {place}, frozenset(self._trusted(query, step.filters)))
                read += step.deciding if step.group is not None else ()
            elif term.kind is TermKind.COUNTING:
                use = Use(True, use.filters)
            self.ask(self._input, query, at, use)
            read += step.group or ()
        for each in read:
            self.ask(self._value, query, at, each, use)
        for subquery in term.subqueries:
            for given in (None, *subquery.terms):
                self._enter(query, subquery.step, given, _UNCOUNTED if subquery.is_test else _ALL)


def _leads_to(edge: EdgeSpec, name: str) -> bool:
    return name in (ANY, edge.target_column) or (edge.target_column == ANY and name != ROWS)


def _keeps_the_first(query: Query, test: ConstantFilter) -> bool:
    return query.terms[test.term].kind is TermKind.ROW_NUMBER and test.values == (1,) and not test.negated
