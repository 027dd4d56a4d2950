"""What SQL analysis takes and gives.

Table names are spelled as `graph.core.names` says, and qualified as far as the SQL and its defaults
qualify them. Column names are lower case. Lines count from 1 within `Sql.text`.
"""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from graph.core.names import compose_names
from graph.core.query_plans import StoredPlan

ROWS = ""
"""In place of a column: the table's rows."""

ANY = "*"
"""In place of a column: those that cannot be named, as in a star over an unknown table."""

UNKNOWN_FUNCTION = "walkback_unknown"
"""Stands in for templated text that could not be rendered: `walkback_unknown('why', col, ...)`.

In an expression it leaves a gap in that column. As a select item with no alias it stands for any
number of columns, and after FROM or JOIN for a table that cannot be named.
"""


SUFFIXES_FUNCTION = "walkback_suffixes"
"""In SQL lowered from a dataframe's join: `SELECT l.*, walkback_suffixes('_x', '_y', 'name', ...), r.*`.

A column that both sides have gets its side's suffix. The further names are known to be in both.
"""


OPTIONAL_FUNCTION = "walkback_if_present"
"""`walkback_if_present(col)` is that column, or null if there is none, as where pandas sets some rows."""


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    """Immutable, hashable and quick to encode, for the cache and for workers."""


class Defaults(Value, frozen=True):
    """What an unqualified name is completed with."""

    database: str = ""
    schemas: tuple[str, ...] = ()
    """The search path: a table is read from the first schema that has it, and made in the first."""


class Function(Value, frozen=True):
    """A SQL function or macro, as its CREATE statement."""

    name: str
    text: str
    dialect: str = ""
    defaults: Defaults = Defaults()


class Sql(Value, frozen=True):
    text: str
    dialect: str = ""
    """A sqlglot dialect; empty for generic SQL."""
    defaults: Defaults = Defaults()
    target: str = ""
    """The name of a bare SELECT's result, used as it is. Without one, a bare SELECT writes nothing."""
    functions: tuple[Function, ...] = ()
    """Those that it calls and that are defined outside `text`. A later one replaces its namesake."""
    python_lines: tuple[int, ...] = ()
    """For SQL lowered from Python: the Python's line for each line of `text`. Results give these lines."""

    def __post_init__(self) -> None:
        compose_names(self)


class ColumnDef(Value, frozen=True):
    name: str
    type: str = ""
    not_null: bool = False
    nonadditive: str = ""
    """What it is, if adding it up or averaging it misleads: "an average", "a distinct count", "a ratio"."""


class PartialKey(Value, frozen=True):
    """Columns that are unique only among the rows that pass a condition."""

    columns: tuple[str, ...]
    where: str


class ForeignKey(Value, frozen=True):
    """A tested claim that each value of `column`, nulls aside, is in another table."""

    column: str
    refers_to: str
    """`table.column`, with only the last part of the table's name."""


class TableSchema(Value, frozen=True):
    columns: tuple[ColumnDef, ...] = ()
    complete: bool = True
    """False where the table may have further columns."""
    keys: tuple[tuple[str, ...], ...] = ()
    partial_keys: tuple[PartialKey, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()


Catalog = Mapping[str, TableSchema]
"""Known tables, under the exact names that `Outline.needs` lists."""


class Role(StrEnum):
    # To a column's values.
    COPIED = "copied"
    RENAMED = "renamed"
    COMPUTED = "computed"
    AGGREGATED = "aggregated"
    # From a column to a table's rows.
    FILTER = "filter"
    JOIN = "join"
    GROUP = "group"
    ORDER = "order"
    DISTINCT = "distinct"
    # From rows to rows.
    ROWS = "rows"
    # The table is read, but how is not known.
    UNKNOWN = "unknown"


class Input(Value, frozen=True):
    """One thing that a column's values, or a table's rows, depend on."""

    table: str
    column: str
    """A column, ROWS or ANY. `count(*)` has the ROWS of each table counted, as AGGREGATED."""
    role: Role
    lines: tuple[int, ...] = ()
    """Every line on the way from this input to the output, through CTEs and temp tables."""
    ambiguous: bool = False
    """One of several tables that the name may belong to; each is listed."""
    skips: tuple[str, ...] = ()
    """For ANY: the columns that the star leaves out."""
    implied: bool = False
    """It can change the result though no clause says so: plain DISTINCT, UNION, an unnested array."""


class Repeats(StrEnum):
    """What becomes of a column, and of its table's rows, when rows of an input are repeated."""

    COUNTED = "counted"
    """Its values, or which rows there are, may change."""
    PASSED = "passed"
    """Its rows are repeated in turn, and that is all."""
    IGNORED = "ignored"


class Output(Value, frozen=True):
    name: str
    """ANY for a star that could not be expanded: its COPIED inputs pass columns on by name."""
    inputs: tuple[Input, ...] = ()
    type: str = ""
    not_null: bool = False
    lines: tuple[int, ...] = ()
    gap: str = ""
    """Why the inputs may be incomplete. The tables in reach are then inputs too, as ANY and UNKNOWN."""
    nonadditive: str = ""
    raised_by: tuple[tuple[str, str], ...] = ()
    """Inputs, as table and column, of which more (greater values, or more rows) surely means more of this."""
    lowered_by: tuple[tuple[str, str], ...] = ()
    """Those of which more means less. The rest may move it either way."""
    counts: tuple[tuple[str, str], ...] = ()
    """Inputs that reach it only through a count, so none of their values can be read from it."""
    repeats: Repeats = Repeats.COUNTED
    logic: str = ""
    """A digest of how it is computed, blind to layout, comments, aliases, CTE names and other columns."""


class Problem(Value, frozen=True):
    line: int
    message: str
    raises: bool = False
    """The database would refuse the SQL, if the catalog is right."""
    hides_tables: bool = False
    """Something is read here that cannot be named."""


class HazardVariant(StrEnum):
    """Which of a rule's cases fired, for the rules whose cases take different queries to confirm."""

    NONE = ""
    PLAIN_FILTER = "plain-filter"
    FILTER_DROPS_NULLS = "filter-drops-nulls"
    FILTER_DROPS_NEW_LABELS = "filter-drops-new-labels"
    FILTER_UNDOES_OUTER_JOIN = "filter-undoes-outer-join"
    CAST_ROUNDS = "cast-rounds"
    CAST_TO_SMALL_FLOAT = "cast-to-small-float"
    CAST_CUTS_TEXT = "cast-cuts-text"
    CAST_OVERFLOWS = "cast-overflows"
    CAST_GIVES_NULL = "cast-gives-null"
    CAST_GIVES_ZERO = "cast-gives-zero"
    JOIN_ON_FAILED_KEY = "join-on-failed-key"
    """Raised by a walk when a uniqueness check fails. Its line is any line of the join."""


class Clue(StrEnum):
    """What makes a hazard more, or less, likely to be a real bug. `graph.walk.likelihood` weighs them."""

    PART_OF_KEY = "part-of-key"
    OTHER_KEY = "other-key"
    """A key is known, and these columns are neither it nor a part of it."""
    KEY_CONDITION_MISSING = "key-condition-missing"
    LOOSE_CONDITION = "loose-condition"
    """The join's condition has an OR, or never names the joined table."""
    BY_LABEL = "by-label"
    """It matches or groups on a name, an email or the like."""
    OWN_ID = "own-id"
    """By its name, the column is the joined table's own id."""
    INFLATES_TOTAL = "inflates-total"
    SEVERAL_COLUMNS = "several-columns"
    TESTED_RELATIONSHIP = "tested-relationship"
    MAKES_NULLS = "makes-nulls"
    """The SQL itself makes the nulls, as an outer join does."""
    FIXED_DATE = "fixed-date"
    KEEPS_TIES = "keeps-ties"
    BY_MEASURE = "by-measure"
    """An amount is among the columns that are meant to identify a row."""


class Hazard(Value, frozen=True):
    """A place in the SQL where data can go wrong with no error."""

    rule: str
    line: int
    message: str
    columns: tuple[str, ...] = ()
    """The output columns whose values it can corrupt. Empty where it acts on the rows, and so on all."""
    quiet: bool = False
    """True, but so ordinary that it is folded away by default."""
    table: str = ""
    key: tuple[str, ...] = ()
    """Where it rests on one table that is read: that table, and the columns of it that matter."""
    id: str = ""
    """Tells it from the statement's other hazards, however `message` is worded."""
    variant: HazardVariant = HazardVariant.NONE
    lines: tuple[int, ...] = ()
    """Every line on which it occurs. `line` is the first."""
    about: tuple[str, ...] = ()
    """What a probe looks for on those lines: expressions as `quoted` spells them, or a joined name."""
    unchecked_ending: str = ""
    """The end of `message` that is true only while no check covers `key`."""
    clues: tuple[Clue, ...] = ()


class Action(StrEnum):
    DEFINE = "define"
    """Columns only: CREATE TABLE with no query, or an ALTER of a table made elsewhere."""
    CREATE = "create"
    """All of the table's contents: CREATE ... AS, a view, SELECT INTO, a clone or a bare SELECT."""
    MODIFY = "modify"
    """INSERT, UPDATE, MERGE, DELETE or COPY into a table made elsewhere."""


class Shape(Value, frozen=True):
    """A query's metric definition, as SQL text."""

    aggregates: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    grain: tuple[str, ...] = ()


class Write(Value, frozen=True):
    """All that a script does to one lasting table."""

    table: str
    action: Action
    columns: tuple[Output, ...] = ()
    """In the table's order for DEFINE and CREATE; the columns written for MODIFY."""
    rows: tuple[Input, ...] = ()
    """The columns that decide the rows, and the ROWS of every table read."""
    view: bool = False
    """Evaluated on reading, so not true of a materialized view."""
    keys: tuple[tuple[str, ...], ...] = ()
    """Sets of columns that are unique, declared or inferred, the grain first. An empty one: a single row."""
    blind_spots: tuple[Problem, ...] = ()
    """What could not be traced. SQL that does not parse gives one ANY output with UNKNOWN inputs."""
    renamed: tuple[tuple[str, str], ...] = ()
    """Old and new names of columns in a table made elsewhere, in order. An empty new name drops it."""
    errors: tuple[Problem, ...] = ()
    """Why the database would refuse it, if the catalog is right."""
    unused: tuple[Input, ...] = ()
    """Columns that are named but decide nothing: no edge, yet a rename breaks them."""
    shape: Shape | None = None
    """Given for a bare SELECT whose target is a tile or a metric."""
    hazards: tuple[Hazard, ...] = ()
    unanalysed: str = ""
    """Why its hazards or its grain are missing, though its lineage may be whole."""
    row_logic: str = ""
    """As `Output.logic`, for all that decides the rows."""
    subtracted: tuple[str, ...] = ()
    """Tables of which more rows mean fewer rows here: the far side of an anti-join or EXCEPT."""
    forwards_to: str = ""
    """The table that gets whatever is written to this one."""
    plan: StoredPlan | None = None
    """Given where one query makes all the rows that the script writes."""


class Resolution(Value, frozen=True):
    writes: tuple[Write, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Those that belong to no written table."""
    shards: tuple[tuple[str, str, tuple[str, ...]], ...] = ()
    """For a wildcard that the catalog lacks: it, a known table that it covers, and that one's columns."""


class Outline(Value, frozen=True):
    """The tables that a piece of SQL touches, known before any columns are."""

    creates: tuple[str, ...] = ()
    """Lasting tables written by DEFINE or CREATE."""
    modifies: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Every name that resolving may look up: tables read or modified, once per search path entry."""
    error: Problem | None = None
    """Set where some of it does not parse; the names are then read from its tokens."""


class Unit(Value, frozen=True):
    """A run of a script that resolves alone: one statement, a procedure, or those that share temp tables."""

    sql: Sql
    line: int
    """The script's line on which `sql.text` begins."""
    outline: Outline
