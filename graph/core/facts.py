"""What a source can say. Facts are immutable, and name things as their source does (see `names`)."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from graph.core.dbt_builds import DbtNode, Moment
from graph.core.dependents import Dependent
from graph.core.names import Kind, compose_names
from graph.core.sql_types import ForeignKey, PartialKey, Role, Sql


class Layer(StrEnum):
    SOURCE = "source"
    """A production table: a walk that reaches one is complete."""
    RAW = "raw"
    STAGING = "staging"
    MODEL = "model"
    MART = "mart"


class Origin(StrEnum):
    """How an edge is known, the most trusted first."""

    EMITTED = "emitted"
    PARSED = "parsed"
    DECLARED = "declared"


class Branch(StrEnum):
    """Which side of dbt's `is_incremental()` a statement is. The values are stored, as its label."""

    FULL_REFRESH = "full refresh"
    INCREMENTAL = "incremental run"
    UNKNOWN = "full refresh or incremental run"


class Said(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    file: str = ""
    """Relative to the folder or zip that was read, or to the dbt project."""
    line: int = 1

    def __post_init__(self) -> None:
        compose_names(self)


class Statement(Said, frozen=True, kw_only=True, tag="statement"):
    """SQL. A reader may give a whole script: ingest splits it, and redacts credentials."""

    sql: Sql
    label: str = ""
    """Tells apart several statements for one target, such as a panel's queries. It may be a `Branch`."""
    depends_on: tuple[str, ...] = ()
    """Tables that the source says the target reads: the fallback where the SQL cannot be traced."""
    gap: str = ""
    """Why `sql.text` is empty, or what it leaves out. It becomes a blind spot."""
    origin: Origin = Origin.PARSED
    """EMITTED for SQL that a run reported. Where SQL is written for its table too, it only adds edges."""
    rendered: bool = False
    """The text came from a template, and its lines are not the file's."""
    file_lines: tuple[tuple[int, int, int], ...] = ()
    """Where the text is not on the template's line that wrote it, as in a loop's later turns: a line, how
    many printing characters into it, and the file's line from there on (0 if that is not known)."""
    python: str = ""
    """The code that `sql` was lowered from. Such SQL says what is read and how, and is never run."""

    @property
    def shown(self) -> str:
        """The text that its lines count in."""
        return self.python or self.sql.text

    @property
    def branch(self) -> Branch | None:
        return next((each for each in Branch if each == self.label), None)


class Edit(Struct, frozen=True, array_like=True):
    """A commit, and the files of a source that it touched."""

    commit: str
    author: str
    files: tuple[str, ...]

    def __post_init__(self) -> None:
        compose_names(self)


class Provenance(Struct, frozen=True, omit_defaults=True):
    """Where a source's files last came from. It tells two things of one name apart."""

    places: tuple[str, ...] = ()
    """Spelled as the keys of sources are: `path:/srv/models`, `repo:host/team/models`."""
    remote: str = ""
    first_commit: str = ""
    """It names a repository whatever its remote is. A shallow clone lacks it."""
    branch: str = ""
    unmerged: bool = False
    """The checkout has commits that the repository's main branch lacks."""
    uploader: str = ""


class DeclaredColumn(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    """Lower case."""
    type: str = ""
    not_null: bool = False
    description: str = ""
    tags: tuple[str, ...] = ()
    masks: tuple[str, ...] = ()
    """Tags that do not pass into it, since it hashes or blanks what it reads."""
    line: int = 0
    """Where its tags are written, in its declaration's file. With none, at the declaration's line."""

    def __post_init__(self) -> None:
        compose_names(self)


class Formula(Struct, frozen=True, omit_defaults=True, gc=False):
    """A metric, calculated field or filter, in its tool's own language."""

    name: str
    text: str
    column: str = ""
    """For a named metric that the node shows: the column of the node's SQL that holds it."""

    def __post_init__(self) -> None:
        compose_names(self)


class Declaration(Said, frozen=True, kw_only=True, tag="declaration"):
    """What is known of a node apart from its SQL. Several may describe one node.

    A tile is a declaration named `tile:...` and a statement with that name as its target.
    """

    name: str
    kind: Kind | None = None
    defines: bool = True
    """False for a note on something that another input should define."""
    title: str = ""
    ref: str = ""
    """How people refer to it, where `name` holds a tool's id. It ends in the title."""
    handles: tuple[str, ...] = ()
    """Further references that find it but never join two nodes, such as a dbt unique id."""
    layer: Layer | None = None
    description: str = ""
    owners: tuple[str, ...] = ()
    tier: int | None = None
    """1 matters most."""
    tags: tuple[str, ...] = ()
    protects: tuple[str, ...] = ()
    """Tags whose data it is fit to hold."""
    url: str = ""
    addresses: tuple[str, ...] = ()
    """How its tool's URLs point at it on any host: `/question/28`, `/d/abc?viewPanel=4`, `/r/*/page`."""
    columns: tuple[DeclaredColumn, ...] = ()
    complete: bool = False
    """The columns are all that it has, in order."""
    keys: tuple[tuple[str, ...], ...] = ()
    partial_keys: tuple[PartialKey, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    holds: str = ""
    could_corrupt: tuple[str, ...] = ()
    fresh_within_seconds: int | None = None
    """How long after a period's end its load is due."""
    metric: str = ""
    """For a tile: the name of its metric."""
    formulas: tuple[Formula, ...] = ()
    """What its SQL was lowered from."""
    unread: tuple[str, ...] = ()
    """A sentence for each part of those of which only the fields were read, and not what is done to them."""
    approximate: bool = False
    """Its SQL names the right columns, but need not give the number that the tool shows."""
    period_column: str = ""
    """The column that says which period a row belongs to."""
    properties: tuple[tuple[str, str], ...] = ()
    """Shown as they are: tool, display, materialized, cache_seconds, views, loader and the like."""
    revision: str = ""
    """Two versions with one revision have the same code, though one input may know more of it."""
    built_in: str = ""
    """The database and schema of its dbt project's target."""
    commented_out: tuple[str, ...] = ()
    """The last part of each parent's name that is in SQL commented out, where dbt still counts a `ref`."""
    dependents: tuple[Dependent, ...] = ()
    spelled_name: tuple[str, ...] = ()
    """The parts of its name in the warehouse's letter case, where that matters. An empty one is unquoted."""
    spelled_columns: tuple[str, ...] = ()
    """Its columns in that letter case."""


class Placement(Said, frozen=True, kw_only=True, tag="placement"):
    """A tile on a dashboard, in a grid 24 wide. With no width, tiles flow in the order of `row`."""

    dashboard: str
    tile: str
    row: int = 0
    column: int = 0
    width: int = 0
    height: int = 0
    tab: str = ""


class Link(Struct, frozen=True, gc=False, order=True):
    """An edge between columns with its role. Either may be ROWS or ANY, as in `graph.core.sql_types`."""

    source_column: str
    target_column: str
    role: Role

    def __post_init__(self) -> None:
        compose_names(self)


class DeclaredEdge(Said, frozen=True, kw_only=True, tag="edge"):
    """Data moves from one node to another. With no columns, links or `by_name`, it is table-level."""

    source: str
    target: str
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of source and target column."""
    links: tuple[Link, ...] = ()
    by_name: bool = False
    """Every other column passes on under its own name."""
    skips: tuple[str, ...] = ()
    """Columns that `by_name` leaves behind."""
    origin: Origin = Origin.DECLARED
    masks: tuple[str, ...] = ()
    """Tags that do not pass along it."""
    second_hand: bool = False
    """One project's word on another's table. It counts only until that table's own definition is known."""
    redirect: bool = False
    """A dbt project reads `target` in place of `source`. It counts where only `source` is built."""


class Alias(Said, frozen=True, kw_only=True, tag="alias"):
    """`name` is another spelling of `means`. Where both end in `.*`, so is every name below it."""

    name: str
    means: str


class Code(Said, frozen=True, kw_only=True, tag="code"):
    """Code that is not traced, but whose changes are evidence: a SQL function, or Python with gaps."""

    name: str
    text: str
    target: str = ""
    """The table that it makes. With none it is a function, used by any SQL that calls it by name."""


class Seed(Said, frozen=True, kw_only=True, tag="seed"):
    """One version of a dbt seed. `graph.core.seeds` compares two."""

    target: str = ""
    checksums: tuple[str, ...] = ()
    """Digests of what a manifest may give as its checksum, which line endings and dbt's version change."""
    digest: str = ""
    """Of its header and its rows in any order. A manifest gives none."""
    header: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    """Sorted. Like the header, left out where the file is too large or holds a credential."""
    column_types: tuple[tuple[str, str], ...] = ()
    """A type is empty where its Jinja could not be rendered."""
    delimiter: str = ","
    dialect: str = ""
    quoted: bool = True
    """Its columns are created with the header's letter case."""
    copied: bool = False
    """The warehouse reads the file itself, as with dbt-duckdb, so the text "null" stays text."""


class DeclaredCheck(Said, frozen=True, kw_only=True, tag="check"):
    """A check that a tool defines. A result whose `dataset` is its `id` is a result of this check."""

    id: str
    dataset: str
    check: str
    column: str = ""
    """Several are separated by commas."""
    sql: str = ""
    refers_to: str = ""
    """For a `relationships` test: `table.column`, in which each value of `column` must be."""
    bounds: tuple[float | None, float | None] | None = None
    """For a test of a range: the least and the greatest value that `column` may have."""


class Unreadable(Said, frozen=True, kw_only=True, tag="unreadable"):
    """A file that is there but could not be read, so what it last said still stands."""

    reason: str


class DbtBuild(Said, frozen=True, kw_only=True, tag="dbt-build"):
    """A dbt project in one target. It adds nothing to the graph: the next ingest is judged against it."""

    project: str
    target: str = ""
    place: str = ""
    """The target's database and schema. Empty for a repo that does not say."""
    manifest: str = ""
    invocation: str = ""
    made_at: Moment | None = None
    absent_packages: bool = False
    """The repo lists packages that are not installed, so their models are not among its nodes."""
    run_variables: tuple[str, ...] = ()
    """Those that runs have been seen to set with `--vars`."""
    secret_tests: tuple[str, ...] = ()
    """The ids of tests that dbt compiles a secret into."""
    nodes: tuple[DbtNode, ...] = ()
    displaces: tuple[tuple[str, int], ...] = ()
    """Sources that stood in for production, each with the id of its last such snapshot."""


Fact = (
    Statement
    | Declaration
    | Placement
    | DeclaredEdge
    | Alias
    | Code
    | Seed
    | DeclaredCheck
    | Unreadable
    | DbtBuild
)


class CheckStatus(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"


class LoadStatus(StrEnum):
    SUCCESS = "success"
    FAILED = "failed"
    SKIPPED = "skipped"


class State(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Something observed about one period's data. It accumulates outside snapshots."""

    dataset: str
    period_start: datetime
    period_end: datetime
    """Exclusive. Both carry a time zone."""
    file: str = ""
    """Given where a file states the period itself. Within it, a later row is a later result."""
    naive_period: bool = False
    """The period was written with no zone, so it follows the installation's."""
    naive_time: bool = False
    """Likewise for when it was checked or loaded."""

    def __post_init__(self) -> None:
        compose_names(self)


FILTERED = "(filtered)"
"""In the stored name of a check that looks at only some rows. `graph.state.records` decodes both marks."""

MEASURED = "Measured, with no threshold."
"""The message of a check that only records a value, and so cannot vouch for the data."""


class CheckFact(State, frozen=True, kw_only=True):
    check: str
    status: CheckStatus
    column: str = ""
    value: str = ""
    threshold: str = ""
    message: str = ""
    sql: str = ""
    checked_at: datetime | None = None


class LoadFact(State, frozen=True, kw_only=True):
    loaded_at: datetime
    status: LoadStatus = LoadStatus.SUCCESS
    rows: int | None = None
    partition: str = ""
    duration_seconds: float | None = None
    error: str = ""
    timed: bool = True
    """False where it gave no time, and `loaded_at` is only its period's end."""


class Confirmed(Struct, frozen=True, gc=False):
    """Something that really ran read one dataset to write another."""

    source: str
    target: str
    by: str
    """A job's name, or "query history"."""
    at: datetime

    def __post_init__(self) -> None:
        compose_names(self)
