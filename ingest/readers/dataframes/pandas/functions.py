"""The functions of pandas, numpy and math that make frames or work on columns."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from ingest.readers.dataframes.columns import Column, flattened
from ingest.readers.dataframes.frames import by_column, constants, relation_of
from ingest.readers.dataframes.functions import ARITHMETIC, SCALARS, case, cast
from ingest.readers.dataframes.pandas.frame import DataFrame, as_list, frame_of
from ingest.readers.dataframes.pandas.methods import melt
from ingest.readers.dataframes.pandas.series import Series, Values
from ingest.readers.dataframes.python.operations import operate
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import CONSTANTS, FUNCTIONS, Unknown, function, is_plain
from ingest.readers.dataframes.sql.expressions import Expr, expr_of, listed, ref, sql

_FORMS = {
    **{
        f"{module}.{name}": form
        for name, form in SCALARS.items()
        if "(" not in name
        for module in ("numpy", "math")
    },
    "numpy.absolute": "ABS({0})",
    "numpy.maximum": "GREATEST({0}, {1})",
    "numpy.minimum": "LEAST({0}, {1})",
    "numpy.power": "POWER({0}, {1})",
    "numpy.square": "POWER({0}, 2)",
    "numpy.where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "numpy.logical_and": "({0} AND {1})",
    "numpy.logical_or": "({0} OR {1})",
    "numpy.logical_not": "({0} IS NOT TRUE)",
    "numpy.nan_to_num": "COALESCE({0}, 0)",
    **dict.fromkeys(["numpy.isnan", "math.isnan", "pandas.isna", "pandas.isnull"], "({0} IS NULL)"),
    **dict.fromkeys(["pandas.notna", "pandas.notnull"], "({0} IS NOT NULL)"),
    **dict.fromkeys(["numpy.array", "numpy.asarray", "pandas.Categorical"], "{0}"),
    **dict.fromkeys(
        [
            "pandas.cut",
            "pandas.to_timedelta",
            "numpy.expm1",
            "numpy.isinf",
            "numpy.isfinite",
            "numpy.digitize",
        ],
        "",
    ),
    "pandas.qcut": "",
}
_AS_METHODS = "sum mean min max median std var prod cumsum round clip any all isin quantile"


def _like(operands: Sequence[Any], expr: Expr) -> Any:
    """The result has the rows of its first column."""
    columns = [each for each in flattened(operands) if isinstance(each, Column)]
    if not columns:
        raise NotUnderstood
    return next((each for each in columns if not each.is_scalar), columns[0]).like(expr)


def _elementwise(name: str, form: str, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(args[0], DataFrame):
        return args[0].mapped(lambda each: _elementwise(name, form, each, *args[1:], **kwargs))
    if form and not kwargs and f"{{{len(args) - 1}}}" in form:
        return _like(args, sql(form, *args))
    return _like(args, sql(f"py_{name.partition('.')[2]}({{0}})", listed([*args, *sorted(kwargs.items())])))


FUNCTIONS.update(
    {name: partial(_elementwise, name, form) for name, form in _FORMS.items()}
    | {
        f"numpy.{name}": lambda own, *args, name_=name, **kwargs: own.invoke(name_, *args, **kwargs)
        for name in _AS_METHODS.split()
    }
    | {
        f"numpy.{name}": partial(operate, ARITHMETIC[name])
        for name in ("add", "subtract", "multiply", "divide")
    }
    | {"pandas.melt": melt}
)
CONSTANTS.update(
    dict.fromkeys(["numpy.nan", "numpy.NaN", "math.nan", "pandas.NA", "pandas.NaT"], math.nan)
    | {"numpy.inf": math.inf, "math.inf": math.inf, "numpy.pi": math.pi, "math.pi": math.pi}
)


@function("numpy.select")
def _select(condlist: list[Any], choicelist: list[Any], default: Any = 0) -> Any:
    return _like(condlist, case(list(zip(condlist, choicelist, strict=True)), default))


@function("numpy.average")
def _average(values: Values, weights: Any = None) -> Any:
    if weights is None:
        return values.invoke("mean")
    return values.like(sql("(SUM({0} * {1}){agg} / SUM({1}){agg})", values, weights))


@function("pandas.to_datetime", "pandas.Timestamp")
def _to_datetime(arg: Any, errors: str = "raise", **options: Any) -> Any:
    if isinstance(arg, str) and not options:
        return datetime.fromisoformat(arg)
    value = sql("py_to_datetime({0}, {1})", arg, sorted(options.items())) if options else arg
    return _like([arg], cast(value, "datetime", strict=errors != "coerce"))


@function("pandas.to_numeric")
def _to_numeric(arg: Column, errors: str = "raise", downcast: Any = None) -> Any:
    return _like([arg], cast(arg, "float32" if downcast == "float" else "float", strict=errors != "coerce"))


@function("pandas.Timedelta", "pandas.DateOffset")
def _timedelta(value: Any = None, unit: str = "", **parts: Any) -> timedelta:
    if unit:
        parts = {{"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}[unit.lower()]: value}
    if not parts:
        raise NotUnderstood
    return timedelta(**parts)


@function("pandas.Series")
def _series(data: Any, name: Any = None, index: Any = None) -> Any:
    if isinstance(data, dict) and not is_plain(data):
        return data  # What `apply` makes of a group.
    return data.like(data.expr, name=name or data.name)


@function("pandas.DataFrame", "pandas.DataFrame.from_records", "pandas.DataFrame.from_dict")
def _data_frame(data: Any = None, index: Any = None, columns: Any = None) -> DataFrame:
    if isinstance(data, DataFrame | Series):
        frame = frame_of(data).snapshot()
        return frame if columns is None else frame.item(columns)
    if isinstance(data, Unknown):
        made = DataFrame(relation_of(data))
        return made.item(columns) if isinstance(columns, list) else made
    given = by_column(data, columns)
    first = next((each for each in given.values() if isinstance(each, Series)), None)
    if first is None:
        return DataFrame(constants(given))
    items = {name: expr_of(first.aligned(each)) for name, each in given.items()}
    return DataFrame(first.relation.select({name: ref(name) for name in first.index} | items), first.index)


@function("pandas.get_dummies")
def _get_dummies(data: Any, columns: Any = None, **options: Any) -> DataFrame:
    frame = frame_of(data)
    names = frame.known if isinstance(data, Series) else as_list(columns)
    cause = Unknown("get_dummies", [frame.column(name) for name in names] or frame, options)
    return frame.having(frame.relation.with_unknown_columns(cause).drop(names))
