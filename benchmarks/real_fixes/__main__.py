"""On the commit before a real fix, is a guilty line among the model's first three notes?

    python -m benchmarks.real_fixes CLONES [--part tuning] [--cache FOLDER] [--each]

CLONES holds a clone of each repository in `fixes.csv`, as OWNER/NAME. Nothing in them is run. A model that
cannot be read counts as a miss.
"""

import argparse
import os
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import django

from benchmarks.real_fixes.fixes import Fix, fixes, project_before

FIRST = 3
SYMPTOMS = {"duplicates": "too-high", "missing-rows": "too-low", "wrong-values": "disagrees"}
DIALECTS = {
    "cal-itp": "bigquery", "TEAMSchools": "bigquery", "Velir": "bigquery", "mitodl": "trino",
    "duneanalytics": "trino", "ccao-data": "athena", "CebrailEVS": "bigquery",
    "david-but-its-daweed": "spark", "gnosischain": "clickhouse",
}  # fmt: skip
"""By owner, since few repositories hold a profile. The others run on Snowflake."""
VARIABLES = {
    "claims_enabled": "true",
    "clinical_enabled": "true",
    "provider_attribution_enabled": "true",
    "enable_legacy_data_quality": "true",
    "netsuite_data_model": "netsuite2",
}
"""Without these, Tuva's and NetSuite's models are disabled."""
_JOIN = re.compile(r"^(?!\s*--).*\bjoin\b", re.IGNORECASE)

Lines = set[int]


def notes_of(fix: Fix, project: Path) -> dict[str, list[tuple[str, Lines]]]:
    """The notes on the model's SQL, each with the lines that it names, under each way of ordering them."""
    from graph.core.facts import Statement
    from graph.core.results import Symptom
    from graph.lookup.graph_view import Target
    from graph.lookup.memory_graph import MemoryGraph
    from graph.lookup.paths import upstream
    from graph.project.engine import InlineEngine
    from graph.project.held import Held
    from graph.project.resolving import Project
    from graph.walk.notes import notes_on, sql_notes
    from ingest.inputs.folders import gather
    from ingest.inputs.formats import read_all
    from ingest.readers.shared.reading import Options

    top = next(each for each in (project, *project.parents) if each.name == fix.commit)
    options = Options(dialect=DIALECTS.get(fix.repo.partition("/")[0], "snowflake"), variables=VARIABLES)
    facts = [fact for reading in read_all(gather([top])[0], options) for fact in reading.facts]
    own = {
        str(index): fact
        for index, fact in enumerate(facts)
        if isinstance(fact, Statement) and Path(fact.file).name == Path(fix.path).name
    }
    graph = MemoryGraph(Project([Held(str(n), fact, "dbt") for n, fact in enumerate(facts)], InlineEngine()))
    spec = graph.node(graph.project.grouping.key(next(iter(own.values())).sql.target)) if own else None
    if not spec:
        print(f"Not read: {fix.repo} {fix.commit[:10]} {fix.path}")
        return {}
    path = upstream(graph, Target(spec))
    lines: dict[str, Lines] = defaultdict(set)
    for note, hazard in sql_notes(path, spec.key, {}):
        statement = own[note.statement]
        # A message names four lines at most.
        for line in (statement.line + each - 1 for each in hazard.lines[:4]):
            moved = [origin for at, _, origin in statement.file_lines if at == line]
            lines[note.id].update(moved[:1] or [line])

    def ranked(symptom: Symptom | None) -> list[tuple[str, Lines]]:
        """With a symptom, a note that could not cause it is left out, even if it is on the right line."""
        notes = notes_on(path, spec.key, {}, symptom)
        fitting = [note for note in notes if note.statement and symptom in (None, *note.symptoms)]
        return [(note.message, lines[note.id]) for note in fitting]

    return {
        "with the symptom": ranked(Symptom(SYMPTOMS[fix.kind])),
        "with no symptom": ranked(None),
        "notes in line order": sorted(ranked(None), key=lambda each: min(each[1])),
    }


def measure(fix: Fix, project: Path, each: bool) -> Counter[str]:
    orders = notes_of(fix, project)
    notes = orders.get("with no symptom", [])
    text = next(project.rglob(Path(fix.path).name)).read_text().splitlines()
    orders["first three joins"] = [("", {n}) for n, line in enumerate(text, 1) if _JOIN.match(line)]
    found = {name: any(lines & fix.guilty for _, lines in some[:FIRST]) for name, some in orders.items()}
    found |= {
        "in any note": any(lines & fix.guilty for _, lines in notes),
        "three notes or fewer": len(notes) <= FIRST,
        "no notes": not notes,
        "fixes": True,
    }
    if each:
        verdict = "hit" if found.get("with no symptom") else "MISS"
        print(f"{verdict} {fix.repo} {fix.commit[:10]} {fix.kind} {fix.lines} ({len(notes)} notes)")
        for place, (message, lines) in enumerate(notes, 1):
            if place <= FIRST or lines & fix.guilty:
                print(f"  {'*' if lines & fix.guilty else ' '}{place:>3} {message}")
    return Counter({name: int(value) for name, value in found.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--part", choices=sorted({fix.part for fix in fixes()}))
    parser.add_argument("--cache", type=Path, help="keeps each project's files for the next run")
    parser.add_argument("--each", action="store_true", help="print each fix with its first notes")
    given = parser.parse_args()
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(WALKBACK_HOME=scratch, DJANGO_SETTINGS_MODULE="lineage_web.settings")
        django.setup()
        for fix in (each for each in fixes() if given.part in (None, each.part)):
            found = measure(fix, project_before(fix, given.clones, given.cache or Path(scratch)), given.each)
            totals[fix.part, "all"].update(found)
            totals[fix.part, fix.kind].update(found)
    for (part, kind), counts in sorted(totals.items()):
        figures = ", ".join(f"{name} {count}" for name, count in counts.items() if name != "fixes")
        print(f"{part}, {kind}, of {counts['fixes']}: {figures}")


if __name__ == "__main__":
    main()
