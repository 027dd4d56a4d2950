"""A frame of any library."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

from ingest.readers.dataframes.columns import Column
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import ADOPTERS, Presence, Turn, Unknown, Value, is_plain, words
from ingest.readers.dataframes.sql.expressions import (
    Expr,
    Ref,
    aliased,
    expr_of,
    listed,
    not_understood,
    ref,
    sql,
)
from ingest.readers.dataframes.sql.relations import Relation, detached, opaque


class Frame(Value):
    holds_data = is_frame = True
    libraries: tuple[str, ...] = ()
    """The modules whose frames it stands for."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        active().fresh(vars(self))

    def having(self, relation: Relation, **changes: Any) -> Self:
        made = copy(self)
        active().fresh(vars(made)).update(relation=relation, **changes)
        return made

    def become(self, other: Frame) -> None:
        """Changes it in place."""
        active().touch(vars(self))
        vars(self).update(vars(other))

    def snapshot(self) -> Self:
        return self.having(self.relation)

    def merged(self, condition: Any, other: Any) -> Any:
        if isinstance(other, Unknown) and other.sources:
            other = self.having(relation_of(other))
        if not isinstance(other, Frame):
            return NotImplemented
        is_same = self.relation is other.relation
        return self.having(self.relation if is_same else self.relation.merged(condition, other.relation))

    @property
    def expr(self) -> Expr:
        """All of it, as an input of something that is not understood."""
        columns = [*map(ref, self.relation.columns), *[sql("*")] * self.relation.open]
        return self.relation.bound(sql("ROW({0})", listed(columns)))

    def not_understood(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        made = Unknown(name, self, args, kwargs)
        made.keep_columns_as_code()
        return made

    def stored(self) -> Relation:
        """What a write of it holds."""
        return self.relation

    def names(self) -> Any:
        """Of its columns."""
        return (
            ColumnNames(self.snapshot())
            if self.relation.open
            else active().fresh(list(self.relation.columns))
        )


class ColumnNames(Value):
    """Those of a frame whose columns are not all known."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        if op == "In" and reflected and isinstance(other, str) and is_plain(other):
            return other in self.frame.relation.columns or Presence(other)
        raise NotUnderstood

    def truth(self) -> bool:
        return True

    def contents(self) -> Any:
        return ()


class ColumnName(Turn):
    """Each name in turn, in a loop over `ColumnNames`."""


class Scalar(Column):
    """One value that is computed from a frame."""

    def __init__(self, relation: Relation, aggregate: Expr, counts_rows: bool = False) -> None:
        super().__init__(relation.scalar(aggregate), "value")
        self.source: tuple[Relation, Expr] | None = (relation, aggregate)
        self.counts_rows = counts_rows

    def like(self, expr: Expr, **changes: Any) -> Any:
        return super().like(expr, source=None, counts_rows=False, **changes)

    @property
    def is_scalar(self) -> bool:
        return True

    def truth(self) -> bool | None:
        return self.counts_rows or None

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        # A frame with no rows has no lineage, so a guard against one is taken as passed.
        if self.counts_rows and other == 0 and not reflected and op in ("Eq", "NotEq", "Gt", "LtE"):
            return op in ("NotEq", "Gt")
        if isinstance(other, Value) and other.holds_data and not isinstance(other, Scalar):
            raise NotUnderstood
        return super().operate(op, other, reflected)


def row_count(frame: Frame) -> Scalar:
    return Scalar(frame.relation, sql("COUNT(*){agg}"), counts_rows=True)


def renamed(relation: Relation, mapper: Any, but: Sequence[str] = ()) -> Relation:
    """By a dict, or by a function of each name."""
    if isinstance(mapper, dict):
        return relation.rename(mapper)
    if isinstance(mapper, ColumnNames):
        return relation
    if not relation.open:
        return relation.rename({name: call(mapper, name) for name in relation.columns if name not in but})
    name = ColumnName("a loop over columns")
    return (
        relation if call(mapper, name) is name else relation.with_unknown_columns(Unknown("rename", mapper))
    )


_NOT_SHAPING = words(
    "cache chunksize columns compression compression_level credentials encoding engine engine_options"
    " excel_writer filepath_or_buffer index_col io location low_memory memory_map method mkdir names nrows"
    " parallel path path_or_buf progress_bar_type project_id rechunk row_group_size statistics"
    " storage_options use_bqstorage_api use_pyarrow usecols"
)
"""Options that change no value, or that are followed in another way."""


def with_options(source: Relation, options: dict[str, Any]) -> Relation:
    """Those options of a read or a write that may change its rows or values."""
    given = [(name, options[name]) for name in sorted(options) if name not in _NOT_SHAPING]
    return source.filter(sql("py_options({0})", given)) if given else source


def constants(columns: dict[str, Any]) -> Relation:
    """A frame that is typed into the code, or made of single values."""
    cells = {
        name: each[0] if isinstance(each, list) and len(each) == 1 else each for name, each in columns.items()
    }
    sources = [each.source for each in cells.values() if isinstance(each, Scalar) and each.source]
    if sources and len(sources) == len(cells) and all(each[0] is sources[0][0] for each in sources):
        return sources[0][0].group({}, {name: each[1] for name, each in zip(cells, sources, strict=True)})
    items = (
        aliased(sql("UNNEST({0})" if isinstance(each, list) else "{0}", each), name)
        for name, each in columns.items()
    )
    # There is no frame at hand, so an expression that names a column is only code.
    body = detached(listed(items)).mapped(
        lambda part: expr_of(part.name) if isinstance(part, Ref) and part.side == "t" else part
    )
    return Relation(sql("SELECT {0}", body if columns else sql("NULL")), tuple(columns), open=False)


def by_column(data: Any, names: Any = None) -> dict[str, Any]:
    """From a dict of columns, a list of dicts, or a list of rows and their names."""
    if isinstance(data, dict):
        return data
    if not data:
        return dict.fromkeys(names or ())
    rows = [row if isinstance(row, dict) else dict(zip(names, row, strict=True)) for row in data]
    return {
        name: [row.get(name) for row in rows] for name in dict.fromkeys(key for row in rows for key in row)
    }


def relation_of(value: Any) -> Relation:
    """Of a frame, or of whatever is used as one."""
    if isinstance(value, Frame):
        return value.relation
    made = value if isinstance(value, Unknown) else Unknown("a value", value)
    found = (each.relation if isinstance(each, Frame) else _alone(each) for each in made.sources)
    return opaque(not_understood(made.label), *dict.fromkeys(filter(None, found)), digest=made.digest)


def _alone(column: Any) -> Relation | None:
    if hasattr(column, "relation"):
        return column.relation.select({"value": column.expr})
    return Relation(sql("SELECT {0} AS value", column)) if getattr(column, "is_scalar", False) else None


def _as_frame(made: Unknown, name: str) -> Value | None:
    """What is made from a frame, and is then asked for what only frames have, is one."""
    for each in made.sources:
        is_frames = isinstance(each, Frame) and (each.handler(name) or each.handler(name, "getters"))
        if is_frames and name not in _NOT_ONLY_FRAMES:
            return type(each)(relation_of(made))  # type: ignore[call-arg]
    return None


_NOT_ONLY_FRAMES = frozenset(
    words(
        "transform round mean sum min max astype clip copy values shape get pop apply map item tolist"
        " to_numpy abs first collect count"
    )
)
ADOPTERS.append(_as_frame)

Scalar.methods |= dict.fromkeys(words("item tolist builtins.float builtins.int"), lambda own: own)
Scalar.methods["builtins.round"] = lambda own, digits=0: own.like(sql("ROUND({0}, {1})", own, digits))
Frame.methods["builtins.len"] = row_count
# The graph's names ignore case, so a change of case is no change.
_SAME_NAME = dict.fromkeys(["lower", "upper", "strip", "builtins.str"], lambda own: own)
ColumnName.methods |= _SAME_NAME
ColumnNames.methods |= _SAME_NAME | dict.fromkeys(
    ["tolist", "to_list", "names", "builtins.list", "builtins.set"], lambda own: own
)
ColumnNames.methods["builtins.next"] = lambda _: ColumnName("a loop over columns")
ColumnNames.getters["str"] = lambda own: own


@Frame.method("pipe")
def _pipe(own: Frame, action: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(action, own, *args, **kwargs)


@Frame.method("builtins.isinstance")
def _is_instance(own: Frame, classes: list[str]) -> bool:
    if not own.libraries:
        raise NotUnderstood
    return any(name.startswith(own.libraries) and name.endswith("Frame") for name in classes)
