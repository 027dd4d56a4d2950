"""All that is said of one node, and the columns that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graph.core.facts import Code, Declaration, DeclaredCheck, DeclaredEdge, Placement, Seed
from graph.core.materialization import KEEPS_ROWS, Materialization, materialization_in
from graph.core.sql_types import ANY, Action, ColumnDef, TableSchema, Write
from graph.project.held import Held, ProjectStatement


@dataclass(slots=True, eq=False)
class Table:
    key: str
    names: set[str] = field(default_factory=set)
    declarations: list[Held[Declaration]] = field(default_factory=list)
    edges: list[Held[DeclaredEdge]] = field(default_factory=list)
    code: list[Held[Code]] = field(default_factory=list)
    seed: Held[Seed] | None = None
    checks: list[Held[DeclaredCheck]] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    creators: list[ProjectStatement] = field(default_factory=list)
    amenders: list[ProjectStatement] = field(default_factory=list)
    """Statements that define it from its own earlier state: an ALTER, or an incremental run."""
    modifiers: list[ProjectStatement] = field(default_factory=list)
    reported_writes: list[tuple[ProjectStatement, Write]] = field(default_factory=list)
    """What runs reported doing to it, where written SQL defines it too."""
    writes: dict[ProjectStatement, list[Write]] = field(default_factory=dict)
    shards: list["Table"] = field(default_factory=list)
    """The tables or files that a wildcard covers, or the models that a redirect leads here from."""
    read_columns: set[str] = field(default_factory=set)
    """What others read of it, kept where its own columns are not all known."""
    referenced: bool = False
    idle_readers: set[str] = field(default_factory=set)

    @property
    def steps(self) -> list[ProjectStatement]:
        return self.creators + self.amenders + self.modifiers

    @property
    def defined(self) -> bool:
        return bool(self.steps or self.shards) or any(held.fact.defines for held in self.declarations)

    def said(self, property: str) -> str:
        return dict(pair for held in self.declarations for pair in held.fact.properties).get(property, "")

    @property
    def materializations(self) -> list[Materialization]:
        """One for each declaration that gives one. Sources may disagree."""
        return [way for held in self.declarations if (way := materialization_in(held.fact.properties))]

    @property
    def is_bi_query(self) -> bool:
        """It lives in a BI tool, as Looker's persistent tables and Tableau's data sources do."""
        named_by_reader = bool(self.steps) and all(step.statement.sql.target for step in self.steps)
        return named_by_reader and self.said("tool") not in ("", "dbt")

    def shaped_by(self, reader: ProjectStatement | None) -> list[ProjectStatement]:
        """The statements that give the table the columns that `reader` finds in it."""
        if reader in self.amenders:
            return self.creators + self.amenders[: self.amenders.index(reader)]
        if self.creators or self.amenders or reader in self.modifiers:
            return self.creators + self.amenders
        return self.modifiers

    def schema(self, steps: Sequence[ProjectStatement]) -> TableSchema:
        """SQL that makes all of a table is believed over a column list, which may be older."""
        writes = [(step, write) for step in steps for write in self.writes.get(step, ())]
        made: dict[str, ColumnDef] = {}
        complete = False
        for step, write in writes:
            whole = write.action != Action.MODIFY and all(column.name != ANY for column in write.columns)
            if whole and write.action == Action.DEFINE and step in self.amenders:
                made = {}
            complete |= whole
            sure = self._holds_for_all_rows(write)
            named = (c for c in write.columns if c.name != ANY)
            _merge(made, (ColumnDef(c.name, c.type, c.not_null and sure, c.nonadditive) for c in named))

        declarations = [held.fact for held in self.declarations]
        listed = [declaration for declaration in declarations if declaration.complete]
        if complete and any(write.action == Action.CREATE for _, write in writes):
            columns = made
        else:
            columns = made if complete else {}
            _merge(columns, _declared(listed or ([] if complete else declarations)))
            _merge(columns, list(made.values()))
        _merge(columns, (column for column in _declared(declarations) if column.name in columns))

        keys = [key for _, write in writes if self._holds_for_all_rows(write) for key in write.keys]
        keys += [key for declaration in declarations for key in declaration.keys]
        keys = [key for key in keys if not complete or all(name in columns for name in key)]
        return TableSchema(
            tuple(columns.values()),
            complete or bool(listed),
            tuple(dict.fromkeys(keys)),
            tuple(key for declaration in declarations for key in declaration.partial_keys),
            tuple(key for declaration in declarations for key in declaration.foreign_keys),
        )

    def _holds_for_all_rows(self, write: Write) -> bool:
        """What is inferred of one statement's rows says nothing of a table that others add to."""
        alone = len(self.steps) == 1 and KEEPS_ROWS.isdisjoint(self.materializations)
        return write.action == Action.DEFINE or (write.action == Action.CREATE and alone)


def _declared(declarations: Iterable[Declaration]) -> list[ColumnDef]:
    return [
        ColumnDef(c.name, c.type, c.not_null) for declaration in declarations for c in declaration.columns
    ]


def _merge(columns: dict[str, ColumnDef], more: Iterable[ColumnDef]) -> None:
    for column in more:
        known = columns.setdefault(column.name, column)
        if known is not column:
            columns[column.name] = ColumnDef(
                column.name,
                known.type or column.type,
                known.not_null or column.not_null,
                known.nonadditive or column.nonadditive,
            )
