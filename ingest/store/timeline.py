"""Every source's snapshots in order of time, and the facts in force at any moment."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence, Set
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import DbtBuild, Declaration, Fact, Origin, Placement, Statement
from graph.core.names import Kind, kind_of
from graph.models import BEGINNING, END, Contents, Snapshot
from graph.project.engine import Engine
from graph.project.held import Held, outlines
from graph.project.last_good import Cause, carry_over
from ingest.store.facts import FactStore

_EMPTY = digest([])
MOMENT = timedelta(microseconds=1)
MAY_HOLD_DBT = ("dbt:", "name:")
Stretch = tuple[datetime, datetime]


class Timeline:
    """Changes stay in memory, in `unsaved`, until they are published."""

    def __init__(self, store: FactStore, engine: Engine) -> None:
        self._store = store
        self._engine = engine
        self._listed: dict[str, str] = {}
        """Contents as they are stored, which takes less room than their ids do."""
        self._id_set = lru_cache(maxsize=64)(self._ids_in)
        self._by_source: dict[str, list[Snapshot]] = defaultdict(list)
        self._defined: dict[str, tuple[str, ...]] = {}
        """For a fact's id, the tables or the tile that it defines."""
        self.unsaved: list[Snapshot] = []
        self.withdrawn: list[Snapshot] = []
        for snapshot in (
            Snapshot.objects.select_related("source").defer("edits").order_by("effective_at", "id")
        ):
            self._by_source[snapshot.source.key].append(snapshot)
        self._displaced: dict[str, int] = {}
        """For a source, the id of the last snapshot that is not shown."""
        for snapshots in self._by_source.values():
            if speaking := [each for each in snapshots if each.contents_id != _EMPTY]:
                for snapshot in (speaking[-1], max(speaking, key=lambda each: each.id)):
                    self._displace(snapshot)

    def in_force(self, source: str, moment: datetime) -> Snapshot | None:
        """Before a source's first snapshot, that one stands in."""
        return _in_force(self.of(source), moment)

    def shown_at(self, moment: datetime) -> list[Snapshot]:
        """Each source's snapshot at a moment, leaving out a dbt target that only stood in for production."""
        return [
            each for source in sorted(self._by_source) if (each := _in_force(self._shown(source), moment))
        ]

    def add(self, snapshot: Snapshot) -> Stretch:
        """Returns the stretch of time whose graph may differ now."""
        snapshots = self._by_source[snapshot.source.key]
        at = snapshot.effective_at
        index = bisect_right(snapshots, at, key=lambda each: each.effective_at)
        before = snapshots[index - 1] if index else None
        if before and (before.effective_at, before.contents_id) == (at, snapshot.contents_id):
            return at, at
        snapshots.insert(index, snapshot)
        displaces = self._displace(snapshot)
        start = BEGINNING if displaces or self._shown(snapshot.source.key)[0].effective_at == at else at
        for current in snapshots[index:]:
            if not self._carry_into(current, before) and current is not snapshot:
                return start, END if displaces else current.effective_at
            self.unsaved.append(current)
            before = current
        return start, END

    def of(self, source: str) -> list[Snapshot]:
        return self._by_source.get(source, [])

    def replace(self, source: str, snapshots: list[Snapshot]) -> datetime:
        """Gives a source another history. Returns the time from which the graph may differ."""
        old = self.of(source)
        same = 0
        while same < min(len(old), len(snapshots)) and _mark(old[same]) == _mark(snapshots[same]):
            same += 1
        self._by_source[source] = old[:same] + snapshots[same:]
        self.withdrawn += old[same:]
        self.unsaved += snapshots[same:]
        since = min((each.effective_at for each in old[same:] + snapshots[same:]), default=END)
        return since if same or since == END else BEGINNING

    def epochs(self, start: datetime, end: datetime) -> list[Stretch]:
        """The stretch, cut wherever some source begins to say something else."""
        cuts = {
            later.effective_at
            for snapshots in self._by_source.values()
            for earlier, later in pairwise(snapshots)
            if start < later.effective_at < end and _said(earlier) != _said(later)
        }
        firsts = {snapshots[0].effective_at for snapshots in self._by_source.values() if snapshots}
        cuts |= {
            at for at in firsts if start < at < end and self._too_early(at - MOMENT) != self._too_early(at)
        }
        return list(pairwise([start, *sorted(cuts), end])) if start < end else []

    def facts_at(self, moment: datetime, only: Set[str] | None = None) -> list[Held]:
        """Where `only` some ids are wanted, those must include all that are `contested`."""
        snapshots, too_early = self.shown_at(moment), self._too_early(moment, only)
        held = [
            Held(
                id,
                fact,
                snapshot.source.key,
                Cause(*snapshot.carried[id]).message if id in snapshot.carried else "",
            )
            for snapshot in snapshots
            for id, fact in self._held(snapshot, only=only).items()
            if (snapshot.source.key, id) not in too_early
        ]
        return _newest_tiles(held, {each.source.key: self._since(each) for each in snapshots})

    def said_at(self, moment: datetime) -> str:
        """A digest of all that `facts_at` depends on."""
        return digest(
            [
                (each.source.key, _said(each), self._since(each), max(each.effective_at, moment))
                for each in self.shown_at(moment)
            ]
        )

    def first_facts(self, sources: Collection[str]) -> list[Held]:
        return [Held(*said, source) for source in sources for said in self._held(self.of(source)[0]).items()]

    def contested(self, moments: Sequence[datetime]) -> set[str]:
        """The ids of the facts that another source's may overrule at any of these moments."""
        shown = {id(each): each for moment in moments for each in self.shown_at(moment)}
        for chunk in chunks({each.contents_id for each in shown.values()}):
            self._listed.update(Contents.objects.filter(id__in=chunk).values_list("id", "facts"))
        by_source: dict[str, set[str]] = defaultdict(set)
        for snapshot in shown.values():
            by_source[snapshot.source.key].update(self._id_set(snapshot.contents_id), snapshot.carried)
        defined = {source: self._definitions(ids) for source, ids in by_source.items()}
        sources = Counter(name for pairs in defined.values() for name in {name for _, name in pairs})
        return {id for pairs in defined.values() for id, name in pairs if sources[name] > 1}

    def difference(
        self, one: datetime, other: datetime, contested: Set[str]
    ) -> tuple[list[Held], list[Held]]:
        """The facts in force at one moment alone, and at the other alone. It loads no others."""
        differing = set(contested)
        for old, new in zip(self.shown_at(one), self.shown_at(other), strict=True):
            if old is not new:
                differing |= self._id_set(old.contents_id) ^ self._id_set(new.contents_id)
                differing.update(old.carried, new.carried, old.hidden, new.hidden)
        was, now = (
            {(held.id, held.source, held.out_of_date): held for held in self.facts_at(moment, differing)}
            for moment in (one, other)
        )
        return [was[key] for key in was if key not in now], [now[key] for key in now if key not in was]

    def _shown(self, source: str) -> list[Snapshot]:
        if last := self._displaced.get(source):
            return [each for each in self.of(source) if each.id is None or each.id > last]
        return self.of(source)

    def _displace(self, snapshot: Snapshot) -> bool:
        """Hides the snapshots of a stand-in dbt target. Returns whether any had been shown."""
        if not snapshot.source.key.startswith(MAY_HOLD_DBT):
            return False
        facts = self._store.load(self._store.ids(snapshot.contents_id)).values()
        displaced = (pair for fact in facts if isinstance(fact, DbtBuild) for pair in fact.displaces)
        news = {source: last for source, last in displaced if last > self._displaced.get(source, 0)}
        self._displaced |= news
        return bool(news)

    def _too_early(self, moment: datetime, only: Set[str] | None = None) -> set[tuple[str, str]]:
        """A first snapshot stands in for the time before it, except for what an older source defines.

        Gives the source and id of each fact to leave out.
        """
        snapshots = sorted(self.shown_at(moment), key=lambda each: max(each.effective_at, moment))
        if len({max(each.effective_at, moment) for each in snapshots}) < 2:
            return set()
        since: dict[str, datetime] = {}
        return {
            (snapshot.source.key, id)
            for snapshot in snapshots
            for id, name in self._definitions(self._ids(snapshot, only))
            if since.setdefault(name, at := max(snapshot.effective_at, moment)) < at
        }

    def _definitions(self, ids: Collection[str]) -> list[tuple[str, str]]:
        """Pairs of a fact's id and the table or tile that it defines."""
        facts = self._store.load([id for id in ids if id not in self._defined])
        self._defined |= {id: (tile,) if (tile := _tile_defined(fact)) else () for id, fact in facts.items()}
        statements = {
            id: fact
            for id, fact in facts.items()
            if isinstance(fact, Statement) and fact.origin != Origin.EMITTED
        }
        for id, outline in zip(statements, outlines(list(statements.values()), self._engine), strict=True):
            self._defined[id] += tuple(name for name in outline.creates if name not in outline.needs)
        return [(id, name) for id in ids for name in self._defined[id]]

    def _since(self, snapshot: Snapshot) -> datetime:
        """When the source began to say what this snapshot says, so that repeating one changes nothing."""
        snapshots = self._by_source[snapshot.source.key]
        index = bisect_left(snapshots, snapshot.effective_at, key=lambda each: each.effective_at)
        while snapshots[index] is not snapshot:
            index += 1
        while index and _said(snapshots[index - 1]) == _said(snapshot):
            index -= 1
        return snapshots[index].effective_at

    def _ids_in(self, contents: str) -> frozenset[str]:
        listed = self._listed.get(contents)
        return frozenset(self._store.ids(contents) if listed is None else listed.split())

    def _ids(self, snapshot: Snapshot, only: Set[str] | None) -> Collection[str]:
        contents = snapshot.contents_id
        return self._store.ids(contents) if only is None else self._id_set(contents) & only

    def _held(
        self, snapshot: Snapshot, with_hidden: bool = False, only: Set[str] | None = None
    ) -> dict[str, Fact]:
        hidden = set() if with_hidden else set(snapshot.hidden)
        ids = [id for id in self._ids(snapshot, only) if id not in hidden]
        facts = self._store.load([*ids, *(id for id in snapshot.carried if only is None or id in only)])
        return dict(sorted(facts.items(), key=lambda item: (item[1].file, item[1].line, item[0])))

    def _carry_into(self, snapshot: Snapshot, before: Snapshot | None) -> bool:
        """Works out which facts a snapshot inherits for its broken files. Returns whether they changed."""
        was = _said(snapshot)
        if before is None:
            snapshot.carried, snapshot.hidden = {}, []
        # What was hidden as broken is judged again, since the parser may only have been interrupted.
        elif before.contents_id == snapshot.contents_id and not before.hidden:
            snapshot.carried, snapshot.hidden = before.carried, before.hidden
        else:
            already = {id: Cause(*cause) for id, cause in before.carried.items()}
            current = self._store.load(self._store.ids(snapshot.contents_id))
            carry = carry_over(self._held(before, with_hidden=True), already, current, self._engine)
            snapshot.carried = {id: list(cause) for id, cause in carry.carried.items()}
            snapshot.hidden = carry.hidden
        return _said(snapshot) != was


def _in_force(snapshots: list[Snapshot], moment: datetime) -> Snapshot | None:
    if not snapshots:
        return None
    moment = max(moment, snapshots[0].effective_at)
    return snapshots[bisect_right(snapshots, moment, key=lambda each: each.effective_at) - 1]


def _mark(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.effective_at, snapshot.contents_id, snapshot.commit


def _said(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.contents_id, snapshot.carried, snapshot.hidden


def _newest_tiles(held: list[Held], since: dict[str, datetime]) -> list[Held]:
    """A tile has one query. Where two exports hold the same tile, the newer is believed."""
    defining = sorted(
        (since[each.source], each.source, tile) for each in held if (tile := _tile_defined(each.fact))
    )
    newest = {tile: source for _, source, tile in defining}
    return [each for each in held if newest.get(_tile_defined(each.fact), each.source) == each.source]


def _tile_defined(fact: Fact) -> str:
    match fact:
        case Statement():
            name = fact.sql.target
        case Declaration(defines=True):
            name = fact.name
        case Placement():
            name = fact.tile
        case _:
            return ""
    return name if kind_of(name) == Kind.TILE else ""
