"""What the server does with a payload that no reader would have made."""

from datetime import UTC, datetime

import pytest

from graph.core.facts import Alias, Declaration, LoadFact, Statement, Unreadable
from graph.core.sql_types import Sql
from ingest.common.errors import UnusableInput
from ingest.inputs.formats import read_all
from ingest.push.payloads import PushPayload, ReadingPayload
from ingest.push.validation import validated_readings
from ingest.readers.query_history.folding import Asked, Folded
from ingest.readers.shared.events import Event, Facets, Name
from ingest.readers.shared.files import Root
from ingest.readers.shared.reading import Options, Reading
from tests.graph.conftest import SHOP
from tests.stored import moment
from tests.support import file_set

START, END = moment("2024-03-21"), moment("2024-03-22")


def load(**changes):
    return LoadFact(**{"dataset": "t", "period_start": START, "period_end": END, "loaded_at": END} | changes)


def payload(*readings):
    return PushPayload(tuple(map(ReadingPayload.of, readings)))


def test_what_readers_found_passes_whole():
    readings = read_all(list(file_set(SHOP)), Options("postgres"))
    assert validated_readings(payload(*readings)) == readings


@pytest.mark.parametrize(
    ("part", "item"),
    [
        ("facts", Declaration(name="t", fresh_within_seconds=2**50)),
        ("facts", Declaration(name="..")),
        ("facts", Alias(name="t", means="")),
        ("facts", Statement(sql=Sql("select 1", "no such dialect"))),
        ("loads", load(period_start=datetime(1, 1, 1, tzinfo=UTC))),
        ("loads", load(period_start=END, period_end=START)),
        ("loads", load(duration_seconds=float("nan"))),
        ("loads", load(rows=2**63)),
        ("events", Event(START.replace(tzinfo=None), Name("a", "b"))),
        ("events", Event(START, Name("a", "b"), facets=Facets(nominal=(START,)))),
        ("queries", Folded(Asked("select 1", "", "", "", "", ""), START, (-5,))),
    ],
)
def test_an_impossible_value_is_left_out_and_sinks_nothing_else(part, item):
    sent = Reading("any", Root("r", "r"), loads=[load(rows=2**40)])
    getattr(sent, part).append(item)
    (kept,) = validated_readings(payload(sent))
    assert (kept.loads, kept.events, kept.queries) == ([load(rows=2**40)], [], [])
    assert [type(fact) for fact in kept.facts] == [Unreadable] * (part == "facts")
    assert [each.message[:8] for each in kept.problems] == ["Left out"]


@pytest.mark.parametrize("key", ["page:tags", "page:aliases", "query-history", "openlineage:airflow"])
def test_the_servers_own_sources_cannot_be_replaced(key):
    for root, source in ((key, "dbt:shop"), ("folder", key)):
        with pytest.raises(UnusableInput, match="the server's own"):
            validated_readings(
                payload(Reading("any", Root(root, "r"), source, facts=[Declaration(name="t")]))
            )
