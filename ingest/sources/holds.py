"""What new snapshots would end, and when that is too much to store without somebody's word."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.utils import timezone
from msgspec import Struct

from graph.core.digests import digest
from graph.core.facts import Unreadable
from graph.core.names import tail
from graph.project.engine import Engine
from graph.project.last_good import carry_over
from ingest.sources.definitions import DefinitionKind, Definitions, definitions_in
from ingest.sources.stored import EMPTY, StoredSource
from ingest.store.writer import NewSnapshot

SHARP_SHARE = 1 / 3
SHARP_LEAST = 3


class Hold(Struct):
    """An ingest or a pull that stores nothing until somebody accepts it."""

    id: str
    """Of the loss. Accepting names it, so that nobody agrees to a loss that they have not seen."""
    since: datetime
    commit: str
    author: str
    before: int
    """How many tables, tiles and other nodes its sources define now."""
    after: int
    lost: list[str]
    reason: str = ""
    """Why it is held, unless only for the size of the loss."""

    @property
    def sentence(self) -> str:
        which = f"Commit {self.commit[:8]}" if self.commit else "The last pull"
        size = f"{which} would leave {self.after:,} of the {self.before:,} nodes that this feed defines."
        return self.reason or size


class IngestHeld(Exception):
    def __init__(self, hold: Hold) -> None:
        self.hold = hold


class Replacement:
    """One source's new snapshot beside its last."""

    def __init__(self, new: NewSnapshot, old: StoredSource | None, engine: Engine) -> None:
        self.new, self._old, self._engine = new, old, engine
        self._said = {digest(fact): fact for fact in new.facts}
        if old:
            old.store.know(self._said)
        self.changes = digest(sorted(self._said)) != (old.snapshot.contents_id if old else EMPTY)

    def before(self) -> Definitions:
        return self._old.definitions if self._old else {}

    def after(self) -> Definitions:
        if not self.changes:
            return self.before()
        standing = dict(self._said)
        if self._old:
            carried = carry_over(self._old.facts, self._old.carried, self._said, self._engine).carried
            standing |= {id: self._old.facts[id] for id in carried}
        facts = (fact for fact in standing.values() if not isinstance(fact, Unreadable))
        return definitions_in(facts, self._engine)


class Loss:
    """What some sources define before and after their new snapshots."""

    def __init__(self, before: Definitions, after: Definitions) -> None:
        self.before, self.after = before, after
        # Notes count only for a source that holds nothing else.
        only_notes = all(each.sort == DefinitionKind.NOTE for each in before)
        self._was, self._is = (
            {each.name: side[each] for each in side if only_notes or each.sort != DefinitionKind.NOTE}
            for side in (before, after)
        )
        self.lost = sorted(self._was.keys() - self._is.keys())

    @classmethod
    def of(cls, replacements: Sequence[Replacement]) -> "Loss":
        before = {key: value for each in replacements for key, value in each.before().items()}
        return cls(before, {key: value for each in replacements for key, value in each.after().items()})

    @property
    def ended_nodes(self) -> list[str]:
        gone = (
            each for each in self.before if each.sort != DefinitionKind.NOTE and each.name not in self._is
        )
        return sorted({self.before[each].ref for each in gone})

    @property
    def ended_notes(self) -> list[str]:
        """Those of a node that ended go without saying."""
        lost = set(self.lost) & {each.name for each in self.before if each.sort != DefinitionKind.NOTE}
        gone = (each for each in self.before.keys() - self.after.keys() if each.sort == DefinitionKind.NOTE)
        return sorted(each.name for each in gone if self.before[each].ref not in lost)

    def sharp_share(self, accepted: Collection[str] = ()) -> str:
        """Such as "3 of the 4 models", or empty. Models and tiles also count apart from raw tables."""
        parts = {
            "nodes": self,
            "models": self._only(DefinitionKind.MODEL),
            "tiles": self._only(DefinitionKind.TILE),
        }
        for noun, part in parts.items():
            if (part is self or len(part.lost) >= SHARP_LEAST) and part._ends_a_share(accepted):
                return f"{len(part.lost):,} of the {len(part._was):,} {noun}"
        return ""

    def _only(self, kind: DefinitionKind) -> "Loss":
        before = {key: each for key, each in self.before.items() if key.sort == kind}
        names = {key.name for key in before}
        return Loss(
            before, {key: each for key, each in self.after.items() if key.sort == kind or key.name in names}
        )

    def _ends_a_share(self, accepted: Collection[str]) -> bool:
        lost = set(self.lost).difference(accepted)
        expected = len(self._was) - len(self.lost) + len(lost)
        fewer, gone = expected - len(self._is), len(lost - self._renamed())
        everything = (expected > 0 and not self._is) or gone == expected > 1
        return everything or max(fewer, gone) >= max(SHARP_LEAST, SHARP_SHARE * expected)

    def hold(self, reason: str = "", commit: str = "", author: str = "") -> Hold:
        id = digest([self.lost, reason] if reason else self.lost)
        return Hold(id, timezone.now(), commit, author, len(self._was), len(self._is), self.lost, reason)

    def _renamed(self) -> set[str]:
        """The lost nodes that a new one takes over from: by its SQL, its own file, or the end of its name."""
        added = {name: each for name, each in self._is.items() if name not in self._was}
        bodies = {frozenset(each.body) for each in added.values() if each.body}
        tails = set(map(tail, added))
        models = {
            each.file
            for key, each in self.after.items()
            if key.sort == DefinitionKind.MODEL and key.name in added
        }
        return {
            name
            for name in self.lost
            if tail(name) in tails
            or frozenset(self._was[name].body) in bodies
            or self._was[name].file in models
        }
