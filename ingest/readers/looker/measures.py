"""Measures as aggregates, with their own filters."""

from typing import TYPE_CHECKING

from ingest.readers.looker.fields import Field
from ingest.readers.looker.snippets import wrapped
from ingest.readers.shared.sql_text import translated
from ingest.readers.shared.tiles import CannotLower

if TYPE_CHECKING:
    from ingest.readers.looker.scope import Scope

_PLAIN = {"sum": "SUM", "average": "AVG", "avg": "AVG", "min": "MIN", "max": "MAX"}
_AGGREGATES = (*_PLAIN, "count", "median", "percentile", "list")
_OVER_THE_RESULT = ("running_total", "percent_of_total", "percent_of_previous")


def measure_sql(scope: "Scope", alias: str, field: Field) -> str:
    """Beside LookML's types there is `count_values`, for a tool whose count takes an expression."""
    block = field.block
    tests = [scope.filter(name, alias, value) for name, value in block.filters().items() if value]
    if block.get("filter_expression"):
        tests.append(wrapped(scope.expression(block.get("filter_expression"), field.name)))
    if field.type == "period_over_period":
        return scope.opaque(
            field, field.type, *(scope.sql(block.get(k), alias) for k in ("based_on", "based_on_time"))
        )
    if not (based_on := block.get("based_on")):
        return _aggregate(scope, alias, field, tests)
    # A custom measure aggregates a dimension, or adds filters to a measure.
    owner, base = scope.field(based_on, alias)
    if not base.is_measure:
        return _aggregate(scope, owner, field, tests, scope.sql(based_on, alias))
    scope.used.add(owner)
    tests += [scope.filter(name, owner, value) for name, value in base.block.filters().items() if value]
    return _aggregate(scope, owner, base, tests)


def _aggregate(scope: "Scope", alias: str, field: Field, tests: list[str], value: str = "") -> str:
    def kept(sql: str) -> str:
        return f"CASE WHEN {' AND '.join(tests)} THEN {sql} ELSE NULL END" if tests else sql

    block, type = field.block, field.type.removesuffix("_distinct").removesuffix("_values")
    if field.type == "count" and not value:
        key = _key(scope, alias, field) if alias != scope.base or alias in scope.repeated else ""
        counted = kept(key) if key else kept("1") if tests else "*"
        return f"COUNT({'DISTINCT ' if key and alias in scope.repeated else ''}{counted})"
    if block.get("list_field"):
        value = scope.sql(block.get("list_field"), alias)
    value = value or scope.expand(block.get("sql") or f"${{TABLE}}.{block.name}", alias) or "NULL"
    if type in _OVER_THE_RESULT:
        return scope.opaque(field, type, value)
    if type not in _AGGREGATES:
        if tests:
            return scope.opaque(field, "filtered", value, *tests)
        return value
    value = kept(value)
    distinct = field.type.endswith("_distinct")
    if type == "count":
        return f"COUNT({'DISTINCT ' if distinct else ''}{value})"
    needs_key = distinct or (alias in scope.repeated and type not in ("min", "max", "list"))
    if needs_key and (key := _key(scope, alias, field)):
        # Looker's symmetric aggregates take each key's value once, however the joins repeat it.
        scope.lowering.unread.append(f"{field.name}: each row counts once, by its key, despite the joins.")
        value = f"{'DISTINCT ' if type in _PLAIN else ''}once_per_key({value}, {key})"
    return _call(scope, field, type, value)


def _call(scope: "Scope", field: Field, type: str, value: str) -> str:
    dialect = scope.lowering.dialect
    if type == "list":
        scope.lowering.approximate = True
        return translated("ARRAY_AGG(DISTINCT {})", value, dialect)
    if type in _PLAIN:
        return f"COALESCE(SUM({value}), 0)" if type == "sum" else f"{_PLAIN[type]}({value})"
    try:
        share = float(field.block.get("percentile") or 50) / 100
    except ValueError as error:
        raise CannotLower(f"the percentile of {field.name} is not a number") from error
    scope.lowering.approximate = True
    return f"PERCENTILE_CONT({share:g}) WITHIN GROUP (ORDER BY {value})"


def _key(scope: "Scope", alias: str, field: Field) -> str:
    if given := field.block.get("sql_distinct_key"):
        return scope.expand(given, alias)
    key = scope.fields(alias).primary_key if alias else None
    return scope.sql(key.name, alias) if key else ""
