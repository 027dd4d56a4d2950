"""Turns each notice into deliveries, in the transaction that marks it as taken."""

from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from graph.incidents.results import Happening, IncidentStatus
from graph.models.incidents import Incident, Notice
from lineage_web.alerts.destination import Route, chosen
from lineage_web.alerts.kinds import Configured
from lineage_web.alerts.message import Action
from lineage_web.models.alerts import Delivery, Outlet

STORM_WINDOW = timedelta(minutes=10)
KEPT_FOR_NOBODY = timedelta(hours=1)
GATHERING = timedelta(seconds=30)
_ACTIONS = {
    Happening.OPENED: Action.TRIGGER,
    Happening.REOPENED: Action.TRIGGER,
    Happening.WOKE: Action.TRIGGER,
    Happening.ACKNOWLEDGED: Action.ACKNOWLEDGE,
    Happening.SNOOZED: Action.ACKNOWLEDGE,
    Happening.RECOVERED: Action.RESOLVE,
    Happening.RESOLVED: Action.RESOLVE,
}


def take_notices(config: Configured) -> None:
    _register(config)
    waiting = Notice.objects.filter(taken_at=None).order_by("id")
    if not config.routes and Outlet.objects.exists():
        # The file may be half saved, or missing from this one worker.
        waiting = waiting.filter(at__lt=timezone.now() - KEPT_FOR_NOBODY)
    while waiting.exists():
        with transaction.atomic():
            # A second taker waits here, so notices are queued one at a time and in order.
            if notice := waiting.select_for_update().first():
                for name in _audience(notice, config.routes):
                    _queue(notice, name, config)
                waiting.filter(id=notice.id).update(taken_at=timezone.now())


@transaction.atomic
def tell_fallbacks(notice: Notice, config: Configured) -> None:
    """For an alarm that is not getting through. The lock keeps a recovery from slipping in ahead of it."""
    still_open = Incident.objects.filter(id=notice.incident_id, status=IncidentStatus.OPEN)
    if list(still_open.select_for_update(no_key=True).values_list("id")):
        told, summary = _told(notice), notice.as_summary()
        for name, route in _in_place(notice, config.routes).items():
            if route.is_fallback and route.admits(summary) and name not in told:
                _queue(notice, name, config)


def _register(config: Configured) -> None:
    """A new destination dates from the file's last edit, since no sender may have been running then."""
    if new := config.routes.keys() - set(Outlet.objects.values_list("name", flat=True)):
        now = timezone.now()
        edited = datetime.fromtimestamp(settings.WALKBACK_CONFIG.stat().st_mtime, UTC)
        # Some ways of deploying a file date it 1970.
        since = min(max(edited, now - timedelta(days=1)), now)
        # Rows are made in one order, or two senders that start together can deadlock.
        outlets = [Outlet(name=name, since=since) for name in sorted(new)]
        Outlet.objects.bulk_create(outlets, ignore_conflicts=True)


def _audience(notice: Notice, routes: dict[str, Route]) -> list[str]:
    """Whoever heard of an incident hears the rest of it, however the routing has changed since."""
    is_news = notice.kind in (Happening.OPENED, Happening.REOPENED)
    return sorted(
        _told(notice).union(chosen(_in_place(notice, routes), notice.as_summary()) if is_news else [])
    )


def _told(notice: Notice) -> set[str]:
    return set(Delivery.objects.filter(incident=notice.incident_id).values_list("destination", flat=True))


def _in_place(notice: Notice, routes: dict[str, Route]) -> dict[str, Route]:
    names = set(Outlet.objects.filter(since__lte=notice.at).values_list("name", flat=True))
    return {name: route for name, route in routes.items() if name in names}


def _queue(notice: Notice, name: str, config: Configured) -> None:
    actions = [_ACTIONS[Happening(notice.kind)]]
    if notice.kind == Happening.WOKE and config.pages(name):
        # An acknowledged alert ignores a trigger. Only a new one pages again.
        actions.insert(0, Action.RESOLVE)
    for action in actions:
        delivery = Delivery(destination=name, incident_id=notice.incident_id, notice=notice, action=action)
        if _is_in_a_storm(delivery, config.routes.get(name, Route()).burst):
            delivery.status, delivery.digest = Delivery.Status.FOLDED, _next_digest(name)
        delivery.save()


def _is_in_a_storm(delivery: Delivery, burst: int) -> bool:
    """Whether to fold it into a digest: an alarm over the burst limit, or a follow-up to such an alarm."""
    alarms = Delivery.objects.filter(destination=delivery.destination, action=Action.TRIGGER)
    if delivery.action == Action.TRIGGER:
        return alarms.filter(digest=None, queued_at__gt=timezone.now() - STORM_WINDOW).count() >= burst
    last = alarms.filter(incident=delivery.incident_id).order_by("id").last()
    return bool(last and last.digest_id)


def _next_digest(name: str) -> Delivery:
    digests = Delivery.objects.filter(destination=name, incident=None).order_by("id")
    # Locked, so that a sender cannot begin on it before this addition is committed.
    last = digests.select_for_update().last()
    if last and last.status == Delivery.Status.PENDING and not last.attempts:
        return last
    soonest = timezone.now() + GATHERING
    due_at = max(soonest, last.due_at + STORM_WINDOW) if last else soonest
    return Delivery.objects.create(destination=name, due_at=due_at)
