"""One writer at a time. Either lock is let go when its holder dies."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from django.db import OperationalError, connection
from filelock import FileLock, Timeout

# Without these, a holder whose machine vanished keeps the lock for two hours.
_NOTICE_A_DEAD_HOLDER = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
)


class Busy(Exception):
    """Another process holds a lock that the caller would not wait for."""


def writer_lock(name: str = "walkback", wait: bool = True) -> AbstractContextManager[None]:
    """A `name` of up to eight letters gives a lock of its own."""
    return _advisory_lock(name, wait) if connection.vendor == "postgresql" else _file_lock(name, wait)


def take_turns(name: str) -> None:
    """Holds a lock until the open transaction ends. On SQLite the transaction itself is one."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_key(name)])


@contextmanager
def _file_lock(name: str, wait: bool) -> Iterator[None]:
    try:
        held = FileLock(f"{connection.settings_dict['NAME']}.{name}.lock").acquire(blocking=wait)
    except Timeout:
        raise Busy from None
    with held:
        yield


@contextmanager
def _advisory_lock(name: str, wait: bool) -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute(_NOTICE_A_DEAD_HOLDER)
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock(%s)", [_key(name)])
        if cursor.fetchone()[0] is False:
            raise Busy
    holder = connection.connection

    def while_held(execute: Callable[..., Any], *query: Any) -> Any:
        # The lock went with the connection, and Django opens another without a word.
        if connection.connection is not holder:
            raise OperationalError("the connection was lost, and the writer's lock with it")
        return execute(*query)

    try:
        with connection.execute_wrapper(while_held):
            yield
    finally:
        if connection.connection is holder and connection.is_usable():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_key(name)])


def _key(name: str) -> int:
    return int.from_bytes(name.encode(), "big")
