"""How likely a note is to be a real bug. All its weights are here, and they decide only order and folding.

They were chosen on the tuning part of `benchmarks.real_fixes`.
"""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from graph.core.sql_types import Clue, Hazard, HazardVariant

DECLARED = "declared"
LEAST_SHOWN, LEAST_SHOWN_FIRST = 55, 40
"""A lighter note folds away. Less is asked of a hop's first."""


class Context(StrEnum):
    """What bears on a note apart from its rule and its clues."""

    ORDINARY = "ordinary"
    """Its rule calls it quiet."""
    OFF_THE_VALUE = "off-the-value"
    """It acts on a column that only decides rows further on."""
    ROWS_ONLY_HOP = "rows-only-hop"
    CHECK_FAILED = "check-failed"
    """The key or relationship that it rests on failed its check, or the hop is known to repeat rows."""
    STOCK = "stock"
    """True of every node of its kind."""
    STOCK_OF_A_MODEL = "stock-of-a-model"
    CONFIRMED = "confirmed"
    """A probe found that it acts on the period's rows."""
    HOP_IS_UNIQUE = "hop-is-unique"
    """It would repeat rows, and the hop passed its own uniqueness checks."""
    NO_LINE = "no-line"
    LEAD_ON_SAME_HOP = "lead-on-same-hop"
    LEAD_OF_SAME_RULE = "lead-of-same-rule"


WEIGHTS: Mapping[str, int] = {
    # A note starts with the weight of its rule,
    DECLARED: 90,
    "not-in-null": 60,
    "outer-join-undone": 60,
    "union-by-position": 55,
    "fan-out-join": 50,
    "inner-join-drops": 50,
    "late-rows": 55,
    "unordered-pick": 50,
    "integer-division": 50,
    "dedup-key": 50,
    "wide-grain": 45,
    "filter-drops": 45,
    "deletes-ignored": 45,
    "union-dedup": 45,
    "latest-by-arrival": 45,
    "null-arithmetic": 45,
    "reaggregation": 40,
    "lossy-cast": 40,
    "case-without-else": 40,
    "divide-by-zero": 40,
    "wall-clock": 40,
    "time-zone": 30,
    "source-repeats": 35,
    "select-star": 25,
    Context.STOCK: 50,
    Context.STOCK_OF_A_MODEL: 20,
    # and each of these that applies is added.
    Clue.KEY_CONDITION_MISSING: 30,
    Clue.LOOSE_CONDITION: 30,
    Clue.PART_OF_KEY: 25,
    Clue.INFLATES_TOTAL: 15,
    Clue.MAKES_NULLS: 15,
    Clue.KEEPS_TIES: 15,
    Clue.BY_MEASURE: 10,
    Clue.BY_LABEL: 10,
    Clue.FIXED_DATE: 10,
    Clue.OTHER_KEY: 5,
    Clue.SEVERAL_COLUMNS: 5,
    Clue.OWN_ID: -10,
    Clue.TESTED_RELATIONSHIP: -20,
    HazardVariant.FILTER_DROPS_NULLS: 5,
    HazardVariant.CAST_GIVES_NULL: -5,
    Context.CHECK_FAILED: 100,
    Context.OFF_THE_VALUE: -10,
    Context.ROWS_ONLY_HOP: -10,
    Context.ORDINARY: -15,
    # These count only in choosing a walk's leads, the last two once for each lead already chosen.
    Context.CONFIRMED: 100,
    Context.HOP_IS_UNIQUE: -50,
    Context.NO_LINE: -35,
    Context.LEAD_ON_SAME_HOP: -10,
    Context.LEAD_OF_SAME_RULE: -5,
}


def weight_of(names: Iterable[str]) -> int:
    """At least 1, since 0 means that a note cannot cause the symptom."""
    return max(1, sum(WEIGHTS.get(name, 0) for name in names))


def weight_of_hazard(hazard: Hazard, context: Iterable[Context]) -> int:
    # A join that repeats rows in an ordinary way was the bug no less often than any other.
    ordinary = [Context.ORDINARY] if hazard.quiet and hazard.rule != "fan-out-join" else []
    return weight_of([hazard.rule, hazard.variant, *hazard.clues, *ordinary, *context])
