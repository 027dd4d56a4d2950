"""Readings as they should be stored, given the dbt builds that are stored already. It writes nothing."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.utils import timezone
from msgspec import structs

from graph.core.dbt_builds import DbtRun
from graph.core.dbt_targets import Rank, rank
from graph.core.facts import DbtBuild, Declaration, Fact, LoadStatus
from graph.project.engine import Engine
from ingest.dbt.builds import Build, stored_builds
from ingest.dbt.merging import Merge
from ingest.dbt.naming import named_as
from ingest.dbt.production import Outcome, contest, is_a_trial_of
from ingest.dbt.results import Results
from ingest.dbt.unread_yaml import with_last_good_yaml
from ingest.inputs.source_keys import source_of
from ingest.readers.shared.reading import Reading

_HOW_TO_CHOOSE = (
    "If production has moved, retire the old source first; to keep both, give this one a --source."
)


def reconcile_dbt(
    readings: Sequence[Reading], name: str, at: datetime | None, engine: Engine, discreet: bool = False
) -> list[Reading]:
    """`name` and `at` are the user's. With `discreet`, no note names what is stored."""
    if not any(reading.dbt for reading in readings):
        return list(readings)
    return _Reconciler(readings, name, at, engine, discreet).run()


class _Reconciler:
    def __init__(
        self, readings: Sequence[Reading], name: str, at: datetime | None, engine: Engine, discreet: bool
    ) -> None:
        self._readings = [replace(each, notes=[*each.notes], problems=[*each.problems]) for each in readings]
        self._name, self._at, self._discreet = name, at, discreet
        self._now = at or timezone.now()
        self._builds = list(stored_builds(self._now, engine))
        """Those that the graph will hold."""
        self._read: list[tuple[Reading, DbtBuild, Build | None]] = []
        """Each project or manifest, and what it is stored as unless it is another target's."""
        self._frozen: set[str] = set()
        """Stored sources that keep all their facts."""

    def run(self) -> list[Reading]:
        runs = [each.dbt for each in self._readings if isinstance(each.dbt, DbtRun)]
        read = [
            (each, _with_its_run(each.dbt, runs)) for each in self._readings if isinstance(each.dbt, DbtBuild)
        ]
        for reading, said in sorted(read, key=lambda pair: -rank(pair[1].target, pair[1].place)):
            key, label = source_of(reading, self._name)
            self._read.append((reading, said, self._admit(reading, Build(key, label, said, reading.facts))))
        self._frozen -= {source_of(reading, self._name)[0] for reading, _, _ in self._read if reading.facts}
        for reading in self._readings:
            if reading.facts and source_of(reading, self._name)[0] in self._frozen:
                reading.facts = []
                reading.notes.append(f"The source {self._name} stays as it was, with all of its files.")
        return [
            self._results(each, each.dbt) if isinstance(each.dbt, DbtRun) else each for each in self._readings
        ]

    def _admit(self, reading: Reading, new: Build) -> Build | None:
        kin = [each for each in self._builds if new.is_same_project(each)]
        new, last = self._placed(reading, new, kin)
        if last and not new.said.target and new.builds_the_same_tables(last):
            new.said = structs.replace(new.said, target=last.said.target)
        other_targets = [
            each for each in kin if each is not last and not (each.has_bare_names or new.has_bare_names)
        ]
        outcomes = {
            other: contest(new, other, last is not None, bool(self._name))
            for other in other_targets
            if not new.builds_the_same_tables(other)
        }
        trials = (each for each in kin if each not in outcomes and is_a_trial_of(new, each))
        outcomes |= dict.fromkeys(trials, Outcome.NOT_PRODUCTION)
        for other, outcome in outcomes.items():
            if outcome in (Outcome.NOT_PRODUCTION, Outcome.UNCLEAR):
                self._pass_over(reading, new, other, outcome)
                return None
        displaced = [other for other, outcome in outcomes.items() if outcome == Outcome.DISPLACES]
        namesakes = (each for each in self._builds if each.said.project == new.said.project)
        last = last or next((each for each in namesakes if each.key == new.key), None)
        if last and last not in displaced:
            new = self._merged(reading, new, last)
        earlier = last.said.displaces if last else ()
        displaces = dict(earlier) | {each.key: each.last_snapshot for each in displaced if each.last_snapshot}
        new.said = structs.replace(new.said, displaces=tuple(sorted(displaces.items())))
        self._note_outcome(reading, new, displaced, has_other_targets=len(outcomes) > len(displaced))
        self._builds = [each for each in self._builds if each is not last and each not in displaced] + [new]
        for superseded, _, build in self._read:
            if build in displaced:
                superseded.facts = []
        if reading.facts:
            reading.facts = _facts(new, last)
            if not self._name:
                reading.source, reading.label = new.key, new.label
        return new

    def _placed(self, reading: Reading, new: Build, kin: list[Build]) -> tuple[Build, Build | None]:
        """The build under the key of the one that it is the next version of, and that one."""
        stored = [each for each in kin if each.last_snapshot]
        own = [each for each in stored if each.key == new.key]
        # A key with another place in it can mean the same tables, or a repo that did not know its place.
        movable = [each for each in stored if not self._name and _is_other_place(each.key, new.key)]
        for each in (*own, *movable):
            if new.builds_the_same_tables(each) or (each.has_bare_names and not new.has_bare_names):
                return Build(each.key, new.label, new.said, new.facts), each
        ranked = {each: rank(each.said.target, each.said.place) for each in own or movable}
        homes = [each for each in ranked if ranked[each] == max(ranked.values()) and not each.has_bare_names]
        if new.has_bare_names and len(homes) == 1:
            reading.notes.append(f"The repo's models take their names from {self._stored(homes[0])}.")
            return named_as(new, homes[0]), homes[0]
        return new, None

    def _merged(self, reading: Reading, new: Build, last: Build) -> Build:
        made, newest = new.said.made_at, last.said.made_at
        if self._at or not (made and newest and made < newest <= self._now):
            return Merge(with_last_good_yaml(new, last), last, self._now, self._built(new)).result()
        reading.notes.append(
            f"{new.said.manifest} is older than the manifest last ingested, so it only adds the SQL and "
            "columns that that one lacks. To file it under its own time, give --at."
        )
        if self._name and sum(bool(each.facts) for each in self._readings) > 1:
            reading.facts = []
            self._frozen.add(new.key)
            return last
        own = [fact for fact in last.facts if not (isinstance(fact, DbtBuild) and fact is last.said)]
        merged = Merge(Build(last.key, last.label, last.said, own), new, self._now).result()
        nodes = tuple(
            structs.replace(node, revision=known.revision, edited_at=known.edited_at)
            for node in merged.said.nodes
            if (known := last.nodes.get(node.id))
        )
        return Build(last.key, last.label, structs.replace(merged.said, nodes=nodes), merged.facts)

    def _built(self, build: Build) -> set[str]:
        """The ids of what the run that wrote its manifest built."""
        runs = (each for each in self._readings if isinstance(each.dbt, DbtRun))
        own = (each for each in runs if each.dbt and each.dbt.invocation == build.said.invocation != "")
        return {load.dataset for each in own for load in each.loads if load.status == LoadStatus.SUCCESS}

    def _pass_over(self, reading: Reading, new: Build, kept: Build, outcome: Outcome) -> None:
        reading.facts, reading.problems, reading.notes = [], [], []
        self._frozen.update(each.key for each in self._builds if each.key == new.key)
        if outcome == Outcome.UNCLEAR:
            doubt = f"nothing shows whether {new.described} or {self._stored(kept)} is production"
            reading.problem(
                new.said.manifest or "dbt_project.yml", 1, f"passed over: {doubt}. {_HOW_TO_CHOOSE}"
            )
        else:
            reading.notes.append(
                f"Passed over {new.described}: production is taken to be {self._stored(kept)}."
            )
            reading.notes.append(_HOW_TO_CHOOSE)

    def _note_outcome(
        self, reading: Reading, new: Build, displaced: list[Build], has_other_targets: bool
    ) -> None:
        for each in displaced:
            reading.notes.append(
                f"{new.described} is production, and takes the place of {self._stored(each)}."
            )
        if has_other_targets:
            reading.notes.append(f"{new.described} is kept beside another target of its project.")
        elif not displaced and rank(new.said.target, new.said.place) < Rank.UNKNOWN:
            reading.notes.append(f"{new.described} counts as production until a likelier target is ingested.")

    def _stored(self, build: Build) -> str:
        return "a target that is stored already" if self._discreet else build.described

    def _results(self, reading: Reading, run: DbtRun) -> Reading:
        results = Results(reading, run)
        if not results.ids:
            return replace(reading, dbt=None)
        known = [each for each in self._builds if results.shares_ids_with(each)]
        beside = self._beside(results)
        own = [build for build in beside if build in self._builds] or [
            each for each in known if results.is_of(each)
        ]
        if (beside and not any(build in self._builds for build in beside)) or (
            known and not own and all(map(results.is_a_trial_beside, known))
        ):
            note = f"{run.file}: passed over, since this {results.described} is not production's."
            return replace(reading, checks=[], loads=[], notes=[note])
        if not own:
            for each in known:
                results.leave_out_shared(each)
            reading.notes.append(
                f"{run.file}: no project or manifest that is stored fits this {results.described}. "
                "Its results will show once one is ingested."
            )
        return results.named(own[0] if len(own) == 1 else None, known)

    def _beside(self, results: Results) -> list[Build | None]:
        """What became of the manifest of the same run. A file that names no table goes by the nearest one."""
        run, root = results.run, results.reading.root
        if same_run := [build for _, said, build in self._read if run.invocation == said.invocation != ""]:
            return same_run
        if results.tables or run.target:
            return []
        manifests = [
            (reading.root == root and posixpath.dirname(said.manifest) == posixpath.dirname(run.file), build)
            for reading, said, build in self._read
            if said.manifest and not results.ids.isdisjoint(node.id for node in said.nodes)
        ]
        nearest = [build for same_folder, build in manifests if same_folder]
        return nearest or [build for _, build in manifests if len(manifests) == 1]


def _is_other_place(key: str, other: str) -> bool:
    """A suffix after `#` tells apart two projects of one name and place."""
    return key.startswith("dbt:") and key.partition("#")[0] != other.partition("#")[0]


def _with_its_run(said: DbtBuild, runs: list[DbtRun]) -> DbtBuild:
    """A manifest names neither its target nor `--vars`, but the results of the same run do."""
    for run in runs:
        if run.invocation == said.invocation != "":
            said = structs.replace(said, target=run.target or said.target, run_variables=run.variables)
    return said


def _facts(build: Build, last: Build | None) -> list[Fact]:
    # What is true of this input alone is left out, or each run would be a new version of the source.
    nodes = tuple(structs.replace(node, guessed=False, yaml_unread=False) for node in build.said.nodes)
    said = structs.replace(build.said, manifest="", invocation="", absent_packages=False, nodes=nodes)
    if last and structs.replace(said, made_at=last.said.made_at) == last.said and last.said.made_at:
        said = last.said

    def stamped(fact: Fact) -> Fact:
        if isinstance(fact, Declaration) and fact.handles and (node := build.nodes.get(fact.handles[0])):
            return structs.replace(fact, revision=node.revision, built_in=said.place)
        return fact

    return [*map(stamped, build.facts), said]
