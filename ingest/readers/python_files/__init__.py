"""Python scripts and notebooks. They are read and lowered to SQL, and never run."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from ingest.readers.python_files.helpers import without_repeats
from ingest.readers.python_files.notebooks import source_of
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading

SUFFIXES = (".py", ".ipynb")
_NOT_A_JOB = re.compile(
    r"(?:^|/)(?:tests?|(?:site|dist)-packages|dbt_packages)/|(?:^|/)(?:test_[^/]*|[^/]*_test|conftest|setup)\.py\Z"
)


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    by_root: dict[Root, dict[str, InputFile]] = defaultdict(dict)
    for file in files:
        if file.suffix in SUFFIXES:
            by_root[file.root][file.path] = file
            files.claim(file)
    marks = (each for each in files.given if each.name == "pyvenv.cfg" or "conda-meta/history" in each.path)
    environments = {(each.root, re.sub(r"(conda-meta/)?[^/]*\Z", "", each.path, count=1)) for each in marks}
    return [
        _read_root(root, own, tuple(path for other, path in environments if other == root and path), options)
        for root, own in by_root.items()
    ]


def _read_root(
    root: Root, files: dict[str, InputFile], environments: tuple[str, ...], options: Options
) -> Reading:
    # The interpreter loads only where there is Python.
    from ingest.readers.python_files.statements import facts_of, may_write, seems_to_write

    reading, imported = Reading("Python", root), set()

    @cache
    def modules(path: str) -> str | None:
        imported.add(path)
        return module_text(files.get(path))

    for path, file in files.items():
        if not file.named and (_NOT_A_JOB.search(path) or path.startswith(environments)):
            continue
        try:
            if not may_write(file):
                continue
            facts, problems = facts_of(source := source_of(file), path, options.dialect, modules)
        except BadInput as error:
            reading.unreadable(file, error)
        else:
            reading.facts += facts
            reading.problems += (
                problems if facts or (source.faults and file.named) or seems_to_write(source.text) else []
            )
        finally:
            file.release()
    reading.facts = without_repeats(reading.facts, imported)
    cited = {fact.file for fact in reading.facts}
    reading.problems = [each for each in reading.problems if each.file in cited or each.file not in imported]
    reading.files = len(cited)
    if idle := len(files) - len(cited):
        reading.notes.append(f"Passed over Python files that read and write no table or data file: {idle:,}.")
    return reading


def module_text(file: InputFile | None) -> str | None:
    """Of a file that another imports. One that cannot be read is as good as absent."""
    from ingest.readers.python_files.statements import storable

    with suppress(BadInput):
        return storable(source_of(file).text) if file else None
    return None
