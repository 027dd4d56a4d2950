"""Merges, joins and concatenation."""

from collections.abc import Sequence
from typing import Any

from ingest.readers.dataframes.pandas.frame import DataFrame, as_list, frame_of
from ingest.readers.dataframes.pandas.series import Series
from ingest.readers.dataframes.python.operations import elements
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import function
from ingest.readers.dataframes.sql.expressions import expr_of, ref, sql
from ingest.readers.dataframes.sql.joins import join, natural_join
from ingest.readers.dataframes.sql.relations import stacked, union


@function("pandas.merge")
@DataFrame.method("merge")
def merge(
    left: Any, right: Any, how: str = "inner", on: Any = None, left_on: Any = None, right_on: Any = None,
    left_index: bool = False, right_index: bool = False, sort: bool = False,
    suffixes: Sequence[Any] = ("_x", "_y"), copy: Any = None, indicator: Any = False, validate: Any = None,
) -> DataFrame:  # fmt: skip
    left, right = frame_of(left), frame_of(right)
    left_keys = list(left.index) if left_index else as_list(left_on or on)
    right_keys = list(right.index) if right_index else as_list(right_on or on)
    if how != "cross" and not (left_keys or right_keys or left_index or right_index):
        if left.relation.open or right.relation.open:
            return DataFrame(natural_join(left.stored(), right.stored(), how))
        left_keys = right_keys = [name for name in left.known if name in right.known]
    if how != "cross" and not left_keys:
        raise NotUnderstood
    pairs = list(zip(left_keys, right_keys, strict=True))
    index = left.index if right_index or set(left.index) <= set(left_keys) & set(right.index) else ()
    sides = [
        frame.relation.drop(name for name in frame.index if name not in keys)
        for frame, keys in ((left, [*left_keys, *index]), (right, right_keys))
    ]
    if indicator:
        sides = [
            side.assign({name: expr_of(True)}) for side, name in zip(sides, ("_left", "_right"), strict=True)
        ]
    ends = (suffixes[0] or "", suffixes[1] or "")
    joined = join(
        sides[0], sides[1], how, pairs, suffixes=ends, nulls_match=True, drop_right_keys=right_index
    )
    if indicator:
        form = "CASE WHEN {0} AND {1} THEN 'both' WHEN {0} THEN 'left_only' ELSE 'right_only' END"
        marks = {"_merge" if indicator is True else indicator: sql(form, ref("_left"), ref("_right"))}
        joined = joined.assign(marks).drop(["_left", "_right"])
    return DataFrame(joined, index)


@DataFrame.method("join")
def _join(
    own: DataFrame, other: Any, on: Any = None, how: str = "left", lsuffix: str = "", rsuffix: str = ""
) -> DataFrame:
    other = frame_of(other)
    if on is None and own.relation.is_related(other.relation) and not (lsuffix or rsuffix) and how == "left":
        return _beside(own, other)
    return merge(
        own, other, how, left_on=on, left_index=on is None, right_index=True, suffixes=(lsuffix, rsuffix)
    )


def _beside(left: DataFrame, right: DataFrame) -> DataFrame:
    """Both have rows of one frame."""
    if right.relation.open and not left.relation.open:
        left, right = right, left
    return left.having(left.relation.assign({name: right.column(name).expr for name in right.known}))


@function("pandas.merge_asof")
def _merge_asof(
    left: Any, right: Any, on: Any = None, left_on: Any = None, right_on: Any = None, by: Any = None,
    suffixes: Sequence[str] = ("_x", "_y"), direction: str = "backward",
) -> DataFrame:  # fmt: skip
    test = {"backward": "{0} >= {1}", "forward": "{0} <= {1}"}[direction]
    nearest = sql(test, ref(left_on or on, side="l"), ref(right_on or "_at", side="r"))
    other = frame_of(right).stored().rename({} if right_on else {on: "_at"})
    pairs = [(name, name) for name in as_list(by)]
    return DataFrame(
        join(frame_of(left).stored(), other, "asof", pairs, nearest, (suffixes[0], suffixes[1])).drop(
            [] if right_on else ["_at"]
        )
    )


@function("pandas.concat")
def _concat(
    objs: Any,
    axis: Any = 0,
    ignore_index: bool = False,
    sort: Any = False,
    copy: Any = None,
    join: str = "outer",
) -> Any:
    given = elements(objs)
    if not given or join != "outer":
        raise NotUnderstood
    if axis in (0, "index") and all(isinstance(each, Series) for each in given):
        values = union([each.relation.select({"_value": each.expr}) for each in given])
        return Series.of(values, "_value").invoke("rename", given[0].name or "0")
    frames = [frame_of(each) for each in given if each is not None]
    result = frames[0]
    if axis in (1, "columns"):
        for other in frames[1:]:
            is_related = result.relation.is_related(other.relation)
            result = (
                _beside(result, other)
                if is_related
                else merge(result, other, "outer", left_index=True, right_index=True)
            )
        return result.snapshot()
    frames = [each for each in frames if not each.relation.is_nothing] or frames
    index = () if ignore_index else frames[0].index
    return DataFrame(stacked([each.relation if index else each.stored() for each in frames]), index)


DataFrame.methods["append"] = lambda own, other, **options: _concat([own, *as_list(other)], **options)
