"""Runs the rules, and makes one note of findings that say the same."""

import logging

from graph.core.sql_types import Hazard
from graph.sql.faults import MACHINE_FAULTS, cause_of
from graph.sql.hazards import RULES
from graph.sql.hazards.rule import Occurrence, Rule
from graph.sql.hazards.wording import listed
from graph.sql.meaning.reach import Reach

logger = logging.getLogger(__name__)


def hazards_in(reach: Reach) -> tuple[tuple[Hazard, ...], str]:
    """With what could not be looked for, if a rule failed."""
    hazards, failed = [], {}
    for rule in RULES.values():
        alike: dict[tuple[str, str, bool], list[Occurrence]] = {}
        try:
            for finding in rule.find(reach):
                if any(map(reach.matters, (finding.part, *finding.also))):
                    alike.setdefault((finding.subject, finding.effect, finding.quiet), []).append(finding)
            hazards += [_note(rule, findings, reach) for findings in alike.values()]
        except MACHINE_FAULTS:
            raise
        except Exception as error:
            logger.debug("The rule %s failed on %s", rule.name, reach.table, exc_info=True)
            failed[rule.name] = cause_of(error)
    missed = f"it was not checked for {listed(list(failed))}: {min(failed.values())}" if failed else ""
    return tuple(sorted(hazards, key=lambda each: (each.line, each.rule, each.message))), missed


def _note(rule: Rule, findings: list[Occurrence], reach: Reach) -> Hazard:
    first = min(findings, key=lambda each: each.line)
    lines = sorted({each.line for each in findings})
    place = f"line {lines[0]}" if len(lines) == 1 else f"lines {listed(lines)}"
    columns = reach.columns(part for each in findings for part in (each.part, *each.also))
    message = f"{first.subject} ({place}){'' if first.effect.startswith(',') else ' '}{first.effect}"
    return Hazard(rule.name, first.line, message, columns, first.quiet, first.table, first.key)
