"""How each feed stands, and the incident of one that has stopped or is held."""

from collections import defaultdict
from datetime import datetime

import msgspec
from django.db import transaction
from django.utils import timezone

from graph.core.local_time import when
from graph.incidents.lifecycle import report_recovery, report_trouble
from graph.models.watches import Watch
from ingest.common.config import BadConfig, last_usable
from ingest.feeds.kinds import configured
from ingest.feeds.results import FeedReport, FeedStatus
from ingest.models.feeds import FeedState
from ingest.sources.holds import Hold

LOST_SHOWN = 200


def reports() -> list[FeedReport]:
    now = timezone.now()
    sources = defaultdict(list)
    for feed, label in Watch.objects.order_by("source__label").values_list("feed", "source__label"):
        sources[feed].append(label)
    return [
        FeedReport(
            name=state.name,
            kind=state.kind,
            status=_status(state, now),
            every_seconds=int(state.every.total_seconds()),
            running=state.started_at is not None,
            due=bool(state.settings) and state.next_at <= now,
            tried_at=state.tried_at,
            succeeded_at=state.succeeded_at,
            age_seconds=int((now - state.succeeded_at).total_seconds()) if state.succeeded_at else None,
            error=state.error,
            notes=state.notes,
            sources=sources[state.name],
            hold=_hold(state),
        )
        for state in FeedState.objects.defer("cursor", "past_hold").order_by("name")
    ]


def loads_known_until() -> dict[str, datetime]:
    """By the key of each source whose loads a feed brings: when one last did."""
    try:
        feeds = last_usable(configured).good
    except BadConfig:
        return {}
    watches = Watch.objects.filter(feed__in=[name for name, feed in feeds.items() if feed.gives_loads])
    return dict(watches.order_by("confirmed_at").values_list("source__key", "confirmed_at"))


def watch() -> None:
    """A scheduled task of its own, since the one that pulls may be stuck in a pull."""
    try:
        feeds = configured().good
    except BadConfig:
        # The file has an incident of its own, and one for each feed would repeat it.
        return
    for name in list(FeedState.objects.values_list("name", flat=True)):
        watch_one(name, feeds[name].owner_names if name in feeds else ())


def watch_one(name: str, owners: tuple[str, ...]) -> None:
    """Each spell of trouble is reported once, so an incident that a person resolves stays resolved."""
    row = FeedState.objects.filter(name=name)
    if (state := row.defer("cursor", "past_hold").first()) is None:
        return
    trouble = _trouble(state, timezone.now())
    if trouble and not state.reported:
        with transaction.atomic():
            if row.filter(reported=False, succeeded_at=state.succeeded_at).update(reported=True):
                report_trouble(incident_name(name), *trouble, owners=owners)
    elif state.reported and _status(state, timezone.now()) == FeedStatus.OK:
        with transaction.atomic():
            row.update(reported=False)
            report_recovery(incident_name(name), f"The feed {name} was pulled again.")


def incident_name(feed: str) -> str:
    return f"feed:{feed}"


def _trouble(state: FeedState, now: datetime) -> tuple[str, str, datetime] | None:
    """The title, detail and start of a feed's incident."""
    if hold := _hold(state):
        return f"The feed {state.name} is held", f"{hold.sentence} Accept or discard it.", hold.since
    stuck = state.started_at and now - state.started_at > state.patience - state.every
    # A feed that is only late, as on a laptop that was shut, is about to be tried.
    if _status(state, now) != FeedStatus.STOPPED or not (state.error or stuck):
        return None
    last = (
        f"Its last success was {when(state.succeeded_at)}."
        if state.succeeded_at
        else "It has never succeeded."
    )
    cause = "Its pull does not end." if stuck else state.error
    return f"The feed {state.name} has stopped", f"{last} {cause}", state.succeeded_at or state.added_at


def _status(state: FeedState, now: datetime) -> FeedStatus:
    if state.hold:
        return FeedStatus.HELD
    if now - (state.succeeded_at or state.added_at) > state.patience:
        return FeedStatus.STOPPED
    if state.error:
        return FeedStatus.FAILING
    return FeedStatus.OK if state.succeeded_at else FeedStatus.NEW


def _hold(state: FeedState) -> Hold | None:
    return (
        msgspec.convert(state.hold | {"lost": state.hold["lost"][:LOST_SHOWN]}, Hold) if state.hold else None
    )
