"""One spelling for expressions that mean the same, and a readable one."""

from collections.abc import Mapping

from sqlglot import exp

from graph.compose.definitions.clauses import WRITTEN, Kind, scope_of

_ANY_ORDER = (exp.And, exp.Or, exp.Add, exp.Mul)
_SYMMETRIC = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_MIRRORED: dict[type, str] = {exp.GT: "lt", exp.GTE: "lte"}
# These record a dialect or a spelling.
_IGNORED = frozenset({"quoted", "typed", "safe", "big_int", "nested", "is_nvl", "is_null"})
_BINDING: tuple[type | tuple[type, ...], ...] = (
    exp.Or, exp.And, exp.Not, exp.Predicate, (exp.Add, exp.Sub), (exp.Mul, exp.Div), exp.Neg,
)  # fmt: skip
_SCOPE_NOTES: dict[str, str] = {
    Kind.OUTER: "or null where the left join finds no match",
    Kind.GROUP: "per group",
    Kind.UNION: "from the union",
}
_OPERATORS = (exp.Binary, exp.Unary, exp.In, exp.Between, exp.AtTimeZone, exp.Bracket, exp.Interval)


def canonical(node: exp.Expr) -> str:
    """
    >>> one, other = map(exp.condition, ["b + a > 1 and s in (1, 2)", "(s = 2 or s = 1) and 1 < (a + b)"])
    >>> canonical(one) == canonical(other)
    True
    """
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.Identifier | exp.Var):
        return node.name.lower()
    if isinstance(node, exp.Literal):
        return repr(node.name) if node.is_string else node.name
    if isinstance(node, (*_ANY_ORDER, exp.Between)) or _is_list(node):
        key = "and" if isinstance(node, exp.Between) else "or" if _is_list(node) else node.key
        terms = _terms(node, key)
        terms = sorted(set(terms) if key in ("and", "or") else terms)
        return terms[0] if len(terms) == 1 else f"{key}({','.join(terms)})"
    if isinstance(node, exp.NEQ):
        return f"not(this={_equality('eq', node.this, node.expression)})"
    if isinstance(node, _SYMMETRIC):
        return _equality(node.key, node.this, node.expression)
    if type(node) in _MIRRORED:
        return f"{_MIRRORED[type(node)]}(expression={canonical(node.this)},this={canonical(node.expression)})"
    if isinstance(node, exp.Count) and (node.this is None or isinstance(node.this, exp.Literal | exp.Star)):
        return "count(*)"
    if isinstance(node, exp.Date | exp.TsOrDsToDate) and len(list(node.iter_expressions())) == 1:
        return canonical(exp.cast(node.this, "date"))
    parts = (
        f"{name}={','.join(map(_part, value if isinstance(value, list) else [value]))}"
        for name, value in sorted(node.args.items())
        if value and name not in _IGNORED
    )
    return f"{node.key}({','.join(parts)})"


def with_parentheses(value: exp.Expr) -> exp.Expr:
    """A definition's trees have none, and SQL needs them. Changes the tree in place."""
    for node in list(value.walk()):
        parent = node.parent
        if not isinstance(node, _OPERATORS) or not isinstance(parent, _OPERATORS) or node is value:
            continue
        if isinstance(node, exp.Paren | exp.Interval | exp.Bracket | exp.Dot) or isinstance(
            parent, exp.Paren | exp.Escape
        ):
            continue
        own, around = _binding(node), _binding(parent)
        is_first = node.arg_key == "this" and not isinstance(node, exp.Predicate | exp.Unary)
        if own is None or around is None or own < around or (own == around and not is_first):
            parentheses = exp.Paren()
            node.replace(parentheses)
            parentheses.set("this", node)
    return value


def readable(
    value: exp.Expr, dialect: str, titles: Mapping[str, str] | None = None, with_scopes: bool = False
) -> str:
    """With `titles`, by table id, each column is named with its table.

    `with_scopes` also says where a value is computed, which can be all that tells two formulas apart.
    """

    def plain(node: exp.Expr) -> exp.Expr:
        if written := node.meta_get(WRITTEN):
            return exp.var(written)
        if scope_of(node):
            values = {canonical(each): each.transform(plain) for each in node.expressions}
            found = values.popitem()[1] if len(values) == 1 else exp.Tuple(expressions=list(values.values()))
            note = _SCOPE_NOTES.get(scope_of(node).partition("_")[0]) if with_scopes else None
            return (
                exp.var(f"[{with_parentheses(found).sql(dialect or None, comments=False)}, {note}]")
                if note
                else found
            )
        if isinstance(node, exp.Column):
            return exp.var(".".join(filter(None, [(titles or {}).get(node.table), node.name])))
        return node

    return with_parentheses(value.transform(plain)).sql(dialect or None, comments=False)


def _is_list(node: exp.Expr) -> bool:
    return isinstance(node, exp.In) and bool(node.expressions)


def _terms(node: exp.Expr, key: str) -> list[str]:
    while isinstance(node, exp.Paren):
        node = node.this
    if key == "or" and _is_list(node):
        return [_equality("eq", node.this, each) for each in node.expressions]
    if key == "and" and isinstance(node, exp.Between) and not node.args.get("symmetric"):
        return [canonical(each) for each in bounds(node)]
    if isinstance(node, exp.Between) and key == "and":
        return [f"symmetric({','.join(map(canonical, node.iter_expressions()))})"]
    if node.key == key:
        return _terms(node.this, key) + _terms(node.expression, key)
    return [canonical(node)]


def bounds(between: exp.Between) -> list[exp.Expr]:
    return [
        kind(this=between.this.copy(), expression=between.args[end].copy())
        for kind, end in ((exp.GTE, "low"), (exp.LTE, "high"))
    ]


def _equality(key: str, one: exp.Expr, other: exp.Expr) -> str:
    return f"{key}({','.join(sorted(map(canonical, (one, other))))})"


def _part(value: object) -> str:
    return canonical(value) if isinstance(value, exp.Expr) else str(value).lower()


def _binding(node: exp.Expr) -> int | None:
    return next((rank for rank, kinds in enumerate(_BINDING) if isinstance(node, kinds)), None)
