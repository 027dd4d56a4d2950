"""Rows did not say in which zone their days begin, and the setting may have changed since. Their periods tell."""

import zlib
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.db import migrations
from django.db.models import F

Period = tuple[datetime, datetime]


def is_days(period: Period, name: str) -> bool:
    zone = ZoneInfo(name)
    midnights = (datetime.combine(each.astimezone(zone).date(), time(), zone) for each in period)
    return tuple(each.astimezone(UTC) for each in midnights) == period


def middle(period: Period) -> date:
    return (period[0] + timedelta(hours=13)).date()


def zones_of(periods: set[Period]) -> list[str]:
    """The zones in which these are days: the setting's and UTC first, then the fewest others."""
    zones = [name for name in (settings.TIME_ZONE, "UTC") if any(is_days(each, name) for each in periods)]
    known = {each for each in periods if any(is_days(each, name) for name in zones)}
    # 24 hours that were given as FROM..TO lie beside days, and days of an earlier zone before them.
    dates = set(map(middle, known))
    left = {each for each in periods - known if each[1] - each[0] >= timedelta(hours=23) and middle(each) not in dates}
    while left:
        sample = sorted(left)[:: len(left) // 50 + 1]

        def fit(name: str) -> tuple[int, bool]:
            # Zones a whole day apart share their midnights. Few people live beyond these.
            hours = (sample[0][0].astimezone(ZoneInfo(name)).utcoffset() or timedelta()) / timedelta(hours=1)
            return sum(is_days(each, name) for each in sample), -10 <= hours <= 13

        best = max(sorted(each for each in available_timezones() if "/" in each), key=fit)
        if not fit(best)[0]:
            break
        zones.append(best)
        left = {each for each in left if not is_days(each, best)}
    return zones or [settings.TIME_ZONE]


def stated_periods(apps: Any) -> set[Period]:
    """Those that a run's events gave as instants, which say nothing of the setting."""
    stories = apps.get_model("ingest", "Story").objects.values_list("key", "body").iterator()
    keys = {key for key, body in stories if b"\xa7nominal" in zlib.decompress(body)}
    runs = apps.get_model("graph", "Run").objects.values_list("key", "period_start", "period_end").iterator()
    return {(start, end) for key, start, end in runs if key in keys}


def record_zones(apps: Any, editor: object) -> None:
    Check, Load, Run, Failure = tables = [apps.get_model("graph", name) for name in ("Check", "Load", "Run", "Failure")]

    def periods(rows: Any) -> set[Period]:
        return set(rows.values_list("period_start", "period_end").distinct())

    of_files = periods(Check.objects.filter(run=None)) | periods(Load.objects.filter(run=None))
    zones = zones_of(of_files | (periods(Run.objects) - stated_periods(apps)))
    every = set().union(*(periods(table.objects) for table in tables))
    days = {each: found[0] for each in every if (found := [name for name in zones if is_days(each, name)])}
    usual = max(zones, key=Counter(days.values()).__getitem__)
    apps.get_model("graph", "Incident").objects.update(zone=usual)
    for table in tables:
        table.objects.update(zone=usual)
        for (start, end), zone in days.items():
            if zone != usual:
                table.objects.filter(period_start=start, period_end=end).update(zone=zone)
    for table in (Check, Load):
        table.objects.exclude(run=None).update(marks="")
    # A load that gave no time was stored with its period's end.
    untimed = Load.objects.filter(run=None, loaded_at=F("period_end")).exclude(status="success")
    untimed.update(timed=False)


class Migration(migrations.Migration):
    dependencies = [("graph", "0010_zones_and_reruns"), ("ingest", "0002_events")]

    operations = [migrations.RunPython(record_zones, migrations.RunPython.noop)]
