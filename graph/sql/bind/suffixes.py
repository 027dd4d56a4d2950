"""The select list of a dataframe's join, in which a column that both sides have is renamed."""

from sqlglot import exp

from graph.core.sql_types import ANY, SUFFIXES_FUNCTION
from graph.sql.bind import flow as flows
from graph.sql.bind.items import bind_items
from graph.sql.bind.relation import Field, Relation
from graph.sql.bind.scope import Scope


def bind_suffixed(items: list[exp.Expr], scope: Scope) -> list[Field] | None:
    """The columns of `l.*, walkback_suffixes('_x', '_y'), r.*`. None for any other list."""
    if len(items) != 3 or type(items[1]) is not exp.Anonymous or items[1].name.lower() != SUFFIXES_FUNCTION:
        return None
    given = [each.name.lower() for each in items[1].expressions]
    sides = [Relation(bind_items([item], scope)[0], {}) for item in items[::2]]
    both = {field.name for field in sides[0].fields if field.name != ANY and sides[1].named(field.name)}
    both |= {name for name in given[2:] if all(side.find(name) for side in sides)}
    lines, fields = scope.binder.lines_of(items[0]), []
    for side, suffix in zip(sides, [*given, "", ""], strict=False):
        guessed = [field for name in sorted(both) if not side.named(name) and (field := side.find(name))]
        for field in side.fields + guessed:
            if field.name == ANY:
                fields.append(Field(ANY, flows.skipping(field.flow, sorted(both)), field.via))
            else:
                fields.append(field.renamed(field.name + suffix, lines) if field.name in both else field)
    return fields
