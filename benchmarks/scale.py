"""How ingest grows with the number of models and of cores, and what one changed file costs.

    python -m benchmarks.scale [--small 2000] [--large 20000]

It runs the real command, each time in a new home. Linux only: it reads /proc.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.generated import write_warehouse

MANAGE = Path(__file__).parents[1] / "manage.py"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak. This and the CPU time are of the command and its workers together."""
    summary: dict[str, Any]


def timed_ingest(arguments: list[str], home: Path, cores: set[int], manage: Path = MANAGE) -> Run:
    command = [sys.executable, str(manage), "ingest", *arguments, "--json"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(manage.parent), "WALKBACK_HOME": str(home)}
    started, peak = time.perf_counter(), 0
    # The fork server's children are never waited for, so `getrusage` would leave them out.
    ticks: dict[int, int] = {}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, env=environment, stdout=output, stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )  # fmt: skip
        while process.poll() is None:
            family = list(_usage(process.pid))
            ticks |= {pid: used for pid, used, _ in family}
            peak = max(peak, sum(pages for _, _, pages in family))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        output.seek(0)
        summary = json.load(output)
    cpu_seconds = sum(ticks.values()) / os.sysconf("SC_CLK_TCK")
    return Run(seconds, cpu_seconds, peak * os.sysconf("SC_PAGE_SIZE") / 2**20, summary)


def _usage(pid: int) -> Iterator[tuple[int, int, int]]:
    """The id, CPU ticks and resident pages of a process, and of each of its descendants."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
    except OSError:
        return
    yield pid, int(stat[11]) + int(stat[12]), int(stat[21])
    for child in children:
        yield from _usage(int(child))


def ingest(project: Path, home: Path, models: int, cores: set[int]) -> Run:
    run = timed_ingest([str(project), "--dialect", "postgres"], home, cores)
    if (traced := run.summary["models_traced"]) != models:
        raise SystemExit(f"only {traced} of {models} models were traced")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--large", type=int, default=20000)
    sizes = parser.parse_args()
    one, two = (set(sorted(os.sched_getaffinity(0))[:count]) for count in (1, 2))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = {}
        for models in (sizes.small, sizes.large):
            project = folder / f"project{models}"
            edited = write_warehouse(project, models)
            alone = ingest(project, folder / f"one{models}", models, one)
            cold[models] = ingest(project, folder / f"two{models}", models, two)
            edited.write_text(edited.read_text().replace("c1 >", "c2 >"))
            again = ingest(project, folder / f"two{models}", models, two)
            seconds, megabytes = cold[models].seconds, cold[models].megabytes
            print(
                f"{models:,} models: {seconds:.1f} s and {megabytes:,.0f} MB on two cores, "
                f"{alone.seconds / seconds:.2f}x as fast as on one; "
                f"after one edit {again.seconds:.1f} s, {again.seconds / seconds:.1%} of a cold run",
                flush=True,
            )
    small, large = cold[sizes.small], cold[sizes.large]
    print(
        f"{sizes.large / sizes.small:.0f}x the models: {large.seconds / small.seconds:.1f}x the time, "
        f"{large.megabytes / small.megabytes:.1f}x the memory"
    )


if __name__ == "__main__":
    main()
