"""Turns a resolved project into nodes with their edges."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.facts import Declaration
from graph.core.names import Kind, join_name, kind_of, prefixed, split_name
from graph.core.sql_types import ANY, ROWS, Output, Repeats, Role
from graph.project.blind_spots import blind_spots, is_model, unanalysed, undefined_reads
from graph.project.edges import edges_into
from graph.project.held import Held
from graph.project.layers import usual_layer
from graph.project.mismatches import unmade_columns
from graph.project.plans import plans_of
from graph.project.resolving import Project
from graph.project.specs import (
    CodeRef,
    ColumnSpec,
    EdgeSpec,
    HazardSpec,
    NodeSpec,
    Ran,
    Refusal,
    StatementRef,
)
from graph.project.tables import Table
from graph.sql import message_in_file, message_without_lines

T = TypeVar("T")
_PACKS_ROWS = re.compile(r"to_jsonb?(_string)?\s*\(|(object_construct\w*|json_object)\s*\([\w\s.]*\*")

_LEAST_SURE = list(Repeats).index


class Derived(NamedTuple):
    spec: NodeSpec
    edges: list[EdgeSpec]


class Draft(NamedTuple):
    """A node that need not be built where one with its fingerprint is stored already."""

    key: str
    fingerprint: str
    build: Callable[[], Derived]
    sources: Callable[[], list[str]]
    """The keys of the nodes that it reads, at less than the cost of building it."""


def drafts(project: Project) -> Iterator[Draft]:
    for table in list(project.tables.values()):
        if not (table.defined or table.referenced):
            continue
        fingerprint = _fingerprint(table, project)
        sources = partial(_sources, table, project)
        if _has_metric(table):
            metric = _metric_key(table.key)
            yield Draft(metric, digest([fingerprint]), partial(_metric, table, project), sources)
            yield Draft(table.key, fingerprint, partial(_tile, table, project), [metric].copy)
        else:
            yield Draft(table.key, fingerprint, partial(_plain, table, project), sources)


def _sources(table: Table, project: Project) -> list[str]:
    steps = [*table.steps, *(step for step, _ in table.reported_writes)]
    parsed = [read.key for step in steps for read in project.reads[step].values()]
    return parsed + [project.grouping.key(held.fact.source) for held in table.edges]


def _fingerprint(table: Table, project: Project) -> str:
    """A digest of everything that building the node reads."""
    return digest(
        [
            table.key,
            _names(table, project),
            sorted(table.read_columns),
            sorted(table.idle_readers),
            [project.lookups[step] for step in table.steps],
            table.placements,
            table.shards and project.schema(table),
            _context(table, project),
            _code(table, project),
            table.seed and table.seed.id,
            [held.id for held in table.checks],
            [(held.id, held.source, held.out_of_date) for held in table.declarations],
            [(held.id, held.source, project.grouping.key(held.fact.source)) for held in table.edges],
            [(step.held.id, step.held.source, step.held.out_of_date, step.key) for step in table.steps],
            [step.outline.error for step in table.steps],
            [
                (
                    step.held.id,
                    step.held.source,
                    step.key,
                    [read.key for read in project.reads[step].values()],
                )
                for step, _ in table.reported_writes
            ],
            [(read.key, read.defined) for step in table.steps for read in project.reads[step].values()],
            [sorted(undefined_reads(step, project)) for step in table.steps if _has_metric(table)],
        ]
    )


def _plain(table: Table, project: Project) -> Derived:
    return Derived(_spec(table, project), edges_into(table, table.key, project))


def _has_metric(table: Table) -> bool:
    return kind_of(table.key) == Kind.TILE and bool(table.steps)


def _metric_key(tile: str) -> str:
    return prefixed(Kind.METRIC, tile.partition(":")[2])


def _metric(table: Table, project: Project) -> Derived:
    """A tile's SQL is its metric definition, so the SQL's edges lead here and the tile copies the result."""
    tile = _spec(table, project)
    key = _metric_key(tile.key)
    named = _first(held.fact.metric for held in table.declarations)
    ref = _metric_key(tile.ref)
    spec = NodeSpec(
        key=key,
        ref=f"{ref}/{named}" if named else ref,
        kind=Kind.METRIC,
        title=named or tile.title,
        context=tile.title if named else tile.context,
        tile=tile.key,
        sources=tile.sources,
        defined=True,
        traced=tile.traced,
        owners=tile.owners,
        formulas=tile.formulas,
        unread=tile.unread,
        approximate=tile.approximate,
        period_column=tile.period_column,
        columns=tile.columns,
        complete=tile.complete,
        keys=tile.keys,
        statements=tile.statements,
        blind_spots=tile.blind_spots,
        unanalysed=tile.unanalysed,
        out_of_date=tile.out_of_date,
        hazards=tile.hazards,
        row_logic=tile.row_logic,
        plans=tile.plans,
        code=tile.code,
        shape=tile.shape,
    )
    return Derived(spec, edges_into(table, key, project))


def _tile(table: Table, project: Project) -> Derived:
    spec = replace(_spec(table, project), metric=_metric_key(table.key), plans=None)
    columns = [column.name for column in spec.columns] + ([] if spec.complete else [ANY])
    edges = [EdgeSpec(spec.metric, column, spec.key, column, Role.COPIED) for column in columns]
    return Derived(spec, [*edges, EdgeSpec(spec.metric, ROWS, spec.key, ROWS, Role.ROWS)])


def _spec(table: Table, project: Project) -> NodeSpec:
    said = _declarations(table)
    held: list[Held] = [*table.declarations, *table.edges, *(step.held for step in table.steps)]
    writes = [write for each in table.writes.values() for write in each]
    schema = project.schema(table)
    model = is_model(table)
    spots = blind_spots(table, project)
    out_of_date = _first(each.out_of_date for each in held) or ""
    by_sql = Kind.VIEW if any(write.view for write in writes) else Kind.TABLE
    return NodeSpec(
        key=table.key,
        ref=_first(each.ref for each in said) or table.key,
        kind=kind_of(table.key) or _first(each.kind for each in said) or by_sql,
        title=_title(table),
        context=_context(table, project),
        names=_names(table, project),
        handles=_union(each.handles for each in said),
        revision=_first(each.revision for each in said) or "",
        built_in=_first(each.built_in for each in said) or "",
        sources=tuple(sorted({each.source for each in held})),
        defined=table.defined,
        is_model=model,
        traced=bool(table.steps) and not spots and not out_of_date,
        layer=_first(each.layer for each in said) or usual_layer(table.key, model),
        description=_first(each.description for each in said) or "",
        owners=_union(each.owners for each in said),
        tier=next((each.tier for each in said if each.tier is not None), None),
        tags=_union(each.tags for each in said),
        protects=_union(each.protects for each in said),
        masking=tuple(
            replace(held.fact, source=project.grouping.key(held.fact.source))
            for held in table.edges
            if held.fact.masks
        ),
        url=_first(each.url for each in said if each.url.lower().startswith(("http://", "https://"))) or "",
        addresses=_union(each.addresses for each in said),
        formulas=_union(each.formulas for each in said),
        unread=_union(each.unread for each in said),
        approximate=any(each.approximate or each.unread for each in said),
        period_column=_first(each.period_column for each in said) or "",
        spelled_name=_first(each.spelled_name for each in said) or (),
        spelled_columns=_first(each.spelled_columns for each in said) or (),
        properties=tuple(dict(pair for each in reversed(said) for pair in each.properties).items()),
        columns=_columns(table, project, said),
        complete=schema.complete,
        keys=schema.keys,
        holds=_first(each.holds for each in said) or "",
        could_corrupt=_union(each.could_corrupt for each in said),
        fresh_within_seconds=_first(each.fresh_within_seconds for each in said),
        statements=tuple(
            StatementRef(
                s.held.id,
                s.held.source,
                bool(s.held.out_of_date),
                s.statement.file,
                s.statement.line,
                s.emitted,
                s.statement.rendered,
            )
            for s in table.steps
        ),
        ran=tuple(
            Ran(
                step.held.id, step.held.source, (*((c.name, c.logic) for c in w.columns), (ROWS, w.row_logic))
            )
            for step, w in table.reported_writes
        ),
        reads=tuple(dict.fromkeys(pair for step in table.steps for pair in project.lookups[step].items())),
        idle_readers=tuple(sorted(table.idle_readers)),
        packs_rows=any(_PACKS_ROWS.search(step.statement.sql.text.lower()) for step in table.steps),
        errors=refusals(table),
        blind_spots=spots,
        unanalysed=unanalysed(table),
        out_of_date=out_of_date,
        hazards=_hazards(table, project),
        row_logic=_combined(write.row_logic for write in writes),
        plans=plans_of(table, project),
        checks=tuple(held.fact for held in table.checks),
        dependents=tuple(dict.fromkeys(each for declaration in said for each in declaration.dependents)),
        code=_code(table, project),
        seed=table.seed.id if table.seed else "",
        shape=_first(write.shape for write in writes),
        placements=tuple(table.placements),
    )


def refusals(table: Table) -> tuple[Refusal, ...]:
    return tuple(
        Refusal(error.message, step.held.id, error.line)
        for step, writes in table.writes.items()
        for write in writes
        for error in write.errors
    )


def _declarations(table: Table) -> list[Declaration]:
    """A node's declarations by precedence: a person's note comes before what a tool reports."""
    return sorted(
        (held.fact for held in table.declarations), key=lambda each: (each.defines, bool(each.handles))
    )


def _columns(table: Table, project: Project, said: list[Declaration]) -> tuple[ColumnSpec, ...]:
    schema = project.schema(table)
    outputs: dict[str, list[Output]] = defaultdict(list)
    for output in (each for writes in table.writes.values() for write in writes for each in write.columns):
        outputs[output.name].append(output)
    columns = {
        c.name: ColumnSpec(
            c.name,
            c.type,
            c.not_null,
            gap=_first(each.gap for each in outputs[c.name]) or "",
            counts=tuple((project.grouping.key(name), column) for name, column in _counted(outputs[c.name])),
            repeats=min((each.repeats for each in outputs[c.name]), key=_LEAST_SURE, default=Repeats.COUNTED),
            logic=_combined(each.logic for each in outputs[c.name]),
        )
        for c in schema.columns
    }
    if not schema.complete:
        columns |= {
            name: ColumnSpec(name, guessed=True) for name in sorted(table.read_columns - columns.keys())
        }
    for name in unmade_columns(table, project):
        columns[name] = ColumnSpec(
            name, gap="the catalog lists it, but the SQL does not make it", guessed=True
        )
    for declared in (column for declaration in said for column in declaration.columns):
        if known := columns.get(declared.name):
            description = known.description or declared.description
            columns[known.name] = replace(
                known,
                description=description,
                tags=_union([known.tags, declared.tags]),
                masks=_union([known.masks, declared.masks]),
            )
    return tuple(columns.values())


def _counted(outputs: list[Output]) -> list[tuple[str, str]]:
    """The inputs of a column that every statement only counts."""
    if not any(each.counts for each in outputs):
        return []
    copied = {
        (i.table, i.column) for each in outputs for i in each.inputs if (i.table, i.column) not in each.counts
    }
    return sorted({pair for each in outputs for pair in each.counts} - copied)


def _combined(logics: Iterable[str]) -> str:
    return " ".join(sorted(set(filter(None, logics))))


def _hazards(table: Table, project: Project) -> tuple[HazardSpec, ...]:
    """A node's hazards, each once: an incremental model's two runs repeat them."""
    found: dict[tuple[str, str], HazardSpec] = {}
    for step, writes in table.writes.items():
        for hazard in (hazard for write in writes for hazard in write.hazards):
            in_file = replace(hazard, message=message_in_file(hazard, step.statement.line))
            source = hazard.table and project.grouping.key(hazard.table)
            found.setdefault(
                (hazard.rule, message_without_lines(hazard)),
                HazardSpec(in_file, step.held.id, source),
            )
    return tuple(found.values())


def _code(table: Table, project: Project) -> tuple[CodeRef, ...]:
    called = [held for step in table.steps for held in project.functions.called_by(step.statement.sql.text)]
    refs = (
        CodeRef(held.id, held.fact.name, held.source, not held.fact.target) for held in table.code + called
    )
    return tuple(dict.fromkeys(refs))


def _names(table: Table, project: Project) -> tuple[str, ...]:
    return tuple(sorted({table.key, *table.names, *project.grouping.alias_spellings(table.key)}))


def _title(table: Table) -> str:
    own = table.key.partition(":")[2] if kind_of(table.key) else split_name(table.key)[-1]
    return _first(each.title for each in _declarations(table)) or own


def _context(table: Table, project: Project) -> str:
    if kind_of(table.key) == Kind.TILE:
        return ", ".join(sorted({_title(project.table(place.dashboard)) for place in table.placements}))
    return join_name(split_name(table.key)[:-1])


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value), None)


def _union(groups: Iterable[tuple[T, ...]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(value for group in groups for value in group))
