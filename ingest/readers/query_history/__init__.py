"""Snowflake's QUERY_HISTORY and BigQuery's JOBS, streamed and folded by shape."""

import re
from collections.abc import Iterable
from itertools import islice

from graph.core.words import counted
from ingest.readers.query_history.folding import MAX_CHARACTERS, MAX_QUERIES, Folder
from ingest.readers.query_history.records import records_in
from ingest.readers.query_history.runs import Clock, dialect_of, run_of, time_cell
from ingest.readers.shared.files import BadInput, FileSet, InputFile
from ingest.readers.shared.reading import Options, Reading

FORMAT = "query history"
MAX_PROBLEMS = 20

_ROWS_TO_TELL = 1000
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", "")
_TELLING_FIELD = re.compile(r"""query[ _]text|creation[ _]time|job[ _]id|user[ _]email|"query"\s*:""", re.I)
_FULL = (
    f"one ingest takes {MAX_QUERIES:,} distinct queries or {MAX_CHARACTERS // 2**20} MB of them, "
    "so new ones from here on were left out; send the rest as another ingest"
)


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    found = {file: dialect for file in files if (dialect := _dialect(file))}
    if not found:
        return []
    files.claim(*found)
    reading = Reading(FORMAT, next(iter(found)).root, files=len(found))
    folder = Folder()
    rows = sum(_fold(file, dialect, folder, reading, options) for file, dialect in found.items())
    reading.queries += folder.folded()
    reading.notes.append(
        f"Query history: {folder.runs:,} of {counted(rows, 'row')} read or wrote data, "
        f"in {counted(len(reading.queries), 'distinct statement')}."
    )
    return [reading]


def _dialect(file: InputFile) -> str:
    if not (file.inner_suffix in _SUFFIXES or file.named) or not _TELLING_FIELD.search(file.head()):
        return ""
    # BigQuery's JSON leaves out what is null, so the first job may have no query. A CSV may have no row.
    header = re.split(r'[,;\t|"\s]+', file.head().lower().partition("\n")[0])
    try:
        first = (dialect_of(each.fields) for each in islice(records_in(file, dialect_of), _ROWS_TO_TELL))
        return next(filter(None, first), "") or ("" if "{" in "".join(header) else dialect_of(header))
    except BadInput:
        return ""


def _fold(file: InputFile, dialect: str, folder: Folder, reading: Reading, options: Options) -> int:
    """Returns the number of rows. Those before a fault that ends the file still count."""
    clock = Clock(
        options.time_zone, lambda: (time_cell(each.fields) for each in records_in(file, dialect_of))
    )
    rows = faults = 0
    full = False
    try:
        for line, fields, fault in records_in(file, dialect_of):
            rows += 1
            try:
                if fault:
                    raise BadInput(fault)
                run = run_of(fields)
                if run and not folder.add(run, dialect, clock.moment(time_cell(fields))) and not full:
                    full = True
                    reading.problem(file.path, line, _FULL)
            except BadInput as error:
                faults += 1
                if faults <= MAX_PROBLEMS:
                    reading.problem(file.path, line, error.message)
    except BadInput as error:
        reading.problem(file.path, error.line, f"{error.message} (read up to row {rows:,})")
    if faults > MAX_PROBLEMS:
        reading.problem(
            file.path, 1, f"{faults:,} rows could not be read; the first {MAX_PROBLEMS} are listed"
        )
    return rows
