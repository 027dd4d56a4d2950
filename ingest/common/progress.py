"""How an ingest says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes a step's name, how much of it is done, and its total (0 where that is not known)."""


def silent(step: str, done: int, total: int) -> None:
    pass
