"""The value of an expression."""

import ast
from collections.abc import Callable, Sequence
from functools import partial, reduce, singledispatch
from typing import Any

from ingest.readers.dataframes.python import operations
from ingest.readers.dataframes.python.branching import across, branch, truth
from ingest.readers.dataframes.python.objects import Definition, Function, Instance, Scope
from ingest.readers.dataframes.python.operations import call, either, elements, operate
from ingest.readers.dataframes.python.run import FAULTS, active
from ingest.readers.dataframes.python.values import Perhaps, Presence, Turn, Unknown, Value, as_key

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def evaluate(node: ast.expr | None, scope: Scope) -> Any:
    active().spend()
    return None if node is None else _value(node, scope)


def assign(target: ast.expr, value: Any, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        scope.set(target.id, value)
    elif isinstance(target, ast.Subscript):
        owner, key = evaluate(target.value, scope), evaluate(target.slice, scope)
        scope.at(target.lineno)
        operations.set_item(owner, key, value)
    elif isinstance(target, ast.Attribute):
        scope.at(target.lineno)
        across(evaluate(target.value, scope), partial(_set_attribute, target.attr, value))
    elif isinstance(target, ast.Starred):
        assign(target.value, value, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        across(value, partial(_unpack, target.elts, scope))


def _set_attribute(name: str, value: Any, owner: Any) -> None:
    if isinstance(owner, Value):
        try:
            owner.set_attribute(name, value)
        except FAULTS:
            owner.not_understood(name, (value,), {"inplace": True})


def _unpack(targets: list[ast.expr], scope: Scope, value: Any) -> None:
    parts = elements(value)
    star = next((index for index, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
    if parts is not None and star is not None:
        end = len(parts) - (len(targets) - star - 1)
        parts[star:end] = [parts[star:end]]
    if parts is None or len(parts) != len(targets):
        parts = [Unknown(getattr(value, "label", "[]"), value, index) for index in range(len(targets))]
    for target, part in zip(targets, parts, strict=True):
        assign(target, part, scope)


def turns(iterable: Any) -> list[Any]:
    """What a loop's variable holds in turn. Over something unknown, the loop is followed once."""
    found = elements(iterable)
    if found is not None:
        return found
    if isinstance(iterable, Value) and iterable.handler("builtins.next"):
        return [iterable.invoke("builtins.next")]
    return [Turn("a loop", iterable)]


def define(node: Definition, scope: Scope, body: Callable[[Scope], Any]) -> Function:
    spec = node.args
    pairs = [
        *zip(reversed(spec.posonlyargs + spec.args), reversed(spec.defaults), strict=False),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]
    return Function(node, scope, {name.arg: evaluate(value, scope) for name, value in pairs if value}, body)


@singledispatch
def _value(node: ast.expr, scope: Scope) -> Any:
    parts = [evaluate(each, scope) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
    return parts[0] if isinstance(node, ast.Await) else Unknown(type(node).__name__, parts)


@_value.register
def _constant(node: ast.Constant, scope: Scope) -> Any:
    return _placed(node.value, node, scope)


def _placed(value: Any, node: ast.expr, scope: Scope) -> Any:
    if (
        isinstance(value, str)
        and scope.module.is_main
        and 0 < value.count("\n") <= (node.end_lineno or 0) - node.lineno
    ):
        active().text_lines[value] = node.lineno
    return value


@_value.register
def _name(node: ast.Name, scope: Scope) -> Any:
    return scope.get(node.id)


@_value.register
def _f_string(node: ast.JoinedStr, scope: Scope) -> Any:
    text = reduce(partial(operate, "Add"), (evaluate(each, scope) for each in node.values), "")
    return _placed(text, node, scope)


@_value.register
def _field(node: ast.FormattedValue, scope: Scope) -> Any:
    spec = evaluate(node.format_spec, scope) or ""
    conversion = chr(node.conversion) if node.conversion > 0 else None
    return operations.formatted(evaluate(node.value, scope), spec, conversion)


def _spread(nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
    values = []
    for node in nodes:
        is_starred = isinstance(node, ast.Starred)
        value = evaluate(node.value if isinstance(node, ast.Starred) else node, scope)
        values += turns(value) if is_starred else [value]
    return values


@_value.register
def _sequence(node: ast.List | ast.Set | ast.Tuple, scope: Scope) -> Any:
    values = _spread(node.elts, scope)
    return tuple(values) if isinstance(node, ast.Tuple) else active().fresh(values)


def _mapping(pairs: Sequence[tuple[Any, Any]]) -> Any:
    try:
        return active().fresh({as_key(key): value for key, value in pairs})
    except FAULTS:
        return Unknown("dict", pairs)


def _pairs(spread: Any) -> list[tuple[Any, Any]]:
    """Those of `**spread`."""
    return list(spread.items()) if isinstance(spread, dict) else [("**", spread)]


@_value.register
def _dict(node: ast.Dict, scope: Scope) -> Any:
    pairs = []
    for key, value in zip(node.keys, node.values, strict=True):
        pairs += [(evaluate(key, scope), evaluate(value, scope))] if key else _pairs(evaluate(value, scope))
    return _mapping(pairs)


@_value.register
def _comprehension(node: _Comprehension, scope: Scope) -> Any:
    inner, results, doubts, met = scope.inner(), [], [], []

    def loop(generators: list[ast.comprehension]) -> None:
        if not generators:
            parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
            results.append(tuple(evaluate(each, inner) for each in parts))
            return
        iterable = evaluate(generators[0].iter, inner)
        if elements(iterable) is None:
            doubts.append(iterable)
        for each in turns(iterable):
            met.append(each)
            assign(generators[0].target, each, inner)
            tests = [evaluate(test, inner) for test in generators[0].ifs]
            for test in tests:
                if isinstance(test, Presence) and test.has:
                    own = inner.variables
                    own |= {name: Perhaps(test.name) for name, value in own.items() if value is test.name}
                elif truth(test) is None:
                    doubts.append(test)
            if all(truth(test) is not False for test in tests):
                loop(generators[1:])

    loop(node.generators)
    if len(doubts) == len(met) == len(results) == 1 and all(each is met[0] for each in results[0]):
        return doubts[0]
    # One frame stands for all that a loop over unknown files reads.
    if doubts and not all(isinstance(each[-1], Value) and each[-1].is_frame for each in results):
        return Unknown("a comprehension", doubts, results)
    if isinstance(node, ast.DictComp):
        return _mapping([(key, value) for key, value in results])
    return active().fresh([each[0] for each in results])


@_value.register
def _attribute(node: ast.Attribute, scope: Scope) -> Any:
    owner = evaluate(node.value, scope)
    scope.at(node.end_lineno)
    return operations.attribute(owner, node.attr)


@_value.register
def _subscript(node: ast.Subscript, scope: Scope) -> Any:
    owner, key = evaluate(node.value, scope), evaluate(node.slice, scope)
    scope.at(node.slice.lineno)
    return operations.item(owner, key)


@_value.register
def _slice(node: ast.Slice, scope: Scope) -> Any:
    return slice(*(evaluate(each, scope) for each in (node.lower, node.upper, node.step)))


@_value.register
def _call(node: ast.Call, scope: Scope) -> Any:
    if isinstance(node.func, ast.Name) and node.func.id == "super":
        own, kind = scope.get("self"), scope.get("__class__")
        if isinstance(own, Instance) and getattr(kind, "bases", None):
            return Instance(kind.bases[0], own.attributes)
    callee, args = evaluate(node.func, scope), _spread(node.args, scope)
    kwargs: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, scope)
        pairs = [(keyword.arg, value)] if keyword.arg else _pairs(value)
        kwargs |= {key if isinstance(key, str) else "**": each for key, each in pairs}
    scope.at(node.func.end_lineno)
    active().scope = scope
    return call(callee, *args, **kwargs)


@_value.register
def _binary(node: ast.BinOp, scope: Scope) -> Any:
    left, right = evaluate(node.left, scope), evaluate(node.right, scope)
    scope.at(node.right.lineno)
    return operate(type(node.op).__name__, left, right)


@_value.register
def _unary(node: ast.UnaryOp, scope: Scope) -> Any:
    value = evaluate(node.operand, scope)
    return (
        operations.negate(value)
        if isinstance(node.op, ast.Not)
        else operate(type(node.op).__name__, value, None)
    )


def _connected(parts: Sequence[Callable[[], Any]], is_and: bool) -> Any:
    first = parts[0]()
    if len(parts) == 1:
        return first
    rest = partial(_connected, parts[1:], is_and)
    if isinstance(first, Value) and first.handler("and"):
        return call(operations.attribute(first, "and" if is_and else "or"), rest())
    return either(first, rest, is_and)


@_value.register
def _boolean(node: ast.BoolOp, scope: Scope) -> Any:
    return _connected([partial(evaluate, each, scope) for each in node.values], isinstance(node.op, ast.And))


@_value.register
def _comparison(node: ast.Compare, scope: Scope) -> Any:
    sides = [evaluate(each, scope) for each in (node.left, *node.comparators)]
    scope.at(node.lineno)
    tests = zip(node.ops, sides, sides[1:], strict=False)
    return _connected([partial(operate, type(op).__name__, a, b) for op, a, b in tests], is_and=True)


@_value.register
def _conditional(node: ast.IfExp, scope: Scope) -> Any:
    arms = (partial(evaluate, each, scope) for each in (node.body, node.orelse))
    return branch(evaluate(node.test, scope), next(arms), next(arms))


@_value.register
def _lambda(node: ast.Lambda, scope: Scope) -> Any:
    return define(node, scope, partial(evaluate, node.body))


@_value.register
def _walrus(node: ast.NamedExpr, scope: Scope) -> Any:
    value = evaluate(node.value, scope)
    assign(node.target, value, scope)
    return value


@_value.register
def _yield(node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
    value = evaluate(node.value, scope)
    scope.yielded = (scope.yielded or []) + (turns(value) if isinstance(node, ast.YieldFrom) else [value])
