"""Calls, attributes, items and operators, on any value."""

import operator
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from ingest.readers.dataframes.python.branching import across, branch, merge, truth
from ingest.readers.dataframes.python.run import (
    FAULTS,
    MOST_CHARACTERS,
    MOST_ITEMS,
    NotUnderstood,
    Raised,
    active,
)
from ingest.readers.dataframes.python.values import (
    SCALARS,
    Choice,
    Default,
    Imported,
    Method,
    Unknown,
    Value,
    as_key,
    is_plain,
    text_of,
)

_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add, "Sub": operator.sub, "Mult": operator.mul, "Div": operator.truediv,
    "FloorDiv": operator.floordiv, "Mod": operator.mod, "Pow": operator.pow, "BitAnd": operator.and_,
    "BitOr": operator.or_, "Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le,
    "Gt": operator.gt, "GtE": operator.ge, "In": lambda a, b: a in b, "USub": lambda a, _: -a,
    "UAdd": lambda a, _: +a, "Invert": lambda a, _: ~a,
}  # fmt: skip
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-+ 0]?\d{0,2}(?:\.\d\d?)?[sdifr%])")
_PLAIN_ATTRIBUTES = frozenset({"parent", "name", "stem", "suffix", "year", "month", "day", "days"})
_MOST_BITS = 256


class Native(Value):
    """A constant, list or dict, as the owner of a method."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _EachText(Native):
    def invoke(self, name: str, /, *args: Any, regex: bool = False, **kwargs: Any) -> Any:
        if regex:
            raise NotUnderstood
        return [call(attribute(each, name), *args, **kwargs) for each in self.value]


def call(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(callee, Choice):
        return across(callee, lambda each: call(each, *args, **kwargs))
    if isinstance(callee, Method | Imported):
        # A library's handlers take plain values, so each that an argument may be is tried.
        for key, given in (*enumerate(args), *kwargs.items()):
            if isinstance(given, Choice):
                return across(given, partial(_call_with, callee, args, kwargs, key, given))
    if not isinstance(callee, Value):
        return Unknown("call", callee, args, kwargs)
    try:
        return callee.call(*args, **kwargs)
    except FAULTS:
        return callee.not_understood("call", args, kwargs)


def _call_with(callee: Any, args: Any, kwargs: Any, key: Any, choice: Choice, value: Any) -> Any:
    if value is None and any(getattr(each, "holds_data", False) for each in choice.contents()[1:]):
        raise Raised  # A frame that may be None is not None where it is used.
    if isinstance(key, str):
        return call(callee, *args, **kwargs | {key: value})
    return call(callee, *args[:key], value, *args[key + 1 :], **kwargs)


def attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, Choice):
        return across(owner, lambda each: _raise() if each is None else attribute(each, name))
    if not isinstance(owner, Value):
        if isinstance(owner, list) and name in ("str", "values"):  # A frame's column names are a list.
            return _EachText(owner) if name == "str" else owner
        if name == "parents" and isinstance(owner, PurePosixPath):
            return list(owner.parents)
        if name in _PLAIN_ATTRIBUTES and hasattr(owner, name):
            return getattr(owner, name)
        return Method(Native(owner), name)
    try:
        return owner.attribute(name)
    except FAULTS:
        return owner.not_understood(name, (), {})


def _raise() -> None:
    raise Raised


def item(owner: Any, key: Any) -> Any:
    if isinstance(owner, Choice):
        return across(owner, lambda each: _raise() if each is None else item(each, key))
    if isinstance(key, Choice):
        return across(key, partial(item, owner))
    try:
        if isinstance(owner, Value):
            return owner.item(key)
        if isinstance(owner, dict) and (not is_plain(key) or isinstance(key, Default)):
            return look_up(owner, key, None)
        if not isinstance(owner, str) or is_plain(owner):
            return active().fresh(owner[key]) if isinstance(key, slice) else owner[key]
    except FAULTS:
        if isinstance(owner, Value):
            return owner.not_understood("[]", (key,), {})
    return Unknown("[]", owner, key)


def look_up(mapping: dict[Any, Any], key: Any, default: Any) -> Any:
    """Under a key that is not known, the value may be any of them."""
    if is_plain(key) and not isinstance(key, Default):
        return mapping.get(key, default)
    if isinstance(key, Value) and key.handler("key of"):
        return key.invoke("key of", mapping, default)
    result = default
    for index, (each, value) in enumerate(reversed(mapping.items())):
        is_last = index == 0 and default is None and not getattr(key, "holds_data", False)
        result = value if is_last else merge(operate("Eq", key, each), value, result)
    return result


def set_item(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, Choice):
        across(owner, lambda each: set_item(each, key, value))
    elif isinstance(key, Choice):
        across(key, lambda each: set_item(owner, each, value))
    else:
        try:
            if isinstance(owner, Value):
                owner.set_item(key, value)
            else:
                active().touch(owner)
                owner[as_key(key)] = value
        except FAULTS:
            if isinstance(owner, Value):
                owner.not_understood("[]=", (key, value), {"inplace": True})


def elements(value: Any) -> list[Any] | None:
    """What a loop over it meets, if that is known."""
    if isinstance(value, Value):
        return value.elements()
    if isinstance(value, list | tuple | dict) or (isinstance(value, str) and is_plain(value)):
        active().spend(len(value))
        return list(value)
    return None


def negate(value: Any) -> Any:
    known = truth(value)
    return operate("Not", value, None) if known is None else not known


def operate(op: str, left: Any, right: Any) -> Any:
    """`op` names a class of `ast`. A unary one has None on its right."""
    if op in ("NotIn", "IsNot"):
        return negate(operate(op.replace("Not", ""), left, right))
    for own, other, reflected in ((left, right, False), (right, left, True)):
        if isinstance(own, Value):
            try:
                return own.operate(op, other, reflected)
            except FAULTS:
                pass
    if isinstance(left, Choice):
        return across(left, lambda each: negate(each) if op == "Not" else operate(op, each, right))
    if isinstance(right, Choice):
        return across(right, partial(operate, op, left))
    try:
        return active().fresh(bounded(_native(op, left, right)))
    except FAULTS:
        labels = (each.label for each in (left, right) if isinstance(each, Unknown))
        return Unknown(next(labels, "an operator"), op, left, right)


def _native(op: str, left: Any, right: Any) -> Any:
    sides = (left, right)
    if op == "Is" and not any(isinstance(each, Unknown | Imported | Method) for each in sides):
        return left is right
    if op in ("Eq", "NotEq", "In") and any(isinstance(each, Default) for each in sides):
        raise NotUnderstood
    if op == "Mod" and isinstance(left, str):
        return _percent(left, right)
    if op in ("Add", "Div") and any(isinstance(each, str | PurePosixPath) for each in sides):
        first, second = map(text_of, sides)
        return first + second if op == "Add" else PurePosixPath(first, second)
    if type(left) is type(right) and (op, type(left)) in (("Add", list), ("Add", tuple), ("BitOr", dict)):
        return _OPERATORS[op](left, right)
    if op == "In" and isinstance(right, dict):
        right = list(right)
    if not (is_plain(left) and is_plain(right)):
        raise NotUnderstood
    if op in ("Sub", "BitAnd") and isinstance(left, list):
        return [each for each in left if (each in right) == (op == "BitAnd")]
    repeats = op == "Mult" and any(isinstance(each, str | bytes | list | tuple) for each in sides)
    if (repeats or op == "Pow") and any(
        isinstance(each, int) and abs(each) > _MOST_BITS for each in sides[not repeats :]
    ):
        raise NotUnderstood
    return _OPERATORS[op](left, right)


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise NotUnderstood
    if isinstance(value, list | tuple | dict) and len(value) > MOST_ITEMS:
        raise NotUnderstood
    if isinstance(value, str | bytes | PurePosixPath):
        size = len(str(value))
        active().spend(size // 100)
        if size > MOST_CHARACTERS:
            raise NotUnderstood
    return value


def formatted(value: Any, spec: str = "", conversion: str | None = None) -> Any:
    """One field of an f-string or of `format`."""
    if isinstance(value, Choice):
        return across(value, lambda each: formatted(each, spec, conversion))
    try:
        if not spec and conversion != "r":
            return bounded(text_of(value))
        if isinstance(value, SCALARS) and is_plain(value) and not re.search(r"\d{3}", spec):
            return bounded(format(repr(value) if conversion == "r" else value, spec))
    except FAULTS:
        pass
    return text_of(Unknown("format", value, spec))


def _percent(template: str, values: Any) -> str:
    pending = iter(values if isinstance(values, tuple) else [values])

    def field(found: re.Match[str]) -> str:
        if found[2] == "%":
            return "%"
        value = values[found[1]] if found[1] else next(pending, None)
        return bounded(f"%{found[2]}" % (value,) if is_plain(value) else text_of(value))

    return keeping_line(template, _PERCENT.sub(field, template))


def keeping_line(template: str, text: Any) -> Any:
    """SQL that is filled in or trimmed still begins where it is written."""
    lines = active().text_lines
    if isinstance(text, str) and template in lines:
        cut = template.count("\n", 0, len(template) - len(template.lstrip()))
        kept = text.count("\n", 0, len(text) - len(text.lstrip()))
        lines.setdefault(text, lines[template] + cut - kept)
    return text


def either(first: Any, rest: Callable[[], Any], is_and: bool) -> Any:
    """`first and rest()`, or `first or rest()`."""
    arms = (rest, lambda: first) if is_and else (lambda: first, rest)
    return branch(first, *arms)
