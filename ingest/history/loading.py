"""Stores each commit as a snapshot of the sources that the paths give today, and then the work tree."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from django.utils import timezone

from graph.core.facts import Fact, Unreadable
from graph.core.words import counted
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.common.progress import Progress, silent
from ingest.history.path_history import PathHistory, look_at
from ingest.inputs.commits import Commit
from ingest.inputs.formats import read_all
from ingest.parsing.cached import CachedEngine
from ingest.parsing.default_runner import default_runner
from ingest.parsing.runners import Runner
from ingest.pipeline.ingesting import Request, ingest_readings
from ingest.pipeline.summary import Summary
from ingest.push.client import Server
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.reading import InputProblem, Reading
from ingest.sources.review import Review
from ingest.store.writer import write

# An untracked file of these is a model that no commit has yet.
_MODEL_FORMATS = ("SQL files", "dbt project")


def ingest_with_history(
    paths: Sequence[Path],
    since: str,
    request: Request,
    progress: Progress = silent,
    runner: Runner | None = None,
    server: Server | None = None,
) -> Summary:
    progress("Finding files", 0, 0)
    problems: list[InputProblem] = []
    until = request.at or timezone.now()
    given = {path.resolve(): path for path in paths}
    found = {path: look_at(given[path], since, until, problems) for path in given}
    pasts = [past for _, past in found.values() if past]
    notes = [f"No commit of a git repository holds {path}." for path, (_, past) in found.items() if not past]
    if not pasts:
        raise UnusableInput(f"--git-history has nothing to load. {' '.join(notes)}")
    with ExitStack() as stack:
        runner = runner or stack.enter_context(closing(default_runner()))
        for past in pasts:
            stack.callback(past.trees.close)
        progress("Reading files", 0, 0)
        today = read_all([file for files, _ in found.values() for file in files], request.options())
        replay = _Replay(pasts, list(map(replace, today)), request, runner, server)
        # Today's files go first: they settle which sources these are, and whether the ingest is held.
        if server:
            summary = server.send(today, problems, request, progress)
        else:
            summary = ingest_readings(today, problems, request, runner, progress)
        if not summary.held and any(map(_is_usable, today)):
            notes += replay.run(progress)
    summary.notes[:0] = map(cleaned, notes)
    return summary


def _is_usable(reading: Reading) -> bool:
    return not all(isinstance(fact, Unreadable) for fact in reading.facts)


class _Replay:
    def __init__(
        self,
        pasts: list[PathHistory],
        today: list[Reading],
        request: Request,
        runner: Runner,
        server: Server | None,
    ) -> None:
        self._pasts, self._today, self._request, self._server = pasts, today, request, server
        self._engine = CachedEngine(runner)
        self._files: dict[PathHistory, list[InputFile]] = {}
        self._said: dict[str, list[Fact]] = {}
        self._passed_over: dict[PathHistory, list[str]] = defaultdict(list)
        roots = {past.root for past in pasts}
        # A named source is replaced whole, so each snapshot needs the paths that have no history.
        self._constant = [reading for reading in today if request.source and reading.root not in roots]
        self._described = {
            fact.file
            for reading in today
            if (request.source or not reading.source) and reading.format not in _MODEL_FORMATS
            for fact in reading.facts
        }

    def run(self, progress: Progress) -> list[str]:
        """Returns what the user should know."""
        touched: dict[Commit, list[PathHistory]] = defaultdict(list)
        for past in self._pasts:
            for commit in past.chosen.commits:
                touched[commit].append(past)
        for done, commit in enumerate(sorted(touched, key=lambda each: each.at)):
            progress("Loading history", done, len(touched))
            try:
                self._load(commit, touched[commit])
            except BadInput as error:
                for past in touched[commit]:
                    self._passed_over[past].append(f"{commit.id[:8]}: {error.message}")
        return [_note(past, self._passed_over[past]) for past in self._pasts if past.chosen.commits]

    def _load(self, commit: Commit, touched: list[PathHistory]) -> None:
        state = self._files | {past: past.files_at(commit, self._described) for past in touched}
        readings = read_all([file for files in state.values() for file in files], self._request.options())
        readings = self._under_todays_sources(readings)
        roots = {past.root for past in touched}
        if not any(_is_usable(reading) for reading in readings if reading.root in roots):
            faults = [f"{p.file}, line {p.line}: {p.message}" for each in readings for p in each.problems]
            raise BadInput(faults[0] if faults else "it holds nothing to read")
        self._files = state
        if self._server:
            self._server.send_commit([*readings, *self._constant], commit, self._request)
            return
        readings += self._constant
        review = Review(readings, self._request.source, commit.at, self._engine)
        snapshots = review.snapshots(review.with_dbt_reconciled(readings, is_dated=True), [])
        news = [each for each in snapshots if self._said.get(each.source) != each.facts]
        for snapshot in news:
            snapshot.commit, snapshot.author, snapshot.edits = commit.id, cleaned(commit.author), ()
            self._said[snapshot.source] = snapshot.facts
        if news:
            write(news, commit.at, self._engine, silent)

    def _under_todays_sources(self, readings: list[Reading]) -> list[Reading]:
        """A renamed dbt project stays one source. One that is gone is left out, or it would never end."""
        if self._request.source:
            return readings
        then, now = ({each.source for each in side} for side in (readings, self._today))
        kept = []
        for reading in readings:
            if reading.source and reading.source not in now:
                heirs = [
                    each
                    for each in self._today
                    if each.source
                    and each.source not in then
                    and _place_and_tool(each) == _place_and_tool(reading)
                ]
                if len(heirs) != 1:
                    continue
                reading.source, reading.label = heirs[0].source, heirs[0].label
                then.add(reading.source)
            kept.append(reading)
        return kept


def _place_and_tool(reading: Reading) -> tuple[str, str]:
    return reading.root.key, reading.source.partition(":")[0]


def _day(commit: Commit) -> str:
    return timezone.localdate(commit.at).isoformat()


def _note(past: PathHistory, passed_over: list[str]) -> str:
    commits, has_baseline, too_new = past.chosen
    later = commits[has_baseline:]
    span = f" from {_day(later[0])} to {_day(later[-1])}" if later else ""
    baseline = f", after the baseline {commits[0].id[:8]} of {_day(commits[0])}" if has_baseline else ""
    sentences = [f"History of {past.root.label}: {counted(len(later), 'commit')}{span}{baseline}."]
    if past.shallow and not has_baseline:
        sentences.append("This clone is shallow, so it goes back no further.")
    if passed_over:
        sentences.append(f"Passed over {counted(len(passed_over), 'commit')}, such as {passed_over[0]}.")
    if too_new:
        sentences.append(f"Left out {counted(too_new, 'commit')} dated after this ingest.")
    return " ".join(sentences)
