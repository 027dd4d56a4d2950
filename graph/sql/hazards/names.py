"""What a column's name suggests, for when no type or constraint says more."""

import re

from graph.sql.meaning.values import Computed, Value, origin


def name_words(choices: str) -> re.Pattern[str]:
    """Matches a name that has one of these between underscores."""
    return re.compile(rf"(?:^|_)(?:{'|'.join(choices.split())})(?:_|$)")


MONEY = name_words(
    "amount amt price cost revenue total subtotal tax fee fees balance discount salary margin profit spend "
    "sales refund usd eur gbp rate"
)
WHOLE = name_words(
    "cents pence minor micros count cnt counts qty quantity num number n units seconds secs minutes ms "
    "millis days clicks views impressions visits sessions orders users items conversions bytes"
)
IDENTIFIER = re.compile(r"(?:(?<!pa)id|_key|_code|_no|_number|_sk|year|month|day|zip|_flag)$|^(?:is|has)_")
LABEL = name_words("name username title email label description domain")
MOMENT = re.compile(r"(?:_at|_ts|time|timestamp|_utc|_tz|_tstamp)$|^ts$")
DAY = re.compile(r"(?:date|_day|_on|_dt|_month|_week)$|^(?:day|dt|dob)$")
ARRIVAL = name_words(
    "loaded load ingested ingest ingestion received arrived arrival synced sync inserted imported extracted "
    "emitted landed batched batch etl processed processing fetched partitiontime"
)


def suggests(pattern: re.Pattern[str], value: Value) -> bool:
    """By the name that it first had, or by that of what it is a plain cast or call of."""
    made = origin(value)
    if made.name and pattern.search(made.name):
        return True
    return isinstance(made, Computed) and len(made.inputs) == 1 and suggests(pattern, made.inputs[0])
