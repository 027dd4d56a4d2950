import pytest

from graph.models import StoredStatement
from ingest.common.bulk import insert_new

FIELDS = [
    "id",
    "text",
    "default_schemas",
    "depends_on",
    "line",
    "target",
    "dialect",
    "default_database",
    "file",
    "label",
    "gap",
    "origin",
]


@pytest.mark.django_db
@pytest.mark.parametrize("count", [3, 700])
def test_rows_that_are_stored_or_repeated_are_skipped(count):
    def rows(text, numbers):
        return [(str(n), text, '["a"]', "[]", n, *[""] * 7) for n in numbers]

    insert_new(StoredStatement, FIELDS, rows("first", [0]))
    for _ in range(2):
        insert_new(StoredStatement, FIELDS, rows("a\ttab, a \\ and\na line", [*range(count), 1]))
    stored = {row.id: row for row in StoredStatement.objects.all()}
    assert (len(stored), stored["0"].text) == (count, "first")
    assert (stored["1"].text, stored["1"].default_schemas) == ("a\ttab, a \\ and\na line", ["a"])
