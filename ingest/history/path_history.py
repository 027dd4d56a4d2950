"""One path of an ingest: its files today, and as each commit had them."""

import posixpath
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from ingest.common.errors import UnusableInput
from ingest.common.git import describe, describe_bare
from ingest.inputs.commits import Chosen, Commit, choose, is_shallow
from ingest.inputs.folders import gather, root_of
from ingest.inputs.trees import Trees
from ingest.readers.shared.files import BadInput, InputFile, Root
from ingest.readers.shared.reading import InputProblem

_MADE_BY_DBT = {"dbt_packages", "dbt_modules", "target"}


@dataclass(eq=False)
class PathHistory:
    root: Root
    trees: Trees
    chosen: Chosen
    shallow: bool
    untracked: list[InputFile] = field(default_factory=list)
    """Files of the work tree that git does not hold."""

    def files_at(self, commit: Commit, described: set[str]) -> list[InputFile]:
        """With today's untracked files, or everything that rests on them would seem to change today.

        `described` are the paths of the files that give facts to the path's own source.
        """
        own = self.trees.files(commit.id, self.root)
        paths = {file.path for file in own}
        lent = [
            replace(file)
            for file in self.untracked
            if file.path not in paths and (file.path in described or _supports_dbt(file, paths))
        ]
        return own + lent if own else []


def _supports_dbt(file: InputFile, paths: set[str]) -> bool:
    parts = file.path.split("/")
    made = next((at for at, part in enumerate(parts[:-1]) if part in _MADE_BY_DBT), None)
    if made is None:
        return file.name == "profiles.yml"
    return posixpath.join(*parts[:made], "dbt_project.yml") in paths


def look_at(
    given: Path, since: str, until: datetime, problems: list[InputProblem]
) -> tuple[list[InputFile], PathHistory | None]:
    """Today's files, which in a bare repository are HEAD's, and the past if git has any."""
    path = given.resolve()
    checkout = describe_bare(path) or describe(path)
    files: list[InputFile] = []
    if not (checkout and checkout.bare):
        files, found = gather([given])
        problems += found
    if not checkout or (path.suffix.lower() == ".zip" and path.is_file()):
        return files, None
    inside = path.relative_to(checkout.top).as_posix()
    chosen = choose(checkout.top, inside, since, until)
    if not chosen.commits and not checkout.bare:
        return files, None
    past = PathHistory(
        root_of(path, checkout, given), Trees(checkout.top, inside), chosen, is_shallow(checkout.top)
    )
    try:
        head = past.trees.files("HEAD", past.root)
    except BadInput as error:
        raise UnusableInput(f"{path} cannot be read at HEAD: {error.message}") from error
    if checkout.bare and not head:
        raise UnusableInput(f"{path}: HEAD has no such file or folder")
    tracked = {file.path for file in head}
    past.untracked = [file for file in files if file.path not in tracked]
    return head if checkout.bare else files, past
