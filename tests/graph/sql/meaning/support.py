from graph.core.sql_types import ColumnDef, Sql, TableSchema
from graph.sql.resolving import resolve


def _table(columns, *keys):
    """A `!` after a type says NOT NULL."""
    pairs = (each.split() for each in columns.split(", "))
    return TableSchema(
        tuple(ColumnDef(name, kind.rstrip("!"), "!" in kind) for name, kind in pairs), keys=keys
    )


CATALOG = {
    "orders": _table(
        "id int!, customer_id int!, amount decimal(12,2)!, fee decimal(12,2), status text, day date!", ("id",)
    ),
    "customers": _table("id int!, name text, country text, referrer_id int", ("id",)),
    "items": _table("order_id int!, line int!, price decimal(12,2)!, quantity int!", ("order_id", "line")),
    "refunds": _table("order_id int, amount decimal(12,2)"),
}


def written(sql, dialect="duckdb", **options):
    """The last table that the script writes."""
    return resolve(Sql(sql, dialect, target="result"), CATALOG, **options).writes[-1]


def column(sql, name="x", dialect="duckdb"):
    return next(each for each in written(sql, dialect).columns if each.name == name)
