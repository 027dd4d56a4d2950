"""Real projects. The expected columns are model-labelled, from the files."""

from functools import cache

import pytest

from graph.core.facts import Statement
from ingest.readers import power_bi
from ingest.readers.shared.reading import Options
from tests.ingest.readers.power_bi.ferries import columns_of
from tests.support import folder_set, sample


@cache
def statements(folder):
    readings = power_bi.read(folder_set(sample(f"bi/powerbi/{folder}")), Options())
    facts = (fact for each in readings for fact in each.facts if isinstance(fact, Statement))
    return {each.sql.target: each for each in facts if not each.sql.target.startswith("job:")}


@pytest.mark.parametrize(("folder", "count"), [("olist", 50), ("microsoft-samples", 74)])
def test_every_visual_and_measure_is_lowered(folder, count):
    assert [each.gap for each in statements(folder).values()] == [""] * count


@pytest.mark.parametrize(
    ("folder", "name", "values", "deciding"),
    [
        ("olist", "89469047348537c0170b", "fct_order_items.price_brl", "fct_order_items.order_status fct_order_items.order_date_dt"),
        ("olist", "cc49a03caceef5ec8138", "fct_order_items.order_id,dim_customers.customer_state_code", "fct_order_items.order_status fct_order_items.customer_sk dim_customers.customer_sk"),
        # Its calculation item compares it with last year, on a calendar that is made from the order dates.
        ("microsoft-samples", "c258740674a8a53d2c4c", "csv.quantity,csv.net price,csv.order date", ""),
        ("microsoft-samples", "InternetTotalMargin", "factinternetsales.salesamount,factinternetsales.totalproductcost", ""),
    ],
)  # fmt: skip
def test_a_tile_reads_the_labelled_columns(folder, name, values, deciding):
    (found,) = (each for target, each in statements(folder).items() if target.endswith(f"/{name}"))
    found_values, found_deciding = columns_of(found)
    assert found_values == set(values.split(","))
    assert found_deciding >= set(deciding.split())
