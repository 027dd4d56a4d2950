"""A resolution as `direct` and `indirect`, the shape that `walkback sql` prints."""

from collections.abc import Iterable

from msgspec.structs import replace

from graph.core.names import Kind, kind_of
from graph.core.sql_types import ANY, ROWS, Action, Input, Resolution, Role


def direct_and_indirect(
    resolution: Resolution, with_files: bool = False
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Each written column's source columns, and for each written table those that decide its rows."""
    direct: dict[str, list[str]] = {}
    indirect: dict[str, list[str]] = {}
    for write in resolution.writes:
        if write.action is Action.DEFINE or (kind_of(write.table) is Kind.FILE and not with_files):
            continue
        # What picks a scalar subquery's rows is stored with the column that it decides.
        picking = [
            replace(each, implied=False) for column in write.columns for each in column.inputs if each.implied
        ]
        indirect[write.table] = _columns([*write.rows, *picking], resolution)
        for column in write.columns:
            # A column that is only declared has neither inputs nor a place in a query.
            if column.inputs or column.lines:
                direct[f"{write.table}.{column.name}"] = _columns(column.inputs, resolution)
    return direct, indirect


def _columns(inputs: Iterable[Input], resolution: Resolution) -> list[str]:
    stated = (each for each in inputs if not each.implied and each.role is not Role.UNKNOWN)
    columns = (each for each in stated if each.column != ROWS)
    return sorted({f"{table}.{each.column}" for each in columns for table in _tables(each, resolution)})


def _tables(read: Input, resolution: Resolution) -> list[str]:
    """A wildcard stands for those of its shards that have the column."""
    covered = ((name, columns) for wildcard, name, columns in resolution.shards if wildcard == read.table)
    return [name for name, columns in covered if read.column in columns or ANY in columns] or [read.table]
