"""A hop's checks for the period, and which of them are news."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from django.utils.timezone import get_default_timezone

from graph.core.facts import CheckStatus
from graph.core.periods import Period, label_of
from graph.core.results import CheckResult
from graph.project.specs import NodeSpec
from graph.state.baselines import Deviation, deviation_from
from graph.state.check_kinds import SIGNALS, check_id
from graph.state.findings import AnomalyCode, Finding, Grade, Signal
from graph.state.records import CheckRecord

_GRADES = {CheckStatus.FAIL: Grade.FAILURE, CheckStatus.WARN: Grade.WARNING, CheckStatus.ERROR: Grade.FAINT}
_ANOMALIES = {
    CheckStatus.FAIL: AnomalyCode.CHECK_FAILED,
    CheckStatus.WARN: AnomalyCode.CHECK_WARNED,
    CheckStatus.ERROR: AnomalyCode.CHECK_ERRORED,
}
_KEY_NAME = re.compile(r"(^|_)(id|key|pk|sk|uuid)$")
OUT_OF_LINE_SIGMAS = 5
IN_LINE_SIGMAS = 3
# A check that failed in more than this share of the periods before is chronic.
CHRONIC_SHARE = 0.15
LONGEST_INCIDENT = 7
# A measure that stays within this multiple of the usual has not moved, however steady it was.
LEAST_MOVE = 1.18
# A count of faults must pass its earlier peak by this multiple.
ABOVE_THE_PEAK = 1.3


def series_of(records: Sequence[CheckRecord]) -> dict[tuple[str, str], list[CheckRecord]]:
    """Each check's last result for each period: a rerun supersedes the run before."""
    latest: dict[tuple[object, ...], CheckRecord] = {}
    for record in records:
        run = (record.name, record.column, record.period_start, record.period_end)
        if record.status == CheckStatus.PASS and run in latest and latest[run].status != CheckStatus.PASS:
            record = record._replace(
                message=f"An earlier run for this period did not pass. {record.message}".strip()
            )
        latest[run] = record
    series = defaultdict(list)
    for record in latest.values():
        series[record.name, record.column].append(record)
    return series


def read_checks(
    records: Sequence[CheckRecord], period: Period, spec: NodeSpec, columns: Collection[str] | None
) -> tuple[list[CheckResult], list[Finding]]:
    """`columns` are those on the path; None where any may be. The findings are of all checks."""
    results, findings = [], []
    for (name, column), series in series_of(records).items():
        current = [each for each in series if period.overlaps(each.period_start, each.period_end)]
        if not current:
            continue
        earlier = [each for each in series if each.period_end <= period.start]
        signal = SIGNALS[current[0].kind]
        on_path = bears_on(column, signal, spec, columns)
        found = [finding for each in current if (finding := _finding(each, earlier, signal))]
        if (
            not earlier
            and len(series) > LONGEST_INCIDENT
            and all(each.status != CheckStatus.PASS for each in series)
        ):
            found = []
        if found:
            worst = max(found, key=lambda each: each.grade)
            findings.append(worst._replace(names=(name,), column=column, cites=check_id(name, column)))
        usual = not any(_is_news(each, current[0].period_start) for each in found)
        for each in [each for each in current if each.status != CheckStatus.PASS] or current[-1:]:
            results.append(_result(each, on_path, chronic=each.status != CheckStatus.PASS and usual))
    results.sort(key=lambda each: (each.status == "pass", not each.on_path, each.chronic, each.check))
    return results, findings


def unrun_checks(records: Sequence[CheckRecord], period: Period) -> Finding | None:
    """A finding for daily checks that did not run, which stands in for a missing load."""
    starts = {each.period_start for each in records}
    if not records or any(period.overlaps(each.period_start, each.period_end) for each in records):
        return None
    if not all(
        any(abs(period.start - timedelta(days=back) - start) <= timedelta(hours=1) for start in starts)
        for back in (2, 7)
    ):
        return None
    return Finding(AnomalyCode.CHECKS_NOT_RUN, Signal.NOT_BUILT, Grade.WARNING)


def bears_on(column: str, signal: Signal, spec: NodeSpec, columns: Collection[str] | None) -> bool:
    named = {each.strip() for each in column.split(",")} - {""}
    if columns is None or not named or not named.isdisjoint(columns):
        return True
    # Freshness checks, and uniqueness checks on a key, are about whole rows.
    is_key = any(named == set(key) for key in spec.keys[:1]) or all(map(_KEY_NAME.search, named))
    return signal == Signal.STALE or (signal == Signal.DUPLICATES and is_key)


def _finding(result: CheckRecord, earlier: list[CheckRecord], signal: Signal) -> Finding | None:
    value = _number(result.value)
    history = [(each.period_start, number) for each in earlier if (number := _number(each.value)) is not None]
    measure = None
    if value is not None and len(history) >= 7:
        whole = signal == Signal.ODD_VOLUME or all(number.is_integer() for _, number in history)
        measure = deviation_from(history, result.period_start, value, counts=whole)
    failure = _failure(result, earlier, signal)
    if failure is None:
        return measure and _drift(result, measure, [number for _, number in history], signal)
    if measure is None or measure.usual <= 0 or result.status == CheckStatus.ERROR:
        return failure
    if abs(measure.sigmas) < IN_LINE_SIGMAS:
        # A fixed threshold trips on a quiet Sunday.
        return failure._replace(grade=Grade.FAINT)
    return failure._replace(signal=_directed(signal, measure.sigmas > 0))


def _failure(result: CheckRecord, earlier: list[CheckRecord], signal: Signal) -> Finding | None:
    status = CheckStatus(result.status)
    if status == CheckStatus.PASS:
        return None

    def as_bad(each: CheckRecord) -> bool:
        return each.status in (status, CheckStatus.FAIL)

    streak = list(takewhile(as_bad, reversed(earlier)))
    before = earlier[: len(earlier) - len(streak)]
    # An earlier incident that lasted some days counts once.
    failures = sum(as_bad(each) and not (n and as_bad(before[n - 1])) for n, each in enumerate(before))
    often = failures > max(2, CHRONIC_SHARE * len(before)) or sum(map(as_bad, before)) > max(
        2, len(before) / 3
    )
    if often or (len(streak) > 1 and not before):
        return None

    is_surprise = failures < 2 and bool(before or not streak)
    finding = Finding(
        _ANOMALIES[status],
        Signal.SCHEMA if status == CheckStatus.ERROR else signal,
        min(_GRADES[status], Grade.FAILURE if is_surprise else Grade.WARNING),
        times=tuple(each.period_start for each in streak[-1:]),
        value=sum(map(as_bad, before)),
        usual=len(before),
        detail=result.message.strip() or (result.value and f"value {result.value}"),
    )
    return finding if _is_news(finding, result.period_start) else finding._replace(grade=Grade.FAINT)


def _is_news(finding: Finding, at: datetime) -> bool:
    """A failure that began within the week, or a clear leap in the value of a check that always fails."""
    if finding.anomaly == AnomalyCode.CHECK_OUT_OF_LINE:
        return finding.grade >= Grade.WARNING
    return all((at - since).days <= LONGEST_INCIDENT for since in finding.times)


def _drift(result: CheckRecord, measure: Deviation, past: list[float], signal: Signal) -> Finding | None:
    """A finding for a value that leapt while its check went on passing, or went on failing."""
    if abs(measure.sigmas) < IN_LINE_SIGMAS or signal in (Signal.STALE, Signal.SCHEMA):
        return None
    if measure.ratio is not None and 1 / LEAST_MOVE < measure.ratio < LEAST_MOVE:
        return None
    counts_faults = signal != Signal.ODD_VOLUME and (
        signal != Signal.ODD_VALUES or measure.usual <= 0 or result.status != "pass"
    )
    slack = 3 if measure.value.is_integer() else 0
    if counts_faults and measure.value < ABOVE_THE_PEAK * max(past[:-2]) + slack:
        return None
    faint = abs(measure.sigmas) < OUT_OF_LINE_SIGMAS or (counts_faults and measure.value < 2 * max(past[:-2]))
    return Finding(
        AnomalyCode.CHECK_OUT_OF_LINE,
        signal if counts_faults else _directed(signal, measure.sigmas > 0),
        Grade.FAINT if faint else Grade.WARNING,
        usual=past[-1] + measure.usual if measure.of_growth else measure.usual,
        detail=result.value,
    )


def _directed(signal: Signal, higher: bool) -> Signal:
    if signal == Signal.ODD_VOLUME:
        return Signal.MORE_ROWS if higher else Signal.FEWER_ROWS
    if signal == Signal.ODD_VALUES:
        return Signal.HIGHER_VALUES if higher else Signal.LOWER_VALUES
    return signal


def _number(text: str) -> float | None:
    try:
        number = float(text.rstrip("%"))
    except ValueError:
        return None
    return number if math.isfinite(number) and abs(number) < 1e100 else None


def _result(record: CheckRecord, on_path: bool, chronic: bool) -> CheckResult:
    return CheckResult(
        check=record.name,
        column=record.column,
        status=CheckStatus(record.status),
        period=label_of(record.period_start, record.period_end, get_default_timezone()),
        value=record.value,
        threshold=record.threshold,
        message=record.message,
        sql=record.sql,
        on_path=on_path,
        chronic=chronic,
        id=check_id(record.name, record.column),
        kind=record.kind,
        filtered=record.filtered,
        measured_only=record.measured_only,
    )
