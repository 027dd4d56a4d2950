"""How a query reads a node: as a warehouse table, or as the SQL of a tile or an ephemeral model."""

from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from graph.core.facts import Statement
from graph.core.materialization import Materialization
from graph.core.names import RELATIONS, extends, join_name, split_name, tail
from graph.lookup.graph_view import ReplayGraph
from graph.probes.adapting import standardized
from graph.project.specs import NodeSpec
from graph.sql import ALWAYS_TRUE, NUMERIC, is_unset_filter, parse_type

MAX_INLINED = 200
_ONLY_ONE = "only_one"


class NoRelation(Exception):
    """The node cannot be read in a warehouse. The message is a sentence that says why."""


class Relations:
    """Every tree that it returns is the caller's own to change."""

    def __init__(self, graph: ReplayGraph, dialect: str = "") -> None:
        """SQL of no known dialect is read in this one, so that `/` means what it does in the warehouse."""
        self.graph, self._dialect = graph, dialect
        self._parsed: dict[str, tuple[Statement, list[exp.Expr] | None]] = {}
        self._spellings: dict[str, dict[str, exp.Identifier]] = {}
        self._readers: dict[str, list[str]] = {}
        self._tables: dict[str, exp.Table] = {}
        self._inlining: list[str] = []
        self._inlined = 0

    def relation(self, spec: NodeSpec, alias: str = "t") -> exp.Table | exp.Subquery:
        """What follows FROM."""
        name = exp.TableAlias(this=exp.to_identifier(alias))
        if is_inlined(spec):
            return exp.Subquery(this=self.query(spec), alias=name)
        table = self.table(spec)
        table.set("alias", name)
        return table

    def column(self, spec: NodeSpec, name: str, alias: str = "t") -> exp.Column:
        """The graph's names are lower case; this one is spelled as the SQL spells it."""
        return exp.Column(this=self._spelled(spec, name), table=exp.to_identifier(alias) if alias else None)

    def table(self, spec: NodeSpec) -> exp.Table:
        if spec.kind not in RELATIONS:
            raise NoRelation(f"{spec.title} is a {spec.kind.value}, not a table in the warehouse.")
        if spec.key not in self._tables:
            parts = self._name_parts(spec)
            table = exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))
            table.meta[_ONLY_ONE] = len(parts) == 3 and self._alone_in_its_schema(spec)
            self._tables[spec.key] = table
        return self._tables[spec.key].copy()

    def query(self, spec: NodeSpec, statement: str = "") -> exp.Query:
        """The SELECT that makes the node, with each table that it reads named in full or inlined."""
        if not statement and len(spec.statements) != 1 and is_inlined(spec):
            raise NoRelation(f"{spec.title} is not made by one SQL query.")
        if spec.key in self._inlining or self._inlined > MAX_INLINED:
            raise NoRelation(f"{spec.title} reads itself, or too many queries that are not stored.")
        query = self.named(spec, statement)
        self._inlined = self._inlined + 1 if self._inlining else 0
        self._inlining.append(spec.key)
        try:
            for table, read in self.tables_in(query, spec, statement):
                self.point(table, read)
        finally:
            self._inlining.pop()
        return query

    def named(self, spec: NodeSpec, statement: str = "") -> exp.Query:
        """That SELECT as it was written, with each output under the name that the node gives it."""
        query = first = self.written(spec, statement)
        while isinstance(first, (exp.SetOperation, exp.Subquery)):
            first = first.this
        if (
            isinstance(first, exp.Select)
            and len(first.expressions) == len(spec.columns)
            and not first.is_star
        ):
            for output, column in zip(list(first.expressions), spec.columns, strict=True):
                has_name = isinstance(output, (exp.Alias, exp.Column))
                if not has_name or output.output_name.lower() != column.name:
                    output.replace(exp.alias_(output.unalias(), self._spelled(spec, column.name)))
        return query

    def inserted(self, spec: NodeSpec) -> tuple[str, exp.Select] | None:
        """For a table that one plain INSERT fills: its id, and its SELECT as the table takes it."""
        trees = [
            (each.id, tree) for each in spec.statements for tree in self._parse(each.id)[1] or [exp.Command()]
        ]
        writes = [(id, tree) for id, tree in trees if not _only_prepares(tree)]
        if (
            len(writes) != 1
            or not isinstance(insert := writes[0][1], exp.Insert)
            or insert.args.get("conflict")
        ):
            return None
        query = self.written(spec, writes[0][0])
        names = [each.name.lower() for each in insert.this.expressions] or [
            each.name for each in spec.columns if spec.complete
        ]
        if not isinstance(query, exp.Select) or query.is_star or len(names) != len(query.expressions):
            return None
        dialect = self._parse(writes[0][0])[0].sql.dialect or self._dialect
        for output, name in zip(list(query.expressions), names, strict=True):
            column = spec.column(name)
            value = output.unalias().copy()
            # The table rounds an amount to its column's type.
            is_number = column and parse_type(column.type, dialect).family in NUMERIC
            value = exp.cast(value, column.type, dialect=dialect) if column and is_number else value
            output.replace(exp.alias_(value, self._spelled(spec, name)))
        return writes[0][0], query

    def written(self, spec: NodeSpec, statement: str = "") -> exp.Query:
        """That SELECT as it was written, its identifiers' lines intact."""
        if not spec.statements:
            raise NoRelation(f"{spec.title} has no SQL.")
        said, trees = self._parse(statement or spec.statements[0].id)
        if said.python:
            raise NoRelation(f"{spec.title} is made by Python, which Walkback reads but does not run.")
        if said.gap:
            raise NoRelation(f"The SQL of {spec.title} is not all known: {said.gap.rstrip('.')}.")
        queries = [query for tree in trees or () if (query := _query_in(tree))]
        if len(queries) != 1:
            raise NoRelation(f"The SQL of {spec.title} is not one query that can be run as it stands.")
        query = queries[0].copy()
        query.transform(_without_unset_filter, copy=False)
        return query

    def tables_in(
        self, query: exp.Expr, spec: NodeSpec, statement: str = ""
    ) -> list[tuple[exp.Table, NodeSpec]]:
        """The tables that a node's query reads, with their nodes. CTEs are not among them."""
        defaults = self._parse(statement or spec.statements[0].id)[0].sql.defaults
        reads = dict(spec.reads)
        try:
            sources = [source for scope in traverse_scope(query) for source in scope.sources.values()]
        except SqlglotError as error:
            raise NoRelation(f"The SQL of {spec.title} cannot be run: {error}") from None
        found = []
        for table in {id(each): each for each in sources if isinstance(each, exp.Table)}.values():
            parts = [part.name for part in table.parts]
            name = join_name(parts)
            prefixes = [[defaults.database, schema] for schema in defaults.schemas] if len(parts) == 1 else []
            spellings = [join_name([*prefix, *parts]) for prefix in (*prefixes, [defaults.database], [])]
            spellings += [each for each in reads if extends(each, name)]
            nodes = [node for each in spellings if each in reads and (node := self.graph.node(reads[each]))]
            if nodes and isinstance(table.this, exp.Identifier):
                found.append((table, next((node for node in nodes if node.defined), nodes[0])))
        return found

    def point(self, table: exp.Table, spec: NodeSpec) -> None:
        """Makes a table in a query read the node, under the name by which the query knows it."""
        alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
        shorten_qualifiers(table)
        if is_inlined(spec):
            kept = {key: table.args.get(key) for key in ("joins", "pivots", "sample")}
            table.replace(exp.Subquery(this=self.query(spec), alias=alias, **kept))
        elif spec.kind in RELATIONS:
            named = self.table(spec)
            for key in ("this", "db", "catalog"):
                table.set(key, named.args.get(key))
            table.set("alias", alias)
            table.meta.update(named.meta)

    def _parse(self, id: str) -> tuple[Statement, list[exp.Expr] | None]:
        """Lineage's own parser puts stand-ins where it cannot read, so its trees must never be run."""
        if id not in self._parsed:
            statement = self.graph.statements([id])[id]
            dialect = statement.sql.dialect or self._dialect
            try:
                parsed = [] if statement.python else sqlglot.parse(statement.sql.text, dialect)
                trees = [standardized(each, dialect) for each in parsed if each]
            except (SqlglotError, RecursionError, ValueError):
                self._parsed[id] = statement, None
            else:
                self._parsed[id] = statement, trees
        return self._parsed[id]

    def _spelled(self, spec: NodeSpec, name: str) -> exp.Identifier:
        if spec.key not in self._spellings:
            self._spellings[spec.key] = self._spellings_of(spec)
        known = self._spellings[spec.key].get(name)
        return exp.Identifier(this=known.name, quoted=known.quoted) if known else exp.to_identifier(name)

    def _spellings_of(self, spec: NodeSpec) -> dict[str, exp.Identifier]:
        """Of its columns: from the catalog, else as its own SQL gives them, else as its readers use them."""
        found = {name.lower(): exp.to_identifier(name, quoted=True) for name in spec.spelled_columns}
        for tree in self._own_trees(spec):
            for each in sorted(tree.find_all(exp.Identifier), key=_rank_in_own_sql):
                found.setdefault(each.name.lower(), each)
        used = [each for tree in self._readers_trees(spec) for each in tree.find_all(exp.Identifier)]
        for each in sorted(used, key=lambda each: _rank_in_reader(each, spec)):
            found.setdefault(each.name.lower(), each)
        return found

    def _name_parts(self, spec: NodeSpec) -> list[exp.Identifier]:
        """The last first. They come from the manifest or the catalog, else from references to the table."""
        names = split_name(spec.key)[::-1][:3]
        given = [exp.to_identifier(each, quoted=True) for each in reversed(spec.spelled_name)]
        trees = (*self._own_trees(spec), *self._readers_trees(spec))
        tables = [each for tree in trees for each in tree.find_all(exp.Table) if _is_table_of(each, spec)]
        # A bare name may be a CTE's.
        tables.sort(key=lambda each: (-len(each.parts), _has_cte(each)))
        spellings: list[Sequence[exp.Expr]] = [given, *(each.parts[::-1] for each in tables)]
        parts = []
        for place, name in enumerate(names):
            said = (each[place] for each in spellings if len(each) > place)
            known = next((each for each in said if each.name.lower() == name), exp.to_identifier(name))
            parts.append(exp.Identifier(this=known.name, quoted=bool(known.args.get("quoted"))))
        return parts

    def _own_trees(self, spec: NodeSpec) -> list[exp.Expr]:
        return [tree for each in spec.statements for tree in self._parse(each.id)[1] or ()]

    def _readers_trees(self, spec: NodeSpec) -> list[exp.Expr]:
        """Of a few of them."""
        if spec.tile or spec.metric:
            return []
        if spec.key not in self._readers:
            edges = self.graph.edges_out_of({spec.key: None}).get(spec.key, [])
            self._readers[spec.key] = list(dict.fromkeys(e.statement for e in edges if e.statement))[:3]
        return [tree for id in self._readers[spec.key] for tree in self._parse(id)[1] or ()]

    def _alone_in_its_schema(self, spec: NodeSpec) -> bool:
        ending = split_name(spec.key)[-2:]
        keys = {key for _, key in self.graph.named([tail(spec.key)]) if split_name(key)[-2:] == ending}
        return keys <= {spec.key}


def is_inlined(spec: NodeSpec) -> bool:
    """It is stored nowhere, so reading it means running its SQL."""
    ephemeral = spec.materialization is Materialization.EPHEMERAL
    return ephemeral or (spec.kind not in RELATIONS and bool(spec.statements))


def shorten_qualifiers(table: exp.Table) -> None:
    """Makes `shop.orders.amount` `orders.amount`, which still holds once the table has an alias."""
    for column in table.parent_select.find_all(exp.Column) if table.parent_select else ():
        if column.db and column.table.lower() == table.name.lower():
            column.set("db", None)
            column.set("catalog", None)


def without_databases(query: exp.Expr) -> exp.Expr:
    """A copy or a replica goes by another name. A database stays where it tells two tables apart."""
    query = query.copy()
    for table in query.find_all(exp.Table):
        if table.meta.get(_ONLY_ONE):
            table.set("catalog", None)
    return query


def _only_prepares(tree: exp.Expr) -> bool:
    """It makes the table, or clears rows for the INSERT that follows."""
    is_definition = isinstance(tree, exp.Create) and not tree.expression
    return is_definition or isinstance(tree, (exp.Delete, exp.TruncateTable, exp.Drop))


def _without_unset_filter(node: exp.Expr) -> exp.Expr:
    """A dashboard's filter that is offered but not set has no value to run with."""
    return exp.condition(ALWAYS_TRUE) if is_unset_filter(node) else node


def _rank_in_own_sql(identifier: exp.Identifier) -> int:
    """The final SELECT's outputs come first, then other names that are given, then columns that are read."""
    holder = identifier.parent
    is_column = isinstance(holder, exp.Column) and identifier.arg_key == "this"
    if not holder or not (is_column or isinstance(holder, (exp.Alias, exp.ColumnDef))):
        return 3
    select = holder.parent
    is_final = isinstance(select, exp.Select) and not select.find_ancestor(exp.Select, exp.CTE)
    return 0 if is_final or isinstance(holder, exp.ColumnDef) else 1 + is_column


def _rank_in_reader(identifier: exp.Identifier, spec: NodeSpec) -> tuple[bool, bool, int]:
    """Columns come first: those beside the table, then those nearest to it. A reader's alias is its own."""
    is_column = isinstance(identifier.parent, exp.Column) and identifier.arg_key == "this"
    select = identifier.parent_select
    tables = [each for each in select.find_all(exp.Table) if each.parent_select is select] if select else []
    qualifier = identifier.parent.text("table").lower() if identifier.parent else ""
    is_beside = any(
        _is_table_of(each, spec) and not _has_cte(each) and qualifier in ("", each.alias_or_name.lower())
        for each in tables
    )
    return not is_column, not is_beside, identifier.meta.get("start", 0)


def _is_table_of(table: exp.Table, spec: NodeSpec) -> bool:
    written = reversed([part.name.lower() for part in table.parts])
    return bool(table.name) and all(a == b for a, b in zip(written, split_name(spec.key)[::-1], strict=False))


def _has_cte(table: exp.Table) -> bool:
    ctes = () if table.db else table.root().find_all(exp.CTE)
    return any(each.alias.lower() == table.name.lower() for each in ctes)


def _query_in(tree: exp.Expr) -> exp.Query | None:
    if (output := tree.args.get("returning")) and output.args.get("into"):
        return None  # OUTPUT ... INTO fills a second table, with other columns than the query's.
    query = tree.expression if isinstance(tree, (exp.Create, exp.Insert)) else tree
    while isinstance(query, exp.Subquery):
        query = query.this
    if not isinstance(query, exp.Query):
        return None
    if query is not tree and tree.args.get("with_") and not query.args.get("with_"):
        query = query.copy()
        query.set("with_", tree.args["with_"].copy())
    return query
