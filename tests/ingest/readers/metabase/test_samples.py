"""Real exports, against the columns that a model read from them."""

import pytest

from graph.core.facts import Declaration, Statement
from graph.core.sql_types import ColumnDef, TableSchema
from graph.sql.resolving import resolve
from ingest.readers import metabase
from ingest.readers.shared.reading import Options
from tests.support import folder_set, sample

JOIN = {"orders.customer_id", "customers.customer_id"}
CARDS = {
    # Card: the tables all of whose columns it shows, and the columns that decide its rows.
    27: ({"orders", "customers"}, JOIN),
    28: ({"orders", "customers"}, JOIN | {"orders.status"}),
    29: (set(), {"stg_payments.order_id", "stg_orders.order_id", "stg_orders.status"}),
    30: (set(), set()),
    31: (set(), set()),
    32: ({"orders"}, {"orders.status"}),
    33: ({"transactions"}, set()),
}
SCHEMA = "dbtmetabase.public."


def named(inputs):
    return {f"{each.table.removeprefix(SCHEMA)}.{each.column}" for each in inputs if each.column}


@pytest.mark.parametrize("folder", ["mbql4", "mbql5", "."])
def test_every_card_reaches_its_warehouse_columns(folder):
    (reading,) = metabase.read(folder_set(sample("bi/metabase/dbt-metabase") / folder), Options())
    declarations = [fact for fact in reading.facts if isinstance(fact, Declaration)]
    catalog = {
        each.name: TableSchema(tuple(ColumnDef(column.name) for column in each.columns))
        for each in declarations
        if each.complete
    }
    ids = {each.name: int(each.ref.split("/")[1]) for each in declarations if each.ref}
    statements = {ids[fact.sql.target]: fact for fact in reading.facts if isinstance(fact, Statement)}
    assert statements.keys() == CARDS.keys()
    for key, (tables, deciding) in CARDS.items():
        (write,) = resolve(statements[key].sql, catalog).writes
        shown = {f"{table}.{column.name}" for table in tables for column in catalog[SCHEMA + table].columns}
        assert named(each for column in write.columns for each in column.inputs) == shown
        assert (named(write.rows), write.blind_spots) == (deciding, ())


def test_a_serialized_card_reaches_its_columns_without_its_models():
    (reading,) = metabase.read(folder_set(sample("bi/metabase/usage-analytics")), Options())
    (statement,) = (fact for fact in reading.facts if isinstance(fact, Statement) and fact.sql.text)
    (write,) = resolve(statement.sql, {}).writes
    assert {column.name: named(column.inputs) for column in write.columns} == {
        "timestamp": {"public.v_view_log.timestamp"},
        "group_name": {"public.v_group_members.group_name"},
        "count": {"public.v_view_log.user_id"},
    }
    assert named(write.rows) >= {"public.v_view_log.user_id", "public.v_group_members.user_id"}
