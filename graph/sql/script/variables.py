"""What a script's variables hold, so that a value that passes through one keeps its sources."""

from dataclasses import dataclass, field

from sqlglot import exp

from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.sql.dialects import traits
from graph.sql.script.tokens import Run

_MAX_NODES = 2_000
"""Of a variable's value, which can otherwise double with each assignment."""
_SIGILS = (exp.Parameter, exp.Placeholder)


@dataclass(slots=True)
class Value:
    since: int
    """The offset of the first statement that went into it."""
    queries: list[exp.Expr] = field(default_factory=list)
    """The expressions that it may hold, where they read a table."""
    text: str | None = None
    """The string that it holds, with `{name}` for each piece that is not known."""
    is_constant: bool = False
    line: int = 0


class Variables:
    """Keyed by lower-case name, with its `@` or `$` where it has one."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self.values: dict[str, Value] = {}
        self.cursors: dict[str, tuple[int, exp.Query]] = {}
        self.records: dict[str, tuple[int, exp.Query]] = {}
        self.trigger_table: exp.Table | None = None

    def __bool__(self) -> bool:
        return bool(self.values or self.records or self.trigger_table)

    def copy(self) -> "Variables":
        other = Variables(self._dialect)
        other.values, other.cursors, other.records = dict(self.values), dict(self.cursors), dict(self.records)
        return other

    @property
    def names(self) -> frozenset[str]:
        return frozenset(
            name for name in (*self.values, *self.records) if name[0] not in "@$" and "." not in name
        )

    def since(self, run: Run, start: int) -> int:
        """The offset of the first statement that these tokens rely on."""
        for at, token in enumerate(run):
            name = token.text.lower()
            sigil = run[at - 1].text if at and run[at - 1].text in ("@", "$") else ""
            value = self.values.get(sigil + name)
            if value and (not sigil or value.queries or value.text is not None):
                start = min(start, value.since)
            elif held := self.records.get(name) or self.cursors.get(name):
                start = min(start, held[0])
        return start

    def assign(self, name: str, new: Value, *, conditional: bool) -> None:
        if old := self.values.get(name):
            if conditional:
                new.queries = old.queries + new.queries
                new.is_constant &= old.text in (None, "", new.text)
            if conditional or name[0] not in "@$":
                new.since = min(new.since, old.since)
        if sum(1 for query in new.queries for _ in query.walk()) > _MAX_NODES:
            new.queries = [unknown(f"too much goes into the variable {name}")]
        self.values[name] = new

    def substitute(self, tree: exp.Expr) -> exp.Expr:
        """The tree with a subquery for each variable that was read from a table."""
        read: list[exp.Expr] = []
        for node in list(tree.find_all(exp.Column, exp.Table, exp.Dot, *_SIGILS)):
            if isinstance(node, exp.Table):
                self._name_table(node)
            elif not _is_target(node) and (value := self._value_of(node)):
                read.append(value)
                is_item = isinstance(node.parent, exp.Select) and node.arg_key == "expressions"
                node.replace(exp.alias_(value, node.name, copy=False) if is_item and node.name else value)
        if read and isinstance(tree, exp.Insert) and isinstance(tree.expression, exp.Values):
            _as_insert_select(tree.expression, read)
        return tree

    def _name_table(self, table: exp.Table) -> None:
        if self.trigger_table and not table.db and table.name.lower() in ("inserted", "deleted"):
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            for part in ("this", "db", "catalog"):
                given = self.trigger_table.args.get(part)
                table.set(part, given.copy() if given else None)

    def _value_of(self, node: exp.Expr) -> exp.Expr | None:
        name = node.name.lower()
        if isinstance(node, exp.Dot):
            record = self.records.get(node.this.name.lower()) if isinstance(node.this, _SIGILS) else None
            return field_of(record[1], node.name) if record else None
        if isinstance(node, exp.Column) and node.table:
            record = self.records.get(node.table.lower())
            name = f"{node.table}.{node.name}".lower()
            if (record or name in self.values) and _is_alias(node):
                return None
            if record and name not in self.values:
                return field_of(record[1], node.name)
            if name not in self.values and not _is_alias(node):
                name = node.table.lower()
        if isinstance(node, exp.Parameter):
            name = ("$" if traits(self._dialect).dollar_variables else "@") + name
        value = self.values.get(name)
        if not value or not value.queries:
            return None
        if isinstance(node, exp.Column) and _may_be_column(node, value):
            return None
        first, *others = (query.copy() for query in value.queries)
        if others:
            return exp.Coalesce(this=first, expressions=others)
        return first if isinstance(first, exp.Subquery) else exp.Paren(this=first)


def unknown(why: str) -> exp.Expr:
    return exp.Anonymous(this=UNKNOWN_FUNCTION, expressions=[exp.Literal.string(why)])


def field_of(query: exp.Query, name: str) -> exp.Expr:
    rows = exp.Subquery(this=query.copy(), alias=exp.TableAlias(this=exp.to_identifier("_row")))
    if rows.this.args.get("kind") == "STRUCT":
        rows.this.set("kind", None)
    return exp.Subquery(this=exp.Select(expressions=[exp.column(name, "_row")], from_=exp.From(this=rows)))


def item_of(query: exp.Query, position: int) -> exp.Expr:
    """A scalar subquery for one of a query's columns."""
    if position >= len(query.selects) or query.is_star:
        return unknown("a variable is filled from a star")
    if not isinstance(query, exp.Select) or query.args.get("group") or query.args.get("order"):
        named = query.copy()
        item = named.selects[position]
        if not item.output_name:
            item.replace(exp.alias_(item.copy(), "_value"))
        return field_of(named, item.output_name or "_value")
    single = query.copy()
    single.set("expressions", [single.expressions[position]])
    return exp.Subquery(this=single)


def _as_insert_select(values: exp.Values, read: list[exp.Expr]) -> None:
    """A row made from a cursor's row is there once for each of those, so the cursor's filters decide rows."""
    subqueries = [each for each in read if isinstance(each, exp.Subquery) and each.find_ancestor(exp.Values)]
    if len(values.expressions) != 1 or not subqueries:
        return
    sources = []
    for number, subquery in enumerate(subqueries):
        alias = exp.TableAlias(this=exp.to_identifier(f"_row{number}"), columns=[exp.to_identifier("_value")])
        subquery.replace(exp.column("_value", alias.name))
        sources.append(exp.Subquery(this=subquery.this, alias=alias))
    joins = [exp.Join(this=source, kind="CROSS") for source in sources[1:]]
    items = values.expressions[0].expressions
    values.replace(exp.Select(expressions=items, from_=exp.From(this=sources[0]), joins=joins))


def _is_target(node: exp.Expr) -> bool:
    parent = node.parent
    if isinstance(parent, exp.EQ) and node.arg_key == "this" and isinstance(parent.parent, exp.Update):
        return parent.arg_key == "expressions"
    return isinstance(parent, exp.Table) or (
        isinstance(parent, exp.Tuple) and parent.arg_key == "this" and isinstance(parent.parent, exp.Insert)
    )


def _is_alias(column: exp.Column) -> bool:
    name = column.table.lower()
    return any(each.alias_or_name.lower() == name for each in column.root().find_all(exp.Table, exp.Subquery))


def _may_be_column(column: exp.Column, value: Value) -> bool:
    """A variable that is named after the column it was read from is taken for that column in a query."""
    select = column.parent_select
    if select is None or not select.args.get("from_"):
        return False
    name = column.name.lower()
    return any(each.name.lower() == name for query in value.queries for each in query.find_all(exp.Column))
