"""Every change of an incident's status, each in one transaction with its notice."""

from datetime import datetime, timedelta

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from graph.core.local_time import when
from graph.incidents.results import Happening, IncidentStatus
from graph.models.incident_summary import IncidentSummary
from graph.models.incidents import Entry, Incident, Notice

LONGEST_SNOOZE = timedelta(days=30)
OUTSIDE = "outside:"


class BadIncident(Exception):
    pass


class NoSuchIncident(BadIncident):
    pass


def report_trouble(
    name: str,
    title: str,
    detail: str = "",
    since: datetime | None = None,
    owners: tuple[str, ...] = (),
    path: str = "/sources",
) -> Incident:
    """For trouble with no node, under a name such as `feed:metabase`. While it is open, this adds nothing."""
    since = since or timezone.now()
    summary = IncidentSummary(
        title=title, detail=detail, since=since, since_words=when(since), owners=list(owners), path=path
    )
    return unresolved(OUTSIDE + name) or begin(OUTSIDE + name, summary)[0]


def report_recovery(name: str, detail: str = "") -> None:
    """Ends what `report_trouble` began. With nothing open, it costs one query."""
    if incident := unresolved(OUTSIDE + name):
        recover(incident.id, detail)


def unresolved(origin: str) -> Incident | None:
    return Incident.objects.defer("evidence").filter(origin=origin, resolved_at=None).first()


def begin(
    origin: str, summary: IncidentSummary, evidence: object = None, by: str | None = None
) -> tuple[Incident, bool]:
    """The origin's incident, and whether it is new. With no `by`, a rule opens it."""
    with transaction.atomic():
        incident, is_new = Incident.objects.get_or_create(
            origin=origin,
            resolved_at=None,
            defaults={
                "status": IncidentStatus.OPEN,
                "summary": msgspec.to_builtins(summary),
                "evidence": msgspec.to_builtins(evidence),
                "opened_at": timezone.now(),
                "opened_by": by or "",
                "by_rule": by is None,
            },
        )
        if is_new:
            _announce(incident, Happening.OPENED, by or "")
    return incident, is_new


@transaction.atomic
def acknowledge(id: int, by: str, text: str = "") -> None:
    incident = _still_unresolved(id)
    if incident.status != IncidentStatus.ACKNOWLEDGED:
        _move(incident, IncidentStatus.ACKNOWLEDGED, Happening.ACKNOWLEDGED, by, text)


@transaction.atomic
def snooze(id: int, by: str, length: timedelta) -> None:
    if not timedelta() < length <= LONGEST_SNOOZE:
        raise BadIncident(f"A snooze lasts from a minute to {LONGEST_SNOOZE.days} days.")
    until = timezone.now() + length
    _move(
        _still_unresolved(id), IncidentStatus.SNOOZED, Happening.SNOOZED, by, f"Until {when(until)}.", until
    )


def end_snoozes() -> None:
    over = Incident.objects.filter(status=IncidentStatus.SNOOZED, snoozed_until__lte=timezone.now())
    for id in list(over.values_list("id", flat=True)):
        with transaction.atomic():
            if incident := over.select_for_update().filter(id=id).first():
                _move(incident, IncidentStatus.OPEN, Happening.WOKE)


@transaction.atomic
def resolve(id: int, by: str, text: str = "") -> None:
    if not (incident := locked(id)).resolved_at:
        _move(incident, IncidentStatus.RESOLVED, Happening.RESOLVED, by, text)


@transaction.atomic
def recover(id: int, text: str) -> None:
    if not (incident := locked(id)).resolved_at:
        _move(incident, IncidentStatus.RESOLVED, Happening.RECOVERED, text=text)


def reopen(id: int, by: str = "", text: str = "") -> None:
    try:
        with transaction.atomic():
            if (incident := locked(id)).resolved_at:
                _move(incident, IncidentStatus.OPEN, Happening.REOPENED, by, text)
    except IntegrityError:
        raise BadIncident("A later incident with the same origin is open. Carry on in that one.") from None


def locked(id: int) -> Incident:
    return stored(id, Incident.objects.select_for_update().defer("evidence"))


def stored(id: int, among: QuerySet[Incident] | None = None) -> Incident:
    incident = (Incident.objects.all() if among is None else among).filter(id=id).first()
    if incident is None:
        raise NoSuchIncident(f"There is no incident {id}.")
    return incident


def log(incident: Incident, kind: Happening, by: str = "", text: str = "", node: str = "") -> Entry:
    return Entry.objects.create(incident=incident, kind=kind, at=timezone.now(), by=by, text=text, node=node)


def _still_unresolved(id: int) -> Incident:
    incident = locked(id)
    if incident.resolved_at:
        raise BadIncident(f"Incident {id} is resolved. Reopen it first.")
    return incident


def _move(
    incident: Incident,
    status: IncidentStatus,
    kind: Happening,
    by: str = "",
    text: str = "",
    until: datetime | None = None,
) -> None:
    incident.status, incident.snoozed_until = status, until
    incident.resolved_at = timezone.now() if status == IncidentStatus.RESOLVED else None
    incident.save(update_fields=["status", "snoozed_until", "resolved_at"])
    _announce(incident, kind, by, text)


def _announce(incident: Incident, kind: Happening, by: str, text: str = "") -> None:
    at = log(incident, kind, by, text).at
    Notice.objects.create(incident=incident, kind=kind, at=at, by=by, text=text, summary=incident.summary)
