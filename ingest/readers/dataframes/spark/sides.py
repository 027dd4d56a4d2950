"""After a join, Spark still knows which side `right.amount` or `col("r.amount")` is from.

A relation knows only names, so the join is made again with that column copied under a name of its own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.sql.expressions import Expr, Ref, ref
from ingest.readers.dataframes.sql.joins import descends, join
from ingest.readers.dataframes.sql.relations import Relation

SparkFrame = Any
"""That of `frames`, which imports this module."""
SIDES = ("l", "r")


@dataclass(frozen=True, eq=False)
class Joined:
    frames: tuple[SparkFrame, ...]
    how: str
    keys: tuple[str, ...]
    condition: Expr | None
    """Its columns are on their sides."""
    suffixes: tuple[str, str]
    line: int
    relation: Any = None

    def made(self, **changes: Any) -> Joined:
        new, run = replace(self, **changes), active()
        left, right = (each.relation for each in new.frames)
        now, run.line = run.line, self.line
        try:
            pairs = [(key, key) for key in new.keys]
            return replace(new, relation=join(left, right, new.how, pairs, new.condition, new.suffixes))
        finally:
            run.line = now

    def side_of(self, origin: Relation | None) -> int | None:
        return side_of([each.relation for each in self.frames], origin)

    def seeing(self, frame: SparkFrame, exprs: Sequence[Expr]) -> tuple[SparkFrame, list[Expr], list[str]]:
        refs = [part for each in exprs for part in each.walk() if isinstance(part, Ref) and part.side == "t"]
        wanted = {(part.name, part.origin): part for part in refs if self._needs_copy(frame, part)}
        taken = _copies_in(frame)
        names = {key: f"{key[0]}__{taken + place}" for place, key in enumerate(wanted, 1)}

        def renamed(part: Any) -> Any:
            name = isinstance(part, Ref) and part.side == "t" and names.get((part.name, part.origin))
            return replace(part, name=name, origin=None) if name else part

        seen = _with_copies(frame, {names[key]: part for key, part in wanted.items()})
        return seen, [each.mapped(renamed) for each in exprs], list(names.values())

    def _needs_copy(self, frame: SparkFrame, part: Ref) -> bool:
        *later, first = frame.relation.ancestry()
        side = self.side_of(part.origin)
        is_lost = any(
            each.step and (not each.step.keeps("") or part.name in each.step.defines) for each in later
        )
        if first is not self.relation or side is None or is_lost:
            return False
        own, other = self.frames[side], self.frames[1 - side]
        return other.relation.may_have(part.name) or bool(own.joined and own.joined._needs_copy(own, part))

    def without(self, relation: Relation, part: Ref) -> Relation:
        """`drop` takes a name from both sides, and a frame's own column from only its side."""
        name, twin, side = part.name, part.name + self.suffixes[1], self.side_of(part.origin)
        on_both = len({each.side for each in self._condition_reads() if each.name == name}) == 2
        if name in self.keys or not (on_both or twin in relation.columns or side is not None):
            return relation.drop([name])
        if side is None:
            return relation.drop([name, twin])
        if not self.frames[1 - side].relation.may_have(name):
            return relation.drop([name])
        return relation.drop([twin]) if side else relation.drop([name]).rename({twin: name})

    def _condition_reads(self) -> list[Ref]:
        return [each for each in self.condition.walk() if isinstance(each, Ref)] if self.condition else []

    def keeping(
        self, frame: SparkFrame, starred: Sequence[Relation], items: Mapping[str, Expr], extra: list[str]
    ) -> tuple[SparkFrame, list[str]]:
        """For `select(left["*"], ...)`: the other side brings only what is read of it."""
        sides = {self.side_of(each) for each in starred}
        *later, first = frame.relation.ancestry()
        if len(sides) > 1 or (side := sides.pop()) is None or first is not self.relation:
            return frame, extra
        own, other = self.frames[side], self.frames[1 - side]
        steps = [each.step for each in later if each.step]
        exprs = [*items.values(), *(step.condition for step in steps if step.condition)]
        read = {
            name for each in (*exprs, *(e for s in steps for e in s.defines.values())) for name in each.reads
        }
        theirs = [name for name in sorted(read) if other.relation.may_have(name)]
        theirs = [
            name for name in theirs if name in other.relation.columns or name not in own.relation.columns
        ]
        if any(name not in other.relation.columns and own.relation.may_have(name) for name in theirs):
            raise NotUnderstood
        keys = {
            each.name: f"{each.name}__key" for each in self._condition_reads() if each.side != SIDES[side]
        }
        kept = {name: ref(name) for name in (*self.keys, *theirs)} | {
            new: ref(old) for old, new in keys.items()
        }

        def renamed(part: Any) -> Any:
            is_theirs = isinstance(part, Ref) and part.side == SIDES[1 - side]
            return replace(part, name=keys[part.name]) if is_theirs else part

        gone = [name for name in kept if name not in self.keys and name not in items]
        if own.joined:
            passed = {name: ref(name) for name in read if name in own.relation.columns}
            own, dropped = own.joined.keeping(own, starred, passed, [])
            gone += dropped
        frames = (own, type(other)(other.relation.select(kept)))
        new = self.made(
            frames=frames[::-1] if side else frames,
            condition=self.condition and self.condition.mapped(renamed),
        )
        return _on(frame, new), list(dict.fromkeys([*extra, *gone]))


def side_of(relations: Sequence[Relation], origin: Relation | None) -> int | None:
    found = [place for place, each in enumerate(relations) if each is origin]
    found = found or [place for place, each in enumerate(relations) if origin and descends(each, origin)]
    return found[0] if len(found) == 1 else None


def _copies_in(frame: SparkFrame) -> int:
    own = sum("__" in name for name in frame.relation.columns)
    return own + sum(map(_copies_in, frame.joined.frames if frame.joined else ()))


def _with_copies(frame: SparkFrame, copies: Mapping[str, Ref]) -> SparkFrame:
    joined = frame.joined
    inner = {name: part for name, part in copies.items() if joined and joined._needs_copy(frame, part)}
    if joined and inner:
        frames = tuple(
            _with_copies(
                each, {name: part for name, part in inner.items() if joined.side_of(part.origin) == side}
            )
            for side, each in enumerate(joined.frames)
        )
        frame = _on(frame, joined.made(frames=frames))
    own = {name: Expr((part,)) for name, part in copies.items() if name not in inner}
    return frame.having(frame.relation.assign(own))


def _on(frame: SparkFrame, joined: Joined) -> SparkFrame:
    """The frame, with all that was done to it since its join done to this one."""
    relation = joined.relation
    for each in reversed(list(frame.relation.ancestry())):
        relation = each.step.again(relation) if each.step else relation
    return frame.having(relation, joined=joined)
