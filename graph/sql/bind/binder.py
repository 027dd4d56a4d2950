"""The state shared while one statement is bound."""

from abc import ABC, abstractmethod

from sqlglot import exp

from graph.core.sql_types import Defaults, Problem
from graph.sql.bind import limits
from graph.sql.bind.expressions import bind_value
from graph.sql.bind.flow import Lines
from graph.sql.bind.queries import bind_query
from graph.sql.bind.relation import Field, Relation
from graph.sql.bind.scope import Scope
from graph.sql.bind.spans import Spans, line_of


class Binder(ABC):
    """The modules of this package call each other through it. A subclass supplies the tables."""

    is_python = False
    """Lowered from Python, where dropping, replacing or renaming a missing column is no error."""

    def __init__(self, dialect: str, spans: Spans, line: int, variables: frozenset[str]) -> None:
        self.dialect = dialect
        self.spans = spans
        self.line = line
        self.variables = variables
        self.notes: set[Problem] = set()
        self.named: set[tuple[Field, int]] = set()
        """Every column that the text names, with its line."""
        self.columns: dict[int, Field] = {}
        """What each name in the tree means, by the node's id."""
        self._qualifiers: dict[int, dict[str, set[str]]] = {}
        self.subqueries: dict[int, Relation] = {}
        """What each subquery in an expression gives, by the node's id."""
        self._subqueries: dict[tuple[int, Scope], Relation] = {}
        self._steps = 0
        self._macros: dict[tuple[int, Scope], Field] = {}
        self._open_macros: set[str] = set()

    @abstractmethod
    def table(self, parts: tuple[str, ...], lines: Lines, defaults: Defaults | None = None) -> Relation: ...

    @abstractmethod
    def file(self, location: str, lines: Lines, schema: bool = True) -> Relation: ...

    @abstractmethod
    def modify(self, tree: exp.Expr, scope: Scope) -> Relation:
        """Carry out an INSERT, UPDATE, DELETE or MERGE, and give what it returns."""

    def query(self, tree: exp.Expr, outer: Scope, ordered: bool | None = None) -> Relation:
        return bind_query(tree, outer, ordered)

    def subquery(self, tree: exp.Expr, outer: Scope) -> Relation:
        """A subquery in an expression, bound once though the expression may be read again."""
        key = (id(tree), outer)
        if key not in self._subqueries:
            self._subqueries[key] = self.subqueries[id(tree)] = bind_query(tree, outer)
        return self._subqueries[key]

    def value(self, tree: exp.Expr, scope: Scope, name: str = "") -> Field:
        return bind_value(tree, scope, name)

    def macro(self, name: str, tree: exp.Expr, scope: Scope) -> Field | None:
        """The value of a named expression. None inside its own definition, where the name is a column."""
        if name in self._open_macros or _is_inside(scope.tree, tree):
            return None
        key = (id(tree), scope)
        if key not in self._macros:
            self._open_macros.add(name)
            self._macros[key] = bind_value(tree, scope, name)
            self._open_macros.discard(name)
        return self._macros[key]

    def spend(self, columns: int) -> None:
        """Account for one relation of this many columns."""
        if columns > limits.MOST_COLUMNS:
            raise limits.UntraceableError(f"a query has more than {limits.MOST_COLUMNS:,} columns")
        self._steps += columns + limits.STEPS_PER_SELECT
        if self._steps > limits.MOST_STEPS:
            raise limits.UntraceableError(
                f"tracing the statement takes more than {limits.MOST_STEPS:,} steps"
            )

    def bound(self, node: exp.Expr, field: Field, line: int | None) -> None:
        self.columns[id(node)] = field
        self.named.add((field, line or self.line))

    def refuse(self, message: str, lines: Lines) -> None:
        self.notes.add(Problem(min(lines, default=self.line), message, raises=True))

    def note(self, message: str, lines: Lines) -> None:
        self.notes.add(Problem(min(lines, default=self.line), message))

    def lines_of(self, node: exp.Expr) -> Lines:
        return frozenset((line_of(node) or self.line,))

    def qualifiers(self, tree: exp.Expr) -> dict[str, set[str]]:
        """For each column name in the tree, the tables that it is written with."""
        if id(tree) not in self._qualifiers:
            found = self._qualifiers[id(tree)] = {}
            for node in tree.walk(prune=lambda node: node is not tree and isinstance(node, exp.Query)):
                if isinstance(node, exp.Column) and node.table:
                    found.setdefault(node.name.lower(), set()).add(node.table.lower())
        return self._qualifiers[id(tree)]


def _is_inside(node: exp.Expr | None, ancestor: exp.Expr) -> bool:
    while node is not None and node is not ancestor:
        node = node.parent
    return node is not None
