"""The results that dbt, Great Expectations and Soda write, as checks and loads."""

from collections.abc import Iterable
from datetime import date, timedelta

from graph.core.words import counted, duration
from ingest.readers.results import dbt_freshness, dbt_runs, expectations, soda
from ingest.readers.results.report import Report
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading

_TOOLS = (dbt_runs, dbt_freshness, expectations, soda)
_INSTALLED_PACKAGES = {"dbt_packages", "dbt_modules"}


def recognises(file: InputFile) -> bool:
    document = file.json_or_none()
    return any(tool.recognises(document) for tool in _TOOLS)


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    readings: dict[tuple[Root, str, str], Reading] = {}
    days: dict[str, set[date]] = {}
    for file in files:
        if file.suffix != ".json" and not file.named:
            continue
        if not _INSTALLED_PACKAGES.isdisjoint(file.path.split("/")):
            continue
        document = file.json_or_none()
        tool = next((tool for tool in _TOOLS if tool.recognises(document)), None)
        if tool is None:
            continue
        files.claim(file)
        # Each of dbt's files may be of another target, so each is a reading of its own.
        apart = file.path if tool in (dbt_runs, dbt_freshness) else ""
        reading = readings.setdefault((file.root, tool.FORMAT, apart), Reading(tool.FORMAT, file.root))
        reading.files += 1
        try:
            tool.add(document, Report(file.path, reading, options, days.setdefault(tool.FORMAT, set())))
        except BadInput as error:
            reading.problem(file.path, error.line, error.message)
        file.release()
    for reading in readings.values():
        if chosen := days.pop(reading.format, None):
            reading.notes.append(_periods_note(reading.format, sorted(chosen), options.lag))
    return list(readings.values())


def _periods_note(format: str, days: list[date], lag: timedelta) -> str:
    which = f"{counted(len(days), 'day')} from {days[0]} to {days[-1]}" if len(days) > 1 else str(days[0])
    how = f"the day {duration(lag)} before the run" if lag else "the day of the run"
    return f"{format} name no period, so they are filed under {which}: {how} (see --lag)."
