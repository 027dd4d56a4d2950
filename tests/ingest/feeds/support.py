"""A clock to turn, walkback.yaml to write, and feeds whose pulls a test chooses."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.feeds import kinds, schedule
from ingest.feeds.feed import Feed, Pull, downloaded
from ingest.feeds.health import reports, watch
from tests.stored import InlineRunner, moment

SCRIPT = {}
"""By a scripted feed's `place`: its pulls, or errors to raise, or functions to call."""


class Scripted(Feed, frozen=True, kw_only=True, tag="scripted"):
    place: str = "here"

    def pulls(self, cursor):
        for number, step in list(enumerate(SCRIPT[self.place], 1))[cursor.get("done", 0) :]:
            step = step() if callable(step) else step
            if isinstance(step, BaseException):
                raise step
            step.cursor = {"done": number} if step.skippable else {}
            yield step


def pull(files, **details):
    return Pull(downloaded("here", {path: text.encode() for path, text in files.items()}), **details)


def tables(count):
    return {f"t{n}.sql": f"create table shop.t{n} as select {n} as n" for n in range(count)}


class Site:
    def __init__(self, settings):
        self.now = moment("2024-03-20T12:00")
        self.config = settings.WALKBACK_CONFIG

    def configure(self, **feeds):
        self.config.write_text(json.dumps({"feeds": feeds}))

    def script(self, *steps):
        SCRIPT["here"] = steps

    def sync(self):
        """Pulls every feed, and gives the first one's report."""
        feeds = schedule.registered()
        schedule.sync(feeds, list(feeds.good), InlineRunner)
        return self.report

    def wait(self, **length):
        """Lets time pass, and then both chores run."""
        self.now += timedelta(**length)
        watch()
        schedule.pull_due()
        watch()
        return self.report

    @property
    def report(self):
        return next(iter(reports()), None)

    def tick(self):
        self.now += timedelta(microseconds=1)
        return self.now


@pytest.fixture
def site(db, settings, tmp_path, monkeypatch):
    settings.WALKBACK_HOME = tmp_path
    settings.WALKBACK_CONFIG = tmp_path / "walkback.yaml"
    made = Site(settings)
    monkeypatch.setattr(timezone, "now", made.tick)
    monkeypatch.setattr(kinds, "KINDS", (*kinds.KINDS, Scripted))
    monkeypatch.setattr(InlineRunner, "close", lambda _: None, raising=False)
    for place in ("schedule.default_runner", "actions.default_runner"):
        monkeypatch.setattr(f"ingest.feeds.{place}", InlineRunner)
    monkeypatch.setattr("lineage_web.management.commands.sync.default_runner", InlineRunner)
    made.configure(shop={"kind": "scripted", "dialect": "postgres", "owners": ["@data"]})
    return made


def everything_stored():
    from django.apps import apps

    return str([list(model.objects.values_list()) for model in apps.get_models()])
