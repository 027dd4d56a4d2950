"""Runs warehouses side by side, keeping their files and databases for the next run."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import django
import duckdb

import graph
from benchmarks.drill.domains import Plot
from benchmarks.drill.files import generate
from benchmarks.drill.report import Answer
from graph.core.digests import digest

DEFAULT_CACHE = Path(tempfile.gettempdir()) / "walkback-drill"
_NOT_GENERATOR = {"__init__", "__main__", "product", "report", "running"}


def run(
    plots: Sequence[Plot],
    cache: Path,
    any_engine: bool = False,
    workers: int | None = None,
) -> list[Answer]:
    workers = workers or min(len(plots), os.cpu_count() or 1, 8)
    with (
        tempfile.TemporaryDirectory() as homes,
        ProcessPoolExecutor(workers, get_context("spawn"), settle_in, (homes,)) as pool,
    ):
        answers = pool.map(partial(_answers, folder_for(cache), any_engine), plots)
        return [answer for batch in answers for answer in batch]


def folder_for(cache: Path) -> Path:
    """Changes with any code that decides the cases."""
    code = [path for path in sorted(Path(__file__).parent.glob("*.py")) if path.stem not in _NOT_GENERATOR]
    return cache / digest([duckdb.__version__, [path.read_bytes() for path in code]])[:12]


def settle_in(homes: str) -> None:
    """Give this process a Walkback of its own, away from the user's database, workers and time zone."""
    for name in [name for name in os.environ if name.startswith("WALKBACK_")]:
        del os.environ[name]
    os.environ["WALKBACK_HOME"] = tempfile.mkdtemp(dir=homes)
    os.environ["DJANGO_SETTINGS_MODULE"] = "lineage_web.settings"
    django.setup()


def _answers(folder: Path, any_engine: bool, plot: Plot) -> list[Answer]:
    from benchmarks.drill import product
    from ingest.parsing.engine_version import engine_version

    files = kept(folder / plot.name / "files", partial(generate, plot))
    migrations = sorted(Path(graph.__file__).parent.parent.glob("*/migrations/*.py"))
    key = digest([engine_version(), [path.read_bytes() for path in migrations]])[:12]
    databases, earlier = files.parent / f"databases-{key}", list(files.parent.glob("databases-*"))
    if any_engine and earlier:
        return product.ask(files, earlier[0])
    for outdated in set(earlier) - {databases}:
        shutil.rmtree(outdated)
    return product.ask(files, kept(databases, partial(product.ingest_cases, files)))


def kept(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, so an interrupted run spoils nothing."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            fill(draft)
            if not folder.exists():
                draft.rename(folder)
    return folder
