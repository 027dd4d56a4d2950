"""Files whose names differ only in a date or a number, as the copies of one export do."""

import re

_SERIAL = re.compile(r"[\s_.(-]{0,3}(?:\d+|\bcopy\b)\)?", re.I)
_YEAR_LAST = re.compile(r"(?<!\d)(?!(?:19|20)\d{6})\d\d?[-._ ]?\d\d?[-._ ]?20\d\d(?!\d)")
_MONTH_AND_DAY = re.compile(r"(?<![\d-])(0[1-9]|1[0-2])[-._]?[0-3]\d(?![\d-])")
_HALF_A_YEAR = 6


def series_name(path: str) -> str:
    """
    >>> series_name("tiles_0322.csv"), series_name("tiles (2).csv")
    ('tiles.csv', 'tiles.csv')
    """
    return _SERIAL.sub("", path)


def numbers_in(path: str) -> list[int]:
    return [int(each) for each in re.findall(r"[0-9]{1,20}", path)]


def comes_before(one: str, other: str) -> bool:
    """False also where the numbers do not say: the year comes last, or may have turned."""
    names = [path.rpartition("/")[2] for path in (one, other)]
    months = [int(found[1]) for name in names if (found := _MONTH_AND_DAY.search(name))]
    year_may_have_turned = len(months) == 2 and abs(months[0] - months[1]) > _HALF_A_YEAR
    if year_may_have_turned or _YEAR_LAST.search(names[1]):
        return False
    return series_name(one) == series_name(other) and numbers_in(one) < numbers_in(other)
