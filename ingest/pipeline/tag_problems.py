"""Tags that mask nothing, since their table or column is not there."""

import difflib
from collections.abc import Iterator

from graph.core.names import split_name
from graph.lookup.stored_graph import StoredGraph
from graph.project.resolving import Project
from graph.project.tables import Table
from graph.tags.page_tags import PAGE_TAGS
from graph.tags.spread import sensitive
from graph.tags.stored import lost_tags
from ingest.readers.shared.reading import InputProblem

MOST_NOTES = 10


def misplaced_tags(project: Project, sources: set[str]) -> Iterator[InputProblem]:
    """Those that these sources wrote, and those of other sources on a table that these define."""
    yield from _on_missing_tables(project, sources)
    for table in project.tables.values():
        tagged = [
            (held, column)
            for held in table.declarations
            for column in held.fact.columns
            if column.tags and held.source != PAGE_TAGS
        ]
        if not tagged or not (schema := project.schema(table)).complete:
            continue
        names = [column.name for column in schema.columns]
        defining = {source for step in table.steps for source in step.sources}
        defining |= {held.source for held in table.declarations if held.fact.complete}
        for held, column in tagged:
            if column.name not in names and not sources.isdisjoint({held.source, *defining}):
                close = difflib.get_close_matches(column.name, names, n=1)
                yield InputProblem(
                    held.fact.file,
                    column.line or held.fact.line,
                    f"{table.key} has no column {column.name!r}, so its tag masks nothing."
                    + (f" Did you mean {close[0]!r}?" if close else ""),
                )


def _on_missing_tables(project: Project, sources: set[str]) -> Iterator[InputProblem]:
    """Until there is SQL, no table can be missed. Another source is told only of the schemas that it uses."""
    tagged = [
        (table, held)
        for table in project.tables.values()
        for held in table.declarations
        if held.source != PAGE_TAGS
        and (sensitive(held.fact.tags) or any(column.tags for column in held.fact.columns))
        and not _exists(table)
    ]
    if not tagged or not project.steps:
        return
    own = [step for step in project.steps if not sources.isdisjoint(step.sources)]
    schemas = {split_name(name)[-2:-1] for step in own for name in (*step.writes, *step.outline.needs)}
    known = [key for key, table in project.tables.items() if _exists(table)]
    for table, held in tagged:
        if (
            held.source in sources
            or len(own) == len(project.steps)
            or split_name(table.key)[-2:-1] in schemas
        ):
            close = difflib.get_close_matches(table.key, known, n=1)
            yield InputProblem(
                held.fact.file,
                held.fact.line,
                f"No one table is called {held.fact.name}, so its tag masks nothing. "
                + (f"Did you mean {close[0]}? " if close else "")
                + "If it exists, ingest what defines or reads it, or give it a kind.",
            )


def _exists(table: Table) -> bool:
    """More is known of it than a person's notes on a name."""
    facts = (held.fact for held in table.declarations)
    return bool(table.steps or table.referenced) or any(
        fact.complete or fact.kind or fact.handles or fact.properties for fact in facts
    )


def lost_tag_notes() -> list[str]:
    notes = [each.message for each in lost_tags(StoredGraph())]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"walkback tags lists all {len(notes):,} such tags."]
    return notes
