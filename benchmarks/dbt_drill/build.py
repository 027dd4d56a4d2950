"""Builds cases. Healthy nights are built once; a case branches from them, and they are its truth."""

import shutil
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from benchmarks.dbt_drill import truth
from benchmarks.dbt_drill.nights import INGEST_FOLLOWS, WAREHOUSE, Pipeline, build_time, connect, pipeline
from benchmarks.dbt_drill.project import Case, Fault, Project, days
from benchmarks.dbt_drill.truth import Cause, Truth

WEEKS_RECALLED = 4  # a person compares a healthy day with the same weekday in these


class Builder:
    def __init__(self, pipeline: Pipeline, folder: Path) -> None:
        self.pipeline, self.folder, self.project = pipeline, folder, pipeline.project

    def build(self, case: Case, which: str) -> Path:
        """Writes the case's folder, unless it is there."""
        folder = self.folder / which / f"{self.project.name}-{case.name}"
        if (folder / truth.FILE).exists():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        healthy = self._healthy(case.nights[-1])
        inputs = {
            day: self._healthy(day) / "inputs" for day in days(self.project.first_night, case.nights[-1])
        }
        failures = []
        if case.faults:
            failures = self._branch(case, case.faults, folder)
            inputs |= {day: folder / str(day) for day in case.nights}
        else:
            (folder / WAREHOUSE).hardlink_to(healthy / WAREHOUSE)
        last = inputs[case.nights[-1]]
        value, healthy_value = _value(case, folder, last), _value(case, healthy, healthy / "inputs")
        expected = healthy_value if case.faults else _usual(case, healthy)
        origins = {node for fault in case.faults for node in fault.origin}
        path = truth.tables_behind(truth.tiles(last)[case.tile], last)
        Truth(
            tile=case.tile,
            period=case.period,
            symptom=case.symptom or truth.symptom_of(value, expected),
            value=value,
            healthy_value=healthy_value,
            causes=[self._cause(case, fault, value, healthy_value) for fault in case.faults],
            harmless=sorted(self.project.reworded(case.day) & path - origins),
            dbt_failures=failures,
            ingests=[
                [each.relative_to(self.folder).as_posix(), (build_time(day) + INGEST_FOLLOWS).isoformat()]
                for day, each in inputs.items()
            ],
        ).write(folder)
        return folder

    def _cause(self, case: Case, fault: Fault, value: float | None, without: float | None) -> Cause:
        if others := [each for each in case.faults if each is not fault]:
            with TemporaryDirectory(dir=self.pipeline.checkout) as scratch:
                self._branch(case, others, Path(scratch))
                without = _value(case, Path(scratch), Path(scratch, str(case.nights[-1])))
        effect = truth.difference(value, without)
        if not effect:
            raise ValueError(f"{fault.name} does not move {case.tile} in {case.period}")
        return Cause(fault.kind, fault.origin, effect, fault.slice)

    def _healthy(self, day: date) -> Path:
        folder = self.folder / "healthy-nights" / self.project.name / str(day)
        if (folder / WAREHOUSE).exists():
            return folder
        self._start_before(day)
        shutil.rmtree(folder, ignore_errors=True)
        if failures := self.pipeline.run(day, [], [], folder / "inputs"):
            raise RuntimeError(f"The healthy build of {day} failed: {failures}")
        shutil.move(self.pipeline.warehouse, folder / WAREHOUSE)
        return folder

    def _branch(self, case: Case, faults: Sequence[Fault], folder: Path) -> list[str]:
        self._start_before(case.nights[0])
        steps = [step for fault in faults for step in fault.steps]
        failures = []
        for day in case.nights:
            night = (day - case.day).days
            edits = [edit for step in steps if step.night <= night for edit in step.edits]
            tonight = [step for step in steps if step.night == night]
            failures += self.pipeline.run(day, edits, tonight, folder / str(day))
        shutil.move(self.pipeline.warehouse, folder / WAREHOUSE)
        return failures

    def _start_before(self, day: date) -> None:
        if day < self.project.first_night:
            raise ValueError(f"{day} is before the first night of {self.project.name}")
        if day == self.project.first_night:
            self.pipeline.warehouse.unlink(missing_ok=True)
        else:
            shutil.copy(self._healthy(day - timedelta(1)) / WAREHOUSE, self.pipeline.warehouse)


@contextmanager
def builder(project: Project, data: Path, folder: Path, dbt_python: Path) -> Iterator[Builder]:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        upstream = Path(scratch, "upstream.duckdb")
        with connect(upstream) as connection:
            connection.execute(Template((project.folder / "upstream.sql").read_text()).substitute(data=data))
        with pipeline(project, upstream, Path(scratch), dbt_python) as running:
            yield Builder(running, folder)


def _value(case: Case, folder: Path, inputs: Path) -> float | None:
    return truth.tile_value(folder / WAREHOUSE, truth.tiles(inputs)[case.tile], case.first_day, case.day)


def _usual(case: Case, healthy: Path) -> float:
    earlier = (replace(case, day=case.day - timedelta(weeks=count + 1)) for count in range(WEEKS_RECALLED))
    return statistics.median(_value(each, healthy, healthy / "inputs") or 0 for each in earlier)
