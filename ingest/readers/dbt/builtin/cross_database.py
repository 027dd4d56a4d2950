"""dbt's cross-database macros. Parameters keep dbt's names, since templates pass them by keyword."""

from collections.abc import Callable
from typing import Any

from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.jinja.unknown import is_marked

_FAMILIES = {
    "athena": "trino",
    "databricks": "spark",
    "doris": "mysql",
    "dune": "trino",
    "fabric": "tsql",
    "hive": "spark",
    "presto": "trino",
    "starrocks": "mysql",
}
_TYPES = {
    "string": {"": "text", "bigquery": "string", "spark": "string", "clickhouse": "String"}
    | dict.fromkeys(("trino", "tsql"), "varchar")
    | {"mysql": "char"},
    "timestamp": {"": "timestamp", "tsql": "datetime2", "clickhouse": "DateTime", "mysql": "datetime"},
    "float": {"": "float", "bigquery": "float64", "trino": "double"},
    "numeric": {"": "numeric(28, 6)", "bigquery": "numeric"},
    "bigint": {"": "bigint", "bigquery": "int64"},
    "int": {"": "integer", "bigquery": "int64"},
    "boolean": {"": "boolean", "tsql": "bit"},
}
# Each dialect has its own place for the unit, and one in the wrong place would read as a column.
_DATE_ADD = {
    "": "({date} + ({count}) * interval '1 {unit}')",
    "bigquery": "datetime_add(cast({date} as datetime), interval ({count}) {unit})",
    "mysql": "date_add({date}, interval ({count}) {unit})",
    "trino": "date_add('{unit}', {count}, {date})",
} | dict.fromkeys(("snowflake", "redshift", "tsql", "spark"), "dateadd({unit}, {count}, {date})")
_DATE_DIFF = {
    "": "date_part('{unit}', age({second}, {first}))",
    **dict.fromkeys(("duckdb", "trino", "clickhouse"), "date_diff('{unit}', {first}, {second})"),
    "bigquery": "datetime_diff(cast({second} as datetime), cast({first} as datetime), {unit})",
    "mysql": "timestampdiff({unit}, {first}, {second})",
} | dict.fromkeys(("snowflake", "redshift", "tsql", "spark"), "datediff({unit}, {first}, {second})")
_DATE_TRUNC = {
    "": "date_trunc('{unit}', {date})",
    "bigquery": "timestamp_trunc(cast({date} as timestamp), {unit})",
    "tsql": "datetrunc({unit}, {date})",
}
_ARRAY = {"": "array[{}]", "snowflake": "array_construct({})", "bigquery": "[{}]"}
_ARRAY |= {"spark": "array({})", "tsql": "json_array({})", "mysql": "json_array({})"}
_SAFE_CAST = {"": "cast", "bigquery": "safe_cast"} | dict.fromkeys(("snowflake", "trino", "tsql"), "try_cast")


def unit_of(datepart: Any) -> str:
    """Which unit it is makes no difference to lineage."""
    return "day" if is_marked(datepart) else str(datepart).strip("'\" ").lower()


class CrossDatabase:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._family = _FAMILIES.get(target.dialect, target.dialect)

    def _spelling(self, spellings: dict[str, str]) -> str:
        return spellings.get(self._family, spellings[""])

    def _type(self, name: str) -> str:
        return self._spelling(_TYPES[name])

    def _types(self) -> dict[str, Callable[[], str]]:
        def macro(name: str) -> Callable[[], str]:
            return lambda: self._type(name)

        return {f"type_{name}": macro(name) for name in _TYPES}

    def dateadd(self, datepart: Any, interval: Any, from_date_or_timestamp: Any) -> str:
        return self._spelling(_DATE_ADD).format(
            unit=unit_of(datepart), count=interval, date=from_date_or_timestamp
        )

    def datediff(self, first_date: Any, second_date: Any, datepart: Any) -> str:
        return self._spelling(_DATE_DIFF).format(unit=unit_of(datepart), first=first_date, second=second_date)

    def date_trunc(self, datepart: Any, date: Any) -> str:
        return self._spelling(_DATE_TRUNC).format(unit=unit_of(datepart), date=date)

    def last_day(self, date: Any, datepart: Any) -> str:
        following = self.dateadd(datepart, 1, self.date_trunc(datepart, date))
        return self.cast(self.dateadd("day", -1, following), "date")

    def date(self, year: Any, month: Any, day: Any) -> str:
        return self.cast(f"'{year:0>4}-{month:0>2}-{day:0>2}'", "date")

    def current_timestamp(self) -> str:
        return "now()" if self._family == "clickhouse" else "current_timestamp"

    current_timestamp_backcompat = current_timestamp_in_utc_backcompat = current_timestamp
    current_timestamp_in_utc = snapshot_get_time = current_timestamp

    def cast(self, field: Any, type: Any) -> str:
        return f"cast({field} as {type})"

    def safe_cast(self, field: Any, type: Any) -> str:
        return f"{self._spelling(_SAFE_CAST)}({field} as {type})"

    def cast_bool_to_text(self, field: Any) -> str:
        return self.cast(field, self._type("string"))

    def concat(self, fields: Any) -> str:
        if self._family in ("tsql", "mysql"):
            return f"concat({', '.join(map(str, fields))}, '')"
        return " || ".join(map(str, fields))

    def hash(self, field: Any) -> str:
        return f"md5({self.cast(field, self._type('string'))})"

    def length(self, expression: Any) -> str:
        return f"length({expression})"

    def position(self, substring_text: Any, string_text: Any) -> str:
        return f"position({substring_text} in {string_text})"

    def replace(self, field: Any, old_chars: Any, new_chars: Any) -> str:
        return f"replace({field}, {old_chars}, {new_chars})"

    def right(self, string_text: Any, length_expression: Any) -> str:
        return f"right({string_text}, {length_expression})"

    def split_part(self, string_text: Any, delimiter_text: Any, part_number: Any) -> str:
        return f"split_part({string_text}, {delimiter_text}, {part_number})"

    def string_literal(self, value: Any) -> str:
        return f"'{value}'"

    def escape_single_quotes(self, expression: Any) -> str:
        return str(expression).replace("'", "\\'" if self._family in ("bigquery", "spark") else "''")

    def any_value(self, expression: Any) -> str:
        return f"any_value({expression})"

    def bool_or(self, expression: Any) -> str:
        return f"bool_or({expression})"

    def listagg(
        self, measure: Any, delimiter_text: Any = "','", order_by_clause: Any = None, limit_num: Any = None
    ) -> str:
        if self._family in ("snowflake", "redshift", "trino", "oracle", "tsql"):
            ordered = f" within group ({order_by_clause})" if order_by_clause else ""
            function = "string_agg" if self._family == "tsql" else "listagg"
            return f"{function}({measure}, {delimiter_text}){ordered}"
        return f"string_agg({measure}, {delimiter_text} {order_by_clause or ''})"

    def array_construct(self, inputs: Any = (), data_type: Any = None) -> str:
        return self._spelling(_ARRAY).format(", ".join(map(str, inputs)))

    def array_append(self, array: Any, new_element: Any) -> str:
        return f"array_append({array}, {new_element})"

    def array_concat(self, array_1: Any, array_2: Any) -> str:
        return f"array_concat({array_1}, {array_2})"

    def equals(self, expr1: Any, expr2: Any) -> str:
        return f"({expr1} = {expr2} or ({expr1} is null and {expr2} is null))"

    def except_(self) -> str:
        return "except distinct" if self._family == "bigquery" else "except"

    def intersect(self) -> str:
        return "intersect distinct" if self._family == "bigquery" else "intersect"
