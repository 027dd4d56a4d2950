"""What the libraries' column expressions have in common."""

import re
from typing import Any

from ingest.readers.dataframes.columns import Column
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import Imported, Unknown, words
from ingest.readers.dataframes.sql.expressions import Expr, listed, raw, sql

SCALARS = {
    **{
        name: f"{name.upper()}({{0}})"
        for name in words("abs sqrt exp floor ceil sign sin cos tan log2 log10")
    },
    "log": "LN({0})",
    "log1p": "LN(1 + {0})",
    "round(decimals=0)": "ROUND({0}, {decimals})",
    "pow|power(exponent)": "POWER({0}, {exponent})",
}
AGGREGATES = {
    "sum": "SUM({0}){agg}",
    "mean|avg": "AVG({0}){agg}",
    "min": "MIN({0}){agg}",
    "max": "MAX({0}){agg}",
    "count": "COUNT({0}){agg}",
    "median": "MEDIAN({0}){agg}",
    "std|stddev(ddof=1)": "STDDEV_SAMP({0}){agg}",
    "var|variance(ddof=1)": "VAR_SAMP({0}){agg}",
    "prod|product": "PRODUCT({0}){agg}",
    "first": "FIRST({0}{order}){agg}",
    "last": "LAST({0}{order}){agg}",
    "any": "BOOL_OR({0}){agg}",
    "all": "BOOL_AND({0}){agg}",
}
ROLLED = {re.split(r"\W", names)[0]: form for names, form in AGGREGATES.items()}
"""The aggregates' templates by their first names, for moving windows."""
RUNNING = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
ARITHMETIC = {
    "add": "Add", "sub": "Sub", "subtract": "Sub", "mul": "Mult", "multiply": "Mult", "div": "Div",
    "divide": "Div", "truediv": "Div", "floordiv": "FloorDiv", "mod": "Mod", "eq": "Eq", "ne": "NotEq",
    "lt": "Lt", "le": "LtE", "gt": "Gt", "ge": "GtE",
}  # fmt: skip
"""Methods that are operators."""
DATE_PARTS = {
    name: f"{name.upper()}({{0}})" for name in words("year quarter month week day hour minute second")
}

_TYPES = {
    r"u?int(8|16)": "SMALLINT", r"u?int32": "INTEGER", r"u?int(64)?|long": "BIGINT", r"float32": "FLOAT",
    r"float(64)?|double": "DOUBLE", r"str(ing)?|utf8|object|categor.*|enum": "VARCHAR", r"bool.*": "BOOLEAN",
    r"date(32.*)?": "DATE", r"datetime.*|timestamp.*": "TIMESTAMP", r"decimal": "DECIMAL(38, 9)",
}  # fmt: skip


def cast(expr: Any, kind: Any, strict: bool = True) -> Expr:
    """To a type of numpy, pandas or Polars, given by its name or its class."""
    name = kind.name if isinstance(kind, Imported) else kind.label if isinstance(kind, Unknown) else kind
    spelled = (
        name.rpartition(".")[2].lower().removesuffix("[pyarrow]").removesuffix("dtype")
        if isinstance(name, str)
        else ""
    )
    found = next((each for pattern, each in _TYPES.items() if re.fullmatch(pattern, spelled)), None)
    if found is None or isinstance(kind, Unknown):
        return sql("py_cast({0}, {1})", expr, kind)
    return sql("CAST({0} AS {1})" if strict else "TRY_CAST({0} AS {1})", expr, raw(found))


def case(arms: list[tuple[Any, Any]], *otherwise: Any) -> Expr:
    if not arms:
        return sql("{0}", *otherwise)
    whens = listed((sql("WHEN {0} THEN {1}", *arm) for arm in arms), " ")
    return sql("CASE {0} ELSE {1} END" if otherwise else "CASE {0} END", whens, *otherwise)


def recoded(value: Any, mapping: Any, *otherwise: Any) -> Expr:
    if not isinstance(mapping, dict) or not mapping:
        raise NotUnderstood
    tests = (sql("{0} IS NULL" if old is None or old != old else "{0} = {1}", value, old) for old in mapping)
    return case(list(zip(tests, mapping.values(), strict=True)), *otherwise)


def rows_back(count: Any) -> str:
    if not isinstance(count, int) or count < 1:
        raise NotUnderstood
    return f"ROWS BETWEEN {count - 1} PRECEDING AND CURRENT ROW"


def time_back(span: str) -> str:
    """The frame of a window such as `7d`, which leaves out its first moment."""
    found = re.fullmatch(r"(\d+) ?(d|h|min|m|s|w)(?:ays?|ours?)?", span.lower())
    if not found:
        raise NotUnderstood
    seconds = int(found[1]) * {"w": 604_800, "d": 86_400, "h": 3_600, "s": 1}.get(found[2], 60)
    return f"RANGE BETWEEN INTERVAL '{seconds - 1}' SECOND PRECEDING AND CURRENT ROW"


def rolled(function: str, value: Any, frame: str, least: Any) -> Expr:
    """An aggregate's template over a moving window, null until that holds `least` values."""
    result = sql(function.replace("{order}", "").replace("{agg}", f"{{over:{frame}}}"), value)
    if least in (0, 1):
        return result
    return case([(sql(f"COUNT({{0}}){{over:{frame}}} >= {{1}}", value, least), result)], None)


def clipped(value: Any, lower: Any = None, upper: Any = None) -> Expr:
    bounds = ((" < ", lower), (" > ", upper))
    return case([(listed([value, bound], test), bound) for test, bound in bounds if bound is not None], value)


def when(kind: type[Column], condition: Any, *value: Any) -> Any:
    """The start of `when(test).then(x)`, or of `when(test, x)`."""
    return kind(raw("NULL"), "literal").invoke("when", condition, *value)


@Column.method("when")
def _when(own: Column, condition: Any, *value: Any) -> Any:
    arms = getattr(own, "arms", [])
    if not value:
        return own.like(own.expr, test=condition)
    return own.like(case([*arms, (condition, value[0])]), arms=[*arms, (condition, value[0])])


@Column.method("otherwise")
def _otherwise(own: Any, value: Any) -> Any:
    return own.like(case(own.arms, value), arms=[])


@Column.method("alias")
def _alias(own: Column, name: str) -> Any:
    return own.like(own.expr, name=name)


@Column.method("pipe")
def _pipe(own: Column, action: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(action, own, *args, **kwargs)


Column.methods.update(
    {name: lambda own, other, op=op: own.operate(op, other, False) for name, op in ARITHMETIC.items()}
)
