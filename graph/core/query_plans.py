"""A query as a tree of steps, kept with its node so that a walk can tell what cannot move a number.

Edges say which columns a model reads. A plan says what it does with them: which joins are outer, what is
grouped, which branch holds which constant. Steps and terms refer to each other by position.
"""

from enum import IntEnum
from functools import lru_cache

import msgspec
from msgspec import Struct

Constant = str | int | bool | None

UNKNOWN_PLACE = 0
"""Of a step and of a term that every plan has, and that stand for whatever could not be read."""


class _Packed(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Stored without field names, since a wide model has thousands."""


class TermKind(IntEnum):
    UNKNOWN = 0
    """Its inputs cannot all be named."""
    STORED = 1
    JOINED = 2
    """Its one input, as the step has it from one of several sides."""
    STACKED = 3
    """A union's column, with an input for each branch."""
    OUTER = 4
    """Its one input, read from an enclosing query."""
    LITERAL = 5
    SCALAR = 6
    """Settled by its inputs in the same row."""
    DERIVED = 7
    """Made in some other way from one row: with a subquery, say."""
    AGGREGATE = 8
    """One that repeated rows do not change, such as `max(x)`."""
    COUNTING = 9
    """Any other aggregate."""
    WINDOW = 10
    ROW_NUMBER = 11


class Term(_Packed, frozen=True):
    """A column or an expression. One that a step only passes on is the same term below and above it."""

    kind: TermKind
    step: int
    """The step that makes it."""
    inputs: tuple[int, ...] = ()
    value: Constant = None
    """A stored column's name, a joined term's side, or a literal."""
    subqueries: tuple["Subquery", ...] = ()
    encodes: tuple[int, ...] = ()
    """For a surrogate key: the terms that can be told from it."""


class Subquery(_Packed, frozen=True):
    step: int
    terms: tuple[int, ...]
    is_test: bool
    """Behind IN or EXISTS, where a repeated row changes nothing."""


class ConstantFilter(_Packed, frozen=True):
    """The term is one of the values, or with `negated` none of them. Null never passes."""

    term: int
    values: tuple[Constant, ...]
    negated: bool = False


class Joining(IntEnum):
    INNER = 0
    LEFT = 1
    TESTED = 2
    """SEMI or ANTI."""
    OUTER = 3
    """RIGHT or FULL."""


class Side(_Packed, frozen=True):
    """A FROM item or a union's branch."""

    step: int
    joining: Joining = Joining.INNER
    on: tuple[int, ...] = ()
    """The terms that its join reads."""
    key: tuple[int, ...] = ()
    """Terms of its own step that have one value among the matches of any row to its left."""
    filters: tuple[ConstantFilter, ...] = ()
    """What its join asks of its own step's terms."""
    padded: bool = False


class StepKind(IntEnum):
    UNKNOWN = 0
    TABLE = 1
    SELECT = 2
    UNION = 3
    COMPARED = 4
    """INTERSECT or EXCEPT."""
    GENERATED = 5
    """VALUES or a table function, whose arguments its join reads."""


class Step(_Packed, frozen=True):
    kind: StepKind
    table: int = 0
    """For TABLE: its place in `StoredPlan.tables`."""
    sides: tuple[Side, ...] = ()
    where: tuple[int, ...] = ()
    deciding: tuple[int, ...] = ()
    """The terms that decide its rows after any grouping."""
    filters: tuple[ConstantFilter, ...] = ()
    keys: tuple[tuple[int, ...], ...] = ()
    """Sets of terms that its own clauses make unique."""
    group: tuple[int, ...] | None = None
    """Empty for aggregates with no GROUP BY."""
    distinct: tuple[int, ...] | None = None
    """What DISTINCT or DISTINCT ON compares."""
    fixed: tuple[int, ...] = ()
    """Terms that have one value in all its rows."""
    equal: tuple[tuple[int, int], ...] = ()
    limited: bool = False
    """It has a LIMIT or an OFFSET."""
    picks: bool = False
    """A row's fate depends on other rows (DISTINCT ON, subtotals), so no later filter can come first."""
    multiplies: bool = False
    """It may give several rows for one that it reads."""


class Plan(_Packed, frozen=True):
    steps: tuple[Step, ...]
    terms: tuple[Term, ...]
    result: int
    columns: dict[str, int]


class StoredPlan(Struct, frozen=True, array_like=True, gc=False):
    """A plan, which stays encoded until a walk needs it."""

    tables: tuple[str, ...]
    """As the SQL names them in a `Write`; by key in a node."""
    encoded: bytes


class NodePlans(Struct, frozen=True, omit_defaults=True, gc=False):
    queries: tuple[StoredPlan, ...]
    keeps_rows: bool = False
    """It is not replaced whole by one query, so what is true of a query's rows need not be of the table's."""
    matched_on: tuple[str, ...] = ()
    """Where it keeps rows: the columns that decide which old rows a new one replaces."""


encode_plan = msgspec.msgpack.Encoder().encode
decode_plan = lru_cache(maxsize=2048)(msgspec.msgpack.Decoder(Plan).decode)
