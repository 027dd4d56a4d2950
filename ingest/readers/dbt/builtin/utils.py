"""The macros of dbt_utils that only make text."""

import re
from typing import Any

from ingest.readers.dbt.builtin.cross_database import CrossDatabase
from ingest.readers.dbt.jinja.macros import Function
from ingest.readers.shared.jinja.sandbox import Sandbox
from ingest.readers.shared.jinja.unknown import is_marked


class Utils:
    def __init__(self, sql: CrossDatabase, sandbox: Sandbox, var: Function) -> None:
        self._sql, self._sandbox, self._var = sql, sandbox, var

    def _as_text(self, field: Any) -> str:
        return self._sql.cast(field, self._sql._type("string"))

    def _hashed(self, fields: Any, null: str) -> str:
        parts = [part for field in fields for part in ("'-'", f"coalesce({self._as_text(field)}, '{null}')")]
        return f"md5({self._sql.concat(parts[1:])})"

    def generate_surrogate_key(self, field_list: Any) -> str:
        is_legacy = self._var("surrogate_key_treat_nulls_as_empty_strings", False)
        return self._hashed(field_list, "" if is_legacy else "_dbt_utils_surrogate_key_null_")

    def surrogate_key(self, field_list: Any, *more: Any) -> str:
        return self._hashed([field_list, *more] if isinstance(field_list, str) else field_list, "")

    def safe_add(self, field_list: Any, *more: Any) -> str:
        fields = [field_list, *more] if isinstance(field_list, str) else field_list
        return " + ".join(f"coalesce({field}, 0)" for field in fields)

    def safe_subtract(self, field_list: Any) -> str:
        return " - ".join(f"coalesce({field}, 0)" for field in field_list)

    def safe_divide(self, numerator: Any, denominator: Any) -> str:
        return f"({numerator}) / nullif(({denominator}), 0)"

    def group_by(self, n: Any) -> str:
        if is_marked(n):
            return "group by all"
        return "group by " + ", ".join(
            str(position) for position in self._sandbox.turns(range(1, int(n) + 1))
        )

    def slugify(self, string: Any) -> str:
        slug = re.sub(r"[^a-z0-9_]", "", re.sub(r"[ -]+", "_", str(string).lower()))
        return f"_{slug}" if slug[:1].isdigit() else slug

    def pivot(
        self,
        column: Any,
        values: Any,
        alias: Any = True,
        agg: Any = "sum",
        cmp: Any = "=",
        prefix: Any = "",
        suffix: Any = "",
        then_value: Any = 1,
        else_value: Any = 0,
        quote_identifiers: Any = True,
        distinct: Any = False,
    ) -> str:
        def item(value: Any) -> str:
            test = f"{column} {cmp} '{self._sql.escape_single_quotes(value)}'"
            case = f"case when {test} then {then_value} else {else_value} end"
            name = f"{prefix}{value}{suffix}"
            name = self._sql._target.quote(name) if quote_identifiers else self.slugify(name)
            return f", {agg}({'distinct ' if distinct else ''}{case}){f' as {name}' if alias else ''}\n"

        return self._sandbox.budget.join(map(item, values))[2:].rstrip()

    def deduplicate(self, relation: Any, partition_by: Any, order_by: Any) -> str:
        window = f"row_number() over (partition by {partition_by} order by {order_by})"
        return f"\nselect * from {relation} qualify {window} = 1"

    def width_bucket(self, expr: Any, min_value: Any, max_value: Any, num_buckets: Any) -> str:
        return f"width_bucket({expr}, {min_value}, {max_value}, {num_buckets})"

    def haversine_distance(self, lat1: Any, lon1: Any, lat2: Any, lon2: Any, unit: Any = "mi") -> str:
        north, east = (f"power(sin(radians(({b}) - ({a})) / 2), 2)" for a, b in ((lat1, lat2), (lon1, lon2)))
        diameter = 12742 if unit == "km" else 7918
        return f"{diameter} * asin(sqrt({north} + cos(radians({lat1})) * cos(radians({lat2})) * {east}))"

    def get_url_host(self, field: Any) -> str:
        return f"regexp_extract({field}, '^(?:[a-z-]+://)?([^/?]*)', 1)"

    def get_url_path(self, field: Any) -> str:
        return f"regexp_extract({field}, '^(?:[a-z-]+://)?[^/?]*/([^?]*)', 1)"

    def get_url_parameter(self, field: Any, url_parameter: Any) -> str:
        return f"nullif(regexp_extract({field}, '{url_parameter}=([^&]*)', 1), '')"

    def log_info(self, message: Any = "") -> str:
        return ""

    pretty_log_format = pretty_time = log_info
