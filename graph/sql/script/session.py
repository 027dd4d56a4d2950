"""Statements that change what an unqualified name means."""

from sqlglot.tokens import TokenType

from graph.core.sql_types import Defaults
from graph.sql.dialects import traits
from graph.sql.script.tokens import Run, comma_separated, find, name_end, name_parts, word, words

_NEVER_HOLD_TABLES = words("$user pg_catalog pg_temp")
_NOT_A_PLACE = words("ROLE WAREHOUSE SECONDARY")
_SCHEMA_SETTINGS = words("search_path schema current_schema dataset_id")
_DATABASE_SETTINGS = words("catalog dataset_project_id")
_FILLER = words("SET SESSION LOCAL CURRENT ALTER @ @@")


def changed_defaults(run: Run, dialect: str, defaults: Defaults) -> Defaults | None:
    """The defaults after a statement; None if it is not one that sets them."""
    first = word(run, 0)
    if first in ("USE", "DATABASE"):
        return _use(run, dialect, defaults)
    if first == "SET" or (first == "ALTER" and word(run, 1) == "SESSION"):
        return _set(run, dialect, defaults)
    if first == "RESET" and word(run, 1) in ("SEARCH_PATH", "ALL"):
        return Defaults(defaults.database)
    if first in ("SELECT", "PERFORM") and len(run) < 14:
        texts = [token.text for token in run]
        if "search_path" in texts[:-2] and "set_config" in map(str.lower, texts):
            return Defaults(defaults.database, _path([texts[texts.index("search_path") + 2]]))
    return None


def routine_defaults(header: Run, dialect: str, defaults: Defaults) -> Defaults:
    """Those inside a routine that has a SET search_path clause."""
    at = find(header, "SEARCH_PATH")
    if word(header, at - 1) != "SET":
        return defaults
    end = at + 3
    while word(header, end) == ",":
        end += 2
    return _set(header[at:end], dialect, defaults) or defaults


def _use(run: Run, dialect: str, defaults: Defaults) -> Defaults:
    kind = word(run, 1) if len(run) > 2 and word(run, 2) not in (".", "-") else ""
    if kind in _NOT_A_PLACE:
        return defaults
    at = 2 if kind in ("DATABASE", "SCHEMA", "CATALOG", "NAMESPACE") else 1
    if word(run, at) == "IDENTIFIER" and word(run, at + 1) == "(":
        at += 2
    if word(run, at) == "$":
        parts = ["{" + run[at + 1].text.lower() + "}"] if at + 1 < len(run) else []
    else:
        parts = name_parts(run[at : max(name_end(run, at), at + 1)])
    if len(parts) != 1:
        return Defaults(parts[-2], (parts[-1],)) if parts else defaults
    names_database = traits(dialect).use_always_names_database or (
        traits(dialect).use_defaults_to_database and kind != "SCHEMA"
    )
    if (
        names_database
        or kind == "CATALOG"
        or (kind == "DATABASE" and traits(dialect).use_database_is_catalog)
    ):
        return Defaults(parts[0])
    return Defaults(defaults.database, (parts[0],))


def _set(run: Run, dialect: str, defaults: Defaults) -> Defaults | None:
    at = 0
    while word(run, at) in _FILLER:
        at += 1
    is_user_variable = word(run, at - 1) == "@" and word(run, at - 2) != "@"
    if at + 1 >= len(run) or is_user_variable or traits(dialect).dollar_variables:
        return None
    setting = run[at].text.lower()
    given = run[at + 1 + (word(run, at + 1) in ("=", "TO")) :]
    if setting not in _SCHEMA_SETTINGS | _DATABASE_SETTINGS or word(given, 0) == "FROM":
        return None
    values = [
        "".join(token.text for token in value)
        for value in comma_separated(given)
        if value[0].token_type != TokenType.DEFAULT
    ]
    path = _path(values)
    if setting in _DATABASE_SETTINGS:
        return Defaults(
            path[0] if path else "", defaults.schemas if traits(dialect).set_database_keeps_schema else ()
        )
    if path and "." in path[0]:
        return Defaults(path[0].rpartition(".")[0], tuple(entry.rpartition(".")[2] for entry in path))
    return Defaults(defaults.database, path)


def _path(values: list[str]) -> tuple[str, ...]:
    entries = (entry.strip(" \"'").lower() for value in values for entry in value.split(","))
    return tuple(dict.fromkeys(entry for entry in entries if entry and entry not in _NEVER_HOLD_TABLES))
