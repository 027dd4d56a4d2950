"""Which FROM item a column belongs to, and where a step's column comes from. In doubt, the answer is None."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from graph.compose.steps import NODE, STEP, Composition, branches, items

SUBJECT = "walkback_subject"
"""The column of a template: an expression or a condition that can be put on any one column."""

_NOT_OF_ONE_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Explode, exp.GenerateSeries, exp.Rand, exp.Uuid)


class Names(NamedTuple):
    listed: tuple[str, ...] = ()
    complete: bool = False
    """They are all that there are, in order."""


class Origin(NamedTuple):
    """A node's column, of which a value is a function."""

    node: str
    column: str
    template: exp.Expr
    """The value, in terms of that column."""
    is_first: bool = False
    """It cannot be followed further."""


class Columns:
    def __init__(self, composition: Composition, query: exp.Expr) -> None:
        self._composition = composition
        self._names: dict[str, Names] = {}
        # In order, so that a long chain of stars needs no deep recursion.
        for name in composition.reached_from(query):
            self._names_of_step(name)

    def names(self, item: exp.Expr) -> Names:
        if item.alias_column_names or item.args.get("pivots") or item.args.get("joins"):
            return Names(tuple(map(str.lower, item.alias_column_names)))
        if key := item.meta.get(NODE):
            return Names(*self._composition.stored(key)[:2])
        return self._names_of_step(item.meta[STEP]) if item.meta.get(STEP) else Names()

    def owner(self, select: exp.Select, column: exp.Column) -> exp.Table | None:
        """The step or stored table that the column is read from, as it is."""
        name, sources = column.name.lower(), items(select)
        if column.table:
            found = [each for each in sources if each.alias_or_name.lower() == column.table.lower()]
        else:
            found = [each for each in sources if name in self.names(each).listed]
            if len(found) > 1 and _is_left_of_using(select, name):
                found = found[:1]
            if not found and not _aliased(select, name) and not select.args.get("laterals"):
                found = [each for each in sources if not self.names(each).complete]
        if len(found) != 1 or column.db or not isinstance(table := found[0], exp.Table):
            return None
        is_reshaped = table.alias_column_names or table.args.get("pivots") or table.args.get("joins")
        return table if not is_reshaped and (table.meta.get(NODE) or table.meta.get(STEP)) else None

    def output(self, select: exp.Select, name: str) -> exp.Expr | None:
        """What the select gives under that name."""
        if named := [e for e in select.expressions if not e.is_star and e.output_name.lower() == name]:
            return named[0].unalias() if len(named) == 1 else None
        found: list[exp.Expr] = []
        for output in (each for each in select.expressions if each.is_star):
            star = output if isinstance(output, exp.Star) else output.this
            if not isinstance(star, exp.Star) or star.args.get("rename") or star.args.get("ilike"):
                return None
            if replaced := [e.this for e in star.args.get("replace") or () if e.alias.lower() == name]:
                return replaced[0]
            table = output.args.get("table")
            column = exp.Column(this=exp.to_identifier(name), table=table.copy() if table else None)
            is_left_out = name in {each.name.lower() for each in star.args.get("except_") or ()}
            if not is_left_out and (owner := self.owner(select, column)):
                names = self.names(owner)
                if name in names.listed:
                    return column
                found += [] if names.complete else [column]
        return found[0] if len(found) == 1 else None

    def outputs(self, step: str, name: str) -> list[tuple[exp.Select, exp.Expr | None]]:
        """The same for each branch of a step. A UNION's branches match by position."""
        made = self._composition.steps[step]
        selects = branches(made.query)
        if made.columns or made.is_recursive:
            return [(each, None) for each in selects]
        if len(selects) == 1 or made.query.args.get("by_name"):
            return [(each, self.output(each, name)) for each in selects]
        first = self._names_of_step(step)
        found: list[tuple[exp.Select, exp.Expr | None]] = []
        for select in selects:
            own, output = self._names_of_select(select), None
            if (
                first.complete
                and own.complete
                and name in first.listed
                and len(own.listed) == len(first.listed)
            ):
                place = first.listed.index(name)
                is_listed = not any(each.is_star for each in select.expressions)
                output = (
                    select.expressions[place].unalias()
                    if is_listed
                    else self.output(select, own.listed[place])
                )
            found.append((select, output))
        return found

    def origins(self, select: exp.Select, value: exp.Expr) -> Iterator[Origin]:
        """Each node's column that the value is a function of, and of nothing else, the nearest first."""
        pending: list[tuple[exp.Select, exp.Expr, exp.Expr, Origin | None]] = [
            (select, value, subject(), None)
        ]
        seen: set[tuple[str, str]] = set()
        while pending:
            select, value, template, last = pending.pop(0)
            column = only_column(value)
            table = self.owner(select, column) if column else None
            if not column or not table:
                yield from [last._replace(is_first=True)] if last else ()
                continue
            name, template = column.name.lower(), applied(template, template_of(value))
            if key := table.meta.get(NODE):
                yield Origin(key, name, template, is_first=True)
            elif (table.name, name) not in seen:
                seen.add((table.name, name))
                if key := self._composition.results.get(table.name):
                    yield (last := Origin(key, name, template))
                pending += [
                    (s, made or exp.null(), template, last) for s, made in self.outputs(table.name, name)
                ]

    def _names_of_step(self, name: str) -> Names:
        if name not in self._names:
            step = self._composition.steps[name]
            self._names[name] = Names(tuple(each.name.lower() for each in step.columns))
            if not step.columns and (selects := branches(step.query)):
                names = self._names_of_select(selects[0])
                self._names[name] = Names(names.listed) if step.query.args.get("by_name") else names
        return self._names[name]

    def _names_of_select(self, select: exp.Select) -> Names:
        listed: list[str] = []
        complete = True
        for output in select.expressions:
            star = output if isinstance(output, exp.Star) else output.this
            if not output.is_star or not isinstance(star, exp.Star):
                listed.append(output.output_name.lower())
                complete &= not output.is_star and not output.find(exp.Columns)
                continue
            table = output.text("table").lower()
            covered = [self.names(e) for e in items(select) if table in ("", e.alias_or_name.lower())]
            gone = {each.name.lower() for each in star.args.get("except_") or ()}
            gone |= {each.this.name.lower() for each in star.args.get("rename") or ()}
            listed += [name for names in covered for name in names.listed if name not in gone]
            complete &= len(covered) == 1 and covered[0].complete and not star.args.get("rename")
        return Names(tuple(listed), complete and not select.args.get("laterals"))


def subject() -> exp.Expr:
    return exp.column(SUBJECT)


def is_of_one_row(value: exp.Expr) -> bool:
    """Whether it depends on nothing but the columns of the row at hand."""
    return not value.find(*_NOT_OF_ONE_ROW)


def only_column(value: exp.Expr) -> exp.Column | None:
    columns = list(value.find_all(exp.Column))
    distinct = {(each.table.lower(), each.name.lower()) for each in columns}
    return columns[0] if len(distinct) == 1 and is_of_one_row(value) and not columns[0].is_star else None


def template_of(value: exp.Expr) -> exp.Expr:
    return value.transform(lambda node: subject() if isinstance(node, exp.Column) else node)


def applied(template: exp.Expr, value: exp.Expr) -> exp.Expr:
    """The template, with the value in its column's place."""
    is_atom = isinstance(value, (exp.Column, exp.Func, exp.Paren)) and not isinstance(value, exp.Binary)
    filling = value if is_atom or isinstance(template, exp.Column) else exp.Paren(this=value.copy())
    return template.transform(
        lambda node: filling.copy() if isinstance(node, exp.Column) and node.name == SUBJECT else node
    )


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """What a WHERE or an ON joins with AND."""
    found, pending = [], [condition.this if isinstance(condition, exp.Where) else condition]
    while pending:
        each = pending.pop()
        if isinstance(each, exp.And):
            pending += [each.expression, each.this]
        elif isinstance(each, exp.Paren) and isinstance(each.unnest(), exp.Predicate | exp.And):
            pending.append(each.this)
        elif each is not None:
            found.append(each)
    return found


def _aliased(select: exp.Select, name: str) -> bool:
    """Whether the name may mean one of the select's own outputs, and not what that is made from."""
    return any(
        isinstance(each, exp.Alias)
        and each.alias.lower() == name
        and name not in {column.name.lower() for column in each.find_all(exp.Column)}
        for each in select.expressions
    )


def _is_left_of_using(select: exp.Select, name: str) -> bool:
    joins = select.args.get("joins") or ()
    is_shared = any(name == each.name.lower() for join in joins for each in join.args.get("using") or ())
    return is_shared and all(join.side in ("", "LEFT") for join in joins)
