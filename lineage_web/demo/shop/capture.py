"""The change-capture connectors: production rows become a file of change events for each day."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path

import msgspec

from lineage_web.demo.shop.shop import Row

_OUTAGE_HOURS = range(9, 17)


def connector_of(table: str) -> str:
    return f"connector:{table.replace('_', '-')}-cdc"


def files_of(table: str) -> str:
    return f"raw/{table}/*.json"


def write_changes(folder: Path, tables: Mapping[str, list[Row]], first_day: date, outage_day: date) -> None:
    """Changes from before the first day go into that day's file, as an initial load does."""
    for table, rows in tables.items():
        changes = sorted(
            (each for row in rows for each in _changes(row)), key=lambda each: each["_changed_at"]
        )
        by_day: dict[date, list[Row]] = defaultdict(list)
        for position, change in enumerate(changes, 1):
            moment = change["_changed_at"]
            lost = table == "orders" and moment.date() == outage_day and moment.hour in _OUTAGE_HOURS
            if not lost:
                by_day[max(moment.date(), first_day)].append({"_lsn": position, **change})
        for day, events in by_day.items():
            path = folder / files_of(table).replace("*", day.isoformat())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.Encoder().encode_lines(events))


def _changes(row: Row) -> Iterator[Row]:
    """Only orders are ever updated: once, when their payment is settled."""
    inserted = {"_op": "insert", "_changed_at": row["created_at"], **row}
    if "updated_at" in row:
        yield {**inserted, "status": "placed", "updated_at": row["created_at"]}
        yield {**inserted, "_op": "update", "_changed_at": row["updated_at"]}
    else:
        yield inserted
