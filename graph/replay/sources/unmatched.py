"""Keys that find no match in the table that they are joined to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from graph.compose.rewrites import KeepingUnmatched
from graph.compose.steps import Composition, Step
from graph.core.experiments import CauseKind
from graph.core.results import Basis
from graph.core.sql_types import Role
from graph.core.words import listed
from graph.replay.batches import Question, ask_all
from graph.replay.findings import Findings, percent, spelled
from graph.replay.pipeline import Side
from graph.replay.sources.departures import SURE_SIGMAS, USUAL_SIGMAS, Departure, History, Shift
from graph.replay.sources.estimates import estimates
from graph.replay.sources.profiles import Match, Profiler, Source
from graph.replay.sources.usual import Days
from graph.replay.windows import midnight
from graph.replay.worlds import Contrast

_EXAMPLES = 20
_PLACEHOLDER = re.compile(
    r"|-\d+|0+|9{3,}|unknown|none|null|n/?a|undefined|missing|guest|[0-]{20,}", re.IGNORECASE
)
_LONG_STANDING_FROM = 0.01
# A join that always drops this share of the rows is meant as a filter.
_MEANT_FROM = 0.5


class _Effect(NamedTuple):
    size: float | None
    basis: Basis | None
    sql: str
    is_lost: bool
    """The rows with no match are shown to be missing from the number."""
    contrast: Contrast | None = None


def measure_unmatched(days: Days, sources: list[Source], profiler: Profiler, findings: Findings) -> None:
    window, standing = days.replayer.window.days, []
    dated = {each.key for each in sources}
    for source in sources:
        history = History(source, profiler, window)
        for match in source.matches:
            is_lookup, share = match.theirs[0].node not in dated, _share(source, match, window)
            unmatched = _Unmatched(days, history, match, findings, is_lookup)
            if rise := history.rise(match.unmatched):
                unmatched.report(rise.days, rise)
            elif is_lookup and _LONG_STANDING_FROM <= share < _MEANT_FROM:
                standing.append((share, unmatched, [day for day in window if match.unmatched.get(day)]))
    for _, unmatched, on in sorted(standing, key=lambda each: -each[0])[:2]:
        unmatched.report(on, None)


def _share(source: Source, match: Match, days: list[date]) -> float:
    return sum(match.unmatched.get(day, 0) for day in days) / (
        sum(source.rows.get(day, 0) for day in days) or 1
    )


class _Unmatched:
    def __init__(
        self, days: Days, history: History, match: Match, findings: Findings, is_lookup: bool
    ) -> None:
        self._days, self._history, self._match, self._findings = days, history, match, findings
        self._source, self._profiler, self._is_lookup = history.source, history.profiler, is_lookup
        self._replayer, self._clean = days.replayer, replace(days.world, rewrites=())
        self._other = self._replayer.versions.spec(match.theirs[0].node)

    def report(self, on: list[date], rise: Shift | None) -> None:
        """With no `rise`, every day has them."""
        source, other, is_lookup = self._source, self._other, self._is_lookup
        usual, since = (rise.usual, rise.since) if rise else (0, None)
        if any(
            each.key in (source.key, other.key) and each.kind == CauseKind.NEW_LABEL
            for each in self._findings.causes
        ):
            return
        effect, basis, sql, is_lost, contrast = self._effect(on, usual, is_new=bool(since))
        if effect is not None and abs(effect) <= 1e-9 * abs(self._days.value or 0):
            return
        unknown, known = self._examples(on) if since else ([], [])
        is_garbled = bool(unknown) and _are_garbled(unknown, known)
        columns = listed(each.column for each in self._match.own)
        share = _share(source, self._match, on)
        message = (
            f"{self._history.on(on) if since else ''}{percent(share)} of the rows of "
            f"{source.spec.title} have a {columns} that {other.title} lacks"
            + (f", such as {spelled(unknown[0])}" if unknown else "")
            + (f", where {percent(usual)} is usual." if since else ", on earlier days too.")
            + f" {self._replayer.pipeline.title(self._match.joined_in)} joins them."
        )
        headline = f"lacks rows that {source.spec.title} refers to" if is_lookup else "rows are missing"
        # With no sight of the keys, either table may be at fault.
        is_placed = bool(unknown) or not is_lookup
        self._findings.cause(
            source.spec if is_garbled else other,
            CauseKind.UNMATCHED_KEYS,
            f"unknown values in {columns}" if is_garbled else headline,
            message,
            effect,
            is_new=bool(since),
            is_proven=is_lost and is_placed and bool(rise and rise.sigmas >= SURE_SIGMAS),
            basis=basis,
            queries=[sql],
            since=midnight(since) if since else None,
            contrast=contrast,
        )

    def _effect(self, on: list[date], usual: float, is_new: bool) -> _Effect:
        """Exact where the other table only lets rows through. Else they are taken to be like the rest."""
        replayer, match, other = self._replayer, self._match, self._other
        path = replayer.path
        only_joined = other.key in path.nodes and set(path.columns(other.key)) <= {
            each.column for each in match.theirs
        }
        if only_joined and not match.is_inner and not self._is_tested():
            return _Effect(0, None, "", False)
        if match.is_inner and not usual and not path.makes_value(other.key):
            having = self._clean.recomputing(replayer.pipeline.after(other.key))
            kept = replace(having, rewrites=(*having.rewrites, KeepingUnmatched(match.joined_in, other.key)))
            purpose = f"keep the rows with no match in {other.title}"
            now, without = replayer.compare([having, kept], purpose, other.key, by_day=False)
            if not now.error and (only_joined or not replayer.same(now.value, without.value)):
                size = replayer.effect(now.value, without.value)
                return _Effect(size, Basis.REPLAYED, now.sql, True, Contrast(having, kept))
        departure = Departure(
            "",
            "",
            on,
            keeps_rows=True,
            affected=self._profiler.lacks_match(match),
            affected_rows=match.unmatched,
        )
        (estimate,) = estimates(self._days, self._source, [departure], of_history=is_new)
        effect = estimate.effect
        if not effect:
            return _Effect(None if is_new else 0, None, estimate.sql, False)
        # After an outer join the rows may count all the same, and then only a large effect is no chance.
        number = self._days.usual()
        least = (
            2 * effect.noise
            if estimate.is_left_out
            else USUAL_SIGMAS * max(effect.noise, number.noise if number else 0)
        )
        size = effect.usual if abs(effect.usual) > least else 0
        return _Effect(size, Basis.ESTIMATED, estimate.sql, estimate.is_left_out)

    def _is_tested(self) -> bool:
        """Whether anything but the join reads the other table's key, as `where s.id is not null` does."""
        edges = (
            each.edge for each in self._replayer.path.crossings if each.edge.target == self._match.joined_in
        )
        behind = self._replayer.pipeline.after(self._other.key) | {self._other.key}
        return any(edge.source in behind and edge.role not in (Role.JOIN, Role.ROWS) for edge in edges)

    def _examples(self, on: list[date]) -> tuple[list[str], list[str]]:
        """The commonest keys with no match, and some with one."""
        own, theirs = self._match.own[0], self._match.theirs[0]
        hides = self._replayer.masking.hides
        if (
            len(self._match.own) > 1
            or hides(self._source.spec, own.column)
            or hides(self._other, theirs.column)
        ):
            return [], []
        questions = [
            Question(own.node, partial(self._commonest, on[0], lacking), 1, _EXAMPLES)
            for lacking in (True, False)
        ]
        answers = ask_all(
            self._replayer, self._clean, questions, f"look at the keys that {self._other.title} lacks"
        )
        unknown, known = (
            [str(row[0]) for row in sorted(each.rows, key=lambda row: -float(row[1] or 0))]
            for each in answers
        )
        return unknown, known

    def _commonest(self, first: date, lacking: bool, side: Side, composition: Composition) -> exp.Select:
        rows, day = self._profiler.rows_of(self._source, side, composition)
        key, lacks = (
            exp.cast(self._profiler.value(self._match.own[0], "t"), "varchar"),
            self._profiler.lacks_match(self._match),
        )
        is_recent = self._profiler.is_from(self._source, day, first)
        rows = (
            rows.where(lacks, is_recent)
            if lacking
            else rows.where(exp.not_(lacks), exp.not_(key.is_(exp.null())))
        )
        counted = (
            rows.select(exp.alias_(key, "label"), "count(*) as held").group_by(key).order_by("2 desc", "1")
        )
        return exp.select("label", "held").from_(composition.add("keys", Step(counted.limit(_EXAMPLES))))


def _are_garbled(unknown: list[str], known: list[str]) -> bool:
    """Whether the keys are placeholders, or are written as no matched key is."""
    if _PLACEHOLDER.fullmatch(unknown[0].strip()):
        return True
    kinds = {kind for each in known for kind in _kinds(each)}
    lengths = [len(each) for each in known] or [0]
    is_fixed = max(lengths) == min(lengths) >= 8
    odd = [
        each for each in unknown if not set(_kinds(each)) <= kinds or (is_fixed and len(each) != lengths[0])
    ]
    return bool(known) and len(odd) > len(unknown) / 2


def _kinds(key: str) -> Iterator[str]:
    if key != key.strip() or (len(key) > 1 and key.isdigit() and key[0] == "0"):
        yield "padded"
    for letter in key.strip():
        yield "0" if letter.isdigit() else "A" if letter.isupper() else "a" if letter.islower() else letter
