"""Deletes expired rows, a few rows to a transaction. Snapshots, their graphs and incidents stay."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from graph.core.durations import parse_duration
from graph.models import Build, Check, Load, NodeVersion, Span
from graph.models.probes import KeptReplay, ProbeQuery, ProbeRun, ProposedRepair, Settlement
from graph.models.readings import TableProfile, TileReading, WatchRun
from graph.models.runs import Run
from ingest.common import config
from ingest.common.lock import Busy, writer_lock
from ingest.models import Analysis, Batch, Job
from ingest.models.events import LineageHistory, StoredRunAggregate, StoredRunLineage
from ingest.openlineage.lineage_versions import decode_versions
from ingest.store.builds import UPGRADE_LOCK
from lineage_web.models import AuditEntry, Review

ROWS_PER_TRANSACTION = 500
# No question, probe or ingest runs for longer.
IN_USE = timedelta(days=1)
# They can hold the rows of a lookup, and serve only the weeks that are still watched.
PROFILES_KEPT = timedelta(days=60)

Days = int | str | None
"""A number of days, or a duration such as `2w`."""
Rows = QuerySet[Any]


class Policy(msgspec.Struct, forbid_unknown_fields=True):
    """None keeps for ever. That is the default for what cannot be made again and may be asked for."""

    state_days: Days = None
    audit_days: Days = None
    probe_days: Days = 365
    watch_days: Days = 400
    job_days: Days = 90
    review_days: Days = 90
    cache_days: Days = 90

    def __post_init__(self) -> None:
        for setting in self.__struct_fields__:
            self.kept_for(setting)

    def kept_for(self, setting: str) -> timedelta | None:
        if (value := getattr(self, setting)) is None:
            return None
        duration = parse_duration(f"{value}d" if str(value).isdecimal() else str(value))
        # `6m` is minutes. Meant as months, it would delete nearly everything.
        if duration is None or duration < timedelta(days=1):
            raise ValueError(f"{setting} must be a day or more, such as 30 or 2w")
        return duration


@dataclass
class Expired:
    name: str
    rows: Rows
    locks: tuple[str, ...] = ()
    """Held by whatever could bring these rows back into use."""
    delete: Callable[[Rows], object] = QuerySet.delete


def prune(dry_run: bool = False, wait: bool = False) -> dict[str, int]:
    """Gives the rows deleted, by kind. Without `wait`, rows that an ingest has locked are left."""
    pruned: Counter[str] = Counter()
    for expired in _expired(config.section("retention", Policy), timezone.now()):
        if dry_run:
            pruned[expired.name] += expired.rows.count()
            continue
        with suppress(Busy):
            for count in _delete(expired, wait):
                pruned[expired.name] += count
    return dict(+pruned)


def _delete(expired: Expired, wait: bool) -> Iterator[int]:
    left = expired.rows.order_by("pk").values_list("pk", flat=True)
    remaining = left
    while keys := list(remaining[:ROWS_PER_TRANSACTION]):
        with ExitStack() as held:
            for name in expired.locks:
                held.enter_context(writer_lock(name, wait))
            held.enter_context(transaction.atomic())
            still = list(left.filter(pk__in=keys))
            expired.delete(expired.rows.model._default_manager.filter(pk__in=still))
        yield len(still)
        remaining = left.filter(pk__gt=keys[-1])


def _expired(policy: Policy, now: datetime) -> Iterator[Expired]:
    if kept := policy.kept_for("state_days"):
        yield from _state(now - kept)
    for name, model, field, setting in (
        ("audit entries", AuditEntry, "at", "audit_days"),
        ("probe records", ProbeQuery, "asked_at", "probe_days"),
        ("probe records", ProbeRun, "finished_at", "probe_days"),
        ("probe records", KeptReplay, "at", "probe_days"),
        ("probe records", ProposedRepair, "at", "probe_days"),
        ("probe records", Settlement, "at", "probe_days"),
        ("recorded values", TileReading, "seen_at", "watch_days"),
        ("recorded values", TableProfile, "seen_at", "watch_days"),
        ("recorded values", WatchRun, "at", "watch_days"),
        ("jobs", Job, "finished_at", "job_days"),
        ("changes under review", Review, "published_at", "review_days"),
        ("cached analyses", Analysis, "created_at", "cache_days"),
    ):
        if kept := policy.kept_for(setting):
            yield Expired(name, model._default_manager.filter(**{f"{field}__lt": now - kept}))
    yield Expired("recorded values", TableProfile.objects.filter(seen_at__lt=now - PROFILES_KEPT))
    yield Expired("sessions", Session.objects.filter(expire_date__lt=now))
    yield Expired("abandoned batches", Batch.objects.filter(created_at__lt=now - IN_USE))
    # A span that a build replaced serves only the questions that began before that build.
    settled = Build.objects.filter(created_at__lt=now - IN_USE).aggregate(last=Max("number"))["last"] or 0
    yield Expired("superseded spans", Span.objects.filter(removed_in__lte=settled))
    unseen = NodeVersion.objects.filter(~Exists(Span.objects.filter(version=OuterRef("pk"))))
    yield Expired("orphaned versions", unseen, locks=(UPGRADE_LOCK, "walkback"))


def _state(before: datetime) -> Iterator[Expired]:
    """The last of each kind stays, or a table that stopped loading long ago would no longer look stale."""
    for name, model, kind in (("checks", Check, ("name", "column")), ("loads", Load, ("status",))):
        same = {field: OuterRef(field) for field in ("dataset", *kind)}
        later = model.objects.filter(**same, period_end__gt=OuterRef("period_end"))
        yield Expired(name, model.objects.filter(Exists(later), period_end__lt=before))
    reported = (~Exists(model.objects.filter(run=OuterRef("pk"))) for model in (Check, Load))
    runs = Run.objects.filter(*reported, period_end__lt=before, begun_at__lt=before)
    yield Expired("runs", runs, ("events",), _delete_runs)


def _delete_runs(runs: Rows) -> None:
    """A run at which lineage changed keeps its events: the graph's history is derived from those."""
    keys = set(runs.values_list("key", flat=True))
    reported = StoredRunLineage.objects.filter(run__in=keys)
    histories = LineageHistory.objects.filter(id__in=reported.values("history")).values_list("id", "versions")
    changes = {(id, version.at) for id, encoded in histories for version in decode_versions(bytes(encoded))}
    keys -= {
        run for run, history, at in reported.values_list("run", "history", "at") if (history, at) in changes
    }
    StoredRunLineage.objects.filter(run__in=keys).delete()
    StoredRunAggregate.objects.filter(key__in=keys).delete()
    runs.delete()
