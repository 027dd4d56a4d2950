"""Checks and loads accumulate; sending one twice changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from graph import models
from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import CheckFact, LoadFact
from graph.core.names import composed, in_either_form, tail
from graph.lookup.references import match_datasets
from graph.lookup.stored_graph import StoredGraph
from graph.models.runs import Run
from ingest.common.bulk import insert_new
from ingest.common.lock import take_turns
from ingest.store.datasets import dataset_ids
from ingest.store.reruns import Report, Result, report_of, to_append
from ingest.store.state_rows import MODELS, Observed, Row, columns, result_of, series_of, stored_rows

# A longer transaction would keep SQLite's other writers waiting until they fail.
MOST_AT_ONCE_ON_SQLITE = 200_000
# Without a limit, each newly named daily export of a long history would rewrite all of that history.
MOST_MARKS_OF_AN_ONLY_RESULT = 8
TABLES_AT_ONCE = 100


def stage_state(checks: Sequence[CheckFact], loads: Sequence[LoadFact]) -> Callable[[], None]:
    """Gives the step that stores them all or none, which can join the transaction that publishes a graph."""
    if connection.vendor == "sqlite" and len(checks) + len(loads) > MOST_AT_ONCE_ON_SQLITE:
        _save(checks)
        _save(loads)
        return lambda: None
    # Datasets are stored first, so that the long transaction locks no row that OpenLineage events wait for.
    dataset_ids(fact.dataset for facts in (checks, loads) for fact in facts)

    def store() -> None:
        if checks or loads:
            with transaction.atomic():
                # One writer at a time, since what is appended depends on what is stored.
                take_turns("state")
                _save(checks)
                _save(loads)

    return store


def save_run_state(observed: Sequence[tuple[Run, Observed]]) -> None:
    """Stores checks and loads, each with the run that reported it. A run with no id is not stored itself."""
    datasets = dataset_ids(fact.dataset for _, fact in observed)
    rows = []
    for run, fact in observed:
        key = run.key if run.run_id else None
        said = [fact.dataset, list(columns(fact, about_sending=False).values())]
        identity = digest([*said, key] if key else said)
        rows.append((fact, {"digest": identity, "run_id": key, "zone": run.zone, "marks": ""}))
    _insert(rows, datasets)


def _save(facts: Sequence[Observed]) -> None:
    datasets = dataset_ids(fact.dataset for fact in facts)
    tables = _tables_meant(datasets)
    zone = timezone.get_default_timezone_name()
    by_table = defaultdict(list)
    for fact in facts:
        by_table[tables[fact.dataset]].append(fact)
    files = _short_names({fact.file for fact in facts})
    for some in map(set, chunks(by_table, TABLES_AT_ONCE)):
        sent = [fact for table in sorted(some) for fact in by_table[table]]
        rows, sent = stored_rows(sent, [name for name, table in tables.items() if table in some])
        stored: dict[Hashable, list[Row]] = defaultdict(list)
        for row in rows:
            stored[tables[row.fact.dataset], series_of(row.fact)].append(row)
        series: dict[Hashable, list[Observed]] = defaultdict(list)
        for fact in sent:
            series[tables[fact.dataset], series_of(fact)].append(fact)
        new = []
        for key, each in series.items():
            after = stored[key][-1].id if stored[key] else 0
            for position, row in enumerate(_add(each, stored[key], files)):
                # The same result may be stored again, but only once after the same row.
                identity = digest([row.fact, after, position])
                more = {"digest": identity, "run_id": None, "zone": zone, "marks": " ".join(row.marks)}
                new.append((row.fact, more))
        _insert(new, datasets)
        _update(row for row in rows if row.changes)


def _add(sent: list[Observed], stored: list[Row], files: Mapping[str, str]) -> list[Row]:
    """The rows to insert for one check or load in one period. Moves each file's mark to its last result."""
    if len(sent) == 1 and len(stored) < 2:
        # The quick path: nearly every result is new, or is the only one and is sent again.
        (result,), mark = report_of(files[sent[0].file], [result_of(sent[0])])
        if not stored:
            return [Row(0, sent[0], mark.split())]
        if result == result_of(stored[0].fact) and mark in ("", *stored[0].marks):
            return []
    facts = {result_of(fact): fact for fact in sent}
    by_file = defaultdict(list)
    for fact in sent:
        by_file[files[fact.file]].append(result_of(fact))
    reports = [report_of(file, results) for file, results in by_file.items()]
    history = [result_of(row.fact) for row in stored]
    holding: dict[Result, list[Row]] = defaultdict(list)
    for result, row in zip(history, stored, strict=True):
        holding[result].append(row)

    def came_before(report: Report) -> bool:
        return any(row.legacy or report.mark in row.marks for row in holding[report.results[-1]])

    new = []
    for result in to_append(reports, history, came_before):
        new.append(Row(0, facts[result], []))
        holding[result].append(new[-1])
    for results, mark in reports:
        last = holding[results[-1]][-1]
        has_room = len(holding) > 1 or len(last.marks) < MOST_MARKS_OF_AN_ONLY_RESULT
        if mark and mark not in last.marks and has_room:
            for row in stored:
                if mark in row.marks:
                    row.set_marks([each for each in row.marks if each != mark])
            last.set_marks([*last.marks, mark])
    return new


def _tables_meant(sent: Iterable[str]) -> dict[str, str]:
    """The table that each name means. A result supersedes those under the table's other spellings."""
    alike: dict[str, set[str]] = defaultdict(set)
    for tails in chunks(in_either_form(map(tail, sent))):
        for ending, name in models.Dataset.objects.filter(tail__in=tails).values_list("tail", "name"):
            alike[composed(ending)].update((name, composed(name)))
    several = [name for names in alike.values() if len(names) > 1 for name in names]
    matched = match_datasets(StoredGraph(), several) if several else {}
    return {name: matched.get(composed(name), composed(name)) for names in alike.values() for name in names}


def _short_names(paths: set[str]) -> dict[str, str]:
    """Each path without its folders where that is unique, so that a file is the same when sent alone."""
    alike = defaultdict(list)
    for path in paths:
        alike[PurePosixPath(path).name].append(path)
    return {path: name if len(same) == 1 else path for name, same in alike.items() for path in same}


def _insert(rows: Sequence[tuple[Observed, dict[str, Any]]], datasets: Mapping[str, int]) -> None:
    # Cached, since many rows share few periods.
    adapted = lru_cache(maxsize=4096, typed=True)(_adapted)
    for kind, model in MODELS.items():
        own = [
            {"dataset_id": datasets[fact.dataset], **columns(fact), **more}
            for fact, more in rows
            if isinstance(fact, kind)
        ]
        if own:
            insert_new(model, list(own[0]), (list(map(adapted, row.values())) for row in own))


def _update(rows: Iterable[Row]) -> None:
    quote = connection.ops.quote_name
    by_shape: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)
    for row in rows:
        table = MODELS[type(row.fact)]._meta.db_table
        by_shape[table, *row.changes].append([*map(_adapted, row.changes.values()), row.id])
    for (table, *names), values in by_shape.items():
        assignments = ", ".join(f"{quote(name)} = %s" for name in names)
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {table} SET {assignments} WHERE id = %s", values)


def _adapted(value: object) -> object:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return str(value) if isinstance(value, str) else value
