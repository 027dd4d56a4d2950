"""The plain files that any tool can write: BI queries, checks, loads and a schema export."""

from collections.abc import Iterable

from graph.core.facts import Unreadable
from ingest.readers.plain.delimited import find_header, read_delimited
from ingest.readers.plain.layouts import CHECKS, LOADS, QUERIES, SCHEMA
from ingest.readers.plain.queries import add_tiles
from ingest.readers.plain.records import holds_json_lines, may_hold_records, read_records
from ingest.readers.plain.schema_export import add_tables
from ingest.readers.plain.series import Export, repeats_among
from ingest.readers.plain.state import add_checks, add_loads
from ingest.readers.plain.table import Table
from ingest.readers.plain.workbook import read_workbook
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading

MAX_FAULTS_SHOWN = 50

_HEAD_BYTES = 64 * 2**10
_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}
_SUFFIXES = {".csv", ".tsv", ".tab", ".psv", ".txt", ".json", ".jsonl", ".ndjson", *_WORKBOOK_SUFFIXES}
_OTHER_READERS_SUFFIXES = {".sql", ".yaml", ".yml", ".gz"}
_EXCEL_LOCK_PREFIX = "~$"
_OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"
_ADDERS = {QUERIES: add_tiles, CHECKS: add_checks, LOADS: add_loads, SCHEMA: add_tables}


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    readings: dict[tuple[Root, str], Reading] = {}

    def reading_for(file: InputFile, format: str) -> Reading:
        files.claim(file)
        reading = readings.setdefault((file.root, format), Reading(format, file.root))
        reading.files += 1
        return reading

    exports: list[Export] = []
    for file in files:
        try:
            tables = _tables(file)
        except BadInput as error:
            reading_for(file, "plain file").unreadable(file, error)
            continue
        for table in tables:
            if table.header.layout in (QUERIES, SCHEMA):
                exports.append((file, table))
            else:
                _add(table, file.path, reading_for(file, table.header.layout.format), options)
    repeats = list(repeats_among(exports))
    later = {each.earlier: each.later for each in repeats}
    unclear = {file: each for each in repeats if not each.is_sure for file in (each.earlier, each.later)}
    for file, table in exports:
        reading = reading_for(file, table.header.layout.format)
        if pair := unclear.get(file):
            both = f"{pair.earlier.path} and {pair.later.path}"
            why = f"{both} repeat each other, and it is unclear which one counts; keep one"
            reading.unreadable(file, BadInput(why))
        elif file in later:
            reading.notes.append(f"Passed over {file.path}: {later[file].path} is a later copy of it.")
        else:
            reading.passed_over += [] if table.rows else [file.path]
            _add(table, file.path, reading, options)
    return list(readings.values())


def recognises(file: InputFile) -> bool:
    return may_hold_records(_head(file)) and bool(read_records(file))


def begins_with_records(file: InputFile) -> bool:
    return holds_json_lines(_head(file))


def _tables(file: InputFile) -> list[Table]:
    """Of a text file that is not ours, only the head is read."""
    if file.suffix not in _SUFFIXES and (not file.named or file.suffix in _OTHER_READERS_SUFFIXES):
        return []
    if file.name.startswith(_EXCEL_LOCK_PREFIX):
        return []
    try:
        with file.open() as stream:
            mark = stream.read(4)
    except BadInput:
        if file.named and file.suffix in _SUFFIXES:
            raise
        return []
    if mark == _OLD_EXCEL_MARK:
        raise BadInput("an old or password-protected Excel workbook; save it as plain xlsx or CSV")
    if mark == b"PK\x03\x04" and file.suffix in _SUFFIXES | {".xls"}:
        return read_workbook(file.read())
    head = _head(file)
    if may_hold_records(head):
        return read_records(file)
    if file.suffix == ".json" or not find_header(head):
        return []
    return read_delimited(file.text())


def _head(file: InputFile) -> str:
    """A zero byte is dropped here, so that a file of ours that holds one is recognised and reported."""
    return file.head(_HEAD_BYTES).replace("\0", "")


def _add(table: Table, path: str, reading: Reading, options: Options) -> None:
    layout = table.header.layout
    if table.header.fault:
        table.faults.append(BadInput(table.header.fault, table.line))
        if layout in (QUERIES, SCHEMA):
            reading.facts.append(Unreadable(file=path, line=table.line, reason=table.header.fault))
    else:
        _ADDERS[layout](table, path, reading, options)

    faults = sorted(table.faults, key=lambda fault: fault.line)
    sheet = f"sheet {table.sheet!r}: " if table.sheet else ""
    for fault in faults[:MAX_FAULTS_SHOWN]:
        reading.problem(path, fault.line, sheet + fault.message)
    if rest := faults[MAX_FAULTS_SHOWN:]:
        reading.problem(path, rest[0].line, f"{sheet}{len(rest):,} more faults from here on are not listed")
