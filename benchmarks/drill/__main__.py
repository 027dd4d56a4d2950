import argparse
from pathlib import Path

import msgspec

from benchmarks import drill
from benchmarks.drill.domains import SETS
from benchmarks.drill.report import miss_lines, report_on, summary_lines
from benchmarks.drill.running import DEFAULT_CACHE, run


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.drill", description=drill.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--round", type=int, default=0, help="each round has new warehouses and cases")
    parser.add_argument("--workers", type=int, help="processes (default: one for each core)")
    parser.add_argument("--only", metavar="NAME", default="", help="only warehouses whose names begin so")
    parser.add_argument("--misses", action="store_true", help="print each miss with its truth and suspects")
    parser.add_argument("--json", metavar="FILE", type=Path, help="write the scores and every answer")
    parser.add_argument("--cache", metavar="FOLDER", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--any-engine", action="store_true", help="reuse databases that other code ingested")
    options = parser.parse_args()

    first = options.round * len(SETS[options.set])
    every = [plot._replace(number=first + plot.number) for plot in SETS[options.set]]
    plots = [plot for plot in every if plot.name.startswith(options.only)]
    if not plots:
        parser.error(f"the {options.set} set has only {', '.join(plot.name for plot in every)}")
    answers = run(plots, options.cache, options.any_engine, options.workers)
    report = report_on(answers)
    misses = [line for answer in answers if options.misses and answer.is_miss for line in miss_lines(answer)]
    print("\n".join([*misses, *summary_lines(report)]))
    if options.json:
        options.json.write_bytes(
            msgspec.json.encode({"set": options.set, "report": report, "answers": answers})
        )


if __name__ == "__main__":
    main()
