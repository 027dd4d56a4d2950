"""Keys that repeat and versions that overlap: where they begin, and what they do to the number."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from sqlglot import exp

from graph.compose.repairs import Repair, WithoutRepeats, closed_at_the_next
from graph.core.experiments import CauseKind
from graph.core.facts import CheckStatus
from graph.core.local_time import day
from graph.core.results import Basis
from graph.core.sql_types import ROWS, Role
from graph.core.words import counted, listed
from graph.lookup.ordering import build_order
from graph.probes.relations import is_inlined
from graph.probes.timing import holds_days, within
from graph.project.specs import NodeSpec
from graph.replay.batches import Question, ask_all
from graph.replay.findings import Findings, amount
from graph.replay.novelty import novelty_of
from graph.replay.pipeline import Side
from graph.replay.replacing import column_names, with_column
from graph.replay.replayer import Measured, Replayer
from graph.replay.search import jumps
from graph.replay.uses import Uses
from graph.replay.windows import DAY, days_period, first_day, last_day, midnight
from graph.replay.worlds import World
from graph.sql import ARRIVAL
from graph.state.check_kinds import uniqueness_checks
from graph.state.health import Condition

_MOST_MEASURED = 6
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
    count: Count
    repair: Repair
    is_overlap: bool = False


class Repeats:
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

    @property
    def by_node(self) -> dict[str, int]:
        return {each.key.node: each.count.repeats for each in self.found if each.reason != Reason.JOINED}

    def measure(
        self, findings: Findings, base: World, clean: World, unfelt: Mapping[str | datetime, float]
    ) -> World:
        """Returns `clean` with the new repeats repaired. Those that an edit made are gone from it already."""
        found = [each for each in self.found if each.key.node in self._pipeline.flows]

        def with_first(count: int) -> Measured:
            world = replace(clean, repairs=tuple(each.repair for each in found[:count]))
            return self._replayer.figure(world, f"remove the repeats in {counted(count, 'table')}")

        if len(found) > _MOST_MEASURED:
            found = [found[each.place] for each in jumps(self._replayer, with_first, 0, len(found))]
        for repeat in found[:_MOST_MEASURED]:
            clean = self._measure(repeat, findings, base, clean, unfelt.get(repeat.key.node, 0))
        return clean

    def _measure(self, repeat: Repeat, findings: Findings, base: World, clean: World, unfelt: float) -> World:
        replayer, key = self._replayer, repeat.key.node
        spec, repair = self._versions.spec(key), repeat.repair
        choices = (
            [repair, replace(repair, descending=True)]
            if isinstance(repair, WithoutRepeats) and repair.order
            else [repair]
        )
        having, *repaired = self._tried(clean, choices, spec)
        if having.error:
            findings.skip(spec, f"its repeats could not be removed: {having.error.rstrip('.')}")
            return clean
        if all(replayer.same(having.value, each.value) for each in repaired):
            return clean
        # Where the rows of a key differ, nothing says which is the right one.
        chosen = max(
            range(len(choices)), key=lambda n: abs(replayer.effect(having.value, repaired[n].value) or 0)
        )
        is_exact = all(replayer.same(repaired[0].value, each.value) for each in repaired)
        without, repair = repaired[chosen], choices[chosen]
        novelty = novelty_of(replayer, having, without)
        if clean != base:
            in_place = self._tried(base, [repair], spec, by_day=False)
            having, without = (having, without) if in_place[0].error else in_place
        effect = replayer.effect(having.value, without.value)
        if effect is not None and unfelt:
            effect += unfelt
            if replayer.same((without.value or 0) + effect, without.value):
                findings.caveats.append(
                    f"{spec.title} has repeats now, which came after this period was built."
                )
                return replace(clean, repairs=(*clean.repairs, repair))
        is_new = novelty.is_new if novelty.is_known else False
        if is_new and novelty.usual_share and effect is not None and without.value:
            effect, is_exact = effect - novelty.usual_share * abs(without.value), False
        is_sure = is_new or self._is_meant_to_be_unique(repeat)
        if not is_sure and repeat.reason != Reason.DECLARED and repeat.key.columns and key in replayer.dates:
            # Every day has them, so the column is no key.
            return clean
        findings.cause(
            spec,
            CauseKind.OVERLAPPING_VERSIONS if repeat.is_overlap else CauseKind.REPEATED_KEYS,
            "versions overlap"
            if repeat.is_overlap
            else "repeated rows"
            if repeat.key.is_row
            else "repeated keys",
            f"{_described(repeat)} Without that the number is {amount(without.value)}, not {amount(having.value)}."
            + (f" It began on {day(midnight(novelty.since))}." if is_new and novelty.since else "")
            + ("" if is_sure else " Earlier days have this too."),
            effect,
            is_new=is_sure,
            is_proven=is_sure,
            basis=Basis.REPLAYED if is_exact else Basis.ESTIMATED,
            queries=[repeat.count.sql, having.sql],
            since=midnight(novelty.since) if is_new and novelty.since else None,
        )
        return replace(clean, repairs=(*clean.repairs, repair)) if is_sure else clean

    def _tried(
        self, world: World, repairs: list[Repair], spec: NodeSpec, by_day: bool = True
    ) -> list[Measured]:
        world = world.recomputing(self._pipeline.after(spec.key))
        worlds = [world, *(replace(world, repairs=(*world.repairs, each)) for each in repairs)]
        return self._replayer.compare(worlds, f"remove the repeats in {spec.title}", spec.key, by_day)

    def _is_meant_to_be_unique(self, repeat: Repeat) -> bool:
        """A dimension's repeats move every day alike once all is rebuilt, so the days cannot date them."""
        key, count = repeat.key, repeat.count
        condition = self._conditions.get(key.node)
        checks = [check for _, check in uniqueness_checks(condition.state.checks)] if condition else []
        if any(check.chronic and check.status != CheckStatus.PASS for check in checks):
            return False
        is_doubled = count.repeats * 2 == count.rows and repeat.reason != Reason.JOINED
        if key.node in self._replayer.dates and not repeat.is_overlap:
            return is_doubled
        is_few = count.repeats <= max(3, 0.01 * count.rows)
        return repeat.reason == Reason.DECLARED or is_few or is_doubled

    def _keys(self) -> dict[Key, Reason]:
        found: dict[Key, Reason] = {}
        for key in self._pipeline.flows:
            spec = self._versions.spec(key)
            if is_inlined(spec) or _validity(spec):
                continue
            if key in self._pipeline.stopped:
                found |= dict.fromkeys(self._whole_rows(spec), Reason.WHOLE_ROW)
                found |= {Key(key, (name,)): Reason.NAMED for name in _own_ids(spec)}
            condition = self._conditions.get(key)
            checked = (
                [columns for columns, _ in uniqueness_checks(condition.state.checks)] if condition else []
            )
            for columns in (*spec.keys[:1], spec.unique_key, *checked):
                if columns and all(map(spec.may_have, columns)):
                    found[Key(key, tuple(columns))] = Reason.DECLARED
        for use in self._uses.joins:
            for side in (use.earlier, use.joined):
                key = Key(side.nearest[0].node, tuple(each.column for each in side.nearest))
                spec = self._versions.spec(key.node)
                if not is_inlined(spec) and not _validity(spec) and side.is_whole:
                    found.setdefault(key, Reason.JOINED)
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
        unnumbered = [each for each in content if each not in _own_ids(spec)]
        has_time = bool(date and not holds_days(date))
        keys = [
            content if content != names else [],
            *([unnumbered] if has_time and 3 <= len(unnumbered) < len(content) else []),
        ]
        return [Key(spec.key, tuple(each), is_row=True) for each in keys]

    def _count(self, keys: list[Key]) -> None:
        keys = [each for each in dict.fromkeys(keys) if each not in self._counts]
        questions = [
            Question(each.node, lambda side, _, each=each: self._counting(each, side)) for each in keys
        ]  # type: ignore[misc]
        for key, answer in zip(
            keys, ask_all(self._replayer, World(), questions, "count repeated keys"), strict=True
        ):
            rows, distinct = (int(each or 0) for each in answer.rows[0]) if answer.rows else (0, 0)
            self._counts[key] = Count(rows, rows - distinct, answer.sql)

    def _counting(self, key: Key, side: Side) -> exp.Select:
        columns = [self._versions.column(key.node, name) for name in key.columns]
        rows = exp.select(*columns or "*").from_(side.table(key.node))
        rows.where(*(exp.not_(each.is_(exp.null())) for each in columns if not key.is_row), copy=False)
        date, covers = self._replayer.dates.get(key.node), self._replayer.window.covers
        if date and covers:
            around = days_period(first_day(covers) - DAY, last_day(covers) + 2 * DAY)
            rows.where(within(date, around, self._versions.column(key.node, date.name)), copy=False)
        totals = (
            exp.select("count(*)").from_(each.subquery("counted")).subquery()
            for each in (rows, rows.distinct())
        )
        return exp.select(*totals)

    def _is_broken(self, key: Key, reason: Reason) -> bool:
        count = self._counts[key]
        if reason != Reason.JOINED:
            return count.repeats > 0 and (reason == Reason.DECLARED or count.repeats <= 0.7 * count.rows)
        # An order's payments repeat its id by design. A lookup is a table whose match repeats the other side's key.
        others = [
            Key(other.nearest[0].node, tuple(each.column for each in other.nearest))
            for use in self._uses.joins
            for own, other in ((use.earlier, use.joined), (use.joined, use.earlier))
            if key == Key(own.nearest[0].node, tuple(each.column for each in own.nearest))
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
        versioned = {key for key in self._pipeline.flows if _validity(self._versions.spec(key))}
        tried: list[tuple[Key, Reason, exp.Expr]] = []
        for key in sorted(each for each in versioned if not versioned & self._pipeline.behind(each)):
            spec = self._versions.spec(key)
            sides = (side for use in self._uses.joins for side in (use.earlier, use.joined))
            joined = [tuple(e.column for e in side.first) for side in sides if side.first[0].node == key]
            if (columns := spec.unique_key or next(iter(joined), ())) and (validity := _validity(spec)):
                start, end = (self._versions.column(key, name) for name in validity)
                closed = closed_at_the_next(
                    [self._versions.column(key, name) for name in columns], start, end
                )
                tried.append(
                    (Key(key, columns), Reason.DECLARED if spec.unique_key else Reason.JOINED, closed)
                )
        questions = [
            Question(
                key.node, lambda side, c, key=key, closed=closed: self._counting_overlaps(key, closed, side)
            )
            for key, _, closed in tried
        ]  # type: ignore[misc]
        answers = ask_all(self._replayer, World(), questions, "count overlapping versions")
        for (key, reason, closed), answer in zip(tried, answers, strict=True):
            rows, overlapping = (int(each or 0) for each in answer.rows[0]) if answer.rows else (0, 0)
            if overlapping and (validity := _validity(self._versions.spec(key.node))):
                repair = with_column(self._replayer, key.node, validity[1], closed)
                yield Repeat(key, reason, Count(rows, overlapping, answer.sql), repair, is_overlap=True)

    def _counting_overlaps(self, key: Key, closed: exp.Expr, side: Side) -> exp.Select:
        end = self._versions.column(key.node, (_validity(self._versions.spec(key.node)) or ("", ""))[1])
        ends = exp.select(exp.alias_(end, "stated"), exp.alias_(closed, "closed")).from_(side.table(key.node))
        overlaps = "count(case when closed < stated or (stated is null and closed is not null) then 1 end)"
        return exp.select("count(*)", overlaps).from_(ends.subquery("versions"))


def _described(repeat: Repeat) -> str:
    count, columns = repeat.count, listed(repeat.key.columns)
    if repeat.is_overlap:
        return f"{count.repeats:,} of its {count.rows:,} versions still hold when the next for their {columns} begins."
    repeated = "another row" if repeat.key.is_row else f"a value of {columns}"
    return f"{count.repeats:,} of {counted(count.rows, 'row')} {'repeats' if count.repeats == 1 else 'repeat'} {repeated}."


def _validity(spec: NodeSpec) -> tuple[str, str] | None:
    if spec.validity:
        return spec.validity
    for match in filter(None, (_VALIDITY.fullmatch(each.name) for each in spec.columns)):
        for word in ("to", "until", "end"):
            if spec.column(end := f"{match[1]}{word}{match[2]}"):
                return match[0], end
    return None


def _own_ids(spec: NodeSpec) -> list[str]:
    """`id`, or `order_id` in `raw_orders`."""
    words = spec.title.lower().split("_")
    stems = {"_".join(words[place:]) for place in range(len(words))}
    names = {
        "id",
        *(f"{each}_id" for stem in stems for each in (stem, stem.removesuffix("s"), stem.removesuffix("es"))),
    }
    return [each.name for each in spec.columns if each.name in names]
