"""JSON documents: which fields a path reads, and which calls pack a whole row into one."""

import re

from sqlglot import exp

from graph.sql import Field, Select, trees

_PATHS = (
    exp.JSONExtract,
    exp.JSONExtractScalar,
    exp.JSONBExtract,
    exp.JSONBExtractScalar,
    exp.Bracket,
    exp.Dot,
)
_PATH_CALLS = re.compile(
    r"json_?extract\w*|json_value|json_query|get|get_path|get_json_object|element_at|jsonb?_extract_path\w*"
)
_PACKING_CALLS = ("to_json", "to_jsonb", "row_to_json", "object_construct_keep_null")


def is_path(node: exp.Expr) -> bool:
    return isinstance(node, _PATHS) or bool(_PATH_CALLS.fullmatch(trees.call_name(node)))


def keys_in(steps: list[exp.Expr]) -> set[str] | None:
    """Every key that these steps of a path name. None where they may reach any."""
    keys: set[str] = set()
    for part in (part for step in steps for part in step.walk()):
        if isinstance(part, (exp.Column, exp.JSONPathWildcard, exp.JSONPathRecursive)):
            return None
        if isinstance(part, (exp.JSONPathKey, exp.Literal, exp.Identifier)):
            name = part.name.lower()
            keys.update([name, *re.findall(r"\w+", name)])
    return keys - {"", "$"} or None


def packed_row(node: exp.Expr, select: Select) -> list[Field] | None:
    """The columns that a call such as `to_json(orders)` or `object_construct(*)` makes one document of."""
    node = trees.uncast(node)
    packs = (
        isinstance(node, (exp.StarMap, exp.JSONFormat, exp.JSONObject))
        or trees.call_name(node) in _PACKING_CALLS
    )
    arguments = list(node.iter_expressions())
    return whole_row(arguments[0], select) if packs and len(arguments) == 1 else None


def whole_row(node: exp.Expr, select: Select) -> list[Field] | None:
    """The columns behind a table's name or a star, where one stands as a value."""
    if isinstance(node, exp.Struct) and len(node.expressions) == 1:
        node = node.expressions[0]
    if isinstance(node, exp.Star):
        return None if isinstance(node.parent, exp.Count) else select.scope.fields
    if not isinstance(node, exp.Column):
        return None
    source = select.scope.source(((node.table if node.is_star else node.name).lower(),))
    is_column = any(each.relation.named(node.name.lower()) for each in select.scope.sources)
    if source and not source.element and (node.is_star or not (node.table or is_column)):
        return source.relation.fields
    return None
