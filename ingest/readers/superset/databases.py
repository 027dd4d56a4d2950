"""What a database's URI says of dialect and default names. Nothing else of the URI is kept."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from graph.sql import detect_dialect, dialect_named, fill_variables
from ingest.readers.shared.loose_json import Json, mappings, trimmed
from ingest.readers.shared.reading import Options
from ingest.readers.shared.sql_text import connected_to, dialect_mentioned

_URI = re.compile(r"(?P<scheme>[\w+]+)://(?:.*@)?(?P<host>[^/?]*)(?P<path>[^?]*)", re.DOTALL)


@dataclass(frozen=True)
class Database:
    dialect: str
    catalog: str = ""
    schema: str = ""
    guess: str = ""
    """Why this dialect was taken, where the URI does not state it."""


def database_of(data: Json, datasets: Sequence[Json], options: Options) -> Database:
    written = trimmed(data.get("sqlalchemy_uri"))
    uri = _URI.match(fill_variables(written, "", options.variables))
    dialect = dialect_named(uri["scheme"]) if uri else None
    if uri is None or dialect is None:
        return _guessed(f"{trimmed(data.get('database_name'))} {'' if uri else written}", datasets, options)
    first, second, *_ = [*map(plain_name, unquote(uri["path"]).strip("/").split("/")), ""]
    if dialect == "bigquery":
        first, second = plain_name(uri["host"]), first
    home = connected_to(first, dialect, second)
    return Database(dialect, home.database, "".join(home.schemas))


def plain_name(value: object, variables: Mapping[str, str] | None = None) -> str:
    """A name as written. Empty where a variable hides it."""
    name = fill_variables(trimmed(value), "", variables or {})
    return "" if re.search(r"[{}]|^\$", name) else name


def _guessed(clues: str, datasets: Sequence[Json], options: Options) -> Database:
    if options.dialect:
        return Database(options.dialect)
    if named := dialect_mentioned(clues):
        return Database(named, guess="its name says so")
    texts = [trimmed(each.get("sql")) for each in datasets]
    for dataset in datasets:
        types = {trimmed(column.get("type")) for column in mappings(dataset.get("columns"))} - {""}
        texts += [f"CREATE TABLE t (c {each})" for each in sorted(types)]
    found = detect_dialect(list(filter(None, dict.fromkeys(texts))))
    return Database(found.dialect, guess=found.reason)
