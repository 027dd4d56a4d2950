"""What one run says of the graph. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.facts import Code, Declaration, DeclaredColumn, DeclaredEdge, Fact, Link, Origin, Statement
from graph.core.names import Kind, kind_of, prefixed
from graph.core.results import RunStatus
from graph.core.sql_types import ANY, ROWS, Role, Unit
from ingest.openlineage.naming import Names
from ingest.openlineage.queries import essence
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.readers.openlineage.names import FEATURE_STORES, MAX_NAME_BYTES, MODEL_STORES, platform
from ingest.readers.shared.events import Dataset, Feed

_KINDS = {"VIEW": Kind.VIEW, "FILE": Kind.FILE, "TOPIC": Kind.TOPIC, "STREAM": Kind.TOPIC}
_READS_ALL = Link(ANY, ANY, Role.UNKNOWN)


class RunLineage(NamedTuple):
    """What one run says of one aspect of a dataset. For each job, the latest that is `firm` holds."""

    dataset: str
    aspect: str
    facts: list[Fact]
    shape: str
    """The same for two runs whose lineage differs only as two runs of one template do."""
    firm: bool
    """A run that has not succeeded may have reported only part of its lineage."""
    sources: tuple[str, ...] = ()


def lineage_of(aggregate: RunAggregate, names: Names, units: Sequence[Unit]) -> list[RunLineage]:
    firm = aggregate.moved_data or not aggregate.run_id
    job = aggregate.job.name
    statements = _statements(aggregate, names, units)
    outputs = {names.of(each.name): each for each in aggregate.outputs}
    inputs = {names.of(each.name): each for each in aggregate.inputs}
    made: dict[str, Dataset | None] = {**dict.fromkeys(statements), **outputs}
    lineages = []
    if not made and _only_reads(aggregate):
        name = prefixed(Kind.JOB, f"{aggregate.job.namespace}/{job}")
        made[name] = None
        lineages.append(_lineage(name, "about", [_job(aggregate, name)], firm))

    for target, dataset in made.items():
        own = statements.get(target, [])
        read = {names.meaning(name) for unit in own for name in unit.outline.needs} - {target}
        # With one output, every input went into it. With several, their SQL knows better.
        candidates = set(inputs) if not own or (len(outputs) == 1 and dataset) else read & inputs.keys()
        links = _links(dataset, candidates, aggregate, names, has_sql=bool(own))
        edges = [_edge(source, target, links[source], job) for source in sorted(links)]
        sql = [Statement(sql=unit.sql, file=job, line=unit.line, origin=Origin.EMITTED) for unit in own]
        shape = digest([edges, [replace(unit.sql, text=essence(unit.sql.text)) for unit in own]])
        if edges or sql or (dataset and dataset.lineage is not None):
            lineages.append(
                RunLineage(target, "flow", [*sql, *edges], shape, firm, tuple(sorted({*links, *read})))
            )
        # A dbt model's SQL is all of its code; the commit would blame every model for any one edit.
        if (code := _code(aggregate, target)) and not (aggregate.is_dbt and own):
            lineages.append(_lineage(target, "code", [code], firm or aggregate.status == RunStatus.FAILED))

    for name, dataset in (inputs | outputs).items():
        facts: list[Fact] = [*_declaration(dataset, name, aggregate), *names.aliases(dataset)]
        if facts:
            lineages.append(_lineage(name, "about", [replace(fact, file=job) for fact in facts], firm))
    return lineages


def _lineage(dataset: str, aspect: str, facts: list[Fact], firm: bool) -> RunLineage:
    return RunLineage(dataset, aspect, facts, digest(facts), firm)


def _statements(aggregate: RunAggregate, names: Names, units: Sequence[Unit]) -> dict[str, list[Unit]]:
    """The SQL that parses and agrees with the event, by the first table that it writes."""
    outputs = {names.of(each.name) for each in aggregate.outputs}
    known = outputs | {names.of(each.name) for each in aggregate.inputs}
    found = defaultdict(list)
    for unit in units:
        written = [names.meaning(name) for name in (*unit.outline.creates, *unit.outline.modifies)]
        read = {names.meaning(name) for name in unit.outline.needs}
        too_long = any(len(name.encode()) > MAX_NAME_BYTES for name in (*written, *read))
        if unit.outline.error or too_long or not written:
            continue
        # Spark's SQL may read session views, which are no tables.
        if aggregate.job_type.integration == "SPARK" and not read <= known:
            continue
        if aggregate.is_dbt or not outputs or known.issuperset(written) or read - set(written):
            found[next((name for name in written if name in outputs), written[0])].append(unit)
    return found if not outputs or outputs & found.keys() else {}


def _only_reads(aggregate: RunAggregate) -> bool:
    """An export or a report is a consumer. A job that checks, or one step of a Spark application, is not."""
    checks = aggregate.job_type.type == "TEST" or any(
        each.assertions or each.measures for each in aggregate.inputs
    )
    is_step = aggregate.job_type.integration in ("SPARK", "DBT")
    done = aggregate.moved_data or not aggregate.run_id
    return bool(aggregate.inputs) and done and not (checks or is_step or aggregate.facets.tests)


def _links(
    dataset: Dataset | None, inputs: set[str], aggregate: RunAggregate, names: Names, has_sql: bool
) -> dict[str, set[Link]]:
    feeds: tuple[Feed, ...] = ()
    if dataset:
        # dbt's column lineage is a second parse of the SQL that we have.
        parsed_again = aggregate.is_dbt and has_sql
        feeds = dataset.lineage or (() if parsed_again else dataset.column_lineage) or ()
    links: dict[str, set[Link]] = defaultdict(set)
    for feed in feeds:
        source = names.of(feed.source)
        if source in inputs or not aggregate.is_dbt:
            links[source].add(Link(feed.source_column, feed.target_column, feed.role))
    if (dataset and dataset.lineage is not None) or (links and len(aggregate.outputs) > 1):
        return links
    # An input that makes no column can only decide the rows.
    unnamed = Link(ANY, ROWS, Role.UNKNOWN) if links else _READS_ALL
    return {source: {unnamed} for source in inputs} | links


def _edge(source: str, target: str, links: set[Link], job: str) -> DeclaredEdge:
    if len(links) > 1:
        links = links - {_READS_ALL}
    named = () if links == {_READS_ALL} else tuple(sorted(links))
    return DeclaredEdge(source=source, target=target, links=named, origin=Origin.EMITTED, file=job)


def _code(aggregate: RunAggregate, target: str) -> Code | None:
    marks = {"version": aggregate.facets.version, "digest of the source": aggregate.facets.source_digest}
    text = "\n".join(f"{what}: {mark}" for what, mark in marks.items() if mark)
    name = prefixed(Kind.JOB, aggregate.job.name)
    return Code(name=name, text=text, target=target, file=aggregate.job.name) if text else None


def _job(aggregate: RunAggregate, name: str) -> Declaration:
    facets = aggregate.facets
    return Declaration(
        name=name,
        title=aggregate.job.name,
        description=facets.description or "",
        owners=facets.owners or (),
        tags=facets.tags or (),
        holds="No data of its own: it reads, and reports no output.",
        file=aggregate.job.name,
    )


def _declaration(dataset: Dataset, name: str, aggregate: RunAggregate) -> Iterator[Declaration]:
    tags: dict[str, list[str]] = defaultdict(list)
    for tag, column in dataset.tags or ():
        tags[column].append(tag)
    columns = {each.name: each for each in dataset.columns or ()}
    # dbt lists only the columns that someone documented.
    complete = bool(columns) and not aggregate.is_dbt
    for column in sorted(tags.keys() - {""}):
        columns[column] = replace(columns.get(column) or DeclaredColumn(column), tags=tuple(tags[column]))
    store = platform(dataset.name.namespace)
    is_ml_model = (dataset.type == "MODEL" and not aggregate.is_dbt) or store in MODEL_STORES
    properties = {
        "namespace": dataset.name.namespace,
        "type": "ML model" if is_ml_model else "feature table" if store in FEATURE_STORES else "",
        "materialized": dataset.materialized,
        "job": aggregate.job.name if dataset.written else "",
        "job tags": ", ".join(aggregate.facets.tags or ()) if dataset.written else "",
    }
    kind = Kind.VIEW if dataset.materialized in ("view", "ephemeral") else _KINDS.get(dataset.type or "")
    known = dataset.written or bool(columns or dataset.assertions or dataset.measures or dataset.symlinks)
    if known or tags or dataset.owners or dataset.description or is_ml_model:
        yield Declaration(
            name=name,
            kind=None if kind_of(name) else Kind.FILE if is_ml_model else kind,
            description=dataset.description or "",
            owners=dataset.owners or (aggregate.facets.owners if dataset.written else None) or (),
            tags=tuple(tags[""]),
            columns=tuple(columns.values()),
            complete=complete,
            holds="An ML model, trained on its inputs." if is_ml_model else "",
            properties=tuple((key, value) for key, value in properties.items() if value),
        )
