"""A seeded month of trade in an online shop: the rows of its production tables."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import product
from random import Random
from typing import Any

Row = dict[str, Any]

_SEED = 7
_ORDERS_A_DAY = 400
_SIGNUPS_A_DAY = 60
_WEEKDAY_TRADE = (0.97, 0.96, 0.98, 1.0, 1.0, 1.04, 1.06)
_HOURLY_TRADE = (1, 1, 1, 1, 1, 1, 2, 4, 6, 7, 8, 8, 9, 9, 8, 8, 8, 8, 9, 10, 10, 8, 5)
"""Up to 23:00, so that every order is settled on the day it was placed."""
_LATE_REFUNDS = 12
_WARM_UP_DAYS = 7
"""Trade begins this long before the first day, which then has its parcels and refunds like any other."""

_MARKETS = (
    # Country, region, depot, share of trade.
    ("DE", "central", "Leipzig", 36),
    ("AT", "central", "Leipzig", 4),
    ("PL", "central", "Leipzig", 6),
    ("FR", "west", "Lille", 12),
    ("NL", "west", "Lille", 7),
    ("BE", "west", "Lille", 4),
    ("IE", "west", "Lille", 3),
    ("ES", "south", "Zaragoza", 8),
    ("IT", "south", "Zaragoza", 7),
    ("PT", "south", "Zaragoza", 3),
    ("SE", "north", "Odense", 6),
    ("DK", "north", "Odense", 4),
)
_GOODS = {
    "kitchen": ("teapot", "serving bowl", "chopping board"),
    "living": ("lamp", "cushion", "vase"),
    "garden": ("planter", "lantern", "watering can"),
}
_RANGES = ("Classic", "Nordic", "Rustic", "Studio")
_CHANNELS = {"web": 45, "app": 30, "marketplace": 25}
_REFERRERS = ("search", "newsletter", "social", None)


def trade(days: Sequence[date], relaunch_day: date, approval_day: date) -> dict[str, list[Row]]:
    """Each table's rows at the end of the last day."""
    opening_day = days[0] - timedelta(days=_WARM_UP_DAYS)
    shop = _Shop(_midnight(opening_day) - timedelta(days=1))
    for number in range(_WARM_UP_DAYS + len(days)):
        day = opening_day + timedelta(days=number)
        if day == relaunch_day:
            shop.relaunch_largest_store(_midnight(day))
        shop.trade_for(day)
    shop.record_largest_refunds_late(approval_day)
    return {
        table: [row for row in rows if row["created_at"].date() <= days[-1]]
        for table, rows in shop.tables.items()
    }


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time())


class _Shop:
    def __init__(self, founded: datetime) -> None:
        self.random = Random(_SEED)
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.store_ids = [
            self._open_store(f"Shop {country}", country, region, [depot], founded)
            for country, region, depot, _ in _MARKETS
        ]
        for (category, goods), range_name in product(_GOODS.items(), _RANGES):
            for good in goods:
                self._list_product(f"{range_name} {good}", category, founded)
        for _ in range(3000):
            self._sign_up(founded - timedelta(days=self.random.randrange(50)))

    def relaunch_largest_store(self, moment: datetime) -> None:
        """Two depots at once is fine by the shop. It is dim_stores that assumes one."""
        country, region, depot, _ = _MARKETS[0]
        self.store_ids[0] = self._open_store(f"New shop {country}", country, region, [depot, "Lille"], moment)

    def record_largest_refunds_late(self, day: date) -> None:
        """They are approved the next morning, and keep the time at which they were paid."""
        paid = (row for row in self.tables["refunds"] if row["refunded_at"].date() == day)
        *earlier, _ = sorted(paid, key=lambda row: row["refunded_at"])
        for row in sorted(earlier, key=lambda row: row["refund_cents"])[-_LATE_REFUNDS:]:
            row["created_at"] = _midnight(day) + timedelta(days=1, hours=9)

    def trade_for(self, day: date) -> None:
        buyers = len(self.tables["customers"])
        for moment in self._moments(day, _SIGNUPS_A_DAY):
            self._sign_up(moment)
        for moment in self._moments(day, _ORDERS_A_DAY):
            self._order(self.random.randint(1, buyers), moment)

    def _moments(self, day: date, usual: int) -> list[datetime]:
        count = round(usual * _WEEKDAY_TRADE[day.weekday()] * self.random.uniform(0.97, 1.03))
        hours = self.random.choices(range(len(_HOURLY_TRADE)), _HOURLY_TRADE, k=count)
        seconds = sorted(hour * 3600 + self.random.randrange(3600) for hour in hours)
        return [_midnight(day) + timedelta(seconds=each) for each in seconds]

    def _insert(self, table: str, key: str, created_at: datetime, **values: Any) -> int:
        rows = self.tables[table]
        rows.append({key: len(rows) + 1, **values, "created_at": created_at})
        return len(rows)

    def _open_store(self, name: str, country: str, region: str, depots: list[str], moment: datetime) -> int:
        store_id = self._insert("stores", "store_id", moment, store_name=name, country=country, region=region)
        for depot in depots:
            self._insert(
                "store_depots", "assignment_id", moment, store_id=store_id, depot=depot, is_active=True
            )
        return store_id

    def _list_product(self, name: str, category: str, moment: datetime) -> None:
        price = self.random.randint(12, 55) * 100 - 5
        cost = round(price * self.random.uniform(0.4, 0.65))
        details = {"product_name": name, "category": category, "price_cents": price, "cost_cents": cost}
        self._insert("products", "product_id", moment, **details)

    def _sign_up(self, moment: datetime) -> None:
        self._insert(
            "customers",
            "customer_id",
            moment,
            email=f"customer{len(self.tables['customers']) + 1}@example.com",
            country=self.random.choice(_MARKETS)[0],
            accepts_marketing=self.random.random() < 0.4,
        )

    def _order(self, customer_id: int, moment: datetime) -> None:
        random = self.random
        basket = [
            (item, random.choice((1, 1, 1, 2)))
            for item in random.sample(self.tables["products"], random.choice((1, 1, 2, 3)))
        ]
        amount = sum(item["price_cents"] * quantity for item, quantity in basket)
        discount = amount // 10 if random.random() < 0.3 else 0
        paid = random.random() < 0.96
        order_id = self._insert(
            "orders",
            "order_id",
            moment,
            customer_id=customer_id,
            store_id=random.choices(self.store_ids, [share for *_, share in _MARKETS])[0],
            channel=random.choices(list(_CHANNELS), list(_CHANNELS.values()))[0],
            status="paid" if paid else "cancelled",
            amount_cents=amount,
            discount_cents=discount,
            referrer=random.choice(_REFERRERS),
            updated_at=moment + timedelta(seconds=random.randint(20, 900)),
        )
        for item, quantity in basket:
            line = {
                "product_id": item["product_id"],
                "quantity": quantity,
                "unit_price_cents": item["price_cents"],
            }
            self._insert("order_items", "order_item_id", moment, order_id=order_id, **line)
        if paid:
            self._fulfil(order_id, amount - discount, moment)

    def _fulfil(self, order_id: int, paid_cents: int, ordered_at: datetime) -> None:
        shipped_at = ordered_at + timedelta(hours=self.random.randint(4, 40))
        carrier = self.random.choice(("post", "courier", "locker"))
        self._insert("shipments", "shipment_id", shipped_at, order_id=order_id, carrier=carrier)
        if order_id % 4 == 0:
            refunded_at = ordered_at + timedelta(days=self.random.randint(3, 4))
            reason = self.random.choice(("damaged", "unwanted", "late"))
            details = {"refund_cents": paid_cents, "reason": reason, "refunded_at": refunded_at}
            self._insert("refunds", "refund_id", refunded_at, order_id=order_id, **details)
