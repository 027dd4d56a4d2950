"""With no evidence, the few notes of a walk that are worth reading first. They are guesses from the SQL."""

from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from graph.core.facts import CheckStatus, Statement
from graph.core.results import HazardLead, Hop, Note, Outcome
from graph.sql import message_without_lines
from graph.state.check_kinds import uniqueness_checks
from graph.walk.kind_notes import STOCK_RULES
from graph.walk.likelihood import WEIGHTS, Context
from graph.walk.moments import WalkContext
from graph.walk.notes import FAN_OUT, note_id

MOST_LEADS = 5
_ONLY_REPEAT_ROWS = (FAN_OUT, "wide-grain", "source-repeats")


def leads_on(traced: WalkContext, hops: Mapping[str, Hop], cleared: Collection[str]) -> list[HazardLead]:
    """`cleared` are the keys of hops that cannot be the cause. Each lead makes its like less wanted."""
    open_notes = [
        (key, note, note.weight + _standing(hop, note))
        for key, hop in hops.items()
        if key not in cleared
        for note in hop.could_corrupt
        # A note with no symptom says only where the pipeline's blame ends.
        if note.weight and note.symptoms and not (note.settled and note.settled.outcome == Outcome.RULED_OUT)
    ]
    on_hop: Counter[str] = Counter()
    of_rule: Counter[str] = Counter()
    same_hop, same_rule = WEIGHTS[Context.LEAD_ON_SAME_HOP], WEIGHTS[Context.LEAD_OF_SAME_RULE]
    chosen: list[tuple[str, Note]] = []
    while open_notes and len(chosen) < MOST_LEADS:
        key, note, _ = max(
            open_notes,
            key=lambda each: (
                each[2] + same_hop * on_hop[each[0]] + same_rule * of_rule[each[1].rule],
                -hops[each[0]].depth,
            ),
        )
        chosen.append((key, note))
        on_hop[key] += 1
        of_rule[note.rule] += 1
        is_stock = note.rule in STOCK_RULES
        open_notes = [
            each
            for each in open_notes
            if each[1] is not note and not (is_stock and each[1].rule == note.rule)
        ]
    statements = traced.graph.statements({note.statement for _, note in chosen if note.statement})
    return [_lead(traced, key, note, statements.get(note.statement)) for key, note in chosen]


def _standing(hop: Hop, note: Note) -> int:
    if note.settled and note.settled.outcome == Outcome.CONFIRMED:
        return WEIGHTS[Context.CONFIRMED]
    if not note.line:
        return WEIGHTS[Context.NO_LINE]
    if note.rule not in _ONLY_REPEAT_ROWS or not hop.state.checks:
        return 0
    results = [check.status for key, check in uniqueness_checks(hop.state.checks) if key]
    return WEIGHTS[Context.HOP_IS_UNIQUE] if results and set(results) == {CheckStatus.PASS} else 0


def _lead(traced: WalkContext, key: str, note: Note, statement: Statement | None) -> HazardLead:
    spec = traced.path.nodes[key]
    if not statement or not note.line:
        return HazardLead(spec.ref, note.rule, note.message, note.id)
    why, line = note.message, statement.line + note.line - 1
    for each in spec.hazards:
        if note_id(key, each) == note.id:
            lines = tuple(statement.line + at - 1 for at in each.hazard.lines)
            why = " ".join(
                message_without_lines(replace(each.hazard, message=why, lines=lines)).split()
            ).replace(" , ", ", ")
    moved = [origin for at, _, origin in statement.file_lines if at == line]
    in_file = (moved[0] or None) if moved else None if statement.rendered else line
    if in_file != line:
        # The note and the SQL pane count rendered lines, and a macro or a loop can add to those.
        why += f" In the {'code cells' if statement.python else 'SQL as rendered'}, it is line {line}."
    return HazardLead(spec.ref, note.rule, why, note.id, statement.file, in_file)
