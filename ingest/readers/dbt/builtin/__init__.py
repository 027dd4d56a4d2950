"""Our own versions of the macros that a bare repo lacks.

They give SQL that reads the same columns as the original and names its outputs alike. It is for
tracing, and is never sent to a warehouse. A whole query begins with a newline, as the original does:
models rely on that to end a comment before it.
"""

from collections.abc import Callable
from typing import Any

from graph.core.sql_types import TableSchema
from ingest.readers.dbt.builtin.calendars import Calendars
from ingest.readers.dbt.builtin.cross_database import CrossDatabase
from ingest.readers.dbt.builtin.fivetran import Fivetran
from ingest.readers.dbt.builtin.introspection import Introspection
from ingest.readers.dbt.builtin.naming import Naming
from ingest.readers.dbt.builtin.utils import Utils
from ingest.readers.dbt.jinja.macros import DBT, Builtins, Function
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.jinja.sandbox import Sandbox


def builtin_packages(
    target: Target,
    sandbox: Sandbox,
    columns_of: Callable[[Any], TableSchema],
    var: Function,
    source: Function,
    of_target: Callable[[str], Any],
    ask: Callable[[Any], None],
) -> dict[str, Builtins]:
    sql = CrossDatabase(target)
    calendars = _macros(Calendars(sql))
    core = _macros(sql) | sql._types() | _only(calendars, "date_spine", "generate_series")
    # dbt_utils held the cross-database macros until its 1.0.
    utils = core | _macros(Utils(sql, sandbox, var))
    introspection = _macros(Introspection(target, sandbox, columns_of, ask))
    fivetran = _macros(Fivetran(sql, var, source))
    return {
        DBT: Builtins({}, core | _macros(Naming(of_target))),
        "dbt_utils": Builtins(utils, introspection | _only(calendars, "date_spine")),
        "fivetran_utils": Builtins(fivetran, _only(fivetran, "fill_staging_columns")),
        "dbt_date": Builtins(calendars, _only(calendars, "get_base_dates")),
    }


def _only(macros: dict[str, Function], *names: str) -> dict[str, Function]:
    return {name: macros[name] for name in names}


def _macros(group: object) -> dict[str, Function]:
    """A trailing underscore only keeps a name clear of Python's keywords."""
    return {name.rstrip("_"): getattr(group, name) for name in vars(type(group)) if not name.startswith("_")}
