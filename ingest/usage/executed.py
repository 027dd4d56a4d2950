"""Stored queries as SQL that resolves alone, with the tables that each names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from graph.core.names import Kind, prefixed, split_name
from graph.core.sql_types import Defaults, Outline, Sql
from graph.project.engine import Engine
from graph.sql import candidates
from ingest.readers.query_history.folding import Folded
from ingest.readers.query_history.shapes import CREATES_TEMPORARY, DROPS, INSERTS

RESULT = prefixed(Kind.EXTERNAL, "result")
"""What a plain SELECT writes, until it is known whose it is."""
MAX_TEMPORARY_STEPS = 30

WORDS = re.compile(r"[\w$]+")


class Executed(NamedTuple):
    query: Folded
    sql: Sql
    outline: Outline

    @property
    def written(self) -> list[str]:
        return [name for name in (*self.outline.creates, *self.outline.modifies) if name != RESULT]


def executed(queries: Sequence[Folded], engine: Engine) -> list[Executed]:
    temporary = _Temporary(queries)
    lasting = [each for each in queries if not (temporary.filled_by(each) or DROPS.match(each.asked.text))]
    scripts = [Sql(temporary.script(each), each.asked.dialect, _defaults(each), RESULT) for each in lasting]
    return [
        Executed(query, unit.sql, unit.outline)
        for query, units in zip(lasting, engine.split(scripts), strict=True)
        for unit in units
    ]


def drops(queries: Sequence[Folded]) -> Iterator[tuple[str, datetime]]:
    for query in queries:
        if (found := DROPS.match(query.asked.text)) and (parts := split_name(found[1])):
            yield candidates(parts, _defaults(query))[0], query.last_at


def _defaults(query: Folded) -> Defaults:
    return Defaults(query.asked.database, (query.asked.schema,) if query.asked.schema else ())


class _Temporary:
    """Each user's temporary tables, by name. Folding loses sessions, so the latest definition stands."""

    def __init__(self, queries: Sequence[Folded]) -> None:
        self._steps: dict[str, dict[str, list[Folded]]] = defaultdict(dict)
        in_order = sorted(queries, key=lambda each: each.last_at)
        for query in in_order:
            if name := _target(CREATES_TEMPORARY, query):
                self._steps[query.asked.user][name] = [query]
        for query in in_order:
            steps = self._steps[query.asked.user].get(_target(INSERTS, query))
            if steps and query.last_at >= steps[0].last_at:
                steps.append(query)

    def filled_by(self, query: Folded) -> bool:
        own = self._steps[query.asked.user]
        return bool(_target(CREATES_TEMPORARY, query)) or _target(INSERTS, query) in own

    def script(self, query: Folded) -> str:
        """The query, after the statements that fill the temporary tables that it names."""
        own = self._steps[query.asked.user]
        texts: list[str] = []
        seen: set[str] = set()

        def add(text: str) -> None:
            for word in WORDS.findall(text) if own else ():
                if word in own and word not in seen and len(seen) < MAX_TEMPORARY_STEPS:
                    seen.add(word)
                    for step in own[word][:MAX_TEMPORARY_STEPS]:
                        add(step.asked.text)
            texts.append(text)

        add(query.asked.text)
        return ";\n".join(texts)


def _target(statement: re.Pattern[str], query: Folded) -> str:
    found = statement.match(query.asked.text)
    return (split_name(found[1]) or ("",))[-1] if found else ""
