"""Where an event is safe from the moment that it is acknowledged."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from django.db import OperationalError, connection, transaction

from ingest.common.bulk import insert
from ingest.common.cleaning import cleaned
from ingest.models.events import Inbox, SentName, StoredRunAggregate, Unpublished
from ingest.openlineage import unread_runs
from ingest.readers.shared.events import Event

MAX_BACKLOG = 50_000
# The stock clients give up after five seconds.
PATIENCE_MILLISECONDS = 3000

decode_event = msgspec.msgpack.Decoder(Event).decode


class Overloaded(Exception):
    """Nothing was stored, and the sender should try again."""


def accept(events: Iterable[Event]) -> None:
    """For a sender that is waiting: all are on disk when this returns, or it soon raises Overloaded."""
    rows = _rows(events)
    try:
        if backlog() >= MAX_BACKLOG:
            raise Overloaded(f"{MAX_BACKLOG:,} events are waiting to be read.")
        with _durable_and_prompt(), transaction.atomic():
            insert(Inbox, ["event"], rows)
    except OperationalError as error:
        raise Overloaded("The database is busy or cannot be reached.") from error


def store(events: Iterable[Event]) -> None:
    rows = _rows(events)
    with transaction.atomic():
        insert(Inbox, ["event"], rows)


def backlog() -> int:
    """At most this many wait. Counting them would read the whole table."""
    with connection.cursor() as cursor:
        table = Inbox._meta.db_table
        cursor.execute(f"SELECT (SELECT max(id) FROM {table}) - (SELECT min(id) FROM {table}) + 1")
        return int(cursor.fetchone()[0] or 0)


def has_work() -> bool:
    waiting = (Inbox.objects, Unpublished.objects, unread_runs.due())
    return any(each.exists() for each in waiting) or lacks_sent_names()


def lacks_sent_names() -> bool:
    """True after an upgrade from a version that stored runs without them."""
    return not SentName.objects.exists() and StoredRunAggregate.objects.filter(problem="").exists()


def _rows(events: Iterable[Event]) -> list[tuple[bytes]]:
    return [(msgspec.msgpack.encode(cleaned(event)),) for event in events]


@contextmanager
def _durable_and_prompt() -> Iterator[None]:
    """SQLite otherwise leaves a commit unsynced, and waits a minute for another writer."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    wanted = {"synchronous": "FULL", "busy_timeout": PATIENCE_MILLISECONDS}
    with connection.cursor() as cursor:
        usual = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in wanted}
        try:
            for name, value in wanted.items():
                cursor.execute(f"PRAGMA {name} = {value}")
            yield
        finally:
            for name, value in usual.items():
                cursor.execute(f"PRAGMA {name} = {value}")
