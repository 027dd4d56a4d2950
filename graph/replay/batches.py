"""Many small queries sent as one, so that a long path stays within the budget."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlglot import exp

from graph.compose.steps import Composition
from graph.probes.asking import Cell
from graph.replay.pipeline import Side
from graph.replay.replayer import Replayer
from graph.replay.worlds import World

_MOST_SELECTS = 60
_MOST_RETRIES = 20


class Question(NamedTuple):
    node: str
    select: Callable[[Side, Composition], exp.Select]
    """Its first `labels` outputs are read as text, and the others as numbers."""
    labels: int = 0
    rows: int = 1
    """At most."""


class Rows(NamedTuple):
    rows: list[list[Cell]]
    sql: str
    error: str


def ask_all(replayer: Replayer, world: World, questions: Sequence[Question], purpose: str) -> list[Rows]:
    """A question that fails costs the others nothing but queries."""
    batches: list[list[Question]] = []
    for question in questions:
        last = batches[-1] if batches else []
        rows = question.rows + sum(each.rows for each in last)
        if not last or rows > replayer.asker.limits.rows or len(last) == _MOST_SELECTS:
            batches.append([])
        batches[-1].append(question)
    until = replayer.asker.sent + len(batches) + _MOST_RETRIES
    return [each for batch in batches for each in _asked(replayer, world, batch, purpose, until)]


def _asked(replayer: Replayer, world: World, batch: list[Question], purpose: str, until: int) -> list[Rows]:
    """A batch that fails is split, until so many queries have been sent."""
    composition = replayer.composition()
    side = replayer.pipeline.side(composition, world)
    selects = [each.select(side, composition) for each in batch]
    widths = [len(select.expressions) for select in selects]
    labels = max(each.labels for each in batch)
    numbers = max(width - each.labels for width, each in zip(widths, batch, strict=True))
    for place, (question, select) in enumerate(zip(batch, selects, strict=True)):
        own = select.expressions
        outputs = [
            exp.Literal.number(place),
            *_padded(own[: question.labels], labels, "varchar"),
            *_padded(own[question.labels :], numbers, "double"),
        ]
        select.set("expressions", [exp.alias_(each, f"walkback_{n}") for n, each in enumerate(outputs)])
    query = exp.union(*selects, distinct=False, copy=False) if len(selects) > 1 else selects[0]
    answer = replayer.send(composition, query, purpose, batch[0].node if len(batch) == 1 else "")
    error = answer.error or ("It has too many rows." if answer.truncated else "")
    asker, half = replayer.asker, len(batch) // 2
    # Halves of a query that ran out of time would each be waited for again.
    is_slow = bool(asker.asked) and asker.asked[-1].seconds >= asker.limits.seconds
    if (
        error
        and half
        and not is_slow
        and asker.sent < min(until, asker.limits.queries)
        and not asker.unreachable
    ):
        return [
            e for part in (batch[:half], batch[half:]) for e in _asked(replayer, world, part, purpose, until)
        ]
    found = [Rows([], answer.sql, error) for _ in batch]
    for asked, *cells in [] if error else answer.rows:
        at = int(asked or 0)
        own_labels = batch[at].labels
        found[at].rows.append([*cells[:own_labels], *cells[labels : labels + widths[at] - own_labels]])
    return found


def _padded(values: list[exp.Expr], width: int, kind: str) -> list[exp.Expr]:
    return [exp.cast(each, kind) for each in (*values, *(exp.null() for _ in range(width - len(values))))]
