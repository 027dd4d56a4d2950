"""The columns of one statement that could not be traced. `walkback sql` needs this, and no project."""

from collections.abc import Iterator

from graph.core.sql_types import ANY, Output, Problem, Role, Write


def column_problems(write: Write, columns_known: bool) -> Iterator[Problem]:
    return (problem for problem, _ in column_gaps(write, columns_known))


def column_gaps(write: Write, columns_known: bool) -> Iterator[tuple[Problem, set[str]]]:
    """Each with the tables that the column may come from."""
    for output in write.columns:
        line = output.lines[0] if output.lines else 1
        if output.name == ANY and not (columns_known and _passes_by_name(output)):
            tables = {each.table for each in output.inputs}
            why = output.gap or f"select * reads {table_list(tables)}, whose columns are not all known"
            yield Problem(line, why), tables
        elif output.gap and output.name != ANY:
            yield Problem(line, f"{output.name}: {output.gap}"), set()
        elif tables := {each.table for each in output.inputs if each.ambiguous}:
            yield (
                Problem(line, f"{output.name} is ambiguous: it may come from {table_list(tables, 'or')}"),
                tables,
            )


def _passes_by_name(star: Output) -> bool:
    return bool(star.inputs) and all(each.role == Role.COPIED and not each.ambiguous for each in star.inputs)


def table_list(names: set[str], conjunction: str = "and") -> str:
    *others, last = sorted(names) or ["a table"]
    return f"{', '.join(others)} {conjunction} {last}" if others else last
