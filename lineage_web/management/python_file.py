"""The SQL that one Python file or notebook is lowered to, for `walkback sql`."""

from functools import partial
from pathlib import Path

from graph.core.facts import DeclaredEdge, Statement
from graph.core.sql_types import Sql
from ingest.common.cleaning import cleaned
from ingest.readers.python_files import module_text
from ingest.readers.python_files.notebooks import source_of
from ingest.readers.python_files.statements import facts_of
from ingest.readers.shared.files import InputFile
from ingest.readers.shared.reading import InputProblem


def lowered(file: InputFile, folder: Path, dialect: str) -> tuple[list[Sql], list[InputProblem]]:
    facts, problems = facts_of(source_of(file), file.path, dialect, partial(_beside, file, folder.resolve()))
    problems += [
        InputProblem(each.file, each.line, f"it reads {each.source}, and no write of that is found")
        for each in facts
        if isinstance(each, DeclaredEdge)
    ]
    return [cleaned(each).sql for each in facts if isinstance(each, Statement)], cleaned(problems)


def _beside(file: InputFile, folder: Path, name: str) -> str | None:
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder) and path.is_file()):
        return None
    return module_text(InputFile(file.root, name, path.stat().st_size, path.read_bytes))
