"""A data source's tables, custom SQL, unions, joins and relationships as a FROM clause."""

import re
from collections.abc import Callable
from functools import lru_cache, reduce
from xml.etree.ElementTree import Element

import networkx as nx
from sqlglot import exp

from graph.core.names import split_name
from ingest.readers.shared.sql_trees import literal, parse_query, unknown, without_terminator
from ingest.readers.shared.tiles import CannotLower
from ingest.readers.tableau import formulas, functions
from ingest.readers.tableau.connections import Connection
from ingest.readers.tableau.drafts import Draft
from ingest.readers.tableau.sources import DataSource
from ingest.readers.tableau.terms import NAME, PARAMETERS, Call, Field, Stored, Term, field_at

_SIDES = {"left": "LEFT", "right": "RIGHT", "full": "FULL"}
_ESCAPES = re.compile(rf"<<|>>|<\[{PARAMETERS}\]\.({NAME})>|<{PARAMETERS}\.([^<>\n]{{1,200}})>")
_UNION_LABELS = ("Table Name", "Sheet", "Path", "File Paths")

_Joined = tuple[exp.Expr, list[exp.Join]]


class Tables:
    """Those of one SELECT. Every joined table decides its rows, but a related one only if it is used."""

    def __init__(self, draft: Draft, source: DataSource, lower: Callable[[Term], exp.Expr]) -> None:
        self._draft = draft
        self._source = source
        self._lower = lower
        self._used: dict[str, None] = {}
        self._measured: dict[str, None] = {}
        self._read: dict[str, dict[str, None]] = {}
        draft.sources[source.name] = source

    def use(self, logical_table: str, measured: bool) -> None:
        if logical_table in self._source.logical_tables:
            self._used[logical_table] = None
            if measured:
                self._measured[logical_table] = None

    def column(self, stored: Stored, measured: bool) -> exp.Expr:
        name = self._draft.name(stored.column)
        if len(self._source.tables) == 1:
            stored = Stored(next(iter(self._source.tables)), stored.column)
        if (table := self._source.tables.get(stored.table)) is None:
            if stored.table:
                return unknown(f"the data source {self._source.title!r} has no table {stored.table!r}")
            self._used.update(dict.fromkeys(self._source.logical_tables))
            return exp.Column(this=name)
        self.use(self._source.owners[stored.table], measured)
        if table.get("type") == "pivot":
            return self._pivoted(table, stored.column)
        self._read.setdefault(stored.table, {})[stored.column] = None
        return exp.Column(this=name, table=self._alias(stored.table))

    def build(self) -> _Joined:
        """Builds the FROM clause. Call it last, once it is known which tables are used."""
        logical = self._source.logical_tables
        if not logical:
            kind = self._source.connection.kind or "missing"
            raise CannotLower(
                f"the data source {self._source.title!r} has no tables (its connection is {kind})"
            )
        start = next(iter({**self._measured, **self._used, **logical}))
        related = {key: self._lower(_condition(each, field_at)) for key, each in self._paths(start).items()}
        first, joins = self._relation(logical[start])
        for key, condition in related.items():
            # Tableau sums each related table's rows once, however many rows they match.
            self._draft.approximate = True
            joins.append(exp.Join(this=_nested(*self._relation(logical[key])), side="LEFT", on=condition))
        return first, joins

    def _paths(self, start: str) -> dict[str, Element]:
        """The logical tables on the way to those in use, each with the condition that reaches it."""
        graph: nx.Graph[str] = nx.Graph()
        graph.add_node(start)
        for each in self._source.relationships:
            if all(end in self._source.logical_tables for end in each.ends):
                graph.add_edge(*each.ends, condition=each.condition)
        paths = nx.single_source_shortest_path(graph, start)
        found = {}
        for key in self._used:
            if key not in paths:
                raise CannotLower(f"it uses tables of {self._source.title!r} that no relationship connects")
            for before, after in nx.utils.pairwise(paths[key]):
                found[after] = graph.edges[before, after]["condition"]
        return found

    def _alias(self, table: str) -> exp.Identifier:
        label = self._source.title if self._source.connection.published else table
        return self._draft.alias((self._source.name, table), label)

    def _relation(self, relation: Element) -> _Joined:
        inner = relation.findall("relation")
        if relation.get("type") == "pivot" and inner:
            return self._relation(inner[0])
        if relation.get("type") != "join":
            table = self._table(relation)
            alias = self._alias(relation.get("name", ""))
            if table.db or table.this != alias:
                table.set("alias", exp.TableAlias(this=alias))
            return table, []
        tests = [
            self._lower(_condition(each, _joined_column)) for each in relation.iterfind("clause/expression")
        ]
        (first, joins), right = (self._relation(each) for each in inner)
        side = _SIDES.get(relation.get("join", "")) if tests else None
        on, kind = (exp.and_(*tests), None) if tests else (None, "CROSS")
        return first, [*joins, exp.Join(this=_nested(*right), side=side, kind=kind, on=on)]

    def _table(self, relation: Element) -> exp.Table:
        connection, name = self._source.connection_of(relation), relation.get("name", "")
        kind, path = relation.get("type"), relation.get("table") or name
        if connection.has_initial_sql:
            self._draft.note("The connection's initial SQL is not read.")
        if connection.published:
            return self._named(list(split_name(connection.published)))
        if kind == "union" and relation.find("relation") is not None:
            return self._union(relation)
        if connection.file:
            return exp.Table(
                this=exp.Anonymous(this="read_file", expressions=[literal(connection.file_of(path))])
            )
        if kind == "table":
            return self._named(connection.table_parts(path))
        if kind == "text":
            return self._custom_sql(relation, connection)
        what = "a stored procedure" if kind == "stored-proc" else f"a relation of the kind {kind!r}"
        return exp.Table(this=unknown(f"{name!r} is {what}, which cannot be traced"))

    def _named(self, parts: list[str]) -> exp.Table:
        names = [self._draft.name(each) for each in reversed(parts)]
        return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))

    def _union(self, relation: Element) -> exp.Table:
        """Tableau lines the members' columns up by name."""
        name = relation.get("name", "")
        selects: list[exp.Query] = []
        for member in relation.iterfind("relation"):
            listed = {each.get("name") for each in member.iterfind("columns/column")}
            items: list[exp.Expr] = []
            for column in self._read.get(name) or _UNION_LABELS[:1]:
                alias = self._draft.name(column)
                if column in listed or not (listed or column in _UNION_LABELS):
                    items.append(exp.Column(this=alias))
                else:
                    value = literal(member.get("name") if column in _UNION_LABELS else None)
                    items.append(exp.Alias(this=value, alias=alias))
            selects.append(exp.Select(expressions=items).from_(self._table(member), copy=False))
        whole = reduce(lambda one, other: exp.Union(this=one, expression=other, distinct=False), selects)
        return exp.Table(this=self._draft.cte(f"union of {name}", self._draft.sql(whole)))

    def _pivoted(self, pivot: Element, column: str) -> exp.Expr:
        self._draft.note(f"Only the inputs of the pivot {pivot.get('name')!r} are read.")
        groups = (each for each in pivot.iterfind("groups/group") if each.get("name") == column)
        paths = (field.get("name", "") for each in groups for field in each.iterfind("field"))
        return functions.opaque("pivot", [self._lower(_joined_column(path)) for path in paths])

    def _custom_sql(self, relation: Element, connection: Connection) -> exp.Table:
        draft, name = self._draft, relation.get("name", "")
        text = _ESCAPES.sub(lambda match: self._unescaped(match, connection.dialect), relation.text or "")
        text, query = _parsed(text.replace("\r\n", "\n").strip(), connection.dialect)
        if query is None:
            return exp.Table(this=unknown(f"the custom SQL {name!r} does not parse as one query"))
        if connection != draft.primary.connection:
            text = draft.sql(_qualified(query.copy(), connection))
        # The CTE must not hide a table of the same name from other custom SQL.
        return exp.Table(this=draft.cte(f"sql of {name}", text))

    def _unescaped(self, match: re.Match[str], dialect: str) -> str:
        """The file doubles the signs that could be taken for a parameter's brackets."""
        if not match.lastindex:
            return match[0][0]
        parameters = self._draft.workbook.sources[PARAMETERS]
        name = field_at(match[match.lastindex]).name
        name = next((key for key in parameters.columns if match[2] == parameters.caption(key)), name)
        return self._lower(Field(name, PARAMETERS)).sql(dialect)


@lru_cache(maxsize=64)
def _parsed(text: str, dialect: str) -> tuple[str, exp.Query | None]:
    """Cached, since every sheet of a workbook reads the same custom SQL."""
    return without_terminator(text, dialect), parse_query(text, dialect)


def _qualified(query: exp.Query, connection: Connection) -> exp.Query:
    """For custom SQL on another connection than the tile's, whose defaults do not hold for it."""
    own = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    for table in query.find_all(exp.Table):
        if isinstance(table.this, exp.Identifier) and (table.db or table.name.lower() not in own):
            if not table.db and connection.schema:
                table.set("db", exp.to_identifier(connection.schema))
            if table.db and not table.catalog and connection.database:
                table.set("catalog", exp.to_identifier(connection.database))
    return query


def _nested(first: exp.Expr, joins: list[exp.Join]) -> exp.Expr:
    if not joins:
        return first
    first.set("joins", joins)
    return exp.Subquery(this=first)


def _joined_column(path: str) -> Term:
    field = field_at(path)
    return field if field.source == PARAMETERS else Stored(field.source, field.name)


def _condition(expression: Element, field: Callable[[str], Term]) -> Term:
    """`op` is an operator if there are operands under it, and a formula if not."""
    operator = expression.get("op", "")
    if operands := tuple(_condition(each, field) for each in expression.iterfind("expression")):
        return Call({"==": "=", "!=": "<>"}.get(operator, operator.upper()), operands)
    return formulas.parse(operator, "A join's formula", field)
