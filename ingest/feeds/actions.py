"""What a person can do about a feed or a source."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db.models import Max, Q
from django.utils import timezone

from graph.core.words import listed
from graph.coverage.names import PAGE_ALIASES
from graph.models import Source
from graph.models.watches import Watch
from graph.tags.page_tags import PAGE_TAGS
from ingest import usage
from ingest.common.cleaning import cleaned
from ingest.common.config import BadConfig
from ingest.common.progress import silent
from ingest.feeds.health import reports
from ingest.feeds.lock import feed_lock
from ingest.feeds.results import Feeds
from ingest.feeds.running import save
from ingest.feeds.schedule import registered
from ingest.models.feeds import FeedState
from ingest.openlineage.retiring import histories_named, retire_histories
from ingest.parsing.cached import CachedEngine
from ingest.parsing.default_runner import default_runner
from ingest.store.writer import NewSnapshot, write


class BadAction(Exception):
    pass


def feeds() -> Feeds:
    try:
        # A web process may have been given no file.
        registered(forget=False)
    except BadConfig as error:
        return Feeds(reports(), str(error))
    return Feeds(reports(), "")


def pull_soon(name: str) -> None:
    save(_state(name), next_at=timezone.now())


def accept(name: str, hold: str = "") -> None:
    """The pull is fetched again, and may now lose what it was held for."""
    with _held(name, hold) as state:
        held = state.hold or {}
        save(state, accepted=[*held["lost"], held["id"]], hold=None, past_hold=None, next_at=timezone.now())


def discard(name: str, hold: str = "") -> None:
    """What the feed said before stands. A later pull that lacks as much is held in its turn."""
    with _held(name, hold) as state:
        save(state, cursor=state.past_hold, hold=None, past_hold=None)


def retire(name: str, by: str = "") -> str:
    """Ends what a source says from now on, by its key or label, or what one job does. Returns its label."""
    name = cleaned(name)
    found = list(Source.objects.filter(Q(key=name) | Q(label=name)))
    found = [each for each in found if each.key == name] or found
    if histories := histories_named(found[0].key if len(found) == 1 else name):
        with closing(default_runner()) as runner:
            retire_histories(histories, CachedEngine(runner))
        return found[0].label if found else name
    if len(found) != 1:
        keys = listed((each.key for each in found or Source.objects.order_by("key")), most=12)
        what = "Several sources have that name" if found else "No source has that name"
        raise BadAction(f"{what}. Give one of: {keys}." if keys else "There are no sources yet.")
    source = found[0]
    if source.key in (PAGE_ALIASES, usage.SOURCE):
        raise BadAction(f"{source.label} holds for all of history, so it has no present to end.")
    if source.key == PAGE_TAGS:
        raise BadAction(
            f"{source.label} mask data, and no ingest could bring them back. Take each off instead."
        )
    last = source.snapshots.aggregate(at=Max("effective_at"))["at"]
    at = max(filter(None, (timezone.now(), last)))
    with closing(default_runner()) as runner:
        write([NewSnapshot(source.key, source.label, author=cleaned(by))], at, CachedEngine(runner), silent)
    Watch.objects.filter(source=source).delete()
    return source.label


def _state(name: str) -> FeedState:
    if state := FeedState.objects.filter(name=name).first():
        return state
    names = listed(FeedState.objects.order_by("name").values_list("name", flat=True), most=12)
    raise BadAction(f"No feed has that name. walkback.yaml has {names or 'none'}.")


@contextmanager
def _held(name: str, hold: str) -> Iterator[FeedState]:
    with feed_lock(_state(name).name) as taken:
        state = _state(name)
        if not taken:
            raise BadAction(f"{name} is being pulled. Try again when that ends.")
        if not state.hold:
            raise BadAction(f"{name} has no held pull.")
        if hold and hold != state.hold["id"]:
            raise BadAction(f"{name} is now held for a different loss. Look at it again.")
        yield state
