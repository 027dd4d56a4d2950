"""Wall time, CPU time and peak memory of a first ingest of any path, with its workers.

    python -m benchmarks.cold_ingest PATH [--against CHECKOUT]

CHECKOUT is another version of Walkback, which runs first. Linux only: it reads /proc.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.scale import MANAGE, Run, timed_ingest


def cold(path: Path, manage: Path) -> Run:
    with tempfile.TemporaryDirectory() as home:
        run = timed_ingest([str(path)], Path(home), os.sched_getaffinity(0), manage)
    print(
        f"{manage.parent}: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {run.megabytes:,.0f} MB; "
        f"{run.summary['models_traced']:,} models traced",
        flush=True,
    )
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    other = cold(options.path, options.against.resolve() / MANAGE.name) if options.against else None
    this = cold(options.path, MANAGE)
    if other:
        print(
            f"{this.seconds / other.seconds:.0%} of the time, {this.cpu_seconds / other.cpu_seconds:.0%} "
            f"of the CPU time, {this.megabytes / other.megabytes:.0%} of the memory"
        )


if __name__ == "__main__":
    main()
