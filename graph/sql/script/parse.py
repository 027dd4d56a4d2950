"""A script's statements, each parsed on its own."""

from bisect import bisect_left, bisect_right
from dataclasses import replace

from graph.core.sql_types import Defaults
from graph.sql.faults import MACHINE_FAULTS
from graph.sql.parsed import Parsed
from graph.sql.script import jinja, limits
from graph.sql.script.client import without_client_commands
from graph.sql.script.reader import ScriptReader


def parse_script(text: str, dialect: str, defaults: Defaults) -> list[Parsed]:
    """The statements that bear on lineage, in order. Never raises."""
    if len(text) > limits.MAX_SCRIPT_CHARACTERS:
        return [_refused(text, defaults, _over(len(text), "characters", limits.MAX_SCRIPT_CHARACTERS))]
    try:
        return _parse(text, dialect, defaults)
    except MACHINE_FAULTS:
        raise
    except Exception as error:  # One odd script must not sink an ingest.
        return [_refused(text, defaults, f"the script could not be read ({type(error).__name__}: {error})")]


def _parse(text: str, dialect: str, defaults: Defaults) -> list[Parsed]:
    for invisible in "\ufeff\u200b\x1a":
        text = text.replace(invisible, " ")
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    versions = jinja.versions(text)
    found: list[Parsed] = []
    for version in versions.texts:
        script = without_client_commands(version, dialect)
        size = len(script.text) - script.text.count(" ") - script.text.count("\n")
        if size > limits.MAX_CODE_CHARACTERS:
            return [_refused(text, defaults, _over(size, "characters of code", limits.MAX_CODE_CHARACTERS))]
        script.definitions.update(versions.constants)
        statements = ScriptReader(text, dialect, defaults).read(script)
        statements = _stretched(statements, script.enclosures, are_branches=False)
        statements = _stretched(statements, versions.branches, are_branches=True)
        found = _merged(found, statements) if found else statements
    _tie_to_what_they_rely_on(found)
    if not versions.complete:
        found.append(
            _refused(text, defaults, f"the template has more than {jinja.MAX_VERSIONS} alternatives")
        )
    return found


def _tie_to_what_they_rely_on(found: list[Parsed]) -> None:
    """A statement starts at the DECLARE that it needs, so those in between must start there as well."""
    for at in range(len(found) - 2, -1, -1):
        if found[at + 1].start < found[at].start:
            found[at] = replace(found[at], start=found[at + 1].start)


def _stretched(
    statements: list[Parsed], enclosures: list[tuple[int, int]], *, are_branches: bool
) -> list[Parsed]:
    """Each statement over the enclosures that it touches, so that it reads the same alone."""
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted(enclosures):
        if ends and start <= ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            starts.append(start)
            ends.append(end)
    result = []
    for statement in statements:
        first, last = bisect_left(ends, statement.start), bisect_right(starts, statement.end) - 1
        if first <= last:
            is_inside = starts[first] <= statement.start and statement.end <= ends[first]
            statement = replace(
                statement,
                start=min(statement.start, starts[first]),
                end=max(statement.end, ends[last]),
                conditional=statement.conditional or (are_branches and is_inside),
            )
        result.append(statement)
    return result


def _merged(found: list[Parsed], version: list[Parsed]) -> list[Parsed]:
    """Adds the statements that another choice of branches changes."""
    seen = {(each.line, each.tree, each.error) for each in found}
    news = [
        replace(each, conditional=True) for each in version if (each.line, each.tree, each.error) not in seen
    ]
    return sorted(found + news, key=lambda each: (each.end, each.line))


def _over(size: int, unit: str, limit: int) -> str:
    return f"the script has {size:,} {unit}, over the limit of {limit:,}"


def _refused(text: str, defaults: Defaults, why: str) -> Parsed:
    return Parsed(None, 1, 0, len(text), defaults, error=why, error_line=1)
