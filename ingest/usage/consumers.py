"""Readers that nobody declared: one node for each user and tool, with the queries that it ran."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from graph.core.facts import Declaration, DeclaredEdge, Fact, Origin, Statement
from graph.core.names import Kind, prefixed
from ingest.readers.query_history import FORMAT
from ingest.readers.query_history.folding import Asked
from ingest.usage.executed import WORDS, Executed
from ingest.usage.known import Known, is_system

MAX_STATEMENTS = 200

_STAR = re.compile(r"(?:select|distinct|[,.]) ?\*")
_CADENCES = (("daily", 1, 1), ("weekly", 6, 8), ("monthly", 27, 33), ("quarterly", 87, 95))


def consumer_of(asked: Asked) -> str:
    # A slash would make the end of the user's name a reference of its own.
    who = asked.user.replace("/", " ") or "an unnamed user"
    return prefixed(Kind.EXTERNAL, f"{asked.tool or 'Queries'} by {who}")


def consumer_facts(name: str, runs: Sequence[Executed], known: Known) -> Iterator[Fact]:
    asked = runs[0].query.asked
    cadences = {_cadence(run.query.days) for run in runs}
    repeats = ", ".join(word for word, _, _ in _CADENCES if word in cadences)
    yield Declaration(
        file=FORMAT,
        name=name,
        kind=Kind.EXTERNAL,
        description="Found in query history: no known tile or model sent these queries.",
        owners=(asked.user,) if asked.user else (),
        approximate=True,
        properties=tuple(
            pair
            for pair in (("found_in", FORMAT), ("sent_with", asked.tool), ("repeats", repeats))
            if pair[1]
        ),
    )
    for position, run in enumerate(_covering(runs)):
        if position < MAX_STATEMENTS and is_traceable(run, known):
            yield statement_of(run._replace(sql=replace(run.sql, target=name)))
            yield from known.aliases(run.outline.needs)
        else:
            sources = (known.key(each) for each in run.outline.needs if known.table(each))
            yield from (table_edge(source, name) for source in sources)


def is_traceable(run: Executed, known: Known) -> bool:
    names = run.outline.needs
    return not run.outline.error and known.doubtful.isdisjoint(names) and not any(map(is_system, names))


def statement_of(run: Executed) -> Statement:
    return Statement(file=FORMAT, sql=run.sql, label="as run, without its literals", origin=Origin.EMITTED)


def table_edge(source: str, target: str) -> DeclaredEdge:
    return DeclaredEdge(file=FORMAT, source=source, target=target, origin=Origin.EMITTED)


def _covering(runs: Sequence[Executed]) -> Iterator[Executed]:
    """The most regular first, leaving out any that names nothing new of the tables that it reads."""
    named: dict[frozenset[str], set[str]] = defaultdict(set)
    for run in sorted(runs, key=lambda each: (-len(each.query.days), -len(each.sql.text), each.sql.text)):
        words = set(WORDS.findall(_STAR.sub(" $star ", run.sql.text)))
        covered = named[frozenset(run.outline.needs)]
        if not words <= covered:
            covered |= words
            yield run


def _cadence(days: Sequence[int]) -> str:
    if len(days) < 3:
        return ""
    gap = median(later - earlier for earlier, later in pairwise(days))
    return next((word for word, least, most in _CADENCES if least <= gap <= most), "")
