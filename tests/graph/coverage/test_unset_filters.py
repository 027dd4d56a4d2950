import pytest

from graph.coverage.conflicting_metrics import conflicts
from tests.graph.coverage.test_conflicting_metrics import FIRST, two_tiles

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("further", "conflicting"),
    [
        ("1=1", False),
        ("(1 = 1 OR country IS NULL)", False),
        ("((1 = 1 OR country IS NULL) AND (1 = 1 OR tax IS NULL))", False),
        ("(1 = 1 AND country = 'FR')", True),
    ],
)
def test_only_a_filter_that_can_drop_rows_makes_another_definition(further, conflicting):
    two_tiles(f"{FIRST} and {further}")
    assert bool(conflicts().conflicts) == conflicting
