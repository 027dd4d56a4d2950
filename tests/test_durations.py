"""Every place that takes a duration reads it alike."""

from datetime import timedelta

import msgspec
import pytest
import yaml
from django.core.management import call_command
from django.core.management.base import CommandError
from django.utils import timezone

from graph.core.durations import parse_duration
from graph.incidents import lifecycle
from ingest.feeds.feed import Feed
from ingest.inputs.commits import _moment
from ingest.readers.lineage_yaml.nodes import _seconds
from lineage_web.access.accounts import set_member
from lineage_web.management.commands.ingest import Command
from lineage_web.operations.retention import Policy

pytestmark = pytest.mark.django_db
SPELLINGS = {
    "90m": timedelta(minutes=90),
    "2w": timedelta(days=14),
    "1d 6h": timedelta(hours=30),
    "0": timedelta(),
    " 1.5 Hours": timedelta(minutes=90),
}


@pytest.fixture
def snoozes(monkeypatch):
    asked = []

    def snooze(id, by, length):
        asked.append(length)
        raise lifecycle.BadIncident("noted")

    monkeypatch.setattr(lifecycle, "snooze", snooze)
    return asked


@pytest.mark.parametrize(("text", "length"), SPELLINGS.items())
def test_a_duration_means_the_same_everywhere(text, length, monkeypatch, snoozes, client):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    assert Command().create_parser("walkback", "ingest").parse_args([".", "--lag", text]).lag == length
    assert _moment(text) == now - length
    assert Feed(lag=text).request().lag == length
    assert _seconds(yaml.ScalarNode("tag:yaml.org,2002:str", text)) == length.total_seconds()
    client.force_login(set_member("on-call", "editor").user)
    client.post("/api/incidents/1", {"action": "snooze", "duration": text}, "application/json")
    with pytest.raises((SystemExit, CommandError)):
        call_command("incidents", "1", "snooze", "--duration", text)
    assert snoozes == [length, length]


@pytest.mark.parametrize(("value", "hours"), [(30, 720), ("30", 720), ("2w", 336), ("1d 6h", 30)])
def test_retention_takes_days_or_a_duration(value, hours):
    assert msgspec.convert({"job_days": value}, Policy).kept_for("job_days") == timedelta(hours=hours)


@pytest.mark.parametrize("value", [0, -1, "0", "6m", "90m", "6 months"])
def test_retention_of_under_a_day_is_refused(value):
    with pytest.raises(msgspec.ValidationError, match="a day or more"):
        msgspec.convert({"audit_days": value}, Policy)


@pytest.mark.parametrize("text", ["", "6", "main", "6 months", "-1d", "1d ago", "999999w", "1234567s"])
def test_what_is_no_duration(text):
    assert parse_duration(text) is None


@pytest.mark.parametrize("commit", ["12d345d", "012345d"])
def test_a_short_commit_id_is_a_git_ref(commit):
    assert _moment(commit) is None


def test_a_feed_is_pulled_once_a_minute_at_most():
    with pytest.raises(ValueError, match="less than a minute"):
        Feed(every="5s")
