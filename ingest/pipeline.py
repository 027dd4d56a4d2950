"""An ingest from end to end: read, parse, store, and say what was traced."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from graph.facts import Unreadable
from graph.names import Kind
from graph.project.engine import Engine
from graph.views import StoredGraph, decode_spec
from graph.words import listed
from ingest import usage
from ingest.cleaning import cleaned
from ingest.errors import UnusableInput
from ingest.events import inbox
from ingest.events.folding import fold
from ingest.events.runs import state_of
from ingest.folders import gather
from ingest.formats import KNOWN_FORMATS, read_all
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Runner
from ingest.parsing.workers import CeleryWorkers
from ingest.progress import Progress, silent
from ingest.readers.files import InputFile
from ingest.readers.reading import InputProblem, Options, Reading
from ingest.snapshots import snapshots_from
from ingest.store.state import stage_state
from ingest.store.writer import NewSnapshot, write
from ingest.summary import Summary
from ingest.tally import summarize, without_the_graph


@dataclass(frozen=True)
class Request:
    dialect: str = ""
    source: str = ""
    at: datetime | None = None
    variables: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    lag: timedelta = Options.lag
    time_zone: tzinfo | None = None
    discreet: bool = False
    """Its sender may not read the graph, so the summary may not quote it."""

    def options(self) -> Options:
        zone = self.time_zone or timezone.get_default_timezone()
        return Options(self.dialect, zone, self.variables, self.environment, self.lag, at=self.at)


def default_runner() -> Runner:
    return CeleryWorkers() if settings.WALKBACK_REDIS_URL else LocalPool()


def ingest_paths(paths: Sequence[Path], request: Request, progress: Progress = silent) -> Summary:
    progress("Finding files", 0, 0)
    files, problems = gather(paths)
    if not files and not problems:
        where = listed(map(str, paths))
        raise UnusableInput(f"There are no files in {where}. Walkback reads {KNOWN_FORMATS}.")
    with closing(default_runner()) as runner:
        return ingest_files(files, problems, request, runner, progress)


def ingest_files(
    files: Sequence[InputFile],
    problems: Sequence[InputProblem],
    request: Request,
    runner: Runner,
    progress: Progress = silent,
) -> Summary:
    progress("Reading files", 0, 0)
    options = replace(request.options(), known_topics=_topics)
    readings = read_all(files, options)
    if request.discreet:
        # A reader's notes can name the graph's topics.
        readings = [replace(reading, notes=[]) for reading in readings]
    return ingest_readings(readings, problems, request, runner, progress)


def _topics() -> list[str]:
    specs = StoredGraph().versions().filter(kind=Kind.TOPIC).values_list("spec", flat=True)
    return [spec.key.removeprefix(f"{Kind.TOPIC}:") for spec in map(decode_spec, specs)]


def ingest_readings(
    readings: list[Reading],
    problems: Sequence[InputProblem],
    request: Request,
    runner: Runner,
    progress: Progress = silent,
    review: Callable[[list[NewSnapshot], Engine], list[NewSnapshot]] | None = None,
) -> Summary:
    """`review` chooses the snapshots to store, or raises before anything is. It may choose none."""
    found = [*problems, *(problem for reading in readings for problem in reading.problems)]
    engine = CachedEngine(runner, progress)
    snapshots = snapshots_from(readings, request.source, engine, found)
    snapshots = review(snapshots, engine) if review else snapshots
    checks = [cleaned(check) for reading in readings for check in reading.checks]
    loads = [cleaned(load) for reading in readings for load in reading.loads]
    if checks or loads:
        progress("Storing checks and loads", 0, 0)
    store_state = stage_state(checks, loads)
    written = write(snapshots, request.at, engine, progress, store_state) if snapshots else None
    if not snapshots:
        store_state()
    if not (
        review or checks or loads or any(reading.queries or reading.events for reading in readings)
    ) and all(isinstance(fact, Unreadable) for snapshot in snapshots for fact in snapshot.facts):
        raise UnusableInput(_why_nothing(found, readings))
    if events := [event for reading in readings for event in reading.events]:
        inbox.store(events)
        folded = fold(engine, progress, report_on={event.job.namespace for event in events})
        if written and folded:
            written.changed |= folded.changed
        written = written or folded
    notes = usage.absorb(readings, request.at or timezone.now(), engine, progress)
    summary = summarize(readings, request.source, written, found, runner.notes + notes)
    reported_checks, reported_loads = state_of(events)
    summary.checks += reported_checks
    summary.loads += reported_loads
    return without_the_graph(summary, readings, found) if request.discreet else summary


def _why_nothing(problems: list[InputProblem], readings: list[Reading]) -> str:
    causes = [f"{each.file}, line {each.line}: {each.message}" for each in problems[:20]]
    causes += [note for reading in readings for note in reading.notes]
    causes = causes or [f"No table, model, tile, check or load was found. Walkback reads {KNOWN_FORMATS}."]
    return cleaned("\n".join(["Nothing could be ingested.", *causes]))
