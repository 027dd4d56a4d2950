"""Query history: who reads what, and when."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Min
from django.utils import timezone

from graph.core.facts import Confirmed
from graph.core.words import counted, listed
from graph.models import Snapshot
from graph.project.engine import Engine
from graph.project.resolving import Project
from ingest.common.lock import writer_lock
from ingest.common.progress import Progress
from ingest.models.queries import Query
from ingest.readers.query_history import FORMAT
from ingest.readers.query_history.folding import Folded
from ingest.readers.shared.reading import Reading
from ingest.store.confirmations import save_confirmations
from ingest.store.facts import FactStore
from ingest.store.timeline import Timeline
from ingest.store.writer import NewSnapshot, write
from ingest.usage.findings import Findings
from ingest.usage.stored import load_queries, replace_uses, save_queries

SOURCE = "query-history"


def absorb(readings: Sequence[Reading], at: datetime, engine: Engine, progress: Progress) -> list[str]:
    """Runs last in every ingest, since new SQL can explain earlier queries. Returns notes for the summary."""
    arrived = [each for reading in readings for each in reading.queries if isinstance(each, Folded)]
    if not arrived and not (any(each.facts for each in readings) and Query.objects.exists()):
        return []
    progress("Matching query history", 0, 0)
    with writer_lock():
        save_queries(arrived)
    # The writer takes the lock itself, so another ingest can come between. Checking again settles that.
    while True:
        with writer_lock():
            findings, is_stored = _find(max(at, timezone.now()), engine)
            before = Snapshot.objects.count()
        if is_stored:
            break
        # History is about all time: each finding replaces the last from the very start.
        first = Snapshot.objects.filter(source__key=SOURCE).aggregate(at=Min("effective_at"))["at"]
        write([NewSnapshot(SOURCE, "Query history", facts=findings.facts)], first or at, engine, progress)
        if Snapshot.objects.count() <= before + 1:
            break
    return _notes(findings) if arrived else []


def _find(moment: datetime, engine: Engine) -> tuple[Findings, bool]:
    """Stores recency and confirmations, and says whether the graph holds the rest already."""
    held = Timeline(FactStore(), engine).facts_at(moment)
    project = Project([each for each in held if each.source != SOURCE], engine)
    findings = Findings(load_queries(), project, engine)
    replace_uses(findings.used)
    save_confirmations([Confirmed(*pair, FORMAT, at) for pair, at in findings.confirmed.items()])
    last = Snapshot.objects.filter(source__key=SOURCE).order_by("id").last()
    store = FactStore()
    stored = store.load(store.ids(last.contents_id)).values() if last else ()
    return findings, set(stored) == set(findings.facts)


def _notes(findings: Findings) -> list[str]:
    notes = []
    if readers := [name.partition(":")[2] for name in sorted(findings.consumers)]:
        notes.append(f"{counted(len(readers), 'reader')} that nobody declared: {listed(readers)}.")
    if tables := sorted(findings.unexplained):
        notes.append(f"No known SQL explains the writes to {listed(tables)}; history gives their edges.")
    if findings.unparsed:
        notes.append(f"{counted(findings.unparsed, 'statement')} did not parse, and count by table only.")
    if doubtful := sorted(findings.known.doubtful):
        notes.append(
            f"Left out {listed(doubtful)}: each may be a known table, or a copy of it elsewhere. "
            "An alias in lineage.yaml settles it."
        )
    return notes
