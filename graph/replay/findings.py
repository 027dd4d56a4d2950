"""What the experiments have found so far."""

from dataclasses import dataclass, field
from datetime import datetime

from graph.core.experiments import Cause, CauseKind
from graph.core.results import Basis
from graph.project.specs import NodeSpec
from graph.replay.results import Cleared, ClearedKind, NotReplayed
from graph.replay.worlds import Contrast


@dataclass
class Findings:
    causes: list[Cause] = field(default_factory=list)
    cleared: list[Cleared] = field(default_factory=list)
    not_replayed: list[NotReplayed] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    matching: set[str] = field(default_factory=set)
    harmless: set[str] = field(default_factory=set)
    usual_sources: set[str] = field(default_factory=set)
    relabelled: dict[str, str] = field(default_factory=dict)
    """By a source's key: the column whose new label is a cause."""
    contrasts: dict[tuple[str, CauseKind, str], Contrast] = field(default_factory=dict)
    """By a cause's key, kind and change. A cause that has none was estimated from history."""
    is_partial: bool = False
    """Some model or edit could not be replayed."""
    in_history: float = 0
    """The effects of new causes that replay applies to earlier days too, so that history hides them."""

    def cause(
        self,
        spec: NodeSpec,
        kind: CauseKind,
        headline: str,
        message: str,
        effect: float | None,
        *,
        is_new: bool,
        is_proven: bool,
        queries: list[str],
        basis: Basis | None = Basis.REPLAYED,
        since: datetime | None = None,
        change: str = "",
        later: bool = False,
        contrast: Contrast | None = None,
    ) -> None:
        if contrast:
            self.contrasts[spec.key, kind, change] = contrast
        self.causes.append(
            Cause(
                key=spec.key,
                node=spec.ref,
                title=spec.title,
                kind=kind,
                effect=effect,
                basis=basis,
                is_new=is_new,
                is_proven=is_proven,
                headline=headline,
                message=message,
                queries=tuple(dict.fromkeys(filter(None, queries))),
                change=change,
                later=later,
                since=since,
            )
        )

    def contrast_of(self, cause: Cause) -> Contrast | None:
        return self.contrasts.get((cause.key, cause.kind, cause.change))

    def clear(
        self, spec: NodeSpec, kind: ClearedKind, why: str, queries: list[str], change: str = ""
    ) -> None:
        self.cleared.append(
            Cleared(spec.ref, why, spec.title, kind, change, list(dict.fromkeys(filter(None, queries))))
        )

    def skip(self, spec: NodeSpec, why: str, change: str = "") -> None:
        self.is_partial = True
        self.not_replayed.append(NotReplayed(spec.ref, why, spec.title, change))


def amount(number: float | None) -> str:
    """
    >>> amount(35031.4), amount(0.03127), amount(None)
    ('35,031', '0.03127', 'nothing')
    """
    if number is None:
        return "nothing"
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def percent(share: float) -> str:
    return f"{share:.0%}" if abs(share) >= 0.095 or not share else f"{share:.1%}"


def spelled(label: str | None) -> str:
    return "null" if label is None else f"'{label}'"
