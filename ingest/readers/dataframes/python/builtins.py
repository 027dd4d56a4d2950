"""The built-ins and the parts of the standard library that names, paths and lists are made with."""

import datetime
import posixpath
import textwrap
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from pathlib import PurePosixPath
from string import Formatter
from typing import Any

from ingest.readers.dataframes.python import operations
from ingest.readers.dataframes.python.branching import truth
from ingest.readers.dataframes.python.operations import Native, bounded, call, keeping_line, operate
from ingest.readers.dataframes.python.run import MOST_CHARACTERS, MOST_ITEMS, NotUnderstood, Raised, active
from ingest.readers.dataframes.python.values import (
    FUNCTIONS,
    HOLE,
    Unknown,
    Value,
    as_key,
    function,
    is_plain,
    text_of,
)

_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{each.__name__}": each for each in (int, float, bool, abs, min, max, sorted)},
    "builtins.round": lambda number, digits=None: round(number, digits and max(-99, digits)),
    "builtins.range": lambda *bounds: list(range(*bounds)[: MOST_ITEMS + 1]),
    "datetime.date": datetime.date,
    "datetime.datetime": datetime.datetime,
    "datetime.timedelta": datetime.timedelta,
    "datetime.date.fromisoformat": datetime.date.fromisoformat,
    "datetime.datetime.fromisoformat": datetime.datetime.fromisoformat,
    "decimal.Decimal": lambda number: Decimal(str(float(number))),
    "os.path.dirname": posixpath.dirname,
    "os.path.basename": posixpath.basename,
}
_ON_TEXT = "lower upper strip lstrip rstrip replace"
"""These are as true of a string with holes."""
_ON_SCALARS = (
    f"{_ON_TEXT} title capitalize split rsplit splitlines partition rpartition startswith endswith"
    " removeprefix removesuffix isdigit isoformat date with_suffix with_name as_posix index count"
)
_ON_COLLECTIONS = "append insert pop remove reverse clear setdefault copy"
_CLOCKS = "datetime.datetime.now datetime.datetime.utcnow datetime.datetime.today datetime.date.today"
_OPERATOR_NAMES = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mult",
    "truediv": "Div",
    "and_": "BitAnd",
    "or_": "BitOr",
}


def listed(value: Any) -> list[Any]:
    found = operations.elements(value)
    if found is None:
        raise NotUnderstood
    return active().fresh(found)


def _on_constants(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """A library's value answers to `round(x)` by a method called `builtins.round`."""
    own = next((each for each in args if isinstance(each, Value) and each.handler(name)), None)
    if own:
        return own.invoke(name, *(each for each in args if each is not own), **kwargs)
    if name not in _ON_CONSTANTS or not is_plain((args, kwargs)):
        raise NotUnderstood
    return active().fresh(bounded(_ON_CONSTANTS[name](*args, **kwargs)))


def _clock(*_: Any, **__: Any) -> Unknown:
    now = Unknown("now")
    now.reads_clock = True
    return now


def _unique(values: Any = ()) -> list[Any]:
    return active().fresh(list(dict.fromkeys(map(as_key, listed(values)))))


def _dict(pairs: Any = (), /, **more: Any) -> dict[Any, Any]:
    given = pairs.items() if isinstance(pairs, dict) else listed(pairs)
    return active().fresh({as_key(key): value for key, value in given} | more)


def _folding(op: str, start: Any) -> Callable[..., Any]:
    return lambda values, first=start: reduce(partial(operate, op), listed(values), first)


def _text_method(name: str, text: Any, *args: Any) -> Any:
    return call(operations.attribute(text, name), *args)


def _known_truth(value: Any) -> bool:
    known = truth(value)
    if known is None:
        raise NotUnderstood
    return known


FUNCTIONS.update(
    {name: partial(_on_constants, name) for name in _ON_CONSTANTS}
    | dict.fromkeys([*_CLOCKS.split(), "pandas.Timestamp.now", "pandas.Timestamp.today"], _clock)
    | {f"operator.{name}": partial(operate, op) for name, op in _OPERATOR_NAMES.items()}
    | {f"builtins.str.{name}": partial(_text_method, name) for name in _ON_TEXT.split()}
    | dict.fromkeys(["builtins.set", "builtins.frozenset"], _unique)
    | dict.fromkeys(["builtins.dict", "collections.OrderedDict"], _dict)
    | dict.fromkeys(["builtins.print", "builtins.display"], lambda *_, **__: None)
    | dict.fromkeys(["os.path.abspath", "os.fspath", "tqdm.tqdm"], lambda value, **_: value)
    | {
        "builtins.list": lambda values=(): listed(values),
        "builtins.tuple": lambda values=(): tuple(listed(values)),
        "builtins.iter": listed,
        "builtins.next": lambda values, *default: [*listed(values), *default][0],
        "builtins.reversed": lambda values: listed(values)[::-1],
        "builtins.enumerate": lambda values, start=0: list(enumerate(listed(values), start)),
        "builtins.zip": lambda *lists, strict=False: list(zip(*map(listed, lists), strict=False)),
        "builtins.map": lambda action, values: [call(action, each) for each in listed(values)],
        "builtins.filter": lambda test, values: [x for x in listed(values) if _known_truth(call(test, x))],
        "builtins.any": lambda values: any(map(_known_truth, listed(values))),
        "builtins.all": lambda values: all(map(_known_truth, listed(values))),
        "builtins.sum": _folding("Add", 0),
        "builtins.getattr": lambda owner, name, *_: operations.attribute(owner, HOLE.sub("?", name)),
        "builtins.dict.fromkeys": lambda keys, value=None: dict.fromkeys(_unique(keys), value),
        "functools.reduce": lambda step, values, *first: reduce(partial(call, step), listed(values), *first),
        "itertools.chain": lambda *lists: bounded([each for part in lists for each in listed(part)]),
        "os.path.join": lambda *parts: bounded(posixpath.join(*map(text_of, parts))),
        "pathlib.Path": lambda *parts: bounded(PurePosixPath(*map(text_of, parts))),
        "textwrap.dedent": lambda text: keeping_line(text, textwrap.dedent(text)),
        "typing.cast": lambda _, value: value,
    }
)


def _asking_first(name: str, otherwise: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], Value) and args[0].handler(name):
        return args[0].invoke(name, *args[1:], **kwargs)
    return otherwise(*args, **kwargs)


FUNCTIONS["builtins.len"] = lambda value: len(listed(value))
FUNCTIONS["builtins.str"] = lambda value: bounded(text_of(value))
for _name in ("len", "str", "list", "set", "zip", "dict", "sum"):
    FUNCTIONS[f"builtins.{_name}"] = partial(
        _asking_first, f"builtins.{_name}", FUNCTIONS[f"builtins.{_name}"]
    )


@function("builtins.isinstance")
def _isinstance(value: Any, classes: Any) -> Any:
    names = [each.name for each in (classes if isinstance(classes, tuple) else [classes])]
    if isinstance(value, Value):
        return value.invoke("builtins.isinstance", names)
    if not all(name.startswith("builtins.") for name in names):
        raise NotUnderstood
    return f"builtins.{type(value).__name__}" in names


@function("copy.copy", "copy.deepcopy")
def _copy(value: Any) -> Any:
    if isinstance(value, Value):
        return value.snapshot()
    return active().fresh(value.copy()) if isinstance(value, list | dict) else value


@function("sys.exit", "builtins.exit", "builtins.quit")
def _exit(*_: Any) -> None:
    raise Raised


@function("builtins.exec", "builtins.eval")
def _exec(*_: Any) -> None:
    active().report("code that is given to exec or eval is not followed")
    raise NotUnderstood


def _sql_file(path: Any) -> str:
    """A query that is kept in a file of the repository."""
    text = active().load(posixpath.normpath(path)) if str(path).endswith(".sql") else None
    if text is None:
        raise NotUnderstood
    return text


@function("builtins.open")
class OpenFile(Value):
    def __init__(self, path: Any, *_: Any, **__: Any) -> None:
        self.path = path


OpenFile.methods["read"] = lambda own: _sql_file(own.path)


@function("functools.partial")
class Partial(Value):
    def __init__(self, callee: Any, /, *args: Any, **kwargs: Any) -> None:
        self.callee, self.args, self.kwargs = callee, args, kwargs

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        return call(self.callee, *self.args, *args, **self.kwargs | kwargs)


def _scalar_method(name: str, own: Native, /, *args: Any, **kwargs: Any) -> Any:
    value = own.value
    if isinstance(value, str) and name in _ON_TEXT.split():
        if name == "replace" and value.count(args[0]) * len(args[1]) > MOST_CHARACTERS:
            raise NotUnderstood
        text = getattr(value, name)(*args)
        if HOLE.findall(text) == HOLE.findall(value) or name == "replace":
            return keeping_line(value, type(value)(bounded(text)))
    if not is_plain((value, args, kwargs)):
        raise NotUnderstood
    return active().fresh(bounded(getattr(value, name)(*args, **kwargs)))


def _collection_method(name: str, own: Native, /, *args: Any) -> Any:
    if not isinstance(own.value, list | dict) or len(own.value) > MOST_ITEMS:
        raise NotUnderstood
    if name == "copy":
        return _copy(own.value)
    if args and name in ("pop", "remove", "setdefault"):
        as_key(args[0])
    active().touch(own.value)
    return getattr(own.value, name)(*args)


Native.methods.update(
    {name: partial(_scalar_method, name) for name in _ON_SCALARS.split()}
    | {name: partial(_collection_method, name) for name in _ON_COLLECTIONS.split()}
    | {
        "add": partial(_collection_method, "append"),
        "items": lambda own: list(own.value.items()),
        "keys": lambda own: listed(own.value),
        "values": lambda own: list(own.value.values()),
        "tolist": lambda own: listed(own.value),
        "map": lambda own, action: [call(action, each) for each in listed(own.value)],
        "read_text": lambda own, *_, **__: _sql_file(own.value),
        "resolve": lambda own: own.value,
        "joinpath": lambda own, *parts: bounded(own.value.joinpath(*map(text_of, parts))),
        "difference": lambda own, other: operate("Sub", own.value, listed(other)),
        "strftime": lambda own, spec: operations.formatted(own.value, spec),
        "join": lambda own, parts: bounded(own.value.join(bounded(text_of(each)) for each in listed(parts))),
    }
)


@Native.method("extend", "update")
def _extend(own: Native, more: Any = (), /, **named: Any) -> None:
    active().touch(own.value)
    if isinstance(own.value, dict):
        own.value.update(_dict(more, **named) if not isinstance(more, Value) else {more: more})
    else:
        found = operations.elements(more)
        own.value += [Unknown("*", more)] if found is None else found


@Native.method("get")
def _get(own: Native, key: Any, default: Any = None) -> Any:
    return operations.look_up(own.value, key, default)


@Native.method("format")
def _format(own: Native, /, *args: Any, **kwargs: Any) -> Any:
    pieces, position = [], 0
    for text, name, spec, conversion in Formatter().parse(own.value):
        pieces.append(text)
        if name is not None:
            head, *path = name.split(".")
            value = args[int(head or position)] if not head or head.isdigit() else kwargs[head]
            position += 1
            pieces.append(
                operations.formatted(reduce(operations.attribute, path, value), spec or "", conversion)
            )
    return keeping_line(own.value, bounded("".join(pieces)))
