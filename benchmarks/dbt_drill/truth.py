"""What is true of a case, found without Walkback: tiles are run in DuckDB, and paths come from dbt."""

import csv
import json
import re
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from benchmarks.dbt_drill.nights import connect

FILE = "truth.json"


@dataclass(frozen=True)
class Cause:
    kind: str
    origin: list[str]
    effect: float | None  # the value, less the value of a rebuild that lacks only this fault
    slice: list[str] | None


@dataclass(frozen=True)
class Truth:
    tile: str
    period: str
    symptom: str
    value: float | None
    healthy_value: float | None
    causes: list[Cause]
    harmless: list[str]  # nodes on the path whose only edits of the period change nothing
    dbt_failures: list[str]
    ingests: list[list[str]]  # each night's inputs, relative to the drill's folder, and its time

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Truth":
        stored = json.loads((folder / FILE).read_text())
        return cls(**{**stored, "causes": [Cause(**each) for each in stored["causes"]]})


def tiles(inputs: Path) -> dict[str, str]:
    with (inputs / "tiles.csv").open(newline="") as file:
        return {row["tile"]: row["sql"] for row in csv.DictReader(file)}


def tile_value(warehouse: Path, sql: str, first: date, last: date) -> float | None:
    """A tile shows its date, if any, first and its measure last. `current_date` is the period's last day."""
    with connect(warehouse, read_only=True) as connection:
        rows = connection.execute(sql.replace("current_date", f"date '{last}'")).fetchall()
    shown = [row[-1] for row in rows if len(row) == 1 or str(first) <= str(row[0])[:10] <= str(last)]
    figures = [figure for figure in shown if figure is not None]
    return float(sum(figures)) if figures else None


def tables_behind(sql: str, inputs: Path) -> set[str]:
    """The unqualified names of all that a tile reads, directly or not."""
    parents = json.loads((inputs / "repo/target/manifest.json").read_text())["parent_map"]
    named = set(re.findall(r"\banalytics\.(\w+)", sql))
    waiting = [node for node in parents if node.startswith(("model.", "snapshot.")) and _name(node) in named]
    found = set()
    while waiting:
        found.add(node := waiting.pop())
        waiting += set(parents[node]) - found
    return {_name(node) for node in found}


def difference(value: float | None, other: float | None) -> float:
    """An empty tile counts as zero."""
    return (value or 0) - (other or 0)


def symptom_of(value: float | None, expected: float | None) -> str:
    if not value:
        return "empty"
    return "too-high" if difference(value, expected) > 0 else "too-low"


def _name(unique_id: str) -> str:
    return unique_id.rpartition(".")[2]
