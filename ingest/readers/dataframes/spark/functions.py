"""`pyspark.sql.functions` and `snowflake.snowpark.functions`, UDFs among them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ingest.readers.dataframes import functions as shared
from ingest.readers.dataframes.cells import applied
from ingest.readers.dataframes.columns import Column, Functions, flattened, templates
from ingest.readers.dataframes.frames import ColumnName, ColumnNames
from ingest.readers.dataframes.python.objects import Function
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import FAULTS
from ingest.readers.dataframes.python.values import ADOPTERS, FUNCTIONS, HOLE, Unknown, Value
from ingest.readers.dataframes.spark.columns import DataType, SparkColumn, column, selected
from ingest.readers.dataframes.sql.expressions import expr_of, listed, sql
from ingest.readers.dataframes.sql.relations import marked

SPARK, SNOWPARK = "pyspark.sql.functions", "snowflake.snowpark.functions"
_BOTH = Functions(SparkColumn, SPARK, SNOWPARK)

# After their first, these take a string as it is.
_OF_ONE_COLUMN = """acos asin atan ascii base64 bin bround cbrt char_length crc32 date_format dayname
dayofweek dayofyear decode degrees encode flatten format_number from_csv from_json from_unixtime
from_utc_timestamp get_json_object hex initcap last_day length lpad map_entries map_keys map_values md5
monthname next_day parse_json quote radians regexp_extract regexp_replace reverse rpad sha1 sha2 shiftleft
shiftright signum size array_size cardinality sort_array array_contains array_distinct array_join array_max
array_min array_position array_remove array_sort element_at slice soundex split substring_index
timestamp_millis timestamp_seconds to_char to_csv to_json to_unix_timestamp to_utc_timestamp to_varchar
translate trunc unbase64 unhex unix_date unix_millis unix_seconds unix_timestamp weekday weekofyear instr
ltrim rtrim to_variant window"""
# These take every string as a column's name.
_OF_COLUMNS = """add_months array array_construct array_except array_intersect array_union arrays_overlap
arrays_zip atan2 create_map hash hypot levenshtein make_date map_concat map_from_arrays months_between
named_struct nanvl nvl2 object_construct pmod struct xxhash64 regexp regexp_like rlike contains startswith
endswith left right replace split_part try_add try_divide try_multiply try_subtract"""
_AGGREGATES = """collect_list collect_set array_agg listagg approx_count_distinct percentile
percentile_approx approx_percentile mode kurtosis skewness any_value sum_distinct sumDistinct grouping"""
_OWN_NAMES = {
    "window": "window",
    "session_window": "session_window",
    "explode": "col",
    "explode_outer": "col",
}
_VARIADIC = {*_OF_COLUMNS.split(), "coalesce", "greatest", "least", "concat", "concat_ws", "countDistinct"}

templates(
    _BOTH,
    {
        **{name: each for name, each in shared.SCALARS.items() if name != "log"},
        **shared.DATE_PARTS,
        **dict.fromkeys(_OF_ONE_COLUMN.split(), ""),
        **{f"{name}(*columns:col)": f"py_{name}({{columns}})" for name in _OF_COLUMNS.split()},
        **{
            f"{name}(*columns:col)": f"{name.upper()}({{columns}})"
            for name in ("coalesce", "greatest", "least")
        },
        **{name: f"{name.upper()}({{0}})" for name in ("lower", "upper", "trim", "isnan")},
        "round(scale=0)": "ROUND({0}, {scale})",
        "pow power(exponent:col)": "POWER({0}, {exponent})",
        "log(*columns:col)": "py_log({columns})",
        **{f"{name}(other:col)": f"py_{name}({{0}}, {{other}})" for name in ("repeat", "get")},
        "dayofmonth": "DAY({0})",
        "nvl ifnull(other:col)": "COALESCE({0}, {other})",
        "nullif(other:col)": "NULLIF({0}, {other})",
        "zeroifnull": "COALESCE({0}, 0)",
        "iff(then, otherwise)": "CASE WHEN {0} THEN {then} ELSE {otherwise} END",
        "div0(other:col)": "CASE WHEN {other} = 0 THEN 0 ELSE {0} / {other} END",
        "isnull is_null": "({0} IS NULL)",
        "isnotnull": "({0} IS NOT NULL)",
        "not_": "(NOT {0})",
        "negate negative": "(-{0})",
        "concat(*columns:col)": "CONCAT({columns})",
        "concat_ws(pattern, *columns:col)": "CONCAT_WS({pattern}, {columns})",
        **{
            f"{name}(given, *columns:col)": f"py_{name}({{given}}, {{columns}})"
            for name in ("format_string", "timestamp_add", "timestamp_diff")
        },
        "substring substr(start:col, length:col)": "SUBSTRING({0}, {start}, {length})",
        "locate(text, within:col, start=1)": "py_locate({text}, {within}, {start})",
        "to_date": "CAST({0} AS DATE)",
        "to_timestamp": "CAST({0} AS TIMESTAMP)",
        "date_trunc(unit, moment:col)": "DATE_TRUNC({unit}, {moment})",
        "date_add dateadd(days:col)": "({0} + TO_DAYS({days}))",
        "date_sub(days:col)": "({0} - TO_DAYS({days}))",
        "datediff date_diff(start:col)": "DATE_DIFF('day', {start}, {0})",
        "explode": "UNNEST({0})",
        "explode_outer": "UNNEST(COALESCE({0}, [NULL]))",
        "current_date": "CURRENT_DATE",
        "current_timestamp now sysdate": "CURRENT_TIMESTAMP",
        "rand random randn(seed=None)": "RANDOM()",
        "uuid": "UUID()",
        "monotonically_increasing_id": "py_increasing(UUID())",
        "input_file_name": "py_input_file_name()",
        **{
            name: f"{name.upper()}(){{over}}"
            for name in ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist"]
        },
        "ntile(n)": "NTILE({n}){over}",
        "lag(offset=1, default=None)": "LAG({0}, {offset}, {default}){over}",
        "lead(offset=1, default=None)": "LEAD({0}, {offset}, {default}){over}",
        "nth_value(offset)": "NTH_VALUE({0}, {offset}){over}",
        **shared.AGGREGATES,
        "first first_value": "FIRST({0}{order}){agg}",
        "last last_value": "LAST({0}{order}){agg}",
        **{
            name: f"{name.upper()}({{0}}){{agg}}"
            for name in ["stddev_pop", "stddev_samp", "var_pop", "var_samp"]
        },
        **{name: f"{name.upper()}({{0}}){{agg}}" for name in ("bool_and", "bool_or", "count_if")},
        **{
            f"{name}(other:col)": f"{name.upper()}({{0}}, {{other}}){{agg}}"
            for name in ("max_by", "min_by", "corr")
        },
        "countDistinct count_distinct(*columns:col)": "COUNT(DISTINCT {columns}){agg}",
    },
)
templates(_BOTH, dict.fromkeys(_AGGREGATES.split(), ""), "aggregate")
templates(
    Functions(SparkColumn, SNOWPARK),
    {
        "datediff(unit, start:col, end:col)": "DATE_DIFF({unit}, {start}, {end})",
        "dateadd(unit, count:col, moment:col)": "py_dateadd({unit}, {count}, {moment})",
        "date_part(unit, moment:col)": "DATE_PART({unit}, {moment})",
        "concat_ws(*columns:col)": "CONCAT_WS({columns})",
    },
)


def _called(name: str, handler: Callable[..., Any] | None, /, *args: Any, **kwargs: Any) -> Any:
    """With the name that Spark gives it. Any text in a call that is not followed may name a column."""
    args = tuple("*" if name in _VARIADIC and isinstance(each, ColumnNames) else each for each in args)
    given = flattened([*args, *kwargs.values()])
    is_hidden = any(isinstance(each, Function | ColumnName | ColumnNames) for each in given) or any(
        isinstance(each, Unknown) or (isinstance(each, str) and HOLE.search(each))
        for each in given[: None if name in _VARIADIC else 1]
    )
    try:
        made = handler(*map(_with_star, args), **kwargs) if handler and not is_hidden else None
    except FAULTS:
        made = None
    # A template that does not fit takes the names of columns for plain text.
    if made is None or _start(made).startswith(f"py_{name}(NULL"):
        made = SparkColumn(marked(Unknown(name, args, kwargs)))
    if name in _OWN_NAMES:
        return made.like(made.expr, name=_OWN_NAMES[name])
    inner = (
        "1" if each == "*" else str(getattr(each, "name", each))
        for each in given
        if isinstance(each, str | Column)
    )
    return made.like(made.expr, name=HOLE.sub("", f"{name.replace('mean', 'avg')}({', '.join(inner)})"))


def _start(made: Column) -> str:
    return "".join(getattr(each, "sql", "") for each in made.expr.parts[:2])


def _with_star(value: Any) -> Any:
    return column(value) if isinstance(value, str) and value == "*" else value


class Udf(Value):
    """Whatever a UDF does, it sees only its arguments. An edit to its code changes the digest."""

    def __init__(self, action: Any, kinds: list[Any]) -> None:
        self.action, self.kinds = action, kinds

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.action is None:
            return Udf(args[0], self.kinds)
        code = Unknown("UDF", self.action, self.kinds)
        values = [column(each) for each in flattened([*args, *kwargs.values()])]
        return SparkColumn(
            marked(code, *values) if code.sources else sql("py_udf({0})", listed([code.digest, *values]))
        )


def udf(*args: Any, **kwargs: Any) -> Udf:
    """With no function, as in `@udf("int")`, it waits for one."""
    first = kwargs.get("f") or kwargs.get("func") or next(iter(args), None)
    is_type = isinstance(first, str | DataType) or getattr(first, "label", "").endswith("Type")
    return Udf(
        None if is_type else first,
        [each for each in (*args, *kwargs.values()) if is_type or each is not first],
    )


Udf.methods["decorate"] = Udf.call
Udf.methods["asNondeterministic"] = lambda own: own


def _over_elements(name: str, values: Any, action: Any) -> SparkColumn:
    array = column(values)
    return SparkColumn(sql(f"py_{name}({{0}}, {{1}})", array, applied(action, array)))


def _folded(values: Any, start: Any, step: Any, *finish: Any) -> SparkColumn:
    made = call(step, column(start), column(values))
    return SparkColumn(sql("py_fold({0})", call(finish[0], made) if finish else made))


class _Unlisted(Value):
    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return _called(name, None, *args, **kwargs)


_PLAIN: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ["col", "column"], lambda *names: column(".".join(names) if len(names) > 1 else names[0])
    ),
    **dict.fromkeys(["udf", "pandas_udf"], udf),
    **{name: partial(_over_elements, name) for name in ("transform", "filter", "exists", "forall")},
    **{
        name: lambda value, name=name: column(value).invoke(name)
        for name in SparkColumn.methods
        if name.startswith(("asc", "desc"))
    },
    **dict.fromkeys(["aggregate", "reduce"], _folded),
    "lit": lambda value: SparkColumn(expr_of(value)),
    "when": partial(shared.when, SparkColumn),
    "broadcast": lambda frame: frame,
    "cast": lambda value, to: column(value).invoke("cast", to),
}
for _module, _dialect in ((SPARK, "spark"), (SNOWPARK, "snowflake")):
    for _name in [each for each in FUNCTIONS if each.startswith(f"{_module}.")]:
        FUNCTIONS[_name] = partial(_called, _name.rpartition(".")[2], FUNCTIONS[_name])
    _own = _PLAIN | dict.fromkeys(["expr", "sql_expr"], partial(selected, dialect=_dialect))
    FUNCTIONS.update({f"{_module}.{name}": handler for name, handler in _own.items()})
ADOPTERS.append(lambda owner, _: _Unlisted() if owner.label in (SPARK, SNOWPARK) else None)
