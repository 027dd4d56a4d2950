"""What a blast radius costs on a small warehouse and a large one, in CPU time.

    python -m benchmarks.impact_speed [--small 2000] [--large 20000] [--keep FOLDER] [--before CHECKOUT]

Every model of the first layer joins one hub table, so a hub column reaches the whole warehouse.
With --keep, the ingested warehouses stay in that folder and are used again. With --before, another
checkout ingests the large one too, and is asked the same.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.generated import LAYERS, write_warehouse

ROOT = Path(__file__).parents[1]
QUESTIONS = {
    "hub, plain list": ("raw.hub.open", None, ""),
    "hub, change of meaning": ("raw.hub.open", "meaning", ""),
    "hub, rename": ("raw.hub.open", "rename", "active"),
    "hub, retype": ("raw.hub.open", "retype", "text"),
    "hub, rename that nothing names": ("raw.hub.spare", "rename", "other"),
    "small, plain list": ("side.origin.c1", None, ""),
    "small, rename": ("side.origin.c1", "rename", "other"),
}
SIDE_MODELS = 8


def write_with_hub(folder: Path, models: int) -> None:
    """With a short chain beside the warehouse, whose answer is the same at any size."""
    write_warehouse(folder, models)
    for model in (folder / "l0").iterdir():
        model.write_text(f"{model.read_text()}join raw.hub h on h.id = a.id and h.open > 0\n")
    chain = [
        f"create table side.m{n} as select * from side.{f'm{n - 1}' if n else 'origin'};"
        for n in range(SIDE_MODELS)
    ]
    tables = [
        "create table raw.hub (id int, open int, spare int);",
        "create table side.origin (id int, c1 int);",
    ]
    (folder / "hub.sql").write_text("\n".join(tables + chain))


def ask_all() -> None:
    """Runs in a process of its own, which has the warehouse's home."""
    import django

    django.setup()
    from graph.impact.blast_radius import impact
    from graph.impact.results import ChangeType

    figures = {}
    for name, (ref, change, to) in QUESTIONS.items():
        seconds = []
        for _ in range(9 if name.startswith("small") else 2):
            started = time.process_time()
            affected = len(impact(ref, change=ChangeType(change) if change else None, to=to).affected)
            seconds.append(time.process_time() - started)
        figures[name] = (min(seconds), affected)
    print(json.dumps(figures))


def measure(folder: Path, models: int, checkout: Path = ROOT) -> dict[str, tuple[float, int]]:
    project, home = folder / f"project{models}", folder / f"home{models}"
    environment = {
        "PATH": os.environ["PATH"],
        "WALKBACK_HOME": str(home),
        "DJANGO_SETTINGS_MODULE": "lineage_web.settings",
    }

    def run(*arguments: str) -> bytes:
        return subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=checkout, check=True, stdout=subprocess.PIPE
        ).stdout

    if not project.exists():
        write_with_hub(project, models)
        run("manage.py", "ingest", str(project), "--dialect", "postgres", "--json")
    return json.loads(run("-c", "from benchmarks.impact_speed import ask_all; ask_all()"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--large", type=int, default=20000)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = (options.keep or Path(name)).resolve()
        small, large = (measure(folder, models) for models in (options.small, options.large))
        before = measure(folder / "before", options.large, options.before) if options.before else {}
    for question in QUESTIONS:
        (few, listed), (many, affected) = small[question], large[question]
        print(
            f"{question:<32}{few:7.3f} s for {listed:>6,}{many:9.3f} s for {affected:>6,}{many / few:7.1f}x"
            + (f"   {many / before[question][0]:.2f} of {before[question][0]:.3f} s before" if before else "")
        )
    each = large["hub, rename that nothing names"][0] / (options.large // LAYERS)
    print(f"{1000 * each:.1f} ms for each consumer resolved again")


if __name__ == "__main__":
    main()
