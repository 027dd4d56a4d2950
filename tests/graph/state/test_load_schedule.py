from datetime import UTC, date, datetime, timedelta

import pytest

from graph.core.periods import Period
from graph.questions.gate import gate
from graph.state.load_schedule import LoadSchedule
from tests.stored import csv, ingest, moment

pytestmark = pytest.mark.django_db

SQL = "create table raw.orders (id int); create table mart.orders as select id from raw.orders"
THURSDAY, SATURDAY = date(2024, 3, 21), date(2024, 3, 23)


def before(day, count):
    return [day - timedelta(days=n) for n in range(count, 0, -1)]


def weekdays(days):
    return [day for day in days if day.weekday() < 5]


@pytest.mark.parametrize(
    ("day", "loaded", "waits", "goes_missing"),
    [
        (THURSDAY, before(THURSDAY, 28), True, True),
        (THURSDAY, weekdays(before(THURSDAY, 28)), True, True),
        (SATURDAY, weekdays(before(SATURDAY, 28)), False, False),
        (THURSDAY, [day for day in before(THURSDAY, 28) if day != date(2024, 3, 14)], True, True),
        (THURSDAY, before(THURSDAY, 2), True, True),
        (THURSDAY, [date(2024, 3, 14)], True, False),
        (THURSDAY, [date(2024, 3, 1), date(2024, 3, 8), date(2024, 3, 15)], False, False),
    ],
    ids=["daily", "weekday", "weekend", "missed a week ago", "new", "once a week ago", "another weekday"],
)
def test_the_gate_waits_for_the_loads_that_would_go_missing(monkeypatch, day, loaded, waits, goes_missing):
    rows = [("raw.orders", each, f"{each + timedelta(days=1)} 01:00") for each in loaded]
    ingest({"m.sql": SQL, "loads.csv": csv("dataset,period,loaded_at", rows)}, at="2024-01-01")

    def reasons(time):
        monkeypatch.setattr("django.utils.timezone.now", lambda: moment(f"{day + timedelta(days=1)}T{time}"))
        return " ".join(hold.why for hold in gate("mart.orders", str(day)).holds)

    assert ("not arrived yet" in reasons("00:30")) == waits
    assert ("was due" in reasons("23:00")) == goes_missing


def test_days_in_utc_are_still_expected_after_the_clocks_change(settings):
    settings.TIME_ZONE = "Europe/London"
    starts = [datetime(2024, 4, 3, tzinfo=UTC) - timedelta(days=n) for n in range(28, 0, -1)]
    slots = [Period("", start, start + timedelta(days=1)) for start in starts]
    schedule = LoadSchedule(slots, slots[-1])
    start = schedule.start_of_load_ending(datetime(2024, 4, 3, 23, tzinfo=UTC))
    assert start == slots[-1].end
    assert schedule.is_expected(start)
