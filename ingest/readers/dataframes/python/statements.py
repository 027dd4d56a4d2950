"""The effect of a statement."""

import ast
import sys
from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from typing import Any

from ingest.readers.dataframes.python import operations
from ingest.readers.dataframes.python.branching import Exit, across, branch, merge, truth
from ingest.readers.dataframes.python.expressions import assign, define, evaluate, turns
from ingest.readers.dataframes.python.objects import Class, Function, Module, Scope
from ingest.readers.dataframes.python.operations import call, operate
from ingest.readers.dataframes.python.run import MOST_ITEMS, MOST_LOOP_STEPS, Raised, active
from ingest.readers.dataframes.python.values import Imported, Unknown, Value

Step = Callable[[], Exit | None]

_ONLY_LOOKING = sys.stdlib_module_names | {
    "IPython", "altair", "dagster", "great_expectations", "loguru", "matplotlib", "mlflow", "numpy", "pandas",
    "pandera", "plotly", "polars", "pyspark", "rich", "seaborn", "sklearn", "snowflake", "streamlit",
}  # fmt: skip
"""Modules whose functions do not change a frame that they are given."""
_BINDINGS = {
    "staticmethod": "staticmethod",
    "classmethod": "classmethod",
    "property": "property",
    "cached_property": "property",
}


def run_block(statements: Sequence[ast.stmt], scope: Scope) -> Exit | None:
    return _in_turn([partial(_execute, each, scope) for each in statements], scope)


def _in_turn(steps: Sequence[Step], scope: Scope) -> Exit | None:
    for index, step in enumerate(steps):
        if left := step():
            # Where the block is only perhaps left, the rest of it is the other arm.
            rest = partial(_in_turn, steps[index + 1 :], scope)
            return branch(left.when, partial(Exit, left.by, left.value), rest, scope.variables)
    return None


def _execute(node: ast.stmt, scope: Scope) -> Exit | None:
    active().spend()
    scope.at(node.lineno)
    return _effect(node, scope)


@singledispatch
def _effect(node: ast.stmt, scope: Scope) -> Exit | None:
    if isinstance(node, ast.Raise):
        raise Raised
    if isinstance(node, ast.Assert):
        evaluate(node.test, scope)  # It needs the columns that it checks.
    if isinstance(node, ast.Global | ast.Nonlocal):
        scope.outer_names.update(node.names)
    return Exit(type(node).__name__.lower()) if isinstance(node, ast.Break | ast.Continue) else None


@_effect.register
def _expression(node: ast.Expr, scope: Scope) -> None:
    result = evaluate(node.value, scope)
    if not (isinstance(result, Unknown) and result.sources and isinstance(node.value, ast.Call)):
        return
    # A function of unseen code whose result is thrown away is there to change or store what it is given.
    root = node.value.func
    while isinstance(root, ast.Attribute):
        root = root.value
    callee = scope.get(root.id) if isinstance(root, ast.Name) else None
    if isinstance(callee, Imported) and callee.name.partition(".")[0] not in _ONLY_LOOKING:
        for each in (*node.value.args, *(keyword.value for keyword in node.value.keywords)):
            given = scope.get(each.id) if isinstance(each, ast.Name) else None
            if isinstance(given, Value) and given.handler("handed to"):
                given.invoke("handed to", result)


@_effect.register
def _return(node: ast.Return, scope: Scope) -> Exit:
    return Exit("return", evaluate(node.value, scope))


@_effect.register
def _assignment(node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        value = evaluate(node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(target, value, scope)


@_effect.register
def _augmented(node: ast.AugAssign, scope: Scope) -> None:
    old, other = evaluate(node.target, scope), evaluate(node.value, scope)
    if isinstance(old, list) and isinstance(node.op, ast.Add):
        call(operations.attribute(old, "extend"), other)
    else:
        assign(node.target, operate(type(node.op).__name__, old, other), scope)


@_effect.register
def _deletion(node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            call(operations.attribute(evaluate(target.value, scope), "pop"), evaluate(target.slice, scope))


@_effect.register
def _if(node: ast.If, scope: Scope) -> Exit | None:
    then, otherwise = (partial(run_block, each, scope) for each in (node.body, node.orelse))
    test = evaluate(node.test, scope)
    # A check that seems always to fail was passed by something that is not seen, or the job would never work.
    if truth(test) and isinstance(node.body[-1], ast.Raise):
        return otherwise()
    return branch(test, then, otherwise, scope.variables)


@_effect.register
def _match(node: ast.Match, scope: Scope) -> Exit | None:
    subject = evaluate(node.subject, scope)

    def test(pattern: ast.pattern) -> Any:
        if isinstance(pattern, ast.MatchValue):
            return operate("Eq", subject, evaluate(pattern.value, scope))
        for each in ast.walk(pattern):
            if isinstance(each, ast.MatchAs) and each.name:
                scope.set(each.name, subject if each is pattern else Unknown("match", subject))
        is_default = isinstance(pattern, ast.MatchAs) and not pattern.pattern
        return is_default or Unknown("match", subject, ast.dump(pattern))

    def attempt(cases: list[ast.match_case]) -> Exit | None:
        if not cases:
            return None
        matches, guard = test(cases[0].pattern), cases[0].guard
        if guard:
            matches = operations.either(matches, partial(evaluate, guard, scope), is_and=True)
        body = partial(run_block, cases[0].body, scope)
        return branch(matches, body, partial(attempt, cases[1:]), scope.variables)

    return attempt(node.cases)


@_effect.register
def _for(node: ast.For | ast.AsyncFor, scope: Scope) -> Exit | None:
    run, is_cut_short = active(), False
    last_step = run.steps + MOST_LOOP_STEPS

    def turn(values: list[Any], index: int) -> Exit | None:
        nonlocal is_cut_short
        if is_cut_short:
            return None
        is_cut_short = run.steps > last_step
        assign(node.target, Unknown("a long loop", values[index:]) if is_cut_short else values[index], scope)
        left = run_block(node.body, scope)
        return None if left and left.by == "continue" else left

    def loop(iterable: Any) -> Exit | None:
        values = turns(iterable)
        steps: list[Step] = [partial(turn, values, index) for index in range(len(values))]
        left = _in_turn([*steps, partial(run_block, node.orelse, scope)], scope)
        return left if left and left.by == "return" else None

    return across(evaluate(node.iter, scope), loop)


@_effect.register
def _while(node: ast.While, scope: Scope) -> Exit | None:
    for _ in range(MOST_ITEMS):
        known = truth(evaluate(node.test, scope))
        if known is False:
            break
        left = run_block(node.body, scope)
        if left and left.by == "return":
            return left
        if known is None or (left and left.by == "break"):
            break
    return None


@_effect.register
def _with(node: ast.With | ast.AsyncWith, scope: Scope) -> Exit | None:
    for each in node.items:
        value = evaluate(each.context_expr, scope)
        if each.optional_vars:
            is_generator = isinstance(value, list) and len(value) == 1
            assign(each.optional_vars, value[0] if is_generator else value, scope)
    return run_block(node.body, scope)


@_effect.register
def _try(node: ast.Try | ast.TryStar, scope: Scope) -> Exit | None:
    def attempt(handlers: list[ast.ExceptHandler]) -> Exit | None:
        if not handlers:
            return run_block(node.body + node.orelse, scope)
        body = partial(run_block, handlers[-1].body, scope)
        return branch(Unknown("try", len(handlers)), partial(attempt, handlers[:-1]), body, scope.variables)

    # A handler that only logs or gives up does not stand for other data.
    fallbacks = [each for each in node.handlers if any(map(_makes_something, each.body))]
    try:
        left = attempt(fallbacks)
    except Raised:
        if not node.handlers:
            raise
        left = run_block(node.handlers[0].body, scope)
    return run_block(node.finalbody, scope) or left


def _makes_something(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        called = [each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)]
        return any(name.startswith(("to_", "write", "save", "sink_", "sql", "execute")) for name in called)
    if isinstance(node, ast.Return | ast.Assign):
        value = node.value.value if isinstance(node.value, ast.Constant) else node.value
        return bool(value) or type(value) in (int, float)
    return isinstance(node, ast.If | ast.For | ast.With | ast.Try)


@_effect.register
def _function(node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
    def body(inner: Scope) -> Any:
        left = run_block(node.body, inner)
        if inner.yielded is not None:
            return inner.yielded
        return left and (left.value if left.when is True else merge(left.when, left.value, None))

    made = define(node, scope, body)
    if scope.is_class and scope.parent:
        made.scope = scope.parent  # A method does not see the other members as variables.
    elif scope.module.is_main:
        active().uncalled.setdefault(node, made)
    value: Any = made
    for decorator in (evaluate(each, scope) for each in reversed(node.decorator_list)):
        if isinstance(decorator, Function):
            value = call(decorator, value)
        elif isinstance(decorator, Imported):
            # A library's decorator mostly schedules, caches or retries: the function stays as it is.
            made.binding = _BINDINGS.get(decorator.name.rpartition(".")[2], made.binding)
            if decorator.name.endswith("udf"):
                wrapped = call(decorator, value)
                value = value if isinstance(wrapped, Unknown) else wrapped
        elif isinstance(decorator, Value) and decorator.handler("decorate"):
            value = decorator.invoke("decorate", value)
    scope.set(node.name, value)


@_effect.register
def _class(node: ast.ClassDef, scope: Scope) -> None:
    around = scope.inner()
    inner = around.inner()
    inner.is_class = True
    run_block(node.body, inner)
    made = Class(node, inner.variables, [evaluate(each, scope) for each in node.bases])
    around.variables["__class__"] = made
    if scope.module.is_main:
        active().uncalled.setdefault(node, made)
    scope.set(node.name, made)


@_effect.register
def _import(node: ast.Import, scope: Scope) -> None:
    for each in node.names:
        name = each.name if each.asname else each.name.partition(".")[0]
        scope.set(each.asname or name, scope.module.find(scope.module, name, 0))


@_effect.register
def _import_from(node: ast.ImportFrom, scope: Scope) -> None:
    source = scope.module.find(scope.module, node.module or "", node.level)
    for each in node.names:
        if each.name != "*":
            scope.set(each.asname or each.name, operations.attribute(source, each.name))
        elif isinstance(source, Module):
            scope.module.star_imports += source.star_imports
            for name, value in list(source.scope.variables.items()):
                if not name.startswith("_"):
                    scope.set(name, value)
        elif isinstance(source, Imported):
            scope.module.star_imports.append(source.name)
