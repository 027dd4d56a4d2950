"""A tile's figures, as people write and read them."""

import re

from graph.replay.results import Diagnosis

# A comma or a space must be followed by three digits: "25,4" may mean 25.4, and is refused.
_AMOUNT = re.compile(
    r"([-+]?)[$€£¥]? ?((?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+)(e[-+]?\d\d?)?", re.ASCII
)
_LONGEST = 40


def parse_amount(text: str) -> float:
    """
    >>> parse_amount("25,400"), parse_amount("-$1 200.50")
    (25400.0, -1200.5)
    """
    plain = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if len(plain) > _LONGEST or not (match := _AMOUNT.fullmatch(plain)):
        raise ValueError("Write the figure as 25400, 25,400 or 0.35.")
    return float(re.sub("[, ]", "", "".join(match.groups(""))))


def amount(value: float, sign: str = "") -> str:
    """
    >>> amount(35031.2), amount(0.04567), amount(12.5, "+")
    ('35,031', '0.0457', '+12.5')
    """
    if abs(value) >= 1000:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}.3g}" if abs(value) < 1 else f"{round(value, 2):{sign},g}"


def rough_amount(value: float, sign: str = "") -> str:
    """For a usual figure or an effect, whose hundredths would claim too much."""
    return amount(round(value) if abs(value) >= 100 else value, sign)


def share_in_words(share: float) -> str:
    """
    >>> share_in_words(0.372), share_in_words(-0.006), share_in_words(99)
    ('+37%', '-0.6%', '+9,900%')
    """
    return f"{share:+,.0%}" if abs(share) >= 0.0995 else f"{100 * share:+.2g}%"


def against_usual(diagnosis: Diagnosis) -> str:
    lacking = "no value" if diagnosis.value_query else "unknown"
    value = lacking if diagnosis.value is None else amount(diagnosis.value)
    if diagnosis.usual is None:
        return value
    usual = (amount if diagnosis.expected else rough_amount)(diagnosis.usual)
    return (
        f"{value}, where {usual} was expected"
        if diagnosis.expected
        else f"{value}, where about {usual} is usual"
    )
