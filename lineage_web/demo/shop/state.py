"""The demo's checks and loads for each day, measured from its data."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from random import Random

from lineage_web.demo.shop.datasets import CHECKS, DATASETS, Dataset
from lineage_web.demo.shop.shop import Row
from lineage_web.demo.shop.warehouse import Warehouse

_FIRST_LOAD = timedelta(minutes=30)
_BETWEEN_LOADS = timedelta(minutes=4)
_NIGHT = _FIRST_LOAD + len(DATASETS) * _BETWEEN_LOADS


def checks(warehouse: Warehouse, days: Sequence[date]) -> Iterator[Row]:
    for check in CHECKS:
        dataset = DATASETS[check.dataset]
        for day, faults in _measure(warehouse, dataset, check.measure, days):
            literal = f"date '{day}'"
            yield {
                "dataset": check.dataset,
                "check": check.name,
                "status": check.severity if faults else "pass",
                "period": day,
                "column": check.column,
                "value": faults,
                "threshold": 0,
                "message": f"{check.meaning}: {faults}" if faults else "",
                "sql": f"select {check.measure}\nfrom {dataset.rows_on(literal)}",
            }


def loads(warehouse: Warehouse, days: Sequence[date], now: datetime | None = None) -> Iterator[Row]:
    """Each day's data is loaded early the next morning, one dataset after another. `now` is local time."""
    for position, dataset in enumerate(DATASETS.values()):
        random, timing = Random(position), Random(dataset.name)
        # Under the shortest gap between two loads, so that none starts before its inputs end.
        usual_seconds = timing.randrange(15, 50)
        for day, rows in _measure(warehouse, dataset, "count(*)", days):
            midnight = datetime.combine(day, time()) + timedelta(days=1)
            wait = _FIRST_LOAD + position * _BETWEEN_LOADS + timedelta(seconds=random.randrange(180))
            # A demo that is built in the small hours has a quicker last night, so no load is in the future.
            pace = min(1, (now - midnight) / _NIGHT) if now else 1
            yield {
                "dataset": dataset.name,
                "period": day,
                "loaded_at": (midnight + pace * wait).isoformat(timespec="seconds"),
                "rows": rows,
                "duration_seconds": round(pace * usual_seconds * timing.uniform(0.9, 1.1)),
            }


def _measure(
    warehouse: Warehouse, dataset: Dataset, measure: str, days: Sequence[date]
) -> list[tuple[date, int]]:
    return warehouse.run(f"""
        select day, (select {measure} from {dataset.rows_on("calendar.day")})
        from (select date '{days[0]}' + cast(range as integer) as day from range({len(days)})) as calendar
        order by day
    """)
