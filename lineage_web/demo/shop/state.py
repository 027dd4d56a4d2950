"""The demo's checks and loads for each day, measured from its data."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from random import Random

from lineage_web.demo.shop.datasets import CHECKS, DATASETS, Dataset
from lineage_web.demo.shop.shop import Row
from lineage_web.demo.shop.warehouse import Warehouse

_FIRST_LOAD = time(0, 30)
_MINUTES_BETWEEN_LOADS = 4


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


def loads(warehouse: Warehouse, days: Sequence[date]) -> Iterator[Row]:
    """Each day's data is loaded early the next morning, one dataset after another."""
    for position, dataset in enumerate(DATASETS.values()):
        random, timing = Random(position), Random(dataset.name)
        # Under the shortest gap between two loads, so that none starts before its inputs end.
        usual_seconds = timing.randrange(15, 50)
        for day, rows in _measure(warehouse, dataset, "count(*)", days):
            wait = timedelta(days=1, minutes=position * _MINUTES_BETWEEN_LOADS, seconds=random.randrange(180))
            loaded_at = datetime.combine(day, _FIRST_LOAD) + wait
            yield {
                "dataset": dataset.name,
                "period": day,
                "loaded_at": loaded_at.isoformat(),
                "rows": rows,
                "duration_seconds": round(usual_seconds * timing.uniform(0.9, 1.1)),
            }


def _measure(
    warehouse: Warehouse, dataset: Dataset, measure: str, days: Sequence[date]
) -> list[tuple[date, int]]:
    return warehouse.run(f"""
        select day, (select {measure} from {dataset.rows_on("calendar.day")})
        from (select date '{days[0]}' + cast(range as integer) as day from range({len(days)})) as calendar
        order by day
    """)
