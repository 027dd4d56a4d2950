"""A DataFrame or a LazyFrame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ingest.readers.dataframes.columns import Column, flattened, named
from ingest.readers.dataframes.frames import Frame, Scalar, relation_of, renamed, row_count
from ingest.readers.dataframes.functions import case, cast
from ingest.readers.dataframes.pandas import DataFrame
from ingest.readers.dataframes.polars.expressions import Expression, Series, Several, all_of, expression, keys
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import Keywords, Unknown, Value, function, words
from ingest.readers.dataframes.sql.expressions import Expr, Key, expr_of, listed, ref, sql, unknown
from ingest.readers.dataframes.sql.joins import join
from ingest.readers.dataframes.sql.relations import OWN_NAMES, Relation, marked, union

_REDUCTIONS = ("sum", "mean", "min", "max", "median", "first", "last", "n_unique")


class PolarsFrame(Frame):
    libraries = ("polars",)

    def item(self, key: Any) -> Any:
        if isinstance(key, tuple) and key[0] == 0:
            return _item(self, 0, key[1])
        return Series(self.relation, key) if isinstance(key, str) else _select(self, list(key))


def _expanded(
    relation: Relation, exprs: Sequence[Any], keywords: Keywords, but: Sequence[str] = ()
) -> tuple[dict[str, Expr], list[Any]]:
    """The columns that can be named, and the expressions for those that cannot."""
    columns, rest = [], []
    for given in flattened(exprs):
        each = given if isinstance(given, Unknown) else expression(given)
        found = (
            each.among(relation, but)
            if isinstance(each, Several)
            else None
            if isinstance(each, Unknown)
            else [each]
        )
        columns += found or []
        rest += [each] if found is None else []
    if "**" in keywords:
        rest.append(Unknown("**", keywords.pop("**")))
    for column in columns:
        column.name = column.name or "literal"
    return named(columns, keywords), rest


def _changed(relation: Relation, several: Any) -> Relation:
    """With an expression applied to columns that only the engine, or only the run, can list."""
    probe = several.on(Expression(ref(OWN_NAMES))) if isinstance(several, Several) else None
    if not isinstance(probe, Column) or probe.name != OWN_NAMES:
        cause = Unknown(getattr(several, "label", "an expression over several columns"), several)
        changed = (
            relation if isinstance(probe, Column) else relation.map_all(lambda each: marked(cause, each))
        )
        return changed.with_unknown_columns(cause)
    if not several.steps:
        return relation

    def change(each: Expr) -> Expr:
        made = expr_of(several.on(Expression(each)))
        if several.test is None:
            return made
        if expr_of(probe).reads - {OWN_NAMES}:  # Those inputs would seem to feed every column.
            made = unknown("columns are chosen by a selector", made)
        return case([(Unknown("a selector", several.test), made)], each)

    return relation.map_all(change, several.but)


@PolarsFrame.method("with_columns")
def _with_columns(own: PolarsFrame, /, *exprs: Any, **keywords: Any) -> PolarsFrame:
    items, rest = _expanded(own.relation, exprs, keywords)
    relation = own.relation
    for several in rest:
        relation = _changed(relation, several)
    return own.having(
        relation.assign(
            {name: own.relation.bound(each.over()) if rest else each for name, each in items.items()}
        )
    )


@PolarsFrame.method("select")
def _select(own: PolarsFrame, /, *exprs: Any, **keywords: Any) -> PolarsFrame:
    items, rest = _expanded(own.relation, exprs, dict(keywords))
    if rest:
        if isinstance(rest[0], Several) and expr_of(rest[0].on(Expression(ref(OWN_NAMES)))).is_folded:
            return _agg(GroupBy(own, {}), *exprs, **keywords)
        relation = _with_columns(own, *exprs, **keywords).relation
        if len(rest) > 1 or not isinstance(rest[0], Several) or rest[0].test is not None:
            return own.having(relation.with_unknown_columns(Unknown("a choice of columns", rest)))
        return own.having(relation.drop(name for name in rest[0].but if name not in items))
    if len(exprs) == len(items) == 1 and getattr(exprs[0], "before_unique", None):
        return own.having(own.relation.select(dict.fromkeys(items, exprs[0].before_unique)).distinct())
    folded = [each.is_folded for each in items.values() if each.reads or each.has("agg")]
    return own.having(own.relation.group({}, items) if folded and all(folded) else own.relation.select(items))


@dataclass(eq=False)
class GroupBy(Value):
    frame: PolarsFrame
    keys: dict[str, Expr]

    def contents(self) -> Any:
        return self.frame, [key.words for key in self.keys.values()]

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        return self.frame.not_understood(name, [self, *args], kwargs)


@PolarsFrame.method("group_by", "groupby")
def _group_by(own: PolarsFrame, /, *by: Any, maintain_order: bool = False, **keywords: Any) -> GroupBy:
    items, rest = _expanded(own.relation, by, keywords)
    if rest:
        raise NotUnderstood
    return GroupBy(own, items)


@PolarsFrame.method("group_by_dynamic")
def _group_by_dynamic(own: PolarsFrame, index_column: Any, *, every: str, group_by: Any = ()) -> GroupBy:
    return _group_by(own, group_by, expression(index_column).invoke("dt.truncate", every))


@GroupBy.method("agg")
def _agg(own: GroupBy, /, *exprs: Any, **keywords: Any) -> PolarsFrame:
    relation = own.frame.relation
    items, rest = _expanded(relation, exprs, keywords, list(own.keys))
    for several in rest:
        result = several.on(Expression(relation.each_column([*own.keys, *several.but]), OWN_NAMES))
        if len(rest) > 1 or several.test is not None or result.name != OWN_NAMES:
            raise NotUnderstood
        items[OWN_NAMES] = result.expr
    folded = {
        name: each
        if each.is_folded or not each.reads
        else sql("LIST({0}){agg}", each.over(list(own.keys.values())))
        for name, each in items.items()
    }
    return own.frame.having(relation.group(own.keys, folded))


def _reduce(name: str, own: GroupBy | PolarsFrame) -> PolarsFrame:
    return _agg(own if isinstance(own, GroupBy) else GroupBy(own, {}), Several().attribute(name).call())


GroupBy.methods |= {name: partial(_reduce, name) for name in _REDUCTIONS}
GroupBy.methods["count"] = lambda own: own.invoke("len", "count")


@GroupBy.method("len")
def _len(own: GroupBy, name: str = "len") -> PolarsFrame:
    return _agg(own, Expression(sql("COUNT(*){agg}"), name))


@GroupBy.method("head")
def _head(own: GroupBy, n: Any = 5) -> PolarsFrame:
    return own.frame.having(own.frame.relation.first_of_each(list(own.keys.values()), n))


@PolarsFrame.method("join")
def _join(
    own: PolarsFrame, other: Any, on: Any = None, how: str = "inner", *, left_on: Any = None,
    right_on: Any = None, suffix: str = "_right", validate: Any = None, nulls_equal: bool = False,
    join_nulls: bool = False, coalesce: Any = None, maintain_order: Any = None,
) -> PolarsFrame:  # fmt: skip
    sides = (
        [key.expr for key in keys([given or on])] if how != "cross" else [] for given in (left_on, right_on)
    )
    pairs = list(zip(*sides, strict=True))
    merges = how not in ("full", "outer") if coalesce is None else coalesce
    joined = join(
        own.relation,
        relation_of(other),
        how,
        pairs,
        None,
        ("", suffix),
        merges,
        nulls_equal or join_nulls,
        drop_right_keys=True,
    )
    # A right join keeps the right side's names for its keys.
    return own.having(
        joined.rename({a.name: b.name for a, b in pairs if how == "right" and merges and a.name and b.name})
    )


@PolarsFrame.method("join_asof")
def _join_asof(
    own: PolarsFrame, other: Any, *, on: str, by: Any = (), strategy: str = "backward", suffix: str = "_right"
) -> PolarsFrame:
    nearest = sql(
        {"backward": "{0} >= {1}", "forward": "{0} <= {1}"}[strategy], ref(on, side="l"), ref("_at", side="r")
    )
    pairs = [(name, name) for name in flattened([by])]
    return own.having(
        join(own.relation, relation_of(other).rename({on: "_at"}), "asof", pairs, nearest, ("", suffix)).drop(
            ["_at"]
        )
    )


@function("polars.concat")
def _concat(items: list[Any], *, how: str = "vertical", rechunk: bool = False) -> PolarsFrame:
    if not how.startswith(("vertical", "diagonal")):
        raise NotUnderstood
    return PolarsFrame(union([relation_of(each) for each in items]))


@PolarsFrame.method("sort")
def _sort(
    own: PolarsFrame, *more: Any, by: Any = (), descending: Any = False, nulls_last: Any = False, **_: Any
) -> PolarsFrame:
    order = keys([by, more], descending)
    if nulls_last is not False:
        order = [each for key in order for each in (Key(sql("({0} IS NULL)", key.expr)), key)]
    return own.having(own.relation.sort(order))


@PolarsFrame.method("unique")
def _unique(
    own: PolarsFrame, subset: Any = None, *, keep: str = "any", maintain_order: bool = False
) -> PolarsFrame:
    names = None if subset is None else list(named([subset]))
    if keep == "none":
        return own.having(own.relation.filter(sql("COUNT(*){whole} = 1").over([ref(name) for name in names])))  # type: ignore[union-attr]
    relation = own.relation.sort([]) if keep == "any" else own.relation
    return own.having(relation.distinct(names, from_end=keep == "last"))


@PolarsFrame.method("drop")
def _drop(own: PolarsFrame, *columns: Any, strict: bool = True) -> PolarsFrame:
    items, rest = _expanded(own.relation, columns, {})
    relation = (own.relation.needing(items) if strict else own.relation).drop(items)
    return own.having(relation.with_unknown_columns(Unknown("drop", rest)) if rest else relation)


@PolarsFrame.method("drop_nulls")
def _drop_nulls(own: PolarsFrame, subset: Any = None) -> PolarsFrame:
    columns = [own.relation.each_column()] if subset is None else named([subset]).values()
    return own.having(
        own.relation.filter(listed((sql("{0} IS NOT NULL", each) for each in columns), " AND "))
    )


@PolarsFrame.method("item")
def _item(own: PolarsFrame, row: int = 0, column: Any = 0) -> Scalar:
    if row or (own.relation.open and not isinstance(column, str)):
        raise NotUnderstood
    return Scalar(
        own.relation,
        sql("MAX({0}){agg}", ref(column if isinstance(column, str) else own.relation.columns[column])),
    )


@PolarsFrame.method("unpivot", "melt")
def _unpivot(
    own: PolarsFrame,
    on: Any = None,
    *,
    index: Any = None,
    variable_name: str = "variable",
    value_name: str = "value",
) -> PolarsFrame:
    return own.having(DataFrame(own.relation).invoke("melt", index, on, variable_name, value_name).relation)


def _as_pandas(name: str, own: PolarsFrame, /, *args: Any, **kwargs: Any) -> PolarsFrame:
    return own.having(DataFrame(own.relation).invoke(name, *args, **kwargs).relation)


PolarsFrame.methods |= dict.fromkeys(
    words("lazy collect clone cache rechunk set_sorted to_arrow"),
    lambda own, *_, **__: own.snapshot(),
)
PolarsFrame.methods |= {name: partial(_reduce, name) for name in _REDUCTIONS[:5]}
PolarsFrame.methods |= {name: partial(_as_pandas, name) for name in ("head", "tail", "sample", "explode")}
PolarsFrame.methods |= {
    "limit": partial(_as_pandas, "head"),
    "filter": lambda own, *tests, **equal: own.having(own.relation.filter(all_of(tests, equal))),
    "top_k": lambda own, k, *, by: own.having(own.relation.sort(keys([by], True)).limit(k)),
    "bottom_k": lambda own, k, *, by: own.having(own.relation.sort(keys([by])).limit(k)),
    "rename": lambda own, mapping, strict=True: own.having(
        renamed(own.relation.needing(mapping if strict and isinstance(mapping, dict) else ()), mapping)
    ),
    "cast": lambda own, dtypes, strict=True: own.having(
        own.relation.assign({name: cast(ref(name), kind, strict) for name, kind in dtypes.items()})
    ),
    "fill_null": lambda own, *args, **kwargs: _with_columns(
        own, Several().attribute("fill_null").call(*args, **kwargs)
    ),
    "with_row_index": lambda own, name="index", offset=0: own.having(
        own.relation.assign({name: sql("(ROW_NUMBER(){over} - 1 + {0})", offset)})
    ),
    "vstack": lambda own, other: _concat([own, other]),
    "extend": lambda own, other: own.become(_concat([own, other])) or own,
    "get_column": PolarsFrame.item,
    "to_series": lambda own: own.item(DataFrame(own.relation).known[0]),
    "to_pandas": lambda own, **_: DataFrame(own.relation),
    "collect_schema": PolarsFrame.names,
    "is_empty": lambda _: False,
}
PolarsFrame.getters |= {
    "columns": PolarsFrame.names,
    "height": row_count,
    "shape": lambda own: (row_count(own), Unknown("shape")),
}
