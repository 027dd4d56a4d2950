"""Stars, with all the ways to narrow or alter one."""

import re
from fnmatch import fnmatchcase

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.bind import flow as flows
from graph.sql.bind.datatypes import struct_fields
from graph.sql.bind.flow import Lines
from graph.sql.bind.lookup import find_column
from graph.sql.bind.refusals import refuse
from graph.sql.bind.relation import Field, Relation, passed_on
from graph.sql.bind.scope import Scope
from graph.sql.bind.structs import built_members
from graph.sql.dialects import traits

_ALL_BUT = re.compile(r"\(([\w|]+)\)\?\+\.\+")
_PATTERN_TESTS = (exp.Like, exp.ILike, exp.SimilarTo, exp.Glob, exp.RegexpFullMatch)


def is_star(item: exp.Expr) -> bool:
    """Whether a select item is a set of columns, passed on as they are."""
    if isinstance(item, (exp.Not, *_PATTERN_TESTS)):
        return is_star(item.this) and not isinstance(item.this, exp.Columns)
    if isinstance(item, exp.Column):
        return isinstance(item.this, exp.Star)
    if isinstance(item, exp.Dot):
        return isinstance(item.expression, exp.Star)
    return isinstance(item, (exp.Star, exp.Columns))


def expand(item: exp.Expr, scope: Scope) -> list[Field]:
    if isinstance(item, exp.Columns):
        return _columns(item, scope)
    if isinstance(item, (exp.Not, *_PATTERN_TESTS)):
        test = item.this if isinstance(item, exp.Not) else item
        return _matching(expand(test.this, scope), item, scope.binder.lines_of(item))
    star = item if isinstance(item, exp.Star) else item.expression if isinstance(item, exp.Dot) else item.this
    lines = scope.binder.lines_of(item)
    if star is item:
        fields = scope.fields
    elif isinstance(item, exp.Column):
        fields = _qualified(item, scope, lines)
    else:
        value = scope.binder.value(item.this, scope)
        value.members = value.members or built_members(item.this, scope, by_type=True)
        fields = members(value, scope.binder.dialect)
    fields = passed_on(fields, lines)
    return _altered(fields, star, scope, lines) if any(star.args.values()) else fields


def by_quoted_pattern(item: exp.Expr, scope: Scope) -> list[Field] | None:
    """Hive's way to leave columns out: a name in backticks such as `(a|b)?+.+`."""
    found = _ALL_BUT.fullmatch(item.name.lower())
    if not found:
        return None
    source = scope.source((item.text("table").lower(),))
    fields = passed_on(source.relation.fields if source else scope.fields, scope.binder.lines_of(item))
    for name in found[1].split("|"):
        fields = _without(fields, exp.column(name), scope)
    return fields


def members(value: Field, dialect: str) -> list[Field]:
    """The fields of a struct, or of the structs in an array."""
    if value.members:
        return [value.member(each.name) for each in value.members]
    flow = flows.computed(value.flow)
    known = struct_fields(value.type, dialect) if value.type else None
    return [Field(name, flow, value.via, kind, value.tree) for name, kind in known or [(ANY, "")]]


def _qualified(item: exp.Column, scope: Scope, lines: Lines) -> list[Field]:
    parts = item.parts[:-1]
    qualifier = tuple(part.name.lower() for part in parts)
    for outer in scope.outwards():
        if source := outer.source(qualifier):
            return source.relation.fields
    return members(find_column(scope, parts, lines), scope.binder.dialect)


def _altered(fields: list[Field], star: exp.Expr, scope: Scope, lines: Lines) -> list[Field]:
    binder = scope.binder
    if pattern := star.args.get("ilike"):
        fields = _matching(fields, exp.ILike(expression=pattern.copy()), lines)
    for column in star.args.get("except_") or ():
        fields = _without(fields, column, scope)
    for item in star.args.get("replace") or ():
        name = item.alias.lower()
        if not Relation(fields, {}).find(name):
            _refuse_modifier("replaces", name, item, scope)
        fields = _replaced(fields, name, binder.value(item, scope, name))
    for item in star.args.get("rename") or ():
        if not traits(binder.dialect).star_ignores_missing_rename and not Relation(fields, {}).find(
            item.this.name.lower()
        ):
            _refuse_modifier("renames", item.this.name.lower(), item, scope)
    renames = [
        (item, field)
        for item in star.args.get("rename") or ()
        if (field := Relation(fields, {}).find(item.this.name.lower()))
    ]
    new = {id(field): field.renamed(item.alias.lower(), binder.lines_of(item)) for item, field in renames}
    for item, field in renames:
        binder.bound(item.this, field, min(binder.lines_of(item)))
        if field not in fields:
            fields = [*_skipping(fields, field.name), field]
    return [new.get(id(field), field) for field in fields]


def _refuse_modifier(does: str, name: str, item: exp.Expr, scope: Scope) -> None:
    if not (scope.binder.is_python or traits(scope.binder.dialect).star_ignores_missing_columns):
        refuse(scope, f"its star {does} {name}, which is not among the columns", scope.binder.lines_of(item))


def _without(fields: list[Field], column: exp.Expr, scope: Scope) -> list[Field]:
    if column.is_string:
        test = exp.Not(this=exp.RegexpLike(expression=column.copy()))
        return _matching(fields, test, scope.binder.lines_of(column))
    name = column.name.lower()
    qualifier = column.text("table").lower()
    source = scope.source((qualifier,)) if qualifier else None
    if qualifier and not source:
        return fields  # A part of a struct is left out, and its column stays.
    left_out = (source.relation if source else Relation(fields, {})).find(name)
    if left_out:
        scope.binder.bound(column, left_out, min(scope.binder.lines_of(column)))
    elif column.parent:  # Hive's pattern, which has no place in the tree, may match nothing.
        _refuse_modifier("leaves out", name, column, scope)
    if source and left_out and source.relation.named(name):
        return [field for field in fields if field.name != name or field.flow is not left_out.flow]
    kept = [field for field in fields if field.name != name]
    return kept if len(kept) < len(fields) else _skipping(kept, name)


def _replaced(fields: list[Field], name: str, new: Field) -> list[Field]:
    if any(field.name == name for field in fields):
        return [new if field.name == name else field for field in fields]
    return [*_skipping(fields, name), new]


def _skipping(fields: list[Field], name: str) -> list[Field]:
    return [
        Field(ANY, flows.skipping(field.flow, [name]), field.via) if field.name == ANY else field
        for field in fields
    ]


def _columns(item: exp.Columns, scope: Scope) -> list[Field]:
    """COLUMNS(...), of a star, a pattern, a list or a lambda."""
    chooser = item.this
    if is_star(chooser):
        return expand(chooser, scope)
    lines = scope.binder.lines_of(item)
    if isinstance(chooser, (exp.Array, exp.Column)):
        names = [exp.to_identifier(each.name) for each in chooser.expressions or [chooser]]
        return [find_column(scope, [name], lines).renamed(name.name.lower(), lines) for name in names]
    test = chooser.this if isinstance(chooser, exp.Lambda) else exp.RegexpLike(expression=chooser.copy())
    chosen = _matching(passed_on(scope.fields, lines), test, lines)
    if not chosen and traits(scope.binder.dialect).columns_expression:
        refuse(scope, "its COLUMNS(...) matches no column", lines)
    return chosen


def _matching(fields: list[Field], test: exp.Expr, lines: Lines) -> list[Field]:
    try:
        kept = [field for field in fields if field.name == ANY or _passes(field.name, test)]
    except (ValueError, re.error):
        tables = flows.tables_in(flows.merged(field.flow for field in fields))
        return [Field(ANY, flows.gap("columns are chosen by a test that cannot be evaluated", tables, lines))]
    return kept


def _passes(name: str, test: exp.Expr) -> bool:
    if isinstance(test, exp.Paren):
        return _passes(name, test.this)
    if isinstance(test, exp.Not):
        return not _passes(name, test.this)
    if isinstance(test, exp.Connector):
        results = (_passes(name, test.this), _passes(name, test.expression))
        return all(results) if isinstance(test, exp.And) else any(results)
    if isinstance(test, exp.In):
        return name in (each.name.lower() for each in test.expressions)
    if not isinstance(test.expression, (exp.Literal, exp.RawString)):
        raise ValueError(test.key)
    return _matches(name, test, test.expression.name) != bool(test.args.get("negate"))


def _matches(name: str, test: exp.Expr, pattern: str) -> bool:
    if isinstance(test, (exp.RegexpLike, exp.SimilarTo, exp.RegexpFullMatch)):
        if _NESTED_REPEAT.search(pattern) or sum(map(pattern.count, "*+{")) > _MOST_REPEATS:
            raise ValueError(pattern)
        match = re.search if isinstance(test, exp.RegexpLike) else re.fullmatch
        return bool(match(pattern, name, re.IGNORECASE))
    pattern = pattern.lower()
    if isinstance(test, (exp.Like, exp.ILike)):
        return fnmatchcase(name, pattern.translate(_LIKE_TO_GLOB))
    if isinstance(test, (exp.EQ, exp.NEQ)):
        return (name == pattern) == isinstance(test, exp.EQ)
    if type(test) not in _AS_GLOB:
        raise ValueError(test.key)
    return fnmatchcase(name, _AS_GLOB[type(test)].format(pattern))


# Python's matcher backtracks, so a pattern that could run for ever is refused.
_NESTED_REPEAT = re.compile(r"\)[*+{]")
_MOST_REPEATS = 6
_LIKE_TO_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})
_AS_GLOB: dict[type, str] = {exp.Glob: "{}", exp.StartsWith: "{}*", exp.EndsWith: "*{}", exp.Contains: "*{}*"}
