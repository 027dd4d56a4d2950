"""What starting a command costs, in CPU time, against `python -c "import sqlglot"`.

    python -m benchmarks.start_speed [--runs 9] [--before CHECKOUT]

Bytecode is cached on both sides by a first run that is not counted. The runs take turns, and the
median is shown. With --before, another checkout's commands run in the same turns.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODEL = """\
create table revenue as
select o.day, sum(o.amount) as total from orders o join stores s on s.id = o.store_id group by o.day
"""
COMMANDS = {
    "sql": ["sql", "revenue.sql"],
    "sql --dialect snowflake": ["sql", "revenue.sql", "--dialect", "snowflake"],
    "ingest, nothing changed": ["ingest", "revenue.sql"],
    "walk": ["walk", "revenue.total"],
    "impact": ["impact", "orders.amount"],
    "audit": ["audit"],
}


def cpu_seconds(arguments: list[str], folder: Path, checkout: Path) -> float:
    environment = {"PATH": os.environ["PATH"], "WALKBACK_HOME": "home", "PYTHONPATH": str(checkout)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    checkouts = [ROOT, *filter(None, [options.before and options.before.resolve()])]
    with tempfile.TemporaryDirectory() as name:
        runs = {("import sqlglot", ROOT): (["-c", "import sqlglot"], Path(name))}
        for number, checkout in enumerate(checkouts):
            folder = Path(name, str(number))
            folder.mkdir()
            (folder / "revenue.sql").write_text(MODEL)
            for label, arguments in COMMANDS.items():
                runs[label, checkout] = [str(checkout / "manage.py"), *arguments], folder
        turns = [
            {key: cpu_seconds(*run, key[1]) for key, run in runs.items()} for _ in range(options.runs + 1)
        ]
    seconds = {key: statistics.median(turn[key] for turn in turns[1:]) for key in runs}
    unit = seconds["import sqlglot", ROOT]
    print(f"{'import sqlglot':<26}{unit:6.2f} s")
    for label in COMMANDS:
        figures = (f"{seconds[label, each]:6.2f} s {seconds[label, each] / unit:5.1f}x" for each in checkouts)
        print(f"{label:<26}{'   before: '.join(figures)}")


if __name__ == "__main__":
    main()
