"""A definition is a set of clauses over stored tables. No alias, CTE or model boundary is left in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sqlglot import exp

PLACE = "place"
"""In an expression's `meta`: where it is written."""
WRITTEN = "written"
"""In a subquery's `meta`: its SQL before it was inlined."""
IN_SUBQUERY = "__sub"
"""Ends the id of a table that a subquery reads."""
_MARK = "@"


class Kind(StrEnum):
    TABLE = "table"
    CONDITION = "condition"
    OUTER = "outer"
    """The right side of a left join. This and the kinds below are scopes, which hold other clauses."""
    GROUP = "group"
    WINDOW = "window"
    UNION = "union"
    BRANCH = "branch"


class Place(NamedTuple):
    node: str
    lines: tuple[int, ...] = ()


class Unsupported(Exception):
    def __init__(self, node: str, what: str) -> None:
        super().__init__(what)
        self.node, self.what = node, what


class Joined(NamedTuple):
    """What follows a JOIN."""

    tables: tuple[str, ...]
    """The ids of those that it is made from."""
    model: str
    """Its key; empty for a table, or for a CTE that reads no model."""


@dataclass(eq=False)
class Clause:
    kind: Kind
    id: str
    """Made from its table's name, so that it is the same in another definition. A condition has none."""
    path: tuple[str, ...]
    """The scopes around it, the outermost first."""
    place: Place
    terms: list[exp.Expr] = field(default_factory=list)
    """The table; the condition; a left join's conditions; a group's keys."""
    joined: tuple[Joined, ...] = ()
    """Those that it is written within, the outermost first."""

    @property
    def is_scope(self) -> bool:
        return self.kind not in (Kind.TABLE, Kind.CONDITION)


@dataclass
class Definition:
    clauses: list[Clause]
    measure: exp.Expr
    date: exp.Expr | None

    @property
    def tables(self) -> list[Clause]:
        return [each for each in self.clauses if each.kind is Kind.TABLE]

    def expressions(self) -> Iterator[exp.Expr]:
        yield from filter(None, (self.measure, self.date))
        yield from (term for each in self.clauses if each.kind is not Kind.TABLE for term in each.terms)


def computed_in(scope: str, *values: exp.Expr) -> exp.Expr:
    """Marks a value that only its scope can give, such as a group's sum. A union has one for each branch."""
    return exp.Anonymous(this=_MARK + scope, expressions=list(values))


def scope_of(node: exp.Expr) -> str:
    is_marked = isinstance(node, exp.Anonymous) and node.name.startswith(_MARK)
    return node.name.removeprefix(_MARK) if is_marked else ""


def references(value: exp.Expr) -> set[str]:
    """The ids of the tables and scopes that it reads."""
    found = {each.table if isinstance(each, exp.Column) else scope_of(each) for each in value.walk()}
    return {each for each in found if each and IN_SUBQUERY not in each}


def place_of(node: exp.Expr) -> Place | None:
    holder: exp.Expr | None = node
    while holder is not None and not holder.meta_get(PLACE):
        holder = holder.parent
    return holder.meta[PLACE] if holder is not None else None
