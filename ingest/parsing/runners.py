"""What the local pool and the Celery workers have in common."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from ingest.parsing.work import ITEMS_PER_BATCH

Outcome = tuple[int, list[bytes] | None]
"""A batch's position, and its results; None where its worker died or overran."""


class Runner(Protocol):
    workers: int
    notes: list[str]

    def run(self, batches: Sequence[list[bytes]]) -> Iterator[Outcome]: ...

    def close(self) -> None: ...


def run_all(runner: Runner, items: Sequence[bytes], advance: Callable[[int], None]) -> list[bytes | None]:
    """A result for each item, or None for one that kills a worker even when it runs alone."""
    size = max(1, min(ITEMS_PER_BATCH, len(items) // (runner.workers * 2)))
    # Dealt out by length, since long SQL comes together, and one batch of it would leave other workers idle.
    by_length = sorted(range(len(items)), key=lambda index: -len(items[index]))
    count = math.ceil(len(items) / size)
    groups = [by_length[first::count] for first in range(count)]
    results: list[bytes | None] = [None] * len(items)
    doubtful = []
    for position, done in runner.run([[items[index] for index in group] for group in groups]):
        if done is None:
            doubtful += groups[position]
            continue
        for index, result in zip(groups[position], done, strict=True):
            results[index] = result
        advance(len(done))
    for index in doubtful:
        for _, done in runner.run([[items[index]]]):
            results[index] = done[0] if done else None
        advance(1)
    return results
