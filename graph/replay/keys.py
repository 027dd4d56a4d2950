"""Keys that repeat and versions that overlap, each traced to the first table that has them."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import applied
from graph.compose.repairs import Repair, WithoutRepeats, closed_at_the_next
from graph.compose.steps import Composition
from graph.core.sql_types import ROWS, Role
from graph.lookup.ordering import build_order
from graph.probes.relations import is_inlined
from graph.probes.timing import holds_days, within
from graph.project.specs import NodeSpec
from graph.replay.batches import Question, ask_all
from graph.replay.pipeline import Side
from graph.replay.replacing import column_names, with_column
from graph.replay.replayer import Replayer
from graph.replay.uses import JoinSide, Uses
from graph.replay.windows import DAY, days_period, first_day, last_day
from graph.replay.worlds import World
from graph.sql import ARRIVAL
from graph.state.check_kinds import uniqueness_checks
from graph.state.health import Condition

_MOST_LISTED = 4
_OF_THE_LOADER = re.compile(r"^_|^dbt_|(?:^|_)(?:file|filename|run_id|job_id)(?:_|$)")
_VALIDITY = re.compile(r"((?:dbt_|_)?(?:valid|effective)_)(?:from|start)(.*)")
_REGROUPS = (Role.GROUP, Role.DISTINCT, Role.ORDER)


class Reason(IntEnum):
    """Why a key is taken to be unique, the surest first."""

    DECLARED = 1
    NAMED = 2
    """It is `id`, or is named after its table."""
    JOINED = 3
    WHOLE_ROW = 4


class Key(NamedTuple):
    node: str
    columns: tuple[str, ...]
    """Empty for all of them."""
    is_row: bool = False
    """The columns are the row's content, in which a null is a value like any other."""


class Count(NamedTuple):
    rows: int
    repeats: int
    sql: str


class Repeat(NamedTuple):
    key: Key
    reason: Reason
    counted: Count
    repair: Repair
    is_overlap: bool = False


class RepeatFinder:
    """Counting comes first, on the stored tables, since recomputing must know of repeats that came later."""

    def __init__(self, replayer: Replayer, uses: Uses, conditions: Mapping[str, Condition]) -> None:
        self._replayer, self._pipeline, self._versions = replayer, replayer.pipeline, replayer.versions
        self._uses, self._conditions = uses, conditions
        self._counts: dict[Key, Count] = {}
        self._listed = 0
        reasons = self._keys()
        self._count(list(reasons))
        found = [self._repeat(key, reason) for key, reason in reasons.items() if self._is_broken(key, reason)]
        order = {key: place for place, key in enumerate(build_order(self._pipeline.flows))}
        distinct = {each.key: each for each in sorted(found, key=lambda each: -each.reason)}
        self.found = sorted(
            [*distinct.values(), *self._overlaps()], key=lambda e: (order[e.key.node], e.reason)
        )

    def _keys(self) -> dict[Key, Reason]:
        found: dict[Key, Reason] = {}
        for key in self._pipeline.flows:
            spec = self._versions.spec(key)
            if is_inlined(spec) or _validity(spec):
                continue
            if key in self._pipeline.stopped:
                found |= dict.fromkeys(self._whole_rows(spec), Reason.WHOLE_ROW)
                found |= {Key(key, (name,)): Reason.NAMED for name in own_ids(spec)}
            condition = self._conditions.get(key)
            checked = (
                [columns for columns, _ in uniqueness_checks(condition.state.checks)] if condition else []
            )
            for columns in (*spec.keys[:1], spec.unique_key, *checked):
                if columns and all(map(spec.may_have, columns)):
                    found[Key(key, tuple(columns))] = Reason.DECLARED
        for use in self._uses.joins:
            for side in (use.earlier, use.joined):
                spec = self._versions.spec(side.nearest[0].node)
                if not is_inlined(spec) and not _validity(spec) and side.is_whole:
                    found.setdefault(_key_of(side), Reason.JOINED)
        return found

    def _whole_rows(self, spec: NodeSpec) -> list[Key]:
        """A row that is delivered again has another load time, and one that is retried another id too."""
        names = [each.name for each in spec.columns]
        path = self._replayer.path
        if not spec.complete:
            is_wanted = (
                spec.key in path.nodes and path.makes_value(spec.key) and spec.key in self._replayer.dates
            )
            names = (
                column_names(self._replayer, spec.key) if is_wanted and self._listed < _MOST_LISTED else []
            )
            self._listed += is_wanted
        date = self._replayer.dates.get(spec.key)
        content = [
            each
            for each in names
            if (date and each == date.name) or not (ARRIVAL.search(each) or _OF_THE_LOADER.search(each))
        ]
        unnumbered = [each for each in content if each not in own_ids(spec)]
        has_time = bool(date and not holds_days(date))
        keys = [
            content if content != names else [],
            *([unnumbered] if has_time and 3 <= len(unnumbered) < len(content) else []),
        ]
        return [Key(spec.key, tuple(each), is_row=True) for each in keys]

    def _count(self, keys: list[Key]) -> None:
        keys = [each for each in dict.fromkeys(keys) if each not in self._counts]
        questions = [Question(each.node, partial(self._counting, each)) for each in keys]
        answers = ask_all(self._replayer, World(), questions, "count repeated keys")
        for key, answer in zip(keys, answers, strict=True):
            rows, distinct = (int(each or 0) for each in answer.rows[0]) if answer.rows else (0, 0)
            self._counts[key] = Count(rows, rows - distinct, answer.sql)

    def _counting(self, key: Key, side: Side, composition: Composition) -> exp.Select:
        columns = [self._versions.column(key.node, name) for name in key.columns]
        rows = exp.select(*columns or "*").from_(side.table(key.node))
        rows.where(*(exp.not_(each.is_(exp.null())) for each in columns if not key.is_row), copy=False)
        rows.where(self._of_the_window(key.node) or self._joined_to_the_window(key.node), copy=False)
        totals = (
            exp.select("count(*)").from_(each.subquery("counted")).subquery()
            for each in (rows, rows.distinct())
        )
        return exp.select(*totals)

    def _of_the_window(self, node: str) -> exp.Expr | None:
        date, covers = self._replayer.dates.get(node), self._replayer.window.covers
        if not date or not covers:
            return None
        around = days_period(first_day(covers) - DAY, last_day(covers) + 2 * DAY)
        return within(date, around, self._versions.column(node, date.name))

    def _joined_to_the_window(self, node: str) -> exp.Expr | None:
        """For a table with no date that is joined in one way, such as years of order items."""
        sides = [
            (a, b)
            for use in self._uses.joins
            for a, b in ((use.earlier, use.joined), (use.joined, use.earlier))
        ]
        links = [
            (own, theirs)
            for side, other in sides
            for own in side.chain
            if own.node == node
            for theirs in reversed(other.chain)
            if theirs.node in self._replayer.dates and not is_inlined(self._versions.spec(theirs.node))
        ]
        if len({own.column for own, _ in links}) != 1 or not (
            in_window := self._of_the_window(links[0][1].node)
        ):
            return None
        own, theirs = (applied(e.template, self._versions.column(e.node, e.column)) for e in links[0])
        return own.isin(
            query=exp.select(theirs).from_(self._versions.stored(links[0][1].node)).where(in_window)
        )

    def _is_broken(self, key: Key, reason: Reason) -> bool:
        count = self._counts[key]
        if reason != Reason.JOINED:
            return count.repeats > 0 and (reason == Reason.DECLARED or count.repeats <= 0.7 * count.rows)
        # An order's payments repeat its id by design. A lookup is joined to a side whose key repeats.
        others = [
            _key_of(other)
            for use in self._uses.joins
            for own, other in ((use.earlier, use.joined), (use.joined, use.earlier))
            if key == _key_of(own)
        ]
        is_looked_up = any(2 * c.repeats > c.rows for each in others if (c := self._counts.get(each)))
        gives_value = key.node in self._replayer.path.nodes and self._replayer.path.makes_value(key.node)
        return 0 < count.repeats <= count.rows / 2 and (is_looked_up or not gives_value)

    def _repeat(self, key: Key, reason: Reason) -> Repeat:
        """Followed upstream for as long as the key is a copy of one that repeats too."""
        while (source := self._copied_from(key)) and source.node in self._pipeline.flows:
            self._count([source])
            edges = self._versions.graph(None).edges_into([key.node]).get(key.node, [])
            own, theirs = self._counts[key].repeats, self._counts[source].repeats
            is_filtered = any(edge.role == Role.FILTER and edge.source == source.node for edge in edges)
            if not theirs or (is_filtered and theirs > 2 * own):
                break
            key = source
        path, column = self._replayer.path, self._versions.column
        others = (
            [name for name in path.columns(key.node) if name not in key.columns]
            if key.node in path.nodes
            else []
        )
        repair = WithoutRepeats(
            key.node,
            tuple(column(key.node, name) for name in key.columns),
            tuple(column(key.node, name) for name in others if not key.is_row),
            nulls_are_equal=key.is_row,
        )
        return Repeat(key, reason, self._counts[key], repair)

    def _copied_from(self, key: Key) -> Key | None:
        edges = self._versions.graph(None).edges_into([key.node]).get(key.node, [])
        if key.is_row or key.node in self._pipeline.stopped or any(e.role in _REGROUPS for e in edges):
            return None
        made = [
            {(e.source, e.source_column) for e in edges if e.target_column == name} for name in key.columns
        ]
        made = [
            each or {(e.source, name) for e in edges if e.target_column == "*"}
            for each, name in zip(made, key.columns, strict=True)
        ]
        sources = {source for each in made for source, _ in each}
        if len(sources) != 1 or any(len(each) != 1 for each in made) or (source := sources.pop()) == key.node:
            return None
        columns = tuple(column for each in made for _, column in each)
        return None if ROWS in columns or _validity(self._versions.spec(source)) else Key(source, columns)

    def _overlaps(self) -> Iterator[Repeat]:
        """Only the first table that has versions is tried, since the others copy them."""
        validity = {
            key: each for key in self._pipeline.flows if (each := _validity(self._versions.spec(key)))
        }
        sides = [side.first for use in self._uses.joins for side in (use.earlier, use.joined)]
        tried: list[tuple[Key, exp.Expr]] = []
        for node in sorted(
            each for each in validity if validity.keys().isdisjoint(self._pipeline.behind(each))
        ):
            joined = (tuple(each.column for each in side) for side in sides if side[0].node == node)
            if names := self._versions.spec(node).unique_key or next(joined, ()):
                start, end, *columns = (self._versions.column(node, e) for e in (*validity[node], *names))
                tried.append((Key(node, names), closed_at_the_next(columns, start, end)))
        questions = [
            Question(key.node, partial(self._counting_overlaps, key.node, validity[key.node][1], closed))
            for key, closed in tried
        ]
        answers = ask_all(self._replayer, World(), questions, "count overlapping versions")
        for (key, closed), answer in zip(tried, answers, strict=True):
            rows, overlapping = (int(each or 0) for each in answer.rows[0]) if answer.rows else (0, 0)
            if overlapping:
                reason = Reason.DECLARED if self._versions.spec(key.node).unique_key else Reason.JOINED
                repair = with_column(self._replayer, key.node, validity[key.node][1], closed)
                yield Repeat(key, reason, Count(rows, overlapping, answer.sql), repair, is_overlap=True)

    def _counting_overlaps(
        self, node: str, end: str, closed: exp.Expr, side: Side, composition: Composition
    ) -> exp.Select:
        stated = exp.alias_(self._versions.column(node, end), "stated")
        ends = exp.select(stated, exp.alias_(closed, "closed")).from_(side.table(node))
        overlaps = "count(case when closed < stated or (stated is null and closed is not null) then 1 end)"
        return exp.select("count(*)", overlaps).from_(ends.subquery("versions"))


def _key_of(side: JoinSide) -> Key:
    return Key(side.nearest[0].node, tuple(each.column for each in side.nearest))


def _validity(spec: NodeSpec) -> tuple[str, str] | None:
    if spec.validity:
        return spec.validity
    for match in filter(None, (_VALIDITY.fullmatch(each.name) for each in spec.columns)):
        for word in ("to", "until", "end"):
            if spec.column(end := f"{match[1]}{word}{match[2]}"):
                return match[0], end
    return None


def own_ids(spec: NodeSpec) -> list[str]:
    """`id`, or `order_id` in `raw_orders`."""
    words = spec.title.lower().split("_")
    stems = {"_".join(words[place:]) for place in range(len(words))}
    names = {
        "id",
        *(f"{each}_id" for stem in stems for each in (stem, stem.removesuffix("s"), stem.removesuffix("es"))),
    }
    return [each.name for each in spec.columns if each.name in names]
