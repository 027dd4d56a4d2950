"""An ingest from end to end: read, parse, store, and say what was traced."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from typing import Protocol

from django.utils import timezone

from graph.core.facts import Statement, Unreadable
from graph.core.names import Kind
from graph.core.words import listed
from graph.lookup.stored_graph import StoredGraph, decode_spec
from ingest import usage
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.common.lock import Busy, writer_lock
from ingest.common.progress import Progress, silent
from ingest.inputs.folders import gather
from ingest.inputs.formats import KNOWN_FORMATS, read_all
from ingest.openlineage import inbox, unread_runs
from ingest.openlineage.folding import fold
from ingest.openlineage.run_aggregation import run_key
from ingest.openlineage.runs import state_of
from ingest.parsing.cached import CachedEngine
from ingest.parsing.default_runner import default_runner
from ingest.parsing.parallel_reading import read_in_parallel
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Runner
from ingest.pipeline.memos import remembering
from ingest.pipeline.summarizing import held_summary, summarize, without_the_graph
from ingest.pipeline.summary import Summary
from ingest.readers.shared.files import InputFile
from ingest.readers.shared.reading import InputProblem, Options, Reading
from ingest.sources.holds import IngestHeld
from ingest.sources.review import Review
from ingest.store.facts import sharing_facts
from ingest.store.state import stage_state
from ingest.store.writer import NewSnapshot, write

CLOCK_SKEW = timedelta(minutes=5)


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
    """The sender may not read the graph, so the summary may not quote the graph."""
    accept: str = ""
    """The id of a hold to let through, or `ANY_HOLD`."""

    def options(self) -> Options:
        zone = self.time_zone or timezone.get_default_timezone()
        return Options(self.dialect, zone, self.variables, self.environment, self.lag, at=self.at)


class Pull(Protocol):
    """A feed holds by rules of its own, and stores only what is new."""

    known: Collection[str]
    """The keys of the sources that it gave before."""

    def choose(self, review: Review, snapshots: list[NewSnapshot]) -> list[NewSnapshot]: ...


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
    if isinstance(runner, LocalPool) and runner.workers > 1:
        options = replace(options, in_parallel=partial(read_in_parallel, request.environment))
    with remembering(files, request.environment), sharing_facts():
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
    pull: Pull | None = None,
) -> Summary:
    """An ingest that is refused or held changes nothing."""
    request = replace(request, at=_not_in_the_future(request.at))
    engine = CachedEngine(runner, progress)
    # Checks and loads replace nothing, so they do not wait behind a long ingest.
    replaces = pull or any(reading.facts for reading in readings)
    with _its_turn(readings, engine, progress) if replaces else nullcontext():
        at = request.at or timezone.now()
        review = Review(readings, request.source, at, engine, pull.known if pull else ())
        readings = review.with_dbt_reconciled(readings, bool(request.at), request.discreet)
        found = [*problems, *(problem for reading in readings for problem in reading.problems)]
        checks = [cleaned(check) for reading in readings for check in reading.checks]
        loads = [cleaned(load) for reading in readings for load in reading.loads]
        snapshots = review.snapshots(readings, found)
        if pull:
            snapshots = pull.choose(review, snapshots)
        elif not _says_something(readings, snapshots):
            raise UnusableInput(_why_nothing(found, readings))
        else:
            try:
                review.check(snapshots, request.accept)
            except IngestHeld as held:
                return held_summary(held.hold, review.ended, found, request.discreet)
        if checks or loads:
            progress("Storing checks and loads", 0, 0)
        store_state = stage_state(checks, loads)
        written = write(snapshots, request.at, engine, progress, store_state) if snapshots else None
    if not snapshots:
        store_state()
    if events := [event for reading in readings for event in reading.events]:
        inbox.store(events)
        folded = fold(engine, progress, report_on={event.job.namespace for event in events})
        if written and folded:
            written.changed |= folded.changed
        written = written or folded
        unread = unread_runs.problems_of({run_key(event) for event in events})
        found += [InputProblem("OpenLineage events", 1, problem) for problem in unread]
    notes = usage.absorb(readings, request.at or timezone.now(), engine, progress)
    notes += unread_runs.notes()
    summary = summarize(readings, request.source, written, found, review.notes + runner.notes + notes)
    summary.ended = review.ended
    reported_checks, reported_loads = state_of(events)
    summary.checks += reported_checks
    summary.loads += reported_loads
    return without_the_graph(summary, readings, found) if request.discreet else summary


@contextmanager
def _its_turn(readings: list[Reading], engine: CachedEngine, progress: Progress) -> Iterator[None]:
    """One review at a time, or two uploads of one name could both find that name free."""
    with ExitStack() as held:
        try:
            held.enter_context(writer_lock("review", wait=False))
        except Busy:
            # Parsing needs no lock, so the wait is spent on it.
            facts = (fact for reading in readings for fact in reading.facts)
            engine.split([cleaned(fact).sql for fact in facts if isinstance(fact, Statement)])
            progress("Waiting for any other ingest", 0, 0)
            held.enter_context(writer_lock("review"))
        yield


def _not_in_the_future(at: datetime | None) -> datetime | None:
    """A snapshot dated ahead would override every ingest until then."""
    now = timezone.now()
    if at and at > now + CLOCK_SKEW:
        raise UnusableInput(
            f"--at {at:%Y-%m-%d %H:%M %Z} is in the future. Ingest it once it has taken effect."
        )
    return None if at and at > now else at


def _says_something(readings: list[Reading], snapshots: list[NewSnapshot]) -> bool:
    has_state = any(each.checks or each.loads or each.queries or each.events or each.dbt for each in readings)
    facts = (fact for snapshot in snapshots for fact in snapshot.facts)
    return has_state or not all(isinstance(fact, Unreadable) for fact in facts)


def _why_nothing(problems: list[InputProblem], readings: list[Reading]) -> str:
    causes = [f"{each.file}, line {each.line}: {each.message}" for each in problems[:20]]
    causes += [note for reading in readings for note in reading.notes]
    causes = causes or [f"No table, model, tile, check or load was found. Walkback reads {KNOWN_FORMATS}."]
    return cleaned("\n".join(["Nothing could be ingested.", *causes]))
