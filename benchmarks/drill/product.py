"""Puts the cases to Walkback. Only worker processes import this, once `settle_in` has given them a home."""

import shutil
from pathlib import Path

from django.db import connection
from graph.probes.bisect import bisect

from benchmarks.drill.files import Delivery, manifest_in, warehouse_of
from benchmarks.drill.report import Answer, Means
from graph import models
from graph.core.results import Symptom
from graph.probes.connections import asker_for
from graph.questions.walk import walk
from ingest.pipeline.ingesting import Request, ingest_paths
from ingest.sources.review import ANY_HOLD
from lineage_web.startup import prepare


def ingest_cases(files: Path, databases: Path) -> None:
    """The shared history is ingested once; each case adds its own days to a copy of that database."""
    manifest, history = manifest_in(files), databases / "history.sqlite3"
    _open(None)
    _ingest(files, manifest.shared)
    _save(history)
    for number, (_, deliveries) in enumerate(manifest.cases):
        _open(history)
        _ingest(files, deliveries)
        _save(databases / f"{number:02}.sqlite3")


def ask(files: Path, databases: Path, means: Means) -> list[Answer]:
    answers = []
    for number, (case, _) in enumerate(manifest_in(files).cases):
        _open(databases / f"{number:02}.sqlite3")
        if means is Means.PROBES_ALONE:
            models.Check.objects.all().delete()
            models.Load.objects.all().delete()
        found = walk(case.tile, case.period, Symptom(case.symptom))
        hops = {hop.node.lower() for hop in found.hops}
        on_path = any(name.lower() in hops for name in case.origin)
        if means is Means.RECORDS:
            answers.append(Answer(case, found.suspects, found.verdict, on_path))
            continue
        asker = asker_for(f"duckdb:///{warehouse_of(case, files).resolve()}")
        probed = bisect(case.tile, case.period, Symptom(case.symptom), asker)
        if errors := [each.error for each in asker.asked if each.error]:
            raise RuntimeError(f"{case.id}: {errors[0]}")
        answers.append(Answer(case, probed.suspects, probed.verdict, on_path, probed.queries))
    return answers


def _ingest(files: Path, deliveries: list[Delivery]) -> None:
    for each in deliveries:
        summary = ingest_paths(
            [files / each.folder], Request(dialect="duckdb", source=each.source, at=each.at, accept=ANY_HOLD)
        )
        if summary.problems:
            raise RuntimeError(f"{files / each.folder}: {summary.problems[0]}")


def _open(database: Path | None) -> None:
    connection.close()
    own = Path(connection.settings_dict["NAME"])
    for leftover in own.parent.glob(f"{own.name}*"):
        leftover.unlink()
    if database:
        shutil.copyfile(database, own)
    else:
        prepare()


def _save(database: Path) -> None:
    # Closing the last connection folds the write-ahead log into the file.
    connection.close()
    shutil.copyfile(connection.settings_dict["NAME"], database)
