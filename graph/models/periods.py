"""Rows that describe a period. A stored day stays that day when the installation's time zone changes."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from graph.core.periods import Period, day_period, is_whole_days
from graph.models.plain_rows import plain_values

# Between the first zone to begin a day and the last.
FURTHEST_ZONES = timedelta(hours=26)
_HOUR = timedelta(hours=1)


def zone_field() -> "models.TextField[str, str]":
    return models.TextField(db_default="", default=timezone.get_default_timezone_name)


class Zoned(models.Model):
    """Rows keep the zone that they were stored in, since processes that share a database may differ.

    An instance is loaded in today's zone. For plain values use `local_values`.
    """

    period_start: Any
    period_end: Any
    zone = zone_field()

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, *arguments: Any, **options: Any) -> Self:
        row = super().from_db(*arguments, **options)
        if "zone" in vars(row):
            _localize(vars(row))
        return row


def local_values(rows: models.QuerySet[Any], *fields: str) -> Iterator[Sequence[Any]]:
    """As `values_list`, in today's zone. The fields include both ends of the period."""
    flags = [name for name in ("naive_period", "naive_time") if hasattr(rows.model, name)]
    names = [*fields, *flags, "zone"]
    here = timezone.get_default_timezone_name()
    for row in plain_values(rows, *names):
        if row[-1] == here:
            yield row[: len(fields)]
        else:
            values = _localize(dict(zip(names, row, strict=True)))
            yield [values[name] for name in fields]


def overlapping(rows: models.QuerySet[Any], period: Period) -> models.QuerySet[Any]:
    """The rows whose period, read in today's zone, overlaps this one."""
    here = models.Q(zone=timezone.get_default_timezone_name())
    inside = models.Q(period_start__lt=period.end, period_end__gt=period.start)
    near = rows.filter(
        period_start__lt=period.end + FURTHEST_ZONES, period_end__gt=period.start - FURTHEST_ZONES
    )
    others = local_values(near.exclude(here), "pk", "period_start", "period_end")
    keys = [key for key, start, end in others if period.overlaps(start, end)]
    return near.filter(here & inside | models.Q(pk__in=keys))


def local_period(start: datetime, end: datetime, zone: str, naive: bool = False) -> tuple[datetime, datetime]:
    """Days keep their dates, and so do hours that were written with no zone. Other hours are instants."""
    if is_whole_days(start, end, ZoneInfo(zone)):
        dates = (each.astimezone(ZoneInfo(zone)).date() for each in (start, end))
        first, after = (day_period(each, timezone.get_default_timezone()) for each in dates)
        return first.start, after.start
    return (local_time(start, zone), local_time(end - _HOUR, zone) + _HOUR) if naive else (start, end)


def local_time(moment: datetime, zone: str) -> datetime:
    """The same wall-clock time, moved from that zone to the installation's."""
    return moment.astimezone(ZoneInfo(zone)).replace(tzinfo=timezone.get_default_timezone()).astimezone(UTC)


def _localize(row: dict[str, Any]) -> dict[str, Any]:
    zone, row["zone"] = row["zone"], timezone.get_default_timezone_name()
    if zone and zone != row["zone"]:
        period = local_period(row["period_start"], row["period_end"], zone, row.get("naive_period", False))
        row["period_start"], row["period_end"] = period
        for name in ("checked_at", "loaded_at"):
            if row.get(name) and row.get("naive_time"):
                row[name] = local_time(row[name], zone)
    return row
