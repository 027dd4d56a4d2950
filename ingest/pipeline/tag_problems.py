"""Tags that mask nothing, since their column is not there."""

import difflib
from collections.abc import Iterator

from graph.lookup.stored_graph import StoredGraph
from graph.project.resolving import Project
from graph.tags.page_tags import PAGE_TAGS
from graph.tags.stored import lost_tags
from ingest.readers.shared.reading import InputProblem

MOST_NOTES = 10


def misplaced_tags(project: Project, sources: set[str]) -> Iterator[InputProblem]:
    """Tags on missing columns: those that these sources wrote, and others' on a table that these define."""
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


def lost_tag_notes() -> list[str]:
    notes = [each.message for each in lost_tags(StoredGraph())]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"walkback tags lists all {len(notes):,} such tags."]
    return notes
