"""Marks a probe's answer against the truth, and adds the marks up."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.dbt_drill.slices import is_same_rows
from benchmarks.dbt_drill.truth import Cause, Truth

TOLERANCES = {"replayed": 0.01, "estimated": 0.30}


@dataclass(frozen=True)
class Mark:
    name: str
    truth: Truth
    answer: dict[str, Any]
    warehouse: Path | None = None

    @property
    def suspects(self) -> list[dict[str, Any]]:
        return self.answer.get("suspects", [])

    @property
    def cause_first(self) -> bool:
        return bool(self.suspects) and self._is_cause(self.suspects[0])

    @property
    def every_cause_first(self) -> bool:
        leading = self.suspects[: len(self.truth.causes)]
        return all(self.suspect_for(cause) in leading for cause in self.truth.causes)

    @property
    def confidently_wrong(self) -> list[str]:
        return [each["node"] for each in self.suspects if each.get("confident") and not self._is_cause(each)]

    @property
    def right(self) -> bool:
        found = self.cause_first or not self.truth.causes
        return found and not self.confidently_wrong and "error" not in self.answer

    @property
    def value_right(self) -> bool:
        """An empty tile may be null or zero."""
        return "value" in self.answer and math.isclose(
            self.answer["value"] or 0, self.truth.value or 0, rel_tol=1e-6
        )

    @property
    def cleared(self) -> list[bool]:
        cleared = [each["node"] for each in self.answer.get("cleared", [])]
        return [any(names(node, harmless) for node in cleared) for harmless in self.truth.harmless]

    @property
    def slice_named(self) -> bool:
        segment = self.answer.get("segment") or {}
        named = [str(segment.get(key)).lower() for key in ("column", "value")]
        return any([str(part).lower() for part in cause.slice or []] == named for cause in self.truth.causes)

    @property
    def slice_found(self) -> bool:
        """Named as it was planted, or by another column that picks the same rows."""
        segment, warehouse = self.answer.get("segment") or {}, self.warehouse
        return self.slice_named or any(
            warehouse and is_same_rows(warehouse, cause, segment) for cause in self.truth.causes
        )

    @property
    def queries(self) -> int:
        queries = self.answer.get("queries", 0)
        return queries if isinstance(queries, int) else len(queries)

    def suspect_for(self, cause: Cause) -> dict[str, Any] | None:
        return next((each for each in self.suspects if _is_origin(each, cause)), None)

    def effects_near(self, basis: str) -> list[bool]:
        """For each true cause that was given an effect on this basis, whether it is within tolerance."""
        return [
            abs((suspect.get("effect") or 0) - cause.effect) <= TOLERANCES[basis] * abs(cause.effect)
            for cause in self.truth.causes
            if (suspect := self.suspect_for(cause)) and suspect.get("basis") == basis
        ]

    def _is_cause(self, suspect: dict[str, Any]) -> bool:
        return any(_is_origin(suspect, cause) for cause in self.truth.causes)


def names(node: str, name: str) -> bool:
    """Whether a full reference is to this table or title."""
    return node.lower().endswith(tuple(mark + name.lower() for mark in ".:/"))


def case_lines(mark: Mark) -> list[str]:
    truth = mark.truth
    lines = [
        f"{'right' if mark.right else 'WRONG'}  {mark.name}  "
        f"{truth.tile}, {truth.period}, {truth.symptom}; {mark.queries} queries"
    ]
    for cause in truth.causes:
        suspect = mark.suspect_for(cause)
        share = f" ({cause.effect / truth.healthy_value:+.1%})" if truth.healthy_value else ""
        found = f"place {mark.suspects.index(suspect) + 1}, {_size(suspect)}" if suspect else "not named"
        lines.append(f"{cause.origin[0]}, {cause.kind}, truly {cause.effect:+.6g}{share}: {found}")
    lines += [
        f"blamed {each['node']}: {_size(each)}"
        for place, each in enumerate(mark.suspects)
        if each["node"] in mark.confidently_wrong or (place == 0 and truth.causes and not mark.cause_first)
    ]
    if "error" in mark.answer:
        lines.append(mark.answer["error"].strip().splitlines()[-1])
    elif not mark.value_right:
        lines.append(f"value {mark.answer.get('value')}, truly {truth.value}")
    if missed := [node for node, cleared in zip(truth.harmless, mark.cleared, strict=True) if not cleared]:
        lines.append(f"not cleared: {', '.join(missed)}")
    return [lines[0], *(f"         {line}" for line in lines[1:])]


def total_lines(marks: Sequence[Mark]) -> list[str]:
    incidents = [mark for mark in marks if mark.truth.causes]
    healthy = [mark for mark in marks if not mark.truth.causes]
    measured = {basis: [near for mark in marks for near in mark.effects_near(basis)] for basis in TOLERANCES}
    causes = sum(len(mark.truth.causes) for mark in incidents)
    queries = [mark.queries for mark in marks]
    sliced = [mark for mark in incidents if any(cause.slice for cause in mark.truth.causes)]
    totals = {
        "Cause first, of all incidents": _count(mark.cause_first for mark in incidents),
        "Both causes first, of two at once": _count(
            mark.every_cause_first for mark in incidents if len(mark.truth.causes) > 1
        ),
        "Incidents with a confident wrong answer": _count(bool(mark.confidently_wrong) for mark in incidents),
        "Healthy days with a confident wrong answer": _count(
            bool(mark.confidently_wrong) for mark in healthy
        ),
        "Replayed effects within 1%": _count(measured["replayed"]),
        "Estimates within 30%": _count(measured["estimated"]),
        "Causes given no effect": f"{causes - sum(map(len, measured.values()))} of {causes}",
        "Value equal to the truth": _count(mark.value_right for mark in marks),
        "Harmless edits cleared": _count(cleared for mark in marks for cleared in mark.cleared),
        "Planted slices named": _count(mark.slice_named for mark in sliced),
        "Planted slices, or the same rows, named": _count(mark.slice_found for mark in sliced),
        "Commands that failed": _count("error" in mark.answer for mark in marks),
        "Queries": f"median {statistics.median(queries):g}, at most {max(queries)}",
    }
    return [f"{title:<44}{figure}" for title, figure in totals.items()]


def _is_origin(suspect: dict[str, Any], cause: Cause) -> bool:
    return any(names(suspect["node"], origin) for origin in cause.origin)


def _size(suspect: dict[str, Any]) -> str:
    size = (
        "no effect given" if suspect.get("effect") is None else f"{suspect['effect']:+.6g} {suspect['basis']}"
    )
    return f"{size}, {'confident' if suspect.get('confident') else 'a lead'}"


def _count(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)}"
