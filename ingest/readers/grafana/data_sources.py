"""Which engine a panel's query is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graph.core.sql_types import Defaults
from ingest.readers.shared.loose_json import Json, at, json_object, trimmed
from ingest.readers.shared.sql_text import connected_to, dialect_mentioned

EXPRESSION, OTHER_PANEL = "__expr__", "-- Dashboard --"
_SQL_KEYS = ("rawSql", "rawSQL", "rawQueryText", "queryText", "rawSqlQuery")
_VARIABLE = re.compile(r"\$\{?(\w+)(?::\w+)?\}?")


@dataclass(frozen=True)
class DataSource:
    name: str = ""
    plugin: str = ""
    database: str = ""
    schema: str = ""

    @property
    def dialect(self) -> str:
        return dialect_mentioned(self.plugin or self.name)

    def defaults(self, dialect: str) -> Defaults:
        return connected_to(self.database, dialect, self.schema)

    def sql_of(self, target: Json) -> str | None:
        """None for a query in another language. Keys left over from the query builder do not count."""
        keys = (*_SQL_KEYS, "query") if self.dialect else _SQL_KEYS[:2]
        if "expr" in target and not self.dialect:
            return None
        return next((target[key] for key in keys if isinstance(target.get(key), str)), None)


class DataSources:
    def __init__(self, given: Sequence[Json], variables: Sequence[Json], inputs: Sequence[Json]) -> None:
        self._given = given
        self._variables = {trimmed(each.get("name")): each for each in variables}
        self._inputs = {trimmed(each.get("name")): trimmed(each.get("pluginId")) for each in inputs}

    def of(self, target: Json, panel: Json) -> DataSource:
        reference: Any = target.get("datasource") or panel.get("datasource")
        plugin = trimmed(json_object(reference).get("type"))
        name = trimmed(reference) or trimmed(json_object(reference).get("uid"))
        if named := _VARIABLE.fullmatch(name):
            variable = self._variables.get(named[1], {})
            plugin = plugin or self._inputs.get(named[1]) or trimmed(variable.get("query"))
            name = trimmed(at(variable, "current").get("value")) or name
        for each in self._given:
            if name in (each.get("uid"), each["name"]) or (not reference and each.get("isDefault")):
                return _described(each)
        return DataSource(name, plugin)


def _described(source: Json) -> DataSource:
    settings = at(source, "jsonData")
    names = (settings.get(key) for key in ("database", "defaultDatabase", "defaultProject"))
    database, schema = (
        next(filter(None, map(trimmed, (*names, source.get("database")))), ""),
        settings.get("schema"),
    )
    # A provisioning file can take these from the server's environment.
    known = ("" if "$" in each else each for each in (database, trimmed(schema)))
    return DataSource(trimmed(source["name"]), trimmed(source["type"]), *known)
