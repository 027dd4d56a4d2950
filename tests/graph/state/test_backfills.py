"""A failed load is made good by later loads that cover its period, whatever periods they name."""

import pytest

from graph.questions.gate import gate
from tests.stored import csv, ingest

DAY, WEEK, TWO = "2024-03-21", "2024-03-18..2024-03-24", "2024-03-20..2024-03-21"


@pytest.mark.parametrize(
    ("loads", "is_open"),
    [
        ([(DAY, "06", "failed", ""), (WEEK, "09", "success", "")], True),
        ([(DAY, "", "failed", ""), (WEEK, "09", "success", "")], True),
        ([(f"{DAY}T03", "06", "skipped", ""), (DAY, "09", "success", "")], True),
        ([(TWO, "06", "failed", ""), ("2024-03-20", "08", "success", ""), (DAY, "09", "success", "")], True),
        ([(TWO, "06", "failed", ""), (DAY, "09", "success", "")], False),
        ([(DAY, "09", "failed", ""), (WEEK, "06", "success", "")], False),
        ([(WEEK, "09", "success", ""), (DAY, "", "failed", "")], False),
        ([(DAY, "06", "failed", "eu"), (WEEK, "09", "success", "us")], False),
        ([(DAY, "06", "failed", ""), (f"{DAY}T03", "09", "success", "")], False),
    ],
)
def test_the_gate_after_a_backfill(shop, loads, is_open):
    for period, hour, status, partition in loads:
        row = ("dwh.dim_stores", period, hour and f"2024-03-25T{hour}:00", status, partition)
        ingest({"loads.csv": csv("dataset,period,loaded_at,status,partition", [row])})
    assert gate("dwh.fct_orders", DAY).open == is_open
