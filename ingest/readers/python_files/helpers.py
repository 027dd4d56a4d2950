"""A helper module is read on its own too. What only repeats the job that calls it is left out."""

from collections.abc import Sequence

from graph.core.facts import Code, Fact, Statement
from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.sql import split_units


def without_repeats(facts: Sequence[Fact], imported: set[str]) -> list[Fact]:
    """`imported` holds the paths of the files that another imports."""
    # What a helper reads is its caller's to write.
    facts = [each for each in facts if each.file not in imported or isinstance(each, Statement | Code)]
    statements = [each for each in facts if isinstance(each, Statement)]
    # Of two files that give the same SQL, the one that holds the code has more lines to show.
    by_detail = sorted(statements, key=lambda each: len(set(each.sql.python_lines)))
    best = {(each.sql.target, each.sql.text, each.label): each for each in by_detail}
    kept = {each for each in best.values() if not (each.file in imported and _writes_its_argument(each))}
    repeats = {(each.file, _written(each)) for each in statements if each not in kept}
    repeats -= {(each.file, _written(each)) for each in kept} if repeats else set()
    return [
        each
        for each in facts
        if each in kept
        or (
            not isinstance(each, Statement)
            and (not isinstance(each, Code) or (each.file, each.target) not in repeats)
        )
    ]


def _written(statement: Statement) -> str:
    changed = (name for unit in split_units(statement.sql) for name in unit.outline.modifies)
    return statement.sql.target or next(changed, "")


def _writes_its_argument(statement: Statement) -> bool:
    outlines = (
        [unit.outline for unit in split_units(statement.sql)]
        if UNKNOWN_FUNCTION in statement.sql.text
        else []
    )
    return bool(outlines) and all(set(each.needs) <= set(each.modifies) for each in outlines)
