"""The parts of a FROM clause: what is read, and how it is joined."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from graph.sql.bind.scope import Source
from graph.sql.meaning.rowsets import Rowset
from graph.sql.meaning.values import Joined, Value

if TYPE_CHECKING:
    from graph.sql.meaning.selects import Select


class FromItem:
    """One item of a FROM clause."""

    def __init__(self, select: Select, source: Source, rowset: Rowset, alone: bool) -> None:
        self.select = select
        self.source = source
        self.rowset = rowset
        self.alone = alone
        self.repeat = sum(not each.rowset.tables.isdisjoint(rowset.tables) for each in select.readings)
        """How many earlier items read the same table, which is all that tells a self-join's sides apart."""
        self.lateral = False
        self.padded_by: Link | None = None
        """The outer join that fills its columns with nulls where it has no row."""
        self._seen: dict[Value, Value] = {}

    def see(self, inner: Value) -> Value:
        """One of its rowset's values, as the SELECT has it."""
        if self.alone:
            return inner
        if inner not in self._seen:
            self._seen[inner] = Joined(inner, self)
        return self._seen[inner]

    def get(self, name: str) -> Value | None:
        inner = self.rowset.get(name)
        return inner and self.see(inner)


class Condition(NamedTuple):
    """One term of an AND."""

    tree: exp.Expr
    value: Value


class JoinKind(Enum):
    INNER = auto()
    LEFT = auto()
    RIGHT = auto()
    FULL = auto()
    SEMI = auto()
    ANTI = auto()


@dataclass(eq=False)
class Link:
    """A join. A comma, a lateral view and an UPDATE's FROM are inner joins with no condition."""

    kind: JoinKind
    left: list[FromItem]
    right: list[FromItem]
    tree: exp.Expr | None = None
    conditions: list[Condition] = field(default_factory=list)
    shared: list[tuple[Value, Value]] = field(default_factory=list)
    """The pairs that USING or NATURAL compares."""

    @property
    def picks_one(self) -> bool:
        """ASOF, POSITIONAL and ClickHouse's ANY find at most one row, whatever the keys."""
        words = (self.tree.text("method").upper(), self.tree.text("kind").upper()) if self.tree else ()
        return not {"ASOF", "POSITIONAL", "ANY"}.isdisjoint(words)


def kind_of(join: exp.Join) -> JoinKind:
    if join.kind in ("SEMI", "ANTI"):
        return JoinKind[join.kind]
    if join.side in ("LEFT", "RIGHT", "FULL"):
        return JoinKind[join.side]
    if join.method == "POSITIONAL" or join.kind == "OUTER":
        return JoinKind.FULL
    is_outer_apply = isinstance(join.this, exp.Lateral) and join.this.args.get("cross_apply") is False
    return JoinKind.LEFT if is_outer_apply else JoinKind.INNER
