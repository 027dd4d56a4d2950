"""The demo's datasets in the order they are built, and the checks on them."""

from dataclasses import dataclass

from lineage_web.demo.shop.capture import connector_of, files_of


@dataclass(frozen=True)
class Dataset:
    name: str
    dated_by: str
    """The column that says on which day a row arrived. No row changes after that day."""
    cumulative: bool = False
    """A day's figures cover every row so far, as for a dimension, and not only that day's."""
    files: str = ""

    def rows_on(self, day: str) -> str:
        """What follows FROM, to select the rows of the day that this SQL expression gives."""
        relation = f"read_json('{self.files}')" if self.files else self.name
        return f"{relation} where cast({self.dated_by} as date) {'<=' if self.cumulative else '='} {day}"


@dataclass(frozen=True)
class Check:
    dataset: str
    name: str
    column: str
    measure: str
    """An aggregate that counts what is wrong."""
    meaning: str
    severity: str = "fail"


_STAGED = {
    # Production table: its staging model's date, and whether it is a dimension.
    "stores": ("opened_at", True),
    "store_depots": ("assigned_at", True),
    "products": ("listed_at", True),
    "customers": ("signed_up_at", True),
    "orders": ("ordered_at", False),
    "order_items": ("added_at", False),
    "shipments": ("shipped_at", False),
    "refunds": ("recorded_at", False),
}
SOURCES = tuple(Dataset(f"shop.{table}", "created_at", whole) for table, (_, whole) in _STAGED.items())
CONNECTORS = tuple(
    Dataset(connector_of(table), "_changed_at", whole, files_of(table))
    for table, (_, whole) in _STAGED.items()
)
RAW_FILES = tuple(
    Dataset(f"file:{each.files}", each.dated_by, each.cumulative, each.files) for each in CONNECTORS
)
MODELS = (
    *(Dataset(f"staging.stg_{table}", dated_by, whole) for table, (dated_by, whole) in _STAGED.items()),
    Dataset("core.dim_stores", "opened_at", cumulative=True),
    Dataset("core.dim_products", "listed_at", cumulative=True),
    Dataset("core.dim_customers", "signup_date", cumulative=True),
    Dataset("core.fct_orders", "order_date"),
    Dataset("core.fct_order_items", "order_date"),
    Dataset("core.fct_baskets", "order_date"),
    Dataset("core.fct_shipments", "ship_date"),
    Dataset("core.fct_refunds", "refund_date"),
    Dataset("marts.revenue_daily", "order_date"),
    Dataset("marts.depot_load_daily", "order_date"),
    Dataset("marts.product_sales_daily", "order_date"),
    Dataset("marts.category_margin_daily", "order_date"),
    Dataset("marts.baskets_daily", "order_date"),
    Dataset("marts.refunds_daily", "refund_date"),
    Dataset("marts.shipping_daily", "ship_date"),
    Dataset("marts.signups_daily", "signup_date"),
    Dataset("marts.customer_value", "first_order_date", cumulative=True),
)
DATASETS = {each.name: each for each in (*SOURCES, *CONNECTORS, *RAW_FILES, *MODELS)}


def _unique(dataset: str, column: str) -> Check:
    return Check(
        dataset, f"unique({column})", column, f"count(*) - count(distinct {column})", "Repeated keys"
    )


def _not_null(dataset: str, column: str, severity: str = "fail") -> Check:
    measure = f"count(*) - count({column})"
    return Check(dataset, f"not_null({column})", column, measure, "Rows with no value", severity)


def _positive(dataset: str, column: str) -> Check:
    measure = f"count(*) filter (where {column} <= 0)"
    return Check(dataset, f"positive({column})", column, measure, "Rows at or below zero")


def _no_gaps(connector: Dataset) -> Check:
    measure = "max(_lsn) - min(_lsn) + 1 - count(*)"
    return Check(connector.name, "no gaps in the change log", "", measure, "Changes never delivered")


CHECKS = (
    _positive("shop.orders", "amount_cents"),
    *(_no_gaps(connector) for connector in CONNECTORS),
    _not_null("file:raw/orders/*.json", "order_id"),
    _unique("staging.stg_stores", "store_id"),
    _unique("staging.stg_store_depots", "assignment_id"),
    _unique("staging.stg_customers", "customer_id"),
    _unique("staging.stg_orders", "order_id"),
    _not_null("staging.stg_orders", "amount"),
    # Direct visits have no referrer, so this warns every day, and no tile reads the column.
    _not_null("staging.stg_orders", "referrer", severity="warn"),
    _unique("staging.stg_order_items", "order_item_id"),
    _unique("staging.stg_refunds", "refund_id"),
    _unique("core.dim_stores", "store_id"),
    _unique("core.dim_products", "product_id"),
    _unique("core.dim_customers", "customer_id"),
    _unique("core.fct_orders", "order_id"),
    _positive("core.fct_orders", "net_amount"),
    _unique("core.fct_order_items", "order_item_id"),
    _positive("core.fct_refunds", "refund_amount"),
    _not_null("marts.revenue_daily", "net_revenue"),
    _positive("marts.product_sales_daily", "units"),
)
