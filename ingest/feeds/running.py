"""One run of one feed: each of its pulls in turn, with the cursor saved after each."""

import logging
import traceback
from datetime import timedelta

import msgspec
from django.utils import timezone

from graph.core.words import counted
from graph.models import Source
from graph.models.watches import Watch
from ingest.common.cleaning import cleaned
from ingest.common.config import BadConfig
from ingest.common.errors import UnusableInput
from ingest.common.http import ServiceError
from ingest.feeds.feed import Feed, FeedError, Pull
from ingest.feeds.storing import Intake
from ingest.models.feeds import FeedState
from ingest.parsing.runners import Runner
from ingest.sources.holds import Hold, IngestHeld

FIRST_RETRY = timedelta(minutes=2)
MAX_TEXT = 500

logger = logging.getLogger(__name__)


class FeedRun:
    """The caller holds the feed's lock."""

    def __init__(self, state: FeedState, feed: Feed, runner: Runner) -> None:
        self._state, self._feed, self._runner = state, feed, runner
        self._cursor = state.cursor
        self._hold: Hold | None = None
        self._held_sources: set[str] = set()
        self._notes: list[str] | None = None
        self._passed_over: list[str] = []
        self._stored = False

    def run(self) -> None:
        now = timezone.now()
        save(self._state, started_at=now, tried_at=now, next_at=now + self._state.every)
        try:
            for pull in self._feed.pulls(dict(self._cursor)):
                self._take(pull)
            if self._passed_over and not (self._stored or self._hold or self._state.succeeded_at):
                raise FeedError(f"Nothing could be read from {self._passed_over[-1]}.")
        except (FeedError, ServiceError, BadConfig) as error:
            fail(self._state, str(error))
        except Exception as error:
            # Only the frames: the message of an unforeseen error may quote a secret.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("The feed %s crashed with %s\n%s", self._state.name, type(error).__name__, frames)
            fail(self._state, f"The pull crashed ({type(error).__name__}); the server's log has more.")
        else:
            self._finish()

    def _take(self, pull: Pull) -> None:
        self._cursor = pull.cursor
        if not (pull.files or pull.readings or pull.whole):
            self._notes = [*(self._notes or ()), *pull.notes] if pull.notes else self._notes
            if not (self._hold or self._passed_over):
                save(self._state, cursor=pull.cursor)
            return
        watches = Watch.objects.filter(feed=self._state.name)
        intake = Intake(pull, list(watches.values_list("source__key", flat=True)), self._state.accepted)
        try:
            problems = intake.store(self._feed.request(), self._runner)
        except IngestHeld as held:
            # A later pull may be whole again, as after a revert, and then nobody need decide.
            self._hold = self._hold or held.hold
            self._held_sources |= intake.losing
            return
        except UnusableInput as error:
            if not pull.skippable:
                raise FeedError(f"Nothing could be read: {error}.") from None
            self._passed_over.append(f"{_named(pull.commit)}: {error}")
            return
        self._held_sources -= intake.given | intake.ended
        if self._hold and not self._held_sources:
            self._passed_over.append(f"{_named(self._hold.commit)}: it lacked what a later one had again")
            self._hold = None
        self._stored, self._notes = True, [*pull.notes, *problems]
        watches.filter(source__key__in=intake.ended).delete()
        for source in Source.objects.filter(key__in=intake.given).exclude(watches__feed=self._state.name):
            Watch.objects.create(
                source=source,
                feed=self._state.name,
                confirmed_at=timezone.now(),
                patience=self._state.patience,
            )
        if not self._hold:
            save(self._state, cursor=pull.cursor, hold=None, past_hold=None)

    def _finish(self) -> None:
        state, now = self._state, timezone.now()
        notes = state.notes if self._notes is None and not self._passed_over else self._notes or []
        if skipped := list(dict.fromkeys(self._passed_over)):
            notes = [f"Passed over {counted(len(skipped), 'pull')}, such as {skipped[-1]}.", *notes]
        ending = {
            "started_at": None,
            "error": "",
            "failures": 0,
            "accepted": [],
            "notes": [*map(_fit, notes)],
        }
        if self._hold:
            same = state.hold and state.hold["id"] == self._hold.id
            hold = state.hold if same else msgspec.to_builtins(self._hold)
            save(state, **ending, hold=hold, past_hold=self._cursor)
        else:
            Watch.objects.filter(feed=state.name).update(confirmed_at=now, patience=state.patience)
            save(state, **ending, hold=None, past_hold=None, cursor=self._cursor, succeeded_at=now)


def fail(state: FeedState, error: str) -> None:
    """Records a failure. The feed is tried again soon, and less often as failures mount."""
    retry_at = timezone.now() + min(state.every, FIRST_RETRY * 2 ** min(state.failures, 12))
    save(state, started_at=None, error=_fit(error), failures=state.failures + 1, next_at=retry_at)


def save(state: FeedState, **changes: object) -> None:
    """Writes only these fields, since the page and the health check write others meanwhile."""
    for field, value in changes.items():
        setattr(state, field, value)
    FeedState.objects.filter(name=state.name).update(**changes)


def _named(commit: str) -> str:
    return f"commit {commit[:8]}" if commit else "a pull"


def _fit(text: str) -> str:
    return cleaned(text)[:MAX_TEXT]
