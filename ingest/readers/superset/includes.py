"""The pass that some teams run over a bundle before importing it: includes, and raw blocks."""

import re
from collections.abc import Iterable
from posixpath import commonpath

from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.tiles import CannotLower

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 20
MAX_INCLUDES = 1_000

INCLUDE = re.compile(r"""\{%[-+]?\s*include\s+["']([^"'\n]{1,500})["'][\w\s]{0,60}[-+]?%\}""")
_RAW = re.compile(r"\{%[-+]?\s*(?:end)?raw\s*[-+]?%\}")


class Includes:
    """Only files that were given to the ingest can be included."""

    def __init__(self, files: Iterable[InputFile]) -> None:
        self._by_name: dict[str, list[InputFile]] = {}
        for file in files:
            self._by_name.setdefault(file.name, []).append(file)
        self.used: set[InputFile] = set()
        self._count = self._size = 0

    def expanded(self, source: str, near: InputFile) -> str:
        """Raw blocks only hide Superset's own Jinja from this pass, so one rendering can serve both."""
        self._count = self._size = 0
        return _RAW.sub("", self._expanded(source, near, 0))

    def _expanded(self, source: str, near: InputFile, depth: int) -> str:
        self._count += 1
        self._size += len(source)
        if depth > MAX_DEPTH:
            raise CannotLower(f"its dataset's includes nest over {MAX_DEPTH} deep, or include themselves")
        if self._size > MAX_CHARACTERS or self._count > MAX_INCLUDES:
            raise CannotLower(
                f"its dataset includes over {MAX_INCLUDES:,} files or {MAX_CHARACTERS:,} characters"
            )
        return INCLUDE.sub(lambda found: self._expanded(self._text(found[1], near), near, depth + 1), source)

    def _text(self, path: str, near: InputFile) -> str:
        ending = "/" + path.removeprefix("./")
        named = self._by_name.get(ending.rpartition("/")[2], [])
        matches = [file for file in named if _full_path(file).endswith(ending)]
        if not matches:
            raise CannotLower(f"its dataset includes {path}, which was not given; ingest a folder with both")
        file = max(matches, key=lambda each: len(commonpath([_full_path(each), _full_path(near)])))
        self.used.add(file)
        try:
            return file.text(MAX_CHARACTERS)
        except BadInput as error:
            raise CannotLower(f"its dataset includes {path}: {error.message}") from error


def _full_path(file: InputFile) -> str:
    return f"/{file.root.label}" if file.named else f"/{file.root.label}/{file.path}"
