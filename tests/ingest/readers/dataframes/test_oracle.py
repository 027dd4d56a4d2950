"""The real pandas and Polars run our cases. `make test-pyspark` does the same with Spark."""

import pytest

from benchmarks.python_oracle.running import observe
from benchmarks.python_oracle.scoring import CASES, Score, add


@pytest.mark.parametrize("path", sorted(CASES.glob("p*.yml")), ids=lambda path: path.stem)
def test_every_input_that_moves_an_output_is_among_its_sources(path):
    score = Score()
    add(score, path, observe(path, seeds=2))
    assert (score.missed, score.not_run) == ([], [])
    assert score.moves > score.cases
    assert len(score.extra) < 0.2 * score.sources


def test_the_oracle_notices_a_source_that_is_missing():
    path, score = CASES / "spark.yml", Score()
    seen = {"columns": ["ratio"], "moved": {"orders.amount": ["ratio"], "orders.day": ["ratio"]}}
    add(score, path, {"an aggregate in select": seen})
    assert score.missed == ["an aggregate in select: orders.day moves ratio"]
    assert score.extra == ["an aggregate in select: orders.id -> ratio"]
