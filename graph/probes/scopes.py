"""A node's query taken apart: what each SELECT in it reads, and which column there carries the date."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from graph.probes.relations import Relations
from graph.probes.timing import PeriodColumn
from graph.project.specs import NodeSpec
from graph.sql import Family, parse_type

_NODE = "node"
_DEEPEST = 50


class Dated(NamedTuple):
    subject: exp.Column
    column: PeriodColumn


class Scopes:
    def __init__(
        self, relations: Relations, spec: NodeSpec, dates: Mapping[str, PeriodColumn], statement: str = ""
    ) -> None:
        self.spec, self.query = spec, relations.written(spec, statement)
        self.reads: dict[str, NodeSpec] = {}
        for table, read in relations.tables_in(self.query, spec, statement):
            table.meta[_NODE] = read.key
            self.reads[read.key] = read
        self._relations, self._dates = relations, dates

    def runnable(self, built: exp.Select, place: exp.Expr) -> exp.Select:
        """A query built from parts found at `place`, with the CTEs that it needs and its tables in full."""
        built = built.copy()
        needed = {table.name.lower() for table in built.find_all(exp.Table) if not table.db}
        ctes: list[exp.CTE] = []
        for cte in reversed(_ctes_at(place)):
            if cte.alias.lower() in needed:
                ctes.insert(0, cte)
                needed |= {table.name.lower() for table in cte.find_all(exp.Table) if not table.db}
        if ctes:
            recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in ctes)
            built.set("with_", exp.With(expressions=[cte.copy() for cte in ctes], recursive=recursive))
        for table in list(built.find_all(exp.Table)):
            if key := table.meta.get(_NODE):
                self._relations.point(table, self.reads[key])
        return built

    def date_in(self, items: list[exp.Expr], depth: int = 0) -> Dated | None:
        """The first of these FROM items that has a period column."""
        for item in items:
            alias = item.args["alias"].this if item.args.get("alias") else item.this
            if isinstance(alias, exp.Identifier) and (found := self._date_of(item, depth)):
                return Dated(exp.Column(this=found.subject.this.copy(), table=alias.copy()), found.column)
        return None

    def date_out_of(self, query: exp.Expr | None, depth: int = 0) -> Dated | None:
        """The output that hands on an input's date, as it is or cast."""
        while isinstance(query, (exp.SetOperation, exp.Subquery)):
            query = query.this
        if not isinstance(query, exp.Select) or depth > _DEEPEST:
            return None
        if not (date := self.date_in(sources(query), depth + 1)):
            return None
        for output in query.expressions:
            inner = output.unalias()
            read = inner.this if isinstance(inner, (exp.Cast, exp.Date)) else inner
            if isinstance(read, exp.Column) and read.table.lower() not in ("", date.subject.table.lower()):
                continue
            if output.is_star:
                return date
            name = output.args.get("alias") or (output.this if isinstance(output, exp.Column) else None)
            if name and isinstance(read, exp.Column) and read.name.lower() == date.column.name:
                family = Family.DATE if isinstance(inner, exp.Date) else date.column.family
                family = parse_type(inner.to.sql(), "").family if isinstance(inner, exp.Cast) else family
                parser = date.column.parser if read is inner else None
                return Dated(exp.Column(this=name.copy()), PeriodColumn(name.name.lower(), family, parser))
        return None

    def owners(self, test: exp.Expr, items: list[exp.Expr]) -> set[str] | None:
        """The FROM items, by name, whose columns a test reads; None where that is in doubt."""
        if test.find(exp.Query):
            return None
        found = set()
        for column in test.find_all(exp.Column):
            having = [each for each in items if self._has(each, column.name.lower())]
            if not column.table and len(having) != 1:
                return None
            found.add((column.table or having[0].alias_or_name).lower())
        return found

    def node_of(self, item: exp.Expr) -> str:
        """The key of the node that a FROM item reads; empty for a CTE or a derived table."""
        return item.meta.get(_NODE, "")

    def read_called(self, name: str) -> NodeSpec | None:
        found = [each for key, each in self.reads.items() if f".{key}".endswith(f".{name}")]
        return found[0] if len(found) == 1 else None

    def spelled(self, name: str) -> exp.Identifier:
        """One of the node's own columns."""
        return self._relations.column(self.spec, name, "").this

    def column_in(self, select: exp.Select, name: str, key: str = "") -> exp.Column | None:
        """As the select can read it, from one FROM item alone. With a key, from that node."""
        having = [e for e in sources(select) if self._gives(e, name) and key in ("", self.node_of(e))]
        if len(having) != 1:
            return None
        item, spec = having[0], next((each for each in self.reads.values() if each.column(name)), self.spec)
        alias = item.args["alias"].this if item.args.get("alias") else item.this
        table = alias.copy() if isinstance(alias, exp.Identifier) else None
        return exp.Column(this=self._relations.column(spec, name, "").this, table=table)

    def _gives(self, item: exp.Expr, name: str) -> bool:
        query = None if self.node_of(item) else query_of(item)
        through_star = isinstance(query, exp.Select) and query.is_star and sources(query)
        return self._has(item, name) or any(self._gives(each, name) for each in through_star or ())

    def _date_of(self, item: exp.Expr, depth: int) -> Dated | None:
        if item.alias_column_names:
            return None
        if not (key := item.meta.get(_NODE)):
            return self.date_out_of(query_of(item), depth)
        date = self._dates.get(key)
        return Dated(self._relations.column(self.reads[key], date.name, ""), date) if date else None

    def _has(self, item: exp.Expr, name: str) -> bool:
        if key := item.meta.get(_NODE):
            return self.reads[key].column(name) is not None
        query = query_of(item)
        return isinstance(query, exp.Query) and name in map(str.lower, query.named_selects)


def sources(select: exp.Select) -> list[exp.Expr]:
    first = select.args.get("from_")
    return [first.this, *(join.this for join in select.args.get("joins") or ())] if first else []


def query_of(item: exp.Expr) -> exp.Expr | None:
    if isinstance(item, exp.Subquery):
        return item.this
    named = (cte for cte in reversed(_ctes_at(item)) if cte.alias.lower() == item.name.lower())
    return next((cte.this for cte in named), None) if isinstance(item, exp.Table) and not item.db else None


def _ctes_at(place: exp.Expr) -> list[exp.CTE]:
    """Those in scope, the outermost first."""
    found: list[exp.CTE] = []
    node: exp.Expr | None = place
    child = None
    while node is not None:
        if isinstance(node, exp.With) and child is not None:
            found[:0] = node.expressions[: child.index]
        elif (clause := node.args.get("with_")) and clause is not child:
            found[:0] = clause.expressions
        node, child = node.parent, node
    return found
