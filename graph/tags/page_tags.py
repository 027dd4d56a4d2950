"""Where the tags set in the page are now.

Each is stored under the name that its column had when it was set. It is followed through history on
reading, so the order in which snapshots arrived makes no difference, and no ingest can end it.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import msgspec

from graph import models
from graph.core.chunks import chunks
from graph.core.facts import Declaration, DeclaredColumn
from graph.core.names import Kind, tail
from graph.lookup.renames import INSTANT, column_successors, newcomers, successor
from graph.lookup.stored_graph import Era, StoredGraph
from graph.project.specs import NodeSpec
from graph.tags.spread import Tagged

PAGE_TAGS = "page:tags"


class PageTag(NamedTuple):
    fact: Declaration
    places: tuple[Tagged, ...]
    """Every name that its column has had since, and those that it may have."""

    @property
    def tag(self) -> str:
        return self.fact.columns[0].tags[0]

    @property
    def ref(self) -> str:
        """Its column, as it was called when the tag was set."""
        return f"{self.fact.name}.{self.fact.columns[0].name}"

    def goes_by(self, ref: str, tag: str) -> bool:
        return (self.ref.lower(), self.tag.lower()) == (ref.lower(), tag.lower())

    def places_in(self, graph: StoredGraph) -> list[Tagged]:
        nodes = graph.nodes({each.key for each in self.places})
        return [each for each in self.places if each.key in nodes and nodes[each.key].may_have(each.column)]

    def is_lost(self, graph: StoredGraph) -> bool:
        """Its column is gone, or may go by a name that could not be told for sure."""
        places = self.places_in(graph)
        return not places or not all(each.certain for each in places)


def declaration(key: str, column: str, tag: str) -> Declaration:
    return Declaration(name=key, defines=False, columns=(DeclaredColumn(column, tags=(tag,)),))


def page_tags(graph: StoredGraph) -> tuple[PageTag, ...]:
    """Today's, whatever the graph's moment."""
    built = models.Build.objects.filter(number=graph.build).values_list("created_at", flat=True).first()
    return _followed(graph.build, built) if built else ()


def renamed_declarations(graph: StoredGraph) -> list[Declaration]:
    """The tags as facts under their columns' present names, for a graph that is built in memory."""
    return [
        fact
        for each in page_tags(graph)
        for place in each.places_in(graph)
        if (fact := declaration(place.key, place.column, each.tag)) != each.fact
    ]


@lru_cache(maxsize=1)
def _followed(build: int, built: datetime) -> tuple[PageTag, ...]:
    """`built` tells two databases' builds apart, as after a restore."""
    history = _History(StoredGraph(build=build))
    return tuple(PageTag(fact, history.places(fact, since)) for fact, since in _stored())


def _stored() -> Iterator[tuple[Declaration, datetime]]:
    """Each tag, with the time at which it was set."""
    snapshots = models.Snapshot.objects.filter(source__key=PAGE_TAGS).order_by("effective_at", "id")
    since: dict[str, datetime] = {}
    for at, ids in snapshots.values_list("effective_at", "contents__facts").iterator():
        since = {id: since.get(id, at) for id in ids.split()}
    for chunk in chunks(since):
        for id, fact in models.Declaration.objects.filter(id__in=chunk).values_list("id", "fact"):
            yield msgspec.json.decode(fact, type=Declaration), since[id]


class _Name(NamedTuple):
    key: str
    column: str
    certain: bool
    since: datetime


class _History:
    def __init__(self, graph: StoredGraph) -> None:
        self._graph = graph
        self._eras: dict[str, list[Era]] = {}

    def places(self, fact: Declaration, set_at: datetime) -> tuple[Tagged, ...]:
        [column], name = fact.columns, fact.name.lower()
        # A join of names files the table under another key.
        keys = {key for each, key in self._graph.named([tail(fact.name)], at_any_time=True) if each == name}
        waiting = [each for key in sorted(keys) for each in self._first_names(key, column.name, set_at)]
        found: dict[tuple[str, str], bool] = {(fact.name, column.name): True}
        seen = set()
        while waiting:
            if (each := waiting.pop()) not in seen:
                seen.add(each)
                found[each.key, each.column] = each.certain or found.get((each.key, each.column), False)
                waiting += self._next_names(each)
        return tuple(
            Tagged(column.tags[0].lower(), *place, certain) for place, certain in sorted(found.items())
        )

    def _first_names(self, key: str, column: str, set_at: datetime) -> list[_Name]:
        eras = self._eras_of(key)
        having = [era for era in eras if era.spec.may_have(column)]
        if not having:
            # The version that was tagged has been replaced, by an ingest with the same --at.
            others = [_Name(key, each.name, False, set_at) for each in eras[-1].spec.columns]
            return [_Name(key, column, True, set_at), *others]
        # A rename can be ingested after the tag was set, yet dated before it.
        era = next((era for era in reversed(having) if era.start <= set_at), having[0])
        return [_Name(key, column, True, era.start)]

    def _next_names(self, name: _Name) -> Iterator[_Name]:
        eras = [era for era in self._eras_of(name.key) if era.end > name.since]
        for era, following in zip_longest(eras, eras[1:]):
            if era.end == models.END or not era.spec.may_have(name.column):
                continue
            heirs = [(following.spec, following.start, True)] if following else []
            if not following or following.start > era.end or _only_name_is_left(era.spec, following.spec):
                heirs += [(spec, era.end, sure) for spec, sure in self._heirs(era, name.column)]
            before = self._graph.at(era.end - INSTANT)
            for spec, at, sure in heirs:
                columns = column_successors(name.column, era.spec, spec, before, self._graph.at(at))
                for column, certain in columns.items():
                    if (spec.key, column) != (name.key, name.column):
                        yield _Name(spec.key, column, name.certain and sure and certain, at)

    def _heirs(self, era: Era, column: str) -> list[tuple[NodeSpec, bool]]:
        """The node that took a removed one's place; failing that, each new one with such a column."""
        if heir := successor(self._graph, era.spec, era.end):
            return [(heir, True)]
        new = (each for each in newcomers(self._graph, era.end) if each.kind != Kind.METRIC)
        return [(each, False) for each in new if each.column(column)]

    def _eras_of(self, key: str) -> list[Era]:
        """Leaves out the times between two definitions, when only its readers kept the name alive."""
        if key not in self._eras:
            eras = self._graph.eras([key], models.BEGINNING)[key]
            defined = [index for index, era in enumerate(eras) if era.spec.defined] or [0]
            self._eras[key] = [
                era
                for index, era in enumerate(eras)
                if era.spec.defined or not defined[0] < index < defined[-1]
            ]
        return self._eras[key]


def _only_name_is_left(old: NodeSpec, new: NodeSpec) -> bool:
    """A reader or a note in lineage.yaml that nobody updated keeps a renamed table's node alive."""
    return (old.defined and not new.defined) or (bool(old.statements) and not new.statements)
