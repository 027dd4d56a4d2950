"""The time macros of Grafana's SQL data sources, as SQL over the dashboard's own time range."""

import re
from collections.abc import Sequence

from sqlglot import exp

from ingest.readers.shared.sql_text import NOW, name_sql, shifted, translated, truncated, value_sql

_UNITS = {
    "s": "second",
    "m": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
    "M": "month",
    "Q": "quarter",
    "y": "year",
}
_STEP = r"([-+/])(\d{0,6})f?([smhdwMQy])"
_RELATIVE = re.compile(rf"now(?:{_STEP}){{0,6}}")
_ONE_UNIT = re.compile(r"""['"]?1([smhdwMy])['"]?""")
_START = ("timefrom", "fromtime", "fromtimems", "timestart", "rawtimefrom")
_END = ("timeto", "totime", "totimems", "timeend", "rawtimeto")
_EPOCH_SCALES = {"unixepoch": "", "unixepochms": " * 1000", "unixepochnano": " * 1000000000", "": " * 1000"}


class TimeMacros:
    def __init__(self, since: str, until: str, dialect: str) -> None:
        self._dialect = dialect
        self._since, self._until = self._moment(since, False), self._moment(until, True)
        self.unread: list[str] = []

    def expand(self, written: str, arguments: Sequence[str]) -> str | None:
        """None for a macro that is not known. `written` lacks the leading `$__`."""
        name = written.lower().replace("_", "")
        if not arguments:
            return self._bound(name)
        column = arguments[0]
        if name in ("timefilter", "timefilterms", "datefilter", "datetimefilter", "dt"):
            columns = [(column, name not in ("timefilter", "timefilterms"))]
            columns += [(each, False) for each in arguments[1:2] if name in ("datetimefilter", "dt")]
            return " AND ".join(self._between(*each) for each in columns)
        if name.endswith("filter") and name.removesuffix("filter") in _EPOCH_SCALES:
            stem = name.removesuffix("filter")
            return f"{column} BETWEEN {self._bound(stem + 'from')} AND {self._bound(stem + 'to')}"
        if name in _START or name in _END:
            # With a column, the plugins that share Grafana's SQL library compare it to the bound.
            bound = self._since if name in _START else self._until
            return bound if column[:1] == "'" else f"{column} {'>=' if name in _START else '<='} {bound}"
        if name in ("time", "timeepoch"):
            return f"{column if name == 'time' else self._epoch(column)} AS {self._time}"
        if name.removesuffix("alias") in ("timegroup", "unixepochgroup", "timeinterval", "timeintervalms"):
            bucket = self._bucket(name, column, "".join(arguments[1:2]))
            return f"{bucket} AS {self._time}" if name.endswith("alias") else bucket
        return None

    @property
    def _time(self) -> str:
        return name_sql("time", self._dialect)

    def _bound(self, name: str) -> str | None:
        if name in _START or name in _END:
            return self._since if name in _START else self._until
        for end, moment in (("from", self._since), ("to", self._until)):
            if name.endswith(end) and (scale := _EPOCH_SCALES.get(name.removesuffix(end))) is not None:
                return f"({self._epoch(moment)}{scale})"
        return None

    def _between(self, column: str, as_dates: bool) -> str:
        since, until = self._since, self._until
        if as_dates:
            since, until = (translated("CAST({} AS DATE)", each, self._dialect) for each in (since, until))
        return f"{column} BETWEEN {since} AND {until}"

    def _bucket(self, name: str, column: str, interval: str) -> str:
        if (one := _ONE_UNIT.fullmatch(interval)) and name.startswith("timegroup"):
            return truncated(column, _UNITS[one[1]], self._dialect)
        self.unread.append(f"The buckets into which Grafana groups {column} are not spelled out.")
        return f"grafana_time_bucket({column})"

    def _epoch(self, moment: str) -> str:
        if self._dialect == "clickhouse":
            return f"toUnixTimestamp({moment})"
        return exp.TimeToUnix(this=exp.Var(this=moment)).sql(self._dialect or "postgres")

    def _moment(self, written: str, is_end: bool) -> str:
        if not _RELATIVE.fullmatch(written):
            return value_sql(written.replace("T", " ").removesuffix("Z"), self._dialect)
        moment = NOW
        for sign, amount, letter in re.findall(_STEP, written):
            if sign != "/":
                moment = shifted(moment, int(sign + (amount or "1")), _UNITS[letter], self._dialect)
                continue
            moment = truncated(moment, _UNITS[letter], self._dialect)
            if is_end:
                moment = shifted(
                    shifted(moment, 1, _UNITS[letter], self._dialect), -1, "second", self._dialect
                )
        return moment
