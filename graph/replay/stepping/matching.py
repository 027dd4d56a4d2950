"""Conditions for asking what a join or a filter did to a row."""

from collections.abc import Sequence

from sqlglot import exp

from graph.compose.columns import Columns, conjuncts
from graph.compose.joins import join_keys, qualified
from graph.compose.steps import items
from graph.replay.stepping.dating import places_of


def links_in(
    columns: Columns, select: exp.Select
) -> tuple[dict[int, list[exp.Expr]], list[exp.Expr], set[int]]:
    """The WHERE's conditions that belong to each comma join, by place; the rest of them; and the places at
    which the rows so far would be a product that the warehouse never makes."""
    joins = select.args.get("joins") or []
    commas = {
        place
        for place, join in enumerate(joins, 1)
        if not (join.args.get("on") or join.args.get("using") or join.method or join.side)
        if not any(later.side in ("RIGHT", "FULL") for later in joins[place:])
    }
    links: dict[int, list[exp.Expr]] = {}
    rest, awaited = [], set()
    for test in conjuncts(select.args.get("where")):
        places = places_of(columns, select, test)
        if len(places) > 1 and max(places) in commas:
            links.setdefault(max(places), []).append(without_aliases(columns, select, test))
            awaited |= {n for place in places & commas - links.keys() for n in range(place, max(places))}
        else:
            rest.append(test)
    return links, rest, {place for place in awaited if any(n <= place for n in commas - links.keys())}


def join_conditions(columns: Columns, select: exp.Select, place: int) -> list[exp.Expr]:
    """Empty where they cannot be asked of one row at a time, as an ASOF join's cannot."""
    joins, tables = select.args["joins"], items(select)
    join = joins[place - 1]
    if (
        join.method
        or join.args.get("match_condition")
        or not isinstance(join.this, (exp.Table, exp.Subquery))
    ):
        return []
    tests = conjuncts(join.args.get("on"))
    for name in join.args.get("using") or ():
        having = [each for each in tables[:place] if name.name.lower() in columns.names(each).listed]
        if place > 1 and (not having or any(each.side in ("RIGHT", "FULL") for each in joins[:place])):
            return []
        tests.append(qualified(name, (having or tables)[0]).eq(qualified(name, join.this)))
    return tests


def matches(table: exp.Expr, tests: Sequence[exp.Expr], output: exp.Expr) -> exp.Select:
    """A subquery over the table's rows that match the row at hand."""
    return exp.select(output).from_(table.copy()).where(*(each.copy() for each in tests))


def key_census(columns: Columns, select: exp.Select, place: int) -> exp.Select | None:
    """The joined table's rows by key, where the key alone decides a match."""
    keys = next((e for e in join_keys(columns, select) if e.join is select.args["joins"][place - 1]), None)
    if keys is None or any(places_of(columns, select, each) - {place} for each in keys.others):
        return None
    own = [e for e in conjuncts(select.args.get("where")) if places_of(columns, select, e) == {place}]
    values = [pair.joined.copy() for pair in keys.pairs]
    tests = [*keys.others, *own, *(exp.not_(each.is_(exp.null())) for each in values)]
    return matches(keys.table, tests, exp.alias_(exp.Count(this=exp.Star()), "n")).group_by(*values)


def failing(test: exp.Expr) -> exp.Expr:
    """True where the test is false or null."""
    return exp.case().when(test, "1").else_("0").eq(0)


def without_aliases(columns: Columns, select: exp.Select, value: exp.Expr) -> exp.Expr:
    """Some warehouses let a WHERE use an output's name, where no input has it."""
    inputs = [columns.names(each) for each in items(select)]
    made = {each.alias.lower(): each.this for each in select.expressions if isinstance(each, exp.Alias)}
    if not all(each.complete for each in inputs):
        return value

    def inlined(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column) or node.table or node.parent_select:
            return node
        name = node.name.lower()
        is_alias = name in made and not any(name in each.listed for each in inputs)
        return exp.Paren(this=made[name].copy()) if is_alias else node

    return value.transform(inlined)
