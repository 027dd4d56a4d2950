"""Runs probes' queries, within limits and on the record."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum
from threading import Event

import msgspec
from django.utils import timezone
from msgspec.structs import replace
from sqlglot import exp

from graph.core.digests import digest
from graph.lookup.seeds import without_seed_rows
from graph.models.probes import CachedAnswer, ProbeQuery
from graph.probes.drivers import (
    BadValue,
    Driver,
    InvalidSql,
    KeepsLogin,
    Metered,
    NeedsPartitionFilter,
    OverBudget,
    TooLarge,
    Unreachable,
    WarehouseError,
    refuse_if_stopped,
)
from graph.probes.guard import Refused, vetted
from graph.probes.partitions import with_partition_filters
from graph.probes.relations import without_databases

Cell = bool | int | float | str | None
"""Dates and times are ISO text, and decimals are numbers."""

MAX_CELL_CHARACTERS = 500
_FUNCTION_NAMES = {
    "duckdb": "select distinct lower(function_name) from duckdb_functions()",
    "postgres": "select distinct lower(proname) from pg_catalog.pg_proc",
}


@dataclass(frozen=True)
class Limits:
    queries: int = 200
    """The budget of one request. Answers from the cache are free."""
    seconds: float = 30
    """For each query."""
    rows: int = 5000
    cache_seconds: float = 300
    scan_gib: float = 200
    """For one request, on a warehouse that counts bytes."""

    @property
    def scan_bytes(self) -> int:
        return int(self.scan_gib * 2**30)


class Fault(StrEnum):
    """The errors that the SQL itself causes, as opposed to the connection, a right or a limit."""

    INVALID_SQL = "invalid-sql"
    BAD_VALUE = "bad-value"


_FAULTS: dict[type[WarehouseError], Fault] = {InvalidSql: Fault.INVALID_SQL, BadValue: Fault.BAD_VALUE}


class Answer(msgspec.Struct, frozen=True):
    sql: str
    columns: list[str] = []
    """Lower case."""
    rows: list[list[Cell]] = []
    error: str = ""
    """Why there is no answer. What rests on it is then unknown."""
    truncated: bool = False
    cached: bool = False
    types: list[str] = []
    """Of the columns, where the driver tells them."""
    fault: Fault | None = None
    too_large: bool = False
    """It was not run, but a query of fewer rows might be."""

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Asked(msgspec.Struct, frozen=True):
    """A query as results list it."""

    node: str
    purpose: str
    sql: str
    error: str
    rows: int
    seconds: float
    cached: bool


class Asker:
    """Serves one request. `ask` raises only `Cancelled`: a refusal or a failure is the answer's error."""

    def __init__(
        self,
        driver: Driver,
        name: str,
        user: str = "",
        limits: Limits | None = None,
        run: int | None = None,
        fresh: bool = False,
        recorded: bool = True,
    ) -> None:
        """Unless it is `recorded`, it needs no database: no query is logged and no answer is cached."""
        self.name, self.user, self.dialect = name, user, driver.dialect
        self.limits = limits or Limits()
        self.asked: list[Asked] = []
        self.sent = 0
        self.unreachable = ""
        """Why the warehouse could not be reached. It is not tried again."""
        self.on_step: Callable[[str], object] = lambda step: None
        """Hears each query's purpose before it is sent. It may call `cancel`."""
        self._stop = Event()
        self._driver, self._run, self._fresh, self._recorded = driver, run, fresh, recorded
        self._answers: dict[tuple[str, int], Answer] = {}
        self._partitions: dict[str, str] = {}
        self._over_budget = ""
        self._is_dry_run = False
        self.estimated = 0
        """In a dry run: the bytes that its queries would scan."""
        self.meter = driver.meter if isinstance(driver, Metered) else None
        if self.meter:
            self.meter.budget = self.limits.scan_bytes

    def another(self, dry_run: bool = False) -> "Asker":
        """With a list of queries of its own, but the same login and scan budget. A dry run gives no rows."""
        recorded = self._recorded and not dry_run
        other = Asker(self._driver, self.name, self.user, self.limits, self._run, self._fresh, recorded)
        other._partitions, other._is_dry_run = self._partitions, dry_run
        other.unreachable = self.unreachable
        return other

    def close(self) -> None:
        """Logs out. A later query would log in again."""
        if isinstance(self._driver, KeepsLogin):
            self._driver.login.close()

    @property
    def remaining(self) -> int:
        return 0 if self._over_budget else self.limits.queries - self.sent

    @property
    def spent(self) -> str:
        """Which budget has run out, once nothing remains."""
        return self._over_budget or f"The budget of {self.limits.queries} queries is spent"

    @property
    def never_reached(self) -> bool:
        """The warehouse could not be reached, and answered nothing before that."""
        return bool(self.unreachable) and all(each.error for each in self.asked)

    def cancel(self) -> None:
        """From any thread: interrupts the query that is running, and lets no other be sent."""
        self._stop.set()

    def report(self, step: str) -> None:
        """Says what comes next, and raises Cancelled if that is no longer wanted."""
        self.on_step(step)
        refuse_if_stopped(self._stop)

    def ask(self, query: exp.Expr, node: str = "", purpose: str = "", max_rows: int | None = None) -> Answer:
        """`node` and `purpose` are for the record, and for progress."""
        refuse_if_stopped(self._stop)
        cap = min(max_rows or self.limits.rows, self.limits.rows)
        began = time.monotonic()
        query = without_databases(query) if self._driver.one_database else query
        given, demands = query, len(self._partitions)
        query = with_partition_filters(query, self._partitions)
        try:
            sql = vetted(query, self.dialect)
            # A seed's rows are data, which may be tagged, so they stay off the record.
            shown = vetted(without_seed_rows(query), self.dialect) if query.find(exp.Values) else sql
        except Refused as refusal:
            answer = Answer("", error=str(refusal))
        else:
            if (sql, cap) in self._answers:
                return self._answers[sql, cap]
            get = self._cached_or_sent if self._recorded else self._send
            answer = self._answers[sql, cap] = replace(get(sql, cap, purpose), sql=shown)
        if len(self._partitions) > demands:
            # Its dry run was refused, which cost nothing.
            self.sent -= 1
            return self.ask(given, node, purpose, max_rows)
        seconds = round(time.monotonic() - began, 3)
        asked = Asked(node, purpose, answer.sql, answer.error, len(answer.rows), seconds, answer.cached)
        self.asked.append(asked)
        if self._recorded:
            ProbeQuery.objects.create(
                run_id=self._run, user=self.user, warehouse=self.name, **msgspec.structs.asdict(asked)
            )
        # An interrupted query was sent, so it goes on the record first.
        refuse_if_stopped(self._stop)
        return answer

    def function_names(self) -> set[str]:
        """Empty where the warehouse does not list them all. The text is fixed, so it needs no guard."""
        if not (sql := _FUNCTION_NAMES.get(self.dialect)):
            return set()
        answer = self._send(sql, self.limits.rows, "list the warehouse's functions")
        return set() if answer.truncated else {str(name) for (name,) in answer.rows}

    def _cached_or_sent(self, sql: str, cap: int, purpose: str) -> Answer:
        key = digest([self._driver.identity(), timezone.get_default_timezone_name(), sql, cap])
        now = timezone.now()
        if not self._fresh and (kept := CachedAnswer.objects.filter(key=key, expires_at__gt=now).first()):
            return replace(msgspec.json.decode(kept.answer, type=Answer), cached=True)
        answer = self._send(sql, cap, purpose)
        if not answer.error and self.limits.cache_seconds:
            expires = now + timedelta(seconds=self.limits.cache_seconds)
            CachedAnswer.objects.bulk_create(
                [
                    CachedAnswer(
                        key=key, answer=msgspec.json.encode(replace(answer, sql="")), expires_at=expires
                    )
                ],
                update_conflicts=True,
                unique_fields=["key"],
                update_fields=["answer", "expires_at"],
            )
        return answer

    def _send(self, sql: str, cap: int, purpose: str) -> Answer:
        if self.unreachable:
            return Answer(sql, error=self.unreachable)
        if self.remaining <= 0:
            return Answer(sql, error=f"{self.spent}.")
        if self._recorded and not self.sent:
            CachedAnswer.objects.filter(expires_at__lte=timezone.now()).delete()
        self.report(purpose)
        self.sent += 1
        try:
            if self._is_dry_run and isinstance(self._driver, Metered):
                self.estimated += self._driver.estimate(sql, self.limits.seconds)
                return Answer(sql)
            columns, rows, types = self._driver.fetch(sql, cap + 1, self.limits.seconds, self._stop)
        except WarehouseError as error:
            if self._stop.is_set():
                return Answer(sql, error="It was cancelled.")
            if isinstance(error, Unreachable):
                self.unreachable = str(error)
            elif isinstance(error, OverBudget):
                self._over_budget = str(error).rstrip(".")
            elif isinstance(error, NeedsPartitionFilter):
                self._partitions.setdefault(error.table, error.column)
            message = str(error).replace("\0", "")[:MAX_CELL_CHARACTERS]
            fault, too_large = _FAULTS.get(type(error)), isinstance(error, TooLarge)
            return Answer(sql, error=message, fault=fault, too_large=too_large)
        cells = [[_cell(value) for value in row] for row in rows[:cap]]
        names = [column.lower() for column in columns]
        return Answer(sql, names, cells, truncated=len(rows) > cap, types=list(types))


def _cell(value: object) -> Cell:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Decimal):
        whole = value.is_finite() and value == value.to_integral_value()
        value = int(value) if whole else float(value)
    if isinstance(value, (int, float)):
        return value if math.isfinite(value) else None
    text = value.isoformat() if isinstance(value, date) else str(value)
    return text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]}…"
