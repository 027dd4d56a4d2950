"""Fixes from the git history of public dbt projects, and each project as it was just before.

`fixes.csv` is model-labelled, from each fix's diff and message alone. A commit is in it if:

- it is no merge, and changes at most 24 lines of the SQL of one model and of no other;
- its subject, found by a search for such words, says that it mends duplicates, missing rows or wrong values
  (a mended join or filter counts as wrong values unless the subject says more);
- it changes what the SQL computes: not a setting, an error that stops the build, a new feature or an
  exception for named records.

Whether a hazard rule could find it plays no part. `lines` are those of the commit before: the clauses (a join
with its condition, a filter, a select item, a window, a GROUP BY) that the fix rewrites, adds to or removes.
Where it only adds a de-duplication or a first filter, they are the FROM and the joins of the query that
gets it.
"""

import csv
import re
import subprocess
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MOST_MODELS = 300
"""The nearest ancestors are kept."""
_REF = re.compile(r"""\bref\s*\([^()]*?['"](\w+)['"]\s*[,)]""")
_SOURCE = re.compile(r"""\bsource\s*\(\s*['"](\w+)['"]""")
_NAME = re.compile(r"""\bname:\s*['"]?(\w+)""")
_YAML = (".yml", ".yaml")
_READ = (".sql", ".csv", *_YAML)


class Fix(NamedTuple):
    part: str
    repo: str
    commit: str
    path: str
    kind: str
    lines: str

    @property
    def guilty(self) -> set[int]:
        ranges = ([int(end) for end in each.split("-")] for each in self.lines.split())
        return {line for ends in ranges for line in range(ends[0], ends[-1] + 1)}


def fixes() -> list[Fix]:
    with Path(__file__).with_name("fixes.csv").open() as file:
        return [Fix(**row) for row in csv.DictReader(file)]


def project_before(fix: Fix, clones: Path, cache: Path) -> Path:
    """A folder with the model, its ancestors, their YAML and the macros."""
    folder = cache / fix.commit
    if not folder.exists():
        for path, content in _needed(fix, clones / fix.repo).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    return next(
        folder / each for each in Path(fix.path).parents if (folder / each / "dbt_project.yml").exists()
    )


def _files(fix: Fix, clone: Path) -> tuple[PurePosixPath, dict[PurePosixPath, bytes]]:
    """The project's folder, and its files on the commit before."""

    def git(*arguments: str, given: str = "") -> bytes:
        command = ["git", "-C", str(clone), *arguments]
        return subprocess.run(command, input=given.encode(), check=True, capture_output=True).stdout

    entries = (each.split("\t") for each in git("ls-tree", "-rz", f"{fix.commit}^").decode().split("\0")[:-1])
    blobs = {PurePosixPath(path): about.split()[2] for about, path in entries if path.endswith(_READ)}
    root = next(each for each in PurePosixPath(fix.path).parents if each / "dbt_project.yml" in blobs)
    # Sub-projects may share the macros and sources at the top of their repository.
    paths = [
        each
        for each in blobs
        if (each.is_relative_to(root) or each.parts[0] in ("dbt_macros", "sources"))
        and ".." not in each.parts
    ]
    stream = BytesIO(git("cat-file", "--batch", given="".join(f"{blobs[each]}\n" for each in paths)))
    files = {}
    for path in paths:
        if (size := stream.readline().split()[-1]).isdigit():
            files[path] = stream.read(int(size) + 1)[:-1]
    return root, files


def _needed(fix: Fix, clone: Path) -> dict[PurePosixPath, bytes]:
    model, (root, files) = PurePosixPath(fix.path), _files(fix, clone)
    kept = {
        path for path in files if path.parent == root or any(part.endswith("macros") for part in path.parts)
    }
    nodes = {path.stem: path for path in files if path.suffix not in _YAML and path not in kept}
    names, pending = {model.stem}, [model]
    for _ in range(MOST_MODELS):
        if not pending:
            break
        kept.add(path := pending.pop(0))
        text = files[path].decode(errors="replace")
        fresh = set(_REF.findall(text)) - names
        pending += [nodes[name] for name in sorted(fresh) if name in nodes]
        names |= fresh | {f"source {name}" for name in _SOURCE.findall(text)}
    names = {name.removeprefix("source ") for name in names}
    kept.update(
        path
        for path, content in files.items()
        if path.suffix in _YAML and not names.isdisjoint(_NAME.findall(content.decode(errors="replace")))
    )
    return {path: files[path] for path in kept}
