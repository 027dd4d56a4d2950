"""Follows both arms of a condition that is not known, and joins what they leave."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

from ingest.readers.dataframes.python.run import Changes, Guard, Raised, State, active, refill
from ingest.readers.dataframes.python.values import HOLE, SCALARS, Choice, Imported, Unknown, Value, is_plain

MOST_CHOICES = 16
"""Values that one name may stand for. Beyond that it is unknown."""

_ABSENT = object()


class Exit(NamedTuple):
    """How a block is left early."""

    by: str
    """`return`, `break` or `continue`."""
    value: Any = None
    when: Any = True


def truth(value: Any) -> bool | None:
    if id(value) in active().assumed:
        return active().assumed[id(value)].holds
    if isinstance(value, Choice):
        then = truth(value.then)
        return then if then == truth(value.otherwise) else None
    if isinstance(value, str) and HOLE.fullmatch(value):
        return None
    return value.truth() if isinstance(value, Value) else bool(value)


def branch(
    condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any], local: State | None = None
) -> Any:
    """`local` is the function's variables, of which an arm that returns leaves nothing."""
    known = truth(condition)
    if known is not None:
        return then() if known else otherwise()
    run = active()
    guard = Guard(condition, True, run.line)
    try:
        run.assumed[id(condition)] = guard
        first = run.attempt(then)
        run.assumed[id(condition)] = guard._replace(holds=False)
        second = run.attempt(otherwise)
    finally:
        del run.assumed[id(condition)]
    if first is None or second is None:
        only = first or second
        if only is None:
            raise Raised
        result, changes = only
    else:
        result, changes = _joined(guard, first, second, local)
    for state, contents in changes.values():
        run.touch(state)
        refill(state, contents)
    return result


def across(value: Any, action: Callable[[Any], Any]) -> Any:
    """Does something to each value that this may be."""
    if not isinstance(value, Choice):
        return action(value)
    return branch(
        value.condition, lambda: across(value.then, action), lambda: across(value.otherwise, action)
    )


def _joined(
    guard: Guard, first: tuple[Any, Changes], second: tuple[Any, Changes], local: State | None
) -> tuple[Any, Changes]:
    condition = guard.condition

    def join(a: Any, b: Any) -> Any:
        return a if a is b else merge(condition, _as_left(a, first[1]), _as_left(b, second[1]))

    changes: Changes = {}
    for key, (state, _) in (first[1] | second[1]).items():
        a: Any = first[1].get(key, (state, state))[1]
        b: Any = second[1].get(key, (state, state))[1]
        if state is local and _returns(first[0]) != _returns(second[0]):
            contents = copy(b if _returns(first[0]) else a)
        elif isinstance(state, dict):
            contents = {name: join(a.get(name, _ABSENT), b.get(name, _ABSENT)) for name in a | b}
        else:
            contents = _joined_lists(guard, a, b)
        active().spend(len(contents))
        changes[key] = (state, contents)
    a, b = first[0], second[0]
    if not (isinstance(a, Exit) or isinstance(b, Exit)):
        return join(a, b), changes
    by = max(each.by for each in (a, b) if each)  # A return outranks the others.
    a, b = (each if each and each.by == by else Exit(by, _ABSENT, False) for each in (a, b))
    return Exit(by, join(a.value, b.value), merge(condition, a.when, b.when)), changes


def _joined_lists(guard: Guard, a: list[Any], b: list[Any]) -> list[Any]:
    """The items of both. A constant that is there or not according to the data is not known."""
    only_b = [each for each in b if not any(_same(each, other) for other in a)]
    active().list_guards.append(guard)
    if not Unknown("if", guard.condition).sources:
        return a + only_b
    in_b = {id(each) for each in b}
    return [
        Unknown("a list that depends on data", guard.condition, each) if is_own and is_plain(each) else each
        for each, is_own in [*((x, id(x) not in in_b) for x in a), *((x, True) for x in only_b)]
    ]


def _returns(result: Any) -> bool:
    return isinstance(result, Exit) and result.by == "return" and result.when is True


def _as_left(value: Any, changes: Changes) -> Any:
    """A value as one arm left it."""
    if isinstance(value, Value) and id(vars(value)) in changes:
        left = copy(value)
        vars(left).update(changes[id(vars(value))][1])
        return left
    return changes[id(value)][1] if id(value) in changes else value


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Imported) and isinstance(b, Imported):
        return a.name == b.name
    return a is b or (type(a) is type(b) and isinstance(a, SCALARS) and a == b)


def merge(condition: Any, then: Any, otherwise: Any) -> Any:
    active().spend()
    if otherwise is _ABSENT or _same(then, otherwise):
        return then
    if then is _ABSENT:
        return otherwise
    if then is True and otherwise is False:
        return condition
    if type(then) is type(otherwise) is tuple and len(then) == len(otherwise):
        return tuple(merge(condition, *pair) for pair in zip(then, otherwise, strict=True))
    merged = then.merged(condition, otherwise) if isinstance(then, Value) else NotImplemented
    if merged is NotImplemented and isinstance(condition, Value):
        merged = condition.choose(then, otherwise)
    if merged is not NotImplemented:
        return merged
    choice = Choice(condition, then, otherwise)
    return choice if choice.size <= MOST_CHOICES else Unknown("if", choice)
