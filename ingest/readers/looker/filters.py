"""Looker's filter expressions (`-cancelled`, `>= 10`, `7 days ago for 7 days`) as SQL conditions."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ingest.readers.looker.snippets import literal
from ingest.readers.shared.sql_text import translated

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_UNIT = r"(second|minute|hour|day|week|month|quarter|year)s?"
_TERM = re.compile(r'(?:-?"(?:[^"\\]|\\.)*"|\^.|\\.|[^,])+')
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?)?)?")
_NAMED_DAYS = {"today": "this day", "yesterday": "last day", "tomorrow": "next day"}


class NotUnderstood(Exception):
    """The filter's field is known, but not what is asked of it."""


def condition(sql: str, kind: str, expression: str, dialect: str) -> str:
    """`kind` is "string", "number", "date" or "yesno". Any term may hold, and no negated one."""
    read: Callable[[str, str, str], str] = _READERS[kind]
    wanted: list[str] = []
    refused: list[str] = []
    terms = [expression] if kind == "number" and _is_interval(expression) else _TERM.findall(expression)
    # In a list of numbers, a leading NOT covers them all.
    all_negated = kind == "number" and expression.lower().lstrip().startswith("not ")
    for term in filter(None, map(str.strip, terms)):
        negation = re.match(r"(?i)not\s+(?=null$)|-" if kind != "number" else r"(?i)not\s+|-(?=null)", term)
        term = term[negation.end() :] if negation else term
        negated = bool(negation) or all_negated
        if term.upper() == "NULL" and (kind != "string" or term == "NULL"):
            (refused if negated else wanted).append(f"{sql} IS NOT NULL" if negated else f"{sql} IS NULL")
        elif not negated:
            wanted.append(read(sql, term, dialect))
        elif kind == "string" and term != "EMPTY":
            refused.append(f"(NOT ({read(sql, term, dialect)}) OR {sql} IS NULL)")
        else:
            refused.append(f"NOT ({read(sql, term, dialect)})")
    either = [f"({' OR '.join(wanted)})"] if len(wanted) > 1 else wanted
    if not either + refused:
        raise NotUnderstood
    return " AND ".join(either + refused)


def _string(sql: str, term: str, dialect: str) -> str:
    if term == "EMPTY":
        return f"({sql} IS NULL OR {sql} = '')"
    if len(term) > 1 and term[0] == term[-1] == '"':
        return f"{sql} = " + literal(re.sub(r"\\(.)", r"\1", term[1:-1]), dialect)
    is_pattern = "%" in re.sub(r"[\^\\].", "", term)
    text = literal(re.sub(r"[\^\\](.)", r"\1", term), dialect)
    return f"{sql} {'LIKE' if is_pattern else '='} {text}"


def _is_interval(term: str) -> re.Match[str] | None:
    return re.fullmatch(rf"\s*([\[(])\s*({_NUMBER}|-inf)?\s*,\s*({_NUMBER}|inf)?\s*([\])])\s*", term)


def _number(sql: str, term: str, dialect: str) -> str:
    term = term.lower()
    if found := _is_interval(term):
        low, high = (">=" if found[1] == "[" else ">"), ("<=" if found[4] == "]" else "<")
        ends = [(low, found[2]), (high, found[3])]
    elif found := re.fullmatch(rf"({_NUMBER})?\s*to\s*({_NUMBER})?", term):
        ends = [(">=", found[1]), ("<=", found[2])]
    elif len(sides := re.split(r"\bor\b", term)) > 1:
        return f"({' OR '.join(_number(sql, side.strip(), dialect) for side in sides)})"
    else:
        ends = []
        for side in re.split(r"\band\b", term):
            if not (found := re.fullmatch(rf"(<>|!=|<=|>=|<|>|=)?\s*({_NUMBER})", side.strip())):
                raise NotUnderstood
            ends.append((found[1] or "=", found[2]))
    if bounds := [f"{sql} {sign} {end}" for sign, end in ends if end and "inf" not in end]:
        return " AND ".join(bounds)
    raise NotUnderstood


def _yes_or_no(sql: str, term: str, dialect: str) -> str:
    if term.lower() in ("yes", "true"):
        return sql
    if term.lower() in ("no", "false"):
        return f"NOT COALESCE({sql}, FALSE)"
    raise NotUnderstood


def _date(sql: str, term: str, dialect: str) -> str:
    start, end = date_range(term, dialect)
    return " AND ".join(f"{sql} {sign} {bound}" for sign, bound in ((">=", start), ("<", end)) if bound)


def date_range(term: str, dialect: str) -> tuple[str, str]:
    """The first moment, and the first one after. Either is empty where the range is open."""
    start, end = _range(" ".join(term.lower().split()))
    return start and translated(start, (), dialect), end and translated(end, (), dialect)


def _range(term: str) -> tuple[str, str]:
    if term.startswith("before "):
        return "", _period(term.removeprefix("before "))[0]
    if term.startswith("after "):
        return _period(term.removeprefix("after "))[0], ""
    if " to " in term:
        first, _, last = term.partition(" to ")
        return _period(first)[0], _period(last)[0]
    if found := re.fullmatch(rf"(.+) for (\d{{1,6}}) {_UNIT}", term):
        start = _period(found[1])[0]
        return start, _shifted(start, int(found[2]), found[3])
    if found := re.fullmatch(rf"(?:last |past )?(\d{{1,6}}) (complete )?{_UNIT}", term):
        end = 0 if found[2] else 1
        return _from_now(end - int(found[1]), found[3]), _from_now(end, found[3])
    return _period(term)


def _period(term: str) -> tuple[str, str]:
    term = _NAMED_DAYS.get(term, term)
    if term == "now":
        return "CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP"
    if found := re.fullmatch(rf"(this|last|next) {_UNIT}", term):
        count, unit = {"last": -1, "this": 0, "next": 1}[found[1]], found[2]
    elif found := re.fullmatch(rf"(\d{{1,6}}) {_UNIT} (ago|from now)", term):
        count, unit = int(found[1]) * (-1 if found[3] == "ago" else 1), found[2]
    else:
        return _calendar_period(term)
    return _from_now(count, unit), _from_now(count + 1, unit)


def _calendar_period(term: str) -> tuple[str, str]:
    if not (found := _DATE.fullmatch(term)):
        raise NotUnderstood
    given = [int(part) for part in found.groups() if part]
    year, month, day, hour, minute, second = given + [1, 1, 1, 0, 0, 0][len(given) :]
    try:
        start = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        if len(given) < 3:
            years, month = divmod(month - 1 + (12 if len(given) == 1 else 1), 12)
            end = start.replace(year=year + years, month=month + 1)
        else:
            end = start + timedelta(seconds={3: 86400, 5: 60, 6: 1}[len(given)])
    except (ValueError, OverflowError) as error:
        raise NotUnderstood from error
    first, after = (f"'{str(moment)[:19].removesuffix(' 00:00:00')}'" for moment in (start, end))
    return first, after


def _from_now(count: int, unit: str) -> str:
    clock = "CURRENT_TIMESTAMP" if unit in ("second", "minute", "hour") else "CURRENT_DATE"
    return _shifted(clock if unit == "day" else f"DATE_TRUNC('{unit}', {clock})", count, unit)


def _shifted(moment: str, count: int, unit: str) -> str:
    count, unit = (count * 3, "month") if unit == "quarter" else (count, unit)
    moment = f"CAST({moment} AS TIMESTAMP)" if moment.startswith("'") else moment
    return f"{moment} {'-' if count < 0 else '+'} INTERVAL {abs(count)} {unit.upper()}" if count else moment


_READERS = {"string": _string, "number": _number, "date": _date, "yesno": _yes_or_no}
