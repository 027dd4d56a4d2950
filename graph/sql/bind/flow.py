"""What a value, or a set of rows, depends on.

A flow maps each input to the lines on the way from it. Flows are shared freely, so only the
function that made one may add to it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from graph.core.sql_types import ANY, ROWS, Input, Role

Lines = frozenset[int]
Flow = dict[Input, Lines]

NO_LINES: Lines = frozenset()
NO_TABLE = ""
"""The table of the two inputs that only carry something along the path: constants and gaps."""

CONSTANT = Input(NO_TABLE, "", Role.COMPUTED)

# Enum members are slow to look up, and these are wanted for every column.
COPIED, COMPUTED, AGGREGATED, UNKNOWN = Role.COPIED, Role.COMPUTED, Role.AGGREGATED, Role.UNKNOWN
_ROWS = Role.ROWS


def add(into: Flow, flow: Flow, lines: Lines = NO_LINES) -> None:
    """Add inputs in the roles that they have."""
    if not lines and into.keys().isdisjoint(flow):
        # A union of hundreds of branches would otherwise copy every set of lines at each of them.
        into.update(flow)
        return
    for source, path in flow.items():
        known = into.get(source)
        into[source] = path | lines if known is None else known.union(path, lines)


def add_value(into: Flow, flow: Flow, role: Role, lines: Lines = NO_LINES) -> None:
    """Add inputs as COMPUTED or AGGREGATED. What was aggregated once stays so."""
    for source, path in flow.items():
        was = source.role
        if was is not role and was is not AGGREGATED and was is not UNKNOWN:
            source = Input(
                source.table, source.column, role, (), source.ambiguous, source.skips, source.implied
            )
        known = into.get(source)
        into[source] = path | lines if known is None else known | path | lines


def add_deciding(into: Flow, flow: Flow, role: Role, lines: Lines = NO_LINES, implied: bool = False) -> None:
    """Add a value's inputs as deciding rows."""
    for source, path in flow.items():
        if source.role is not UNKNOWN:
            if not source.table:
                continue
            if source.column == ROWS:
                source = rows_of(source.table)
            else:
                hidden = implied or source.implied
                source = Input(source.table, source.column, role, (), source.ambiguous, source.skips, hidden)
        known = into.get(source)
        into[source] = path | lines if known is None else known | path | lines


def merged(flows: Iterable[Flow], lines: Lines = NO_LINES) -> Flow:
    into: Flow = {}
    for flow in flows:
        add(into, flow, lines)
    return into


def computed(flow: Flow, lines: Lines = NO_LINES) -> Flow:
    into: Flow = {}
    add_value(into, flow, COMPUTED, lines)
    return into


def doubted(flow: Flow) -> Flow:
    """The same inputs, as one of several possibilities."""
    return {
        Input(each.table, each.column, each.role, (), bool(each.table), each.skips, each.implied): path
        for each, path in flow.items()
    }


def implied(flow: Flow) -> Flow:
    """The same inputs, as ones that the SQL does not state."""
    into: Flow = {}
    for each, path in flow.items():
        hidden = Input(
            each.table, each.column, each.role, (), each.ambiguous, each.skips, each.column != ROWS
        )
        into[hidden] = into.get(hidden, NO_LINES) | path
    return into


def stated(flow: Flow, role: Role) -> Flow:
    """With the inputs in this role no longer implied."""
    return merged(
        {replace(each, implied=False) if each.role is role else each: path} for each, path in flow.items()
    )


def rows_of(table: str) -> Input:
    return Input(table, ROWS, _ROWS)


def tables_in(flow: Flow) -> list[str]:
    return list(dict.fromkeys(source.table for source in flow if source.table))


def gap(why: str, tables: Iterable[str], lines: Lines) -> Flow:
    """Something that could not be traced, and may read anything in these tables."""
    flow = {Input(table, ANY, UNKNOWN): lines for table in tables}
    flow[Input(NO_TABLE, why, UNKNOWN)] = lines
    return flow


def narrowed(flow: Flow, name: str) -> Flow:
    """What an unexpanded star gives for one column; empty if the star leaves it out."""
    into: Flow = {}
    for source, path in flow.items():
        if source.column == ANY and source.role is COPIED:
            if name not in source.skips:
                into[Input(source.table, name, COPIED, (), source.ambiguous)] = path
        else:
            into[source] = path
    return into


def skipping(flow: Flow, names: Iterable[str]) -> Flow:
    """An unexpanded star, less some columns."""
    into: Flow = {}
    for source, path in flow.items():
        if source.column == ANY and source.role is COPIED:
            skips = tuple(sorted({*source.skips, *names}))
            source = Input(source.table, ANY, COPIED, (), source.ambiguous, skips)
        into[source] = path
    return into
