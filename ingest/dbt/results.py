"""Whose a dbt run's results are, and the names that keep them apart from another target's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from graph.core.dbt_builds import DbtRun
from graph.core.dbt_targets import Rank, ResultName, place_of, rank
from graph.core.facts import DeclaredCheck
from graph.core.names import may_be_one, tail
from ingest.dbt.builds import Build
from ingest.dbt.production import results_of
from ingest.readers.shared.reading import Reading


class Results:
    def __init__(self, reading: Reading, run: DbtRun) -> None:
        self.reading, self.run = reading, run
        self.ids = {fact.dataset for fact in (*reading.checks, *reading.loads)}
        self.tables = {id: tables for id, tables in run.tables if id in self.ids}
        places = Counter(place_of(each[0]) for id, each in self.tables.items() if id.startswith("model."))
        self.place = max(sorted(places), key=places.__getitem__, default="")

    @property
    def described(self) -> str:
        target = f" of the target {self.run.target}" if self.run.target else ""
        return f"run{target}" + (f" in {self.place}" if self.place else "")

    def shares_ids_with(self, build: Build) -> bool:
        return not self.ids.isdisjoint([*build.nodes, *_tested(build)])

    def is_of(self, build: Build) -> bool:
        """As far as the file shows."""
        if rank(self.run.target) == Rank.DEVELOPMENT and rank(build.said.target) == Rank.PRODUCTION:
            return False
        if build.has_bare_names:
            return not any(self._ranks_below(name.target, name.place) for name in results_of(build))
        here, elsewhere = self._built(build)
        if elsewhere:
            # One model may have moved since the manifest, but not to a developer's schema.
            trial = any(rank("", place, build.said.place) < Rank.UNKNOWN for place in elsewhere)
            return here > len(elsewhere) and not trial
        if here:
            return True
        # Seeds, snapshots and sources can be the same in every target, and so can all that `--defer` reads.
        own, theirs = rank(self.run.target), rank(build.said.target, build.said.place)
        if self.run.target and self.run.target == build.said.target:
            return True
        if own == Rank.DEVELOPMENT:
            return theirs < Rank.PRODUCTION and not (self.run.deferred or self._has_better_runs(build))
        return not self.run.deferred or own == Rank.PRODUCTION

    def is_a_trial_beside(self, build: Build) -> bool:
        """For results that are not the build's. Others may be of a project or target that is yet to come."""
        place = self.place or min(self._built(build)[1], default="")
        own = rank(self.run.target, place, build.said.place)
        theirs = rank(build.said.target, build.said.place, place)
        return not place or build.has_bare_names or (own < Rank.UNKNOWN and own <= theirs)

    def named(self, build: Build | None, known: Sequence[Build]) -> Reading:
        """The build gives only what the file lacks, so that a file sent again gets the same names."""
        place = self.place or (build.said.place if build else "")
        if not place and len(places := {place_of(each[0]) for each in self.tables.values()}) == 1:
            place = places.pop()

        def dataset(id: str) -> str:
            node = build.nodes.get(id) if build and not build.has_bare_names else None
            tables = self.tables.get(id) or ((node.table,) if node else ())
            return ResultName(id, self.run.target, place, tables).dataset

        # Only the project shows that a test's SQL holds a secret.
        masked = {id for each in known for id in each.said.secret_tests}
        checks = [
            structs.replace(each, sql="") if each.dataset in masked else each for each in self.reading.checks
        ]
        return replace(
            self.reading,
            checks=[structs.replace(each, dataset=dataset(each.dataset)) for each in checks],
            loads=[structs.replace(each, dataset=dataset(each.dataset)) for each in self.reading.loads],
        )

    def leave_out_shared(self, build: Build) -> None:
        """For another target's run. It tests the build's sources too, and may fill its snapshots."""
        own = rank(self.run.target, self.place, build.said.place)
        if own > rank(build.said.target, build.said.place, self.place) or own == Rank.PRODUCTION:
            return
        tables = {node.table for node in build.said.nodes}
        shared = {id for id, each in self.tables.items() if tables.issuperset(each)}
        self.reading.checks = [each for each in self.reading.checks if each.dataset not in shared]
        self.reading.loads = [each for each in self.reading.loads if each.dataset not in shared]

    def _built(self, build: Build) -> tuple[int, list[str]]:
        """How many models it built where the build has them, and where else it built or tested any node."""
        tested = _tested(build)
        here, elsewhere = 0, []
        for id, tables in self.tables.items():
            for own in [build.nodes[id].table] if id in build.nodes else tested.get(id, ()):
                namesakes = [table for table in tables if tail(table) == tail(own)]
                if any(may_be_one(table, own) for table in namesakes):
                    here += 1 if id.startswith("model.") else 0
                elif namesakes and not (self.place and id.startswith("test.")):
                    elsewhere.append(place_of(namesakes[0]))
        return here, elsewhere

    def _ranks_below(self, target: str, place: str) -> bool:
        own = rank(self.run.target, self.place, place)
        return self.place != place and own < min(Rank.UNKNOWN, rank(target, place, self.place))

    def _has_better_runs(self, build: Build) -> bool:
        names = (name for name in results_of(build) if build.models[name.id].table in name.tables)
        return any(rank(name.target) == Rank.PRODUCTION for name in names)


def _tested(build: Build) -> dict[str, Sequence[str]]:
    tables = {node.table for node in build.said.nodes}
    found: dict[str, Sequence[str]] = {}
    for fact in build.facts:
        if isinstance(fact, DeclaredCheck) and fact.dataset in tables:
            found[fact.id] = [*found.get(fact.id, ()), fact.dataset]
    return found
