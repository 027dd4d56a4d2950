"""Two numbers that disagree: what their paths share, and where they fork."""

from collections.abc import Iterator

from graph.core.results import Comparison
from graph.core.sql_types import ROWS, Role, Shape
from graph.core.words import listed
from graph.lookup.ordering import arrange
from graph.lookup.paths import LineagePath


def paths_compared(here: LineagePath, there: LineagePath) -> Comparison:
    ours, theirs = list(arrange(here)), list(arrange(there))
    return Comparison(
        node=there.nodes[there.start].ref,
        shared=[here.nodes[key].ref for key in ours if key in there.nodes],
        only_here=[here.nodes[key].ref for key in ours if key not in there.nodes],
        only_there=[there.nodes[key].ref for key in theirs if key not in here.nodes],
        forks=[here.nodes[key].ref for key in _forks(here, there)],
        differences=[],
    )


def _forks(here: LineagePath, there: LineagePath) -> list[str]:
    shared = here.nodes.keys() & there.nodes.keys()
    leaving = {c.edge.source for path in (here, there) for c in path.crossings if c.edge.target not in shared}
    return [key for key in arrange(here) if key in shared and key in leaving]


def lineage_differences(here: LineagePath, there: LineagePath, labels: tuple[str, str]) -> Iterator[str]:
    """For numbers whose SQL cannot be compared."""
    (one, other), forks = labels, _forks(here, there)
    ours, theirs = (path.nodes[path.start].shape or Shape() for path in (here, there))
    if _folded(ours.aggregates) != _folded(theirs.aggregates):
        first, second = (listed(each.aggregates) or "not aggregated" for each in (ours, theirs))
        yield f"{one} is {first}; {other} is {second}."
    if _folded(ours.grain) != _folded(theirs.grain):
        first, second = (f"per {listed(each.grain)}" if each.grain else "in total" for each in (ours, theirs))
        yield f"{one} is {first}; {other} is {second}."
    for label, own, rest in ((one, ours, theirs), (other, theirs, ours)):
        if alone := [each for each in own.filters if not _folded((each,)) <= _folded(rest.filters)]:
            yield f"Only {label} filters on {listed(alone)}."

    if not forks and here.nodes.keys().isdisjoint(there.nodes):
        yield "They share no table: they are computed from different data."
    elif forks:
        yield f"Their paths part after {listed(here.nodes[key].title for key in forks)}."
    for key in forks:
        mine, yours = (set(path.columns(key, value_only=True)) for path in (here, there))
        if mine != yours:
            first, second = (listed(sorted(each)) or "no column" for each in (mine, yours))
            yield f"From {here.nodes[key].title}, {one} takes {first}, and {other} takes {second}."
    for label, path, rest_path in ((one, here, there), (other, there, here)):
        yield from _own_row_rules(label, path, rest_path)


def _own_row_rules(label: str, path: LineagePath, other: LineagePath) -> Iterator[str]:
    """Filters and joins in the models that only one of the two passes through."""
    for key, spec in path.nodes.items():
        if key in other.nodes or not spec.is_model:
            continue
        deciding = [c for c in path.crossings if c.edge.target == key and c.target_column == ROWS]
        rules = [
            f"{verb} {listed(columns, most=3)}"
            for verb, role in (("filters on", Role.FILTER), ("joins on", Role.JOIN))
            if (columns := sorted({c.source_column for c in deciding if c.edge.role == role}))
        ]
        yield f"Only {label} passes through {spec.title}{', which ' + listed(rules) if rules else ''}."


def _folded(expressions: tuple[str, ...]) -> set[str]:
    return {"".join(each.split()).replace('"', "") for each in expressions}
