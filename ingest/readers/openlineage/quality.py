"""Assertions, tests and metrics. Only numbers are kept as values: anything else may be a row's own."""

from typing import Any

from graph.core.digests import digest
from graph.core.facts import CheckStatus
from ingest.readers.openlineage.lineage import column_named
from ingest.readers.shared.check_names import check_name, kind_of_check, told_apart
from ingest.readers.shared.events import Assertion, Measure
from ingest.readers.shared.loose_json import figure, mapping, records, text, truthy

_COLUMN_METRICS = {
    "nullCount": "null_count",
    "distinctCount": "distinct_count",
    "sum": "sum",
    "min": "min",
    "max": "max",
}
_TEST_STATUSES = {"pass": CheckStatus.PASS, "warn": CheckStatus.WARN, "error": CheckStatus.ERROR}


def assertions(facet: dict[str, Any]) -> tuple[Assertion, ...]:
    judged = [
        (each, status)
        for each in records(facet.get("assertions") or facet.get("tests"))
        if (status := _status(each))
    ]
    names = told_apart(
        [
            (_name(each), column_named(each.get("column")), digest(repr(each.get("params"))))
            for each, _ in judged
        ]
    )
    found = [
        Assertion(
            name,
            status,
            column_named(each.get("column")),
            figure(each.get("actual")),
            figure(each.get("expected")),
            text(each.get("content")) if text(each.get("contentType")).lower() == "sql" else "",
        )
        for name, (each, status) in zip(names, judged, strict=True)
    ]
    # Of two that cannot be told apart, a pass must not hide a failure.
    found.sort(key=lambda each: each.status != CheckStatus.PASS)
    return tuple({(each.check, each.column): each for each in found}.values())


def _status(result: dict[str, Any]) -> CheckStatus | None:
    word = text(result.get("status")).lower()
    if result.get("success") is not None:
        word = "pass" if truthy(result["success"]) else "fail"
    if word == "fail":
        return (
            CheckStatus.WARN if text(result.get("severity")).lower().startswith("warn") else CheckStatus.FAIL
        )
    return _TEST_STATUSES.get(word)


def _name(result: dict[str, Any]) -> str:
    custom = text(result.get("name"))[:200]
    if custom.startswith("test.") and custom.count(".") > 1:
        custom = custom.split(".")[2]
    kind = kind_of_check(text(result.get("assertion") or result.get("type"))[:200])
    if kind in ("", "singular"):
        return custom or "assertion"
    column = column_named(result.get("column"))
    says_no_more = kind in ("not_null", "unique") and kind in custom and custom.lower().endswith(column)
    return check_name(kind, "" if column and says_no_more else custom)


def measures(facet: dict[str, Any]) -> tuple[Measure, ...]:
    found = [Measure("row_count", "", figure(facet.get("rowCount")))]
    for column, metrics in mapping(facet.get("columnMetrics")).items():
        values = {name: mapping(metrics).get(key) for key, name in _COLUMN_METRICS.items()}
        values["median"] = mapping(mapping(metrics).get("quantiles")).get("0.5")
        found += [Measure(name, column_named(column), figure(value)) for name, value in values.items()]
    return tuple(each for each in found if each.value)
