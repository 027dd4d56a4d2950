import pytest

from graph.core.facts import Confirmed
from graph.coverage.reconcile import reconcile
from graph.questions.walk import walk
from ingest.store.confirmations import save_confirmations
from tests.stored import ingest, moment

pytestmark = pytest.mark.django_db

SQL = """
    create table s.a (id int); create table s.b (id int); create table s.c (id int);
    create table s.daily as select a.id from s.a join s.b using (id) join s.c using (id);
    create table s.yearly as select id from s.a;
    create table s.idle as select id from s.a;
    create view s.shown as select id from s.daily;
"""


def pairs(found):
    return [(each.source, each.target) for each in found]


def test_with_no_runs_nothing_is_accused():
    ingest({"m.sql": SQL})
    found = reconcile()
    assert (found.never_ran, "No run" in found.caveats[0]) == ([], True)


def test_written_and_ran_are_compared():
    ingest({"m.sql": SQL})
    save_confirmations(
        [
            Confirmed("s.a", "s.daily", "nightly", moment("2024-03-21")),
            Confirmed("a", "daily", "query history", moment("2024-03-20")),
            Confirmed("s.b", "s.daily", "nightly", moment("2024-03-01")),
            Confirmed("s.yearly", "s.daily", "nightly", moment("2024-03-21")),
            Confirmed("s.a", "s.yearly", "once", moment("2024-01-01")),
        ]
    )
    found = reconcile()
    assert found.confirmed == 1
    assert pairs(found.never_ran) == [("s.c", "s.daily"), ("s.a", "s.idle")]
    assert pairs(found.unwritten) == [("s.yearly", "s.daily")]
    assert pairs(found.stale) == [("s.a", "s.yearly"), ("s.b", "s.daily")]
    assert pairs(reconcile(stale_days=366).stale) == [("s.b", "s.daily")]
    links = {link.source: (link.confirmed_at, link.confirmed_by) for link in walk("s.daily").links}
    assert (links["s.a"], links["s.c"]) == ((moment("2024-03-21"), "nightly"), (None, ""))
