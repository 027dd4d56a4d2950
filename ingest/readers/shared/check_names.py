"""Names for tools' checks. A check's kind is told from its name, and one name is one series of results."""

import re
from collections import Counter
from collections.abc import Sequence

from graph.core.facts import FILTERED

# Great Expectations' names, which dbt-expectations borrows. Several hold words of another kind.
_EXPECTATIONS = (
    (r"column_values_to_not_be_null", "not_null"),
    (r"(column_values|compound_columns)_to_be_unique", "unique"),
    (r"table_row_count_to_(be_between|equal)", "row_count"),
    (r"column_unique_value_count_to_be_between", "distinct_count"),
    (r"column_proportion_of_unique_values_to_be_between", "distinct_proportion"),
    (r"(select_column|multicolumn)_values_to_be_unique\w*", "distinct_within_row"),
    (r"column_to_exist", "schema_has_column"),
    (r"column_values_to_be_(of_type|in_type_list)", "schema_type"),
    (r"table_(column\w+)", r"schema_\1"),
    (r"(?:column_|table_)?(\w+?)_to_(?:be_)?(\w+)", r"\1_\2"),
)


def kind_of_check(name: str) -> str:
    """
    >>> kind_of_check("expect_column_values_to_match_regex"), kind_of_check("accepted_values")
    ('values_match_regex', 'accepted_values')
    """
    if name == "unexpected_rows_expectation":
        return "custom_query"
    for pattern, kind in _EXPECTATIONS:
        if found := re.fullmatch(f"expect_{pattern}", name[:200]):
            return found.expand(kind)
    return name


def check_name(kind: str, custom: str = "", filtered: bool = False) -> str:
    name = f"{kind} {FILTERED}" if filtered else kind
    return f"{name}: {custom}" if custom and custom != kind else name


def told_apart(checks: Sequence[tuple[str, object, str]]) -> list[str]:
    """From each check's name, subject and digest. With one name, a pass would supersede a failure.

    >>> told_apart([("min", "a", "0f3a9c11"), ("min", "a", "77b2e0aa"), ("min", "b", "c4d5e6f7")])
    ['min #0f3a9c', 'min #77b2e0', 'min']
    """
    sharing = Counter((name, subject) for name, subject, _ in set(checks))
    return [f"{name} #{mark[:6]}" if sharing[name, subject] > 1 else name for name, subject, mark in checks]
