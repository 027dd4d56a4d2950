"""What the local pool and the Celery workers have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from graph.core.chunks import chunks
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
    groups = list(chunks(range(len(items)), size))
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
