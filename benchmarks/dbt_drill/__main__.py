"""Builds a project's cases with real dbt, or scores Walkback on cases that are built."""

import argparse
import shutil
from pathlib import Path

from benchmarks.dbt_drill import truth
from benchmarks.dbt_drill.build import builder
from benchmarks.dbt_drill.nights import WAREHOUSE
from benchmarks.dbt_drill.project import SETS, Project
from benchmarks.dbt_drill.report import Mark, case_lines, total_lines
from benchmarks.dbt_drill.score import walkback

HERE = Path(__file__).parent


def build(options: argparse.Namespace) -> None:
    project = Project.read(options.project)
    cases = [case for case in project.cases(options.set) if _chosen(f"{project.name}-{case.name}", options)]
    with builder(project, options.data, options.folder, options.dbt_python.absolute()) as building:
        for case in sorted(cases, key=lambda case: case.nights[-1]):
            print(building.build(case, options.set), flush=True)


def score(options: argparse.Namespace) -> None:
    files = sorted((options.folder / options.set).glob(f"*/{truth.FILE}"))
    cases = [file.parent for file in files if _chosen(file.parent.name, options)]
    if not cases:
        raise SystemExit(f"No such case is built in {options.folder / options.set}")
    homes = options.folder / options.homes
    if options.ingest_again:
        for kept in ("healthy-nights", *SETS):
            shutil.rmtree(homes / kept, ignore_errors=True)
    marks = []
    with walkback(options.folder, homes) as product:
        for case in cases:
            marks.append(Mark(case.name, truth.Truth.read(case), product.probe(case), case / WAREHOUSE))
            print(*case_lines(marks[-1]), sep="\n", flush=True)
    print("", *total_lines(marks), sep="\n")


def _chosen(name: str, options: argparse.Namespace) -> bool:
    return not options.cases or any(part in name for part in options.cases)


def _path(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("folder", type=_path, help="where the cases are kept, outside the checkout")
    shared.add_argument("cases", nargs="*", help="only cases whose names contain one of these")
    shared.add_argument("--set", choices=SETS, default="open")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dbt_drill", description=__doc__)
    phases = parser.add_subparsers(required=True)
    building = phases.add_parser("build", parents=[shared])
    building.add_argument(
        "--project", type=_path, default=HERE / "grocer", help="a folder laid out as grocer/"
    )
    building.add_argument("--data", type=_path, required=True, help="the folder that its upstream.sql reads")
    building.add_argument("--dbt-python", type=Path, default=HERE.parents[1] / ".venv-dbt/bin/python")
    building.set_defaults(phase=build)
    scoring = phases.add_parser("score", parents=[shared])
    scoring.add_argument("--ingest-again", action="store_true", help="discard the homes that were kept")
    scoring.add_argument("--homes", default="homes", help="where to keep them; one for each run at a time")
    scoring.set_defaults(phase=score)
    options = parser.parse_args()
    options.phase(options)


if __name__ == "__main__":
    main()
