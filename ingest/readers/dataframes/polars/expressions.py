"""Polars' expressions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ingest.readers.dataframes import functions
from ingest.readers.dataframes.cells import Cell, applied
from ingest.readers.dataframes.columns import Column, Functions, Namespace, column_of, flattened, templates
from ingest.readers.dataframes.frames import Scalar
from ingest.readers.dataframes.functions import RUNNING, case, recoded
from ingest.readers.dataframes.python import operations
from ingest.readers.dataframes.python.operations import call, elements
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import (
    ADOPTERS,
    CONSTANTS,
    FUNCTIONS,
    Unknown,
    Value,
    function,
    is_plain,
    may_be_missing,
    words,
)
from ingest.readers.dataframes.sql.expressions import Expr, Key, expr_of, listed, optional, ref, sql, unknown
from ingest.readers.dataframes.sql.relations import Relation, marked


class Expression(Column):
    order: tuple[Expr, ...] = ()
    """Set by `sort_by`, for the aggregate that follows."""
    before_unique: Expr | None = None
    """Set by `unique`, until anything else is done."""

    def like(self, expr: Expr, **changes: Any) -> Any:
        changes.setdefault("before_unique", self.before_unique if expr is self.expr else None)
        return super().like(expr.ordered(self.order), **changes)

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        made = super().operate(op, other, reflected)
        made.name = "literal" if reflected and "Eq" not in op and op[:2] not in ("Lt", "Gt") else made.name
        return made


class Series(Expression):
    def __init__(self, relation: Relation, name: str) -> None:
        super().__init__(relation.bound(ref(name)), name)
        self.relation = relation

    def like(self, expr: Expr, **changes: Any) -> Any:
        return Scalar(self.relation, expr) if expr.is_folded else super().like(expr, **changes)

    def item(self, key: Any) -> Any:
        return self.invoke({0: "first", -1: "last"}[key])


@dataclass(eq=False)
class Several(Value):
    """One expression over several columns: those named, else all but some, or those that `test` picks."""

    names: Sequence[str] | None = None
    but: Sequence[str] = ()
    test: Any = None
    steps: tuple[Any, ...] = ()
    """Attributes' names, and the arguments of calls and operators."""

    holds_data = True

    @property
    def expr(self) -> Expr:
        """As the argument of another expression."""
        any_column = unknown("columns are chosen by a selector", Unknown("", self.test, self.but), sql("*"))
        return expr_of(self.among(None) or self.on(Expression(any_column, "literal")))

    def attribute(self, name: str) -> Any:
        return replace(self, steps=(*self.steps, name))

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.steps == ("exclude",):
            return replace(self, but=[*self.but, *flattened(args)], steps=())
        return replace(self, steps=(*self.steps, (args, kwargs)))

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        return replace(self, steps=(*self.steps, [op, other, reflected]))

    def on(self, column: Expression) -> Any:
        result: Any = column
        for step in self.steps:
            if isinstance(step, list):
                result = result.operate(*step)
            else:
                result = (
                    operations.attribute(result, step)
                    if isinstance(step, str)
                    else call(result, *step[0], **step[1])
                )
        return result

    def among(self, relation: Relation | None, but: Sequence[str] = ()) -> list[Any] | None:
        """None if which they are is not known."""
        names = self.names
        if names is None and relation and not relation.open and self.test is None:
            names = [name for name in relation.columns if name not in but]
        return (
            None
            if names is None
            else [self.on(Expression(ref(name))) for name in names if name not in self.but]
        )


class _Col(Value):
    def attribute(self, name: str) -> Expression:
        return Expression(optional(name) if may_be_missing(name) else ref(name), name)

    def call(self, /, *args: Any) -> Any:
        names = flattened(args)
        if names == ["*"]:
            return Several()
        if not is_plain(names) or any(name.startswith("^") for name in names):
            return Several(test=names)
        return self.attribute(args[0]) if args == (names[0],) else Several(names)


def expression(value: Any) -> Any:
    if isinstance(value, str):
        return _Col().call(value)
    return value if isinstance(value, Several) else column_of(value, Expression)


def _columns(values: Sequence[Any]) -> list[Any]:
    given = [expression(each) for each in flattened(values)]
    return flattened([each.among(None) or _refuse() if isinstance(each, Several) else each for each in given])


def _refuse() -> Any:
    raise NotUnderstood


def all_of(predicates: Sequence[Any], constraints: dict[str, Any]) -> Expr:
    tests = [
        *_columns(predicates),
        *(sql("({0} = {1})", ref(name), each) for name, each in constraints.items()),
    ]
    return listed(tests or [True], " AND ")


def keys(by: Sequence[Any], descending: Any = False) -> list[Key]:
    columns = _columns(by)
    falling = descending if isinstance(descending, list | tuple) else [descending] * len(columns)
    if not is_plain(falling):
        raise NotUnderstood
    return [Key(column.expr, down) for column, down in zip(columns, falling, strict=True)]


_AGGREGATES = functions.AGGREGATES | {
    "sum": "COALESCE(SUM({0}){agg}, 0)",
    "n_unique|approx_n_unique": "COUNT(DISTINCT {0}){agg}",
    "quantile(quantile)": "QUANTILE_DISC({0}, {quantile}){agg}",
    "implode": "LIST({0}{order}){agg}",
    "null_count": "COUNT_IF({0} IS NULL){agg}",
    "mode skew kurtosis arg_max arg_min": "",
}
templates(Expression, _AGGREGATES | {"len": "COUNT(*){agg}"}, "aggregate")
templates(
    Expression,
    {
        **{
            f"cum_{name}|cum{name}": f"{name.upper()}({{0}}){{over:{RUNNING}}}"
            for name in ("sum", "max", "min", "count")
        },
        "shift(n=1, fill_value=None)": "LAG({0}, {n}, {fill_value}){over}",
        "diff(n=1)": "({0} - LAG({0}, {n}){over})",
        "pct_change(n=1)": "({0} / LAG({0}, {n}){over} - 1)",
        "forward_fill": f"LAST_VALUE({{0}} IGNORE NULLS){{over:{RUNNING}}}",
        "backward_fill cum_prod ewm_mean ewm_std interpolate": "",
        "is_duplicated is_unique is_first_distinct": "",
    },
    "window",
)
templates(
    Expression,
    functions.SCALARS
    | {f"dt.{name}": form for name, form in functions.DATE_PARTS.items()}
    | {
        "is_null": "({0} IS NULL)",
        "is_not_null": "({0} IS NOT NULL)",
        "is_nan": "ISNAN({0})",
        "not_|is_not": "(NOT {0})",
        "neg": "(-{0})",
        "pow(exponent:col)": "POWER({0}, {exponent})",
        "and_(other)": "({0} AND {other})",
        "or_(other)": "({0} OR {other})",
        "is_between(lower_bound:col, upper_bound:col, closed='both')": (
            "({0} BETWEEN {lower_bound} AND {upper_bound})"
        ),
        "drop_nulls|rechunk|set_sorted": "{0}",
        "str.to_lowercase": "LOWER({0})",
        "str.to_uppercase": "UPPER({0})",
        "str.strip_chars": "TRIM({0})",
        "str.len_chars": "LENGTH({0})",
        "str.contains(pattern)": "REGEXP_MATCHES({0}, {pattern})",
        "str.starts_with(prefix)": "STARTS_WITH({0}, {prefix})",
        "str.ends_with(suffix)": "ENDS_WITH({0}, {suffix})",
        "str.slice(offset, length)": "SUBSTRING({0}, {offset} + 1, {length})",
        "str.to_date|dt.date": "CAST({0} AS DATE)",
        "str.to_datetime": "CAST({0} AS TIMESTAMP)",
        "dt.weekday": "ISODOW({0})",
        "dt.strftime|dt.to_string(format)": "STRFTIME({0}, {format})",
        "dt.convert_time_zone(time_zone)": "({0} AT TIME ZONE {time_zone})",
        "dt.month_start": "DATE_TRUNC('month', {0})",
        "fill_nan hash cut is_finite is_infinite is_not_nan eq_missing ne_missing str.replace str.replace_all"
        " str.extract str.split str.strptime str.zfill str.to_titlecase str.len_bytes str.to_integer str.head"
        " str.tail str.strip_prefix str.strip_suffix str.json_path_match dt.offset_by dt.total_days"
        " dt.total_hours dt.total_minutes dt.total_seconds dt.epoch dt.month_end dt.ordinal_day"
        " dt.replace_time_zone list.len list.get list.first list.last list.sum list.mean list.min list.max"
        " list.contains list.join list.unique": "",
    },
)
templates(
    Functions(Expression, "polars"),
    {
        "coalesce(*rest:col)": "COALESCE({rest})",
        "max_horizontal(*rest:col)": "GREATEST({rest})",
        "min_horizontal(*rest:col)": "LEAST({rest})",
        "sum_horizontal(*rest:col)": "COALESCE(LIST_SUM([{rest}]), 0)",
        "mean_horizontal(*rest:col)": "LIST_AVG([{rest}])",
        "struct(*rest:col)": "ROW({rest})",
        "concat_list(*rest:col)": "[{rest}]",
        "len": "COUNT(*){agg}",
        "corr(a:col, b:col)": "CORR({a}, {b}){agg}",
        "date(year:col, month:col, day:col)": "MAKE_DATE({year}, {month}, {day})",
    },
)
_UNITS = {
    "1d": "day",
    "1w": "week",
    "1mo": "month",
    "1q": "quarter",
    "1y": "year",
    "1h": "hour",
    "1m": "minute",
}
Expression.getters |= {
    name: partial(Namespace, prefix=name) for name in ("str", "dt", "list", "name", "struct")
}
Expression.methods |= {
    "cast": lambda own, dtype, strict=True: own.like(functions.cast(own, dtype, strict is True)),
    "clip": lambda own, lower_bound=None, upper_bound=None: own.like(
        functions.clipped(own, *(x if x is None else expression(x) for x in (lower_bound, upper_bound)))
    ),
    "filter": lambda own, *tests, **equal: own.like(case([(all_of(tests, equal), own)], None)),
    "sort_by": lambda own, *by, descending=False: own.like(
        own.expr, order=tuple(key.sql for key in keys(by, descending))
    ),
    "unique": lambda own, **_: own.like(sql("py_unique({0})", own), before_unique=own.expr),
    "sort": lambda own, descending=False: own.invoke("sort_by", own, descending=descending),
    "map_elements": lambda own, function, **_: own.like(applied(function, Cell(own.expr))),
    "name.suffix": lambda own, suffix: own.like(own.expr, name=own.name + suffix),
    "name.prefix": lambda own, prefix: own.like(own.expr, name=prefix + own.name),
    "struct.field": lambda own, name: own.like(sql("STRUCT_EXTRACT({0}, {1})", own, name), name=name),
    "dt.truncate": lambda own, every: own.like(
        sql(
            "DATE_TRUNC({1}, {0})" if every in _UNITS else "py_period({0}, {1})",
            own,
            _UNITS.get(every, every),
        )
    ),
    "when": lambda own, *tests, **equal: own.like(own.expr, test=all_of(tests, equal)),
    "otherwise": lambda own, value: own.like(case(own.arms, expression(value)), arms=[]),
}
Series.methods |= dict.fromkeys(["to_list", "to_numpy", "unique", "implode"], lambda own: own)
Series.methods["item"] = lambda own: own.invoke("max")
CONSTANTS["polars.col"] = _Col()


def _aggregate(name: str, *columns: Any) -> Any:
    return call(_Col().call(*columns).attribute(name)) if columns else _refuse()


FUNCTIONS.update({f"polars.{name}": partial(_aggregate, name) for name in (*functions.ROLLED, "n_unique")})
FUNCTIONS.update(
    {
        "polars.lit": lambda value, dtype=None: Expression(
            functions.cast(value, dtype) if dtype else expr_of(value), "literal"
        ),
        "polars.when": lambda *tests, **equal: Expression(sql("NULL"), "literal").invoke(
            "when", *tests, **equal
        ),
        "polars.count": lambda *names: (
            _aggregate("count", *names) if names else Expression(sql("COUNT(*){agg}"), "count")
        ),
        "polars.all": lambda *names: _aggregate("all", *names) if names else Several(),
        "polars.exclude": lambda *names: Several(but=flattened(names)),
        "polars.all_horizontal": lambda *tests: Expression(sql("({0})", all_of(tests, {})), "all"),
        "polars.any_horizontal": lambda *tests: Expression(
            sql("({0})", listed(_columns(tests), " OR ")), "any"
        ),
        "polars.duration": lambda **parts: Expression(
            sql("py_duration({0})", [(name, expression(each)) for name, each in parts.items()]), "duration"
        ),
    }
)
FUNCTIONS.update(
    {
        f"polars.selectors.{name}": lambda *args, name_=name: Several(test=[name_, args])
        for name in words(
            "numeric float integer string temporal starts_with ends_with contains matches by_dtype"
        )
    }
)


class _OtherFunctions(Value):
    """Those of `polars` that are not known. Their strings may name columns."""

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Expression:
        return Expression(marked(Unknown(f"polars.{name}", args, kwargs)), name)


def _other_function(module: Unknown, name: str) -> Value | None:
    makes_column = name.islower() and not name.startswith(("read_", "scan_", "from_", "collect", "json_"))
    return _OtherFunctions() if module.label == "polars" and makes_column else None


def _aliased(made: Unknown, name: str) -> Value | None:
    is_one = name == "alias" and made.sources and all(isinstance(each, Expression) for each in made.sources)
    return Expression(marked(made)) if is_one else None


ADOPTERS.extend([_other_function, _aliased])


@function("polars.concat_str")
def _concat_str(*values: Any, separator: str = "") -> Expression:
    columns = _columns(values)
    parts = flattened([(separator, each) for each in columns])[1:]
    return Expression(sql("({0})", listed(parts, " || ")), columns[0].name)


@Expression.method("then")
def _then(own: Any, value: Any) -> Any:
    arms = [*getattr(own, "arms", []), (own.test, expression(value))]
    return own.like(case(arms), arms=arms, name=arms[0][1].name or "literal")


@Expression.method("over")
def _over(own: Expression, *partition_by: Any, order_by: Any = None) -> Any:
    ordered = own.expr.ordered([key.sql for key in keys([order_by])]) if order_by is not None else own.expr
    if own.expr.is_marked and not own.expr.is_windowed:
        ordered = sql("FIRST({0}){agg}", ordered)  # What is not understood may use the whole group.
    return own.like(ordered.over([each.expr for each in _columns(partition_by)]))


@Expression.method("fill_null")
def _fill_null(own: Expression, value: Any = None, strategy: str | None = None) -> Any:
    if strategy in ("forward", "backward"):
        return own.invoke(f"{strategy}_fill")
    if strategy:
        value = {"zero": 0, "one": 1}[strategy] if strategy in ("zero", "one") else own.invoke(strategy)
    return own.like(sql("COALESCE({0}, {1})", own, value))


@Expression.method("is_in")
def _is_in(own: Expression, other: Any) -> Any:
    if isinstance(other, Series):
        return own.like(sql("({0} IN {1})", own, other.relation.scalar(other.expr)))
    if isinstance(other, str | Expression):
        return own.like(sql("LIST_CONTAINS({1}, {0})", own, expression(other)))
    return own.like(sql("({0} IN ({1}))", own, listed(elements(other) or [other])))


@Expression.method("rank")
def _rank(own: Expression, method: str = "average", *, descending: bool = False) -> Any:
    form = {"ordinal": "ROW_NUMBER(){over}", "dense": "DENSE_RANK(){over}", "min": "RANK(){over}"}.get(method)
    return own.like(
        sql(form or "py_rank(RANK(){over}, {0})", method).ordered(
            [key.sql for key in keys([own], descending)]
        )
    )


@Expression.method("replace")
def _replace(own: Expression, old: Any, new: Any = None, *, return_dtype: Any = None, **default: Any) -> Any:
    olds = flattened([old])
    mapping = (
        old
        if isinstance(old, dict)
        else dict(zip(olds, new if isinstance(new, list) else [new] * len(olds), strict=True))
    )
    return own.like(recoded(own, mapping, default.get("default", own)))


Expression.methods["replace_strict"] = lambda own, *args, default=None, **kwargs: _replace(
    own, *args, default=default, **kwargs
)


def _rolling(
    form: str, own: Expression, window_size: Any, *, min_samples: Any = None, min_periods: Any = None
) -> Any:
    return own.like(
        functions.rolled(
            form, own, functions.rows_back(window_size), min_samples or min_periods or window_size
        )
    )


def _rolling_by(form: str, own: Expression, by: Any, window_size: str) -> Any:
    return own.like(
        functions.rolled(form, own, functions.time_back(window_size), 1).ordered([expression(by).expr])
    )


for _name, _form in functions.ROLLED.items():
    Expression.methods |= {
        f"rolling_{_name}": partial(_rolling, _form),
        f"rolling_{_name}_by": partial(_rolling_by, _form),
    }
