"""What the stored queries say about a graph. Pure: the same queries and graph give the same findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from graph.core.facts import Declaration, Fact
from graph.core.names import kind_of, tail
from graph.core.sql_types import Action, Resolution
from graph.project.engine import Engine
from graph.project.resolving import Project, inputs_of
from ingest.readers.query_history import FORMAT
from ingest.readers.query_history.folding import Folded
from ingest.readers.query_history.tools import DBT
from ingest.usage.consumers import consumer_facts, consumer_of, is_traceable, statement_of, table_edge
from ingest.usage.executed import RESULT, Executed, drops, executed
from ingest.usage.known import Known, Pair, is_system
from ingest.usage.tiles import Tiles

FORGOTTEN_AFTER = timedelta(days=400)
"""Counted back from the newest query, and long enough to keep a yearly extract."""

Key = TypeVar("Key")


class _Written(NamedTuple):
    run: Executed
    name: str
    action: Action
    sources: set[str]


class Findings:
    def __init__(self, queries: Sequence[Folded], project: Project, engine: Engine) -> None:
        self.facts: list[Fact] = []
        self.used: dict[str, datetime] = {}
        self.confirmed: dict[Pair, datetime] = {}
        self.consumers: dict[str, list[Executed]] = defaultdict(list)
        self.unexplained: set[str] = set()
        """Tables with a write that no written SQL accounts for."""

        runs = executed(queries, engine)
        self.unparsed = sum(bool(run.outline.error) for run in runs)
        self.known = Known(project, {name for run in runs for name in (*run.outline.needs, *run.written)})
        self._since = max(each.last_at for each in queries) - FORGOTTEN_AFTER
        self._engine = engine
        self._model_names = {tail(key) for key, table in self.known.tables.items() if table.steps}
        self._added: set[str] = set()
        self._add_writes([run for run in runs if run.written], drops(queries))
        # What dbt selects, it selects to test or to inspect.
        self._add_reads([r for r in runs if RESULT in r.outline.creates and r.query.asked.tool != DBT])
        self._pass_through_views()
        self.facts = list(dict.fromkeys(self.facts))

    def _resolved(self, runs: list[Executed]) -> Iterator[tuple[Executed, Resolution]]:
        for run, resolved in zip(runs, self._engine.resolve([self.known.task(r) for r in runs]), strict=True):
            yield run, resolved.resolution

    def _is_node(self, key: str) -> bool:
        return key in self.known.tables or key in self._added

    def _add_writes(self, runs: list[Executed], dropped: Iterable[tuple[str, datetime]]) -> None:
        by_target: dict[str, list[_Written]] = defaultdict(list)
        replaced: dict[str, datetime] = {}
        for name, at in dropped:
            _note(replaced, self.known.key(name), at)
        for run, resolution in self._resolved(runs):
            for write in self._writes(run, resolution):
                by_target[self.known.key(write.name)].append(write)
                if write.action == Action.CREATE:
                    _note(replaced, self.known.key(write.name), run.query.last_at)
        for target, writes in sorted(by_target.items()):
            inlined = self.known.inlined(target)
            for write in writes:
                self._confirm(target, write.sources, inlined, write.run.query.last_at)
            # What was written before the table was last dropped or rebuilt is no longer in it.
            since = max(self._since, replaced.get(target, self._since))
            current = [each for each in writes if each.run.query.last_at >= since]
            if target not in self.known.doubtful:
                self._add_unexplained(target, current, {source for source, _ in inlined})

    def _writes(self, run: Executed, resolution: Resolution) -> Iterator[_Written]:
        traced = {write.table: write for write in resolution.writes}
        for name in run.written:
            write = None if run.outline.error else traced.get(name)
            read = {each.table for each in inputs_of(write)} if write else set(run.outline.needs)
            sources = {self.known.key(each) for each in read - self.known.doubtful if not is_system(each)}
            if not (kind_of(name) or is_system(name) or self._is_trial(run, name)):
                action = write.action if write else Action.MODIFY
                yield _Written(run, name, action, sources - {self.known.key(name)})

    def _is_trial(self, run: Executed, name: str) -> bool:
        """A known dbt model built somewhere else, as by a developer, or the failures that a test stored."""
        is_copy = not self.known.table(name) and tail(name) in self._model_names
        return run.query.asked.tool == DBT and (is_copy or "dbt_test__audit." in name)

    def _add_unexplained(self, target: str, writes: list[_Written], explained: set[str]) -> None:
        news = [each for each in writes if each.sources - explained]
        self.unexplained.update([target] if news else [])
        table = self.known.tables.get(target)
        if not (table and table.defined):
            definitions = [each for each in writes if each.action == Action.DEFINE and each not in news]
            news += sorted(definitions, key=lambda each: each.run.query.last_at)[-1:]
            if news:
                self.facts.append(_found_table(target, news))
        for each in news:
            self._added.update(each.sources, [target])
        for run, name, _, sources in news:
            if is_traceable(run, self.known) and len(run.written) == 1:
                self.facts += [statement_of(run), *self.known.aliases([name, *run.outline.needs])]
            else:
                self.facts += [table_edge(source, target) for source in sorted(sources - explained)]

    def _add_reads(self, runs: list[Executed]) -> None:
        tiles = Tiles(self.known)
        runs = [run for run in runs if any(self._is_node(self.known.key(n)) for n in run.outline.needs)]
        resolved = dict(self._resolved([run for run in runs if tiles.may_have_sent(run)]))
        for run in runs:
            at, resolution = run.query.last_at, resolved.get(run)
            sources = set(filter(self._is_node, map(self.known.key, run.outline.needs)))
            for source in sources:
                _note(self.used, source, at)
            readers = tiles.senders(run, resolution) if resolution else []
            if not readers and not (resolution and tiles.cover(run, resolution)):
                readers = [consumer_of(run.query.asked)]
                if at >= self._since:
                    self.consumers[readers[0]].append(run)
            for reader in readers:
                _note(self.used, reader, at)
                self._confirm(reader, sources, self.known.inlined(reader), at)
        for name, own in sorted(self.consumers.items()):
            self.facts += consumer_facts(name, own, self.known)

    def _confirm(self, target: str, sources: set[str], inlined: set[Pair], at: datetime) -> None:
        """A source that the target reads through an inlined query confirms the edges on that way."""
        pairs = {(source, target) for source in sources - {source for source, _ in inlined}}
        reached = list(sources)
        for source in reached:
            _note(self.used, source, at)
            for pair in inlined:
                if pair[0] == source:
                    pairs.add(pair)
                    reached += [pair[1]] if pair[1] != target and pair[1] not in reached else []
        for pair in pairs:
            _note(self.confirmed, pair, at)

    def _pass_through_views(self) -> None:
        """Reading a view reads its inputs."""
        pending = list(self.used)
        while pending:
            key = pending.pop()
            if self.known.is_view(key) or (self.known.is_inlined(key) and not kind_of(key)):
                for source in self.known.parents(key):
                    _note(self.confirmed, (source, key), self.used[key])
                    if _note(self.used, source, self.used[key]):
                        pending.append(source)


def _found_table(name: str, writes: list[_Written]) -> Declaration:
    users = tuple(sorted({each.run.query.asked.user for each in writes} - {""}))
    return Declaration(
        file=FORMAT, name=name, owners=users, approximate=True, properties=(("found_in", FORMAT),)
    )


def _note(latest: dict[Key, datetime], key: Key, at: datetime) -> bool:
    is_news = key not in latest or latest[key] < at
    if is_news:
        latest[key] = at
    return is_news
