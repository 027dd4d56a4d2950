"""Evidence cites a check, a note or a change by id, and incidents follow those ids."""

from datetime import timedelta

import msgspec
import pytest

from graph.core.results import Change, CheckKind, EvidenceKind, Health, Suspect
from graph.incidents.summaries import case_of, inquire
from graph.questions.walk import walk
from tests.graph.incidents.state import DAY, check
from tests.stored import csv, days, ingest, moment

pytestmark = pytest.mark.usefixtures("clock", "shop")


def hop_of(found, node):
    return next(hop for hop in found.hops if hop.node == node)


def test_evidence_cites_its_own_check_and_note_and_not_one_with_a_similar_name():
    check("dim_stores")
    check("dim_stores", "uniq", failing=())
    found = walk("Net revenue", DAY)
    evidence = {each.kind: each for each in reversed(found.suspects[0].evidence)}
    cited = evidence[EvidenceKind.CHECK]
    checks = hop_of(found, cited.node).state.checks
    assert [each.check for each in checks if each.id == cited.subject] == ["unique"]
    cited = evidence[EvidenceKind.HAZARD]
    notes = hop_of(found, cited.node).could_corrupt
    assert [each.rule for each in notes if each.id == cited.subject] == ["fan-out-join"]


def test_an_incident_begins_with_its_edit_however_the_evidence_is_worded(shop):
    shop["dim_stores.sql"] += " union all select id, region, manager from app.stores"
    ingest(shop, at="2024-03-21T15:00")
    inquiry = inquire("Net revenue", DAY)
    for each in inquiry.walk.suspects[0].evidence:
        each.message = "Other words."
    assert case_of(inquiry).summary.since == moment("2024-03-21T15:00")


def test_an_incident_begins_with_its_checks_first_failure_however_the_evidence_is_worded():
    check("dim_stores", failing=("2024-03-20", DAY))
    inquiry = inquire("Net revenue", DAY)
    for each in inquiry.walk.suspects[0].evidence:
        each.message = "Other words."
    assert case_of(inquiry).summary.since == moment("2024-03-20")


def test_a_surplus_of_rows_is_one_fault_though_its_size_varies_from_day_to_day():
    counts = {"2024-03-20": 2400, DAY: 3000}
    rows = [
        ("app.orders", day, f"{day + timedelta(days=1)} 01:00", counts.get(str(day), 1000))
        for day in days(DAY, 28)
    ]
    ingest({"loads.csv": csv("dataset,period,loaded_at,rows", rows)})
    assert case_of(inquire("Net revenue", DAY)).summary.since == moment("2024-03-20")


def test_the_marks_on_a_stored_check_are_read_into_fields():
    rows = [("dim_stores", "unique (filtered)", "id", "pass", DAY, '"Measured, with no threshold."')]
    ingest({"checks.csv": csv("dataset,check,column,status,period,message", rows)})
    state = hop_of(walk("Net revenue", DAY), "dwh.dim_stores").state
    [result] = state.checks
    assert (result.kind, result.filtered, result.measured_only) == (CheckKind.UNIQUENESS, True, True)
    assert state.status == Health.UNKNOWN


def test_evidence_that_was_stored_without_ids_still_loads():
    evidence = [{"kind": "check", "node": "a", "message": "It failed."}]
    suspect = {"node": "a", "headline": "failed", "confident": True, "evidence": evidence, "inherited_by": []}
    assert msgspec.convert(suspect, Suspect).evidence[0].subject == ""
    texts = dict.fromkeys(("node", "summary", "diff", "file", "commit", "author"), "")
    assert msgspec.convert({**texts, "at": moment(DAY), "kind": "logic", "later": False}, Change).id == ""
