"""Each file's dialect: that of all the files together, unless its root or folder plainly has another."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

from graph.sql import Detection, departure, detect_dialect
from ingest.readers.shared.files import InputFile, Root

_MAX_PARTS = 150
"""Of a root's folders and files that are looked at on their own, the largest first."""
_MAX_NOTES = 12


def dialects_of(texts: Mapping[InputFile, str]) -> tuple[dict[InputFile, str], list[tuple[Root, str]]]:
    """The dialects, and notes that say why."""
    by_root = defaultdict(list)
    for file in texts:
        by_root[file.root].append(file)
    dialects: dict[InputFile, str] = {}
    notes = []
    pooled = None
    for root, files in by_root.items():
        found = detect_dialect(*_sample(files, texts))
        if not found.certain and len(by_root) > 1:
            pooled = pooled or detect_dialect(*_sample(list(texts), texts))
            if pooled.dialect not in ("", found.dialect) and not departure(
                pooled.dialect, *_sample(files, texts)
            ):
                found = Detection(pooled.dialect, "so are the files given with it")
        dialects.update(dict.fromkeys(files, found.dialect))
        said = [f"Read as {_named(found)}", *_departures(files, texts, dialects)]
        if len(said) > _MAX_NOTES:
            said[_MAX_NOTES:] = [
                f"{len(said) - _MAX_NOTES} more folders or files have a dialect of their own."
            ]
        notes += [(root, note) for note in said]
    return dialects, notes


def _departures(
    files: list[InputFile], texts: Mapping[InputFile, str], dialects: dict[InputFile, str]
) -> list[str]:
    notes = []
    waiting = _parts(files, 0)
    for _ in range(_MAX_PARTS):
        if not waiting:
            break
        path, members = heapq.heappop(waiting)[1:]
        if len(members) < len(files) and (own := departure(dialects[members[0]], *_sample(members, texts))):
            dialects.update(dict.fromkeys(members, own.dialect))
            notes.append(f"{path} is read as {_named(own)}")
        if len(members) > 1:
            for part in _parts(members, path.count("/") + 1):
                heapq.heappush(waiting, part)
    return notes


def _parts(files: list[InputFile], depth: int) -> list[tuple[int, str, list[InputFile]]]:
    """The folders and files one level down, the largest first."""
    by_path = defaultdict(list)
    for file in files:
        by_path["/".join(file.path.split("/")[: depth + 1])].append(file)
    return sorted((-len(members), path, members) for path, members in by_path.items())


def _sample(files: list[InputFile], texts: Mapping[InputFile, str]) -> tuple[list[str], list[str]]:
    ordered = sorted(files, key=lambda file: file.path)
    return [texts[file] for file in ordered], [f"{file.root.label}/{file.path}" for file in ordered]


def _named(found: Detection) -> str:
    advice = "" if found.certain else " If that is wrong, give the dialect."
    return f"{found.dialect or 'generic SQL'}: {found.reason}.{advice}"
