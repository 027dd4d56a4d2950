"""Tags that people set in the page. They are a source like any other."""

from collections.abc import Callable
from contextlib import closing

from graph.core.facts import Fact
from graph.lookup.stored_graph import StoredGraph
from graph.tags.page_tags import PAGE_TAGS, PageTag, declaration, page_tags
from graph.tags.spread import Tagged
from ingest.common.cleaning import cleaned
from ingest.common.progress import silent
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.store.writer import NewSnapshot, write


def put_on(key: str, column: str, tag: str, author: str) -> None:
    _store(lambda facts: [*facts, cleaned(declaration(key, column, tag))], author)


def take_off(key: str, column: str, tag: str, author: str) -> None:
    """Only a tag that was put on here can be taken off here, whatever its column was called then."""

    def is_meant(place: Tagged) -> bool:
        return (place.tag, place.key, place.column) == (tag.lower(), key, column)

    def amend(facts: list[Fact]) -> list[Fact]:
        meant = [each for each in page_tags(StoredGraph()) if any(map(is_meant, each.places))]
        return _without(facts, meant, keep=lambda place: not is_meant(place))

    _store(amend, author)


def forget_lost(lost: list[PageTag], author: str) -> None:
    """Ends the tags on the columns that they were only perhaps renamed to."""

    def amend(facts: list[Fact]) -> list[Fact]:
        set_on = {(each.fact.name, each.fact.columns[0].name) for each in lost}
        return _without(
            facts, lost, keep=lambda place: place.certain and (place.key, place.column) not in set_on
        )

    _store(amend, author)


def _without(facts: list[Fact], ended: list[PageTag], keep: Callable[[Tagged], bool]) -> list[Fact]:
    """A tag that has come to cover several columns is stored again for each that is to keep it."""
    graph = StoredGraph()
    kept = [
        declaration(place.key, place.column, each.tag)
        for each in ended
        for place in each.places_in(graph)
        if keep(place)
    ]
    gone = {each.fact for each in ended}
    return [*(fact for fact in facts if fact not in gone), *kept]


def _store(amend: Callable[[list[Fact]], list[Fact]], author: str) -> None:
    snapshot = NewSnapshot(PAGE_TAGS, "Tags set in the page", author=author, amend=amend)
    with closing(LocalPool()) as pool:
        write([snapshot], None, CachedEngine(pool), silent)
