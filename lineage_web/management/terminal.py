"""Lines as a terminal shows them. Users' text is never read as markup or as control codes.

Every command imports this, so rich is imported only where it is used.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ingest.common.progress import Progress

if TYPE_CHECKING:
    from graph.diff.results import Difference
    from graph.impact.results import Affected

PROBLEMS_SHOWN = 40
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def place(file: str, line: int | None, rendered: bool = False) -> str:
    return f"{file}:{line}{' (as rendered)' if rendered else ''}" if file and line else file


def dim_place(of: "Affected | Difference") -> tuple[str, str]:
    return f"  {place(of.file, of.line, of.rendered)}".rstrip(), "dim"


def say(*parts: str | tuple[str, str], indent: int = 0) -> None:
    """Prints one line from plain parts and (text, style) pairs."""
    pairs = [(printable(p), "") if isinstance(p, str) else (printable(p[0]), p[1]) for p in parts]
    if _may_be_styled():
        from rich.console import Console
        from rich.padding import Padding
        from rich.text import Text

        console = Console(highlight=False)
        if console.is_terminal:
            console.print(Padding(Text.assemble(*pairs), (0, 0, 0, indent), expand=False))
            return
    print(" " * indent + "".join(text for text, _ in pairs), flush=True)


def _may_be_styled() -> bool:
    return sys.stdout.isatty() or "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ


def say_list(title: str, items: list[tuple[str, str]]) -> None:
    """Names, each with a remark. An empty list prints nothing."""
    if items:
        say()
        say((title, "bold"), f" ({len(items):,})")
    for name, remark in items[:PROBLEMS_SHOWN]:
        say(name, (f"  {remark}" if remark else "", "dim"), indent=2)
    if (hidden := len(items) - PROBLEMS_SHOWN) > 0:
        say((f"...and {hidden:,} more; --json lists them all.", "dim"), indent=2)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error: a live bar at a terminal, and a line for each step in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as ProgressBar

    console = Console(stderr=True, highlight=False)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with ProgressBar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        steps = set()

        def report(step: str, done: int, total: int) -> None:
            count = f" {done:,}/{total:,}" if total else f" {done:,}" if done else ""
            bar.update(task, description=step + count, completed=done if total else 0, total=total or None)
            if not console.is_terminal and step not in steps:
                steps.add(step)
                console.print(f"{step}...")

        yield report
