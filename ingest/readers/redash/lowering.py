"""A query as SQL in one dialect, with the queries whose results it reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graph.core.sql_types import Defaults
from graph.sql import detect_dialect, dialect_named
from ingest.readers.redash.exports import Export
from ingest.readers.redash.parameters import MAX_CHARACTERS, filled
from ingest.readers.redash.visualizations import subquery
from ingest.readers.shared.loose_json import Json, at, trimmed
from ingest.readers.shared.reading import Options
from ingest.readers.shared.sql_text import connected_to, dialect_mentioned
from ingest.readers.shared.tiles import CannotLower

MAX_DEPTH = 10
_QUERY_RESULTS = "results"
_RESULT_TABLE = re.compile(r"\b(?:from|join)\s++((?:cached_)?query_(\d++))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Lowered:
    sql: str
    dialect: str
    defaults: Defaults


class Queries:
    def __init__(self, export: Export, options: Options) -> None:
        self._export = export
        self._options = options
        self.notes: list[str] = []

    def data_source(self, query: Json) -> Json:
        return self._export.data_sources.get(trimmed(query.get("data_source_id")), {})

    def lower(self, query: Json, chosen: Mapping[str, Any], unread: list[str]) -> Lowered:
        earlier: dict[str, Lowered] = {}
        own = self._lower(query, chosen, unread, earlier, 0)
        if not earlier:
            return own
        homes = {(each.dialect, each.defaults) for each in earlier.values()}
        if len({dialect for dialect, _ in homes}) > 1:
            raise CannotLower("it joins the results of queries in different SQL dialects")
        dialect, defaults = next(iter(homes))
        steps = ",\n".join(f"{name} AS {subquery(each.sql, dialect)}" for name, each in earlier.items())
        if len(steps) > MAX_CHARACTERS:
            raise CannotLower(f"its SQL expands to over {MAX_CHARACTERS:,} characters")
        unread.append("Redash runs it in SQLite, over the results of the queries that it names.")
        sql = f"WITH {steps}\nSELECT * FROM {subquery(own.sql, dialect)} combined"
        return Lowered(sql, dialect, defaults if len(homes) == 1 else Defaults())

    def _lower(
        self,
        query: Json,
        chosen: Mapping[str, Any],
        unread: list[str],
        earlier: dict[str, Lowered],
        depth: int,
    ) -> Lowered:
        source = self.data_source(query)
        if source.get("syntax", "sql") != "sql":
            raise CannotLower(f"its query to {trimmed(source['type'])} is not SQL")
        if depth > MAX_DEPTH:
            raise CannotLower(f"it reads queries' results over {MAX_DEPTH} deep, or its own")
        sql = filled(query, {**chosen, **self._options.variables}, unread)
        home = None
        for name, id in _RESULT_TABLE.findall(sql) if source.get("type") in (_QUERY_RESULTS, None) else ():
            if id in self._export.queries:
                if name.lower() not in earlier:
                    read = self._lower(self._export.queries[id].data, {}, unread, earlier, depth + 1)
                    earlier[name.lower()] = read
                home = earlier[name.lower()]
            elif source:
                raise CannotLower(f"it reads the result of query {id}; add the reply of /api/queries/{id}")
        if home:
            return Lowered(sql, home.dialect, home.defaults)
        dialect = _dialect_of(source) or self._usual_dialect
        settings = at(source, "options")
        names = (trimmed(settings.get(key)) for key in ("dbname", "db", "database", "catalog", "projectId"))
        return Lowered(sql, dialect, connected_to(next(filter(None, names), ""), dialect))

    @cached_property
    def _usual_dialect(self) -> str:
        if self._options.dialect:
            return self._options.dialect
        queries = (each.data for each in self._export.queries.values())
        found = detect_dialect([each["query"] for each in queries if not _dialect_of(self.data_source(each))])
        self.notes.append(
            f"Redash's SQL is read as {found.dialect or 'generic SQL'}: {found.reason}. "
            "Add the reply of /api/data_sources, or give --dialect."
        )
        return found.dialect


def _dialect_of(source: Json) -> str:
    kind = trimmed(source.get("type"))
    return dialect_named(kind) or dialect_mentioned(kind)
