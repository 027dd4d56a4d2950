"""What the incident rule costs on a large warehouse, beside reading every model's recent state once.

python -m benchmarks.incident_rule [--models 20000]
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import django

LAYERS = 10
DAYS = 30
LAST_DAY = datetime(2024, 3, 21, tzinfo=UTC)
DAY = timedelta(days=1)


def write_models(folder: Path, count: int) -> None:
    """Layers of one-column models, each reading two of the layer before: state decides the cost, not SQL."""
    chance, width = random.Random(count), count // LAYERS
    folder.mkdir()
    for layer in range(LAYERS):
        for n in range(width):
            inputs = (f"select id from m{layer - 1}_{each}" for each in chance.sample(range(width), 2))
            query = " union ".join(inputs) if layer else "select 1 as id"
            (folder / f"m{layer}_{n}.sql").write_text(f"create table m{layer}_{n} as {query}")


def measure(home: Path, count: int) -> None:
    from django.db import connection, transaction
    from django.utils import timezone

    from graph.core.chunks import chunks
    from graph.core.periods import Period
    from graph.incidents import rule
    from graph.incidents.failures import Rule
    from graph.incidents.reach import Reach
    from graph.lookup.stored_graph import StoredGraph
    from graph.models.incidents import Failure, Incident
    from graph.state.records import records_for
    from ingest.pipeline.ingesting import Request, ingest_paths
    from ingest.store.datasets import dataset_ids
    from lineage_web.startup import prepare

    prepare()
    write_models(home / "models", count)
    ingest_paths([home / "models"], Request(dialect="postgres", at=LAST_DAY - 100 * DAY))
    names = sorted(StoredGraph().versions().filter(is_model=True).values_list("ref", flat=True))
    ids = dataset_ids(names)

    def night(day: datetime, without: frozenset[str] = frozenset()) -> None:
        """A load and a check for each model. One check in a hundred always fails."""
        stored = connection.ops.adapt_datetimefield_value
        start, end, loaded = map(stored, (day, day + DAY, day + 1.1 * DAY))
        rows: list[tuple[Any, ...]] = [
            (n, f"{start} {n}", ids[name], start, end) for n, name in enumerate(names) if name not in without
        ]
        shared = "digest, dataset_id, period_start, period_end, status"
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(
                f'insert into graph_check ({shared}, name, "column", value, threshold, message, sql) '
                "values (%s, %s, %s, %s, %s, 'unique', '', '', '', '', '')",
                [(*row, "pass" if n % 100 else "fail") for n, *row in rows],
            )
            cursor.executemany(
                f'insert into graph_load ({shared}, loaded_at, "partition", error) '
                "values (%s, %s, %s, %s, 'success', %s, '', '')",
                [(*row, loaded) for _, *row in rows],
            )

    def read_all() -> None:
        for chunk in chunks(names):
            graph = StoredGraph()
            records_for(graph, graph.nodes(chunk), Period("", LAST_DAY, LAST_DAY + DAY))

    def seconds(work: Callable[[], None]) -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    def run(label: str, hours: float) -> None:
        with patch.object(timezone, "now", lambda: LAST_DAY + timedelta(hours=hours)):
            took = seconds(lambda: rule.apply(Rule()))
        found = f"{Incident.objects.count()} incidents, {Failure.objects.count()} failures"
        print(f"{label}: {took:.3f} s of CPU, {took / whole:.2%} of one reading; {found}", flush=True)

    for back in reversed(range(DAYS)):
        night(LAST_DAY - back * DAY)
    whole = seconds(read_all)
    print(f"{len(names):,} models: reading their state once takes {whole:.1f} s of CPU", flush=True)
    run("The first run", 30)
    run("A minute later", 30.02)
    run("A quiet minute", 31)
    graph = StoredGraph()
    stalled = max((Reach(graph, spec).path.nodes for spec in graph.nodes(names[:5]).values()), key=len)
    night(LAST_DAY + DAY, without=frozenset(stalled))
    run("A whole night's records at once", 51)
    run("A load never came, nor any downstream", 52)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=20000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        os.environ.update(WALKBACK_HOME=str(home), DJANGO_SETTINGS_MODULE="lineage_web.settings")
        django.setup()
        measure(home, options.models)


if __name__ == "__main__":
    main()
