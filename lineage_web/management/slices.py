"""Which slice carries each cause, at a terminal."""

from graph.replay.amounts import rough_amount
from graph.replay.findings import percent, spelled
from graph.replay.results import SliceColumn, Slices
from lineage_web.management.terminal import say

_MOST_COLUMNS = 2
_WIDEST_VALUE = 60


def show_slices(found: list[Slices]) -> None:
    """With the first cause's most telling columns. `--json` has the rest."""
    for each in found:
        say()
        say((f"Which slice of {each.cause}", "bold"))
        say(each.message, indent=2)
        for column in each.columns[:_MOST_COLUMNS] if each is found[0] else ():
            _show_column(column)
        if each.overlaps and each is found[0]:
            say(("What is counted once can be in several slices, so these need not add up.", "dim"), indent=2)


def _show_column(column: SliceColumn) -> None:
    rows = [
        (
            spelled(each.value) + (f" ({each.label})" if each.label else ""),
            rough_amount(each.effect, "+") if each.effect else "0",
            f"size {percent(each.size)}" + (", vanished" if each.vanished else ""),
        )
        for each in column.values
    ]
    if column.others:
        rest = rough_amount(column.others_effect, "+") if column.others_effect else "0"
        rows.append((f"{column.others:,} more", rest, ""))
    width = min(max(len(value) for value, _, _ in rows), _WIDEST_VALUE)
    figures = max(len(effect) for _, effect, _ in rows)
    say(f"By {column.column}", (f" of {column.title}", "dim"), indent=2)
    for value, effect, remark in rows:
        say(f"{value:<{width}}  ", (f"{effect:>{figures}}  ", "bold"), (remark, "dim"), indent=4)
