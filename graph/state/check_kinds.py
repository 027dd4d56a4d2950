"""What a check is about, from its name or, failing that, its SQL."""

import re
from collections.abc import Sequence
from functools import lru_cache

from graph.core.digests import digest
from graph.core.results import CheckKind, CheckResult
from graph.project.specs import NodeSpec
from graph.state.findings import Signal

SIGNALS = {
    CheckKind.UNIQUENESS: Signal.DUPLICATES,
    CheckKind.FRESHNESS: Signal.STALE,
    CheckKind.NOT_EMPTY: Signal.FEWER_ROWS,
    CheckKind.RELATIONSHIP: Signal.ORPHANS,
    CheckKind.ROW_COUNT: Signal.ODD_VOLUME,
    CheckKind.NULLS: Signal.NULLS,
    CheckKind.SCHEMA: Signal.SCHEMA,
    CheckKind.VALUES: Signal.ODD_VALUES,
}
"""What the failure of each kind of check says about the data."""

# The first match decides.
_BY_NAME = (
    (re.compile(r"uniq|duplicat|primary key|\bdupe?s?\b"), CheckKind.UNIQUENESS),
    (re.compile(r"fresh|recen|stale|\blag\b|latency|connector state"), CheckKind.FRESHNESS),
    (re.compile(r"not empty|has rows|at least|\bgaps?\b"), CheckKind.NOT_EMPTY),
    (re.compile(r"relationship|referen|foreign key|orphan"), CheckKind.RELATIONSHIP),
    (re.compile(r"row ?count|volume|rows\b"), CheckKind.ROW_COUNT),
    (re.compile(r"null|missing|complete"), CheckKind.NULLS),
    (re.compile(r"schema|column.*(exist|to match (set|ordered)|type)"), CheckKind.SCHEMA),
)
_BY_SQL = (
    (re.compile(r"having count\(.{1,40}\) ?> ?1|- ?count\(distinct"), CheckKind.UNIQUENESS),
    (re.compile(r"not in \( ?select|not exists|(left|anti) join"), CheckKind.RELATIONSHIP),
    (re.compile(r"is null|- ?count\(\w"), CheckKind.NULLS),
    (re.compile(r"^select count\(\*\)( as \w+)? from \S+( where [^<>]*date[^<>]*)?$"), CheckKind.ROW_COUNT),
)


@lru_cache(maxsize=4096)
def kind_of_check(name: str, column: str = "", sql: str = "") -> CheckKind:
    """The kind by name, else by SQL. The column's name is ignored: `not_null(is_duplicate)` is on nulls."""
    words = _words(name)
    if column:
        words = words.replace(_words(column), " ") if _words(column).strip() not in ("rows", "") else words
    query = " ".join(sql.lower().split())
    found = (
        kind
        for rules, text in ((_BY_NAME, words), (_BY_SQL, query))
        for pattern, kind in rules
        if pattern.search(text)
    )
    return next(found, CheckKind.VALUES)


def column_in(name: str, spec: NodeSpec) -> str:
    """The column that a check's name ends in or holds, as in `not_null_orders_store_id`."""
    words = _words(name).replace(_words(spec.title), " ", 1)
    named = [
        column.name
        for column in spec.columns
        if _words(column.name) in words and column.name not in _KIND_WORDS
    ]
    return max(named, key=len, default="")


def check_id(name: str, column: str) -> str:
    return digest([name, column])


def label(name: str, column: str) -> str:
    """A check's name for a sentence, quoted where it is a phrase."""
    named = f"{name}({column})" if column and column not in name.lower() else name
    return f'"{named}"' if " " in name else named


def uniqueness_checks(results: Sequence[CheckResult]) -> list[tuple[tuple[str, ...], CheckResult]]:
    """The uniqueness checks, each with its key: empty if it names no column or skips some rows."""
    return [
        (
            tuple(column.strip() for column in result.column.split(",") if column and not result.filtered),
            result,
        )
        for result in results
        if result.kind == CheckKind.UNIQUENESS
    ]


_KIND_WORDS = {"count", "row_count", "rows", "value", "values", "type", "date", "source", "unique", "key"}


def _words(text: str) -> str:
    return f" {re.sub(r'[^0-9a-z]+', ' ', text.lower()).strip()} "
