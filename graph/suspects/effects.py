"""What replay measured, added up by node and put in order."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import structs

from graph.core.experiments import Cause, CauseKind, Experiments
from graph.core.results import Basis, Symptom
from graph.state.findings import AnomalyCode, Finding, Grade, Signal

# A cause that moves the number by less is not what anybody noticed.
NOTICEABLE = 0.001
_SIGNALS = {
    CauseKind.EDIT: Signal.CODE,
    CauseKind.REPEATED_KEYS: Signal.DUPLICATES,
    CauseKind.OVERLAPPING_VERSIONS: Signal.DUPLICATES,
    CauseKind.UNMATCHED_KEYS: Signal.ORPHANS,
    CauseKind.NEW_LABEL: Signal.ODD_VALUES,
}


class Effect(NamedTuple):
    """One node's new causes or, if it has none, its long-standing ones."""

    causes: list[Cause]
    """The main one first."""
    value: float | None
    """The number as it is."""
    symptom: Symptom | None

    @property
    def is_new(self) -> bool:
        return self.causes[0].is_new

    @property
    def total(self) -> float | None:
        known = [cause.effect for cause in self.causes if cause.effect is not None]
        return sum(known) if known else None

    @property
    def size(self) -> float:
        return abs(self.total or 0)

    @property
    def basis(self) -> Basis | None:
        bases = {cause.basis for cause in self.causes}
        return next((basis for basis in (Basis.ESTIMATED, Basis.REPLAYED) if basis in bases), None)

    @property
    def without(self) -> float:
        return (self.value or 0) - (self.total or 0)

    @property
    def share(self) -> float | None:
        return self.total / abs(self.without) if self.total is not None and self.without else None

    @property
    def fits(self) -> bool:
        if self.total is None:
            return True
        if self.symptom in (Symptom.TOO_HIGH, Symptom.TOO_LOW):
            return self.total > 0 if self.symptom == Symptom.TOO_HIGH else self.total < 0
        if self.symptom == Symptom.STALE and self.causes[0].kind == CauseKind.MISMATCH:
            # Yesterday's balance can be higher than today's.
            return True
        return self.symptom not in (Symptom.EMPTY, Symptom.STALE) or abs(self.value or 0) < abs(self.without)

    @property
    def is_noticeable(self) -> bool:
        if self.total is None:
            # Where the number is null, there is nothing to subtract from.
            return self.value is None and self.basis == Basis.REPLAYED
        return self.size > 0 and self.size >= NOTICEABLE * abs(self.without)

    @property
    def is_proven(self) -> bool:
        proven = self._replace(causes=[cause for cause in self.causes if cause.is_proven])
        return bool(proven.causes) and all(each.fits and each.is_noticeable for each in (self, proven))

    @property
    def is_confident(self) -> bool:
        return self.is_new and self.is_proven

    @property
    def finding(self) -> Finding:
        """By which it explains hints downstream. A mismatch or a source can be off in any way."""
        signal = _SIGNALS.get(self.causes[0].kind, Signal.ODD_VOLUME)
        return Finding(
            AnomalyCode.REPLAYED, signal, Grade.FAILURE if self.is_proven else Grade.WARNING, own=True
        )


def effects_by_node(
    experiments: Experiments, symptom: Symptom | None, origins: Mapping[tuple[str, CauseKind], str]
) -> dict[str, Effect]:
    """In order. `origins` gives, for a kind of cause on a node, the node whose failure brought it about."""
    by_node = defaultdict(list)
    for cause in experiments.causes:
        origin = origins.get((cause.key, cause.kind)) if cause.is_new else None
        is_corroborated = origin and cause.kind == CauseKind.SOURCE
        by_node[origin or cause.key].append(
            structs.replace(cause, is_proven=True) if is_corroborated else cause
        )

    def weakness(cause: Cause) -> tuple[bool, bool, float]:
        alone = Effect([cause], experiments.value, symptom)
        return not alone.fits, not alone.is_proven, -alone.size

    def counted(causes: list[Cause]) -> list[Cause]:
        """A guess must not blur the size of a cause that is proven on the same node."""
        new = [each for each in causes if each.is_new]
        if any(each.is_proven for each in new):
            new = [each for each in new if each.is_proven or each.basis == Basis.REPLAYED]
        # Long-standing causes were not put right in turn, so they overlap.
        return sorted(new, key=weakness) or [min(causes, key=weakness)]

    effects = {key: Effect(counted(causes), experiments.value, symptom) for key, causes in by_node.items()}

    def place(key: str) -> tuple[bool, bool, float, bool, float, str]:
        effect = effects[key]
        is_guess = effect.basis == Basis.ESTIMATED and not effect.is_proven
        # An unproven estimate counts as no larger than any proven cause beside it.
        rivals = [e.size for e in effects.values() if is_guess and e.is_proven and e.is_new == effect.is_new]
        return not effect.fits, not effect.is_new, -min([effect.size, *rivals]), is_guess, -effect.size, key

    return {key: effects[key] for key in sorted(effects, key=place)}
