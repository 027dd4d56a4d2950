from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.feeds import actions
from tests.ingest.openlineage.emitting import dataset, edges_into, run, send
from tests.stored import InlineRunner, nodes

pytestmark = pytest.mark.django_db

OLD, NEW, MART = (dataset(f"shop.public.{name}") for name in ("old", "new", "mart"))


@pytest.fixture(autouse=True)
def two_jobs(db, monkeypatch):
    monkeypatch.setattr(InlineRunner, "close", lambda self: None, raising=False)
    monkeypatch.setattr(actions, "default_runner", InlineRunner)
    send([*run("v1", "2024-03-01", [OLD], [MART]), *run("v2", "2024-03-10", [NEW], [MART])])


def inputs(at=None):
    return {edge.split(".")[2] for edge in edges_into("shop.public.mart", at)}


def test_a_retired_jobs_edges_end_and_stay_in_history():
    assert actions.retire("job:etl/v1") == "job:etl/v1"
    assert (inputs(), inputs("2024-03-20")) == ({"new"}, {"old", "new"})
    with pytest.raises(actions.BadAction, match="No source has that name"):
        actions.retire("job:etl/v3")


def test_only_a_run_after_the_retirement_undoes_it():
    actions.retire("OpenLineage: etl")
    send(run("v1", "2024-03-02", [OLD, NEW], [MART]))
    assert not nodes()
    tomorrow = timezone.now().date() + timedelta(days=1)
    send(run("v2", tomorrow, [NEW], [MART]))
    assert inputs(f"{tomorrow + timedelta(days=2)}") == {"new"}
