"""The `--warehouse` option that `probe` and `diff` share."""

import getpass
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from django.core.management.base import CommandParser
from rich.markup import escape

from graph.probes.asking import Asker
from ingest.common.progress import Progress
from lineage_web.management.terminal import printable


def add_warehouse(parser: CommandParser, what: str, default: str | None) -> None:
    refuse = parser.error

    def refuse_without_urls(message: str) -> NoReturn:
        """The parser repeats what it does not expect, and a URL may hold a password."""
        refuse(re.sub(r"(?<=://)\S+", "...", message))

    parser.error = refuse_without_urls  # type: ignore[method-assign]
    parser.add_argument(
        "--warehouse",
        metavar="URL",
        default=default,
        help=f"duckdb:///FILE, postgresql://..., dbt:TARGET, or a configured name{what}",
    )


def shell_user(through: str = "shell") -> str:
    try:
        return f"{getpass.getuser()} ({through})"
    except (KeyError, OSError):
        return f"({through})"


@contextmanager
def cancelled_by_interrupt(asker: Asker, progress: Progress) -> Iterator[None]:
    """Ctrl-C cancels the running query in the warehouse too. A second one does not wait for that."""

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        asker.cancel()

    before = signal.signal(signal.SIGINT, cancel)
    try:
        asker.on_step = lambda step: progress(escape(printable(f"Query {asker.sent + 1}: {step}")), 0, 0)
        yield
    finally:
        signal.signal(signal.SIGINT, before)
