"""Terms to one query: a CTE for each table of the model, and a SELECT for each that is aggregated."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from graphlib import CycleError, TopologicalSorter

from ingest.readers.power_bi import sql
from ingest.readers.power_bi.dax.context import (
    AGGREGATE_MARK,
    COLUMN_MARK,
    Aggregate,
    Context,
    Field,
    Filter,
    TableValue,
    fields_in,
)
from ingest.readers.power_bi.dax.lowering import MAX_FORMULA_DEPTH, Lowering
from ingest.readers.power_bi.model import Relationship, Table
from ingest.readers.power_bi.power_query.evaluation import Queries
from ingest.readers.shared.tiles import CannotLower

_CTE_MARK = re.compile("\x05([^\x05]*)\x05")


@dataclass
class _Block:
    """The aggregates that run over the same table, at the same grain."""

    table: str
    groups: tuple[str, ...]
    links: tuple[Relationship, ...]
    members: dict[int, Aggregate] = field(default_factory=dict)


class Assembly:
    def __init__(self, lowering: Lowering, queries: Queries) -> None:
        self.tables: dict[str, dict[str, None]] = defaultdict(dict)
        """The model's tables that the query reads, with their columns."""
        self._lowering = lowering
        self._model = lowering.model
        self._queries = queries
        self._names = [each.name for each in self._model.tables.values()]
        self._ctes: dict[str, str] = {}
        self._calculated_column = cache(lowering.calculated_column)
        self._calculated_table = cache(
            lambda name: lowering.calculated_table(self._model.tables[name.lower()])
        )
        self._subquery = cache(self._nested)

    def query(self, outputs: Mapping[str, str], having: Sequence[str], context: Context) -> str:
        """`outputs` holds the context's groups and the terms that are aggregated for each."""
        keys = [each.term for each in context.groups]
        outputs = {
            name: term if term in keys else self._summed(term, context) for name, term in outputs.items()
        }
        having = [self._summed(each, context) for each in having]
        blocks = self._blocks([*outputs.values(), *having], context)
        if len(blocks) == 1:
            body = self._flat(blocks[0], outputs, having, context)
        else:
            body = self._joined(blocks, outputs, having, context)
        return self._with_ctes(body)

    def _summed(self, term: str, context: Context) -> str:
        """A column that an unread function takes is outside any aggregate, which SQL does not allow."""
        return COLUMN_MARK.sub(
            lambda found: self._lowering.aggregate(f"MAX({found[0]})", TableValue(found[1], context)), term
        )

    def _blocks(self, terms: list[str], context: Context) -> list[_Block]:
        blocks: dict[object, _Block] = {}
        for position in dict.fromkeys(int(each) for term in terms for each in AGGREGATE_MARK.findall(term)):
            aggregate = self._applied(self._lowering.aggregates[position])
            key = (
                aggregate.table,
                tuple(each.term for each in aggregate.context.groups),
                aggregate.context.links,
            )
            blocks.setdefault(key, _Block(*key)).members[position] = aggregate
        found = sorted(blocks.values(), key=lambda each: -len(each.groups))
        covered = {term for each in found for term in each.groups}
        listed = [each for each in context.groups if each.term not in covered]
        tables = list(dict.fromkeys(target.table for each in listed for target in each.targets))
        related = self._hub(tables)
        for hub in [related] if related else tables:
            reached = self._model.routes([hub])
            groups = (each for each in listed if all(target.table in reached for target in each.targets))
            found.append(_Block(hub, tuple(each.term for each in groups), ()))
        return found or [_Block("", (), ())]

    def _hub(self, tables: list[str]) -> str:
        """A table through which all of these are related: one of them, if one will do."""
        hubs = (each for each in [*tables, *self._names] if self._model.routes([each]).keys() >= set(tables))
        return next(hubs, "") if tables else ""

    def _applied(self, aggregate: Aggregate) -> Aggregate:
        """An aggregate with only the filters and groups that reach its table."""
        context = aggregate.context
        starts = [aggregate.table, *(each.table for each in fields_in(aggregate.call))]
        for each in context.filters:
            if each.expanded and aggregate.table in self._model.routes(
                [each.targets[0].table], context.links
            ):
                starts.append(each.targets[0].table)
        reached = self._model.routes(starts, context.links)
        return aggregate._replace(context=context.only(lambda target: target.table in reached))

    def _parts(self, block: _Block, context: Context) -> tuple[dict[int, str], tuple[Filter, ...]]:
        """Each aggregate with the filters that are its alone, and the filters that all share."""
        lists = [each.context.filters for each in block.members.values()]
        if not lists:
            lists = [self._applied(Aggregate(" ".join(block.groups), block.table, context)).context.filters]
        common = (each for each in lists[0] if all(each in other for other in lists))
        shared = tuple(sorted(common, key=lambda each: each.offered))
        calls = {}
        for position, aggregate in block.members.items():
            own = " AND ".join(each.term for each in aggregate.context.filters if each not in shared)
            calls[position] = f"{aggregate.call} FILTER (WHERE {own})" if own else aggregate.call
        return calls, shared

    def _flat(
        self, block: _Block, outputs: Mapping[str, str], having: Sequence[str], context: Context
    ) -> str:
        calls, shared = self._parts(block, context)

        def filled(term: str) -> str:
            return (
                term if term in block.groups else AGGREGATE_MARK.sub(lambda found: calls[int(found[1])], term)
            )

        columns = {name: filled(term) for name, term in outputs.items()}
        return self._select(block, columns, shared, list(map(filled, having)))

    def _joined(
        self, blocks: list[_Block], outputs: Mapping[str, str], having: Sequence[str], context: Context
    ) -> str:
        labels = {term: name for name, term in outputs.items()}
        holders: dict[str, list[str]] = defaultdict(list)
        values: dict[int, str] = {}
        source = ""
        for block in blocks:
            calls, shared = self._parts(block, context)
            columns = {labels[term]: term for term in block.groups}
            names = {}
            for position, call in calls.items():
                names[position] = sql.unused_name("value", columns)
                columns[names[position]] = call
            cte = self._cte(f"{block.table or 'fixed'} totals", self._select(block, columns, shared))
            values |= {position: f"{cte}.{sql.quoted(name)}" for position, name in names.items()}
            own = {term: f"{cte}.{sql.quoted(labels[term])}" for term in block.groups}
            on = [
                f"{_first(holders[term])} IS NOT DISTINCT FROM {own[term]}" for term in own if holders[term]
            ]
            joined = f"FULL JOIN {cte} ON {' AND '.join(on)}" if on else f"CROSS JOIN {cte}"
            source = f"{source} {joined}" if source else cte
            for term, column in own.items():
                holders[term].append(column)

        def filled(term: str) -> str:
            if term in holders:
                return _first(holders[term])
            return AGGREGATE_MARK.sub(lambda found: values[int(found[1])], term)

        return sql.select(
            {name: filled(term) for name, term in outputs.items()}, source, list(map(filled, having))
        )

    def _nested(self, position: int) -> str:
        """An aggregate that is used within a row, a filter or another aggregate."""
        aggregate = self._applied(self._lowering.aggregates[position])
        context = aggregate.context
        current = [
            Filter(sql.opaque("dax", "current_row", [each.term]), each.targets) for each in context.groups
        ]
        block = _Block(aggregate.table, (), context.links)
        select = self._select(block, {"value": aggregate.call}, context.plus(*current).filters)
        return f'(SELECT "value" FROM {self._cte(f"{aggregate.table} value".strip(), select)})'

    def _select(
        self, block: _Block, columns: Mapping[str, str], filters: Sequence[Filter], having: Sequence[str] = ()
    ) -> str:
        # The marks survive in the text, so the joins are worked out last, from all that it names.
        place = "\x06"
        text = sql.select(columns, place, [each.term for each in filters], block.groups)
        text = self._inlined(text + (f" HAVING {' AND '.join(having)}" if having else ""))
        own = (each for member in block.members.values() for each in member.context.filters)
        tables = [each.table for each in fields_in(text)]
        tables += [target.table for each in (*filters, *own) for target in each.targets]
        text = text.replace(place, self._source(block, tables))
        text = COLUMN_MARK.sub(lambda found: self._column(Field(*found.groups())), text)
        return sql.bounded(AGGREGATE_MARK.sub(lambda found: self._subquery(int(found[1])), text))

    def _inlined(self, term: str, depth: int = 0) -> str:
        """A term with each calculated column replaced by its formula."""

        def formula(found: re.Match[str]) -> str:
            if depth > MAX_FORMULA_DEPTH:
                raise CannotLower(f"the calculated column {found[1]}[{found[2]}] refers to itself")
            lowered = self._calculated_column(Field(*found.groups()))
            return self._inlined(lowered, depth + 1) if lowered else found[0]

        return sql.bounded(COLUMN_MARK.sub(formula, term))

    def _source(self, block: _Block, tables: list[str]) -> str:
        if not block.table and not tables:
            return f"{sql.ONE_ROW} AS one"
        start = block.table or tables[0]
        routes = self._model.routes([start], block.links)
        routes = self._model.routes(routes, block.links, any_way=True) | routes
        clauses = {start: self._table(start)}

        def join(table: str) -> None:
            link = routes.get(table)
            if table in clauses:
                return
            if link is None:
                clauses[table] = f"CROSS JOIN {self._table(table)}"
                return
            join(link.many if link.one == table else link.one)
            on = self._inlined(
                f"{self._key(link.many, link.many_column)} = {self._key(link.one, link.one_column)}"
            )
            clauses[table] = f"LEFT JOIN {self._table(table)} ON {on}"
            tables.extend(each.table for each in fields_in(on))

        for table in tables:
            join(table)
        return " ".join(clauses.values())

    def _key(self, table: str, name: str) -> str:
        column = self._model.column(table, name)
        return (
            Field(table, column.name).mark
            if column
            else sql.unknown(f"the model has no column {table}[{name}]")
        )

    def _table(self, name: str) -> str:
        if not self._model.table(name):
            return f"{sql.unknown(f'the model has no table {name}')} AS {sql.quoted(name)}"
        self.tables.setdefault(name, {})
        return f"\x05{name}\x05"

    def _column(self, column: Field) -> str:
        self.tables[column.table][column.column] = None
        return f"{sql.quoted(column.table)}.{sql.quoted(column.column)}"

    def _cte(self, name: str, select: str) -> str:
        same = next((key for key, text in self._ctes.items() if text == select and "value" in name), None)
        name = same or sql.unused_name(name, [*self._names, *self._ctes])
        self._ctes[name] = select
        sql.check_size(sum(map(len, self._ctes.values())))
        return f"\x05{name}\x05"

    def _with_ctes(self, body: str) -> str:
        # A calculated table asks for further columns of the tables that it is made from.
        made: dict[str, int] = {}
        while waiting := [name for name, columns in self.tables.items() if made.get(name) != len(columns)]:
            for name in waiting:
                made[name] = len(self.tables[name])
                self._ctes[name] = self._table_query(
                    self._model.tables[name.lower()], list(self.tables[name])
                )
        needs = {name: dict.fromkeys(_CTE_MARK.findall(text)) for name, text in self._ctes.items()}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            raise CannotLower(f"the calculated table {error.args[1][0]} depends on itself") from error
        ctes = ", ".join(f"{sql.quoted(name)} AS ({self._ctes[name]})" for name in order)
        return sql.bounded(
            _CTE_MARK.sub(lambda found: sql.quoted(found[1]), f"WITH {ctes} {body}" if ctes else body)
        )

    def _table_query(self, table: Table, names: list[str]) -> str:
        sources = {name: table.columns[name.lower()].source for name in names}
        if not table.dax:
            return self._queries.select(table, sources)
        rows: TableValue = self._calculated_table(table.name)
        columns = {name: self._column_of(rows, source, table) for name, source in sources.items()}
        keys = tuple(each.mark for each in rows.fields) if rows.distinct else ()
        filters = self._applied(Aggregate(" ".join(keys), rows.table, rows.context)).context.filters
        return self._select(_Block(rows.table, keys, rows.context.links), columns, filters)

    def _column_of(self, rows: TableValue, source: str, table: Table) -> str:
        """`source` is written `[Amount]` or `Sales[Amount]`."""
        name = source.partition("[")[2].removesuffix("]").replace("]]", "]") or source
        if name.lower() in rows.columns:
            return rows.columns[name.lower()]
        if rows.whole and (column := self._model.column(rows.table, name)):
            return Field(rows.table, column.name).mark
        if unknown := next(filter(sql.first_unknown, rows.columns.values()), ""):
            return unknown
        if not rows.table and not rows.columns:
            return sql.entered(name)
        return sql.unknown(f"the DAX of {table.name} is not known to give the column {name}")


def _first(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 else f"COALESCE({', '.join(columns)})"
