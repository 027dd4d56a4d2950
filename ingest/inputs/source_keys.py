"""The key under which a reading is stored."""

from ingest.common.cleaning import cleaned
from ingest.readers.shared.reading import Reading


def source_of(reading: Reading, name: str) -> tuple[str, str]:
    """The source's key and label: by the user's name for it, else by content, else by where it lay."""
    if reading.stored_as:
        return reading.stored_as
    if name:
        return f"name:{name}", name
    if reading.source:
        return cleaned((reading.source, reading.label or reading.source))
    return cleaned((reading.root.key, reading.root.label))
