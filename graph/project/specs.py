"""A node as derived from the facts. It is recomputable, and never edited."""

import re

from graph.core.dependents import Dependent
from graph.core.facts import DeclaredCheck, DeclaredEdge, Formula, Layer, Origin, Placement
from graph.core.gap_causes import GapCause
from graph.core.materialization import Materialization, materialization_in
from graph.core.names import Kind
from graph.core.query_plans import NodePlans
from graph.core.sql_types import ANY, Hazard, Repeats, Role, Shape, Value

_PLAIN_NAME = re.compile(r"""[^\W\d][\w$]*|"[^"]+"|`[^`]+`|\[[^\]]+\]""")


class ColumnSpec(Value, frozen=True):
    name: str
    type: str = ""
    not_null: bool = False
    description: str = ""
    tags: tuple[str, ...] = ()
    masks: tuple[str, ...] = ()
    gap: str = ""
    counts: tuple[tuple[str, str], ...] = ()
    """Inputs, as node key and column, that it only counts."""
    repeats: Repeats = Repeats.COUNTED
    logic: str = ""
    """Changes when the way that it is computed does."""
    guessed: bool = False
    """Known only because something reads it."""


class EdgeSpec(Value, frozen=True):
    """Either column may be ROWS or ANY. From ANY to ANY, COPIED passes each column on by name."""

    source: str
    source_column: str
    target: str
    target_column: str
    role: Role
    origin: Origin = Origin.PARSED
    statement: str = ""
    lines: tuple[int, ...] = ()
    ambiguous: bool = False
    skips: tuple[str, ...] = ()
    """For an edge from ANY: the columns that it does not carry."""
    sign: int = 1
    """More of the source means more (1) or less (-1) of the target; 0 where it may be either."""


def passes_by_name(edge: EdgeSpec) -> bool:
    return edge.source_column == edge.target_column == ANY and edge.role == Role.COPIED


class HazardSpec(Value, frozen=True):
    hazard: Hazard
    statement: str
    source: str = ""
    """The key of the node that the hazard rests on."""


class CodeRef(Value, frozen=True):
    id: str
    name: str
    source: str
    called: bool
    """A function that the SQL calls, as opposed to code that makes the whole node."""


class StatementRef(Value, frozen=True):
    id: str
    source: str
    out_of_date: bool = False
    file: str = ""
    line: int = 1
    emitted: bool = False
    rendered: bool = False


class Ran(Value, frozen=True):
    """SQL that a run reported, for a node that written SQL defines."""

    statement: str
    source: str
    logic: tuple[tuple[str, str], ...]
    """By column, and for ROWS."""


class Refusal(Value, frozen=True):
    """Why the database would refuse a statement, if the known columns are right."""

    message: str
    statement: str
    line: int


class BlindSpot(Value, frozen=True):
    message: str
    file: str = ""
    line: int = 1
    may_read: str = ""
    """Where it hides an input that has no edge: the last part of that table's name, or ANY."""
    cause: GapCause = GapCause.NOT_FOLLOWED
    tables: tuple[str, ...] = ()
    """For MISSING_COLUMNS: the keys of the tables whose columns would close it."""

    def __str__(self) -> str:
        return f"{self.message} ({self.file}, line {self.line})" if self.file else self.message


class NodeSpec(Value, frozen=True, kw_only=True):
    key: str
    """Stable: a table's fullest name, or a tile's id. Edges point at keys."""
    ref: str
    kind: Kind
    title: str
    context: str = ""
    names: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    revision: str = ""
    built_in: str = ""
    sources: tuple[str, ...] = ()
    defined: bool = False
    """False for a name that is only ever read."""
    is_model: bool = False
    traced: bool = False
    layer: Layer | None = None
    description: str = ""
    owners: tuple[str, ...] = ()
    tier: int | None = None
    tags: tuple[str, ...] = ()
    protects: tuple[str, ...] = ()
    masking: tuple[DeclaredEdge, ...] = ()
    """The declared edges into it that mask a tag, with the source's key."""
    url: str = ""
    addresses: tuple[str, ...] = ()
    formulas: tuple[Formula, ...] = ()
    unread: tuple[str, ...] = ()
    approximate: bool = False
    period_column: str = ""
    spelled_name: tuple[str, ...] = ()
    spelled_columns: tuple[str, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()
    columns: tuple[ColumnSpec, ...] = ()
    complete: bool = False
    lacks: tuple[str, ...] = ()
    """While a change is tried on columns that are not all known: the names that it takes away."""
    keys: tuple[tuple[str, ...], ...] = ()
    holds: str = ""
    could_corrupt: tuple[str, ...] = ()
    fresh_within_seconds: int | None = None
    statements: tuple[StatementRef, ...] = ()
    ran: tuple[Ran, ...] = ()
    reads: tuple[tuple[str, str], ...] = ()
    """Each table that its statements may look up, as they spell it and by key."""
    idle_readers: tuple[str, ...] = ()
    """Nodes that name it, yet have no edge from it: in a CTE that nothing uses, say."""
    packs_rows: bool = False
    """Its SQL may make a JSON document of a whole row."""
    errors: tuple[Refusal, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    unanalysed: tuple[BlindSpot, ...] = ()
    """Where its hazards or its grain are missing. It counts as traced all the same."""
    out_of_date: str = ""
    hazards: tuple[HazardSpec, ...] = ()
    row_logic: str = ""
    plans: NodePlans | None = None
    checks: tuple[DeclaredCheck, ...] = ()
    dependents: tuple[Dependent, ...] = ()
    code: tuple[CodeRef, ...] = ()
    seed: str = ""
    """For a dbt seed: the id of its `Seed`."""
    shape: Shape | None = None
    metric: str = ""
    """For a tile: the key of the metric hop derived from its SQL."""
    tile: str = ""
    """For such a metric hop: its tile's key."""
    placements: tuple[Placement, ...] = ()
    """A dashboard's tiles, or a tile's places."""

    @property
    def acts_on_reading(self) -> bool:
        return self.kind in (Kind.TILE, Kind.METRIC, Kind.VIEW)

    @property
    def materialization(self) -> Materialization | None:
        return materialization_in(self.properties)

    @property
    def unique_key(self) -> tuple[str, ...]:
        """An incremental model's or a snapshot's. Empty where any part of it is an expression."""
        parts = [part.strip() for part in dict(self.properties).get("unique_key", "").split(",")]
        return tuple(map(_column_name, parts)) if all(map(_PLAIN_NAME.fullmatch, parts)) else ()

    @property
    def validity(self) -> tuple[str, str] | None:
        """The columns that say from and until when a snapshot's row holds."""
        said = dict(self.properties)
        start, end = (_column_name(said.get(name, name)) for name in ("dbt_valid_from", "dbt_valid_to"))
        is_snapshot = self.materialization is Materialization.SNAPSHOT
        return (start, end) if is_snapshot and self.may_have(start) and self.may_have(end) else None

    @property
    def views(self) -> int | None:
        """How often it was recently used, where its tool says."""
        count = dict(self.properties).get("views", "")
        return int(count) if count.isdecimal() else None

    def is_rendered(self, file: str) -> bool:
        return any(each.rendered for each in self.statements if each.file == file)

    def column(self, name: str) -> ColumnSpec | None:
        return next((column for column in self.columns if column.name == name), None)

    def may_have(self, column: str) -> bool:
        return not self.complete or self.column(column) is not None


def _column_name(written: str) -> str:
    return written.strip('"`[]').lower()
