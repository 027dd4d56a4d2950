"""Great Expectations' validation and checkpoint results, from 0.x and 1.x."""

import re
from datetime import date
from typing import Any

from graph.core.digests import digest
from graph.core.facts import CheckFact, CheckStatus
from graph.core.names import Kind, normalize, prefixed
from graph.core.periods import Period, day_period
from ingest.readers.results.report import Report, status_word
from ingest.readers.shared.check_names import check_name, kind_of_check, told_apart
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.loose_json import figure, listed, mapping, records, text, texts, truthy

FORMAT = "Great Expectations results"

_COLUMN_KEYS = ("column", "column_A", "column_B", "column_list")
_LIMIT_KEYS = ("min_value", "max_value", "value", "mostly")
_IS_SQL = re.compile(r"\s*(select|with)\b", re.I)


def recognises(document: Any) -> bool:
    return bool(_validations(document)) or _is_summary(document)


def add(document: Any, report: Report) -> None:
    if _is_summary(document):
        raise BadInput(
            "a checkpoint's summary names no table and no time; "
            "give the validation results instead, as their store or to_json_dict() writes them"
        )
    for validation in _validations(document):
        try:
            _add_validation(validation, report)
        except BadInput as error:
            report.problem(error.message)


def _validations(document: Any) -> list[dict[str, Any]]:
    """One, a list of them, or those inside a checkpoint's result."""
    found = []
    for top in records(listed(document)):
        for each in records(top.get("run_results")) or [top]:
            validation = mapping(each.get("validation_result")) or each
            if any("expectation_config" in result for result in records(validation.get("results"))):
                found.append(validation)
    return found


def _is_summary(document: Any) -> bool:
    described = records(mapping(document).get("validation_results")) or [mapping(document)]
    return any("statistics" in each and "expectations" in each for each in described)


def _add_validation(validation: dict[str, Any], report: Report) -> None:
    meta = mapping(validation.get("meta"))
    batch = mapping(meta.get("batch_spec")) or mapping(meta.get("batch_kwargs"))
    dataset = _dataset(batch)
    if not dataset:
        suite = text(validation.get("suite_name") or meta.get("expectation_suite_name"))
        raise BadInput(f"the suite {suite!r} ran on a dataframe or a query, so its results name no table")
    run_time = mapping(meta.get("run_id")).get("run_time")
    at = report.time(
        meta.get("validation_time"), run_time, mapping(meta.get("batch_markers")).get("ge_load_time")
    )
    period = _partition_day(batch, report) or report.period_of(report.time(run_time) or at)

    results = [each for each in records(validation["results"]) if _type(each)]
    if nameless := len(validation["results"]) - len(results):
        report.problem(f"results that name no expectation are passed over: {nameless}")
    names = told_apart([_identity(result) for result in results])
    for result, name in zip(results, names, strict=True):
        arguments, found, crash = _arguments(result), mapping(result.get("result")), _crash(result)
        report.reading.checks.append(
            CheckFact(
                dataset=dataset,
                period_start=period.start,
                period_end=period.end,
                check=name,
                status=CheckStatus.ERROR if crash else _status(result),
                column=_columns(arguments),
                value=figure(found.get("unexpected_count")) or figure(found.get("observed_value")),
                threshold=", ".join(f"{k} {v}" for k in _LIMIT_KEYS if (v := figure(arguments.get(k)))),
                message=crash or _message(found),
                sql=_sql(arguments, found),
                checked_at=at,
            )
        )


def _dataset(batch: dict[str, Any]) -> str:
    """The asset's name is only a label, and may be that of some other table."""
    if table := text(batch.get("table_name") or batch.get("table")):
        return normalize(f"{text(batch.get('schema_name') or batch.get('schema'))}.{table}")
    path = text(batch.get("path")).partition("?")[0]
    return prefixed(Kind.FILE, path) if path else ""


def _partition_day(batch: dict[str, Any], report: Report) -> Period | None:
    """A batch of one day's rows names its own period."""
    identifiers = mapping(batch.get("batch_identifiers"))
    for parts in (identifiers, *records(identifiers)):
        try:
            day = date(*(int(text(parts.get(key))) for key in ("year", "month", "day")))
            return day_period(day, report.options.time_zone)
        except (ValueError, OverflowError):
            continue
    return None


def _config(result: dict[str, Any]) -> dict[str, Any]:
    return mapping(result.get("expectation_config"))


def _type(result: dict[str, Any]) -> str:
    return text(_config(result).get("type") or _config(result).get("expectation_type"))


def _arguments(result: dict[str, Any]) -> dict[str, Any]:
    return mapping(_config(result).get("kwargs"))


def _columns(arguments: dict[str, Any]) -> str:
    return ",".join(name.strip('"`[]').lower() for name in texts(*map(arguments.get, _COLUMN_KEYS)))


def _identity(result: dict[str, Any]) -> tuple[str, str, str]:
    arguments = _arguments(result)
    name = check_name(kind_of_check(_type(result)), filtered=bool(arguments.get("row_condition")))
    settings = sorted((key, ascii(value)) for key, value in arguments.items() if key != "batch_id")
    return name, _columns(arguments), digest(settings)


def _crash(result: dict[str, Any]) -> str:
    """The details are given once, or once for each metric."""
    info = mapping(result.get("exception_info"))
    raised = [each for each in (info, *records(info)) if truthy(each.get("raised_exception"))]
    return (text(raised[0].get("exception_message")) or "It raised an exception") if raised else ""


def _status(result: dict[str, Any]) -> CheckStatus:
    if result.get("success") is None:
        return CheckStatus.ERROR
    if truthy(result["success"]):
        return CheckStatus.PASS
    mild = status_word(_config(result).get("severity")) in ("warning", "info")
    return CheckStatus.WARN if mild else CheckStatus.FAIL


def _message(found: dict[str, Any]) -> str:
    unexpected, total = figure(found.get("unexpected_count")), figure(found.get("element_count"))
    return f"Unexpected in {unexpected} of {total} rows" if unexpected not in ("", "0") and total else ""


def _sql(arguments: dict[str, Any], found: dict[str, Any]) -> str:
    """For a dataframe, the index query is Python that lists the failing rows."""
    query = text(arguments.get("unexpected_rows_query") or found.get("unexpected_index_query"))
    return query.strip() if _IS_SQL.match(query) else ""
