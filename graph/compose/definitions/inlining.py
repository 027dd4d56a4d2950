"""Inlines a number's steps into one definition."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache

from sqlglot import exp

from graph.compose.columns import Columns, conjuncts
from graph.compose.definitions.clauses import (
    IN_SUBQUERY,
    PLACE,
    WRITTEN,
    Clause,
    Definition,
    Joined,
    Kind,
    Place,
    Unsupported,
    computed_in,
    references,
    scope_of,
)
from graph.compose.definitions.rendering import Unrenderable, render
from graph.compose.definitions.rollups import without_rollups
from graph.compose.definitions.spelling import bounds, canonical
from graph.compose.joins import qualified
from graph.compose.number import Number
from graph.compose.pruning import is_total
from graph.compose.steps import NODE, STEP, Composition, branches, items
from graph.sql import extent

MOST_TABLES = 60
MOST_TERMS = 3000

_UNDERSTOOD = frozenset(
    {"expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "order", "limit"}
)
_AROUND_A_CALL = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_KEEP_NULLS = (
    exp.Column, exp.Identifier, exp.Literal, exp.Cast, exp.DataType, exp.DataTypeParam, exp.Add, exp.Sub,
    exp.Mul, exp.Div, exp.Neg, exp.Lower, exp.Upper, exp.Trim, exp.Date, exp.DateTrunc, exp.TimestampTrunc,
    exp.Var, exp.Round,
)  # fmt: skip

Path = tuple[str, ...]
Getter = Callable[[exp.Identifier], exp.Expr]
"""Gives a FROM item's column, in terms of stored tables."""
Outer = Callable[[exp.Column], exp.Expr]


def definition_of(
    composition: Composition, number: Number, node: str, names: Mapping[str, str]
) -> Definition:
    """`node` is the tile's key, and `names` give each stored table's id. Raises `Unsupported`."""
    inliner = _Inliner(composition, Columns(composition, number.rows), names)
    select = _Select(inliner, number.rows, node, (), None)
    date = select.value(number.date) if number.date else None
    return without_rollups(Definition(inliner.clauses, select.value(number.measure), date))


class _Inliner:
    def __init__(
        self, composition: Composition, columns: Columns, names: Mapping[str, str], suffix: str = ""
    ) -> None:
        self.composition, self.columns, self.names, self.suffix = composition, columns, names, suffix
        self.clauses: list[Clause] = []
        self._used: Counter[str] = Counter()

    def add(self, kind: Kind, within: exp.Expr, path: Path, place: Place) -> Clause:
        """Named after the first table that `within` reads."""
        name = re.sub(
            r"\W+", "_", self.names.get(next(reversed(self._first_nodes(within)), ""), "values")
        ).lower()
        name = f"t_{name}" if kind is Kind.TABLE else f"{kind}_{name}"
        self._used[name] += 1
        self.clauses.append(
            clause := Clause(kind, f"{name[:44]}_{self._used[name]}{self.suffix}", path, place)
        )
        if sum(each.kind is Kind.TABLE for each in self.clauses) > MOST_TABLES:
            raise Unsupported(place.node, f"more than {MOST_TABLES} tables behind it")
        return clause

    def item(self, item: exp.Expr, node: str, path: Path) -> Getter:
        extras = {name for name, value in item.args.items() if value} - {"this", "db", "catalog", "alias"}
        if extras or item.alias_column_names or not (item.meta.get(NODE) or item.meta.get(STEP)):
            raise Unsupported(node, "a FROM item that is no plain table")
        if item.meta.get(NODE):
            clause = self.add(Kind.TABLE, item, path, _place(node, item))
            clause.terms.append(item.copy())
            return lambda name: exp.Column(this=name.copy(), table=exp.to_identifier(clause.id))
        step = self.composition.steps[item.meta[STEP]]
        if step.columns or step.is_recursive:
            raise Unsupported(step.node or node, "a recursive CTE, or one with a list of columns")
        if isinstance(step.query, exp.Select):
            return _Select(self, step.query, step.node or node, path, None).output
        return self._union(item, step.query, step.node or node, path)

    def joined(self, item: exp.Expr, node: str, path: Path) -> Getter:
        before = len(self.clauses)
        getter = self.item(item, node, path)
        tables = tuple(each.id for each in self.clauses[before:] if each.kind is Kind.TABLE)
        model = next((each for each in self._first_nodes(item)[:-1] if each != node), "")
        for each in self.clauses[before:] if tables else ():
            each.joined = (Joined(tables, model), *each.joined)
        return getter

    def _union(self, item: exp.Expr, query: exp.Expr, node: str, path: Path) -> Getter:
        selects = branches(query)
        unions = [each for each in query.find_all(exp.SetOperation) if each.parent_select is None]
        kinds = {
            (type(each), bool(each.args.get("distinct")), bool(each.args.get("limit"))) for each in unions
        }
        if kinds not in ({(exp.Union, False, False)}, {(exp.Union, True, False)}):
            raise Unsupported(node, "a set operation other than a plain UNION")
        place = _place(node, selects[-1])
        distinct = self.add(Kind.GROUP, query, path, place) if unions[0].args.get("distinct") else None
        path += (distinct.id,) if distinct else ()
        union = self.add(Kind.UNION, query, path, place)
        parts = {}
        for select in selects:
            branch = self.add(Kind.BRANCH, select, (*path, union.id), _place(node, select))
            parts[branch.id] = _Select(self, select, node, (*branch.path, branch.id), None)
        union.terms += map(exp.Literal.string, sorted(parts))

        def column(name: exp.Identifier) -> exp.Expr:
            made = dict(zip(parts, self.columns.outputs(item.meta[STEP], name.name.lower()), strict=True))
            return computed_in(union.id, *(parts[id].made(made[id][1], name) for id in sorted(parts)))

        if distinct:
            names = self.columns.names(item)
            if not names.complete:
                raise Unsupported(node, "a UNION of columns that are not all known")
            distinct.terms += (column(exp.to_identifier(name)) for name in names.listed)
        return column

    def _first_nodes(self, part: exp.Expr) -> list[str]:
        """The keys of the models that are met by following each FROM, and last that of a stored table."""
        found = []
        while not part.meta_get(NODE):
            step = self.composition.steps[part.meta[STEP]] if part.meta_get(STEP) else None
            selects = branches(step.query if step else part)
            if not selects or not items(selects[0]) or (step and step.is_recursive):
                return []
            found += [step.node] if step else []
            part = items(selects[0])[0]
        return [*found, part.meta[NODE]]


class _Select:
    """Adds a select's clauses. HAVING, QUALIFY, DISTINCT ON and LIMIT become conditions around a scope."""

    def __init__(self, inliner: _Inliner, select: exp.Select, node: str, path: Path, outer: Outer | None):
        self._inliner, self._select, self._node, self._outer = inliner, select, node, outer
        self._getters: dict[int, Getter] = {}
        self._output = cache(self._output_named)
        args = {name: value for name, value in select.args.items() if value}
        if unknown := args.keys() - _UNDERSTOOD:
            raise Unsupported(node, f"a {min(unknown).rstrip('_s').upper()} clause")
        if any(each.find(exp.Explode, exp.Unnest, exp.GenerateSeries) for each in select.expressions):
            raise Unsupported(node, "a column that makes rows")
        on = args["distinct"].args.get("on") if "distinct" in args else None
        own = [*select.expressions, *filter(None, [args.get("qualify")])]

        def scope(kind: Kind, is_needed: object, written: exp.Expr | None = None) -> Clause | None:
            nonlocal path
            if not is_needed:
                return None
            clause = inliner.add(kind, select, path, _place(node, written or select))
            path += (clause.id,)
            return clause

        limit = scope(Kind.WINDOW, "limit" in args)
        distinct = scope(Kind.WINDOW if on else Kind.GROUP, "distinct" in args, next(iter(own), None))
        self._window = scope(Kind.WINDOW, any(each.find(exp.Window) for each in own))
        has_totals = any(isinstance(part, exp.AggFunc) and is_total(part) for e in own for part in _own(e))
        self._group = scope(Kind.GROUP, has_totals or args.keys() & {"group", "having"}, args.get("group"))
        self._read(path)
        self._filter(args.get("where"), path)
        if self._group:
            self._group.terms += self._keys()
            self._filter(args.get("having"), self._group.path)
        if self._window:
            self._filter(args.get("qualify"), self._window.path)
        if distinct and on:
            self._first_rows(distinct, on.expressions or [on.this], exp.Literal.number(1), on)
        elif distinct:
            distinct.terms += filter(references, self.outputs())
        if limit:
            self._first_rows(limit, [], args["limit"].expression, args["limit"])

    def output(self, name: exp.Identifier) -> exp.Expr:
        return self._output(name).copy()

    def outputs(self) -> list[exp.Expr]:
        if not self._select.is_star:
            return [self.value(each.unalias()) for each in self._select.expressions]
        known = [self._inliner.columns.names(each) for each in items(self._select)]
        if len(known) != 1 or not known[0].complete or len(self._select.expressions) > 1:
            raise Unsupported(self._node, "a star over columns that are not all known")
        return [self.output(exp.to_identifier(name)) for name in known[0].listed]

    def made(self, value: exp.Expr | None, name: exp.Identifier) -> exp.Expr:
        if value is None:
            raise Unsupported(self._node, f"a column, {name.name}, whose source is in doubt")
        if isinstance(value, exp.Column) and value.parent is None and value.name.lower() == name.name.lower():
            # It comes through a star, so only its reader spells it.
            value.set("this", name.copy())
        return self.value(value)

    def value(self, written: exp.Expr) -> exp.Expr:
        found = self._inlined(written)
        if sum(1 for _ in found.walk()) > MOST_TERMS:
            raise Unsupported(self._node, "a formula that is too long once inlined")
        if not found.meta_get(PLACE) and (place := _place(self._node, written)).lines:
            found.meta[PLACE] = place
        return found

    def _output_named(self, name: exp.Identifier) -> exp.Expr:
        return self.made(self._inliner.columns.output(self._select, name.name.lower()), name)

    def _inlined(self, node: exp.Expr, is_marked: bool = False) -> exp.Expr:
        if isinstance(node, exp.Paren):
            return self._inlined(node.this)
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Query):
            return self._subquery(node)
        scope = self._window if isinstance(node, exp.Window) else None
        if isinstance(node, (exp.AggFunc, *_AROUND_A_CALL)) and not is_marked:
            scope = self._group
        found = type(node)()
        for name, value in node.args.items():
            is_call = name == "this" and isinstance(node, (exp.Window, *_AROUND_A_CALL))
            parts = [
                self._inlined(each, is_call) if isinstance(each, exp.Expr) else each
                for each in (value if isinstance(value, list) else [value])
            ]
            found.set(name, parts if isinstance(value, list) else parts[0])
        if scope:
            found.meta[PLACE] = _place(self._node, node)
        return computed_in(scope.id, found) if scope else found

    def _column(self, column: exp.Column) -> exp.Expr:
        owner = self._inliner.columns.owner(self._select, column)
        if owner is not None and id(owner) in self._getters and not column.is_star:
            found = self._getters[id(owner)](column.this)
            if not found.meta_get(PLACE) and isinstance(found, exp.Column) and extent(column):
                found.meta[PLACE] = _place(self._node, column)
            return found
        if (aliased := self._aliased(column)) is not None and not any(e is column for e in aliased.walk()):
            return self.value(aliased)
        if self._outer:
            return self._outer(column)
        raise Unsupported(self._node, f"a column, {column.name}, whose source is in doubt")

    def _aliased(self, value: exp.Expr) -> exp.Expr | None:
        """The output that a name or a position stands for."""
        outputs = self._select.expressions
        if value.is_int and 0 < int(value.name) <= len(outputs) and not self._select.is_star:
            return outputs[int(value.name) - 1].unalias()
        name = value.name.lower() if isinstance(value, exp.Column) and not value.table else None
        return next((e.this for e in outputs if isinstance(e, exp.Alias) and e.alias.lower() == name), None)

    def _subquery(self, query: exp.Expr) -> exp.Expr:
        """As SQL again, but with the names and the order that any spelling of it would get."""
        select, around = query.unnest(), self._inliner
        if not isinstance(select, exp.Select):
            raise Unsupported(self._node, "a subquery with a set operation")
        inliner = _Inliner(around.composition, around.columns, around.names, around.suffix + IN_SUBQUERY)
        inner = _Select(inliner, select, self._node, (), self._column)
        outputs = [exp.Literal.number(1)] if isinstance(query.parent, exp.Exists) else inner.outputs()
        try:
            rows, values = render([(each, [each.path]) for each in inliner.clauses], outputs, is_inner=True)
        except Unrenderable:
            raise Unsupported(self._node, "a subquery that cannot be inlined") from None
        rows.set("expressions", values)
        found = exp.Subquery(this=rows) if isinstance(query, exp.Subquery) else rows
        written = query.copy()
        for table in written.find_all(exp.Table):
            if table.meta.get(STEP) and table.alias:
                table.replace(exp.table_(table.alias))
        found.meta[WRITTEN] = written.sql(comments=False)
        return found

    def _read(self, path: Path) -> None:
        sources, joins = items(self._select), self._select.args.get("joins") or []
        is_right = len(joins) == 1 and joins[0].side == "RIGHT"
        sides = zip(sources[::-1] if is_right else sources, [None, *joins], strict=False)
        for place, (item, join) in enumerate(sides):
            if join and (join.method or join.kind not in ("", "INNER", "OUTER", "CROSS")):
                raise Unsupported(self._node, f"a {join.method or join.kind} join")
            if join and join.side not in ("", "LEFT") and not is_right:
                raise Unsupported(self._node, f"a {join.side} join")
            if not join or not join.side:
                read = self._inliner.joined if join else self._inliner.item
                self._getters[id(item)] = read(item, self._node, path)
                for test in self._join_tests(join, sources, place):
                    self._filter(test, path)
                continue
            side = self._inliner.add(Kind.OUTER, item, path, _place(self._node, join))
            before = len(self._inliner.clauses)
            self._getters[id(item)] = _nullable(
                self._inliner.joined(item, self._node, (*path, side.id)), side.id
            )
            within = {each.id for each in self._inliner.clauses[before:]} | {side.id}
            for test in self._join_tests(join, sources, place):
                value = self.value(test)
                if references(value) and references(value) <= within - {side.id}:
                    self._filter(test, (*path, side.id))
                else:
                    side.terms.append(value)

    def _join_tests(self, join: exp.Join | None, sources: list[exp.Expr], place: int) -> list[exp.Expr]:
        tests = conjuncts(join.args.get("on")) if join else []
        for name in (join and join.args.get("using")) or ():
            having = [
                e for e in sources[:place] if name.name.lower() in self._inliner.columns.names(e).listed
            ]
            pair = [qualified(name, each) for each in ((having or sources)[0], sources[place])]
            for column in pair:
                # An alias is written on its table's line, which is not this condition's.
                column.args["table"].meta.clear()
            tests.append(exp.EQ(this=pair[0], expression=pair[1]))
        return tests

    def _filter(self, clause: exp.Expr | None, path: Path) -> None:
        for test in conjuncts(clause.this if isinstance(clause, exp.Having | exp.Qualify) else clause):
            for value in conjuncts(self.value(test)):
                is_range = isinstance(value, exp.Between) and not value.args.get("symmetric")
                for each in bounds(value) if isinstance(value, exp.Between) and is_range else [value]:
                    if not _always_holds(each):
                        place = _place(self._node, test)
                        self._inliner.clauses.append(Clause(Kind.CONDITION, "", path, place, [each.copy()]))

    def _keys(self) -> list[exp.Expr]:
        group = self._select.args.get("group") or exp.Group()
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or group.args.get("totals"):
            raise Unsupported(self._node, "subtotals")
        if group.args.get("all"):
            keys = [
                e.unalias() for e in self._select.expressions if not is_total(e) and not e.find(exp.Window)
            ]
        else:
            keys = [(self._aliased(each) or each) if each.is_int else each for each in group.expressions]
        values = [self.value(each) for each in keys]
        if values and not any(map(references, values)):
            raise Unsupported(self._node, "a GROUP BY of constants")
        return list(filter(references, values))

    def _first_rows(
        self, scope: Clause, by: list[exp.Expr], most: exp.Expr | None, written: exp.Expr
    ) -> None:
        if most is None or not most.is_int:
            raise Unsupported(self._node, "a row limit that is no plain number")
        keys = [self.value(self._aliased(each) or each) for each in by]
        order = []
        for each in self._select.args["order"].expressions if self._select.args.get("order") else ():
            key = self.value(self._aliased(each.this) or each.this)
            if canonical(key) not in map(canonical, keys):
                order.append(exp.Ordered(**{**each.args, "this": key}))
        number = exp.Window(
            this=exp.RowNumber(),
            partition_by=keys,
            order=exp.Order(expressions=order) if order else None,
            over="OVER",
        )
        test = (exp.EQ if by else exp.LTE)(this=computed_in(scope.id, number), expression=most.copy())
        self._inliner.clauses.append(
            Clause(Kind.CONDITION, "", scope.path, _place(self._node, written), [test])
        )


def _nullable(getter: Getter, scope: str) -> Getter:
    """A value such as `coalesce(x, 0)` is made before the join, which nulls it where there is no match."""

    def column(name: exp.Identifier) -> exp.Expr:
        value = getter(name)
        parts = value.walk(prune=lambda each: bool(scope_of(each)))
        keeps_nulls = references(value) and all(isinstance(e, _KEEP_NULLS) or scope_of(e) for e in parts)
        return value if keeps_nulls else computed_in(scope, value)

    return column


def _own(value: exp.Expr) -> list[exp.Expr]:
    return list(value.walk(prune=lambda each: isinstance(each, exp.Query)))


def _always_holds(test: exp.Expr) -> bool:
    is_same = isinstance(test, exp.EQ) and isinstance(test.this, exp.Literal) and test.this == test.expression
    return is_same or test == exp.true()


def _place(node: str, written: exp.Expr) -> Place:
    span = extent(written)
    return Place(node, tuple(range(span[0], span[1] + 1)) if span else ())
