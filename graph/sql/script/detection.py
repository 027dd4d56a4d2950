"""Which dialect some SQL is in, from what is peculiar to each, what its paths say, and what parses."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from graph.core.sql_types import Defaults
from graph.sql.dialects import dialect_named, traits
from graph.sql.script import marks
from graph.sql.script.parse import parse_script

_MAX_TEXTS = 60
_MAX_CHARACTERS = 12_000
_MAX_TRIALS = 8
# Where the evidence fits several alike, the commoner one.
_BY_PREFERENCE = (
    "postgres",
    "snowflake",
    "bigquery",
    "databricks",
    "tsql",
    "mysql",
    "redshift",
    "duckdb",
    "trino",
    "oracle",
    "clickhouse",
)
_ORDINARY_WORDS = frozenset(
    {"duck", "maria", "glue", "drill", "materialize", "fabric", "dune", "doris", "druid"}
)
_SUFFIXES = {".hql": "hive", ".pks": "oracle", ".pkb": "oracle", ".pls": "oracle"}

T = TypeVar("T")


class Detection(Struct, frozen=True):
    dialect: str
    """Empty for generic SQL."""
    reason: str
    certain: bool = False
    """The evidence fits no other dialect nearly as well."""


def detect_dialect(texts: Sequence[str], hints: Sequence[str] = ()) -> Detection:
    """`hints` are paths. Only a sample of the texts is looked at."""
    return _detected(_Evidence(texts, _MAX_TEXTS), hints)


def departure(usual: str, texts: Sequence[str], hints: Sequence[str] = ()) -> Detection | None:
    """The dialect of a part of a repository, if it is plainly not the usual one there."""
    hint = _hinted(hints)
    if hint and hint[0] == usual:
        return None
    evidence = _Evidence(texts, _MAX_TEXTS // 2 if hint else _MAX_TRIALS)
    if evidence.score(usual) >= evidence.best and not hint:
        return None
    own = _detected(evidence, hints)
    if not own.dialect or _detected_as(own.dialect) == _detected_as(usual):
        return None
    score, usual_score = evidence.score(own.dialect), evidence.score(usual)
    if hint and hint[0] == own.dialect:
        # A few plain queries in staging/mysql are about MySQL's data, and not in its dialect.
        is_plain = score >= usual_score / 2 and (score > 0 or len(texts) >= _MAX_TEXTS // 2)
    else:
        is_plain = own.certain and score >= max(2, 3 * usual_score)
    gain = evidence.failures(usual) - evidence.failures(own.dialect)
    return own if gain > 0 or (gain == 0 and is_plain) else None


class _Evidence:
    """Each mark counts once per text, shared among the dialects that have it."""

    def __init__(self, texts: Sequence[str], count: int) -> None:
        self._texts = [_opening(text) for text in _spread(texts, count)]
        self._marks: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._failures: dict[str, int] = {}
        for text in self._texts:
            for label, dialects in marks.found_in(text):
                for dialect in dialects:
                    self._marks[dialect][label] = self._marks[dialect].get(label, 0) + 1 / len(dialects)
        self.best = max(map(self.score, _BY_PREFERENCE))

    def score(self, dialect: str) -> float:
        return sum(self._marks[_detected_as(dialect)].values())

    def strongest(self, dialect: str) -> list[str]:
        return sorted(self._marks[dialect], key=lambda label: -self._marks[dialect][label])[:3]

    def failures(self, dialect: str) -> int:
        if dialect not in self._failures:
            scripts = (parse_script(text, dialect, Defaults()) for text in _spread(self._texts, _MAX_TRIALS))
            self._failures[dialect] = sum(
                any(each.error and not each.dynamic for each in script) for script in scripts
            )
        return self._failures[dialect]


def _detected_as(dialect: str) -> str:
    return traits(dialect).detected_as or dialect


def _detected(evidence: _Evidence, hints: Sequence[str]) -> Detection:
    # A path may name the system that the data came from, so the SQL can overrule it.
    if (hint := _hinted(hints)) and evidence.score(hint[0]) >= evidence.best / 4:
        return Detection(hint[0], f'the path says "{hint[1]}"', certain=evidence.best > 0)
    if not evidence.best:
        if evidence.failures(""):
            for dialect in _BY_PREFERENCE:
                if not evidence.failures(dialect):
                    return Detection(dialect, "it parses as that, and not as generic SQL")
        return Detection("", "nothing in it is peculiar to one dialect")
    close = [dialect for dialect in _BY_PREFERENCE if evidence.score(dialect) >= 0.7 * evidence.best]
    dialect = (
        close[0]
        if len(close) == 1
        else min(close, key=lambda each: (evidence.failures(each), -evidence.score(each)))
    )
    reason = f"it uses {', '.join(evidence.strongest(dialect))}"
    return Detection(dialect, reason, certain=len(close) == 1 and evidence.best >= 1)


def _opening(text: str) -> str:
    """As much as is worth looking at, cut at a statement's end where there is one."""
    return (
        text
        if len(text) <= _MAX_CHARACTERS
        else text[: text.rfind(";\n", 0, _MAX_CHARACTERS) + 1 or _MAX_CHARACTERS]
    )


def _spread(items: Sequence[T], count: int) -> Sequence[T]:
    return items if len(items) <= count else [items[at * len(items) // count] for at in range(count)]


def _hinted(paths: Sequence[str]) -> tuple[str, str] | None:
    """The dialect that at least half of the paths name."""
    named: Counter[tuple[str, str]] = Counter()
    sample = _spread(paths, 200)
    for path in sample:
        lowered = path.lower()
        spellings = re.findall(r"sql[-_ ]?server|big[-_]query|[a-z]+", lowered)
        found = [(dialect_named(each), each) for each in spellings if each not in _ORDINARY_WORDS]
        found.append((_SUFFIXES.get(lowered[-4:]), lowered[-4:]))
        named.update([(dialect, said) for dialect, said in found if dialect][-1:])
    hint, count = max(named.items(), key=lambda entry: entry[1], default=(None, 0))
    return hint if count * 2 >= len(sample) else None
