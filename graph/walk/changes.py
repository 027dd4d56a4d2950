"""What changed on a path: which SQL, when, by whom, and whether it bears on this number."""

import difflib
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from graph.core.dbt_refs import project_ref
from graph.core.digests import digest
from graph.core.facts import Code
from graph.core.names import Kind, kind_of, tail
from graph.core.results import Change, ChangeKind
from graph.core.sql_types import ANY, ROWS
from graph.core.words import listed
from graph.lookup.new_names import logic_under_names, text_under_names
from graph.lookup.paths import LineagePath
from graph.lookup.renames import INSTANT, Rename, Renames
from graph.lookup.stored_graph import Era
from graph.models import Snapshot
from graph.project.specs import CodeRef, NodeSpec, Ran, StatementRef
from graph.walk.authors import Unsigned, add_commits
from graph.walk.moments import WalkContext
from graph.walk.seed_edits import SeedEdits

LOOKBACK = timedelta(days=14)
MAX_DIFF_LINES = 400
_ANY_SQL = "its SQL"
_TABLE_FUNCTION = re.compile(r"""\b(?:from|join|apply|lateral|table\s*\()\s*([\w.`"\[\]-]+)\s*\(""", re.I)
_UPSERT = re.compile(r"\bon\s+(?:conflict|duplicate\s+key)\b.*", re.IGNORECASE | re.DOTALL)
_NOT_MEANING = re.compile(r"""('(?:[^']|'')*')|--[^\n]*|/\*.*?\*/|\s+""", re.DOTALL)


class PathChange(NamedTuple):
    key: str
    change: Change
    undone_at: datetime | None
    """When the logic from before it came back."""
    is_revert: bool
    """It brought back logic from earlier."""
    files: frozenset[str]
    is_undated: bool
    """It is only the first reading of a source, so it may be old."""
    of_job_code: bool
    """The code of a job that writes the node is among what changed."""


class _Text(NamedTuple):
    file: str
    text: str


class _Texts:
    """The SQL and other code of every version in play, fetched at once."""

    def __init__(self, traced: WalkContext, specs: list[NodeSpec], chains: list[list[Rename]]) -> None:
        self._graph = traced.graph
        self.renames = [each for chain in chains for each in chain]
        self._names = {
            spec.key: f"#{place}" for place, chain in enumerate(chains) for each in chain for spec in each[:2]
        }
        # A table's name and a `ref` that leads to it are one input, in two spellings.
        by_ref = {key for spec in specs for name, key in spec.reads if project_ref(name)}
        for spec in specs:
            for key in (key for name, key in spec.reads if key in by_ref and not project_ref(name)):
                self._names.setdefault(key, f"#{key}")
        statements = traced.graph.statements(
            [each.id for spec in specs for each in spec.statements]
            + [each.statement for spec in specs for each in spec.ran]
        )
        self._sql = {id: _Text(fact.file, fact.sql.text) for id, fact in statements.items()}
        self._python = {id: _Text(fact.file, fact.python) for id, fact in statements.items() if fact.python}
        self.code: dict[str, Code] = traced.graph.code(each.id for spec in specs for each in spec.code)
        self.seeds = SeedEdits(traced.graph, specs)

    def names_in(self, spec: NodeSpec) -> dict[str, str]:
        """One name for all those of each renamed table that the node is, or reads."""
        own = {self._names.get(key) for key in (spec.key, *(key for _, key in spec.reads))}
        return {key: name for key, name in self._names.items() if name in own}

    def without_renames(self, era: Era) -> NodeSpec:
        if any(key in self._names for _, key in era.spec.reads):
            return logic_under_names(self._graph.at(era.start), era.spec, self._names)
        return era.spec

    def sql(self, spec: NodeSpec) -> list[_Text]:
        return [self._sql[each.id] for each in spec.statements]

    def all(self, spec: NodeSpec) -> list[_Text]:
        """As it was written: Python, in place of the SQL that it is lowered to."""
        python = dict.fromkeys(self._python[each.id] for each in spec.statements if each.id in self._python)
        sql = [self._sql[each.id] for each in spec.statements if each.id not in self._python]
        code = [_Text(self.code[each.id].file, self.code[each.id].text) for each in spec.code]
        files = {each.file for each in python}
        return [*python, *sql, *self.ran(spec), *(each for each in code if each.file not in files)]

    def sql_differs(self, one: NodeSpec, other: NodeSpec) -> bool:
        return [each.text for each in self.lowered(one)] != [each.text for each in self.lowered(other)]

    def lowered(self, spec: NodeSpec) -> list[_Text]:
        """Its SQL and, for Python, the settings that it runs under."""
        is_python = any(each.id in self._python for each in spec.statements)
        code = (self.code[each.id] for each in spec.code if is_python)
        return [*self.sql(spec), *(_Text(each.file, each.text) for each in code)]

    def ran(self, spec: NodeSpec) -> list[_Text]:
        return [self._sql[each.statement] for each in spec.ran]

    def job_code(self, spec: NodeSpec) -> dict[str, str]:
        return {each.name: self.code[each.id].text for each in spec.code if kind_of(each.name) == Kind.JOB}

    def path_text(self, path: LineagePath, key: str) -> str:
        """The lines of the node's SQL that the path runs through, and the functions that it reads from."""
        own = path.nodes[key].metric or key
        lines = {(c.edge.statement, n) for c in path.crossings if c.edge.target == own for n in c.edge.lines}
        texts = {
            id: self._python.get(id, self._sql[id]).text.split("\n") for id, _ in lines if id in self._sql
        }
        on_path = [texts[id][n - 1] for id, n in lines if n <= len(texts.get(id, ()))]
        read_from = [
            call for each in self.sql(path.nodes[key]) for call in _TABLE_FUNCTION.findall(each.text)
        ]
        return "\n".join(on_path + read_from).lower()


def changes_on(traced: WalkContext, since: datetime | None = None) -> list[PathChange]:
    """The newest first, from `since` or 14 days before the period. A metric hop's edits are its tile's."""
    path, graph = traced.path, traced.graph
    keys = [key for key, spec in path.nodes.items() if spec.tile not in path.nodes]
    since = min(since or traced.period.start - LOOKBACK, graph.moment)
    renames = Renames(graph, since - INSTANT)
    histories = {key: eras for key, eras in renames.eras(keys).items() if len(eras) > 1}
    chains = renames.of(path.nodes).values() if histories else ()
    built = [chain for chain in chains if all(each.is_of_built for each in chain)]
    # The path's own version of a node can be older than `since`, where a replay blames a later edit.
    specs = [spec for key, eras in histories.items() for spec in (path.nodes[key], *(e.spec for e in eras))]
    texts = _Texts(traced, specs, built)
    found = [each for key, eras in histories.items() for each in _changes_to(key, eras, traced, texts)]
    if found:
        add_commits([Unsigned(each.change, _sources_of(path.nodes[each.key]), each.files) for each in found])
    return sorted(found, key=lambda each: (each.change.at, each.key), reverse=True)


def _changes_to(key: str, eras: list[Era], traced: WalkContext, texts: _Texts) -> Iterator[PathChange]:
    path = traced.path
    columns = None if path.any_column(key) else path.columns(key)
    relevant = texts.path_text(path, key)
    eras = [era._replace(spec=texts.without_renames(era)) for era in eras]
    logics = [_logic(era.spec, columns, relevant, texts) for era in eras]
    for index, (before, after) in enumerate(pairwise(eras), 1):
        later = after.start > traced.graph.moment
        if later and (traced.pinned or not after.spec.acts_on_reading):
            continue
        seed_edit = texts.seeds.between(before.spec, after.spec, columns)
        if not seed_edit and _is_only_known_better(before.spec, after.spec):
            continue
        was, now = _comparable(before.spec, after.spec), _comparable(after.spec, before.spec)
        old, new = texts.all(was), texts.all(now)
        if seed_edit:
            kind, summary = seed_edit.kind, seed_edit.summary
            old, new, diff = [], [_Text(seed_edit.file, "")], _shortened(seed_edit.diff)
        elif [each.text for each in old] != [each.text for each in new] or texts.sql_differs(was, now):
            own = (_logic(spec, columns, relevant, texts) for spec in (was, now))
            kind, summary = _code_change(was, now, next(own), next(own), texts)
            if kind == ChangeKind.FORMATTING:
                summary = _new_names(was, now, texts.renames) or summary
            # Python can change through a module that it imports. Then only its SQL shows how.
            diff = _diff(old, new) or _diff(texts.lowered(was), texts.lowered(now))
        elif _is_filled_elsewhere(after.spec) or (_only_reported(after.spec) and not after.spec.is_model):
            kind, summary, diff = _schema_change(before.spec, after.spec, columns)
        else:
            continue
        if _is_filled_elsewhere(after.spec) and diff and not seed_edit:
            kind, summary, _ = _schema_change(before.spec, after.spec, columns)
        if diff:
            changed = next((each.file for each in new if each not in old), "")
            if undated := _is_first_heard_of(before.spec, after):
                summary = "A new source also writes it. When that began is not known."
            undone = (
                era.start
                for era, logic in zip(eras[index:], logics[index:], strict=True)
                if logic == logics[index - 1]
            )
            id = digest([after.spec.key, after.start.timestamp()])
            yield PathChange(
                key,
                Change(path.nodes[key].ref, after.start, kind, summary, diff, changed, "", "", later, id),
                next(undone, None) if kind == ChangeKind.LOGIC else None,
                kind == ChangeKind.LOGIC and logics[index] in logics[: index - 1],
                frozenset(each.file for each in set(old) ^ set(new)),
                undated,
                texts.job_code(was) != texts.job_code(now),
            )


def _is_only_known_better(before: NodeSpec, after: NodeSpec) -> bool:
    """Whether the code is the same and only read better, as when dbt compiles a model rendered before."""
    known = {tail(each.name) for each in before.code}
    learned = [each for each in after.code if each.called and tail(each.name) not in known]
    if learned and before.revision:
        # Meeting the definition of a function that it called all along is no edit.
        after = replace(after, code=tuple(each for each in after.code if each not in learned))
    # A revision covers a Python model's own code, of which more may be traced than before.
    was, now = ([c for c in spec.code if c.called or kind_of(c.name)] for spec in (before, after))
    if not before.revision or (before.revision, was, before.ran) != (after.revision, now, after.ran):
        return False
    return len({each.source for each in (*before.statements, *after.statements)}) < 2


def _is_first_heard_of(before: NodeSpec, after: Era) -> bool:
    """All that differs is SQL from a source that had not been read before."""
    if (before.code, before.ran) != (after.spec.code, after.spec.ran):
        return False
    added = set(after.spec.statements).difference(before.statements)
    if not added or not before.statements or not set(before.statements) <= set(after.spec.statements):
        return False
    sources = {each.source for each in added}
    return not Snapshot.objects.filter(source__key__in=sources, effective_at__lt=after.start).exists()


def _comparable(spec: NodeSpec, other: NodeSpec) -> NodeSpec:
    """The spec without what runs report on this side alone: first hearing of a job is no change to it."""
    jobs = {each.name for each in other.code}
    code = tuple(each for each in spec.code if each.name in jobs or kind_of(each.name) != Kind.JOB)
    reported, other_reported = (any(each.emitted for each in side.statements) for side in (spec, other))
    if reported != other_reported:
        return replace(
            spec, statements=(), ran=(), code=code, columns=(), row_logic="", blind_spots=(), unanalysed=()
        )
    return replace(spec, ran=spec.ran if other.ran else (), code=code)


def _only_reported(spec: NodeSpec) -> bool:
    return bool(spec.code) and all(kind_of(each.name) == Kind.JOB for each in spec.code)


def _is_filled_elsewhere(spec: NodeSpec) -> bool:
    return not (spec.is_model or spec.code or spec.acts_on_reading)


def _logic(spec: NodeSpec, columns: list[str] | None, relevant: str, texts: _Texts) -> dict[str, str]:
    """All that bears on the path, under the words for each part."""
    if spec.seed:
        return {"its rows": texts.seeds.logic(spec, columns)}
    logic = {
        f"how {column.name} is computed": column.logic
        for column in spec.columns
        if columns is None or column.name in columns
    }
    if spec.kind in (Kind.TILE, Kind.METRIC):
        # Nothing reads a tile's columns by name, so relabelling one changes no number.
        logic = {"what it computes": " ".join(sorted(column.logic for column in spec.columns))}
    logic["which rows it keeps"] = spec.row_logic
    names = texts.names_in(spec)
    # The engine's digests stop at an upsert's clause.
    upserts = [_Text("", found[0]) for each in texts.sql(spec) if (found := _UPSERT.search(each.text))]
    logic |= {"what it does with a row that is there": _essence(upserts, names)} if upserts else {}
    if spec.blind_spots or not all(logic.values()):
        # Where the SQL was not wholly understood, any edit but to its layout may matter.
        logic[_ANY_SQL] = _essence(texts.sql(spec), names)
    if ran := [
        how
        for each in spec.ran
        for name, how in each.logic
        if columns is None or name in (*columns, ROWS, ANY)
    ]:
        is_comparable = all(ran) and not names
        logic["the SQL that ran"] = (
            " ".join(sorted(ran)) if is_comparable else _essence(texts.ran(spec), names)
        )
    called = {tail(each.name) for each in spec.code if each.called}
    on_path = {name for name in called if name in relevant}
    bodies = " ".join(texts.code[each.id].text.lower() for each in spec.code if tail(each.name) in on_path)
    for each in spec.code:
        code = texts.code[each.id]
        if kind_of(each.name) == Kind.JOB:
            logic[f"the code of the job {each.name.partition(':')[2]}"] = code.text
        elif not each.called:
            lines = text_under_names(code.text, names).splitlines()
            logic["its code"] = "\n".join(line.rstrip() for line in lines if line.strip())
        elif tail(each.name) in on_path or tail(each.name) in bodies:
            logic[f"the function {each.name}"] = _essence([_Text(code.file, code.text)], names)
    return logic


def _code_change(
    before: NodeSpec, after: NodeSpec, old: dict[str, str], new: dict[str, str], texts: _Texts
) -> tuple[ChangeKind, str]:
    if parts := [part for part in {**old, **new} if old.get(part) != new.get(part)]:
        specific = [part for part in parts if part != _ANY_SQL]
        return ChangeKind.LOGIC, f"Changed {listed(specific or parts, most=3)}."
    was, now = ({column.name: column.logic for column in spec.columns} for spec in (before, after))
    if others := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
        return ChangeKind.OTHER_COLUMN, f"Changed only {listed(others, most=3)}, off this path."
    if {texts.code[each.id].text for each in before.code if each.called} != {
        texts.code[each.id].text for each in after.code if each.called
    }:
        return ChangeKind.OTHER_COLUMN, "Changed a function that this path does not use."
    if [each.logic for each in before.ran] != [each.logic for each in after.ran] and not texts.names_in(
        after
    ):
        return ChangeKind.OTHER_COLUMN, "The SQL that ran changed, off this path."
    return ChangeKind.FORMATTING, "Rewritten, with the same logic."


def _new_names(before: NodeSpec, after: NodeSpec, renames: list[Rename]) -> str:
    if before.key != after.key:
        return f"Renamed from {before.ref}, with the same logic."
    was, now = ({key for _, key in spec.reads} for spec in (before, after))
    followed = [f"{each.new.ref} (was {each.old.ref})" for each in renames if each.old.key in was - now]
    return f"Follows a rename, with the same logic: it reads {listed(followed, most=3)}." if followed else ""


def _schema_change(
    before: NodeSpec, after: NodeSpec, columns: list[str] | None
) -> tuple[ChangeKind, str, str]:
    """Columns that are only known from being read come and go with their readers, which is no drift."""
    if not (before.complete and after.complete):
        return ChangeKind.FORMATTING, "Its definition was edited.", ""
    was, now = ({column.name: column.type.lower() for column in spec.columns} for spec in (before, after))
    drift = {name: f"{name} was dropped" for name in was if name not in now}
    drift |= {
        name: f"{name} went from {was[name]} to {now[name]}"
        for name in was
        if was[name] and now.get(name, "") not in ("", was[name])
    }
    added = {name: f"{name} was added" for name in now if name not in was}
    if not drift and not added:
        return ChangeKind.FORMATTING, "Its definition was edited, with the same columns.", ""
    on_path = columns is None or not drift.keys().isdisjoint(columns)
    lists = (
        [_Text("columns", "\n".join(f"{name} {kind}" for name, kind in each.items()))] for each in (was, now)
    )
    words = listed([*drift.values(), *added.values()], most=3)
    return (
        ChangeKind.SCHEMA if on_path and drift else ChangeKind.OTHER_COLUMN,
        f"Schema: {words}.",
        _diff(*lists),
    )


def _essence(texts: list[_Text], names: dict[str, str]) -> str:
    """The SQL without comments, spacing, renames and the letter case of anything but strings."""
    pieces = _NOT_MEANING.split("\n".join(each.text for each in texts))
    return "".join(
        (piece or "") if index % 2 else text_under_names(piece, names).lower()
        for index, piece in enumerate(pieces)
    ).rstrip(";")


def _diff(old: list[_Text], new: list[_Text]) -> str:
    removed, added = [each for each in old if each not in new], [each for each in new if each not in old]
    before, after = ("\n".join(each.text for each in side).splitlines() for side in (removed, added))
    old_name, new_name = (side[0].file if side else "" for side in (removed, added))
    return _shortened(list(difflib.unified_diff(before, after, old_name, new_name, lineterm="", n=2)))


def _shortened(lines: list[str]) -> str:
    return "\n".join([*lines[:MAX_DIFF_LINES], "..."] if len(lines) > MAX_DIFF_LINES else lines)


def _sources_of(spec: NodeSpec) -> set[str]:
    refs: list[StatementRef | CodeRef | Ran] = [*spec.statements, *spec.code, *spec.ran]
    return {ref.source for ref in refs} or set(spec.sources)
