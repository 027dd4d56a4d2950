"""Writes a table's rowsets and values down as a plan. What is unusual becomes UNKNOWN, never a guess."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace
from sqlglot import exp

from graph.core.query_plans import (
    UNKNOWN_PLACE,
    ConstantFilter,
    Joining,
    Plan,
    Side,
    Step,
    StepKind,
    StoredPlan,
    Subquery,
    Term,
    TermKind,
    encode_plan,
)
from graph.core.sql_types import ANY, Role
from graph.sql.meaning import plan_terms, trees
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.equalities import first_only, is_constant, readings_of
from graph.sql.meaning.joins import Condition, FromItem, JoinKind, Link
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.rowsets import Renamed, Rowset, SetOperation, StoredTable, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Opaque, Outer, Stacked, Stored, Subtotalled, Value
from graph.sql.statements.loads import How
from graph.sql.statements.table import Table

_JOININGS = {
    JoinKind.INNER: Joining.INNER,
    JoinKind.LEFT: Joining.LEFT,
    JoinKind.SEMI: Joining.TESTED,
    JoinKind.ANTI: Joining.TESTED,
}


def plan_of(contents: Contents, table: Table) -> StoredPlan | None:
    if len(table.loads) != 1 or table.has_own_rules:
        return None
    (load,), (planned,) = table.loads, contents.steps
    if load.how not in (How.REPLACE, How.APPEND) or load.clauses or not load.source:
        return None
    if not table.rows.keys() <= load.source.rows.keys():
        return None
    writer, rowset = _Writer(), planned.rowset
    result = writer.step(rowset)
    made = defaultdict(list)
    for name, value in planned.columns:
        made[name].append(writer.term(value, rowset))
    if ANY in made and not load.by_position:
        # A key behind a star that could not be expanded is known by the name that the query uses for it.
        for name in sorted({str(each.value) for each in writer.terms if each.kind is TermKind.STORED}):
            if name not in made and isinstance(found := rowset.get(name), (Stored, Joined)):
                made[name].append(writer.term(found, rowset))
    columns = {
        name: terms[0] if len(terms) == 1 else writer.add(Term(TermKind.DERIVED, result, tuple(terms)))
        for name, terms in made.items()
    }
    if table.typed or table.keys:
        # Storing casts the values, and a declared key may turn rows away.
        keyed = tuple(columns.get(name, UNKNOWN_PLACE) for key in table.keys for name in key)
        writer.steps.append(Step(StepKind.SELECT, sides=(Side(result),), deciding=keyed))
        result = len(writer.steps) - 1
        columns = {name: writer.add(Term(TermKind.DERIVED, result, (at,))) for name, at in columns.items()}
    plan = Plan(tuple(writer.steps), tuple(writer.terms), result, columns)
    return StoredPlan(tuple(writer.tables), encode_plan(plan))


class _Writer:
    def __init__(self) -> None:
        self.steps = [Step(StepKind.UNKNOWN)]
        self.terms = [Term(TermKind.UNKNOWN, UNKNOWN_PLACE)]
        self.tables: dict[str, int] = {}
        self._steps: dict[Rowset, int] = {}
        self._terms: dict[Value, int] = {}

    def add(self, term: Term) -> int:
        self.terms.append(term)
        return len(self.terms) - 1

    def step(self, rowset: Rowset) -> int:
        rowset = _unwrapped(rowset)
        if rowset not in self._steps:
            place = self._steps[rowset] = len(self.steps)
            self.steps.append(self.steps[UNKNOWN_PLACE])
            self.steps[place] = self._step(rowset)
        return self._steps[rowset]

    def term(self, value: Value, rowset: Rowset) -> int:
        """One of the rowset's columns, or a value that it reads."""
        if value not in self._terms:
            term = self._term(value, rowset)
            # Writing its step may have written the term too.
            if value not in self._terms:
                self._terms[value] = self.add(term) if term else UNKNOWN_PLACE
        return self._terms[value]

    def _all(self, values: Iterable[Value], rowset: Rowset) -> tuple[int, ...]:
        return tuple(dict.fromkeys([self.term(each, rowset) for each in values]))

    def _term(self, value: Value, rowset: Rowset) -> Term | None:
        if type(value) is Stored:
            return Term(TermKind.STORED, self.step(value.table), value=value.name)
        if type(value) is Joined:
            select, inner = value.reading.select, self.term(value.inner, value.reading.rowset)
            return Term(TermKind.JOINED, self.step(select), (inner,), select.readings.index(value.reading))
        if type(value) is Computed:
            return self._computed(value)
        if type(value) is Outer:
            return Term(TermKind.OUTER, self.step(value.select), (self.term(value.inner, value.select),))
        maker = _maker(value, rowset)
        step = self.step(maker)
        if isinstance(maker, Unseen):
            return Term(TermKind.DERIVED, step)
        if isinstance(maker, SetOperation) and type(value) is Stacked:
            given = dict(value.branches)
            inputs = [
                self.term(given[each], each)
                if each in given
                else self.add(Term(TermKind.LITERAL, self.step(each)))
                for each in (maker.inputs if isinstance(maker.tree, exp.Union) else maker.inputs[:1])
            ]
            return Term(TermKind.STACKED, step, tuple(inputs))
        is_known = isinstance(value, (Stacked, Subtotalled)) or (
            isinstance(value, Opaque) and plan_terms.is_explained(value)
        )
        if isinstance(maker, Select) and is_known:
            return Term(TermKind.DERIVED, step, self._all(value.inputs, maker))
        return None

    def _computed(self, value: Computed) -> Term:
        step = self.step(value.select)
        if not value.inputs and (constant := plan_terms.constants_in([value.tree])):
            return Term(TermKind.LITERAL, step, value=constant[0])
        subqueries = []
        for rowset in value.rowsets:
            holder = _holder(rowset)
            read = () if holder is exp.Exists else self._all(rowset.values, rowset)
            subqueries.append(Subquery(self.step(rowset), read, holder in (exp.Exists, exp.In)))
        inputs = self._all(value.inputs, value.select)
        encodes = self._all(plan_terms.surely_encoded(value), value.select)
        return Term(plan_terms.kind_of(value), step, inputs, None, tuple(subqueries), encodes)

    def _step(self, rowset: Rowset) -> Step:
        if isinstance(rowset, StoredTable):
            return Step(StepKind.TABLE, self.tables.setdefault(rowset.name, len(self.tables)))
        if isinstance(rowset, Select) and _is_usual(rowset):
            return self._limited(self._select(rowset), rowset)
        if isinstance(rowset, SetOperation):
            return self._limited(self._set_operation(rowset), rowset)
        is_generated = isinstance(rowset, Unseen) and _is_generated(rowset)
        return Step(StepKind.GENERATED if is_generated else StepKind.UNKNOWN)

    def _limited(self, step: Step, rowset: Select | SetOperation) -> Step:
        """An ORDER BY after a bracket or a union is not read, so it may be by any column."""
        outer: list[exp.Expr] = [rowset.tree] if isinstance(rowset, SetOperation) else []
        node: exp.Expr = rowset.tree
        while isinstance(node.parent, exp.Subquery):
            outer.append(node := node.parent)
        if any(each.args.get("order") for each in outer):
            step = replace(step, deciding=step.deciding + self._all(rowset.values, rowset))
        if not rowset.cuts:
            return step
        bounds = (each.args.get(key) for each in rowset.cuts for key in ("limit", "offset"))
        if any(each and each.find(exp.Query, exp.Column) for each in bounds):
            return Step(StepKind.UNKNOWN)
        is_one_row = any(trees.row_limit(each) in (0, 1) for each in rowset.cuts)
        return replace(step, limited=True, keys=((),) if is_one_row else step.keys)

    def _set_operation(self, rowset: SetOperation) -> Step:
        if not isinstance(rowset.tree, exp.Union):
            sides = tuple(Side(self.step(each), on=self._all(each.values, each)) for each in rowset.inputs)
            return Step(StepKind.COMPARED, sides=sides)
        distinct = self._all(rowset.values, rowset) if rowset.distinct else None
        return Step(
            StepKind.UNION,
            sides=tuple(Side(self.step(each)) for each in rowset.inputs),
            keys=(distinct,) if distinct and not rowset.is_open else (),
            distinct=distinct,
        )

    def _select(self, select: Select) -> Step:
        links = {link.right[0]: link for link in select.links}
        firsts = {each: first for each in select.qualify if (first := first_only(each.tree, select))}
        multiplying = [each for each in select.own_values if each.multiplies]
        deciding = [firsts.get(each, each.value) for each in select.having + select.qualify]
        deciding += [*select.order, *multiplying, *(select.distinct_on or ())]
        deciding += select.values if _is_ordered_by_all(select) else ()
        deciding += select.group or () if select.subtotals else ()
        group = None if select.group is None else self._all(select.group, select)
        compared = select.values if select.distinct else select.distinct_on
        distinct = None if compared is None else self._all(compared, select)

        keys = [distinct] if distinct and not (select.is_open if select.distinct else multiplying) else []
        if not (multiplying or select.subtotals):
            keys += [] if group is None or select.is_open else [group]
            for value in dict.fromkeys([*select.own_values, *firsts.values()]):
                if isinstance(value, Computed) and select.owns(value) and plan_terms.is_row_number(value):
                    partition = trees.window_clauses(value.tree, select.tree)["partition_by"]
                    keys.append(self._all([*map(select.value, partition), value], select))

        holding, shared = list(select.where), []
        if all(link.kind in _JOININGS for link in select.links):
            for link in (each for each in select.links if each.kind is JoinKind.INNER):
                holding += link.conditions
                shared += link.shared
        pairs = plan_terms.settling(holding, shared, select) if not select.subtotals else []
        filters = self._filters([*select.where, *firsts], select)
        numbered = [each.term for each in filters if each.values == (1,) and self._is_number(each)]
        return Step(
            StepKind.SELECT,
            sides=tuple(self._side(each, links.get(each), select) for each in select.readings),
            where=self._all((each.value for each in select.where), select),
            deciding=self._all(deciding, select),
            filters=filters,
            keys=tuple(keys),
            group=group,
            distinct=distinct,
            fixed=(*self._all((other for one, other in pairs if is_constant(one)), select), *numbered),
            equal=tuple((self.term(one, select), self.term(other, select)) for one, other in pairs),
            picks=select.subtotals or bool(select.distinct_on),
            multiplies=bool(multiplying) or select.subtotals,
        )

    def _is_number(self, test: ConstantFilter) -> bool:
        term = self.terms[test.term]
        while term.kind is TermKind.JOINED:
            term = self.terms[term.inputs[0]]
        return not test.negated and term.kind in (TermKind.ROW_NUMBER, TermKind.WINDOW)

    def _filters(self, conditions: list[Condition], select: Select) -> tuple[ConstantFilter, ...]:
        found = filter(None, (plan_terms.constant_filter(each.tree, select) for each in conditions))
        return tuple(ConstantFilter(self.term(value, select), values, no) for value, values, no in found)

    def _side(self, reading: FromItem, link: Link | None, select: Select) -> Side:
        step, rowset = self.step(reading.rowset), _unwrapped(reading.rowset)
        on: tuple[int, ...] = ()
        if isinstance(rowset, Unseen) and _reads_tables(rowset):
            is_own = rowset.call and select.owns(rowset.call)
            on = (self.term(rowset.call, select) if rowset.call and is_own else UNKNOWN_PLACE,)
        if link is None:
            return Side(step, on=on, padded=bool(reading.padded_by))
        on += self._all([*(each.value for each in link.conditions), *sum(link.shared, ())], select)
        if link.kind not in _JOININGS:
            return Side(step, Joining.OUTER, on, padded=True)
        key = [
            other
            for one, other in plan_terms.settling(link.conditions, link.shared, select)
            if readings_of(one, select).issubset(link.left)
        ]
        key += filter(None, (first_only(each.tree, select) for each in link.conditions))
        own = (each.inner for each in key if isinstance(each, Joined) and each.reading is reading)
        place = (self.step(select), select.readings.index(reading))
        filters = tuple(
            replace(each, term=term.inputs[0])
            for each in self._filters(link.conditions, select)
            if (term := self.terms[each.term]).kind is TermKind.JOINED and (term.step, term.value) == place
        )
        return Side(
            step, _JOININGS[link.kind], on, self._all(own, reading.rowset), filters, bool(reading.padded_by)
        )


def _unwrapped(rowset: Rowset) -> Rowset:
    """Past a column list, and past a temp table that one query fills as it is."""
    while isinstance(rowset, Renamed) or (isinstance(rowset, Contents) and _is_its_query(rowset)):
        rowset = rowset.inputs[0]
    return rowset


def _is_its_query(rowset: Contents) -> bool:
    declared = rowset.declared
    return len(rowset.steps) == 1 and bool(rowset.only_load) and not (declared.columns or declared.keys)


def _maker(value: Value, rowset: Rowset) -> Rowset:
    """The lowest rowset that has the value, for values that do not say where they were made."""
    while isinstance(rowset, (Select, Renamed, Contents)) and len(rowset.inputs) == 1:
        if value not in _columns(rowset.inputs[0]) and rowset.inputs[0].by_name.get(value.name) is not value:
            break
        rowset = rowset.inputs[0]
    return rowset


@remembered
def _columns(rowset: Rowset) -> set[Value]:
    return set(rowset.values)


def _holder(rowset: Rowset) -> type | None:
    """The class of the expression that a subquery stands in, unless it is one of a list's items."""
    node = rowset.tree if isinstance(rowset, (Select, SetOperation)) else None
    while node and isinstance(node.parent, (exp.Subquery, exp.Paren)):
        node = node.parent
    if not node or (isinstance(node.parent, exp.In) and node.arg_key != "query"):
        return None
    return type(node.parent)


def _is_ordered_by_all(select: Select) -> bool:
    order = select.tree.args.get("order")
    return any(each.this.name.lower() == "all" for each in (order.expressions if order else ()))


def _is_usual(select: Select) -> bool:
    """Each join adds one item to all before it, and nothing but its conditions decides what matches."""
    if (
        not (select.regular and type(select.tree) is exp.Select)
        or select.others
        or select.tree.args.get("match")
        or (select.cuts and any(select.tree.args.get(key) for key in ("sort", "cluster", "distribute")))
    ):
        return False
    if any(type(each) is exp.Inline for each in select.tree.expressions):
        return False  # Its columns are the fields of its structs, so no value says that it makes rows.
    if select.group == [] and not all(map(select.owns, select.values)):
        return False
    if [link.right for link in select.links] != [[each] for each in select.readings[1:]]:
        return False
    if any(link.picks_one or link.left[0] is not select.readings[0] for link in select.links):
        return False
    if (
        select.links
        and any(each.role is Role.UNKNOWN for each in select.scope.rows)
        and any(link.tree and link.tree.text("method") for link in select.links)
    ):
        return False  # A NATURAL join on columns that are not known.
    is_marked = any(not link.conditions for link in select.links) and any(
        column.args.get("join_mark") for each in select.where for column in each.tree.find_all(exp.Column)
    )
    return not is_marked


def _reads_tables(rowset: Unseen) -> bool:
    flows = (rowset.relation.rows, *(field.flow for field in rowset.relation.fields))
    return any(each.table or each.role is Role.UNKNOWN for flow in flows for each in flow)


def _is_generated(rowset: Unseen) -> bool:
    """Its rows come from its arguments alone."""
    if rowset.inputs or not _reads_tables(rowset):
        return not rowset.inputs
    if any(each.role is Role.UNKNOWN for each in rowset.relation.rows) or not isinstance(
        rowset.call, Computed
    ):
        return False
    return bool(rowset.call.rowsets) or not rowset.call.tree.find(exp.Table)
