"""The steps that filter, group, merge or append rows, and the choice of a step by its function's name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ingest.readers.power_bi import sql
from ingest.readers.power_bi.power_query import columns
from ingest.readers.power_bi.power_query.columns import Lookup, Maker, looked_up, names_in, pairs_in
from ingest.readers.power_bi.power_query.scalars import apply
from ingest.readers.power_bi.power_query.values import (
    NESTED,
    Aliases,
    Builtin,
    Frame,
    Function,
    Row,
    Rows,
    Scalar,
    Unknown,
    as_frame,
    as_sql,
    made,
    query_of,
    subquery,
)

_UNCHANGING = {"Buffer", "Sort", "ReorderColumns", "AddKey", "ReplaceErrorValues", "StopFolding"}
_DROPPING_ROWS = {
    *("FirstN", "LastN", "Skip", "Range", "RemoveFirstN", "RemoveLastN", "RemoveRows", "AlternateRows"),
    *("RemoveRowsWithErrors", "SelectRowsWithErrors"),
}
_MAKING = {"#table", "Table.FromRows", "Table.FromList", "Table.FromRecords", "Table.FromColumns"}
_JOINS = {"Inner": "", "LeftOuter": "LEFT", "RightOuter": "RIGHT", "FullOuter": "FULL"}
_JOINS |= {"LeftAnti": "LEFT", "RightAnti": "RIGHT"}


def step(name: str, arguments: list[Any]) -> Any:
    first, *rest = arguments or [None]
    verb = name.removeprefix("Table.")
    if isinstance(first, Unknown):
        return first
    if name in _MAKING:
        return _entered(name, arguments)
    if isinstance(first, Row) and first.is_group and verb == "RowCount":
        return Scalar("COUNT(*)")
    if verb == "Combine" and isinstance(first, list) and first:
        return append([as_frame(each) for each in first])
    if not isinstance(first, Frame):
        return Unknown(f"Power Query's {name} works on a list of files or tables, or on a document")
    if verb == "ColumnNames":
        return (
            list(first.names) if first.complete else Unknown("Power Query lists columns that it never names")
        )
    if verb in _UNCHANGING or (verb == "PromoteHeaders" and first.is_file and not first.complete):
        return first
    if verb in _DROPPING_ROWS:
        return _where(first, partial(_unread_test, name, rest))
    try:
        return (columns.STEPS | _STEPS)[name](first, *rest)
    except (LookupError, TypeError, ValueError):
        why = f"Power Query's {name} is not read" + (
            " in this form" if name in columns.STEPS | _STEPS else ""
        )
        return looked_up(first, lambda inner, column: sql.unknown(why), names=(), complete=False)


def append(frames: list[Frame]) -> Frame:
    def branch(frame: Frame, wanted: dict[str, str], fresh: Aliases) -> str:
        rows = frame.open(fresh)
        return rows.select(
            {key: "NULL" if frame.lacks(name) else rows.column(name) for key, name in wanted.items()}
        )

    def query(fresh: Aliases, wanted: dict[str, str]) -> str:
        return sql.bounded(" UNION ALL ".join(branch(each, wanted, fresh) for each in frames))

    return _combined(lambda fresh: subquery(partial(query, fresh), fresh), frames)


def either(frames: list[Frame]) -> Frame:
    """One of several tables, chosen when the data is loaded."""
    return append([_where(each, partial(_unread_test, "if", [])) for each in frames])


def _combined(read: Callable[[Aliases], Rows], frames: list[Frame]) -> Frame:
    names = tuple(dict.fromkeys(name for each in frames for name in each.names))
    dialect = next((each.dialect for each in frames if each.dialect), "")
    return Frame(read, names, all(each.complete for each in frames), dialect)


def _entered(function: str, arguments: list[Any]) -> Frame:
    """Typed-in rows are left out of the SQL. Rows generated from another table keep its columns."""
    inputs = [text for text in map(as_sql, arguments[:2]) if "(SELECT " in text or sql.first_unknown(text)]
    return made(lambda name: sql.opaque("m", function, inputs) if inputs else sql.entered(name))


def _where(frame: Frame, test: Maker) -> Frame:
    def read(fresh: Aliases) -> Rows:
        rows = frame.open(fresh)
        return rows._replace(conditions=(*rows.conditions, test(rows.column)))

    return replace(frame, open=read)


def _unread_test(function: str, arguments: list[Any], inner: Lookup) -> str:
    texts = []
    for each in arguments:
        if isinstance(each, list):
            texts += [inner(name) for name in each if isinstance(name, str)]
        else:
            texts.append(as_sql(each.call(Row(inner)) if isinstance(each, Function) else each))
    return sql.opaque("m", function, texts)


def _select_rows(frame: Frame, test: Any) -> Frame:
    return _where(frame, lambda inner: as_sql(apply(test, Row(inner))))


def _distinct(frame: Frame, keys: Any = None) -> Frame:
    if keys is None and frame.complete:
        return _group(frame, list(frame.names), [])
    if keys is None:
        return _where(frame, partial(_unread_test, "Table.Distinct", []))
    names = names_in(keys)

    def query(fresh: Aliases, wanted: dict[str, str]) -> str:
        rows = frame.open(fresh)
        partition = ", ".join(map(rows.column, names))
        selected = rows.select({label: rows.column(name) for label, name in wanted.items()})
        return f"{selected} QUALIFY ROW_NUMBER() OVER (PARTITION BY {partition}) = 1"

    return replace(frame, open=lambda fresh: subquery(partial(query, fresh), fresh))


def _group(frame: Frame, keys: Any, aggregates: Any, *_: Any) -> Frame:
    names = names_in(keys)
    functions = {each[0]: each[1] for each in pairs_in(aggregates)}

    def value(name: str, inner: Lookup) -> str:
        own, nested, field = name.partition(NESTED)
        if name in names:
            return inner(name)
        if own not in functions:
            return sql.unknown(f"Power Query's grouping has no column {own}")
        result = apply(functions[own], Row(inner, is_group=True))
        if nested and isinstance(result, Row):
            return sql.opaque("m", "grouped_rows", [f"MAX({inner(field)})"])
        return as_sql(result)

    def query(fresh: Aliases, wanted: dict[str, str]) -> str:
        rows = frame.open(fresh)
        values = {label: value(name, rows.column) for label, name in wanted.items()}
        return rows.select(values, list(map(rows.column, names)))

    def read(fresh: Aliases) -> Rows:
        return subquery(partial(query, fresh), fresh)

    return Frame(read, (*names, *functions), True, frame.dialect)


def _joined(
    left: Frame,
    right: Frame,
    keys: tuple[Any, Any],
    kind: Any,
    column: Callable[[Lookup, Lookup, str], str],
) -> Frame:
    pairs = list(zip(*map(names_in, keys), strict=True))
    how = kind.name.removeprefix("JoinKind.") if isinstance(kind, Builtin) else ""
    keyword = _JOINS[how]

    def read(fresh: Aliases) -> Rows:
        ours, theirs = (subquery(partial(query_of, each, fresh=fresh), fresh) for each in (left, right))
        on = " AND ".join(f"{ours.column(one)} = {theirs.column(other)}" for one, other in pairs)
        unmatched = {"LeftAnti": theirs.column(pairs[0][1]), "RightAnti": ours.column(pairs[0][0])}
        return Rows(
            partial(column, ours.column, theirs.column),
            lambda: f"{ours.source()} {keyword} JOIN {theirs.source()} ON {on}",
            (f"{unmatched[how]} IS NULL",) if how in unmatched else (),
        )

    return _combined(read, [left, right])


def _merge(
    left: Frame, keys: Any, right: Any, right_keys: Any, name: Any, kind: Any = None, *_: Any
) -> Frame:
    def column(ours: Lookup, theirs: Lookup, wanted: str) -> str:
        own, _, field = wanted.partition(NESTED)
        if own != name:
            return ours(wanted)
        return theirs(field) if field else sql.unknown(f"Power Query uses the merged table {name} as a whole")

    joined = _joined(left, as_frame(right), (keys, right_keys), kind or Builtin("JoinKind.LeftOuter"), column)
    return replace(joined, names=(*left.names, name), complete=left.complete)


def _join(left: Frame, keys: Any, other: Any, right_keys: Any, kind: Any = None, *_: Any) -> Frame:
    right = as_frame(other)

    def column(ours: Lookup, theirs: Lookup, name: str) -> str:
        if name in (*left.names, *names_in(keys)) or right.lacks(name):
            return ours(name)
        if name in (*right.names, *names_in(right_keys)) or left.lacks(name):
            return theirs(name)
        return sql.unknown(f"either side of Power Query's join may hold the column {name}")

    return _joined(left, right, (keys, right_keys), kind or Builtin("JoinKind.Inner"), column)


_STEPS: dict[str, Callable[..., Frame]] = {
    "Table.Distinct": _distinct,
    "Table.Group": _group,
    "Table.Join": _join,
    "Table.NestedJoin": _merge,
    "Table.SelectRows": _select_rows,
}
