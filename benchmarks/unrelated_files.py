"""The peak memory of an ingest that meets a large file in no known format, which it must pass over.

    python -m benchmarks.unrelated_files [--megabytes 45]

It runs the real command. Linux only: it reads /proc.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.scale import ingest

_RECORD = '{"id": #, "name": "n#", "status": "ok", "table": 4, "tags": ["a", "b"], "at": {"x": 1.5, "y": 2}}'
# The opening, a part that is repeated with its number for #, and the ending.
SHAPES = {
    "records.json": ("[", _RECORD + ",\n", "{}]"),
    "wrapped.json": ('{"metadata": {}, "nodes": {}, "results": [', _RECORD + ",", "{}]}"),
    "keys.json": ("{", '"key #": [#, 2], ', '"last": 1}'),
    "numbers.json": ("[", "[#.5, 2.25],", "[]]"),
    "string.json": ('{"image": "', "QUJD#\\n", '"}'),
    "cut_short.json": ("[", _RECORD + ",\n", ""),
    "lines.json": ("", _RECORD + "\n", ""),
    "lines.jsonl": ("", _RECORD + "\n", ""),
    "rows.csv": ("id,name\n", "#,n#\n", ""),
    "records.yaml": ("items:\n", "  - {id: #, name: n#}\n", ""),
    "keys.yaml": ("", "key_#: 1\n", ""),
    "records.xml": ("<items>", '<item id="#"/>\n', "</items>"),
}


def write(path: Path, size: int) -> None:
    opening, part, ending = SHAPES[path.name]
    with path.open("w") as file:
        written = file.write(opening)
        while written < size:
            written += file.write(part.replace("#", str(written)))
        file.write(ending)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=45)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    given = parser.parse_args()
    cores = set(sorted(os.sched_getaffinity(0))[:1])
    with tempfile.TemporaryDirectory() as name:
        (project := Path(name, "project")).mkdir()
        (project / "model.sql").write_text("create table t as select 1 as a")
        print(f"no such file: {ingest(project, Path(name, 'home'), 1, cores).megabytes:,.0f} MB")
        for shape in given.shapes:
            write(project / shape, given.megabytes * 10**6)
            seconds, megabytes = ingest(project, Path(name, "home"), 1, cores)
            print(f"{shape}: {megabytes:,.0f} MB, {seconds:.1f} s", flush=True)
            (project / shape).unlink()


if __name__ == "__main__":
    main()
