"""What a hop could corrupt on this path, with the notes that fit the symptom first."""

from collections.abc import Iterator, Mapping

from graph.core.digests import digest
from graph.core.facts import CheckStatus
from graph.core.results import CheckResult, Note, Symptom
from graph.core.sql_types import Hazard, HazardVariant, Role
from graph.core.words import listed
from graph.lookup.paths import LineagePath
from graph.project.specs import HazardSpec
from graph.sql import RULES
from graph.state.check_kinds import label, uniqueness_checks
from graph.state.findings import Signal
from graph.state.health import Condition
from graph.walk.kind_notes import KIND_RULES
from graph.walk.probed_hazards import hazard_id

SHOWN_BY_DEFAULT = 4
FAN_OUT = "fan-out-join"


def notes_on(
    path: LineagePath, key: str, conditions: Mapping[str, Condition], symptom: Symptom | None
) -> list[Note]:
    spec = path.nodes[key]
    notes = [
        Note("declared", message, list(Symptom), shown=True, id=digest([key, message]))
        for message in spec.could_corrupt
    ]
    notes += [note for note, _ in sql_notes(path, key, conditions)]
    # What is true of every table is worth reading only where nothing more specific is.
    generic = spec.is_model and (symptom != Symptom.STALE or not spec.statements)
    notes += [
        Note(rule.name, message, list(rule.symptoms), shown=not generic, id=digest([key, rule.name]))
        for rule in KIND_RULES
        if (message := rule.message(spec))
    ]
    for note in notes:
        note.shown = note.shown and (symptom is None or symptom in note.symptoms or not note.symptoms)
    notes.sort(key=lambda note: (not note.shown, symptom is not None and symptom not in note.symptoms))
    for note in notes[SHOWN_BY_DEFAULT:]:
        note.shown = False
    return notes


def sql_notes(path: LineagePath, key: str, conditions: Mapping[str, Condition]) -> list[tuple[Note, Hazard]]:
    """The notes on the node's SQL, each with the hazard by which a probe finds its place."""
    return [*_broken_keys(path, key, conditions), *_from_sql(path, key, conditions)]


def hazards_on(path: LineagePath, key: str) -> list[HazardSpec]:
    """Those that act on the node's rows, or on a column of the path. A tile's are its metric's."""
    spec = path.nodes[key]
    columns = set(path.columns(key))
    return [
        each
        for each in (() if spec.metric else spec.hazards)
        if not each.hazard.columns or path.any_column(key) or not columns.isdisjoint(each.hazard.columns)
    ]


def _from_sql(
    path: LineagePath, key: str, conditions: Mapping[str, Condition]
) -> Iterator[tuple[Note, Hazard]]:
    value_columns = set(path.columns(key, value_only=True))
    findings = conditions[key].findings if key in conditions else ()
    repeats_rows = any(finding.signal == Signal.DUPLICATES for finding in findings)
    hazards = hazards_on(path, key)
    hazards.sort(key=lambda each: bool(each.hazard.columns) and value_columns.isdisjoint(each.hazard.columns))
    for each in hazards:
        hazard = each.hazard
        message, shown = hazard.message, not hazard.quiet or (hazard.rule == FAN_OUT and repeats_rows)
        if hazard.rule == FAN_OUT and (check := _check_on_key(each, conditions)):
            if check.status == CheckStatus.PASS:
                continue
            first = message.removesuffix(hazard.unchecked_ending)
            message = (
                f"{first.rstrip('.')}, and the check {label(check.check, check.column)} there did not pass."
            )
            shown = True
        if hazard.rule == "deletes-ignored" and _filtered_upstream(each, path, key):
            continue
        symptoms = [Symptom(symptom) for symptom in RULES[hazard.rule].symptoms]
        to_ask = hazard_id(key, each.statement, hazard.rule, hazard.message)
        id = digest([key, each.statement, hazard.id])
        yield Note(hazard.rule, message, symptoms, shown, each.statement, hazard.line, to_ask, id=id), hazard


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
            if source in noted or not columns or check.status in (CheckStatus.PASS, CheckStatus.ERROR):
                continue
            joins = [
                c
                for c in path.crossings
                if (c.edge.source, c.edge.target, c.edge.role) == (source, key, Role.JOIN)
            ]
            if {c.source_column for c in joins} >= set(columns):
                edge = next(c.edge for c in joins if c.source_column in columns)
                message = (
                    f"The join to {path.nodes[source].title} repeats rows if {listed(columns)} is not unique "
                    f"there, and the check {label(check.check, check.column)} there did not pass."
                )
                symptoms = [Symptom(symptom) for symptom in RULES[FAN_OUT].symptoms]
                id, line = broken_key_id(key, edge.statement, source), max(edge.lines, default=None)
                note = Note(FAN_OUT, message, symptoms, True, edge.statement, line, id if line else "", id=id)
                yield note, _failed_key(note, path.nodes[source].title)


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
