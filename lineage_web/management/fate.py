"""`probe --key` and `probe --differing`."""

import argparse
from typing import Any, NamedTuple

from django.core.management.base import CommandParser
from msgspec import Struct

from graph.core.words import counted
from graph.probes.asking import Asker
from graph.probes.rows import BadProbe
from graph.replay.fate.conditions import in_words
from graph.replay.fate.differing import differing_keys
from graph.replay.fate.following import fate_of_key
from graph.replay.fate.results import Fate, FateOutcome, TableDifference
from lineage_web.management.base import BadUsage
from lineage_web.management.terminal import place, say

_STYLES = {FateOutcome.COUNTED: "bold green", FateOutcome.UNKNOWN: "bold yellow"}


class TypedKey(NamedTuple):
    node: str
    column: str
    value: str


class RowAnswers(Struct, omit_defaults=True):
    fate: Fate | None = None
    differing: TableDifference | None = None


def add_row_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "--key",
        metavar="TABLE.COLUMN=VALUE",
        type=_typed_key,
        help="say whether this row is counted once, and if not, which line dropped or repeated it",
    )
    parser.add_argument(
        "--differing",
        metavar="TABLE",
        help="list the keys in which this table differs from what its inputs give",
    )


def about_rows(asker: Asker, options: dict[str, Any]) -> RowAnswers:
    found, ref, when = RowAnswers(), options["ref"], (options["period"], options["as_of"])
    try:
        if key := options["key"]:
            found.fate = fate_of_key(ref, key.node, key.column, key.value, asker, *when)
        if options["differing"]:
            found.differing = differing_keys(ref, options["differing"], asker, *when)
    except BadProbe as error:
        raise BadUsage(str(error)) from None
    if asker.unreachable:
        raise BadUsage(asker.unreachable)
    return found


def show_rows(found: RowAnswers) -> None:
    if found.fate:
        _show_fate(found.fate)
    if found.differing:
        _show_difference(found.differing)


def _show_fate(fate: Fate) -> None:
    say((fate.summary, _STYLES.get(fate.outcome, "bold red")))
    for each in fate.failed if len(fate.failed) > 1 else ():
        say((f"{place(fate.file, each.line)}  ", "dim"), in_words(each), indent=2)
    if matches := fate.matches:
        for row in matches.rows:
            cells = zip(matches.columns, row, strict=True)
            say(
                ", ".join(
                    f"{name} {'masked' if name in matches.masked else _text(cell)}" for name, cell in cells
                ),
                indent=2,
            )
    say()
    say(("On its way", "bold"))
    for event in fate.trail:
        say(
            f"{event.title}: {event.message}",
            (f"  {place(event.file, event.line)}".rstrip(), "dim"),
            indent=2,
        )


def _show_difference(found: TableDifference) -> None:
    if found.error:
        say((f"Unknown. {found.error}", "bold yellow"))
        return
    rows = "the period's rows" if found.for_period else "all rows"
    say((f"{found.title} against its inputs", "bold"), f", {rows}, by {', '.join(found.key)}")
    for word, listing in (("missing", found.missing), ("surplus", found.surplus), ("changed", found.changed)):
        say(
            counted(listing.count, f"{word} key"),
            " (masked)" * bool(found.masked and listing.count),
            indent=2,
        )
        for each in listing.keys:
            changes = [
                f"{c.column} differs (masked)"
                if c.masked
                else f"{c.column} is {_text(c.stored)}, not {_text(c.recomputed)}"
                for c in each.changes
            ]
            remark = "; ".join(changes) or f"stored {each.stored}, the SQL gives {each.recomputed}"
            say(", ".join(map(_text, each.key)), (f"  {remark}", "dim"), indent=4)


def _text(cell: object) -> str:
    return "null" if cell is None else str(cell)


def _typed_key(text: str) -> TypedKey:
    name, equals, value = text.partition("=")
    node, _, column = name.strip().rpartition(".")
    if not (node and column and equals):
        raise argparse.ArgumentTypeError("write it as TABLE.COLUMN=VALUE")
    return TypedKey(node, column, value)
