"""Stores one pull, unless it is unusable, says nothing new, or would end much of the graph."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from django.utils import timezone

from graph.core.facts import Fact, Unreadable
from graph.models import Source
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.feeds.feed import Pull
from ingest.inputs.formats import read_all
from ingest.parsing.runners import Runner
from ingest.pipeline.ingesting import Request, ingest_readings
from ingest.readers.shared.reading import Reading
from ingest.sources.holds import IngestHeld, Loss
from ingest.sources.review import Review
from ingest.store.writer import NewSnapshot

PROBLEMS_KEPT = 10


class Intake:
    """One pull on its way in. `known` are the keys of the sources that its feed has given so far."""

    def __init__(self, pull: Pull, known: Collection[str], accepted: Collection[str]) -> None:
        self._pull, self.known, self._accepted = pull, known, set(accepted)
        self._unreadable: list[Fact] = []
        self.given: set[str] = set()
        self.ended: set[str] = set()
        self.losing: set[str] = set()

    def store(self, request: Request, runner: Runner) -> list[str]:
        """Returns what the user should know. Raises UnusableInput or IngestHeld, having changed nothing."""
        request = replace(request, at=self._pull.at or timezone.now())
        readings = [*read_all(self._pull.files, request.options()), *self._pull.readings]
        self._unreadable = [
            cleaned(fact) for each in readings for fact in each.facts if isinstance(fact, Unreadable)
        ]
        emptied = self._pull.whole and self.known and not self._unreadable
        if not emptied and not any(map(_says_something, readings)):
            faults = [f"{p.file}, line {p.line}: {p.message}" for each in readings for p in each.problems]
            raise UnusableInput(faults[0] if faults else "it holds nothing that Walkback reads")
        problems = ingest_readings(readings, [], request, runner, pull=self).problems
        notes = [f"{each.file}, line {each.line}: {each.message}" for each in problems[:PROBLEMS_KEPT]]
        if left_out := len(problems) - len(notes):
            notes.append(f"...and {left_out:,} more problems.")
        return notes

    def choose(self, review: Review, snapshots: list[NewSnapshot]) -> list[NewSnapshot]:
        if self._pull.whole:
            gone = Source.objects.filter(key__in=self.known).exclude(key__in=[s.source for s in snapshots])
            # A file that cannot be read may have been theirs, and then what it said still stands.
            snapshots = snapshots + [NewSnapshot(s.key, s.label, facts=list(self._unreadable)) for s in gone]
        for each in snapshots:
            (self.given if each.facts else self.ended).add(each.source)
        replacing = list(map(review.replacement, snapshots))
        news = [each for each in replacing if each.changes]
        commit, author = cleaned((self._pull.commit, self._pull.author))
        if news:
            doubts = review.doubts([each.new.source for each in news])
            # All of the feed is weighed together, since deleting one dashboard ends all of a source.
            loss = Loss.of(replacing)
            hold = loss.hold(" ".join(doubts), commit, author)
            if loss.sharp_share(self._accepted) or (doubts and hold.id not in self._accepted):
                self.losing = {each.new.source for each in news if doubts or Loss.of([each]).lost}
                raise IngestHeld(hold)
        return [replace(each.new, commit=commit, author=author) for each in news]


def _says_something(reading: Reading) -> bool:
    state: Sequence[object] = reading.checks or reading.loads or reading.events or reading.queries
    return bool(state) or not all(isinstance(fact, Unreadable) for fact in reading.facts)
