"""A relation as one SELECT over a flat list of CTEs, with a line of Python for each of its lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from graph.core.sql_types import OPTIONAL_FUNCTION, SUFFIXES_FUNCTION
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.sql.expressions import (
    Bound,
    Expr,
    Ref,
    Slot,
    Text,
    expr_of,
    listed,
    quoted,
    sql,
    unknown,
)
from ingest.readers.dataframes.sql.joins import Suffixes
from ingest.readers.dataframes.sql.relations import Relation

MOST_CTES = 1_000
"""For one written table."""


def render(relation: Relation) -> tuple[str, tuple[int, ...]]:
    bodies = _spelled_out(_in_order(relation, {}))
    steps = _in_order(relation, bodies)
    bodies |= _with_idle_reads(steps, bodies)
    writer = _Writer(steps)
    lines: list[list[Any]] = []
    for step in steps:
        opening = (
            f"{'WITH ' if step is steps[0] else ''}{writer.names[step]} AS (" if step is not relation else ""
        )
        lines.append([opening, step.line])
        for text, line in writer.pieces(bodies.get(step, step.body)):
            if line and line != lines[-1][1]:
                lines.append(["  ", line])
            lines[-1][0] += text
        lines[-1][0] += "" if step is relation else ")" if step is steps[-2] else "),"
    numbered = [(each, line) for text, line in lines if text.strip() for each in text.split("\n")]
    return "\n".join(text for text, _ in numbered), tuple(line for _, line in numbered)


def _parents(body: Expr) -> list[Relation]:
    return [part for part in body.walk() if isinstance(part, Relation)]


def _spelled_out(steps: list[Relation]) -> dict[Relation, Expr]:
    """Other bodies for the steps that change every column, which name those that later steps read."""
    read: defaultdict[Relation, set[str]] = defaultdict(set)
    bodies = {}
    for each in reversed(steps):
        step, parts = each.step, each.body.parts
        if step and step.spelled_out and read[each]:
            active().line = step.line
            bodies[each] = step.spelled_out(read[each]).body
        refs = [
            part for part in each.body.walk() if isinstance(part, Ref) and part.origin != OPTIONAL_FUNCTION
        ]
        for source, after in pairwise(parts):
            if isinstance(source, Relation) and (alias := re.match(r" AS (\w)\b", getattr(after, "sql", ""))):
                read[source] |= {ref.name for ref in refs if ref.side == alias[1]}
                if step and alias[1] == "t":
                    read[source] |= read[each] - set(step.defines)
                    read[source] |= {name for expr in step.defines.values() if (name := expr.name)}
    return bodies


def _with_idle_reads(steps: list[Relation], bodies: dict[Relation, Expr]) -> dict[Relation, Expr]:
    """Other bodies for the steps of which the code reads a column that nothing written is made from."""
    named = {part.name for each in steps for part in each.body.walk() if isinstance(part, Ref)}
    form = 'SELECT * EXCLUDE ("_needed") FROM (SELECT *, [{0}] AS "_needed" FROM ({1}) AS t) AS t'
    found = {}
    for each in steps:
        reads = active().asked.get(each, {})
        if idle := [Expr((Ref(name, line),)) for name, line in reads.items() if name not in named]:
            active().line = each.line
            found[each] = sql(form, listed(idle), bodies.get(each, each.body))
    return found


def _in_order(relation: Relation, bodies: dict[Relation, Expr]) -> list[Relation]:
    """Each after those that it reads."""
    done: dict[Relation, None] = {}
    pending = [relation]
    while pending:
        waiting = [each for each in _parents(bodies.get(pending[-1], pending[-1].body)) if each not in done]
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
