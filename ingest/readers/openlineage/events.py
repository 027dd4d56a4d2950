"""One event, from JSON to what is kept of it. A facet of an unexpected shape is read as far as it goes."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.facts import DeclaredColumn
from graph.core.periods import BadPeriod, day_period, parse_time
from graph.sql import dialect_named
from ingest.readers.openlineage.lineage import column_named, feeds
from ingest.readers.openlineage.names import name_in, platform
from ingest.readers.openlineage.quality import assertions, measures
from ingest.readers.shared.events import Dataset, Event, Facets, JobType, Name, Parent, Query, Type
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.loose_json import mapping, number, records, text, texts
from ingest.readers.shared.reading import Options

T = TypeVar("T")

MAX_DATASETS = 2000
MAX_TEXT = 8000
MAX_RUN_ID = 200
_SECRET_KEY = re.compile(r"passw|pwd|secret|token|credential|(api|access|private|account).?key", re.I)


def read_event(raw: Any, options: Options) -> Event:
    if not isinstance(raw, dict):
        raise BadInput("an event must be a JSON object")
    at = _time(raw.get("eventTime"), options)
    if at is None:
        raise BadInput("eventTime is missing, or is not an ISO time")
    if raw.get("job") is None and raw.get("run") is None:
        if raw.get("dataset") is None:
            raise BadInput("an event needs a job or a dataset")
        dataset = _dataset(raw["dataset"], written=True)
        lag = Facets(lag_seconds=options.lag.total_seconds())
        return Event(at, Name(dataset.name.namespace, ""), alone=True, facets=lag, datasets=(dataset,))

    job = name_in(raw.get("job"), "the job")
    of_job = mapping(raw["job"].get("facets"))
    facets = _facets(of_job, mapping(mapping(raw.get("run")).get("facets")), options)
    datasets = _datasets(raw, of_job)
    if raw.get("run") is None:
        return Event(at, job, alone=True, facets=facets, datasets=datasets)
    run_id = text(mapping(raw["run"]).get("runId")).strip().lower()
    if not 0 < len(run_id) <= MAX_RUN_ID:
        raise BadInput(f"run.runId is missing, or has over {MAX_RUN_ID} characters")
    kind = text(raw.get("eventType")).strip().upper() or "OTHER"
    if kind not in Type.__members__:
        raise BadInput(f"eventType must be one of {', '.join(Type)}")
    pattern = mapping(mapping(of_job.get("jobType")).get("emissionPattern"))
    window = kind == Type.RUNNING and pattern.get("eventContentMode") == "COMPLETE_SNAPSHOT"
    return Event(at, job, run_id, Type.COMPLETE if window else Type(kind), window, facets, datasets)


def _time(value: Any, options: Options) -> datetime | None:
    try:
        return parse_time(text(value).upper(), options.time_zone)
    except (BadPeriod, OverflowError):
        return None


def _facet(facets: dict[str, Any], name: str, read: Callable[[dict[str, Any]], T]) -> T | None:
    facet = facets.get(name)
    return read({} if facet.get("_deleted") is True else facet) if isinstance(facet, dict) else None


def _facets(job: dict[str, Any], run: dict[str, Any], options: Options) -> Facets:
    return Facets(
        job_type=_facet(job, "jobType", _job_type),
        query=_facet(job, "sql", _query),
        version=_facet(job, "sourceCodeLocation", lambda f: text(f.get("version") or f.get("tag"))[:200]),
        source_digest=_facet(job, "sourceCode", _source_digest),
        description=_facet(job, "documentation", _description),
        owners=_facet(job, "ownership", _owners),
        tags=_facet(job, "tags", lambda facet: tuple(tag for tag, _ in _tags(facet))),
        nominal=_facet(run, "nominalTime", lambda facet: _nominal(facet, options)),
        parent=_facet(run, "parent", _parent) or _facet(run, "parentRun", _parent),
        error=_facet(run, "errorMessage", lambda facet: text(facet.get("message"))[:MAX_TEXT]),
        url=_facet(run, "airflow", _log_url) or None,
        tests=_facet(run, "test", assertions),
        lag_seconds=options.lag.total_seconds(),
    )


def _job_type(facet: dict[str, Any]) -> JobType:
    integration, kind, processing = (
        text(facet.get(key)).upper()[:40] for key in ("integration", "jobType", "processingType")
    )
    return JobType(integration, kind, processing in ("STREAMING", "SERVICE"))


def _query(facet: dict[str, Any]) -> Query:
    return Query(text(facet.get("query")), dialect_named(text(facet.get("dialect"))) or "")


def _source_digest(facet: dict[str, Any]) -> str:
    words = text(facet.get("sourceCode") or facet.get("source")).split()
    return digest(words)[:12] if words else ""


def _description(facet: dict[str, Any]) -> str:
    return text(facet.get("description"))[:MAX_TEXT]


def _owners(facet: dict[str, Any]) -> tuple[str, ...]:
    names = texts([each.get("name") for each in records(facet.get("owners"))])
    # Airflow masks any word that equals one of its secrets.
    return tuple(sorted(name[:200] for name in names if name.strip("* ")))


def _tags(facet: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    found = set()
    for each in records(facet.get("tags")):
        key, value = (text(each.get(part)).strip().lower()[:200] for part in ("key", "value"))
        if key and value not in ("false", "no"):
            bare = value in ("", "true", "yes", key) or _SECRET_KEY.search(key)
            found.add((key if bare else f"{key}:{value}", column_named(each.get("field"))))
    return tuple(sorted(found))


def _nominal(facet: dict[str, Any], options: Options) -> tuple[datetime, ...]:
    start, end = (_time(facet.get(key), options) for key in ("nominalStartTime", "nominalEndTime"))
    if start is None:
        return ()
    if end and end > start:
        return start, end
    local = start.astimezone(options.time_zone)
    # Airflow 3's cron schedules give the time of the run as both ends, which is not the day of its data.
    day = day_period((local - options.lag if end == start else local).date(), options.time_zone)
    return day.start, day.end


def _parent(facet: dict[str, Any]) -> Parent:
    run_id = text(mapping(facet.get("run")).get("runId")).strip().lower()[:MAX_RUN_ID]
    return Parent(run_id, text(mapping(facet.get("job")).get("name"))[:MAX_TEXT])


def _log_url(facet: dict[str, Any]) -> str:
    url = text(mapping(facet.get("taskInstance")).get("log_url"))[:MAX_TEXT]
    return re.sub(r"(?<=://)[^/]*@", "", url) if url.lower().startswith(("http://", "https://")) else ""


def _datasets(raw: dict[str, Any], of_job: dict[str, Any]) -> tuple[Dataset, ...]:
    found: list[Dataset] = []
    for side in ("inputs", "outputs"):
        listed = raw.get(side) or []
        if not isinstance(listed, list) or len(listed) > MAX_DATASETS:
            raise BadInput(f"{side} must be a list of at most {MAX_DATASETS:,} datasets")
        found += [_dataset(each, written=side == "outputs") for each in listed]
    entries = _facet(of_job, "lineage", lambda facet: records(facet.get("entries"))) or []
    found += [
        Dataset(name_in(entry, "a lineage entry"), written=True, lineage=feeds(entry))
        for entry in entries[:MAX_DATASETS]
        if entry.get("name") and entry.get("type") != "JOB"
    ]
    return tuple(found)


def _spellings(columns: list[Any]) -> tuple[str, ...] | None:
    return tuple(name for name in texts(columns) if name != name.lower() == column_named(name)) or None


def _dataset(raw: Any, written: bool) -> Dataset:
    name = name_in(raw, "a dataset")
    # Producers disagree on which of the three holds a facet.
    facets = mapping(raw.get("facets")) | mapping(raw.get("inputFacets")) | mapping(raw.get("outputFacets"))
    made = mapping(mapping(facets.get("columnLineage")).get("fields"))
    listed = [each.get("name") for each in records(mapping(facets.get("schema")).get("fields"))]
    read = [each.get("field") for entry in records(made) for each in records(entry.get("inputFields"))]
    dataset = Dataset(
        name,
        written,
        spelled_columns=_spellings([*made, *listed]),
        spelled_inputs=_spellings(read),
        columns=_facet(facets, "schema", _columns),
        symlinks=_facet(facets, "symlinks", _symlinks),
        assertions=_facet(facets, "dataQualityAssertions", assertions),
        measures=_facet(facets, "dataQualityMetrics", measures),
        type=_facet(facets, "datasetType", lambda facet: text(facet.get("datasetType")).upper()[:40]),
        materialized=_facet(
            facets, "dbt_model", lambda f: text(mapping(f.get("config")).get("materialized"))
        ),
        description=_facet(facets, "documentation", _description),
        owners=_facet(facets, "ownership", _owners),
        tags=_facet(facets, "tags", _tags),
        lifecycle=_facet(
            facets, "lifecycleStateChange", lambda f: text(f.get("lifecycleStateChange")).upper()
        ),
    )
    if not written:
        return dataset
    rows = number(mapping(facets.get("outputStatistics")).get("rowCount"))
    return replace(
        dataset,
        column_lineage=_facet(facets, "columnLineage", feeds),
        lineage=_facet(facets, "lineage", feeds),
        rows=None if rows is None or rows < 0 else int(rows),
    )


def _columns(facet: dict[str, Any]) -> tuple[DeclaredColumn, ...]:
    """A struct is one column, as it is in SQL lineage."""
    columns = {
        name: DeclaredColumn(name, text(each.get("type"))[:200], description=_description(each))
        for each in records(facet.get("fields"))
        if (name := column_named(each.get("name")))
    }
    return tuple(columns.values())


def _symlinks(facet: dict[str, Any]) -> tuple[Name, ...]:
    links = [each for each in records(facet.get("identifiers")) if each.get("name")]
    names = set()
    for link in links:
        name = name_in(link, "a symlink")
        # A table's link often repeats the namespace of the path or topic that it stands for.
        is_table = text(link.get("type")).upper() == "TABLE" and platform(name.namespace) != "glue"
        names.add(Name("", name.name) if is_table else name)
    return tuple(sorted(names))
