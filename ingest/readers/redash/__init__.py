"""Redash's dashboards and queries, from its API's JSON."""

from collections.abc import Iterable

from ingest.readers.redash.exports import find_export
from ingest.readers.redash.tiles import TOOL, Tiles
from ingest.readers.shared.files import FileSet, InputFile
from ingest.readers.shared.loose_json import trimmed
from ingest.readers.shared.reading import Options, Reading


def recognises(file: InputFile) -> bool:
    export = find_export(FileSet([file]))
    return bool(export.dashboards or export.listed)


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    export = find_export(files)
    if not export.dashboards and not export.listed:
        return []
    files.claim(*export.files)
    tiles = Tiles(export, options)
    readings = []
    for kind, items, facts_of in (
        ("dashboard", export.dashboards, tiles.of_dashboard),
        ("query", export.listed, tiles.of_query),
    ):
        for id, item in items.items():
            label = f"{TOOL}: {trimmed(item.data.get('name')) or id}"
            reading = Reading(TOOL, item.file.root, f"redash:{kind}:{id}", label, files=1)
            if item.data.get("is_archived"):
                reading.notes.append(f"Passed over Redash's archived {kind} {id}.")
            else:
                reading.facts += facts_of(item)
            readings.append(reading)
    readings[0].notes += tiles.queries.notes
    return readings
