"""Scores the answers, and says how it went."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from benchmarks.drill.cases import HEALTHY, Case
from graph.core.results import Suspect


class Answer(Struct):
    case: Case
    suspects: list[Suspect]
    verdict: str
    origin_on_path: bool

    @property
    def ranking(self) -> list[str]:
        return [suspect.node for suspect in self.suspects]

    @property
    def is_miss(self) -> bool:
        if self.case.kind == HEALTHY:
            return any(suspect.confident for suspect in self.suspects)
        return rank_of(self.case.origin, self.ranking) != 1


class Score(Struct):
    cases: int
    first: int
    top_three: int


class Report(Struct):
    faults: Score
    traced: Score
    """Faults that leave any trace at their origin."""
    traceless: Score
    traceless_witness_first: int
    """The first suspect is the origin, or the topmost node whose records the fault altered."""
    confidently_wrong: int
    """Faults whose first suspect is confident, and is not the origin."""
    confidently_wrong_traceless: int
    healthy_days: int
    healthy_days_accused: int
    healthy_days_with_a_lead: int
    """With any suspect, confident or not."""
    baselines: dict[str, Score]
    baselines_accusing: dict[str, int]
    breakdowns: dict[str, dict[str, Score]]


def rank_of(origin: Sequence[str], ranking: Sequence[str]) -> int | None:
    wanted = set(map(_identity, origin))
    distinct = dict.fromkeys(map(_identity, ranking))
    return next((rank for rank, name in enumerate(distinct, 1) if name in wanted), None)


def _identity(node: str) -> str:
    """A tile and the metric hop derived from its SQL are one."""
    kind, _, rest = node.lower().partition(":")
    return f"tile:{rest}" if kind == "metric" else node.lower()


def _score(answers: Sequence[Answer], baseline: str = "") -> Score:
    ranks = [
        rank_of(each.case.origin, each.case.baselines[baseline] if baseline else each.ranking)
        for each in answers
    ]
    return Score(len(ranks), ranks.count(1), sum(rank in (1, 2, 3) for rank in ranks))


def _by(answers: Sequence[Answer], label: Callable[[Case], str]) -> dict[str, Score]:
    groups = defaultdict(list)
    for answer in answers:
        groups[label(answer.case)].append(answer)
    return {name: _score(groups[name]) for name in sorted(groups)}


def report_on(answers: Sequence[Answer]) -> Report:
    healthy = [each for each in answers if each.case.kind == HEALTHY]
    faults = [each for each in answers if each.case.kind != HEALTHY]
    traced = [each for each in faults if each.case.traces]
    traceless = [each for each in faults if not each.case.traces]
    wrong = [each for each in faults if each.is_miss and each.suspects and each.suspects[0].confident]
    baselines = answers[0].case.baselines
    return Report(
        faults=_score(faults),
        traced=_score(traced),
        traceless=_score(traceless),
        traceless_witness_first=sum(
            rank_of(each.case.origin + each.case.witnesses, each.ranking) == 1 for each in traceless
        ),
        confidently_wrong=len(wrong),
        confidently_wrong_traceless=sum(not each.case.traces for each in wrong),
        healthy_days=len(healthy),
        healthy_days_accused=sum(each.is_miss for each in healthy),
        healthy_days_with_a_lead=sum(bool(each.suspects) for each in healthy),
        baselines={name: _score(traced, name) for name in baselines},
        baselines_accusing={
            name: sum(bool(each.case.baselines[name]) for each in healthy) for name in baselines
        },
        breakdowns={
            "With a trace, by kind": _by(traced, lambda case: case.kind),
            "With a trace, by the plainest trace": _by(traced, lambda case: case.traces[0].sign.value),
            "With a trace, by when the fault began": _by(traced, lambda case: case.timing),
            "With a trace, by symptom": _by(traced, lambda case: case.symptom),
            "Traceless, by kind": _by(traceless, lambda case: case.kind),
        },
    )


def summary_lines(report: Report) -> Iterator[str]:
    for title, scores in report.breakdowns.items():
        yield from _table(title, scores)
    baselines = {f"baseline: {name}": score for name, score in report.baselines.items()}
    yield from _table("Faults with a trace at their origin", {"Walkback": report.traced, **baselines})
    yield from _table("Traceless faults", {"Walkback": report.traceless})
    yield from _table("All faults", {"Walkback": report.faults})
    witnessed = _share(report.traceless_witness_first, report.traceless.cases)
    yield f"Traceless, with the origin or the topmost hop that shows the fault first: {witnessed}"
    yield (
        f"Faults with a confident, wrong first suspect: {report.confidently_wrong}"
        f" ({report.confidently_wrong_traceless} of them traceless)"
    )
    accused = _share(report.healthy_days_accused, report.healthy_days)
    yield f"Healthy days with a confident suspect, of {report.healthy_days}: {accused}"
    for name, count in report.baselines_accusing.items():
        yield f"  baseline: {name}: {_share(count, report.healthy_days)}"
    yield f"Healthy days with any lead: {_share(report.healthy_days_with_a_lead, report.healthy_days)}"


def miss_lines(answer: Answer) -> Iterator[str]:
    case = answer.case
    yield f"{case.id}  {case.kind}  {case.tile}  {case.period}  {case.symptom}"
    if case.origin:
        yield f"  truth: {case.origin[0]} ({case.timing}): {case.story}"
        yield f"  tile: {case.shown_value or 0:.6g}, not {case.right_value:.6g}"
        yield from (f"  trace: {trace.detail}" for trace in case.traces[:4])
        if not case.traces:
            yield f"  traceless; shows first at: {', '.join(case.witnesses) or 'no hop'}"
        if not answer.origin_on_path:
            yield "  the origin is not among the walk's hops"
    yield from (f"  decoy: {decoy}" for decoy in case.decoys)
    yield f"  verdict: {answer.verdict}"
    for rank, suspect in enumerate(answer.suspects, 1):
        yield f"  {rank}. {suspect.node}: {suspect.headline}{' (confident)' * suspect.confident}"
        yield from (f"       {evidence.message}" for evidence in suspect.evidence)
    yield ""


def _table(title: str, scores: dict[str, Score]) -> Iterator[str]:
    yield f"{title:<52}{'cases':>6}{'first':>12}{'top three':>12}"
    for name, score in scores.items():
        first, top_three = _share(score.first, score.cases), _share(score.top_three, score.cases)
        yield f"  {name:<50}{score.cases:>6}{first:>12}{top_three:>12}"
    yield ""


def _share(count: int, total: int) -> str:
    return f"{count} ({count / total:.0%})" if total else "-"
