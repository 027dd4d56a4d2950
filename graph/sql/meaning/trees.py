"""Small questions about a syntax tree, which the dialects' parsers answer in different shapes."""

import re

from sqlglot import exp

_CALL_WRAPPERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_PLACEHOLDER = re.compile(r"[{$%&?<\[@]|^:")
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
MIRRORED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE}


def bare(node: exp.Expr) -> exp.Expr:
    """The expression without its brackets or alias."""
    while type(node) is exp.Paren or type(node) is exp.Alias:
        node = node.args["this"]
    return node


def holder(node: exp.Expr) -> exp.Expr | None:
    """The parent, past any brackets."""
    parent = node.parent
    while type(parent) is exp.Paren:
        parent = parent.parent
    return parent


def terms(node: exp.Expr, connector: type = exp.And) -> list[exp.Expr]:
    found, pending = [], [node]
    while pending:
        part = bare(pending.pop())
        if type(part) is connector:
            pending += (part.args["expression"], part.args["this"])
        else:
            found.append(part)
    return found


def negation(node: exp.Expr) -> tuple[exp.Expr, bool]:
    """A test without its NOTs, and whether they turn it round."""
    node, negated = bare(node), False
    while type(node) is exp.Not:
        node, negated = bare(node.this), not negated
    return node, negated != bool(node.args.get("negate"))


def null_test(node: exp.Expr) -> tuple[exp.Expr, bool] | None:
    """For `x IS [NOT] NULL`: x, and whether the test passes a null."""
    test, negated = negation(node)
    if type(test) is exp.Is and type(test.expression) is exp.Null:
        return bare(test.this), not negated
    return None


def excluding_subquery(node: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """For `x NOT IN (query)` and `x <> ALL (query)`: x and the query."""
    test, negated = negation(node)
    if type(test) is exp.In and negated and test.args.get("query"):
        return bare(test.this), test.args["query"]
    if type(test) is exp.NEQ and not negated and type(test.expression) is exp.All:
        query = test.expression.this
        return (bare(test.this), query) if isinstance(query, exp.Query) else None
    return None


def is_placeholder(node: exp.Expr) -> bool:
    """A text that a template or a BI tool fills in when the SQL runs: '{{ kind }}', '$kind', '%s'."""
    return node.is_string and bool(_PLACEHOLDER.search(node.name))


def number(node: exp.Expr | None) -> float | None:
    """The value of a numeric literal."""
    if node is None:
        return None
    node = bare(node)
    if type(node) is exp.Neg:
        inner = number(node.this)
        return None if inner is None else -inner
    if type(node) is not exp.Literal or node.is_string:
        return None
    try:
        return float(node.name)
    except ValueError:
        return None


def cast_parts(node: exp.Expr) -> tuple[exp.Expr, exp.DataType] | None:
    """What a cast or CONVERT reads, and the type that it gives."""
    if isinstance(node, exp.Cast) and isinstance(node.args.get("to"), exp.DataType):
        return bare(node.this), node.args["to"]
    if type(node) is exp.Convert and isinstance(node.this, exp.DataType) and node.expression:
        return bare(node.expression), node.this
    return None


def uncast(node: exp.Expr) -> exp.Expr:
    node = bare(node)
    while parts := cast_parts(node):
        node = parts[0]
    return node


def choices(node: exp.Expr) -> tuple[list[exp.Expr], list[exp.Expr]] | None:
    """For CASE, IF and DECODE: what is tested, and the results. A missing ELSE is among neither."""
    args = node.args
    if type(node) is exp.Case:
        tests = [args.get("this"), *(each.this for each in args["ifs"])]
        results = [*(each.args["true"] for each in args["ifs"]), args.get("default")]
    elif type(node) is exp.If:
        tests, results = [node.this], [args.get("true"), args.get("false")]
    elif type(node) is exp.DecodeCase:
        subject, *rest = node.expressions
        paired = len(rest) - len(rest) % 2
        tests, results = [subject, *rest[:paired:2]], rest[1:paired:2] + rest[paired:]
    else:
        return None
    return [each for each in tests if each], [each for each in results if each]


def has_else(node: exp.Expr) -> bool:
    if type(node) is exp.DecodeCase:
        return len(node.expressions) % 2 == 0
    return bool(node.args.get("default") or node.args.get("false"))


def called(node: exp.Expr) -> exp.Expr:
    """The call inside OVER, FILTER and the like."""
    node = bare(node)
    while isinstance(node, (exp.Window, *_CALL_WRAPPERS)):
        node = node.this
    return node


def window_over(call: exp.Expr) -> exp.Window | None:
    while isinstance(call.parent, _CALL_WRAPPERS) and call.arg_key == "this":
        call = call.parent
    return call.parent if isinstance(call.parent, exp.Window) and call.arg_key == "this" else None


def window_clauses(window: exp.Expr, owner: exp.Expr | None) -> dict[str, list[exp.Expr]]:
    """Its `partition_by`, `order` and `spec`, with those that it takes from a named window."""
    named = {each.name.lower(): each for each in (owner and owner.args.get("windows")) or ()}
    chain = [window]
    while base := named.pop(chain[-1].alias.lower(), None):
        chain.append(base)
    clauses: dict[str, list[exp.Expr]] = {"partition_by": [], "order": [], "spec": []}
    for each in reversed(chain):
        order, spec = each.args.get("order"), each.args.get("spec")
        clauses["partition_by"] = each.args.get("partition_by") or clauses["partition_by"]
        clauses["order"] = order.expressions if order else clauses["order"]
        clauses["spec"] = [spec] if spec else clauses["spec"]
    return clauses


def call_name(node: exp.Expr) -> str:
    """The name of a function that sqlglot has no class for."""
    if isinstance(node, (exp.Anonymous, exp.AnonymousAggFunc, exp.CombinedAggFunc)):
        return node.name.lower()
    return ""


def row_limit(query: exp.Expr) -> float | None:
    """The most rows that its LIMIT, TOP or FETCH lets through, where that is a plain number."""
    limit = query.args.get("limit")
    if not limit or limit.expressions:
        return None
    options = limit.args.get("limit_options")
    if options and (options.args.get("percent") or options.args.get("with_ties")):
        return None
    count = limit.args.get("expression") or limit.args.get("count")
    found = number(count) if count else 1
    return found if found is None or found >= 0 else None
