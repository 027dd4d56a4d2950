"""Hands files to the readers. To add a format, add its reader here."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from ingest.inputs.large_json import is_large_json, recognise
from ingest.readers import (
    atlas,
    dbt,
    grafana,
    kafka_connect,
    lightdash,
    lineage_yaml,
    looker,
    metabase,
    openlineage,
    plain,
    power_bi,
    python_files,
    query_history,
    redash,
    results,
    sql_files,
    superset,
    tableau,
)
from ingest.readers.shared.files import BadInput, FileSet, InputFile
from ingest.readers.shared.reading import Options, Reader, Reading


def _unrelated_json(files: FileSet, options: Options) -> Iterable[Reading]:
    """Claims large JSON in no known format before the readers that would parse it whole."""
    faults = {}
    for file in filter(is_large_json, files):
        known, fault = recognise(file)
        if not known:
            faults[file] = fault if file.suffix == ".json" else None
    files.claim(*faults)
    return _leftovers(faults)


# In order of claim: a dbt project's .sql files are not plain SQL, and its results are not its definition.
READERS: tuple[Reader, ...] = (
    atlas.read,
    query_history.read,
    openlineage.read,
    _unrelated_json,
    results.read,
    superset.read,
    power_bi.read,
    tableau.read,
    looker.read,
    lightdash.read,
    dbt.read,
    python_files.read,
    metabase.read,
    grafana.read,
    redash.read,
    kafka_connect.read,
    lineage_yaml.read,
    plain.read,
    sql_files.read,
)
UNRECOGNISED = "unrecognised files"
KNOWN_FORMATS = (
    "SQL, dbt, Python, a BI tool's export, query history, OpenLineage, Apache Atlas, Kafka Connect, "
    "Great Expectations, Soda, lineage.yaml, or a BI queries, checks, loads or schema file"
)
_BLANK_BYTES = 16

logger = logging.getLogger(__name__)


def read_all(files: Sequence[InputFile], options: Options) -> list[Reading]:
    unclaimed = FileSet(files)
    readings: list[Reading] = []
    for reader in READERS:
        offered = list(unclaimed)
        try:
            readings += list(reader(unclaimed, options))
        except Exception as error:
            # A fault in one reader must not sink what the others can read.
            logger.debug("%s failed", reader.__module__, exc_info=True)
            left = set(unclaimed)
            readings += [_failed(file, reader, error) for file in offered if file not in left or file.named]
    readings += _leftovers({file: _json_fault(file) for file in unclaimed})
    said = {(reading.root, fact.file) for reading in readings for fact in reading.facts}
    for file in files:
        if file.size < _BLANK_BYTES and (file.root, file.path) not in said and not file.head().strip():
            readings.append(Reading(UNRECOGNISED, file.root, passed_over=[file.path]))
        file.release()
    return readings


def _failed(file: InputFile, reader: Reader, error: Exception) -> Reading:
    reading = Reading(UNRECOGNISED, file.root)
    reading.unreadable(file, BadInput(f"{reader.__module__} failed on it ({type(error).__name__}: {error})"))
    return reading


def _json_fault(file: InputFile) -> BadInput | None:
    try:
        if file.suffix == ".json":
            file.json()
    except BadInput as error:
        return error
    return None


def _leftovers(faults: dict[InputFile, BadInput | None]) -> list[Reading]:
    files = list(faults)
    readings = {file.root: Reading(UNRECOGNISED, file.root) for file in files}
    passed_over: Counter[str] = Counter()
    for file, fault in faults.items():
        if fault:
            readings[file.root].unreadable(file, fault)
            continue
        readings[file.root].passed_over.append(file.path)
        if file.named:
            why = f"not a format that Walkback reads ({KNOWN_FORMATS})" if file.size else "the file is empty"
            readings[file.root].problem(file.path, 1, why)
        else:
            passed_over[file.suffix or "no suffix"] += 1
    if passed_over:
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in passed_over.most_common(6))
        more = ", and more" if len(passed_over) > 6 else ""
        readings[files[0].root].notes.append(f"Passed over files in no known format: {kinds}{more}.")
    return list(readings.values())
