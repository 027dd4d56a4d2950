"""Which feeds there are, and which of them are due."""

from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from functools import cache

from celery import current_task
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from graph.core.digests import digest
from graph.incidents.lifecycle import report_recovery
from graph.models.watches import Watch
from ingest.common.config import BadConfig, Entries
from ingest.feeds.feed import Feed
from ingest.feeds.health import incident_name, watch_one
from ingest.feeds.kinds import configured
from ingest.feeds.lock import feed_lock
from ingest.feeds.running import FeedRun, fail, save
from ingest.models.feeds import FeedState
from ingest.parsing.default_runner import default_runner
from ingest.parsing.runners import Runner
from ingest.parsing.workers import CeleryWorkers

INTERRUPTED = "The last pull was cut short: its process ended."


def pull_due() -> None:
    """The scheduled task that pulls the feeds which are due."""
    try:
        feeds = registered()
    except BadConfig as error:
        for state in FeedState.objects.all():
            _cannot_run(state, str(error))
        return
    # On a worker, waiting for other workers could hold the only free process.
    sync(feeds, (), lambda: CeleryWorkers(inside_worker=True) if current_task else default_runner())


def registered(forget: bool = True) -> Entries[Feed]:
    """The feeds of walkback.yaml, each with a row. With `forget`, one that has left the file loses it."""
    feeds, now = configured(), timezone.now()
    states = FeedState.objects.in_bulk()
    if states and forget and not settings.WALKBACK_CONFIG.exists():
        raise BadConfig(f"{settings.WALKBACK_CONFIG} is missing. To be rid of all feeds, leave it empty.")
    for name in [*feeds.good, *feeds.bad]:
        state = states.pop(name, None)
        state = (
            state or FeedState.objects.get_or_create(name=name, defaults={"added_at": now, "next_at": now})[0]
        )
        if name in feeds.bad:
            _cannot_run(state, feeds.bad[name])
        elif state.settings != (written := digest(feed := feeds.good[name])):
            kind = str(feed.__struct_config__.tag)
            fresh = {} if kind == state.kind else {"kind": kind, "cursor": {}}
            save(state, settings=written, every=feed.interval, next_at=now, **fresh)
    for name, state in states.items() if forget else ():
        report_recovery(incident_name(name), "The feed was taken out of walkback.yaml.")
        Watch.objects.filter(feed=name).delete()
        state.delete()
    return feeds


def sync(feeds: Entries[Feed], forced: Collection[str], new_runner: Callable[[], Runner]) -> list[str]:
    """Runs the `forced` feeds, or with none those that are due. Returns those that another run has."""
    busy = []
    due = FeedState.objects.filter(Q(next_at__lte=timezone.now()) | Q(started_at__isnull=False))
    wanted = forced or set(due.values_list("name", flat=True))
    with ExitStack() as stack:
        runner = cache(lambda: stack.enter_context(closing(new_runner())))
        for name, feed in feeds.good.items():
            if name not in wanted:
                continue
            with feed_lock(name) as taken:
                if not taken:
                    busy.append(name)
                elif state := FeedState.objects.filter(name=name).first():
                    if state.started_at:
                        _after_crash(state)
                    if forced or state.next_at <= timezone.now():
                        FeedRun(state, feed, runner()).run()
                        watch_one(name, feed.owner_names)
    return busy


def _after_crash(state: FeedState) -> None:
    """A first crash may be a restart, so retry at once. Later ones may be caused by the pull itself."""
    fail(state, INTERRUPTED)
    if state.failures == 1:
        state.next_at = timezone.now()


def _cannot_run(state: FeedState, why: str) -> None:
    """Records why. Clearing the settings' digest makes the feed due as soon as they are mended."""
    if state.settings or state.error != why:
        save(state, settings="", error=why)
