"""A status reply as a check on the connector."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from graph.core.facts import CheckFact, CheckStatus
from graph.core.names import Kind, prefixed
from graph.core.periods import day_period
from ingest.readers.shared.loose_json import mapping, records, text
from ingest.readers.shared.reading import Options

CHECK = "connector state"

_CAUSE_LENGTH = 400
_HIDDEN = "***"
_ADDRESS = re.compile(r"\S*(?:://|jdbc:)\S*")
_AFTER_A_SECRET = re.compile(
    r"((?:passw|pwd|secret|token|credential|key)[\w.]*[\"']?\s*[=:]).*", re.IGNORECASE
)


def state_check(name: str, status: dict[str, Any], secrets: Iterable[str], options: Options) -> CheckFact:
    """A connector can be RUNNING while a task is not, so the worst of them counts."""
    tasks = records(status.get("tasks"))
    parts = [("The connector", mapping(status.get("connector")))]
    parts += [(f"Task {text(task.get('id'))} of {len(tasks)}", task) for task in tasks]
    idle = [
        (who, state, part) for who, part in parts if (state := text(part.get("state")).upper()) != "RUNNING"
    ]
    today = (options.at or datetime.now(UTC)).astimezone(options.time_zone)
    first = today
    if idle:
        who, state, part = min(idle, key=lambda each: each[1] != "FAILED")
        result = CheckStatus.FAIL if state in ("FAILED", "PAUSED", "STOPPED") else CheckStatus.WARN
        cause = _cause(text(part.get("trace")), secrets)
        message = f"{who} was {state or 'in no known state'} on {today:%Y-%m-%d}{cause and f': {cause}'}"
        # A reply does not say since when, so it also speaks of the day whose numbers are being looked at.
        first = min(today, today - options.lag)
    elif tasks:
        result, state, message = CheckStatus.PASS, "RUNNING", ""
    else:
        result, state, message = CheckStatus.WARN, "RUNNING", "It has no task, so it moves no data"
    return CheckFact(
        dataset=prefixed(Kind.CONNECTOR, name),
        period_start=day_period(first.date(), options.time_zone).start,
        period_end=day_period(today.date(), options.time_zone).end,
        check=CHECK,
        status=result,
        value=state,
        message=message,
    )


def _cause(trace: str, secrets: Iterable[str]) -> str:
    """The innermost exception. Drivers put connection strings and settings into these."""
    for secret in sorted(secrets, key=len, reverse=True):
        trace = trace.replace(secret, _HIDDEN)
    line = trace.rpartition("Caused by: ")[2].partition("\n")[0][:_CAUSE_LENGTH]
    return _AFTER_A_SECRET.sub(rf"\1{_HIDDEN}", _ADDRESS.sub(_HIDDEN, line)).strip()
