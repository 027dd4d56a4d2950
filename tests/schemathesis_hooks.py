"""Gives most of Schemathesis's requests names from the demo, so that they get past a 404. See docs/development/tests.md."""

import random
from datetime import date, timedelta

import schemathesis

REFS = ["Net revenue", "fct_orders", "fct_orders.net_amount", "dim_stores", "stg_orders.order_id"]
DAYS = [date.today() - timedelta(back) for back in (2, 6, 11)]  # noqa: DTZ011
REAL = {
    "ref": REFS,
    "node": REFS,
    "versus": REFS,
    "period": [*map(str, DAYS), f"{DAYS[0]}T06", "1900-01-01", "1900-01-01..2999-12-31", "2999-12-31T23"],
    "as_of": [f"{DAYS[1]}T12:00", "1900-01-01", "2999-12-31T23:59"],
    "warehouse": ["default"],
    "id": [1],
}

schemathesis.serializer.alias("application/vnd.walkback.parcel", "application/octet-stream")
_chance = random.Random(0)


@schemathesis.hook
def before_call(context, case, kwargs):
    for part in (case.query, case.path_parameters, case.body):
        for name in sorted(REAL.keys() & part.keys()) if isinstance(part, dict) else ():
            if _chance.random() < 0.85:
                part[name] = _chance.choice(REAL[name])
