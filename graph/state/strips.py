"""A node's checks and loads, day by day around a period."""

from datetime import timedelta

from django.utils import timezone

from graph.core.facts import CheckStatus
from graph.core.periods import Period, day_period
from graph.core.results import EvidenceKind, Health, Strip, StripCell
from graph.project.specs import NodeSpec
from graph.state.check_kinds import label
from graph.state.checks import series_of
from graph.state.findings import UNBUILT, Grade
from graph.state.loads import Slot, read_loads, slots_of
from graph.state.records import CheckRecord, Records

DAYS = 21
DAYS_AFTER = 6
_HEALTH = {
    CheckStatus.FAIL: Health.FAILED,
    CheckStatus.ERROR: Health.WARN,
    CheckStatus.WARN: Health.WARN,
    CheckStatus.PASS: Health.OK,
}


def strips_of(spec: NodeSpec, records: Records, period: Period) -> list[Strip]:
    zone = timezone.get_default_timezone()
    own = (period.end - timedelta(seconds=1)).astimezone(zone).date()
    recorded = [
        each[-1].period_start.astimezone(zone).date() for each in (records.checks, records.loads) if each
    ]
    last = min(max([own, *recorded]), own + timedelta(days=DAYS_AFTER))
    days = [day_period(last - timedelta(days=back), zone) for back in reversed(range(DAYS))]
    strips = [
        Strip(label(name, column).strip('"'), EvidenceKind.CHECK, [_check_cell(series, day) for day in days])
        for (name, column), series in sorted(series_of(records.checks).items())
    ]
    if slots := slots_of(records.loads, spec):
        strips.append(Strip("loads", EvidenceKind.LOAD, [_load_cell(slots, day, spec) for day in days]))
    return strips


def _check_cell(series: list[CheckRecord], day: Period) -> StripCell:
    results = [each for each in series if day.overlaps(each.period_start, each.period_end)]
    if not results:
        return StripCell(day.label, Health.UNKNOWN, "not run")
    worst = min(results, key=lambda each: list(_HEALTH).index(CheckStatus(each.status)))
    text = f"{worst.status}: {worst.value}" if worst.value else worst.status
    return StripCell(day.label, _HEALTH[CheckStatus(worst.status)], text)


def _load_cell(slots: list[Slot], day: Period, spec: NodeSpec) -> StripCell:
    report = read_loads(slots, day, spec)
    if any(finding.signal in UNBUILT for finding in report.findings):
        status = Health.FAILED
    elif not any(day.overlaps(slot.start, slot.end) for slot in slots):
        return StripCell(day.label, Health.UNKNOWN, "no load on record")
    else:
        status = Health.WARN if any(each.grade >= Grade.WARNING for each in report.findings) else Health.OK
    return StripCell(day.label, status, report.freshness)
