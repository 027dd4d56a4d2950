"""The name that a file's path gives to the result of a bare SELECT."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from graph.core.names import join_name
from ingest.readers.shared.files import InputFile, Root

_GENERIC_FOLDER = re.compile(
    r"models?|sqls?|quer(?:y|ies)|src|scripts?|views?|tables?|ddl|dml|definitions|dags|includes?|templates|resources|main"
)
_GENERIC_FILE = re.compile(r"query|view|materialized_view|model|table|select|main|index|definition|script")
_ORDERING = re.compile(r"^(?:\d{1,3}[a-z]?(?:[._-]\d{1,3})*[_\-. ]+|0\d+[_-]+|v[\d._]+__|r__)(?=[^\W\d])")
_EXTENSION = re.compile(r"(?<=.)\.\w+?(?:\.(?:j2|jinja2?|tmpl|tpl|template))?\Z")
_WRITES = re.compile(r"^\s*(?:create\s+(?!temp)|insert\s|merge\s|update\s|alter\s)", re.I | re.M)
_FEEDS_PSQL = re.compile(r"\\g(?:set|exec)\b.*\s*+(?:\\if\b|\Z)")
_MAX_PARTS = 3


def target_names(texts: Mapping[InputFile, str]) -> dict[InputFile, str]:
    """Files that would share a name are spelled more fully, until none do."""
    names = {file: _short(file) for file in texts}
    spellings: tuple[Callable[[InputFile], str], ...] = (_full, _with_root)
    for spelling in spellings:
        for sharing in _clashes(names):
            # A file that names what it writes has little use for this name.
            queries = [file for file in sharing if not _WRITES.search(texts[file])]
            names.update({file: spelling(file) for file in sharing if queries != [file]})
    while clashes := _clashes(names):
        for sharing in clashes:
            for number, file in enumerate(sorted(sharing, key=lambda each: (each.root.key, each.path)), 1):
                names[file] += f"_{number}"
    # Where a folder stands for one table, the checks beside its query make no table of their own.
    tables = {_folder(file) for file in texts if _GENERIC_FILE.fullmatch(_parts(file)[-1])}
    names |= {file: "" for file in texts if _parts(file)[-1] == "checks" and _folder(file) in tables}
    # Nor does a query whose result only steers psql.
    return names | {file: "" for file, text in texts.items() if _FEEDS_PSQL.search(text)}


def _folder(file: InputFile) -> tuple[Root, str]:
    return file.root, file.path.rpartition("/")[0]


def _clashes(names: Mapping[InputFile, str]) -> list[list[InputFile]]:
    by_name = defaultdict(list)
    for file, name in names.items():
        by_name[name].append(file)
    return [files for files in by_name.values() if len(files) > 1]


def _short(file: InputFile) -> str:
    *folders, stem = (_ORDERING.sub("", part) for part in _parts(file))
    parts = [folder for folder in folders if not _GENERIC_FOLDER.fullmatch(folder)]
    if not (parts and _GENERIC_FILE.fullmatch(stem)):
        # `marts.orders.sql` names its own schema.
        parts = stem.split(".") if "." in stem else [*parts, stem]
    return _name(parts[-_MAX_PARTS:])


def _full(file: InputFile) -> str:
    return _folded(_parts(file))


def _with_root(file: InputFile) -> str:
    is_own_root = file.root.label == file.path
    return _folded([*re.findall(r"[^/\\:]+", file.root.key.lower())[-1 - is_own_root :][:1], *_parts(file)])


def _parts(file: InputFile) -> list[str]:
    return _EXTENSION.sub("", file.path.lower()).split("/")


def _folded(parts: list[str]) -> str:
    return _name(["_".join(parts[: 1 - _MAX_PARTS]), *parts[1 - _MAX_PARTS :]])


def _name(parts: list[str]) -> str:
    return join_name(re.sub(r"[^\w-]+", "_", part.strip()) for part in parts) or "query"
