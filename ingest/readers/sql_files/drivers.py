"""Defaults that a driver script hands to the files that it includes."""

import posixpath
from collections.abc import Mapping

from graph.core.sql_types import Defaults
from graph.sql import includes
from ingest.readers.shared.files import InputFile, Root

_MAX_DEPTH = 5


def inherited_defaults(
    texts: Mapping[InputFile, str], dialects: Mapping[InputFile, str]
) -> dict[InputFile, Defaults]:
    """Where several drivers include a file, the first by path decides."""
    by_path = {(file.root, file.path.lower()): file for file in texts}
    defaults: dict[InputFile, Defaults] = {}
    drivers = sorted(texts, key=lambda file: file.path)
    for _ in range(_MAX_DEPTH):
        reached = []
        for driver in drivers:
            for path, given in includes(texts[driver], dialects[driver], defaults.get(driver, Defaults())):
                file = _included(driver, path, by_path)
                if file and file is not driver and file not in defaults and given != Defaults():
                    defaults[file] = given
                    reached.append(file)
        drivers = reached
    return defaults


def _included(
    driver: InputFile, path: str, by_path: Mapping[tuple[Root, str], InputFile]
) -> InputFile | None:
    """A path is relative to the driver, or to wherever it is run from: some folder above it."""
    folders = driver.path.lower().split("/")[:-1]
    for depth in range(len(folders), -1, -1):
        joined = posixpath.normpath(posixpath.join(*folders[:depth], path.lower().replace("\\", "/")))
        if file := by_path.get((driver.root, joined)):
            return file
    return None
