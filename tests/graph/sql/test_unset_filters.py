import duckdb
import pytest
from sqlglot import exp

from graph.sql import is_unset_filter, unset_filter


def test_text_and_trees_are_spelled_as_stored_tiles_are():
    stored = "(1 = 1 OR a IS NULL OR b IS NULL)"
    assert unset_filter("a IS NULL OR b IS NULL") == stored
    assert unset_filter(exp.condition(f"{name} IS NULL") for name in "ab").sql() == stored
    assert is_unset_filter(exp.condition(stored).unnest())


@pytest.mark.parametrize(
    "condition", ["1 = 10 OR a", "a OR b", "1 = 1 AND a", "(1 = 1 AND a) OR b", "a = '1 = 1 OR'"]
)
def test_a_filter_that_drops_rows_is_not_taken_for_one(condition):
    assert not is_unset_filter(exp.condition(condition))


@pytest.mark.parametrize("word", ["AND", "OR"])
def test_it_changes_no_rows(word):
    query = "SELECT * FROM (VALUES (1), (2), (3), (NULL)) t(a) WHERE a < 3"
    unset = unset_filter("a = 1 OR a = 3", after_or=word == "OR")
    assert duckdb.sql(f"{query} {word} {unset}").fetchall() == [(1,), (2,)]
