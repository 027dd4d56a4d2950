"""Which node or column took a removed one's place, where that can be known. It never picks between equals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from django.db.models import Case, Q, When

from graph import models
from graph.core.chunks import chunks
from graph.core.names import kind_of
from graph.core.sql_types import ROWS
from graph.lookup.new_names import logic_under_names
from graph.lookup.stored_graph import Era, StoredGraph, decode_spec
from graph.models.plain_rows import among, plain_values
from graph.project.specs import NodeSpec

INSTANT = timedelta(microseconds=1)
# A reader or a note that nobody updated keeps a renamed table's name in the graph, at a lower level.
_ABSENT, _ONLY_READ, _DEFINED, _MODEL = range(4)
_LEVEL = Case(
    When(version__is_model=True, then=_MODEL),
    When(version__spec__contains='"defined":true', then=_DEFINED),
    default=_ONLY_READ,
)


class Rename(NamedTuple):
    old: NodeSpec
    new: NodeSpec
    at: datetime

    @property
    def is_of_built(self) -> bool:
        """Of a model or a seed, whose two versions can be compared. A source may now be other data."""
        return all(each.is_model or each.seed for each in (self.old, self.new))


class Renames:
    """Follows nodes through the renames after `since`, from the graph's moment.

    Asking about nodes that neither came nor went in that time costs one query.
    """

    def __init__(self, graph: StoredGraph, since: datetime = models.BEGINNING) -> None:
        self._graph, self._since = graph, since
        self._arrivals: dict[str, list[tuple[datetime, int]]] = {}
        self._moments: set[datetime] = set()
        self._into: dict[str, list[Rename]] = defaultdict(list)
        self._out_of: dict[str, list[Rename]] = defaultdict(list)

    def of(self, keys: Collection[str]) -> dict[str, list[Rename]]:
        """For each node that has any: its renames, past and future, the earliest first."""
        self._load(keys)
        moment = self._graph.moment
        found = {
            key: sorted([*self._before(key, moment), *self._after(key, moment)], key=_time) for key in keys
        }
        return {key: chain for key, chain in found.items() if chain}

    def keys(self, key: str) -> list[str]:
        """Every key that a node has had or comes to have, the earliest first."""
        chain = self.of([key]).get(key)
        return [chain[0].old.key, *(each.new.key for each in chain)] if chain else [key]

    def in_force(self, keys: Collection[str]) -> dict[str, NodeSpec]:
        """For each key that is a former or a later name: that node as the graph's moment has it."""
        self._load(keys)
        found = {key: other for key in keys if (other := self._key_in_force(key)) != key}
        nodes = self._graph.nodes(set(found.values()))
        return {key: nodes[other] for key, other in found.items() if other in nodes}

    def eras(self, keys: Collection[str]) -> dict[str, list[Era]]:
        """As `StoredGraph.eras`, with those that each node spent under other names."""
        chains = self.of(keys)
        others = {spec.key for chain in chains.values() for each in chain for spec in each[:2]}
        stored = self._graph.eras({*keys, *others}, self._since)
        found = {key: stored[key] for key in keys}
        for key, chain in chains.items():
            ends = [models.BEGINNING, *(each.at for each in chain), models.END]
            names = [chain[0].old.key, *(each.new.key for each in chain)]
            found[key] = [
                era
                for place, name in enumerate(names)
                for era in stored[name]
                if ends[place] <= era.start < ends[place + 1]
            ]
        return found

    def _before(self, key: str, moment: datetime) -> Iterator[Rename]:
        while earlier := [each for each in self._into[key] if each.at <= moment]:
            yield (last := max(earlier, key=_time))
            key, moment = last.old.key, last.at - INSTANT

    def _after(self, key: str, moment: datetime) -> Iterator[Rename]:
        while later := [each for each in self._out_of[key] if each.at > moment]:
            yield (first := min(later, key=_time))
            key, moment = first.new.key, first.at

    def _key_in_force(self, key: str) -> str:
        moment = self._graph.moment
        if left := max((each for each in self._out_of[key] if each.at <= moment), key=_time, default=None):
            # The name may since have been given to something else.
            if any(left.at < at <= moment and level >= _level(left.old) for at, level in self._arrivals[key]):
                return key
            return [each for each in self._after(key, left.at - INSTANT) if each.at <= moment][-1].new.key
        came = min((each for each in self._into[key] if each.at > moment), key=_time, default=None)
        if not came or ((spec := self._graph.node(key)) and _level(spec) >= _level(came.new)):
            return key
        return [each for each in self._before(key, came.at) if each.at > moment][-1].old.key

    def _load(self, keys: Iterable[str]) -> None:
        while wanted := {key for key in keys if key not in self._arrivals}:
            self._arrivals |= {key: [] for key in wanted}
            moments = set()
            for key, at, was, now in _turns_of(self._graph, wanted):
                if self._since < at < models.END:
                    moments.add(at)
                    self._arrivals[key] += [(at, now.level)] if now.level > was.level else []
            # A name that is only ever read says nothing of what stands behind it.
            for each in _renames_at(self._graph, moments - self._moments):
                if each.old.defined and each.new.defined:
                    self._out_of[each.old.key].append(each)
                    self._into[each.new.key].append(each)
            self._moments |= moments
            chained = (each for key in wanted for each in (*self._into[key], *self._out_of[key]))
            keys = [spec.key for each in chained for spec in (each.old, each.new)]


def same_node(graph: StoredGraph, spec: NodeSpec) -> NodeSpec | None:
    """A node of another moment as this graph has it, under whatever name."""
    there = graph.node(spec.key)
    if there and _level(there) >= _level(spec):
        return there
    return Renames(graph).in_force([spec.key]).get(spec.key, there)


def renamed_since(graph: StoredGraph, since: datetime) -> list[str]:
    """The keys of all nodes that got a new name between then and the graph's moment."""
    spans = models.Span.objects.filter(valid_to__range=(since, graph.moment), **graph.live(at_any_time=True))
    moments = set(spans.values_list("valid_to", flat=True).distinct())
    return [each.new.key for each in _renames_at(graph, moments)]


def successor(graph: StoredGraph, spec: NodeSpec, removed_at: datetime) -> NodeSpec | None:
    return next((each.new for each in _renames_at(graph, [removed_at]) if each.old.key == spec.key), None)


def predecessors(graph: StoredGraph, spec: NodeSpec) -> Iterator[tuple[NodeSpec, datetime]]:
    """What it was before each rename, with the time of that, the latest first."""
    chain = Renames(graph).of([spec.key]).get(spec.key, [])
    return ((each.old, each.at) for each in reversed(chain) if each.at <= graph.moment)


def newcomers(graph: StoredGraph, at: datetime) -> list[NodeSpec]:
    """The nodes that first appear at a moment."""
    turns = _turns(graph, Q(valid_from=at) | Q(valid_to=at))
    return _specs(now.version for _, when, was, now in turns if when == at and was.level == _ABSENT)


def column_successors(
    column: str, old: NodeSpec, new: NodeSpec, before: StoredGraph, after: StoredGraph
) -> dict[str, bool]:
    """The columns of `new` that hold what `column` held in `old`, each with whether that is certain."""
    was, still = old.column(column), new.column(column)
    found = {column: True} if still or not new.complete else {}
    if was is None:
        return found
    if was.logic and (still is None or still.logic != was.logic):
        alike = [each.name for each in new.columns if each.logic == was.logic]
        if alike:
            return found | dict.fromkeys(alike, True)
    come = [each.name for each in new.columns if not old.column(each.name)]
    if not come or (still and new.complete):
        return found
    if not new.complete:
        # A declaration keeps the old name listed, so the only sign of a rename is that its readers left it.
        left = not still or (_is_read(before, old, column) and not _is_read(after, new, column))
        return found | dict.fromkeys(come if left else (), False)
    taker = new.column(_in_its_place(column, old, new))
    if (
        taker
        and taker.name in come
        and taker.type == was.type
        and _inputs_are_gone(column, old, before, after)
    ):
        return {taker.name: True}
    return dict.fromkeys(come, False)


def _in_its_place(column: str, old: NodeSpec, new: NodeSpec) -> str:
    """The one column that stands between the same neighbours, or empty text."""
    were, are = ([each.name for each in spec.columns] for spec in (old, new))
    for _, start, end, new_start, new_end in SequenceMatcher(None, were, are, False).get_opcodes():
        if old.complete and were[start:end] == [column] and new_end - new_start == 1:
            return are[new_start]
    return ""


def _inputs_are_gone(column: str, old: NodeSpec, before: StoredGraph, after: StoredGraph) -> bool:
    """A column that reads something else while its old input is still there was replaced, not renamed."""
    edges = [edge for edge in before.edges_into([old.key]).get(old.key, ()) if edge.target_column == column]
    sources = after.nodes({edge.source for edge in edges} - {old.key})
    return not any(
        edge.source in sources
        and edge.source_column != ROWS
        and sources[edge.source].may_have(edge.source_column)
        for edge in edges
    )


def _is_read(graph: StoredGraph, spec: NodeSpec, column: str) -> bool:
    return any(edge.source_column == column for edge in graph.edges_out_of({spec.key: [column]})[spec.key])


def _time(rename: Rename) -> datetime:
    return rename.at


def _level(spec: NodeSpec) -> int:
    return _MODEL if spec.is_model else _DEFINED if spec.defined else _ONLY_READ


class _Side(NamedTuple):
    level: int = _ABSENT
    version: str = ""


_Turn = tuple[str, datetime, _Side, _Side]
# One question follows the same nodes several times. What a graph's build knows never changes.
_KNOWN_TURNS: WeakKeyDictionary[StoredGraph, dict[str, list[_Turn]]] = WeakKeyDictionary()


def _turns_of(graph: StoredGraph, keys: Collection[str]) -> list[_Turn]:
    known = _KNOWN_TURNS.setdefault(graph, {})
    for chunk in chunks([key for key in keys if key not in known]):
        found: dict[str, list[_Turn]] = {key: [] for key in chunk}
        for turn in _turns(graph, Q(node__key__in=among(chunk))):
            found[turn[0]].append(turn)
        known |= found
    return [turn for key in keys for turn in known[key]]


def _turns(graph: StoredGraph, which: Q) -> Iterator[_Turn]:
    """Each time that a node came, went or changed its level, as far as these spans tell."""
    sides: dict[tuple[str, datetime], list[_Side]] = defaultdict(lambda: [_Side(), _Side()])
    spans = models.Span.objects.filter(which, **graph.live(at_any_time=True)).annotate(level=_LEVEL)
    for key, start, end, level, version in plain_values(
        spans, "node__key", "valid_from", "valid_to", "level", "version__fingerprint"
    ):
        sides[key, end][0] = sides[key, start][1] = _Side(level, version)
    return ((key, at, was, now) for (key, at), (was, now) in sides.items() if was.level != now.level)


def _renames_at(graph: StoredGraph, moments: Collection[datetime]) -> list[Rename]:
    gone, come = defaultdict(set), defaultdict(set)
    for chunk in chunks(moments, 400):
        for _, at, was, now in _turns(graph, Q(valid_from__in=chunk) | Q(valid_to__in=chunk)):
            if at in chunk and was.level > now.level:
                gone[at].add(was.version)
            elif at in chunk:
                come[at].add(now.version)
    return [
        each
        for at in sorted(gone.keys() & come.keys())
        for each in _paired(graph.build, at, frozenset(gone[at]), frozenset(come[at]))
    ]


def _specs(fingerprints: Iterable[str]) -> list[NodeSpec]:
    versions = (models.NodeVersion.objects.filter(fingerprint__in=chunk) for chunk in chunks(fingerprints))
    return [decode_spec(spec) for each in versions for spec in each.values_list("spec", flat=True)]


@lru_cache(maxsize=256)
def _paired(build: int, at: datetime, gone: frozenset[str], come: frozenset[str]) -> list[Rename]:
    """`gone` and `come` are the fingerprints of the versions on the two sides of the moment."""
    before, after = StoredGraph(at - INSTANT, build), StoredGraph(at, build)
    old, new = ({spec.key: spec for spec in _specs(sorted(side))} for side in (gone, come))
    found: list[Rename] = []
    names: dict[str, str] = {}

    def logic(graph: StoredGraph, spec: NodeSpec) -> list[Hashable]:
        return [_logic(graph, spec, names)] if spec.statements else []

    def readers(graph: StoredGraph, spec: NodeSpec) -> list[Hashable]:
        edges = graph.edges_out_of({spec.key: None})[spec.key]
        keys = frozenset(names.get(edge.target, edge.target) for edge in edges if edge.target != spec.key)
        return [keys] if keys else []

    signs: list[tuple[Callable[[StoredGraph, NodeSpec], Iterable[Hashable]], bool]] = [
        (lambda _, spec: spec.handles, False),
        (logic, False),
        (lambda _, spec: [spec.title], True),
        (readers, True),
    ]
    # One rename can reveal another, as where a model and its reader were renamed together.
    place = 0
    while place < len(signs) and old and new:
        marks, needs_columns = signs[place]
        marked = defaultdict(list)
        for spec in new.values():
            for mark in marks(after, spec):
                marked[mark].append(spec)
        pairs = {
            (spec.key, other.key)
            for spec in old.values()
            for mark in marks(before, spec)
            for other in marked[mark]
            if _may_replace(other, spec) and (not needs_columns or _has_columns_of(other, spec))
        }
        counts = Counter(key for pair in pairs for key in pair)
        sure = sorted(pair for pair in pairs if counts[pair[0]] == counts[pair[1]] == 1)
        found += [Rename(old.pop(was), new.pop(now), at) for was, now in sure]
        names |= {key: now for was, now in sure for key in (was, now)}
        place = 1 if sure else place + 1
    return found


def _may_replace(new: NodeSpec, old: NodeSpec) -> bool:
    return kind_of(new.key) == kind_of(old.key) and not set(new.sources).isdisjoint(old.sources)


def _has_columns_of(new: NodeSpec, old: NodeSpec) -> bool:
    columns = {column.name for column in old.columns}
    return 2 * len(columns & {column.name for column in new.columns}) > len(columns)


def _logic(graph: StoredGraph, spec: NodeSpec, names: Mapping[str, str]) -> Hashable:
    reads = {key for _, key in spec.reads}
    # An incremental model reads itself, under the name that is in question.
    if (spec.key in reads and spec.materialization) or not reads.isdisjoint(names):
        spec = logic_under_names(graph, spec, {**names, spec.key: "itself"})
    inputs = frozenset(names.get(key, key) for key in reads - {spec.key})
    return spec.row_logic, inputs, frozenset((column.name, column.logic) for column in spec.columns)
