"""A relation as one SELECT over a flat list of CTEs, with a line of Python for each of its lines."""

from collections.abc import Iterator
from typing import Any

from graph.core.sql_types import SUFFIXES_FUNCTION
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.sql.expressions import Bound, Expr, Ref, Slot, Text, expr_of, quoted, unknown
from ingest.readers.dataframes.sql.joins import Suffixes
from ingest.readers.dataframes.sql.relations import Relation

MOST_CTES = 1_000
"""For one written table."""


def render(relation: Relation) -> tuple[str, tuple[int, ...]]:
    steps = _in_order(relation)
    writer = _Writer(steps)
    lines: list[list[Any]] = []
    for step in steps:
        opening = (
            f"{'WITH ' if step is steps[0] else ''}{writer.names[step]} AS (" if step is not relation else ""
        )
        lines.append([opening, step.line])
        for text, line in writer.pieces(step.body):
            if line and line != lines[-1][1]:
                lines.append(["  ", line])
            lines[-1][0] += text
        lines[-1][0] += "" if step is relation else ")" if step is steps[-2] else "),"
    numbered = [(each, line) for text, line in lines if text.strip() for each in text.split("\n")]
    return "\n".join(text for text, _ in numbered), tuple(line for _, line in numbered)


def _parents(relation: Relation) -> list[Relation]:
    return [part for part in relation.body.walk() if isinstance(part, Relation)]


def _in_order(relation: Relation) -> list[Relation]:
    """Each after those that it reads."""
    done: dict[Relation, None] = {}
    pending = [relation]
    while pending:
        waiting = [each for each in _parents(pending[-1]) if each not in done]
        pending += waiting[:1]
        if not waiting:
            done[pending.pop()] = None
        if len(done) + len(pending) > MOST_CTES:
            raise NotUnderstood
    return list(done)


class _Writer:
    def __init__(self, steps: list[Relation]) -> None:
        self.names = {step: f"step_{number}" for number, step in enumerate(steps, 1)}
        self.joins = [part for step in steps for part in step.body.parts if isinstance(part, Suffixes)]
        self.needed: set[str] = set()
        """Names that are read, and that no step makes."""
        for step in reversed(steps):
            self.needed -= set(step.step.defines) if step.step else set()
            self.needed |= {part.name for part in step.body.walk() if isinstance(part, Ref)}

    def pieces(self, expr: Expr) -> Iterator[tuple[str, int]]:
        for part in expr.parts:
            if isinstance(part, Text):
                yield part.sql, part.line
            elif isinstance(part, Ref):
                yield f"{part.side}.{quoted(part.name)}".removeprefix("."), part.line
            elif isinstance(part, Slot):
                yield from self._slot(part)
            elif isinstance(part, Suffixes):
                yield self._suffixes(part), 0
            elif isinstance(part, Bound):
                yield from self.pieces(unknown("a column of another frame is used here"))
            else:
                yield self.names[part], 0

    def _keys(self, clause: str, keys: tuple[Expr, ...] | None) -> Iterator[tuple[str, int]]:
        for index, key in enumerate(keys or ()):
            yield ", " if index else clause, 0
            yield from self.pieces(key)

    def _slot(self, slot: Slot) -> Iterator[tuple[str, int]]:
        if slot.kind == "order":
            yield from self._keys(" ORDER BY ", slot.order)
        elif slot.kind != "agg":
            yield " OVER (", slot.line
            yield from self._keys("PARTITION BY ", slot.partition)
            if slot.kind == "over":
                yield from self._keys(" ORDER BY ", slot.order)
            yield f" {slot.frame})" if slot.frame and slot.kind == "over" else ")", 0

    def _suffixes(self, join: Suffixes) -> str:
        """A later `amount_x` shows that both sides have `amount`, unless another join could have made it."""
        ends = [end for end in (join.left, join.right) if end and self.joins.count(join) == 1]
        both = sorted({name.removesuffix(end) for name in self.needed for end in ends if name.endswith(end)})
        arguments = (expr_of(each).parts[0].sql for each in (join.left, join.right, *both))
        return f"{SUFFIXES_FUNCTION}({', '.join(arguments)})"
