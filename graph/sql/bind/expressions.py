"""What an expression reads."""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import takewhile
from typing import Any

from sqlglot import exp

from graph.core.names import split_name
from graph.core.sql_types import OPTIONAL_FUNCTION, ROWS, UNKNOWN_FUNCTION, Role
from graph.sql.bind import calls, stars, structs
from graph.sql.bind import flow as flows
from graph.sql.bind.clickhouse import text_of
from graph.sql.bind.datatypes import type_name
from graph.sql.bind.flow import AGGREGATED, COMPUTED, NO_LINES, Flow, Lines
from graph.sql.bind.lookup import at_position, find_column, whole_row
from graph.sql.bind.relation import Field
from graph.sql.bind.scope import ARGUMENT_OF, Clause, Scope
from graph.sql.bind.spans import extent, line_near
from graph.sql.date_parts import is_date_part, takes_date_part
from graph.sql.dialects import traits

_XML_METHODS = ("value", "query", "exist", "nodes", "tostring")


def bind_value(tree: exp.Expr, scope: Scope, name: str = "") -> Field:
    return Reader(scope).field(tree, name)


def decide_rows(tree: exp.Expr, scope: Scope, role: Role, into: Flow, implied: bool = False) -> None:
    """Add what a condition or a key reads to some rows. Each side of an AND keeps its own lines."""
    pending = [tree]
    while pending:
        part = pending.pop()
        if type(part) is exp.And:
            pending += (part.args["expression"], part.args["this"])
        elif type(part) is exp.Paren:
            pending.append(part.args["this"])
        else:
            field = Reader(scope).field(part)
            flows.add_deciding(into, field.flow, role, field.via, implied)


class Reader:
    """Reads one expression."""

    __slots__ = ("aggregates", "aggregating", "first", "found", "last", "local", "scope", "star", "windowed")

    def __init__(self, scope: Scope, star: Field | None = None) -> None:
        self.scope = scope
        self.star = star
        """The one column that COLUMNS(...) stands for in this reading."""
        self.found: list[tuple[Field, bool]] = []
        self.local: frozenset[str] = frozenset()
        self.first = self.last = 0
        self.aggregating = self.aggregates = self.windowed = False

    def field(self, tree: exp.Expr, name: str = "") -> Field:
        value, alias = tree, None
        if type(tree) is exp.Alias:
            value, alias = tree.args["this"], tree.args.get("alias")
        while type(value) is exp.Paren:
            value = value.args["this"]
        self.read(value)
        if alias:
            self._at(alias.meta_get("line"))
        if len(self.found) == 1 and isinstance(value, (exp.Column, exp.Columns, exp.PositionalColumn)):
            only = self.found[0][0]
            lines = frozenset(range(self.first, self.last + 1)) if self.first else NO_LINES
            return Field(
                name, only.flow, only.via | lines, only.type, value, alias or only.spelled, only.members
            )
        flow: Flow = {}
        for field, aggregated in self.found:
            flows.add_value(flow, field.flow, AGGREGATED if aggregated else COMPUTED, field.via)
        binder = self.scope.binder
        lines = binder.spans.widened(self.first, self.last, bool(alias)) if self.first else NO_LINES
        if not lines and not self.found:
            lines = frozenset({line_near(tree) or binder.line})
        kind = type_name(value.args.get("to"), binder.dialect) if isinstance(value, exp.Cast) else ""
        builds = type(value) in structs.BUILDERS or (
            type(value) in structs.CHOOSERS and any(field.members for field, _ in self.found)
        )
        members = structs.built_members(value, self.scope) if builds else ()
        return Field(name, flow or {flows.CONSTANT: NO_LINES}, lines, kind, value, alias, members)

    def read(self, *trees: exp.Expr) -> None:
        pending = list(trees)
        while pending:
            node = pending.pop()
            kind = type(node)
            if kind is not exp.Column and (line := node.meta_get("line")):
                self._at(line)
            handler = _HANDLERS[kind] if kind in _HANDLERS else _handler_for(kind)
            if handler:
                handler(self, node)
                continue
            for child in node.args.values():
                if isinstance(child, exp.Expr):
                    pending.append(child)
                elif type(child) is list:
                    pending += [each for each in child if isinstance(each, exp.Expr)]

    def _at(self, line: int | None) -> None:
        if line:
            if line > self.last:
                self.last = line
            if line < self.first or not self.first:
                self.first = line

    def _lines(self) -> Lines:
        return frozenset({self.last or self.scope.binder.line})

    def _use(self, field: Field) -> None:
        self.found.append((field, self.aggregating))

    def _arguments(self, node: exp.Expr) -> None:
        self.read(*node.iter_expressions())

    def _skip(self, node: exp.Expr) -> None:
        pass

    def _column(self, node: exp.Column) -> None:
        args = node.args
        this = args["this"]
        if type(this) is exp.Star:
            self._star(node)
            return
        parts = [part for key in ("catalog", "db", "table") if (part := args.get(key))]
        self._name([*parts, this], node)

    def _name(self, parts: list[exp.Expr], node: exp.Expr) -> None:
        line = parts[0].meta_get("line")
        self._at(line)
        if self.local and parts[0].name.lower() in self.local:
            return
        scope = self.scope.caller(call) if (call := node.meta_get(ARGUMENT_OF)) else self.scope
        field = find_column(scope, parts, self._lines(), self.aggregating)
        scope.binder.bound(node, field, line)
        if field.tree and scope.aliases.get(field.name) is field and calls.has_aggregate(field.tree):
            self.aggregates = True
        self.found.append((field, self.aggregating))

    def _dot(self, node: exp.Dot) -> None:
        """A path into a value, a function in a schema, or a method of a value."""
        parts = list(node.flatten(unnest=False))
        if isinstance(parts[-1], exp.Star):
            self._star(node)
            return
        names = list(takewhile(lambda part: isinstance(part, exp.Identifier), parts))
        called = [part for part in parts[1:] if isinstance(part, exp.Func)]
        if not called and not names and isinstance(parts[0], exp.Paren) and type(parts[0].this) is exp.Column:
            path = [part.name.lower() for part in parts[1:] if isinstance(part, exp.Identifier)]
            if len(path) == len(parts) - 1 and not self.local:
                self._use(reduce(Field.member, path, bind_value(parts[0], self.scope)))
                return
        if called:
            for part in parts[len(names) : -1]:
                calls.restore_columns(part)
        if names and (not called or self._is_receiver(names, called[0])):
            self._name(names, node)
        self.read(*parts)

    def _is_receiver(self, names: list[exp.Expr], call: exp.Expr) -> bool:
        """`name.lower()` reads a column, where `util.clean(name)` names a schema."""
        dialect, first = self.scope.binder.dialect, names[0].name.lower()
        if not traits(dialect).method_calls:
            return False
        for scope in self.scope.outwards():
            if any(each.relation.named(first) for each in scope.sources) or first in scope.aliases:
                return True
            if len(names) > 1 and scope.source((first,)):
                return True
        if traits(dialect).any_function_as_method:
            return first != "main" and all(isinstance(each, exp.Literal) for each in call.iter_expressions())
        return call.name.lower() in _XML_METHODS

    def _star(self, node: exp.Expr) -> None:
        if self.star and isinstance(node, exp.Columns) and not node.args.get("unpack"):
            for line in extent(node):
                self._at(line)
            self._use(self.star)
        else:
            self._use(whole_row(stars.expand(node, self.scope)))

    def _position(self, node: exp.Expr) -> None:
        field = at_position(self.scope.fields, node.name)
        self._at(node.this.meta_get("line") if isinstance(node.this, exp.Expr) else None)
        if field and (
            isinstance(node, exp.PositionalColumn)
            or traits(self.scope.binder.dialect).dollar_column_positions
        ):
            self._use(field)

    def _dynamic_name(self, node: exp.Expr) -> None:
        self._named_by(node.this, node)

    def _named_by(self, text: exp.Expr, node: exp.Expr) -> None:
        """IDENTIFIER('amount')."""
        if text.is_string:
            self._at(text.meta_get("line"))
            self._name([exp.to_identifier(part) for part in split_name(text.name)], node)
        else:
            self._gap("a column's name is only known when the SQL runs")

    def _gap(self, why: str) -> None:
        self._use(Field("", flows.gap(why, self.scope.tables(), self._lines())))

    def _aggregate(self, node: exp.Expr) -> None:
        self._aggregate_of(node.iter_expressions(), counts=isinstance(node, exp.Count))

    def _aggregate_of(self, arguments: Iterable[exp.Expr], counts: bool = False) -> None:
        outer, before = self.aggregating, len(self.found)
        self.aggregating = True
        self.aggregates = self.aggregates or not self.windowed
        windowed, self.windowed = self.windowed, False
        for argument in arguments:
            if counts and argument.is_star and not isinstance(argument, exp.Query):
                self._at(argument.meta_get("line"))
            else:
                self.read(argument)
        if len(self.found) == before:
            rows = {source: path for source, path in self.scope.rows.items() if source.column == ROWS}
            self._use(Field("", rows))
        self.aggregating, self.windowed = outer, windowed

    def _aggregate_clause(self, node: exp.Expr) -> None:
        """FILTER and WITHIN GROUP."""
        if isinstance(node, exp.WithinGroup) and isinstance(node.this, exp.Func):
            self._aggregate_of([*node.this.iter_expressions(), node.expression])
            return
        self.read(node.this)
        outer, self.aggregating = self.aggregating, True
        self.read(node.expression)
        self.aggregating = outer

    def _window(self, node: exp.Window) -> None:
        outer, self.windowed = self.windowed, True
        self.read(node.this)
        self.windowed = outer
        self.read(*_window_keys(node))
        owner = self.scope.tree
        named = {each.name.lower(): each for each in (owner and owner.args.get("windows")) or ()}
        window = node
        while base := named.pop(window.alias.lower(), None):
            window = base
            for key in _window_keys(window):
                self._use(bind_value(key, self.scope))

    def _function(self, node: exp.Anonymous) -> None:
        name = node.name.lower()
        arguments = node.expressions
        if name == UNKNOWN_FUNCTION:
            self.read(*arguments)
            self._gap(calls.unknown_reason(node))
        elif name == OPTIONAL_FUNCTION and len(arguments) == 1:
            for relation in (source.relation for source in self.scope.sources):
                if relation.named(arguments[0].name.lower()):
                    self.read(*arguments)
                elif guess := relation.find(arguments[0].name.lower()):
                    self._use(Field(guess.name, flows.doubted(guess.traced())))
        elif name == "identifier" and len(arguments) == 1:
            self._named_by(arguments[0], node)
        elif name in self.scope.macros and name not in self.local:
            self.read(*arguments)
            body = self.scope.macros[name]
            self._with_names([exp.to_identifier(name), *calls.parameters_of(body)], [body])
        elif name in calls.AGGREGATES:
            self._aggregate_of(arguments)
        elif calls.multiplies_rows(name):
            self._multiplying(node)
        elif name == "values" and arguments and self.scope.source(("excluded",)):
            self._name([exp.to_identifier("excluded"), exp.to_identifier(arguments[0].name)], node)
        elif name.startswith(calls.LOOKUPS) and len(arguments) > 1:
            self._dictionary(name, arguments)
        elif name in ("get_format", "identity") and len(arguments) > 1:
            self.read(*arguments[1:])
        elif len(arguments) > 1 and takes_date_part(name):
            self._without_date_parts(node)
        else:
            self.read(*arguments)

    def _without_date_parts(self, node: exp.Expr) -> None:
        arguments = list(node.iter_expressions())
        # A call has one unit at most, so any other such word is a column.
        unit = next(filter(self._is_date_part, arguments), None)
        self.read(*(each for each in arguments if each is not unit))

    def _is_date_part(self, node: exp.Expr) -> bool:
        name = node.name.lower()
        if not is_date_part(name, leading=node.index == 0):
            return False
        if not isinstance(node, exp.Column) or node.table:
            return node.is_string
        return not any(source.relation.named(name) for source in self.scope.sources)

    def _multiplying(self, node: exp.Expr) -> None:
        """A function that gives a row for each element."""
        before = len(self.found)
        self._arguments(node)
        for field, _ in self.found[before:]:
            flows.add_deciding(self.scope.rows, field.flow, Role.JOIN, field.via | self._lines(), True)

    def _lambda(self, node: exp.Lambda) -> None:
        if calls.is_json_arrow(node, self.scope.binder.dialect):
            self._name(node.expressions[:1], node)
            self.read(node.this)
        else:
            self._with_names(node.expressions, [node.this])

    def _comprehension(self, node: exp.Comprehension) -> None:
        self.read(node.args["iterator"])
        names = [node.expression, node.args.get("position")]
        self._with_names([each for each in names if each], [node.this, node.args.get("condition")])

    def _with_names(self, names: list[exp.Expr], trees: list[Any]) -> None:
        outer = self.local
        self.local = outer.union(
            each.name.lower() for name in names for each in name.find_all(exp.Identifier)
        )
        self.read(*(tree for tree in trees if tree))
        self.local = outer

    def _named_argument(self, node: exp.Expr) -> None:
        if not isinstance(node.this, (exp.Identifier, exp.Var)) and isinstance(node.parent, exp.Struct):
            self.read(node.this)
        self.read(node.expression)

    def _subquery(self, node: exp.Expr) -> None:
        """Its rows decide the value, so whatever decides them is an input too."""
        scope, tests = self.scope, isinstance(node.parent, exp.Exists)
        relation = scope.binder.subquery(node, scope)
        if not tests:
            for field in relation.fields:
                self._use(field)
        is_value = scope.clause is Clause.SELECT and not tests
        self._use(Field("", flows.implied(relation.rows) if is_value else relation.rows))

    def _membership(self, node: exp.In) -> None:
        """ClickHouse's `id IN customers` names a table or a CTE."""
        other, scope = node.args.get("field"), self.scope
        name = other.name.lower() if isinstance(other, exp.Column) else ""
        is_value = name in scope.macros or any(each.relation.named(name) for each in scope.sources)
        if other and name and traits(scope.binder.dialect).in_table and not is_value:
            self.read(node.this)
            parts = tuple(part.name.lower() for part in other.parts)
            relation = scope.ctes.get(other.name) or scope.binder.table(parts, self._lines())
            self._use(whole_row([*relation.fields, Field("", relation.rows)]))
        else:
            self._arguments(node)

    def _dictionary(self, function: str, arguments: list[exp.Expr]) -> None:
        """ClickHouse's dictGet(name, 'column', key), joinGet and their kin."""
        named, *rest = arguments
        self.read(*rest)
        table = text_of(self.scope.macros.get(named.name.lower(), named))
        if not table:
            self._gap("a dictionary's name is only known when the SQL runs")
            return
        relation = self.scope.binder.table(split_name(table.lower()), self._lines())
        if function.endswith(("has", "isin", "hierarchy", "children", "descendants")):
            self._use(Field("", relation.rows))
            return
        for name in rest[0].expressions or rest[:1]:
            found = relation.find(name.name.lower()) if name.is_string else None
            self._use(found or whole_row(relation.fields))


def _window_keys(window: exp.Expr) -> list[exp.Expr]:
    return [part for part in window.iter_expressions() if part.arg_key != "this"]


_Handler = Callable[[Reader, Any], None]
_BY_CLASS: tuple[tuple[Any, _Handler | None], ...] = (
    (exp.Column, Reader._column),
    ((exp.Literal, exp.Identifier, exp.DataType, exp.JSONPath, exp.Var, exp.NextValueFor), Reader._skip),
    (exp.Dot, Reader._dot),
    ((exp.Star, exp.Columns), Reader._star),
    ((exp.Parameter, exp.PositionalColumn), Reader._position),
    (exp.DynamicIdentifier, Reader._dynamic_name),
    (calls.NOT_AGGREGATING, None),
    (exp.AggFunc, Reader._aggregate),
    ((exp.Filter, exp.WithinGroup), Reader._aggregate_clause),
    (exp.Window, Reader._window),
    (exp.Anonymous, Reader._function),
    ((exp.Explode, exp.Inline, exp.ExplodingGenerateSeries), Reader._multiplying),
    (exp.Lambda, Reader._lambda),
    (exp.Comprehension, Reader._comprehension),
    ((exp.Kwarg, exp.PropertyEQ), Reader._named_argument),
    (exp.Trunc, Reader._without_date_parts),
    (exp.In, Reader._membership),
    (exp.Query, Reader._subquery),
)
_HANDLERS: dict[type, _Handler | None] = {}


def _handler_for(kind: type) -> _Handler | None:
    _HANDLERS[kind] = next((handler for classes, handler in _BY_CLASS if issubclass(kind, classes)), None)
    return _HANDLERS[kind]
