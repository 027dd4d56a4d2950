"""A table as a script has left it so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec import structs

from graph.core.sql_types import ANY, ROWS, Action, ColumnDef, Input, Problem, Role, Shape, TableSchema
from graph.sql.bind import flow as flows
from graph.sql.bind.flow import AGGREGATED, COMPUTED, COPIED, UNKNOWN, Flow
from graph.sql.bind.relation import Field, Relation
from graph.sql.statements.loads import Load


@dataclass(slots=True, eq=False)
class Table:
    name: str
    action: Action
    born: int
    """The index of the statement that made it, or first wrote to it."""
    temporary: bool = False
    view: bool = False
    has_own_rules: bool = False
    """It need not hold its query's rows: its engine merges them, or it runs the query on each insert."""
    columns: dict[str, Field] = field(default_factory=dict)
    rows: Flow = field(default_factory=dict)
    keys: list[tuple[str, ...]] = field(default_factory=list)
    not_null: set[str] = field(default_factory=set)
    typed: set[str] = field(default_factory=set)
    """The columns whose type is declared."""
    generated: set[str] = field(default_factory=set)
    """Identity and computed columns, which an INSERT without a column list may pass over."""
    notes: set[Problem] = field(default_factory=set)
    named: set[tuple[Field, int]] = field(default_factory=set)
    loads: tuple[Load, ...] = ()
    shape: Shape | None = None
    elsewhere: bool = False
    """Made outside this script, so `columns` holds only those that the script touches."""
    standing: TableSchema | None = None
    """For a table made elsewhere whose columns the script drops or changes: what is left of them."""
    forwards_to: str = ""
    renamed: list[tuple[str, str]] = field(default_factory=list)
    moved_from: str = ""
    """For a table made elsewhere that the script has only renamed: its first name."""

    def schema(self) -> TableSchema:
        columns = [ColumnDef(name, each.type) for name, each in self.columns.items() if name != ANY]
        return TableSchema(tuple(columns), complete=ANY not in self.columns)

    def added_to(self, known: TableSchema) -> TableSchema:
        """All the columns of a table made elsewhere."""
        known = self.standing or known
        names = {column.name for column in known.columns}
        added = [column for column in self.schema().columns if column.name not in names]
        return structs.replace(known, columns=(*known.columns, *added))

    def reads(self, table: str) -> bool:
        return any(source.table == table for flow in self._flows() for source in flow)

    def contents(self) -> Relation:
        return Relation(list(self.columns.values()), self.rows)

    def write(self, new: Field, replace: bool = False) -> None:
        old = self.columns.get(new.name)
        if old is None:
            self.columns[new.name] = new
            return
        if not replace and old.flow and new.flow.keys() == {flows.CONSTANT}:
            return  # A dump has thousands of these, and none says anything new.
        flow = new.traced() if replace else flows.merged([old.traced(), new.traced()])
        self.columns[new.name] = Field(new.name, flow, type=old.type or new.type, tree=new.tree)

    def append(self, fields: Iterable[Field], rows: Flow) -> None:
        for new in fields:
            self.write(new)
        self.rows = flows.merged([self.rows, rows])

    def empty(self) -> None:
        self.columns = {name: Field(name, {}, type=each.type) for name, each in self.columns.items()}
        self.rows = {}
        self.loads = ()

    def rewrite(self, table: str, replacement: Callable[[Input], Flow]) -> bool:
        """Put something else in place of each input from a table, and say whether there was any."""

        def rewritten(flow: Flow) -> Flow:
            into: Flow = {}
            for source, path in flow.items():
                flows.add(into, replacement(source) if source.table == table else {source: path}, path)
            return into

        if not self.reads(table):
            return False
        self.rows = rewritten(self.rows)
        self.columns = {
            name: Field(name, rewritten(each.flow), each.via, each.type, each.tree)
            for name, each in self.columns.items()
        }
        self.named = {pair for pair in self.named if table not in flows.tables_in(pair[0].flow)}
        return True

    def repoint(self, old: str, new: str) -> None:
        self.rewrite(old, lambda source: {structs.replace(source, table=new): flows.NO_LINES})

    def behind(self, source: Input) -> Flow:
        """What stands behind one of this table's columns, or its rows, in the role of that input."""
        if source.column == ROWS:
            return self.rows if source.role is Role.ROWS else _in_role(self.rows, source, only_rows=True)
        if source.column == ANY:
            found = [each.traced() for name, each in self.columns.items() if name not in source.skips]
            return _in_role(flows.merged(found), source)
        column = self.contents().find(source.column)
        return _in_role(column.traced(), source) if column else {}

    def _flows(self) -> Iterable[Flow]:
        return [self.rows, *(each.flow for each in self.columns.values())]


def _in_role(flow: Flow, source: Input, only_rows: bool = False) -> Flow:
    into: Flow = {}
    if only_rows:
        flow = {key: path for key, path in flow.items() if key.column == ROWS}
    if source.role is COPIED:
        into = flow
    elif source.role is UNKNOWN:
        into = {
            Input(table, source.column and ANY, UNKNOWN): flows.NO_LINES for table in flows.tables_in(flow)
        }
    elif source.role in (COMPUTED, AGGREGATED):
        flows.add_value(into, flow, source.role)
    else:
        flows.add_deciding(into, flow, source.role, implied=source.implied)
    return flows.doubted(into) if source.ambiguous else into


def distinctly_named(fields: Iterable[Field]) -> dict[str, Field]:
    """A table's columns. A repeated name gets a number, and all unexpanded stars become one."""
    fields = list(fields)
    columns = {each.name: each for each in fields}
    if len(columns) == len(fields):
        return columns
    taken, columns = set(columns), {}
    for each in fields:
        if each.name not in columns:
            columns[each.name] = each
        elif each.name == ANY:
            columns[ANY] = Field(ANY, flows.merged([columns[ANY].traced(), each.traced()]))
        else:
            name = next(
                new for number in range(1, len(fields) + 1) if (new := f"{each.name}_{number}") not in taken
            )
            taken.add(name)
            columns[name] = each.renamed(name)
    return columns
