"""CREATE TABLE and CREATE VIEW."""

from sqlglot import exp

from graph.core.sql_types import ANY, Action, Input
from graph.sql.bind import files
from graph.sql.bind import flow as flows
from graph.sql.bind.datatypes import type_name
from graph.sql.bind.expressions import bind_value
from graph.sql.bind.queries import bind_ctes
from graph.sql.bind.relation import Field, Relation, by_position, passed_on
from graph.sql.bind.scope import Scope, Source
from graph.sql.dialects import traits
from graph.sql.statements.engines import read_through
from graph.sql.statements.loads import UNKNOWN_LOAD, How, Load
from graph.sql.statements.statement import BoundStatement
from graph.sql.statements.table import Table, distinctly_named

_TEMPORARY = (exp.TemporaryProperty, exp.VolatileProperty)
_GENERATED = (
    exp.GeneratedAsIdentityColumnConstraint,
    exp.AutoIncrementColumnConstraint,
    exp.ComputedColumnConstraint,
)
_MERGING_ENGINES = ("replacing", "summing", "aggregating", "collapsing", "coalescing")
_LOCATION_OPTIONS = ("uris", "location", "external_location", "path")


def create(statement: BoundStatement, tree: exp.Create, scope: Scope) -> None:
    if tree.kind == "INDEX" and tree.args.get("unique"):
        _unique_index(statement, tree.this)
    if tree.kind not in ("TABLE", "VIEW"):
        return
    holder = tree.args.get("properties")
    properties = holder.expressions if holder else []
    definitions = list(tree.this.expressions) if isinstance(tree.this, exp.Schema) else []
    if destination := _find(properties, exp.ToTableProperty):
        # A ClickHouse materialized view with TO holds nothing itself: it inserts, by name.
        fed = statement.query(tree.expression, scope)
        table, fields = statement.existing(statement.parts(destination.this)), distinctly_named(fed.fields)
        table.append(fields.values(), fed.rows)
        statement.load(table, Load(How.APPEND, fed, list(fields.values())))
        statement.load(table, UNKNOWN_LOAD)
        return
    temporary = (
        bool(_find(properties, _TEMPORARY)) or tree.this.find(exp.Table).text("db").lower() == "pg_temp"
    )
    table = statement.new_table(statement.parts(tree.this), Action.DEFINE, temporary)
    table.view = tree.kind == "VIEW" and not _find(properties, exp.MaterializedProperty)
    engine = _find(properties, exp.EngineProperty)
    is_trigger = (
        traits(statement.dialect).materialized_view_is_trigger and tree.kind == "VIEW" and not table.view
    )
    merges = bool(engine and any(word in engine.this.name.lower() for word in _MERGING_ENGINES))
    table.has_own_rules = is_trigger or merges
    if tree.args.get("exists") and table.name in statement.session.lasting:
        statement.conditional = True
    bind_ctes(tree, scope)
    source = tree.args["clone"].this if tree.args.get("clone") else tree.expression
    if (
        isinstance(source, exp.Table)
        and traits(statement.dialect).create_as_table_copies_structure
        and not tree.args.get("clone")
    ):
        definitions.append(exp.LikeProperty(this=source.copy()))
        source = None
    partitions = _find(properties, exp.PartitionedByProperty)
    if partitions and isinstance(partitions.this, exp.Schema):
        definitions += [each for each in partitions.this.expressions if each.args.get("kind")]
    if source:
        relation = statement.query(source, scope, ordered=False)
        if isinstance(source, exp.Table):
            relation = relation.with_fields(passed_on(relation.fields, statement.lines_of(source)))
        fill(statement, table, relation, definitions)
    define(statement, table, definitions + properties, scope)
    if not source and tree.args.get("exists") and not temporary:
        table.loads = (UNKNOWN_LOAD,)  # It may hold the rows of earlier runs.
    if not table.columns and not source:
        table.columns[ANY] = Field(ANY, {})
    if not source and (locations := _locations(properties)):
        _read_from(statement, table, locations)
    if not source and engine:
        read_through(statement, table, engine.this, scope)
    statement.create(table)


def export(statement: BoundStatement, tree: exp.Export, scope: Scope) -> None:
    """A query's result, written to a file."""
    table = Table(files.file_name(tree.text("options")), Action.CREATE, statement.session.index)
    fill(statement, table, statement.query(tree.this, scope, ordered=False), [])
    # A path often names a folder that several statements add to.
    statement.conditional = True
    statement.create(table)


def fill(statement: BoundStatement, table: Table, source: Relation, definitions: list[exp.Expr]) -> None:
    """Make a query's result the table's contents, under any column list."""
    listed = [each for each in definitions if isinstance(each, (exp.Identifier, exp.ColumnDef, exp.Column))]
    fields = source.fields
    by_name = traits(statement.dialect).create_matches_columns_by_name and any(
        each.args.get("kind") for each in listed
    )
    if listed and not by_name:
        placed = by_position(fields, [each.name.lower() for each in listed], flows.NO_LINES)
        fields = placed if source.is_open else placed + fields[len(listed) :]
    table.action = Action.CREATE
    table.columns = distinctly_named(fields)
    table.rows = source.rows
    table.loads = (Load(How.REPLACE, source, list(table.columns.values())),)


def define(statement: BoundStatement, table: Table, definitions: list[exp.Expr], scope: Scope) -> None:
    """Columns, keys and NOT NULL."""
    for definition in definitions:
        if isinstance(definition, exp.ColumnDef):
            _define_column(statement, table, definition)
        elif isinstance(definition, exp.Identifier):
            table.columns.setdefault(definition.name.lower(), Field(definition.name.lower(), {}))
        elif isinstance(definition, (exp.Constraint, exp.AddConstraint)):
            define(statement, table, definition.expressions, scope)
        elif isinstance(definition, (exp.LikeProperty, exp.InheritsProperty)):
            for model in [definition.this] if definition.this else definition.expressions:
                for field in statement.table(statement.parts(model), flows.NO_LINES).fields:
                    table.columns.setdefault(field.name, Field(field.name, {}, type=field.type))
        elif isinstance(definition, (exp.PrimaryKey, exp.UniqueColumnConstraint)):
            _define_key(table, definition, statement.dialect)
    for definition in definitions:
        if isinstance(definition, exp.ColumnDef):
            _compute_column(statement, table, definition, scope)


def _define_column(statement: BoundStatement, table: Table, definition: exp.ColumnDef) -> None:
    name = definition.name.lower()
    kind = type_name(definition.args.get("kind"), statement.dialect)
    old = table.columns.get(name) or Field(name, {})
    if kind:
        table.typed.add(name)
    table.columns[name] = Field(name, old.flow, old.via, kind or old.type, old.tree)
    if position := definition.args.get("position"):
        _move(table, name, after=position.name.lower())
    for constraint in definition.args.get("constraints") or ():
        rule = constraint.args.get("kind") or constraint
        if isinstance(rule, exp.NotNullColumnConstraint) and not rule.args.get("allow_null"):
            table.not_null.add(name)
        elif (
            isinstance(rule, exp.PrimaryKeyColumnConstraint)
            and not traits(statement.dialect).primary_key_only_sorts
        ):
            table.not_null.add(name)
            table.keys.append((name,))
        elif isinstance(rule, exp.UniqueColumnConstraint):
            table.keys.append((name,))
        elif isinstance(rule, _GENERATED):
            table.generated.add(name)


def _move(table: Table, name: str, after: str) -> None:
    order = [each for each in table.columns if each != name]
    order.insert(order.index(after) + 1 if after in order else 0, name)
    table.columns = {each: table.columns[each] for each in order}


def _define_key(table: Table, constraint: exp.Expr, dialect: str) -> None:
    if traits(dialect).primary_key_only_sorts:
        return
    holder = constraint if isinstance(constraint, exp.PrimaryKey) else constraint.this
    members = [] if holder is None else holder.expressions or holder.args.get("this") or []
    members = members if isinstance(members, list) else []
    key = tuple(name.name.lower() for each in members if (name := each.find(exp.Identifier)))
    if key:
        table.keys.append(key)
        if isinstance(constraint, exp.PrimaryKey):
            table.not_null.update(key)


def _unique_index(statement: BoundStatement, index: exp.Expr) -> None:
    """An index on expressions, or on some rows only, makes no key."""
    options = index.args.get("params")
    members = [each.this for each in options.args.get("columns") or ()] if options else []
    if (
        options
        and members
        and not options.args.get("where")
        and all(type(each) is exp.Column for each in members)
    ):
        table = statement.existing(statement.parts(index.args.get("table")), Action.DEFINE)
        table.keys.append(tuple(each.name.lower() for each in members))


def _compute_column(statement: BoundStatement, table: Table, definition: exp.ColumnDef, outer: Scope) -> None:
    """A generated column reads its neighbours."""
    rule = next((each for each in definition.find_all(*_GENERATED) if each.find(exp.Column)), None)
    if rule is None or table.temporary or table.elsewhere:
        return
    name = definition.name.lower()
    scope = Scope(statement, outer)
    neighbours = [
        Field(each, {Input(table.name, each, flows.COPIED): flows.NO_LINES}) for each in table.columns
    ]
    if not rule.find(exp.Parameter) and all(
        each.name.lower() in table.columns for each in rule.find_all(exp.Column)
    ):
        scope.sources = [Source((), Relation(neighbours, {}))]
        table.write(bind_value(rule, scope, name))


def _locations(properties: list[exp.Expr]) -> list[str]:
    """Where an external table's files are."""
    for each in properties:
        if isinstance(each, exp.LocationProperty):
            path = each.this
            return [files.stage_location(path) if isinstance(path, exp.Table) else path.name]
        if type(each) is exp.Property and each.name.lower() in _LOCATION_OPTIONS:
            return files.locations_in(each.args.get("value"))
    return []


def _read_from(statement: BoundStatement, table: Table, locations: list[str]) -> None:
    lines = frozenset({statement.line})
    table.action = Action.CREATE
    for location in filter(None, locations):
        source = statement.file(location, lines, schema=False)
        for name in list(table.columns):
            if field := source.find(name):
                table.write(field.renamed(name, lines))
        table.rows = flows.merged([table.rows, source.rows])


def _find(properties: list[exp.Expr], kinds: type | tuple[type, ...]) -> exp.Expr | None:
    return next((each for each in properties if isinstance(each, kinds)), None)
