"""What an ingest costs where little is new. Each figure is a ratio of CPU time, workers included.

    python -m benchmarks.incremental_ingest history [--models 200]
    python -m benchmarks.incremental_ingest sql|dbt [--models 2000] [--keep FOLDER]
    python -m benchmarks.incremental_ingest repo PATH MODEL_FILE

`history` adds a file of one row to 365 days of snapshots, and to 36. The others edit one file after a cold
ingest. `--keep` keeps the cold ingest for the next run. Linux only: it reads /proc.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.generated import LAYERS, write_dbt_repo, write_warehouse
from benchmarks.scale import Run, timed_ingest

CORES = set(sorted(os.sched_getaffinity(0))[:2])
TRIES = 3
DAYS = (36, 365)
_TABLE = f"l{LAYERS - 1}.m{LAYERS - 1}_0"
ONE_ROW = {
    "tiles.csv": f"dashboard,tile,sql\nSales,Total,select sum(c1) as total from {_TABLE}\n",
    "lineage.yaml": f"nodes:\n  - name: {_TABLE}\n    owner: finance\n",
    "report.sql": f"create view reports.total as select sum(c1) as total from {_TABLE}\n",
}


def store_history(project: Path, days: int) -> None:
    """Each day one model is edited, and each week one is added. It needs a process of its own."""
    import django

    django.setup()
    from ingest.pipeline.ingesting import Request, ingest_paths
    from lineage_web.startup import prepare

    prepare()
    chance, models = random.Random(0), sorted(project.glob("l*/*.sql"))
    for day in range(days):
        edited = chance.choice(models)
        edited.write_text(edited.read_text().replace("c1 > ", f"c1 > {day} + "))
        if day % 7 == 6:
            read = f"{edited.parent.name}.{edited.stem}"
            (project / f"new{day}.sql").write_text(f"create table extra.n{day} as select id, c1 from {read}")
        at = datetime.now(UTC) - timedelta(days=days - day)
        ingest_paths([project], Request(dialect="postgres", at=at))


def history(folder: Path, models: int) -> None:
    for days in DAYS:
        if not (project := folder / f"project{days}").exists():
            write_warehouse(project, models)
            code = f"from {__spec__.name} import *; store_history(Path({str(project)!r}), {days})"
            names = {
                "WALKBACK_HOME": str(folder / f"home{days}"),
                "DJANGO_SETTINGS_MODULE": "lineage_web.settings",
            }
            subprocess.run(
                [sys.executable, "-c", code], env={"PATH": os.environ["PATH"], **names}, check=True
            )
    for name, text in ONE_ROW.items():
        (file := folder / name).write_text(text)
        # In turns, so that a busy spell of the machine falls on both.
        tries = [[_on_a_copy(file, folder / f"home{days}") for days in DAYS] for _ in range(2 * TRIES)]
        short, long = map(median, zip(*tries, strict=True))
        print(
            f"{name}, {models:,} models: {long:.2f} s with 365 days, {short:.2f} with 36, {long / short:.2f}x"
        )


def _on_a_copy(file: Path, home: Path) -> float:
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(home, copy, dirs_exist_ok=True)
        return _ingest(file, Path(copy), "--dialect", "postgres").cpu_seconds


def after_one_edit(folder: Path, project: Path, edited: Path, *options: str) -> None:
    if not (kept := folder / "cold.json").exists():
        kept.write_text(json.dumps(_ingest(project, folder / "home", *options)))
    cold, runs = Run(*json.loads(kept.read_text())), []
    for _ in range(TRIES):
        edited.write_text(f"-- {uuid.uuid4().int % 10**6}\n{edited.read_text()}")
        runs.append(_ingest(project, folder / "home", *options))
    counts = {(each.summary["models"], each.summary["models_traced"]) for each in (cold, *runs)}
    if len(counts) > 1 or not all(each.summary["sources"][0]["changed"] for each in runs):
        raise SystemExit("an edit went unseen, or changed what is traced")
    again = min(each.cpu_seconds for each in runs)
    print(
        f"{cold.summary['models']:,} models: cold {cold.cpu_seconds:.1f} s, after one edit {again:.2f} s, "
        f"{again / cold.cpu_seconds:.1%}. Cold: {cold.seconds:.0f} s by the clock, {cold.megabytes:,.0f} MB."
    )


def _ingest(path: Path, home: Path, *options: str) -> Run:
    return timed_ingest([str(path), *options], home, CORES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["history", "sql", "dbt", "repo"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--models", type=int)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        project = folder / "project"
        if given.case == "history":
            history(folder, given.models or 200)
        elif given.case == "repo":
            repo, model = given.paths
            if not project.exists():
                shutil.copytree(repo, project, symlinks=True)
            after_one_edit(folder, project, project / model)
        else:
            if not project.exists():
                (write_dbt_repo if given.case == "dbt" else write_warehouse)(project, given.models or 2000)
            edited = next(project.rglob(f"m{LAYERS // 2}_0.sql"))
            after_one_edit(folder, project, edited, "--dialect", "postgres")


if __name__ == "__main__":
    main()
