"""dbt's sources.json. A source that is absent from it was not checked, so it gets no result."""

from datetime import timedelta
from typing import Any

from graph.core.facts import CheckFact, CheckStatus
from graph.core.words import duration
from ingest.readers.results.dbt_runs import is_artifact, results_in, run_of
from ingest.readers.results.report import Report, status_word
from ingest.readers.shared.loose_json import figure, mapping, number, text

FORMAT = "dbt source freshness results"

# Here `error` is stale data, and only `runtime error` a query that did not run.
_STATUSES = {
    "pass": CheckStatus.PASS,
    "warn": CheckStatus.WARN,
    "error": CheckStatus.FAIL,
    "runtime error": CheckStatus.ERROR,
    "runtimeerror": CheckStatus.ERROR,
}
# dbt gives an empty table the year 1 as its newest row.
_NEVER = timedelta(days=365 * 1000).total_seconds()


def recognises(document: Any) -> bool:
    return is_artifact(document, "sources")


def add(document: dict[str, Any], report: Report) -> None:
    results = results_in(document, report)
    if not results:
        return
    report.reading.dbt = run_of(document, [], report)
    written = report.time(document["metadata"].get("generated_at"))
    times = [report.time(result.get("snapshotted_at")) or written for result in results]
    period = report.period_of(min(filter(None, times), default=None))
    for result, at in zip(results, times, strict=True):
        id, status = text(result["unique_id"]), status_word(result.get("status"))
        if status not in _STATUSES:
            report.problem(f"{id} has the unknown status {status!r}")
            continue
        age = number(result.get("max_loaded_at_time_ago_in_s"))
        report.reading.checks.append(
            CheckFact(
                dataset=id,
                period_start=period.start,
                period_end=period.end,
                check="freshness",
                status=_STATUSES[status],
                value="" if age is None or age > _NEVER else figure(round(age)),
                threshold=_threshold(mapping(result.get("criteria"))),
                message=text(result.get("error")) or age_in_words(age),
                checked_at=at,
            )
        )


def age_in_words(seconds: float | None) -> str:
    if seconds is None or seconds < 0:
        return ""
    if seconds > _NEVER:
        return "It has no row with a time"
    return f"The newest row was {duration(timedelta(seconds=seconds))} old"


def _threshold(criteria: dict[str, Any]) -> str:
    limits = {level: mapping(criteria.get(f"{level}_after")) for level in ("warn", "error")}
    return ", ".join(
        f"{level} after {count} {text(limit.get('period')).lower()}{'' if count == '1' else 's'}"
        for level, limit in limits.items()
        if (count := figure(limit.get("count")))
    )
