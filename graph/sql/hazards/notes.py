"""Runs the rules, and makes one hazard of the occurrences that differ only in their line."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.sql_types import Hazard
from graph.sql.faults import MACHINE_FAULTS, cause_of
from graph.sql.hazards import RULES
from graph.sql.hazards.rule import Occurrence, Rule
from graph.sql.hazards.wording import listed
from graph.sql.meaning.reach import Reach

logger = logging.getLogger(__name__)


def hazards_in(reach: Reach) -> tuple[tuple[Hazard, ...], str]:
    """With what could not be looked for, if a rule failed."""
    hazards: list[Hazard] = []
    failed = {}
    for rule in RULES.values():
        alike: dict[tuple[str, str, bool], list[Occurrence]] = {}
        try:
            for found in rule.find(reach):
                if any(map(reach.matters, (found.part, *found.also))):
                    alike.setdefault((found.subject, found.effect, found.quiet), []).append(found)
            hazards += _with_ids(_hazard(rule, each, reach) for each in alike.values())
        except MACHINE_FAULTS:
            raise
        except Exception as error:
            logger.debug("The rule %s failed on %s", rule.name, reach.table, exc_info=True)
            failed[rule.name] = cause_of(error)
    missed = f"it was not checked for {listed(list(failed))}: {min(failed.values())}" if failed else ""
    return tuple(sorted(hazards, key=lambda each: (each.line, each.rule, each.message))), missed


def message_in_file(hazard: Hazard, first_line: int) -> str:
    """The message with the file's line numbers, for a statement that begins on `first_line`."""
    return message_on_lines(hazard, [line + first_line - 1 for line in hazard.lines])


def message_on_lines(hazard: Hazard, lines: Sequence[int]) -> str:
    return hazard.message.replace(_place(hazard.lines), _place(lines))


def message_without_lines(hazard: Hazard) -> str:
    return hazard.message.replace(_place(hazard.lines), "")


def _place(lines: Sequence[int]) -> str:
    return f"(line {lines[0]})" if len(lines) == 1 else f"(lines {listed(lines)})"


def _hazard(rule: Rule, occurrences: list[Occurrence], reach: Reach) -> Hazard:
    first = min(occurrences, key=lambda each: each.line)
    lines = tuple(sorted({each.line for each in occurrences}))
    space = "" if first.effect.startswith(",") else " "
    return Hazard(
        rule=rule.name,
        line=first.line,
        message=f"{first.subject} {_place(lines)}{space}{first.effect}",
        columns=reach.columns(part for each in occurrences for part in (each.part, *each.also)),
        quiet=first.quiet,
        table=first.table,
        key=first.key,
        variant=first.variant,
        lines=lines,
        about=tuple(sorted({sql for each in occurrences for sql in each.about})),
        unchecked_ending=first.unchecked_ending,
        clues=first.clues,
    )


def _with_ids(hazards: Iterable[Hazard]) -> Iterator[Hazard]:
    """Hazards that agree in rule and place are numbered in the order in which they were found."""
    seen: Counter[object] = Counter()
    for hazard in hazards:
        place = (hazard.rule, hazard.variant, hazard.lines, hazard.about, hazard.columns)
        seen[place] += 1
        yield replace(hazard, id=digest([place, seen[place]]))
