"""The three purges, and the redaction of what was stored under weaker patterns."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from django.db import transaction

from graph import models
from graph.core.chunks import chunks
from graph.core.facts import Fact
from graph.models.probes import CachedAnswer
from graph.models.readings import TableProfile
from graph.models.runs import Run
from graph.project.engine import Engine
from ingest import usage
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.common.lock import writer_lock
from ingest.models import Analysis
from ingest.models.events import LineageHistory, StoredRunAggregate
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.pipeline.memos import forget_memos
from ingest.readers.openlineage import source_of
from ingest.store import erasing
from ingest.store.builds import UPGRADE_LOCK
from ingest.store.rederiving import derive_history
from lineage_web.operations.purge import texts
from lineage_web.operations.purge.tables import Table, every_table, holds_inputs, rewrite, rows_to_change
from lineage_web.operations.purge.values import Change, changed

Counts = Counter[str]
"""Rows changed or deleted, by table."""
Result = type[models.Check] | type[models.Load]

_FACTS = (models.StoredStatement, models.Declaration, models.Contents)
_DERIVED = (models.Node, models.NodeVersion, models.NodeName, models.Column, models.Edge)
# A profile with a value blanked out would look like an edit to its table.
_CACHES = (Analysis, CachedAnswer, TableProfile)
_RESULTS: tuple[Result, ...] = (models.Check, models.Load)


def purge_texts(wanted: Collection[str], dry_run: bool) -> Counts:
    return _change_everywhere(texts.blanking(wanted), every_table(), dry_run)


def redact_again() -> Counts:
    """Afterwards, unchanged inputs match what is stored: no edit is seen, and no result is stored twice."""
    # The cache is keyed by the code that filled it, which has changed.
    Analysis.objects.all().delete()
    return _change_everywhere(cleaned, every_table(), dry_run=False)


def purge_snapshots(ids: Collection[int], dry_run: bool) -> Counts:
    sources = dict(models.Snapshot.objects.filter(id__in=ids).values_list("id", "source__key"))
    namespaces = LineageHistory.objects.values_list("namespace", flat=True).distinct()
    derived = {usage.SOURCE, *(source_of(each)[0] for each in namespaces)}
    for id in ids:
        if id not in sources:
            raise UnusableInput(f"There is no snapshot {id}. See walkback purge --list snapshots.")
        if sources[id] in derived:
            raise UnusableInput(
                f"Snapshot {id} is worked out from events or query history, and would come back. "
                "Purge its text instead, with --text."
            )
    facts = erasing.facts_only_in(ids)
    counts = Counts({_name(models.Snapshot): len(sources), "facts": len(facts)})
    if not dry_run:
        with writer_lock(UPGRADE_LOCK), _deriving_again() as engine:
            erasing.remove_snapshots(ids, engine)
        Analysis.objects.all().delete()
        counts += _purge_quotes(msgspec.to_builtins(facts))
    return +counts


def purge_results(table: Result, ids: Collection[int], dry_run: bool) -> Counts:
    """A result that a run reported goes with that run, whose events would otherwise bring it back."""
    with writer_lock("events"):
        runs = dict(table.objects.filter(id__in=ids).values_list("id", "run_id"))
        if missing := set(ids) - runs.keys():
            kind = table._meta.model_name
            raise UnusableInput(f"There is no {kind} {min(missing)}. See walkback purge --list {kind}s.")
        keys = [key for key in runs.values() if key]
        going: list[Any] = [
            table.objects.filter(id__in=ids, run=None),
            *(each.objects.filter(run_id__in=keys) for each in _RESULTS),
            Run.objects.filter(key__in=keys),
            StoredRunAggregate.objects.filter(key__in=keys),
        ]
        counts = sum((Counts({_name(rows.model): rows.count()}) for rows in going), Counts())
        if dry_run:
            return counts
        said = [list(rows.values()) for rows in going[:-1]]
        with transaction.atomic():
            for rows in going:
                rows.delete()
    return counts + _purge_quotes(said)


def _change_everywhere(change: Change, tables: Iterable[Table], dry_run: bool) -> Counts:
    # An upgrade that is under way has read the facts as they were, and would store their text again.
    with writer_lock(UPGRADE_LOCK), writer_lock("events"):
        found = {table: keys for table in tables if (keys := rows_to_change(table, change))}
        if not dry_run:
            _change(found, change)
            # A memo can hold a text in pieces, where no search finds it.
            forget_memos()
    return Counts({_name(table): len(keys) for table, keys in found.items()})


def _change(found: dict[Table, list[Any]], change: Change) -> None:
    def change_fact(fact: Fact) -> Fact:
        return msgspec.convert(changed(msgspec.to_builtins(fact), "", change), type(fact))

    with writer_lock():
        for table, keys in found.items():
            if table in _CACHES:
                for chunk in chunks(keys):
                    table._base_manager.filter(pk__in=chunk).delete()
            elif table not in (*_FACTS, *_DERIVED):
                rewrite(table, keys, change)
    if found.keys() & {*_FACTS, *_DERIVED}:
        with _deriving_again():
            erasing.replace_facts(change_fact)
        # What is still there was put together from parts, such as a name from its schema and table.
        for table in found.keys() & {*_DERIVED, Analysis}:
            rewrite(table, rows_to_change(table, change), change)


@contextmanager
def _deriving_again() -> Iterator[Engine]:
    with closing(LocalPool()) as pool:
        engine = CachedEngine(pool)
        with writer_lock():
            yield engine
        derive_history(engine)
    with writer_lock():
        erasing.drop_unused()


def _purge_quotes(removed: object) -> Counts:
    """Incidents, jobs and probes quote inputs. A line that another stored input has too is left."""
    inputs = list(filter(holds_inputs, every_table()))
    quoting = [table for table in every_table() if table not in (*inputs, Analysis)]
    lines: set[str] = set()

    def collect(text: str, field: str) -> str:
        for line in map(str.strip, text.splitlines()):
            lines.update((line[: texts.LONGEST], line[: texts.QUOTED].rstrip(".")))
        return text

    changed(removed, "", collect)
    quoted = _held_in(quoting, {line for line in lines if not texts.why_not(line)})
    own = quoted - _held_in(inputs, quoted)
    return _change_everywhere(texts.blanking(own), quoting, dry_run=False) if own else Counts()


def _held_in(tables: list[Table], lines: set[str]) -> set[str]:
    stored: set[str] = set()

    def collect(text: str, field: str) -> str:
        stored.add(text.lower())
        return text

    for table in tables if lines else ():
        rows_to_change(table, collect)
    everything = " ".join(" ".join(stored).split())
    return {line for line in lines if " ".join(line.lower().split()) in everything}


def _name(table: Table) -> str:
    return table._meta.db_table
