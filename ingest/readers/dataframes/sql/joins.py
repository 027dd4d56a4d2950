"""Joins, with the libraries' rules for naming the columns that both sides have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ingest.readers.dataframes.sql.expressions import Expr, Ref, aliased, listed, raw, ref, sql
from ingest.readers.dataframes.sql.relations import Relation

_KINDS = {
    "inner": "INNER", "left": "LEFT", "right": "RIGHT", "outer": "FULL", "full": "FULL", "cross": "CROSS",
    "semi": "SEMI", "anti": "ANTI", "leftouter": "LEFT", "rightouter": "RIGHT", "fullouter": "FULL",
    "leftsemi": "SEMI", "leftanti": "ANTI", "asof": "ASOF LEFT",
}  # fmt: skip


@dataclass(frozen=True)
class Suffixes:
    """Stands between the two sides' columns, for the engine to rename those that it finds in both."""

    left: str
    right: str


def join(
    left: Relation,
    right: Relation,
    how: str,
    pairs: Sequence[tuple[Any, Any]] = (),
    condition: Expr | None = None,
    suffixes: tuple[str, str] = ("", "_right"),
    merge_keys: bool = True,
    nulls_match: bool = False,
    drop_right_keys: bool = False,
) -> Relation:
    """`pairs` are names or expressions. With `merge_keys`, two keys of one name become one column."""
    kind = _KINDS[how.lower().replace("_", "")]
    keys = [[each if isinstance(each, Expr) else ref(each) for each in pair] for pair in pairs]
    equal = "{0} IS NOT DISTINCT FROM {1}" if nulls_match else "{0} = {1}"
    tests = [sql(equal, a.on_side("l"), b.on_side("r")) for a, b in keys]
    tests += [condition.mapped(lambda part: _sided(part, left, right))] if condition else []
    if not tests and kind == "INNER":
        kind = "CROSS"
    on = sql("" if kind == "CROSS" else " ON {0}", listed(tests or [True], " AND "))
    source = sql(f" FROM {{0}} AS l {kind} JOIN {{1}} AS r{{2}}", left, right, on)
    order = left.order_by_name() if kind in ("INNER", "LEFT", "SEMI", "ANTI") else ()
    if kind in ("SEMI", "ANTI"):
        return Relation(sql("SELECT l.*{0}", source), left.columns, left.open, order)
    names = [(a.name, b.name) for a, b in keys if a.name and b.name]
    shared = {a: b for a, b in names if merge_keys and (a == b or drop_right_keys)}
    merged = {"RIGHT": "{1}", "FULL": "COALESCE({0}, {1})"}.get(kind)
    values = {a: sql(merged, ref(a, side="l"), ref(b, side="r")) for a, b in shared.items()} if merged else {}
    if left.open or right.open:
        items, columns = _by_stars(left, right, shared, values, suffixes)
    else:
        items, columns = _by_names(left, right, shared, values, suffixes)
    order = order if all(each.reads <= set(columns) or left.open for each in order) else ()
    return Relation(sql("SELECT {0}{1}", listed(items), source), columns, left.open or right.open, order)


def natural_join(left: Relation, right: Relation, how: str) -> Relation:
    """On the columns that both have, which only the engine knows."""
    body = sql(f"SELECT * FROM {{0}} AS l NATURAL {_KINDS[how]} JOIN {{1}} AS r", left, right)
    return Relation(body, tuple(dict.fromkeys(left.columns + right.columns)))


def _by_names(
    left: Relation,
    right: Relation,
    shared: dict[str, str],
    values: dict[str, Expr],
    suffixes: tuple[str, str],
) -> tuple[list[Expr], tuple[str, ...]]:
    rest = [name for name in right.columns if name not in shared.values()]
    named = [
        *(
            (name + suffixes[0] * (name in rest), values.get(name) or ref(name, side="l"))
            for name in left.columns
        ),
        *((name + suffixes[1] * (name in left.columns), ref(name, side="r")) for name in rest),
    ]
    return [aliased(expr, name) for name, expr in named], tuple(name for name, _ in named)


def _by_stars(
    left: Relation,
    right: Relation,
    shared: dict[str, str],
    values: dict[str, Expr],
    suffixes: tuple[str, str],
) -> tuple[list[Expr], tuple[str, ...]]:
    replaced = listed(sql("{0} AS {1}", expr, ref(name, side="")) for name, expr in values.items())
    items = [
        sql("l.* REPLACE ({0})", replaced) if values else raw("l.*"),
        *([Expr((Suffixes(*suffixes),))] if any(suffixes) else []),
        sql("r.* EXCLUDE ({0})", listed(ref(name, side="") for name in shared.values()))
        if shared
        else raw("r.*"),
    ]
    known = [
        *shared,
        *(name for name in left.columns if not (suffixes[0] and right.may_have(name))),
        *(
            name
            for name in right.columns
            if not (suffixes[1] and left.may_have(name)) and name not in shared.values()
        ),
    ]
    return items, tuple(dict.fromkeys(known))


def _sided(part: Any, left: Relation, right: Relation) -> Any:
    if not isinstance(part, Ref) or part.side != "t":
        return part
    sides = {"l": left, "r": right}
    found = [side for side, each in sides.items() if each is part.origin]
    found = found or [side for side, each in sides.items() if part.origin and descends(each, part.origin)]
    if len(found) != 1:
        found = [side for side, each in sides.items() if each.may_have(part.name)]
    return replace(part, side=found[0] if len(found) == 1 else "")


def descends(relation: Relation, origin: Relation) -> bool:
    pending, seen = [relation], {relation}
    while pending and origin not in seen:
        parents = {part for part in pending.pop().body.walk() if isinstance(part, Relation)} - seen
        pending += parents
        seen |= parents
    return origin in seen
