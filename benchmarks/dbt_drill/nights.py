"""One night of a team's pipeline: deploy, load, `dbt build`, and keep what would be ingested."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from string import Template

import duckdb

from benchmarks.dbt_drill.project import Edit, Project, Step
from benchmarks.dbt_drill.worker import Worker, worker

WAREHOUSE = "warehouse.duckdb"
BUILD_STARTS = time(3, tzinfo=UTC)
INGEST_FOLLOWS = timedelta(minutes=20)
ARTIFACTS = ("manifest.json", "run_results.json")
DBT_SETTINGS = {
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DBT_LOG_LEVEL": "none",
    "DBT_LOG_LEVEL_FILE": "none",
    "DBT_PROFILES_DIR": ".",
}
SOURCE_COLUMNS = """
    select table_catalog, table_schema, table_name, column_name, ordinal_position, data_type
    from information_schema.columns where table_catalog = 'warehouse' and table_schema = 'raw'
"""


def build_time(day: date) -> datetime:
    return datetime.combine(day + timedelta(1), BUILD_STARTS)


def connect(file: Path, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(file, read_only=read_only, config={"threads": 1})


class Pipeline:
    """Works in one checkout, so that dbt parses only what each deployment changes."""

    def __init__(self, project: Project, upstream: Path, checkout: Path, dbt: Worker) -> None:
        self.project, self.upstream, self.checkout, self.dbt = project, upstream, checkout, dbt
        self.warehouse = checkout / WAREHOUSE

    def run(self, day: date, edits: Sequence[Edit], steps: Sequence[Step], inputs: Path) -> list[str]:
        """Loads and builds the day in `self.warehouse`, and returns what failed in dbt."""
        self._deploy([*edits, *(each.on(day) for each in self.project.rewordings)])
        since = date.min if day == self.project.first_night else day
        self._execute(day, since, self._script("load.sql"), *(step.loaded for step in steps))
        outcome = self.dbt.run("build", *self.project.dbt, *(each for step in steps for each in step.dbt))
        if outcome["error"]:
            raise RuntimeError(f"dbt did not run for {day}: {outcome['error']}")
        self._execute(day, since, *(step.built for step in steps))
        self._keep(day, since, steps, inputs)
        return outcome["failures"]

    def _deploy(self, edits: Sequence[Edit]) -> None:
        shutil.copytree(self.project.folder / "repo", self.checkout / "repo", dirs_exist_ok=True)
        shutil.copy(self.project.folder / "tiles.csv", self.checkout)
        for edit in edits:
            file = self.checkout / edit.file
            text = file.read_text()
            if text.count(edit.old) != 1:
                raise ValueError(f"{edit.file} must hold {edit.old!r} once, not {text.count(edit.old)} times")
            file.write_text(text.replace(edit.old, edit.new))

    def _script(self, name: str) -> str:
        file = self.project.folder / name
        return file.read_text() if file.exists() else ""

    def _execute(self, day: date, since: date, *scripts: str) -> None:
        with connect(self.warehouse) as warehouse:
            warehouse.execute(f"attach '{self.upstream}' as upstream (read_only)")
            for script in filter(None, scripts):
                warehouse.execute(Template(script).substitute(day=f"date '{day}'", since=f"date '{since}'"))

    def _keep(self, day: date, since: date, steps: Sequence[Step], inputs: Path) -> None:
        shutil.copytree(
            self.checkout / "repo", inputs / "repo", ignore=shutil.ignore_patterns("target", "logs")
        )
        shutil.copy(self.checkout / "tiles.csv", inputs)
        artifacts = {name: (self.checkout / "repo/target" / name).read_text() for name in ARTIFACTS}
        began = datetime.fromisoformat(
            json.loads(artifacts["run_results.json"])["metadata"]["invocation_started_at"]
        )
        (inputs / "repo/target").mkdir()
        for name, text in artifacts.items():
            (inputs / "repo/target" / name).write_text(shift_times(text, build_time(day) - began))
        self._execute(day, since, f"copy ({SOURCE_COLUMNS}) to '{inputs / 'columns.csv'}'")
        if loads := self._script("loads.sql"):
            self._execute(day, since, f"copy ({loads}) to '{inputs / 'loads.csv'}'")
            with (inputs / "loads.csv").open("a") as file:
                for line in filter(None, (step.reported for step in steps)):
                    print(Template(line).substitute(day=day, morning=day + timedelta(1)), file=file)


def shift_times(artifact: str, by: timedelta) -> str:
    """Moves an artifact's wall-clock times to the night that it stands for."""
    return re.sub(
        r'(?<=_at": ")\d{4}-\d\d-\d\dT[\d:.]+(?=Z"|\+00:00")',
        lambda found: (datetime.fromisoformat(found[0]) + by).isoformat(timespec="microseconds"),
        artifact,
    )


@contextmanager
def pipeline(project: Project, upstream: Path, checkout: Path, dbt_python: Path) -> Iterator[Pipeline]:
    (checkout / "repo").mkdir(parents=True, exist_ok=True)
    command = [str(dbt_python), "-P", str(Path(__file__).with_name("dbt_worker.py"))]
    with worker(command, checkout / "repo", os.environ | DBT_SETTINGS) as dbt:
        yield Pipeline(project, upstream, checkout, dbt)
