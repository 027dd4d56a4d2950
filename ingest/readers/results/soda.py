"""Soda Core's scan results."""

import re
import textwrap
from typing import Any, NamedTuple

from graph.core.digests import digest
from graph.core.facts import CheckFact, CheckStatus
from graph.core.names import normalize
from ingest.readers.results.dbt_freshness import age_in_words
from ingest.readers.results.report import Report, status_word
from ingest.readers.shared.check_names import check_name, told_apart
from ingest.readers.shared.loose_json import figure, mapping, number, records, text, texts, truthy

FORMAT = "Soda results"

_STATUSES = {status.value: status for status in CheckStatus}
_CHECK_LINE = re.compile(
    r"(?P<over_time>(?:change|anomaly)\b[^(]*? for )?(?P<metric>failed rows|values in|group \w+|\w+)"
    r"\s*(?:\((?P<columns>[^)]*)\))?\s*(?P<rest>.*)"
)
_KINDS = {"failed rows": "custom_query", "values in": "reference"}
_DEFAULT_NAMES = {"schema check", "failed rows"}
_SCHEMA_FAULTS = {
    "missing_column_names": "missing",
    "present_column_names": "forbidden",
    "column_additions": "added",
    "column_deletions": "dropped",
    "column_type_changes": "of a new type",
    "column_type_mismatches": "of the wrong type",
    "column_index_changes": "moved",
    "column_index_mismatches": "out of place",
}
_OWN_QUERY = re.compile(r"^( *)(?:\w+) query: *[|>]?[-+]?(.*(?:\n(?:\1 .*)?$)*)", re.M)
_CONDITION = re.compile(r"^ *fail condition: *(.+)", re.M)
_FILTER = re.compile(r"\Achecks for .*\[.*\]:|^ *filter:", re.M)
_TRACEBACK = re.compile(r"\ATraceback .*\n(?: .*\n)*")


class _Definition(NamedTuple):
    name: str
    metric: str
    columns: str
    threshold: str


def recognises(document: Any) -> bool:
    scan = mapping(document)
    return "checks" in scan and not scan.keys().isdisjoint(("scanStartTimestamp", "hasFailures"))


def add(scan: dict[str, Any], report: Report) -> None:
    at = report.time(scan.get("scanEndTimestamp"), scan.get("scanStartTimestamp"))
    queries = records(scan.get("queries"))
    broken = [query for query in queries if query.get("exception") and _table(query)]
    checks = [check for check in records(scan.get("checks")) if _usable(check, report)]
    _mention_errors(scan, report, anything_read=bool(checks or broken))
    if not checks and not broken:
        return
    period = report.period_of(report.time(scan.get("dataTimestamp"), scan.get("scanStartTimestamp")) or at)

    def keep(entry: dict[str, Any], **said: Any) -> None:
        report.reading.checks.append(
            CheckFact(
                dataset=_table(entry), period_start=period.start, period_end=period.end, checked_at=at, **said
            )
        )

    definitions = list(map(_definition, checks))
    names = told_apart(
        [
            (each.name, (_table(check), each.columns), digest(text(check.get("definition"))))
            for check, each in zip(checks, definitions, strict=True)
        ]
    )
    for check, definition, name in zip(checks, definitions, names, strict=True):
        value, message = _measured(definition.metric, mapping(check.get("diagnostics")))
        keep(
            check,
            check=name,
            status=_STATUSES[status_word(check["outcome"])],
            column=definition.columns,
            value=value,
            threshold=definition.threshold,
            message=message,
            sql=_sql(check, definition, queries),
        )
    # The checks that needed a broken query are left out of the file.
    for query in broken:
        keep(
            query,
            check="scan",
            status=CheckStatus.ERROR,
            column=text(query.get("column")).lower(),
            message=_TRACEBACK.sub("", text(query["exception"])).strip(),
            sql=text(query.get("sql")).strip(),
        )


def _table(entry: dict[str, Any]) -> str:
    return normalize(text(entry.get("table")))


def _usable(check: dict[str, Any], report: Report) -> bool:
    name, outcome = text(check.get("name")), status_word(check.get("outcome"))
    if not _table(check):
        report.note(f"the check {name!r} is on no table, so it is passed over.")
    elif not outcome:
        report.note(f"the check {name!r} was not evaluated.")
    elif outcome not in _STATUSES:
        report.problem(f"the check {name!r} has the unknown outcome {outcome!r}")
    return bool(_table(check)) and outcome in _STATUSES


def _mention_errors(scan: dict[str, Any], report: Report, anything_read: bool) -> None:
    errors = [log for log in records(scan.get("logs")) if status_word(log.get("level")) == "error"]
    if errors or truthy(scan.get("hasErrors")):
        first = text(errors[0].get("message")).partition("\n")[0][:200] if errors else "none is in its log"
        report.problem(f"the scan had errors, so some of its checks may not have run: {first}")
    elif not anything_read:
        report.note("the scan holds no results.")


def _definition(check: dict[str, Any]) -> _Definition:
    """`type` is always "generic" and `name` may be anything, so the kind comes from the SodaCL."""
    written, given = text(check.get("definition")), text(check.get("name")).strip()
    lines = [line.strip() for line in written.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("checks for ", "checks:", "for each "))]
    line = re.sub(r"^\W+", "", lines[0] if lines else given).removesuffix(":")[:1000]
    parts = _CHECK_LINE.match(line)
    if not parts:
        return _Definition(given or "check", "", text(check.get("column")).lower(), "")
    metric = parts["metric"]
    kind = _KINDS.get(metric, metric) + ("_change" if parts["over_time"] else "")
    kind += "_difference" if parts["rest"].startswith("same as") else ""
    custom = "" if given == line or given.lower() in _DEFAULT_NAMES else given
    listed = (parts["columns"] or "").split(",") if metric.startswith(("duplicate", "values in")) else []
    columns = texts([name.strip(' "`[]').lower() for name in listed]) or texts(check.get("column"))
    levels = [each for each in lines if each.startswith(("warn: when", "fail: when"))]
    return _Definition(
        check_name(kind, custom, filtered=bool(_FILTER.search(written))),
        metric,
        ",".join(columns).lower(),
        parts["rest"] or ", ".join(levels),
    )


def _measured(metric: str, diagnostics: dict[str, Any]) -> tuple[str, str]:
    """The value and a message. The blocks, which can hold rows, are never read."""
    value = number(diagnostics.get("value"))
    if metric == "freshness" and value is not None:
        return figure(round(value / 1000)), age_in_words(value / 1000)
    faults = [
        f"{', '.join(names)} {what}"
        for key, what in _SCHEMA_FAULTS.items()
        if (names := texts(list(mapping(diagnostics.get(key))) or diagnostics.get(key)))
    ]
    return figure(value), f"Columns: {'; '.join(faults)}" if faults else ""


def _sql(check: dict[str, Any], definition: _Definition, queries: list[dict[str, Any]]) -> str:
    """The query for its failing rows, else its own, else the one that measured the whole table."""
    written = text(check.get("definition"))
    if own := _OWN_QUERY.search(written):
        return textwrap.dedent(own[2]).strip()
    on_table = {
        text(q.get("name")): text(q.get("sql")).strip() for q in queries if _table(q) == _table(check)
    }
    for block in records(mapping(check.get("diagnostics")).get("blocks")):
        if sql := on_table.get(text(block.get("failingRowsQueryName"))):
            return sql
    if condition := _CONDITION.search(written):
        fitting = [sql for name, sql in on_table.items() if "failed_rows" in name and condition[1] in sql]
    elif definition.metric.startswith(("duplicate", "values in", "schema")):
        mark = "reference" if definition.metric == "values in" else definition.metric.partition("_")[0]
        fitting = [
            sql
            for name, sql in on_table.items()
            if f".{mark}" in name and definition.columns in name.lower() and not name.endswith("_sql")
        ]
    else:
        fitting = [sql for name, sql in on_table.items() if ".aggregation[" in name]
    return fitting[0] if len(fitting) == 1 else ""
