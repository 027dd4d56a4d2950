"""References that are easy to lose sight of once their column is gone."""

import pytest

from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType
from tests.stored import ingest

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("columns", "query"),
    [
        ("revenue int", "select revenue as n from s.revenue r"),
        ("day date, revenue int", "select sum(revenue) as n from s.revenue"),
        ("day date, revenue int", "select * from s.revenue order by 2"),
    ],
    ids=["the only column", "named like its table", "by position"],
)
def test_dropping_the_column_raises(columns, query):
    ingest({"a.sql": f"create table s.revenue ({columns}); create table s.reader as {query}"})
    affected = impact("s.revenue.revenue", change=ChangeType.DROP).affected
    assert [(each.node, each.effect) for each in affected] == [("s.reader", "loud")]
