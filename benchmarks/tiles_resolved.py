"""How many tiles of some BI exports resolve, where the warehouse's definition is not at hand.

    python -m benchmarks.tiles_resolved PATH [PATH ...] [--var NAME=VALUE]

Each tile's SQL is resolved against no schema. Ingest would call these tiles untraced, since no input
defines their tables.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from graph.core.facts import Statement
from graph.core.sql_types import ANY
from graph.sql.resolving import resolve
from ingest.inputs.folders import gather
from ingest.inputs.formats import read_all
from ingest.readers.shared.reading import Options

OUTCOMES = RESOLVED, NEEDS_SCHEMA, BLIND = "resolved", "with a star or an ambiguous column", "blind"


def outcome(statement: Statement) -> str:
    writes = () if statement.gap else resolve(statement.sql, {}, lineage_only=True).writes
    columns = [column for write in writes for column in write.columns]
    if not writes or any(write.blind_spots for write in writes) or any(column.gap for column in columns):
        return BLIND
    unsure = any(each.name == ANY or any(source.ambiguous for source in each.inputs) for each in columns)
    return NEEDS_SCHEMA if unsure else RESOLVED


def outcomes(path: Path, options: Options) -> list[str]:
    """A tile with several queries counts as its worst."""
    tiles = defaultdict(list)
    for reading in read_all(gather([path])[0], options):
        for fact in reading.facts:
            if isinstance(fact, Statement) and fact.sql.target.startswith("tile:"):
                tiles[fact.sql.target].append(outcome(fact))
    return [max(each, key=OUTCOMES.index) for each in tiles.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--var", action="append", default=[], metavar="NAME=VALUE")
    given = parser.parse_args()
    options = Options(variables=dict(each.split("=", 1) for each in given.var))
    counts = Counter(each for path in given.paths for each in outcomes(path, options))
    parts = ", ".join(f"{counts[each]:,} {each}" for each in OUTCOMES)
    print(f"{counts.total():,} tiles: {parts}")


if __name__ == "__main__":
    main()
