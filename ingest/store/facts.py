"""Facts into and out of the database, each under the digest of its content."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import msgspec

from graph import models
from graph.core import facts
from graph.core.chunks import chunks
from graph.core.digests import digest
from ingest.common.bulk import insert_new

_STATEMENT_FIELDS = (
    "id", "text", "dialect", "default_database", "default_schemas", "target",
    "file", "line", "label", "depends_on", "gap", "origin", "rendered", "file_lines", "functions",
    "python", "python_lines",
)  # fmt: skip
_decode_fact = msgspec.json.Decoder(facts.Fact).decode
_shared: ContextVar[dict[str, facts.Fact]] = ContextVar("facts")


@contextmanager
def sharing_facts() -> Iterator[None]:
    """Within it, what one store has seen no other loads. An id means the same fact for ever."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


class FactStore:
    """Remembers what it has seen, since neighbouring snapshots share most of their facts."""

    def __init__(self) -> None:
        self._facts = _shared.get({})
        self._contents: dict[str, list[str]] = {}

    def know(self, by_id: Mapping[str, facts.Fact]) -> None:
        """Spares loading those of them that are stored."""
        self._facts |= by_id

    def save(self, said: Iterable[facts.Fact], previous: str | None) -> str:
        """Stores facts where no snapshot shows them yet, and returns the id of their contents."""
        return self.save_by_id({digest(fact): fact for fact in said}, previous)

    def save_by_id(self, by_id: Mapping[str, facts.Fact], previous: str | None) -> str:
        self._facts |= by_id
        ids = sorted(by_id)
        contents = digest(ids)
        self._contents[contents] = ids
        if contents != previous:
            stored = set(self.ids(previous)) if previous else set()
            new = [(id, by_id[id]) for id in ids if id not in stored]
            statements = (_row(id, fact) for id, fact in new if isinstance(fact, facts.Statement))
            insert_new(models.StoredStatement, _STATEMENT_FIELDS, statements)
            others = ((id, _json(fact)) for id, fact in new if not isinstance(fact, facts.Statement))
            insert_new(models.Declaration, ["id", "fact"], others)
            insert_new(models.Contents, ["id", "facts"], [(contents, " ".join(ids))])
        return contents

    def ids(self, contents: str) -> list[str]:
        if contents not in self._contents:
            self._contents[contents] = models.Contents.objects.get(id=contents).facts.split()
        return self._contents[contents]

    def load(self, ids: Collection[str]) -> Mapping[str, facts.Fact]:
        for chunk in chunks(id for id in ids if id not in self._facts):
            for row in models.StoredStatement.objects.filter(id__in=chunk):
                self._facts[row.id] = row.as_fact()
            for id, fact in models.Declaration.objects.filter(id__in=chunk).values_list("id", "fact"):
                self._facts[id] = _decode_fact(fact)
        return {id: self._facts[id] for id in ids}


def _row(id: str, fact: facts.Statement) -> tuple[object, ...]:
    sql = fact.sql
    return (
        id, sql.text, sql.dialect, sql.defaults.database, _json(sql.defaults.schemas), sql.target,
        fact.file, fact.line, fact.label, _json(fact.depends_on), fact.gap, fact.origin.value, fact.rendered,
        _json(fact.file_lines), _json(sql.functions), fact.python, _json(sql.python_lines),
    )  # fmt: skip


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
