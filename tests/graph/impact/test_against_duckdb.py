"""A small run of benchmarks/verdicts: generated changes, really made in DuckDB."""

import pytest

from benchmarks.verdicts.shapes import SHAPES
from benchmarks.verdicts.trials import agreement, left_off, trials
from tests.stored import ingest


@pytest.mark.django_db
def test_verdicts_agree_with_duckdb_and_leave_no_silent_break_off():
    def store(files):
        ingest(files, dialect="duckdb")

    found = [each for seed in range(6) for each in trials(seed, SHAPES, store)]
    assert {each.real for each in found} >= {"silent", "loud", "blocked"}
    assert left_off(found) == []
    assert agreement(found) >= 0.95
