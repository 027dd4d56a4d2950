"""Rows that were edited or removed in place, in a source or a lookup, as `walkback watch` saw it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta

import msgspec
from django.utils import timezone

from graph.core.chunks import chunks
from graph.core.local_time import when
from graph.core.periods import Period
from graph.core.words import counted, listed
from graph.lookup.renames import Renames
from graph.lookup.stored_graph import StoredGraph
from graph.models.readings import TableProfile
from graph.state.findings import AnomalyCode, Finding, Grade, Signal

NEW_FOR = timedelta(days=3)
"""As for an edit to SQL: one of Friday evening shows on Monday."""
_ROUTINE_WITHIN = timedelta(days=28)
_ROUTINE_DAYS = 4


class Alteration(msgspec.Struct, frozen=True):
    """It holds none of the table's values, since everyone who can read sees it."""

    after: datetime
    """When the table was last seen without it."""
    edited: int = 0
    removed: int = 0
    """Both are zero where only a checksum shows it."""
    columns: tuple[str, ...] = ()
    """Those that were edited, if that is all that happened."""
    days: tuple[date, ...] = ()
    """Of the rows, where they have dates."""

    def in_words(self, seen_at: datetime | None = None) -> str:
        edited = f"edited in {listed(self.columns)}" if self.columns else "edited"
        parts = [
            f"{counted(count, 'row')} {'was' if count == 1 else 'were'} {done}"
            for count, done in ((self.edited, edited), (self.removed, "removed"))
            if count
        ]
        since = f"between {when(self.after)} and {when(seen_at)}" if seen_at else f"since {when(self.after)}"
        return f"{' and '.join(parts) or 'Rows were edited or removed'} {since}."

    def touches(self, first: date, last: date, columns: Collection[str] | None = None) -> bool:
        in_columns = columns is None or not self.columns or not set(self.columns).isdisjoint(columns)
        return in_columns and (not self.days or any(first <= each <= last for each in self.days))


def alteration_in(row: TableProfile) -> Alteration | None:
    return msgspec.convert(row.alteration, Alteration) if row.alteration else None


def profiles_of(graph: StoredGraph, keys: Collection[str], **wanted: object) -> dict[str, list[TableProfile]]:
    """Through renames, the earliest first. A row's `profile` is only loaded on use."""
    rows = TableProfile.objects.filter(**wanted).defer("profile")
    found: dict[str, list[TableProfile]] = defaultdict(list)
    if not rows.exists():
        return found
    known_as = {key: key for key in keys}
    for key, chain in Renames(graph).of(keys).items():
        known_as |= {spec.key: key for each in chain for spec in (each.old, each.new)}
    among = [row for chunk in chunks(known_as) for row in rows.filter(node__in=chunk)]
    for row in sorted(among, key=lambda row: row.pk):
        found[known_as[row.node]].append(row)
    return found


def is_routine(rows: Iterable[TableProfile], day: date) -> bool:
    """Whether its rows change on most days or weeks, as those of a table of customers do."""
    days = {
        row.watched_from for row in rows if row.alteration and abs(row.watched_from - day) < _ROUTINE_WITHIN
    }
    return len(days) >= _ROUTINE_DAYS


def findings_in(
    rows: list[TableProfile], period: Period, columns: Collection[str] | None, until: datetime | None
) -> list[Finding]:
    """The latest that can have moved the period's number. One after it rewrites the past when it is built."""
    if not rows:
        return []
    first, last = (timezone.localdate(each) for each in (period.start, period.end - timedelta(seconds=1)))
    for row in reversed(rows):
        altered = alteration_in(row)
        is_near = first - NEW_FOR <= row.watched_from <= last + _ROUTINE_WITHIN
        if altered and is_near and altered.touches(first, last, columns) and (not until or row.at <= until):
            grade = Grade.FAINT if is_routine(rows, row.watched_from) else Grade.WARNING
            return [
                Finding(
                    AnomalyCode.CHANGED_IN_PLACE, Signal.ODD_VOLUME, grade, times=(altered.after,),
                    detail=altered.in_words(row.at), cites=citation(row), own=True,
                )
            ]  # fmt: skip
    return []


def citation(row: TableProfile) -> str:
    return f"profile:{row.pk}"
