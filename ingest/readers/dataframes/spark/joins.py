"""Spark's joins."""

from dataclasses import replace
from typing import Any

from ingest.readers.dataframes.columns import flattened
from ingest.readers.dataframes.frames import relation_of
from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.spark.columns import column
from ingest.readers.dataframes.spark.frames import SparkFrame, method
from ingest.readers.dataframes.spark.sides import SIDES, Joined, side_of
from ingest.readers.dataframes.sql.expressions import Expr, Ref, listed


@method("join")
def _join(
    own: SparkFrame, other: Any, on: Any = None, how: Any = None, *, lsuffix: str = "", rsuffix: str = "",
    join_type: Any = None, using_columns: Any = None,
) -> SparkFrame:  # fmt: skip
    frames = [own, other if isinstance(other, SparkFrame) else type(own)(relation_of(other))]
    given = [each for each in flattened([on, using_columns]) if each is not None]
    keys = tuple(own.spelled(each) for each in given if isinstance(each, str))
    aliases = {**frames[0].aliases, **frames[1].aliases}
    condition = listed((column(each).expr for each in given if not isinstance(each, str)), " AND ")
    condition = own.having(own.relation, aliases=aliases).meant(condition)
    relations = [each.relation for each in frames]
    extra: list[str] = []

    def sided(part: Any) -> Any:
        if not isinstance(part, Ref) or part.side != "t":
            return part
        having = [
            place for place, each in enumerate(frames) if each.relation.may_have(each.spelled(part.name))
        ]
        known = [place for place in having if frames[place].spelled(part.name) in relations[place].columns]
        side = side_of(relations, part.origin)
        side = next((each[0] for each in (known, having) if len(each) == 1), None) if side is None else side
        if side is None:
            return replace(part, side="")
        frames[side], (seen,), copies = frames[side].seeing([Expr((part,))])
        extra.extend(copies)
        return seen.on_side(SIDES[side])

    test = condition.mapped(sided) if condition.parts else None
    if keys:
        right = frames[1]
        frames[1] = right.having(
            right.relation.rename({right.spelled(key): key for key in keys if not right.relation.open})
        )
    suffixes = (lsuffix, rsuffix) if lsuffix or rsuffix else ("", f"_right{_depth(own) or ''}")
    joined = Joined(tuple(frames), how or join_type or "inner", keys, test, suffixes, active().line).made()
    keeps_both = not any(word in joined.how.lower() for word in ("semi", "anti"))
    return own.having(joined.relation.drop(extra), aliases=aliases, joined=joined if keeps_both else None)


def _depth(frame: SparkFrame) -> int:
    return 1 + _depth(frame.joined.frames[0]) if frame.joined else 0


@method("crossJoin")
def _cross_join(own: SparkFrame, other: Any, **suffixes: str) -> SparkFrame:
    return _join(own, other, None, "cross", **suffixes)
