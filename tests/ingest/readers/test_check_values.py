"""A check's value and threshold are read by its file's own convention."""

import pytest

from ingest.readers import plain
from ingest.readers.shared.reading import Options
from tests.support import file_set


def read(separator, name, cells):
    rows = [["dataset", "check", "status", "period", "value", "threshold"]]
    rows += [
        ["t", name, "pass", f"2024-03-{10 + n}", f'"{cell}"', f'"{cell}"'] for n, cell in enumerate(cells)
    ]
    (reading,) = plain.read(file_set({"checks.csv": "\n".join(map(separator.join, rows))}), Options())
    assert [each.value for each in reading.checks] == [each.threshold for each in reading.checks]
    return [each.value for each in reading.checks], reading.problems


@pytest.mark.parametrize(
    ("separator", "name", "cells", "expected"),
    [
        (";", "orders", ["998", "1.002"], ["998", "1002"]),
        (";", "row_count", ["1.002"], ["1002"]),
        (";", "total", ["1.002", "-0,5", "1.234,50", "12,5 %"], ["1002", "-0.5", "1234.50", "12.5%"]),
        (";", "ratio", ["1.002", "0.98"], ["1.002", "0.98"]),
        (",", "unique", ["0", "3,000"], ["0", "3000"]),
        (",", "total", ["3,000", "1,234.5", "1 234", "+2e3"], ["3000", "1234.5", "1234", "2e3"]),
        (",", "row_count_ratio", ["1", "1.002"], ["1", "1.002"]),
        (",", "latest", ["21.03.2024", "a, b", "1 2", "<= 5", "2024_03"], None),
    ],
)
def test_numbers_lose_their_marks_and_text_stays(separator, name, cells, expected):
    assert read(separator, name, cells) == (expected or cells, [])


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.002"), (";", "1,002"), (",", "3,000")])
def test_a_value_that_could_be_either_is_reported_and_kept_as_text(separator, cell):
    values, problems = read(separator, "total", [cell])
    assert values == [f"{cell} (?)"]
    assert (problems[0].line, "decimal or for thousands" in problems[0].message) == (2, True)
