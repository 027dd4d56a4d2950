"""A source's first snapshot applies to all earlier time. This derives only what it changes there."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import pairwise

from graph.core.chunks import chunks
from graph.core.facts import DbtBuild, Statement
from graph.models import BEGINNING, NEVER, Node, Span
from graph.project.engine import Engine
from graph.project.footprint import Footprint, is_function
from graph.project.held import Held
from ingest.store.spans import ABSENT, Patches, Piece
from ingest.store.timeline import Stretch, Timeline
from ingest.store.versions import VersionWriter


class Backdating:
    """For the epochs in which the stored graph is right but for lacking some new sources."""

    def __init__(
        self, timeline: Timeline, sources: Collection[str], epochs: Sequence[Stretch], engine: Engine
    ) -> None:
        self._timeline, self._sources, self._epochs, self._engine = timeline, sources, epochs, engine
        self._contested = timeline.contested([start for start, _ in epochs])

    @property
    def is_possible(self) -> bool:
        """The new sources add the same facts to every epoch, and take none away."""
        return not any(
            held.id in self._contested
            or is_function(held.fact)
            or (isinstance(held.fact, DbtBuild) and held.fact.displaces)
            for held in self._timeline.first_facts(self._sources)
        )

    def patches(self, versions: VersionWriter, derived: Callable[[Stretch, Footprint], None]) -> Patches:
        """Goes back from the newest epoch, and derives again only where the footprint may have moved."""
        patches: dict[int, list[Piece]] = defaultdict(list)
        changes = self._changes()
        index = len(self._epochs) - 1
        while index >= 0:
            start, end = self._epochs[index]
            footprint = Footprint(self._timeline.facts_at(start), self._sources, self._engine)
            derived((start, end), footprint)
            steady_since = _steady_since(footprint.watched, start)
            index -= 1
            while index >= 0 and self._epochs[index][1] == start and steady_since <= self._epochs[index][0]:
                if footprint.is_moved_by(*changes[index]):
                    break
                start, index = self._epochs[index][0], index - 1
            for stored in versions.save(footprint.changed).values():
                patches[stored.node].append(Piece(start, end, stored.version))
            for chunk in chunks(footprint.ended):
                for node in Node.objects.filter(key__in=chunk).values_list("id", flat=True):
                    patches[node].append(Piece(start, end, ABSENT))
        return patches

    def _changes(self) -> list[tuple[list[Held], list[Held]]]:
        """For each epoch but the last, the facts that the next one lacks and those that it adds."""
        moments = [start for start, _ in self._epochs]
        found = [self._timeline.difference(one, other, self._contested) for one, other in pairwise(moments)]
        # One request for all, which `is_moved_by` would make one by one.
        facts = (held.fact for sides in found for side in sides for held in side)
        self._engine.split([fact.sql for fact in facts if isinstance(fact, Statement)])
        return found


def _steady_since(keys: Collection[str], moment: datetime) -> datetime:
    """The last time, up to a moment, at which any of these nodes began, ended or changed."""
    times = [
        at
        for chunk in chunks(keys)
        for span in Span.objects.filter(
            removed_in=NEVER, node__key__in=chunk, valid_from__lte=moment
        ).values_list("valid_from", "valid_to")
        for at in span
    ]
    return max((at for at in times if at <= moment), default=BEGINNING)
