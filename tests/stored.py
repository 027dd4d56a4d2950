"""Helpers for tests that ingest into the test database and ask it questions."""

from datetime import UTC, date, datetime, timedelta

from graph.lookup.stored_graph import StoredGraph, decode_spec
from ingest.parsing import work
from ingest.pipeline.ingesting import Request, ingest_files
from tests.support import file_set


class InlineRunner:
    """The workers' own function, without the second that it takes to start a pool."""

    workers = 1

    def __init__(self):
        self.notes = []
        self.items = 0

    def run(self, batches):
        for position, batch in enumerate(batches):
            self.items += len(batch)
            yield position, work.analyse(batch)


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def ingest(files, source="project", at=None, dialect="postgres", runner=None, accept=""):
    request = Request(dialect=dialect, source=source, at=moment(at) if at else None, accept=accept)
    return ingest_files(list(file_set(files)), [], request, runner or InlineRunner())


def nodes(at=None):
    versions = StoredGraph(moment(at) if at else None).versions()
    return {spec.key: spec for spec in map(decode_spec, versions.values_list("spec", flat=True))}


def edges(at=None):
    """Column to column, as 'table.column -> table.column'."""
    into = StoredGraph(moment(at) if at else None).edges_into(list(nodes(at)))
    return {
        f"{edge.source}.{edge.source_column} -> {edge.target}.{edge.target_column}"
        for each in into.values()
        for edge in each
        if edge.source_column and edge.target_column
    }


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def days(last="2024-03-21", count=21):
    return [date.fromisoformat(last) - timedelta(days=back) for back in reversed(range(count))]
