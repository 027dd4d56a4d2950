"""python -m benchmarks.python_oracle LIBRARY [--python PATH] [--seeds N]"""

import argparse
import json
import subprocess
import sys
import tempfile

from benchmarks.python_oracle import running
from benchmarks.python_oracle.scoring import CASES, Score, add

parser = argparse.ArgumentParser()
parser.add_argument("library", choices=running.LIBRARIES)
parser.add_argument("--python", default=sys.executable, help="an interpreter that has the library and PyYAML")
parser.add_argument("--seeds", type=int, default=4, help="how many sets of tables each case runs on")
asked = parser.parse_args()

score = Score()
for path in sorted(CASES.glob(f"{asked.library}*.yml")):
    with tempfile.NamedTemporaryFile() as observed:
        subprocess.run([asked.python, running.__file__, path, str(asked.seeds), observed.name], check=True)
        add(score, path, json.load(observed))
for kind, lines in (("missed", score.missed), ("extra", score.extra), ("did not run", score.not_run)):
    print("".join(f"{kind}: {line}\n" for line in lines), end="")
print(
    f"{score.cases} cases ran and {len(score.not_run)} did not. "
    f"Of {score.moves} moves, {len(score.missed)} were missed and {score.marked} only marked. "
    f"Of {score.sources} sources, {len(score.extra)} moved nothing."
)
sys.exit(bool(score.missed))
