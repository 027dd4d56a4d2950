"""Stored checks and loads as facts, to compare with those that are sent."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone
from msgspec.structs import asdict, replace

from graph import models
from graph.core.facts import CheckFact, LoadFact
from graph.models.periods import FURTHEST_ZONES, local_period, local_time
from ingest.common.cleaning import cleaned
from ingest.store.reruns import Result

Observed = CheckFact | LoadFact

MODELS: dict[type[Observed], type[models.Check | models.Load]] = {
    CheckFact: models.Check,
    LoadFact: models.Load,
}
_ABOUT_SENDING = ("naive_period", "naive_time", "timed")
_TIME = {CheckFact: "checked_at", LoadFact: "loaded_at"}


@dataclass(slots=True)
class Row:
    id: int
    fact: Observed
    """In today's zone."""
    marks: list[str]
    legacy: bool = False
    """Stored before rows had marks, or said which of their times name no zone."""
    changes: dict[str, Any] = field(default_factory=dict)

    def set_marks(self, marks: list[str]) -> None:
        self.marks, self.changes["marks"] = marks, " ".join(marks)


def series_of(fact: Observed) -> Hashable:
    """Within a table, the results that supersede one another."""
    which = (fact.check, fact.column) if isinstance(fact, CheckFact) else fact.partition
    return fact.period_start, fact.period_end, which


def result_of(fact: Observed) -> Result:
    if isinstance(fact, CheckFact):
        details = (fact.value, fact.threshold, fact.message, fact.sql)
        return Result(fact.checked_at, fact.status, details, fact.dataset)
    at = fact.loaded_at if fact.timed else None
    return Result(at, fact.status, (fact.rows, fact.duration_seconds, fact.error), fact.dataset)


def columns(fact: Observed, about_sending: bool = True) -> dict[str, Any]:
    left_out = ("dataset", "file") if about_sending else ("dataset", "file", *_ABOUT_SENDING)
    return {
        _column(name): value.astimezone(UTC) if isinstance(value, datetime) else value
        for name, value in asdict(fact).items()
        if name not in left_out
    }


def stored_rows(sent: Sequence[Observed], datasets: list[str]) -> tuple[list[Row], list[Observed]]:
    """The rows around these facts, as they arrived; and the facts, less any stored for another day."""
    here = timezone.get_default_timezone_name()
    spellings = {(fact.naive_period, fact.naive_time) for fact in sent}
    loosely: dict[Hashable, Observed] | None = None
    rows, runs_elsewhere = [], set()
    for id, zone, marks, fact in _as_stored(sent, datasets):
        row = Row(id, _local(fact, zone), (marks or "").split(), legacy=marks is None)
        if zone != here and (at := result_of(fact).at):
            runs_elsewhere |= {_run(fact, at), _run(fact, local_time(at, zone or here))}
        if row.legacy:
            loosely = loosely or {_loose(each): each for each in sent}
            for naive_period, naive_time in spellings:
                read = _local(replace(cleaned(fact), naive_period=naive_period, naive_time=naive_time), zone)
                if same := loosely.get(_loose(read)):
                    row.fact, row.changes = same, {**columns(same), "zone": here, "marks": ""}
        rows.append(row)
    # A tool's report names no period, so in another zone its run would be filed under another day too.
    unstored = (
        fact
        for fact in sent
        if fact.file or not runs_elsewhere or _run(fact, result_of(fact).at) not in runs_elsewhere
    )
    return rows, list(unstored)


def _as_stored(
    sent: Sequence[Observed], datasets: list[str]
) -> Iterator[tuple[int, str, str | None, Observed]]:
    kind, margin = type(sent[0]), FURTHEST_ZONES + timedelta(days=1)
    names = [name for name in kind.__struct_fields__ if name != "file"]
    rows = MODELS[kind].objects.filter(
        dataset__name__in=datasets,
        period_end__gt=min(fact.period_end for fact in sent) - margin,
        period_end__lt=max(fact.period_end for fact in sent) + margin,
    )
    fields = ("dataset__name" if name == "dataset" else _column(name) for name in names)
    for id, zone, marks, *values in rows.order_by("id").values_list("id", "zone", "marks", *fields):
        yield id, zone, marks, kind(**dict(zip(names, values, strict=True)))


def _column(name: str) -> str:
    return "name" if name == "check" else name


def _local(fact: Observed, zone: str) -> Observed:
    if zone in ("", timezone.get_default_timezone_name()):
        return fact
    start, end = local_period(fact.period_start, fact.period_end, zone, fact.naive_period)
    name = _TIME[type(fact)]
    moved = {name: local_time(at, zone)} if fact.naive_time and (at := getattr(fact, name)) else {}
    return replace(fact, period_start=start, period_end=end, **moved)


def _loose(fact: Observed) -> Hashable:
    """Legacy rows hold a check's numbers as they were written, with any marks."""
    if isinstance(fact, CheckFact):
        value, threshold = (re.sub(r"[^\w%-]", "", each) for each in (fact.value, fact.threshold))
        return replace(fact, file="", value=value, threshold=threshold)
    return replace(fact, file="", timed=True)


def _run(fact: Observed, at: datetime | None) -> Hashable:
    which = (fact.check, fact.column) if isinstance(fact, CheckFact) else fact.partition
    return which, result_of(fact)._replace(at=at)
