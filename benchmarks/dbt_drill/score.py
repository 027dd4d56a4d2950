"""Asks Walkback about built cases, through `walkback ingest` and `walkback probe` alone."""

import csv
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.dbt_drill.nights import WAREHOUSE
from benchmarks.dbt_drill.truth import Truth
from benchmarks.dbt_drill.worker import Worker, worker

ANSWER = "probe.json"


class Walkback:
    """Keeps the home as it stood after each night's ingest, since cases share their earlier nights."""

    def __init__(self, command: Worker, folder: Path, homes: Path) -> None:
        self.command, self.folder, self.homes = command, folder, homes

    def probe(self, case: Path) -> dict[str, Any]:
        """The answer, which is also kept in the case's folder. A command that fails gives `error`."""
        truth = Truth.read(case)
        try:
            _replace(self.homes / "home", self._home_after(truth.ingests))
            answer = self._run(
                *("probe", self._ref(truth), "--period", truth.period, "--symptom", truth.symptom),
                *("--warehouse", f"duckdb:///{case / WAREHOUSE}"),
            )
        except CommandFailed as error:
            answer = {"error": str(error)}
        (case / ANSWER).write_text(json.dumps(answer, indent=1))
        return answer

    def _ref(self, truth: Truth) -> str:
        """In full, since a dbt metric may have the tile's title too."""
        with (self.folder / truth.ingests[-1][0] / "tiles.csv").open() as tiles:
            boards = {row["tile"]: row["dashboard"] for row in csv.DictReader(tiles)}
        return f"tile:{boards[truth.tile]}/{truth.tile}"

    def _home_after(self, ingests: list[list[str]]) -> Path | None:
        if not ingests:
            return None
        *earlier, (inputs, at) = ingests
        kept = self.homes / inputs
        if not kept.exists() or kept.stat().st_mtime < (self.folder / inputs).stat().st_mtime:
            _replace(self.homes / "home", self._home_after(earlier))
            # A team ingests from the same place every night, and that is how Walkback knows its sources.
            _replace(self.homes / "checkout", self.folder / inputs)
            summary = self._run("ingest", *sorted((self.homes / "checkout").iterdir()), "--at", at)
            (self.homes / "home/ingest.json").write_text(json.dumps(summary, indent=1))
            _replace(kept, self.homes / "home")
            kept.touch()
        return kept

    def _run(self, *arguments: object) -> dict[str, Any]:
        outcome = self.command.run(*arguments, "--json")
        if outcome["status"]:
            raise CommandFailed(f"walkback {arguments[0]}: {outcome['errors'] or outcome['output']}")
        return json.loads(outcome["output"])


class CommandFailed(Exception):
    pass


@contextmanager
def walkback(folder: Path, homes: Path) -> Iterator[Walkback]:
    homes.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WALKBACK_")}
    environment |= {"WALKBACK_HOME": str(homes / "home"), "WALKBACK_TIME_ZONE": "UTC"}
    command = [sys.executable, "-m", "benchmarks.dbt_drill.walkback_worker"]
    with worker(command, Path(__file__).parents[2], environment) as running:
        yield Walkback(running, folder, homes)


def _replace(folder: Path, source: Path | None) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if source:
        shutil.copytree(source, folder)
