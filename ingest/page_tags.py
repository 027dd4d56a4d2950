"""Tags that people set in the page. They are a source like any other."""

from contextlib import closing

from graph.facts import Declaration, DeclaredColumn, Fact
from ingest.cleaning import cleaned
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.progress import silent
from ingest.store.writer import NewSnapshot, write


def set_tag(node: str, column: str, tag: str, present: bool, author: str) -> None:
    """Only a tag that was put on here can be taken off here."""
    fact = cleaned(Declaration(name=node, defines=False, columns=(DeclaredColumn(column, tags=(tag,)),)))

    def amend(facts: list[Fact]) -> list[Fact]:
        return [each for each in facts if each != fact] + [fact] * present

    snapshot = NewSnapshot("page:tags", "Tags set in the page", author=author, amend=amend)
    with closing(LocalPool()) as pool:
        write([snapshot], None, CachedEngine(pool), silent)
