"""What a walk and the page's other questions return. The REST API and the commands render these too.

A feature with a package or module of its own, such as the blast radius, keeps its types there.

A field called `node` holds a full reference, which any question accepts in turn.
"""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from graph.core.facts import CheckStatus, Formula, Layer, LoadStatus, Origin
from graph.core.names import Kind
from graph.core.periods import Period
from graph.core.sql_types import Role


class Symptom(StrEnum):
    TOO_HIGH = "too-high"
    TOO_LOW = "too-low"
    EMPTY = "empty"
    STALE = "stale"
    UNSTABLE = "unstable"
    DISAGREES = "disagrees"


class Health(StrEnum):
    FAILED = "failed"
    WARN = "warn"
    OK = "ok"
    UNKNOWN = "unknown"
    """No evidence either way. It must never look healthy."""


class NodeBrief(Struct):
    node: str
    kind: Kind
    title: str
    """Short: a table's own name, or a tile's title."""
    context: str
    """Where it is: a table's database and schema, or a tile's dashboards."""
    layer: Layer | None
    owners: list[str]
    tier: int | None


class Outcome(StrEnum):
    CONFIRMED = "confirmed"
    RULED_OUT = "ruled-out"
    UNKNOWN = "unknown"


class Settled(Struct):
    """What a probe last found about a note, for the period."""

    outcome: Outcome
    finding: str
    user: str
    at: datetime


class Note(Struct):
    """One way in which a hop could corrupt the number."""

    rule: str
    message: str
    symptoms: list[Symptom]
    shown: bool
    """Worth reading by default; the rest fold away."""
    statement: str = ""
    line: int | None = None
    """Within that statement's text."""
    hazard: str = ""
    """Where data can settle it: an id by which to ask for the query that does."""
    settled: Settled | None = None
    id: str = ""
    """What evidence links to. It changes with the SQL, and not with the wording of `message`."""
    weight: int = 0
    """Higher for one that is likelier to be a real bug; 0 where it cannot cause the symptom."""


class HazardLead(Struct):
    """A place worth reading first. It is a guess from the SQL, and no evidence."""

    node: str
    rule: str
    why: str
    note: str
    """The id of the hop's note."""
    file: str = ""
    line: int | None = None
    """In that file."""


class CheckKind(StrEnum):
    """What a check tests."""

    UNIQUENESS = "uniqueness"
    FRESHNESS = "freshness"
    NOT_EMPTY = "not-empty"
    RELATIONSHIP = "relationship"
    ROW_COUNT = "row-count"
    NULLS = "nulls"
    SCHEMA = "schema"
    VALUES = "values"


class CheckResult(Struct):
    check: str
    column: str
    status: CheckStatus
    period: str
    value: str
    threshold: str
    message: str
    sql: str
    on_path: bool
    """False for a check on a column that does not decide this number."""
    chronic: bool
    """It usually ends this way, so it says nothing about this period."""
    id: str
    """What evidence links to. A check has the same id in every period."""
    kind: CheckKind
    filtered: bool
    """It looks at only some of the rows."""
    measured_only: bool
    """It records a value and has no threshold, so passing vouches for nothing."""


class LoadResult(Struct):
    period: str
    loaded_at: datetime
    status: LoadStatus
    rows: int | None
    partition: str
    duration_seconds: float | None
    error: str
    job: str = ""
    url: str = ""
    """The run's log, where its producer links one."""


class HopState(Struct):
    status: Health
    summary: str
    """A few words: "1 of 3 checks failed", "no evidence"."""
    freshness: str
    """A sentence: "Loaded 22 Mar 06:10, on time, 2.0x the usual rows." Empty with no loads on record."""
    checks: list[CheckResult]
    loads: list[LoadResult]


class Highlight(Struct):
    """The path's lines in one statement, counted from 1 within its text."""

    statement: str
    value_lines: list[int]
    row_lines: list[int]


class Ending(StrEnum):
    PRODUCTION = "production"
    """A production table: the walk is complete."""
    CONSTANT = "constant"
    """Its SQL reads no table."""
    STOPS = "stops"
    """Lineage stops here: nothing is known of what fills it."""


class Hop(NodeBrief):
    depth: int
    parent: str | None
    """The hop from which this one is first reached, in the order of the list."""
    on_value_path: bool
    """False where it only decides which rows count; such hops come last."""
    columns: list[str]
    value_columns: list[str]
    """Those of `columns` that make the value; the others decide rows."""
    table_level: bool
    """Reached through an edge whose columns are not known, so any of its columns may matter."""
    passes_through: bool
    """It hands the value on unchanged, with no filter or join."""
    holds: str
    could_corrupt: list[Note]
    state: HopState
    highlights: list[Highlight]
    blind_spots: list[str]
    out_of_date: str
    """Why this is its last good lineage and not today's; empty where it is current."""
    ending: Ending | None


class ColumnLink(Struct):
    source: str
    """A column, "" for the rows, or "*" for columns that are not known."""
    target: str
    role: Role
    ambiguous: bool


class Link(Struct):
    """The path's edges between two hops. Data flows from `source` to `target`."""

    source: str
    target: str
    carries_value: bool
    table_level: bool
    origins: list[Origin]
    columns: list[ColumnLink]
    confirmed_at: datetime | None = None
    """When something that ran last moved data this way."""
    confirmed_by: str = ""


class ChangeKind(StrEnum):
    LOGIC = "logic"
    """To a column on the path, or to the rows."""
    OTHER_COLUMN = "other-column"
    FORMATTING = "formatting"
    SCHEMA = "schema"


class Change(Struct):
    node: str
    at: datetime
    kind: ChangeKind
    summary: str
    diff: str
    """A unified diff."""
    file: str
    commit: str
    author: str
    later: bool
    """Made after the period, to something that acts on reading."""
    id: str = ""
    """What evidence links to."""


class EvidenceKind(StrEnum):
    CHECK = "check"
    LOAD = "load"
    CHANGE = "change"
    HAZARD = "hazard"
    PROBE = "probe"


class Evidence(Struct):
    kind: EvidenceKind
    """Which part of the inspector shows it."""
    node: str
    """The hop that shows it, which may be a neighbour of the suspect."""
    message: str
    subject: str = ""
    """The id of the check, note or change that it cites, what is wrong with the loads, or a cause's kind."""


class Basis(StrEnum):
    REPLAYED = "replayed"
    """The number was computed again with the cause undone."""
    ESTIMATED = "estimated"


class Suspect(Struct):
    node: str
    headline: str
    """A few words: "SQL changed"."""
    confident: bool
    evidence: list[Evidence]
    inherited_by: list[str]
    """Hops downstream whose own trouble this would explain."""
    later: bool = False
    """The main evidence is an edit made after the period."""
    effect: float | None = None
    """The number, less what it would be without this cause, in the tile's units. Only a probe gives one."""
    basis: Basis | None = None
    share: float | None = None
    """The effect as a share of the number without it: -0.05 where the number is 5% too low."""
    long_standing: bool = False
    """It moved earlier periods in the same way, as an old edit does."""
    queries: list[str] = []
    """Those that measured the effect."""
    confirmed: bool = False
    """With `ruled_out`: what a person settled in an incident."""
    ruled_out: bool = False


class GapKind(StrEnum):
    TABLE = "table"
    JOIN = "join"
    UNION = "union"
    FILTER = "filter"
    FORMULA = "formula"
    AGGREGATION = "aggregation"
    GROUPING = "grouping"
    DATE = "date"
    WINDOW = "window"
    """The days that the number covers."""
    STORED = "stored"
    """A table no longer matches its inputs. Only a probe finds this, or leaves a part unexplained."""
    UNEXPLAINED = "unexplained"


class Excerpt(Struct):
    node: str
    title: str
    lines: list[int]
    """Counted from 1 within its statement's text."""
    sql: str
    """In terms of the tables at the fork."""


class DefinitionDifference(Struct):
    kind: GapKind
    message: str
    here: list[Excerpt]
    there: list[Excerpt]


class BranchHop(Struct):
    """A tile or a model between a number and the fork."""

    node: str
    title: str
    kind: Kind
    text: str
    dialect: str
    file: str
    line: int
    """The number that the text's first line has."""
    rendered: bool


class Comparison(Struct):
    """Two numbers that should agree. Each list holds references."""

    node: str
    """The other one."""
    shared: list[str]
    only_here: list[str]
    only_there: list[str]
    forks: list[str]
    """The last shared hops, after which the two paths part."""
    differences: list[str]
    """How the definitions differ, a sentence each."""
    verdict: str = ""
    same: bool | None = None
    """Whether the definitions are; None where their SQL could not settle that."""
    labels: list[str] = []
    """What the sentences call the two."""
    details: list[DefinitionDifference] = []
    branch_here: list[BranchHop] = []
    branch_there: list[BranchHop] = []
    notes: list[str] = []


class Trace(Struct):
    """What a walk and a blast radius have in common."""

    node: str
    column: str | None
    period: Period
    as_of: datetime | None
    """The moment whose graph is shown; None for the present."""
    caveats: list[str]
    """Such as that the period is older than the first snapshot."""
    hops: list[Hop]
    """The start first, then the value path depth first like a call stack, then the rest."""
    links: list[Link]


class Replay(Struct):
    """Who last replayed a number, and what has happened since. It holds nothing from the warehouse."""

    id: int
    at: datetime
    user: str
    warehouse: str
    edited: list[str]
    """The titles of hops that have been edited since. With any of these or of `loaded`, it is out of date."""
    loaded: list[str]
    failed: bool = False
    """It could not compute the number, so it cleared nothing."""


class Omission(StrEnum):
    """Why a hop that is upstream of a number cannot move it."""

    UNIQUE_JOIN = "unique-join"
    REPEATS_IGNORED = "repeats-ignored"
    EXCLUDED_BRANCH = "excluded-branch"
    OTHER_COLUMNS = "other-columns"


class LeftOut(Struct):
    reason: Omission
    why: str
    nodes: list[str]


class Walk(Trace):
    symptom: Symptom | None
    suspects: list[Suspect]
    verdict: str
    """One sentence on the suspects, also when there are none."""
    unchecked: list[str]
    """Hops with no evidence for the period whose hazards fit the symptom."""
    changes: list[Change]
    comparison: Comparison | None
    path: str = ""
    """Of the page that shows this same walk, whenever it is opened."""
    replay: Replay | None = None
    """The kept replay that `suspects` and `verdict` take into account."""
    leads: list[HazardLead] = []
    """Where no suspect is confident: the five notes that are likeliest to be the cause."""
    left_out: list[LeftOut] = []
    """What is upstream and is not among `hops`, since it cannot move the number."""


class Unseen(Struct):
    """A place where the list may be incomplete."""

    node: str
    message: str


class ColumnDetail(Struct):
    name: str
    ref: str
    type: str
    description: str
    tags: list[str]
    inherited_tags: list[str]
    """Those that reach it from columns upstream."""
    gap: str
    """Why its inputs may be incomplete."""


class StatementDetail(Struct):
    id: str
    text: str
    dialect: str
    file: str
    line: int
    """The file's line on which the text begins."""
    label: str
    source: str
    out_of_date: bool
    rendered: bool
    """The text came from a template or a notebook, and its lines are not the file's."""
    python: bool = False
    """The text is Python, which is read but never run."""


class StripCell(Struct):
    period: str
    status: Health
    text: str


class Strip(Struct):
    """One check, or the loads, day by day around the period. Days with no record are UNKNOWN."""

    label: str
    kind: EvidenceKind
    cells: list[StripCell]


class NodeDetail(NodeBrief):
    description: str
    url: str
    tags: list[str]
    names: list[str]
    """Every spelling that was joined into this node."""
    similar: list[str]
    """For a name that nothing defines: defined nodes that it may mean."""
    sources: list[str]
    properties: dict[str, str]
    dashboards: list[NodeBrief]
    columns: list[ColumnDetail]
    columns_complete: bool
    statements: list[StatementDetail]
    """A metric hop shows its tile's."""
    formulas: list[Formula]
    unread: list[str]
    """Parts of those formulas of which only the fields were read."""
    approximate: bool
    """Its SQL was lowered from them, and need not give the same number."""
    rivals: list[NodeBrief]
    """Nodes that show a metric of the same name with another definition."""
    last_used: datetime | None
    """By query history."""
    strips: list[Strip]


class Tile(NodeBrief):
    metric: str
    """Its aggregates, as SQL; empty where it lists rows."""
    display: str
    traced: bool
    status: Health
    """The worst state on its walk for the period."""
    summary: str
    tab: str
    row: int
    column: int
    width: int
    """In a grid 24 wide; 0 where the tool gave no place."""
    height: int


class Dashboard(NodeBrief):
    description: str
    url: str
    period: Period
    tiles: list[Tile]


class CaseStep(Struct):
    action: str
    shows: str


class Case(Struct):
    """An incident that the demo offers to try."""

    title: str
    story: str
    node: str
    period: str
    symptom: Symptom
    steps: list[CaseStep]


class NextStep(Struct):
    add: str
    gives: str
    how: str


class Overview(Struct):
    period: Period
    """The default: the latest day with a check or a load, else today."""
    time_zone: str
    dashboards: list[NodeBrief]
    """Tiles that are on no dashboard come last, as one of their own."""
    ends: list[NodeBrief]
    """Up to 60 tables that an outside consumer reads, then models that nothing reads; else any table."""
    models: int
    models_traced: int
    tiles: int
    tiles_traced: int
    next_steps: list[NextStep]
    cases: list[Case]
    user: str
    """Empty where no login is needed."""
    rights: list[str] = []
    """What the user may do: read, edit, ingest, probe, admin."""


class Match(NodeBrief):
    ref: str
    """The node's reference, or its column's."""
    column: str | None


class Search(Struct):
    matches: list[Match]


class RunStatus(StrEnum):
    RUNNING = "running"
    """No end has been reported."""
    SUCCESS = "success"
    FAILED = "failed"
    ABORTED = "aborted"
    SKIPPED = "skipped"


class RunResult(Struct):
    run_id: str
    job: str
    namespace: str
    parent_job: str
    status: RunStatus
    wrote: bool
    """False for a run that only checked the node."""
    period: str
    begun_at: datetime
    ended_at: datetime | None
    duration_seconds: float | None
    usual_seconds: float | None
    """The median of its job's successful runs before it."""
    rows: int | None
    error: str
    url: str
    code_version: str
    new_code: bool
    """The job's run before it had another version."""


class Runs(Struct):
    node: str
    total: int
    runs: list[RunResult]
