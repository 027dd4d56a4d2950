"""What a hop could corrupt on this path, with the likeliest notes that fit the symptom first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from graph.core.digests import digest
from graph.core.facts import CheckStatus
from graph.core.results import CheckResult, Note, Symptom
from graph.core.sql_types import Clue, Hazard, HazardVariant, Role
from graph.core.words import listed
from graph.lookup.paths import Crossing, LineagePath
from graph.project.specs import HazardSpec, NodeSpec
from graph.sql import RULES
from graph.state.check_kinds import label, uniqueness_checks
from graph.state.findings import Signal
from graph.state.health import Condition
from graph.walk.kind_notes import KIND_RULES, STOCK_RULES
from graph.walk.likelihood import (
    DECLARED,
    LEAST_SHOWN,
    LEAST_SHOWN_FIRST,
    Context,
    weight_of,
    weight_of_hazard,
)
from graph.walk.probed_hazards import hazard_id
from graph.walk.source_repeats import source_repeats

SHOWN_BY_DEFAULT = 3
FAN_OUT = "fan-out-join"


def notes_on(
    path: LineagePath,
    key: str,
    conditions: Mapping[str, Condition],
    symptom: Symptom | None,
    into: Sequence[Crossing] | None = None,
) -> list[Note]:
    """`into` are the crossings that lead into the node, for a caller that has them at hand."""
    spec = path.nodes[key]
    declared = weight_of([DECLARED])
    notes = [
        Note(DECLARED, message, list(Symptom), shown=True, id=digest([key, message]), weight=declared)
        for message in spec.could_corrupt
    ]
    notes += [note for note, _ in sql_notes(path, key, conditions, into)]
    # What is true of every table is worth reading only where nothing more specific is.
    generic = spec.is_model and (symptom != Symptom.STALE or not spec.statements)
    stock = weight_of([Context.STOCK_OF_A_MODEL if generic else Context.STOCK, *_place_of(path, key)])
    notes += [
        Note(rule.name, message, list(rule.symptoms), not generic, id=digest([key, rule.name]), weight=stock)
        for rule in KIND_RULES
        if (message := rule.message(spec))
    ]
    for note in notes:
        if symptom and note.symptoms and symptom not in note.symptoms:
            note.weight, note.shown = 0, False
    notes.sort(key=lambda note: -note.weight)
    # A quiet note is not folded away as less likely than a lighter one that is shown.
    bar = next((note.weight for note in notes if note.shown), 0)
    wanted = [note for note in notes if note.shown or LEAST_SHOWN <= bar < note.weight]
    for place, note in enumerate(wanted):
        note.shown = place < SHOWN_BY_DEFAULT and note.weight >= (LEAST_SHOWN if place else LEAST_SHOWN_FIRST)
    return notes


def say_once(notes: Iterable[Note]) -> None:
    """A kind's stock note is shown on the first hop that has it, and folded on the others."""
    said = set()
    for note in (each for each in notes if each.shown and each.rule in STOCK_RULES):
        note.shown = note.message not in said
        said.add(note.message)


def sql_notes(
    path: LineagePath, key: str, conditions: Mapping[str, Condition], into: Sequence[Crossing] | None = None
) -> list[tuple[Note, Hazard]]:
    """The notes on the node's SQL, each with the hazard by which a probe finds its place."""
    found = [*_broken_keys(path, key, conditions), *_from_sql(path, key, conditions)]
    into = [each for each in path.crossings if each.edge.target == key] if into is None else into
    repeats = source_repeats(path, key, into) if path.upstream else None
    return [*found, repeats] if repeats else found


def _place_of(path: LineagePath, key: str) -> list[Context]:
    return [] if path.makes_value(key) or not path.upstream else [Context.ROWS_ONLY_HOP]


def hazards_on(path: LineagePath, key: str) -> list[HazardSpec]:
    """Those that act on the node's rows, or on a column of the path. A tile's are its metric's."""
    spec = path.nodes[key]
    columns, idle = set(path.columns(key)), _idle_lines(path, key)
    return [
        each
        for each in (() if spec.metric else spec.hazards)
        if not (path.upstream and each.source) or each.source in path.nodes
        if not each.hazard.columns or path.any_column(key) or not columns.isdisjoint(each.hazard.columns)
        if not idle.issuperset((each.statement, line) for line in each.hazard.lines or (each.hazard.line,))
    ]


def _idle_lines(path: LineagePath, key: str) -> set[tuple[str, int]]:
    """By statement, the lines that read only what the walk left out, as in an excluded branch."""
    idle = {(edge.statement, line) for edge in path.not_followed.get(key, ()) for line in edge.lines}
    followed = (each.edge for each in path.crossings if each.edge.target == key) if idle else ()
    return idle - {(edge.statement, line) for edge in followed for line in edge.lines}


def _from_sql(
    path: LineagePath, key: str, conditions: Mapping[str, Condition]
) -> Iterator[tuple[Note, Hazard]]:
    value_columns = set(path.columns(key, value_only=True))
    findings = conditions[key].findings if key in conditions else ()
    repeats_rows = any(finding.signal == Signal.DUPLICATES for finding in findings)
    place = _place_of(path, key)
    for each in hazards_on(path, key):
        hazard = each.hazard
        message, failed = hazard.message, hazard.rule == FAN_OUT and repeats_rows
        if hazard.rule == FAN_OUT and (check := _check_on_key(each, conditions)):
            if check.status == CheckStatus.PASS:
                continue
            first = message.removesuffix(hazard.unchecked_ending)
            message = f"{first.rstrip('.')}. {_did_not_pass(check, path.nodes[each.source].title)}"
            failed = True
        if Clue.TESTED_RELATIONSHIP in hazard.clues:
            failed = _reads_orphans(path.nodes[key], conditions)
        if hazard.rule == "deletes-ignored" and _filtered_upstream(each, path, key):
            continue
        symptoms = [Symptom(symptom) for symptom in RULES[hazard.rule].symptoms]
        if Clue.KEEPS_TIES in hazard.clues:
            symptoms.remove(Symptom.TOO_LOW)
        to_ask = hazard_id(key, each.statement, hazard.rule, hazard.message)
        id = note_id(key, each)
        is_aside = (
            not place
            and hazard.columns
            and value_columns.isdisjoint(hazard.columns)
            and not path.any_column(key)
        )
        context = [
            *place,
            *([Context.OFF_THE_VALUE] if is_aside else []),
            *([Context.CHECK_FAILED] if failed else []),
        ]
        shown, weight = failed or not hazard.quiet, weight_of_hazard(hazard, context)
        yield (
            Note(
                hazard.rule,
                message,
                symptoms,
                shown,
                each.statement,
                hazard.line,
                to_ask,
                id=id,
                weight=weight,
            ),
            hazard,
        )


def _reads_orphans(spec: NodeSpec, conditions: Mapping[str, Condition]) -> bool:
    inputs = (conditions[key] for _, key in spec.reads if key in conditions)
    return any(finding.signal == Signal.ORPHANS for each in inputs for finding in each.findings)


def _did_not_pass(check: CheckResult, table: str) -> str:
    return f"The check {label(check.check, check.column)} on {table} did not pass."


def note_id(key: str, each: HazardSpec) -> str:
    return digest([key, each.statement, each.hazard.id])


def broken_key_id(reader: str, statement: str, source: str) -> str:
    return hazard_id(reader, statement, FAN_OUT, source)


def _broken_keys(
    path: LineagePath, key: str, conditions: Mapping[str, Condition]
) -> Iterator[tuple[Note, Hazard]]:
    """Fan-out notes for joins on a known key whose uniqueness check did not pass."""
    spec = path.nodes[key]
    if not path.upstream:
        return
    noted = {each.source for each in spec.hazards if each.hazard.rule == FAN_OUT}
    for source, condition in conditions.items():
        for columns, check in uniqueness_checks(condition.state.checks) if condition.findings else ():
            # A join may rely on a key that is unique only under a condition.
            columns = columns or tuple(filter(None, map(str.strip, check.column.split(","))))
            if source in noted or not columns or check.status in (CheckStatus.PASS, CheckStatus.ERROR):
                continue
            joins = [
                c
                for c in path.crossings
                if (c.edge.source, c.edge.target, c.edge.role) == (source, key, Role.JOIN)
            ]
            if {c.source_column for c in joins} >= set(columns):
                edge = next(c.edge for c in joins if c.source_column in columns)
                joined = path.nodes[source].title
                message = (
                    f"The join to {joined} repeats rows if {listed(columns)} is not unique there. "
                    f"{_did_not_pass(check, joined)}"
                )
                symptoms = [Symptom(symptom) for symptom in RULES[FAN_OUT].symptoms]
                id, line = broken_key_id(key, edge.statement, source), max(edge.lines, default=None)
                note = Note(FAN_OUT, message, symptoms, True, edge.statement, line, id if line else "", id=id)
                note.weight = weight_of([FAN_OUT, Context.CHECK_FAILED])
                yield note, _failed_key(note, joined)


def _failed_key(note: Note, joined: str) -> Hazard:
    line, variant = note.line or 1, HazardVariant.JOIN_ON_FAILED_KEY
    return Hazard(FAN_OUT, line, note.message, id=note.id, variant=variant, lines=(line,), about=(joined,))


def _filtered_upstream(each: HazardSpec, path: LineagePath, key: str) -> bool:
    filters = (c for c in path.crossings if c.edge.role == Role.FILTER and c.edge.target != key)
    return any(c.edge.target == each.source and c.source_column in each.hazard.key for c in filters)


def _check_on_key(each: HazardSpec, conditions: Mapping[str, Condition]) -> CheckResult | None:
    checks = conditions[each.source].state.checks if each.source in conditions else []
    return next(
        (check for key, check in uniqueness_checks(checks) if key and set(key) <= set(each.hazard.key)), None
    )
