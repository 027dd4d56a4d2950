"""All that decides a rowset's rows, in a form that is the same whichever CTE each filter or join is in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp

from graph.sql.meaning.contents import Contents
from graph.sql.meaning.joins import JoinKind, Link
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.rowsets import Renamed, Rowset, SetOperation, StoredTable, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Carried, Computed, Value, digest, shortened, without_database

_MOST_PARTS = 200


class Form(NamedTuple):
    """The rows of a product of parts that pass some tests. Neither has an order."""

    parts: tuple[str, ...] = ()
    tests: frozenset[str] = frozenset()

    def times(self, other: Form) -> Form:
        product = Form(self.parts + other.parts, self.tests | other.tests)
        # A chain of self-joins doubles the parts at each step.
        return product if len(product.parts) <= _MOST_PARTS else product.then("product")

    def where(self, tests: Iterable[str]) -> Form:
        return Form(self.parts, self.tests.union(tests) - {"boolean(this=true)", "EQ(1,1)"})

    def then(self, step: str, *details: str) -> Form:
        """After a step that a filter cannot be moved across."""
        return Form((digest(f"{step}({self.text()};{','.join(details)})"),))

    def text(self) -> str:
        return f"{','.join(sorted(self.parts))}|{','.join(sorted(self.tests))}"


def row_logic(rowset: Rowset) -> str:
    return digest(_form(rowset).text())


@remembered
def _form(rowset: Rowset) -> Form:
    if isinstance(rowset, StoredTable):
        return Form((rowset.short_name,))
    if isinstance(rowset, Renamed):
        return _form(rowset.inputs[0])
    if isinstance(rowset, Contents):
        if len(rowset.steps) == 1:
            return _form(rowset.inputs[0])
        return Form().then("loads", *(each.how.name + row_logic(each.rowset) for each in rowset.steps))
    if isinstance(rowset, Select):
        form = _select(rowset)
    elif isinstance(rowset, SetOperation):
        form = _set_operation(rowset)
    else:
        return Form().then("unseen", *map(row_logic, rowset.inputs), *_unseen(rowset))
    for query in rowset.cuts:
        form = form.then("limit", *_cut(query, rowset))
    return form


def _select(select: Select) -> Form:
    form = _joined(select).where(_tests(each.value for each in select.where))
    if select.group is not None:
        shape = [select.value(select.tree.args["group"]).logic] if select.subtotals else []
        form = form.then("group", *_unordered(select.group), *shape)
    form = form.where(_tests(each.value for each in select.having + select.qualify))
    form = form.where(each.logic for each in select.others)
    form = form.where(each.logic for each in select.own_values if each.multiplies)
    if select.distinct:
        form = form.then("group", *_unordered(select.values))
    if select.distinct_on:
        form = form.then("first", *_unordered(select.distinct_on), *_order(select.tree, select))
    if not isinstance(select.tree, exp.Select):
        whens = select.tree.args["whens"].expressions if select.tree.args.get("whens") else ()
        form = form.then(select.tree.key, *(_action(when, select) for when in whens))
    return form


def _joined(select: Select) -> Form:
    forms = {reading: _form(reading.rowset) for reading in select.readings}
    for link in select.links:
        if link.left and link.right:
            first = link.left[0]
            forms[first] = _link(link, forms.get(first, Form()), forms.pop(link.right[0], Form()))
    product = Form()
    for form in forms.values():
        product = product.times(form)
    return product


def _link(link: Link, left: Form, right: Form) -> Form:
    tests = _tests(each.value for each in link.conditions)
    tests += [shortened(f"EQ({','.join(sorted(each.logic for each in pair))})") for pair in link.shared]
    method = link.tree.text("method").lower() if link.tree and link.picks_one else ""
    if link.kind is JoinKind.INNER and not link.picks_one:
        return left.times(right).where(tests)
    if link.kind is JoinKind.FULL:
        return Form().then("full", *sorted((left.text(), right.text())), method, *sorted(tests))
    kind = link.kind
    if kind is JoinKind.RIGHT:
        kind, left, right = JoinKind.LEFT, right, left
    return left.times(right.where(tests).then(kind.name, method))


def _tests(values: Iterable[Value]) -> list[str]:
    """A test of a window's result also depends on which rows the window saw."""
    return [
        value.logic + "".join(sorted(digest(_before_windows(each).text()) for each in _windows_in(value)))
        for value in values
    ]


@remembered
def _windows_in(value: Value) -> frozenset[Select]:
    if not isinstance(value, (Computed, Carried)):
        return frozenset()
    own = {value.select} if isinstance(value, Computed) and value.windowed else ()
    return frozenset(own).union(*map(_windows_in, value.inputs))


@remembered
def _before_windows(select: Select) -> Form:
    # A subquery can test a window of the query around it before that query is fully read.
    plain = (each.value.logic for each in getattr(select, "where", []) + getattr(select, "having", []))
    return _joined(select).where(plain)


def _set_operation(rowset: SetOperation) -> Form:
    branches = [row_logic(each) for each in rowset.inputs]
    if rowset.distinct or not isinstance(rowset.tree, exp.Union):
        # Whole rows are compared, so every column decides.
        columns = zip(*(each.values for each in rowset.inputs), strict=False)
        branches += sorted(",".join(each.logic for each in column) for column in columns)
    return Form().then(rowset.tree.key, str(rowset.distinct), *branches)


def _unseen(rowset: Rowset) -> list[str]:
    if not isinstance(rowset, Unseen):
        return []
    if rowset.call:
        return [rowset.call.logic]
    tree = rowset.relation.tree
    if isinstance(tree, exp.Values):
        return [each.sql(comments=False, normalize=True) for each in tree.expressions]
    return sorted({f"{without_database(each.table)}.{each.column}" for each in rowset.relation.rows})


def _cut(query: exp.Expr, rowset: Rowset) -> list[str]:
    clauses = [clause for key in ("limit", "offset") if (clause := query.args.get(key))]
    if isinstance(rowset, Select) and query is rowset.tree:
        return [*(rowset.value(each).logic for each in clauses), *_order(query, rowset)]
    clauses += [query.args["order"]] if query.args.get("order") else []
    return [each.sql(comments=False, normalize=True) for each in clauses]


def _order(query: exp.Expr, select: Select) -> list[str]:
    keys = query.args["order"].expressions if query.args.get("order") else []
    return [
        f"{value.logic} {bool(key.args.get('desc'))} {bool(key.args.get('nulls_first'))}"
        for key, value in zip(keys, select.order, strict=True)
    ]


def _action(when: exp.Expr, select: Select) -> str:
    action, condition = when.args["then"], when.args.get("condition")
    name = action.name.lower() if isinstance(action, exp.Var) else action.key
    test = select.value(condition).logic if condition else ""
    return f"{bool(when.args.get('matched'))} {bool(when.args.get('source'))} {test} {name}"


def _unordered(values: Iterable[Value]) -> list[str]:
    return sorted({value.logic for value in values})
