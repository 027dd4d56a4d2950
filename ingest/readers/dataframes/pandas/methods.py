"""The methods of a DataFrame that need no other frame."""

import ast
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from ingest.readers.dataframes.cells import Cell, Row, applied
from ingest.readers.dataframes.frames import renamed
from ingest.readers.dataframes.functions import ARITHMETIC
from ingest.readers.dataframes.pandas.frame import DataFrame, as_list, frame_of
from ingest.readers.dataframes.pandas.series import Series, reduced
from ingest.readers.dataframes.python.expressions import evaluate
from ingest.readers.dataframes.python.operations import call, operate
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import Method, Perhaps, Unknown, imported, is_plain, words
from ingest.readers.dataframes.sql.expressions import Key, expr_of, listed, ref, sql
from ingest.readers.dataframes.sql.relations import Relation, union

_ACROSS = (1, "columns")
_PER_COLUMN = (
    "fillna astype round replace clip abs isna isnull notna notnull shift diff pct_change cumsum cumprod"
    " cummax cummin ffill bfill rank interpolate pow builtins.round builtins.abs"
)
_ROW_WISE = {
    "max": "GREATEST({0})", "min": "LEAST({0})", "mean": "LIST_AVG([{0}])",
    "sum": "COALESCE(LIST_SUM([{0}]), 0)", "any": "LIST_BOOL_OR([{0}])", "all": "LIST_BOOL_AND([{0}])",
}  # fmt: skip
_QUERY_WORDS = re.compile(r"""('[^']*'|"[^"]*")|`([^`]*)`|@(\w+)|([&|])""")


def _per_column(name: str, own: DataFrame, /, *args: Any, axis: Any = None, **kwargs: Any) -> DataFrame:
    first = args[0] if args else next((kwargs[key] for key in ("value", "dtype") if key in kwargs), None)
    if name in ARITHMETIC and isinstance(first, Series) and axis not in (0, "index"):
        raise NotUnderstood
    if (axis in _ACROSS and name not in ARITHMETIC) or isinstance(first, DataFrame):
        raise NotUnderstood
    if isinstance(first, dict) and (
        name != "replace" or args[1:] or all(isinstance(x, dict) for x in first.values())
    ):
        rest = {key: value for key, value in kwargs.items() if value is not first}
        items = {
            column: expr_of(call(Method(own.column(column), name), given, *args[1:], **rest))
            for column, given in first.items()
            if own.relation.may_have(column)
        }
        return own.having(own.relation.assign(items))
    return own.mapped(lambda each: call(Method(each, name), *args, **kwargs))


def _perhaps(names: Any) -> list[Any]:
    return [Perhaps(each) if isinstance(each, str) else each for each in names]


@DataFrame.method("get")
def _get(own: DataFrame, key: Any, default: Any = None) -> Any:
    if not own.relation.may_have(key):
        return default
    column = own.column(Perhaps(key))
    return column.like(sql("py_get({0}, {1})", column, default)) if own.relation.open else column


def _reduce(name: str, own: DataFrame, /, axis: Any = 0, **kwargs: Any) -> Any:
    if axis not in _ACROSS:
        raise NotUnderstood
    form = _ROW_WISE.get(name) if not kwargs else None
    values = listed(map(ref, own.known))
    expr = sql(form or f"py_{name}([{{0}}], {{1}})", values, sorted(kwargs.items()))
    return Series(own.relation, own.relation.bound(expr), None, own.index)


DataFrame.methods |= {name: partial(_per_column, name) for name in (*_PER_COLUMN.split(), *ARITHMETIC)}
DataFrame.methods |= {
    name: partial(_reduce, name) for name in (*_ROW_WISE, "median", "std", "var", "count", "prod", "nunique")
}
DataFrame.methods |= dict.fromkeys(
    words("copy convert_dtypes infer_objects to_numpy compute persist"),
    lambda own, *_, **__: own.snapshot(),
)
DataFrame.methods |= {
    "head": lambda own, n=5: own.having(own.relation.limit(n)),
    "tail": lambda own, n=5: own.having(own.relation.first_of_each([], n, from_end=True)),
    "nlargest": lambda own, n, columns: own.invoke("sort_values", columns, ascending=False).invoke("head", n),
    "nsmallest": lambda own, n, columns: own.invoke("sort_values", columns).invoke("head", n),
    "sort_index": lambda own, ascending=True: own.invoke("sort_values", list(own.index), ascending=ascending),
    "add_prefix": lambda own, prefix: own.invoke(
        "rename", columns={name: prefix + name for name in own.known}
    ),
    "add_suffix": lambda own, suffix: own.invoke(
        "rename", columns={name: name + suffix for name in own.known}
    ),
    "filter": lambda own, items: own.item(_perhaps(items)),
    "reindex": lambda own, *, columns: own.item(_perhaps(columns)),
    "applymap": lambda own, func: own.mapped(lambda each: applied(func, Cell(each.expr))),
    "map": lambda own, func: own.invoke("applymap", func),
    "select_dtypes": lambda own, *args, **kwargs: own.item(Unknown("select_dtypes", args, kwargs)),
}


@DataFrame.method("assign")
def _assign(own: DataFrame, /, **columns: Any) -> DataFrame:
    result = own.snapshot()
    for name, value in columns.items():
        if name == "**":
            result.perhaps_changed(Unknown("assign", value))
        else:
            result.set_item(name, value)
    return result


@DataFrame.method("insert")
def _insert(own: DataFrame, loc: Any, column: str, value: Any) -> None:
    own.set_item(column, value)


@DataFrame.method("pop")
def _pop(own: DataFrame, item: str) -> Series:
    column = Series.of(own.relation, item, own.index)
    own.become(own.having(own.relation.drop([item])))
    return column


@DataFrame.method("rename")
def _rename(own: DataFrame, mapper: Any = None, *, columns: Any = None, axis: Any = 0, **_: Any) -> DataFrame:
    mapper = mapper if axis in _ACROSS else columns
    return own.having(own.relation if mapper is None else renamed(own.relation, mapper, own.index))


@DataFrame.method("rename_axis")
def _rename_axis(own: DataFrame, mapper: Any = None, axis: Any = 0, **_: Any) -> DataFrame:
    if mapper is None or axis in _ACROSS or not own.index:
        return own.snapshot()
    return own.having(
        own.relation.rename(dict(zip(own.index, as_list(mapper), strict=True))), index=tuple(as_list(mapper))
    )


@DataFrame.method("drop")
def _drop(
    own: DataFrame,
    labels: Any = None,
    axis: Any = 0,
    *,
    columns: Any = None,
    index: Any = None,
    errors: str = "",
) -> DataFrame:
    names = as_list(labels if axis in _ACROSS else columns)
    if not names:
        return own.rows(Unknown("drop", labels, index, own))
    if not is_plain(names):
        return own.item(Unknown("drop", Unknown("drop", names).digest))
    return own.having((own.relation if errors == "ignore" else own.relation.needing(names)).drop(names))


@DataFrame.method("dropna")
def _dropna(
    own: DataFrame, axis: Any = 0, how: str = "any", subset: Any = None, ignore_index: bool = False
) -> DataFrame:
    if axis in _ACROSS:
        return own.item(Unknown("dropna", how))
    if subset is None and own.relation.open and how == "any":
        return own.having(own.relation.filter(sql("{0} IS NOT NULL", own.relation.each_column(own.index))))
    tests = (sql("{0} IS NOT NULL", ref(name)) for name in as_list(subset) or own.known)
    return own.having(own.relation.filter(listed(tests, " AND " if how == "any" else " OR ")))


@DataFrame.method("sort_values")
def _sort_values(
    own: DataFrame,
    by: Any,
    *,
    ascending: Any = True,
    ignore_index: bool = False,
    kind: str = "",
    na_position: str = "last",
) -> DataFrame:
    names = as_list(by)
    rising = ascending if isinstance(ascending, list | tuple) else [ascending] * len(names)
    if not is_plain(rising):
        raise NotUnderstood
    keys = [Key(ref(name), not up) for name, up in zip(names, rising, strict=True)]
    if na_position != "last":
        keys = [each for key in keys for each in (Key(sql("({0} IS NOT NULL)", key.expr)), key)]
    return own.having(own.relation.sort(keys))


@DataFrame.method("drop_duplicates")
def _drop_duplicates(
    own: DataFrame, subset: Any = None, keep: Any = "first", ignore_index: bool = False
) -> DataFrame:
    if subset is None and keep:
        return own.having(own.relation.distinct()) if not own.index else DataFrame(own.stored().distinct())
    if not keep:
        return own.rows(operate("Invert", _duplicated(own, subset, keep), None))
    return own.having(own.relation.distinct(as_list(subset), from_end={"first": False, "last": True}[keep]))


@DataFrame.method("duplicated")
def _duplicated(own: DataFrame, subset: Any = None, keep: Any = "first") -> Series:
    form = {
        "first": "(ROW_NUMBER(){over} > 1)",
        "last": "(ROW_NUMBER(){over} < COUNT(*){whole})",
        False: "(COUNT(*){whole} > 1)",
    }
    test = sql(form[keep]).over([ref(name) for name in as_list(subset) or own.known])
    return Series(own.relation, own.relation.bound(test), None, own.index)


@DataFrame.method("sample")
def _sample(own: DataFrame, /, *args: Any, **kwargs: Any) -> DataFrame:
    return own.having(own.relation.filter(sql("py_sample(RANDOM(), {0})", [args, sorted(kwargs.items())])))


@DataFrame.method("set_index")
def _set_index(own: DataFrame, keys: Any, drop: bool = True, append: bool = False) -> DataFrame:
    if isinstance(keys, Series):
        name = keys.name if keys.name in own.index else "index"
        return own.having(own.relation.assign({name: keys.expr}), index=(name,))
    if not drop:
        copies = {f"{name}_index": ref(name) for name in as_list(keys)}
        return _set_index(own.having(own.relation.assign(copies)), list(copies), append=append)
    names = (*own.index, *as_list(keys)) if append else tuple(as_list(keys))
    return own.having(own.relation.drop(name for name in own.index if name not in names), index=names)


@DataFrame.method("reset_index")
def _reset_index(own: DataFrame, level: Any = None, drop: bool = False, names: Any = None) -> DataFrame:
    own = _rename_axis(own, names)
    freed = [
        own.index[each] if isinstance(each, int) else each for each in as_list(level) if own.index
    ] or own.index
    index = tuple(name for name in own.index if name not in freed)
    if drop:
        return own.having(own.relation.drop(freed), index=index)
    return own.having(own.relation if freed else with_row_labels(own.relation, names or "index"), index=index)


def with_row_labels(relation: Relation, name: str = "index") -> Relation:
    return relation.assign({name: expr_of(Unknown("the row's label"))})


@DataFrame.method("explode")
def _explode(own: DataFrame, column: Any, ignore_index: bool = False) -> DataFrame:
    spread = own.relation.assign({name: sql("UNNEST({0})", ref(name)) for name in as_list(column)})
    return own.having(Relation(spread.body, spread.columns, spread.open))


@DataFrame.method("melt")
def melt(
    own: DataFrame,
    id_vars: Any = None,
    value_vars: Any = None,
    var_name: str = "variable",
    value_name: str = "value",
) -> DataFrame:
    kept = {name: ref(name) for name in as_list(id_vars)}
    names = as_list(value_vars) or [name for name in own.known if name not in kept]
    return DataFrame(
        union(
            [own.relation.select(kept | {var_name: expr_of(name), value_name: ref(name)}) for name in names]
        )
    )


@DataFrame.method("apply")
def _apply(own: DataFrame, func: Any, axis: Any = 0, args: Sequence[Any] = (), **kwargs: Any) -> Any:
    if axis in _ACROSS:
        return Series(
            own.relation, own.relation.bound(applied(func, Row(), *args, **kwargs)), None, own.index
        )

    if isinstance(func, str):
        raise NotUnderstood
    return own.mapped(lambda each: reduced(each, func, *args, **kwargs))


@DataFrame.method("query")
def _query(own: DataFrame, expr: str, engine: Any = None) -> DataFrame:
    return own.having(own.relation.filter(own.value(_evaluated(own, expr))))


@DataFrame.method("eval")
def _eval(own: DataFrame, expr: str, engine: Any = None) -> Any:
    result = own.snapshot()
    for line in filter(str.strip, expr.splitlines()):
        assignment = re.fullmatch(r"\s*`?([\w ]+?)`?\s*=(?!=)(.*)", line)
        if not assignment:
            return _evaluated(own, expr)
        result.set_item(assignment[1], _evaluated(result, assignment[2]))
    return result


def _evaluated(own: DataFrame, text: str) -> Any:
    """pandas' own expressions: Python in which a name is a column, and `@name` a variable."""
    caller = active().scope
    scope = caller.inner()

    def word(found: re.Match[str]) -> str:
        if found[1] or found[4]:
            return found[1] or {"&": " and ", "|": " or "}[found[4]]
        name = f"_{len(scope.variables)}"
        scope.variables[name] = own.column(found[2]) if found[2] else caller.get(found[3])
        return name

    try:
        tree = ast.parse(f"({_QUERY_WORDS.sub(word, text)})", mode="eval").body
    except SyntaxError:
        raise NotUnderstood from None
    called = {each.func for each in ast.walk(tree) if isinstance(each, ast.Call)}
    for node in ast.walk(tree):
        node.lineno = node.end_lineno = 0  # type: ignore[attr-defined]
        if isinstance(node, ast.Name) and node.id not in scope.variables:
            is_hole = node.id in active().holes
            scope.variables[node.id] = (
                imported(f"numpy.{node.id}")
                if node in called
                else active().holes[node.id]
                if is_hole
                else own.column(node.id)
            )
    result = evaluate(tree, scope)
    active().scope = caller
    return result


def _as_frame(name: str, own: Series, /, *args: Any, **kwargs: Any) -> Series:
    """What a frame does to its rows, a Series does too."""
    by = ["_value"] if name in ("sort_values", "drop_duplicates") else []
    given = (*args, "_value") if name in ("nlargest", "nsmallest") else (*by, *args)
    result = DataFrame(own.table("_value"), own.index).invoke(name, *given, **kwargs)
    return Series(result.relation, result.column("_value").expr, own.name, result.index)


Series.methods |= {
    name: partial(_as_frame, name)
    for name in words("sort_values sort_index drop_duplicates head tail nlargest nsmallest rename_axis")
}
Series.methods |= dict.fromkeys(["to_dict", "builtins.dict"], Series.snapshot)
Series.methods["builtins.zip"] = lambda keys, values, strict=False: Series.of(
    keys.relation.select({"_key": keys.expr, "_value": values.expr}), "_value", ["_key"]
)
Series.methods["get"] = lambda own, key, default=None: key.like(
    sql("COALESCE({0}, {1})", own.item(key), default)
)
Series.methods["to_frame"] = lambda own, name=None: frame_of(own.like(own.expr, name=name or own.name))
Series.methods["duplicated"] = lambda own, keep="first": _duplicated(
    DataFrame(own.table("_value"), own.index), "_value", keep
)


@Series.method("reset_index")
def _reset_series_index(own: Series, level: Any = None, drop: bool = False, name: Any = None) -> Any:
    if drop:
        return own.like(own.expr, index=())
    return _reset_index(own.invoke("to_frame", name), level)
