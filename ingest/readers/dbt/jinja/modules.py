"""The parts of Python that dbt offers to templates, within the sandbox's limits."""

import datetime
import hashlib
import itertools
import json
import math
import re
import re._parser as regex_parser  # type: ignore[import-not-found]
from collections.abc import Callable
from typing import Any

import yaml

from ingest.readers.dbt.jinja.objects import Members
from ingest.readers.shared.files import BadInput, InputFile, Root
from ingest.readers.shared.jinja.limits import LimitExceeded, check_size
from ingest.readers.shared.jinja.sandbox import Sandbox
from ingest.readers.shared.yaml_files import load_yaml

MAX_REGEX_WORK = 10**9
"""A running match cannot be interrupted, so one that could backtrack further than this is refused."""

_ITERTOOLS = ("chain", "product", "permutations", "combinations", "zip_longest", "islice")


def python_helpers(sandbox: Sandbox) -> dict[str, Any]:
    # The real time would make every ingest look like a change to the SQL.
    now = sandbox.unknowns.make("the time of the run is not known", like="current_timestamp")

    class Date(datetime.date):
        today = staticmethod(lambda: now)  # type: ignore[assignment]

    class DateTime(datetime.datetime):
        today = utcnow = now = staticmethod(lambda *_, **__: now)  # type: ignore[assignment]

    def listing(function: Callable[..., Any]) -> Callable[..., list[Any]]:
        def call(*args: Any, **kwargs: Any) -> list[Any]:
            check_size(max((n for n in (*args, *kwargs.values()) if isinstance(n, int)), default=0) * 100)
            return [sandbox.budget.made(item) for item in sandbox.turns(function(*args, **kwargs))]

        return call

    regex = {name: _bounded(name) for name in ("match", "search", "fullmatch", "findall", "split", "sub")}
    flags = {name: int(getattr(re, name)) for name in ("I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL")}
    return {
        "modules": Members(
            datetime=Members(date=Date, datetime=DateTime, time=datetime.time, timedelta=datetime.timedelta),
            pytz=now,
            re=Members(**regex, **flags, escape=re.escape, compile=_compiled),
            itertools=Members(**{name: listing(getattr(itertools, name)) for name in _ITERTOOLS}),
        ),
        "run_started_at": now,
        "invocation_id": sandbox.unknowns.make("the id of the run is not known", like="'?'"),
        "zip": listing(zip),
        "zip_strict": listing(zip),
        "set": _distinct,
        "set_strict": _distinct,
        "fromjson": _from_json,
        "fromyaml": _from_yaml,
        "tojson": lambda value, default=None, sort_keys=False: json.dumps(
            value, sort_keys=sort_keys, default=str
        ),
        "toyaml": lambda value, default=None, sort_keys=False: yaml.safe_dump(value, sort_keys=sort_keys),
        "local_md5": lambda value: hashlib.md5(str(value).encode(), usedforsecurity=False).hexdigest(),
    }


def _distinct(values: Any, default: Any = None) -> list[Any]:
    """A list, since a set's order changes from run to run."""
    return list(dict.fromkeys(values))


def _from_json(string: str, default: Any = None) -> Any:
    return json.loads(string) if default is None else _or_default(lambda: json.loads(string), default)


def _from_yaml(string: str, default: Any = None) -> Any:
    data = string.encode()
    return _or_default(lambda: load_yaml(InputFile(Root("", ""), "", len(data), lambda: data)), default)


def _or_default(load: Callable[[], Any], default: Any) -> Any:
    try:
        return load()
    except (ValueError, BadInput):
        return default


def _compiled(pattern: str, flags: int = 0) -> Members:
    def bound(name: str) -> Callable[..., Any]:
        return lambda *args: _bounded(name)(pattern, *args, flags=flags)

    return Members(
        **{name: bound(name) for name in ("match", "search", "fullmatch", "findall", "split", "sub")}
    )


def _bounded(name: str) -> Callable[..., Any]:
    def call(pattern: Any, *args: Any, **kwargs: Any) -> Any:
        pattern = str(pattern)
        subject = args[1] if name == "sub" else args[0]
        if len(pattern) > 2000 or _work(pattern, len(subject)) > MAX_REGEX_WORK:
            raise LimitExceeded(f"the regular expression {pattern[:60]!r} could take too long")
        if name == "sub":
            check_size(len(subject) * len(args[0]))
        found = getattr(re, name)(pattern, *args, **kwargs)
        if isinstance(found, re.Match):
            # A real match would hand over its compiled pattern.
            members = ("group", "groups", "groupdict", "start", "end", "span")
            return _Match(**{member: getattr(found, member) for member in members})
        return found

    return call


class _Match(Members):
    def __getitem__(self, group: int | str) -> Any:
        return self.group(group)


def _work(pattern: str, length: int) -> float:
    """An upper bound on the ways to share `length` characters among the pattern's parts."""
    repeats, choices, nested = 0, 1, False
    waiting = [(regex_parser.parse(pattern), False)]
    while waiting:
        item, repeated = waiting.pop()
        if isinstance(item, tuple) and item and str(item[0]).endswith("_REPEAT"):
            least, most, inner = item[1]
            varies = least != most
            nested = nested or (repeated and varies)
            repeats += varies and most > 1
            choices *= 2 if varies and most == 1 else 1
            waiting.append((inner, repeated or most > 1))
        elif isinstance(item, tuple) and item and str(item[0]) == "BRANCH":
            nested = nested or repeated
            choices *= len(item[1][1])
            waiting += [(branch, repeated) for branch in item[1][1]]
        elif isinstance(item, tuple | list | regex_parser.SubPattern):
            waiting += [(part, repeated) for part in item]
    ways = math.comb(length + repeats, repeats) * choices * (length + 1)
    return ways * 2 ** min(length, 64) if nested else ways
