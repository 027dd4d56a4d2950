"""The demo: an online shop that really runs in DuckDB, with four incidents to walk back."""

import csv
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import yaml

from lineage_web.demo.shop import state
from lineage_web.demo.shop.capture import write_changes
from lineage_web.demo.shop.incidents import (
    CONNECTOR_GAP,
    DUPLICATE_KEY,
    INCIDENTS,
    LATE_ROWS,
    TILE_FILTER,
    Incident,
)
from lineage_web.demo.shop.shop import Row, trade
from lineage_web.demo.shop.warehouse import PROJECT, WAREHOUSE_FILE, Warehouse

__all__ = ["DAYS", "DIALECT", "INCIDENTS", "WAREHOUSE_FILE", "DemoStep", "Incident", "build_demo"]

DAYS = 30
DIALECT = "duckdb"

_DASHBOARDS = Path(__file__).parent / "dashboards.yaml"
_DEPLOYED = time(11)
_TEAMS = {"Revenue": "finance", "Merchandising": "merchandising", "Operations": "fulfilment"}


@dataclass(frozen=True)
class DemoStep:
    """The whole project as it stood from one moment on."""

    path: Path
    at: datetime


def build_demo(folder: Path, last_day: date, now: datetime | None = None) -> list[DemoStep]:
    """Write the warehouse, its raw files and the project's history, in place of any earlier build."""
    days = [last_day - timedelta(days=back) for back in reversed(range(DAYS))]
    _clear(folder)
    tables = trade(days, relaunch_day=DUPLICATE_KEY.day(last_day), approval_day=LATE_ROWS.day(last_day))
    write_changes(folder, tables, days[0], outage_day=CONNECTOR_GAP.day(last_day))

    edited = sorted(datetime.combine(each.day(last_day), _DEPLOYED, UTC) for each in INCIDENTS)
    steps = [_write_project(folder, at, last_day) for at in (datetime.combine(days[0], time(), UTC), *edited)]
    last = steps[-1]
    with closing(Warehouse(folder)) as warehouse:
        warehouse.load_production(tables)
        warehouse.build_models()
        _write_csv(last.path / "checks.csv", state.checks(warehouse, days))
        _write_csv(last.path / "loads.csv", state.loads(warehouse, days, now))
    return steps


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("raw", "history"):
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    for name in (WAREHOUSE_FILE, f"{WAREHOUSE_FILE}.wal"):
        (folder / name).unlink(missing_ok=True)


def _write_project(folder: Path, at: datetime, last_day: date) -> DemoStep:
    path = folder / "history" / at.date().isoformat() / "shop"
    # copytree would copy a read-only installation's modes, and the next build could not clear the files.
    for source in PROJECT.rglob("*.*"):
        target = path / source.relative_to(PROJECT)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    for edit in (each.harmless_edit for each in INCIDENTS if at.date() < each.day(last_day)):
        (path / edit.file).write_text((path / edit.file).read_text().replace(edit.after, edit.before))
    _write_csv(path / "dashboards.csv", _tiles(edited=at.date() >= TILE_FILTER.day(last_day)))
    return DemoStep(path, at)


def _tiles(edited: bool) -> Iterator[Row]:
    for dashboard, tiles in yaml.safe_load(_DASHBOARDS.read_text()).items():
        for tile in tiles:
            yield {
                "dashboard": dashboard,
                "tile": tile["tile"],
                "metric": tile["metric"],
                "owner": _TEAMS[dashboard],
                "dialect": DIALECT,
                "sql": tile["sql"] if edited else tile.get("sql_at_first", tile["sql"]),
            }


def _write_csv(path: Path, rows: Iterable[Row]) -> None:
    rows = list(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
