"""How often a verdict is what really happens in DuckDB.

    python -m benchmarks.verdicts [--first-seed 1000] [--projects 200] [--show 10]

A model counts if either side says that it is affected, so the many that neither does cannot lift the figure.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import django

from benchmarks.verdicts.shapes import SHAPES


def measure(options: argparse.Namespace, folder: Path) -> None:
    from django.db import transaction

    from benchmarks.verdicts.trials import Trial, agreement, left_off, trials
    from ingest.inputs.folders import gather
    from ingest.parsing.pool import LocalPool
    from ingest.pipeline.ingesting import Request, ingest_files
    from lineage_web.startup import prepare

    def ingest(files: dict[str, str]) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as project:
            for name, text in files.items():
                Path(project, name).write_text(text)
            ingest_files(*gather([Path(project)]), Request(dialect="duckdb"), pool)

    prepare()
    pool = LocalPool(workers=1)
    found: list[Trial] = []
    for seed in range(options.first_seed, options.first_seed + options.projects):
        with transaction.atomic():
            found += trials(seed, SHAPES, ingest)
            transaction.set_rollback(True)
    pool.close()

    for kind in ("rename", "drop", "retype", "meaning", ""):
        some = [each for each in found if kind in each.change.kind]
        silent = sum(each.real == "silent" for each in some)
        missed = f"{len(left_off(some))} of {silent:,} silent breaks left off"
        print(f"{kind or 'all':<8} {agreement(some):6.1%} of {len(some):,} agree; {missed}")
    wrong = [each for each in found if each.real != each.said]
    for (real, said), count in Counter((each.real, each.said) for each in wrong).most_common():
        print(f"{count:>6} really {real or 'unaffected'}, said to be {said or 'unaffected'}")
    first = [each for each in wrong if not each.inherited]
    for each in sorted(first, key=lambda each: (not each.real, bool(each.said)))[: options.show]:
        print(f"\nseed {each.seed}: {' '.join(each.change)}: really {each.real or 'unaffected'}")
        print(f"  said {each.said or 'nothing'}: {each.why}")
        print(f"  {each.model.kind} {each.model.name}: {each.model.query}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--show", type=int, default=0, help="print this many disagreements")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WALKBACK_HOME=folder, DJANGO_SETTINGS_MODULE="lineage_web.settings")
        for name in ("WALKBACK_DATABASE_URL", "WALKBACK_REDIS_URL"):
            os.environ.pop(name, None)
        django.setup()
        measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
