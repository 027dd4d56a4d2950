"""How a dialect compares names, and which names are no column of any table."""

from sqlglot import exp

from graph.sql.dialects import traits

_PSEUDO_COLUMNS = frozenset(
    "current_date current_time current_timestamp current_user current_role current_schema "  # noqa: SIM905
    "current_catalog session_user localtime localtimestamp default".split()
)


def folded(identifier: exp.Expr, dialect: str) -> str:
    """A name as the dialect compares it."""
    rules = traits(dialect)
    if not rules.case_sensitive:
        return identifier.name.lower()
    if identifier.args.get("quoted") or rules.unquoted_keeps_case:
        return identifier.name
    return identifier.name.upper() if rules.unquoted_is_upper else identifier.name.lower()


def is_pseudo_column(name: str, dialect: str) -> bool:
    return name in _PSEUDO_COLUMNS or name in traits(dialect).pseudo_columns or name.startswith("metadata$")
