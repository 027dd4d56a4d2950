"""Finds the dbt models that a change leaves with a `ref`, `source` or macro that is not there."""

import re
from collections.abc import Sequence
from contextlib import suppress

from graph.core.facts import Statement
from graph.diff.pairing import Refused
from graph.diff.targets import builds_in
from ingest.diff.facts import FactSet
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.reading import InputProblem

_DANGLING = re.compile(r"(ref|source)\((.*)\) is not in the project")
_NO_MACRO = re.compile(r"the macro (\w+) is not in the project")
_MACRO = re.compile(r"\{%[-+\s]*macro\s+(\w+)")


def removed_macros(base_files: Sequence[InputFile], base: FactSet, head: FactSet) -> list[Refused]:
    """The macros that BASE defines and HEAD lacks. Any other may be dbt's own, or of an absent package."""
    unknown = {match[1] for _, match in _unknown_calls(base)}
    calls = [(each, match) for each, match in _unknown_calls(head) if match[1] not in unknown]
    had: set[str] = set()
    for file in base_files if calls else ():
        with suppress(BadInput):
            had.update(_MACRO.findall(file.text()) if file.suffix == ".sql" else ())
    return [
        Refused(each.file, each.line + each.sql.text.count("\n", 0, match.start()), match[0])
        for each, match in calls
        if match[1] in had
    ]


def _unknown_calls(said: FactSet) -> list[tuple[Statement, re.Match[str]]]:
    statements = (held.fact for held in said.facts if isinstance(held.fact, Statement))
    return [(each, match) for each in statements for match in _NO_MACRO.finditer(each.sql.text + each.gap)]


def dangling(base: FactSet, new_problems: Sequence[InputProblem]) -> list[Refused]:
    """The models that HEAD leaves with a broken reference. An absent package does not count."""
    had = {id.split(".", 2)[-1] for build in builds_in(base.facts).values() for id in build.tables}
    all_resolved = not any(_DANGLING.match(each.message) for each in base.problems)
    found = []
    for problem in new_problems:
        if match := _DANGLING.match(problem.message):
            names = re.findall(r"'([^']*)'", match[2])
            is_local = match[1] == "source" or len(names) == 1
            if is_local and (all_resolved or ".".join(names) in had):
                found.append(Refused(problem.file, problem.line, problem.message))
    return found
