"""Places in SQL where data can go wrong with no error. A rule is one module in a family's folder."""

from collections.abc import Mapping

from graph.sql.hazards.rows import (
    dedup_key,
    fan_out_join,
    filter_drops,
    inner_join_drops,
    late_rows,
    not_in_null,
    outer_join_undone,
    union_dedup,
    wide_grain,
)
from graph.sql.hazards.rule import Rule
from graph.sql.hazards.shape import (
    deletes_ignored,
    latest_by_arrival,
    select_star,
    union_by_position,
    unordered_pick,
    wall_clock,
)
from graph.sql.hazards.values import (
    case_without_else,
    divide_by_zero,
    integer_division,
    lossy_cast,
    null_arithmetic,
    reaggregation,
    time_zone,
)

FAMILIES: Mapping[str, tuple[Rule, ...]] = {
    "Rows": (
        fan_out_join.RULE,
        inner_join_drops.RULE,
        outer_join_undone.RULE,
        filter_drops.RULE,
        not_in_null.RULE,
        union_dedup.RULE,
        wide_grain.RULE,
        dedup_key.RULE,
        late_rows.RULE,
    ),
    "Values": (
        lossy_cast.RULE,
        integer_division.RULE,
        divide_by_zero.RULE,
        null_arithmetic.RULE,
        case_without_else.RULE,
        reaggregation.RULE,
        time_zone.RULE,
    ),
    "Order and shape": (
        wall_clock.RULE,
        unordered_pick.RULE,
        latest_by_arrival.RULE,
        deletes_ignored.RULE,
        select_star.RULE,
        union_by_position.RULE,
    ),
}

RULES: Mapping[str, Rule] = {rule.name: rule for family in FAMILIES.values() for rule in family}
