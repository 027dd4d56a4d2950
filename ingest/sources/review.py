"""Turns readings into the snapshots to store, and holds them where they may end another input's facts."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec.structs import replace

from graph.core.facts import Fact, Provenance, Unreadable
from graph.core.words import counted, listed
from graph.diff.targets import project_of
from graph.project.engine import Engine
from ingest.common.branches import is_on_another_branch
from ingest.common.cleaning import cleaned
from ingest.dbt import reconcile_dbt
from ingest.readers.shared.file_series import comes_before, numbers_in, series_name
from ingest.readers.shared.reading import InputProblem, Reading
from ingest.sources.holds import IngestHeld, Loss, Replacement
from ingest.sources.identity import NAMED, UPLOAD, Input, identify
from ingest.sources.snapshots import empty_snapshot, snapshots_from
from ingest.sources.stored import StoredSource, stored_sources
from ingest.store.writer import NewSnapshot

ANY_HOLD = "true"
"""Accepts a hold whatever its id."""
_SAYS_NOTHING = "it is empty, or not in the format that it had. Mend it, or remove it to end what it held"


class Review:
    """One ingest beside what is stored. It writes nothing."""

    def __init__(
        self, readings: Sequence[Reading], name: str, at: datetime, engine: Engine, own: Collection[str] = ()
    ) -> None:
        self._name, self._at, self._engine, self._own = name, at, engine, own
        self.stored = stored_sources(at, engine)
        self._inputs = identify(readings, name, self.stored, engine, own)
        self.notes = [note for each in self._inputs for note in _notes(each)]
        self.notes += self._missing(readings)
        self.ended: list[str] = []

    def with_dbt_reconciled(
        self, readings: Sequence[Reading], is_dated: bool, discreet: bool = False
    ) -> list[Reading]:
        """A dbt project may turn out to be the next version of a source that has another key."""
        after = reconcile_dbt(readings, self._name, self._at if is_dated else None, self._engine, discreet)
        moved = {
            old.source: new.source
            for old, new in zip(readings, after, strict=True)
            if old.source != new.source
        }
        for each in self._inputs:
            if key := moved.get(each.key):
                each.key, each.source = key, self.stored.get(key)
        return after

    def _missing(self, readings: Sequence[Reading]) -> list[str]:
        """A project or dashboard is a source of its own, so leaving its folder does not end it."""
        places = {each.root.key for each in readings if not each.root.key.startswith(UPLOAD)}
        given = {each.key for each in self._inputs} | {
            old.key for each in self._inputs for old in each.absorbed
        }
        projects = set(filter(None, map(project_of, given)))
        missing = sorted(
            each.label
            for key, each in self.stored.items()
            if not (each.is_empty or key in given or key.startswith(NAMED) or project_of(key) in projects)
            and not places.isdisjoint(each.provenance.places)
        )
        if self._own or self._name or not missing:
            return []
        return [f"No longer found here, and still in the graph until retired: {listed(missing)}."]

    def snapshots(self, readings: Sequence[Reading], problems: list[InputProblem]) -> list[NewSnapshot]:
        snapshots = {
            each.source: each for each in snapshots_from(readings, self._name, self._engine, problems)
        }
        for new in self._inputs:
            if new.source and new.is_gone:
                snapshots.setdefault(new.key, empty_snapshot(new.key, new.label, new.roots[0]))
            quiet = _gone_quiet(new, snapshots[new.key].facts if new.key in snapshots else [])
            problems += [InputProblem(file, 1, _SAYS_NOTHING) for file in quiet.values()]
            if snapshot := snapshots.get(new.key):
                snapshot.facts += [Unreadable(file=file, reason=_SAYS_NOTHING) for file in quiet]
                snapshot.provenance = None if new.folder else _merged(new)
                snapshots |= {old.key: NewSnapshot(old.key, old.label) for old in new.absorbed}
        for key in {each.key for each in self._inputs if each.folder} & snapshots.keys():
            parts = (set(each.kept_facts()) for each in self._inputs if each.key == key)
            snapshots[key].facts += set.intersection(*parts)
        return list(snapshots.values())

    def replacement(self, snapshot: NewSnapshot) -> Replacement:
        old = self.stored.get(snapshot.source)
        # A snapshot from before a source's first ends nothing.
        return Replacement(
            snapshot, old if old and old.snapshot.effective_at <= self._at else None, self._engine
        )

    def check(self, snapshots: Sequence[NewSnapshot], accept: str) -> None:
        """Raises IngestHeld for a doubt or a sharp loss in any one source, unless `accept` covers it."""
        replacing = [self.replacement(each) for each in snapshots if each.source in self.stored]
        if not any(each.changes for each in replacing):
            return
        losses = {each.new.source: Loss.of([each]) for each in replacing if each.changes}
        # What moves from one source of this ingest to another is not lost.
        others = [self.replacement(each) for each in snapshots if each.source not in self.stored]
        after = {key: value for each in losses.values() for key, value in each.after.items()}
        if any(each.lost for each in losses.values()):
            after |= Loss.of([*others, *(each for each in replacing if not each.changes)]).after
        reasons = self.doubts(losses)
        for key, own in losses.items():
            names = {each.name for each in own.before}
            loss = Loss(own.before, own.after | {each: after[each] for each in after if each.name in names})
            if share := loss.sharp_share():
                reasons.append(f"This would end {share} that {self.stored[key].label} defines.")
        whole = Loss({key: value for each in losses.values() for key, value in each.before.items()}, after)
        self.ended = whole.ended_nodes
        hold = whole.hold(" ".join(reasons))
        if reasons and accept not in (ANY_HOLD, hold.id):
            raise IngestHeld(hold)
        if notes := whole.ended_notes:
            self.notes.append(f"Ended {counted(len(notes), 'annotation')}: {listed(notes)}.")

    def doubts(self, changing: Collection[str]) -> list[str]:
        """Why the sources with these keys should perhaps not be replaced at all."""
        reasons = []
        for new in self._inputs:
            if not (new.source and new.key in changing) or new.key in self._own:
                continue
            place, old, branch = cleaned(new.roots[0].label), new.source, new.provenance.branch
            if new.unclear:
                reasons.append(
                    f"It is unclear whether {place} is a new version of the stored source {_described(old)}: "
                    "they define some of the same things. Accepting replaces that source; "
                    "a source name of its own keeps both."
                )
            elif is_on_another_branch(new.provenance, old.provenance):
                reasons.append(
                    f"{place} is on the unmerged branch {branch}, and {old.label} was not read from it. "
                    "Accept it if that branch is what runs; `walkback diff` reviews a branch."
                )
            elif old.snapshot.effective_at <= self._at and _is_older(new, old):
                reasons.append(
                    f"{place} is older than what {old.label} holds. "
                    "Accept it if that was rolled back; for the past, give the time with --at."
                )
        return reasons


def _gone_quiet(new: Input, facts: list[Fact]) -> dict[str, str]:
    """The files that used to give facts, each with the file in its place that gives none.

    That is a failed export more often than a deletion.
    """
    if not (new.source and new.unread_files):
        return {}
    speaking = {fact.file for fact in facts if not isinstance(fact, Unreadable)}
    unread = set(map(cleaned, new.unread_files)) - speaking
    exported = set(map(series_name, speaking))
    next_copies = {series_name(each): each for each in sorted(unread) if series_name(each) not in exported}
    files = {fact.file for fact in new.source.facts.values()} - {fact.file for fact in facts}
    found = {file: file if file in unread else next_copies.get(series_name(file)) for file in sorted(files)}
    return {file: successor for file, successor in found.items() if successor}


def _is_older(new: Input, old: StoredSource) -> bool:
    """It is a commit that came before the stored one, or an earlier copy of the stored export."""
    commit = new.roots[0].commit
    if commit and old.snapshot.commit not in ("", commit) and not (new.folder or old.provenance.unmerged):
        snapshots = old.snapshot.source.snapshots.filter(effective_at__lt=old.snapshot.effective_at)
        return (
            any(each[0] == commit for each in old.snapshot.edits) or snapshots.filter(commit=commit).exists()
        )
    files = [{each.file for each in side} for side in (new.readings[0].facts, old.facts.values())]
    if any(len(each) != 1 for each in files):
        return False
    (mine,), (theirs,) = files
    return bool(numbers_in(mine)) and comes_before(mine, theirs)


def _merged(new: Input) -> Provenance:
    """A manifest from a build folder does not say which repository its project is in."""
    here, known = new.provenance, new.source.provenance if new.source else Provenance()
    if here.remote or here.first_commit:
        return here
    return replace(here, remote=known.remote, first_commit=known.first_commit, branch=known.branch)


def _described(source: StoredSource) -> str:
    origin = source.provenance.uploader or source.provenance.remote
    return f"{source.label} (from {origin})" if origin and origin not in source.label else source.label


def _notes(new: Input) -> list[str]:
    notes = [
        f"{each.label} was a part or a copy of {new.label}, which takes its place." for each in new.absorbed
    ]
    if new.source and new.folder:
        notes.append(f"{new.folder} is a part of {new.label}; the rest of that source stays as it was.")
    elif new.source and new.source.label != new.label:
        notes.append(f"{new.label} is taken as the next version of {new.source.label}.")
    elif new.namesake and any(
        not isinstance(fact, Unreadable) for each in new.readings for fact in each.facts
    ):
        notes.append(
            f"{new.label} has the name of a stored source but defines other things, so both are kept. "
            "If it was meant to replace that source, retire the old one."
        )
    return notes
