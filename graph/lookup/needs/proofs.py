"""What SQL guarantees whatever the data: that rows are unique, or that a column holds only some constants.

A proof runs on through upstream models that one query replaces whole. It never rests on a declared key
or a test, since a broken key is what a walk looks for.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from graph.core.facts import Origin
from graph.core.query_plans import (
    UNKNOWN_PLACE,
    Constant,
    ConstantFilter,
    Joining,
    Step,
    StepKind,
    StoredPlan,
    TermKind,
    decode_plan,
)
from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.graph_view import GraphView

_DEEPEST = 150
"""In steps. Python's stack ends a few times further on."""
_COERCED_WORDS = frozenset({"t", "f", "y", "n", "true", "false", "yes", "no", "on", "off"})


class Query:
    """One plan of one node."""

    def __init__(self, key: str, stored: StoredPlan) -> None:
        plan = decode_plan(stored.encoded)
        self.key, self.tables = key, stored.tables
        self.steps, self.terms, self.result, self.columns = plan.steps, plan.terms, plan.result, plan.columns


class Held(NamedTuple):
    """The constants that a column is known to be given."""

    constants: frozenset[tuple[type, Constant]] = frozenset()
    """With their types, since Python takes True for 1."""
    is_all: bool = False
    nodes: frozenset[str] = frozenset()
    """Those whose SQL says so."""


class Proofs:
    def __init__(self, graph: GraphView) -> None:
        self._graph = graph
        self.relied_on: set[str] = set()
        """The nodes whose SQL a proof has rested on."""
        self._queries: dict[str, list[Query]] = {}
        self._whole: dict[str, Query | None] = {}
        self._unique: dict[tuple[Query, int, frozenset[int]], bool] = {}
        self._held: dict[tuple[Query, int], Held] = {}
        self._depth = 0

    def queries(self, key: str) -> list[Query]:
        """Empty where plans do not tell all that decides the node's rows."""
        if key not in self._queries:
            spec, edges = self._graph.node(key), self._graph.edges_into([key]).get(key, ())
            is_told = all(
                each.origin == Origin.PARSED
                and not (each.role == Role.UNKNOWN and each.target_column == ROWS)
                for each in edges
            )
            plans = spec.plans.queries if spec and spec.plans and is_told and not spec.approximate else ()
            self._queries[key] = [Query(key, each) for each in plans]
        return self._queries[key]

    def whole(self, key: str) -> Query | None:
        """The one query whose result the node is."""
        if key not in self._whole:
            spec, queries = self._graph.node(key), self.queries(key)
            self._whole[key] = (
                queries[0] if queries and spec and spec.plans and not spec.plans.keeps_rows else None
            )
        return self._whole[key]

    def is_unique(self, query: Query, at: int, terms: Iterable[int]) -> bool:
        """Whether no two rows of the step agree on all these terms."""
        asked = (query, at, frozenset(terms))
        if asked not in self._unique:
            self._unique[asked] = False  # A cycle proves nothing.
            self._depth += 1
            if self._depth < _DEEPEST and self._is_unique(*asked):
                self._unique[asked] = True
                self.relied_on.add(query.key)
            self._depth -= 1
        return self._unique[asked]

    def _is_unique(self, query: Query, at: int, given: frozenset[int]) -> bool:
        step = query.steps[at]
        if step.kind is StepKind.TABLE:
            if not (above := self.whole(query.tables[step.table])):
                return False
            names = {query.terms[each].value for each in given if query.terms[each].step == at} - {ANY}
            return self.is_unique(
                above, above.result, (t for name, t in above.columns.items() if name in names)
            )
        known = _settled(query, step, given)
        if any(all(_is_settled(query, each, known) for each in key) for key in step.keys):
            return True
        if step.kind is StepKind.UNION:
            return self._branches_are_apart(query, at, given)
        if step.kind is not StepKind.SELECT or step.multiplies:
            return False
        if len(step.sides) == 1:
            below = (each for each in known if query.terms[each].step != at)
            return self.is_unique(query, step.sides[0].step, below)
        joined = [query.terms[each] for each in known if query.terms[each].step == at]
        for place, side in enumerate(step.sides):
            own = [each.inputs[0] for each in joined if each.kind is TermKind.JOINED and each.value == place]
            if side.joining is Joining.OUTER or not (
                side.joining is Joining.TESTED or self.is_unique(query, side.step, [*own, *side.key])
            ):
                return False
        return True

    def _branches_are_apart(self, query: Query, at: int, given: frozenset[int]) -> bool:
        """Each branch is unique, and has a label of its own."""
        columns = [term.inputs for each in given if (term := query.terms[each]).step == at]
        for inputs in columns:
            labels = [self.held(query, each) for each in inputs]
            if all(each.is_all for each in labels) and all(
                _differ(a, b)
                for one, other in combinations(labels, 2)
                for _, a in one.constants
                for _, b in other.constants
            ):
                self.relied_on.update(*(each.nodes for each in labels))
                return all(
                    self.is_unique(query, side.step, (each[place] for each in columns))
                    for place, side in enumerate(query.steps[at].sides)
                )
        return False

    def excludes(self, query: Query, test: ConstantFilter) -> bool:
        """`excludes_all`, as a proof to rest on."""
        if found := self.excludes_all(query, test):
            self.relied_on |= self.held(query, test.term).nodes
        return found

    def excludes_all(self, query: Query, test: ConstantFilter) -> bool:
        """Whether the filter passes none of the values that its column can have."""
        held = self.held(query, test.term)
        return held.is_all and all(_fails(value, test) for _, value in held.constants)

    def excludes_some(self, query: Query, test: ConstantFilter) -> bool:
        return any(_fails(value, test) for _, value in self.held(query, test.term).constants)

    def held(self, query: Query, at: int) -> Held:
        if (query, at) not in self._held:
            self._held[query, at] = Held()
            self._depth += 1
            if self._depth < _DEEPEST:
                self._held[query, at] = self._constants(query, at)
            self._depth -= 1
        return self._held[query, at]

    def _constants(self, query: Query, at: int) -> Held:
        term = query.terms[at]
        step, parts = query.steps[term.step], []
        if term.kind is TermKind.LITERAL:
            return Held(frozenset({(type(term.value), term.value)}), True, frozenset({query.key}))
        if term.kind is TermKind.STORED:
            above = self.whole(query.tables[step.table])
            if above and term.value != ANY and term.value in above.columns:
                parts = [self.held(above, above.columns[str(term.value)])]
        elif term.kind is TermKind.STACKED or (
            term.kind is TermKind.JOINED and step.sides and not step.sides[int(term.value or 0)].padded
        ):
            parts = [self.held(query, each) for each in term.inputs]
        return Held(
            frozenset().union(*(each.constants for each in parts)),
            bool(parts) and all(each.is_all for each in parts),
            frozenset({query.key}).union(*(each.nodes for each in parts)),
        )


def _settled(query: Query, step: Step, given: frozenset[int]) -> set[int]:
    known: set[int] = set()
    more = {*given, *step.fixed}
    while more := more - known - {UNKNOWN_PLACE}:
        known |= more
        more = {part for each in more for part in query.terms[each].encodes}
        more.update(other for one, other in step.equal if _is_settled(query, one, known))
    return known


def _is_settled(query: Query, at: int, known: set[int]) -> bool:
    term = query.terms[at]
    if at in known or term.kind is TermKind.LITERAL:
        return True
    return term.kind is TermKind.SCALAR and all(_is_settled(query, each, known) for each in term.inputs)


def _fails(value: Constant, test: ConstantFilter) -> bool:
    if value is None:
        return True
    if test.negated:
        return any(type(each) is type(value) and each == value for each in test.values)
    return all(each is None or _differ(value, each) for each in test.values)


@lru_cache(maxsize=4096, typed=True)
def _differ(one: Constant, other: Constant) -> bool:
    """Under any collation, and whatever type a union gives them: '1' and '01' may become one number."""
    if type(one) is not type(other):
        return False
    if not (isinstance(one, str) and isinstance(other, str)):
        return one != other
    words = {each.strip().lower() for each in (one, other)}
    return len(words) == 2 and any(each[:1].isalpha() and each not in _COERCED_WORDS for each in words)
