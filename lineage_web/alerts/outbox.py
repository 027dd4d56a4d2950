"""Claims the next delivery for a destination, and records what came of it."""

import logging
import random
import uuid
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from graph.incidents.results import IncidentStatus
from graph.models.incidents import Incident
from lineage_web.alerts import message
from lineage_web.alerts.destination import Undelivered
from lineage_web.alerts.kinds import Configured
from lineage_web.alerts.message import Action, Message
from lineage_web.alerts.queueing import tell_fallbacks
from lineage_web.models.alerts import Delivery, Outlet

Status = Delivery.Status
LEASE = timedelta(seconds=60)
FIRST_RETRY = timedelta(seconds=10)
SLOWEST_RETRY = timedelta(minutes=15)
FALL_BACK_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=1)

logger = logging.getLogger(__name__)


class Claim(NamedTuple):
    holder: uuid.UUID
    delivery: Delivery
    pause: float
    """Seconds to wait before sending."""


def due() -> QuerySet[Delivery]:
    """Deliveries to send now. One waits only for earlier ones of the same incident and destination."""
    pending = Delivery.objects.filter(status=Status.PENDING)
    earlier = pending.filter(
        destination=OuterRef("destination"), incident=OuterRef("incident"), id__lt=OuterRef("id")
    )
    return pending.filter(~Exists(earlier), due_at__lte=timezone.now())


def claim(name: str, config: Configured) -> Claim | None:
    now, holder = timezone.now(), uuid.uuid4()
    free = Outlet.objects.filter(name=name, held_until__lte=now, quiet_until__lte=now + _pace(name, config))
    if not free.exists():
        return None
    with transaction.atomic():
        if not free.update(holder=holder, held_until=now + LEASE):
            return None
        while delivery := due().filter(destination=name).order_by("id").first():
            row = Delivery.objects.filter(id=delivery.id)
            if reason := _why_needless(delivery, config.pages(name)):
                row.update(status=Status.SKIPPED, error=reason)
                continue
            row.update(attempts=F("attempts") + 1)
            pause = (Outlet.objects.get(name=name).quiet_until - now).total_seconds()
            return Claim(holder, row.get(), max(pause, 0))
        Outlet.objects.filter(name=name).update(holder=None, held_until=now)
    return None


def renew(claims: list[Claim]) -> None:
    now = timezone.now()
    ageing = Outlet.objects.filter(
        holder__in=[each.holder for each in claims], held_until__lt=now + LEASE * 0.75
    )
    if ageing.exists():
        ageing.update(held_until=now + LEASE)


def message_of(delivery: Delivery, figures: bool = False) -> Message:
    if delivery.notice:
        return message.about(delivery.notice, Action(delivery.action), delivery.uid.hex, figures)
    incidents = Incident.objects.defer("evidence").filter(id__in=delivery.folded.values("incident"))
    since = Outlet.objects.get(name=delivery.destination).since
    key = f"walkback-storm-{since.timestamp():.6f}"
    return message.digest(list(incidents), _storm_action(delivery.destination), key, delivery.uid.hex)


@transaction.atomic
def settle(claim: Claim, outcome: str | Undelivered, config: Configured) -> None:
    delivery, now = claim.delivery, timezone.now()
    row = Delivery.objects.filter(id=delivery.id)
    quiet = _pace(delivery.destination, config)
    if isinstance(outcome, Undelivered) and not outcome.permanent:
        quiet = timedelta(seconds=outcome.wait) or FIRST_RETRY
    held = Outlet.objects.filter(holder=claim.holder).update(
        holder=None, held_until=now, quiet_until=now + quiet
    )
    if isinstance(outcome, str):
        row.update(status=Status.SENT, sent_at=now, error=outcome)
    elif held:
        logger.warning("Alert %s to %s was not delivered: %s", delivery.id, delivery.destination, outcome)
        is_lost = outcome.permanent or now - delivery.queued_at > GIVE_UP_AFTER
        row.filter(status=Status.PENDING).update(
            status=Status.FAILED if is_lost else Status.PENDING,
            due_at=now + max(quiet, _backoff(delivery.attempts)),
            error=str(outcome),
        )
        is_late = now + quiet - delivery.queued_at > FALL_BACK_AFTER
        if delivery.notice and delivery.action == Action.TRIGGER and (is_lost or is_late):
            tell_fallbacks(delivery.notice, config)


def retry(deliveries: QuerySet[Delivery]) -> int:
    """Makes deliveries that failed, or are waiting after an error, due now."""
    now = timezone.now()
    stuck = deliveries.filter(status__in=[Status.FAILED, Status.PENDING]).exclude(error="")
    with transaction.atomic():
        Outlet.objects.filter(name__in=stuck.values("destination")).update(quiet_until=now)
        stuck.filter(status=Status.FAILED).update(queued_at=now)
        return stuck.update(status=Status.PENDING, due_at=now)


def _why_needless(delivery: Delivery, pages: bool) -> str:
    if not (incident := Incident.objects.defer("evidence").filter(id=delivery.incident_id or 0).first()):
        return ""
    later = Delivery.objects.filter(destination=delivery.destination, incident=incident, id__gt=delivery.id)
    if later.filter(status=Status.SENT).exists():
        return "a later message has been sent"
    if pages and delivery.action == Action.TRIGGER and incident.status != IncidentStatus.OPEN:
        return f"the incident was {incident.status} before anyone was paged"
    return ""


def _storm_action(name: str) -> Action:
    """A pager has one alert for all the incidents that it was not paged for, until the last is resolved."""
    alarms = Delivery.objects.filter(
        destination=name, action=Action.TRIGGER, incident__isnull=False, incident__resolved_at=None
    )
    rows = alarms.order_by("id").values_list("incident", "digest", "incident__status")
    latest = {incident: status if digest else None for incident, digest, status in rows}
    statuses = set(filter(None, latest.values()))
    if IncidentStatus.OPEN in statuses:
        return Action.TRIGGER
    return Action.ACKNOWLEDGE if statuses else Action.RESOLVE


def _pace(name: str, config: Configured) -> timedelta:
    return timedelta(seconds=config.usable[name].pace_seconds if name in config.usable else 0)


def _backoff(attempts: int) -> timedelta:
    return min(FIRST_RETRY * 2 ** min(attempts - 1, 10), SLOWEST_RETRY) * random.uniform(1, 1.2)
