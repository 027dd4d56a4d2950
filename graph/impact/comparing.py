"""Compares a node before and after: which columns hold the same data, perhaps under another name."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher

from graph.core.sql_types import ANY, ROWS, Role
from graph.impact.coercion import is_spelling_of
from graph.impact.deltas import Delta, Retype
from graph.impact.overlay import known_columns
from graph.impact.results import Effect
from graph.project.nodes import Derived
from graph.project.specs import EdgeSpec, NodeSpec, passes_by_name

Signature = frozenset[tuple[str, str, Role]]
"""What a column or the rows are made from, with every input under the name that it had before."""

SameLogic = Callable[[str, str], bool]
"""Whether a column before and a column after, or the ROWS, are computed alike."""

_PLAIN = (Role.COPIED, Role.RENAMED)


class Inputs:
    """A node's edges, by the column that they make."""

    def __init__(self, edges: list[EdgeSpec], deltas: Mapping[str, Delta]) -> None:
        self._deltas = deltas
        self._into: dict[str, list[EdgeSpec]] = defaultdict(list)
        for edge in edges:
            self._into[edge.target_column].append(edge)

    def of(self, column: str) -> list[EdgeSpec]:
        return self._into.get(column, [])

    def signature(self, column: str) -> Signature:
        found = {self._input(edge, edge.source_column) for edge in self.of(column)}
        if column not in (ROWS, ANY):
            stars = (edge for edge in self.of(ANY) if passes_by_name(edge) and column not in edge.skips)
            found.update(self._input(edge, column) for edge in stars if not found)
        # A star over unknown columns covers any one of them that has since become known.
        return frozenset(
            each for each in found if each[1] in (ROWS, ANY) or (each[0], ANY, each[2]) not in found
        )

    def _input(self, edge: EdgeSpec, column: str) -> tuple[str, str, Role]:
        role = Role.COPIED if edge.role == Role.RENAMED else edge.role
        if (delta := self._deltas.get(edge.source)) is None:
            return edge.source, column, role
        if column in delta.was.values() and column not in delta.was and column not in delta.gone:
            column = f"another {column}"  # The data that had this name goes by another now.
        return delta.formerly or edge.source, delta.was.get(column, column), role


def compare(old: Derived, new: Derived, deltas: Mapping[str, Delta], same_logic: SameLogic) -> Delta:
    """`deltas` are those of its inputs. What differs only because their data does is not found here."""
    before, after = Inputs(old.edges, {}), Inputs(new.edges, deltas)
    had, has = known_columns(old.spec), known_columns(new.spec)
    if _is_untraced(new) != _is_untraced(old) and not (had and has):
        return Delta(altered={ANY: Effect.UNKNOWN})

    def same(one: str, other: str) -> bool:
        made_from = before.signature(one)
        if made_from != after.signature(other):
            return False
        copied = len(made_from) == 1 and all(role in _PLAIN for _, _, role in made_from)
        return copied or same_logic(one, other)

    gone = _gone(old.spec, new.spec, before)
    added = set(has).difference(had)
    differing = {name for name in has if name not in added and not same(name, name)}
    was = dict(_renamed_in_place(old.spec, new.spec, before, after))
    for name in (each for each in has if each in added or each in differing):
        free = sorted((gone | differing).difference(was.values())) if after.of(name) else ()
        if earlier := next((each for each in free if same(each, name)), None):
            was[name] = earlier
    reshaped = bool(gone) or (has != had and (new.spec.complete or bool(new.spec.statements)))
    delta = Delta(reshaped=reshaped, gone=frozenset(gone), added=frozenset(added - was.keys()), was=was)
    for name in sorted(differing.union(each for each in (ROWS, ANY) if not same(each, each))):
        edges = before.of(name) + after.of(name)
        is_doubtful = any(edge.ambiguous or edge.role == Role.UNKNOWN for edge in edges)
        delta.alter(name, Effect.UNKNOWN if is_doubtful else Effect.SILENT)
    return delta


def _gone(old: NodeSpec, new: NodeSpec, before: Inputs) -> set[str]:
    """Where columns are not all known, one that was only passed on may still be there."""
    unlisted = set(known_columns(old)).difference(known_columns(new))
    made_here = {name for name in unlisted if any(edge.role != Role.COPIED for edge in before.of(name))}
    lacking = {name for name in new.lacks if old.may_have(name) and name not in old.lacks}
    return (unlisted if new.complete else made_here) | lacking


def _is_untraced(node: Derived) -> bool:
    """It has SQL, of which not even the columns could be made out."""
    spec = node.spec
    return bool(spec.statements and spec.blind_spots and not spec.complete) and not any(
        map(passes_by_name, node.edges)
    )


def retyped_by_definition(old: NodeSpec, new: NodeSpec, delta: Delta, dialect: str) -> dict[str, Retype]:
    types = {column.name: column.type for column in old.columns}
    pairs = {
        each.name: Retype(types.get(delta.was.get(each.name, each.name), ""), each.type)
        for each in new.columns
    }
    return {name: pair for name, pair in pairs.items() if all(pair) and not is_spelling_of(*pair, dialect)}


def _renamed_in_place(
    old: NodeSpec, new: NodeSpec, before: Inputs, after: Inputs
) -> Iterator[tuple[str, str]]:
    """Nothing fills a source table's columns, so only its place shows that one was renamed."""
    had, has = known_columns(old), known_columns(new)
    if had == has:
        return
    for kind, start, end, new_start, new_end in SequenceMatcher(None, had, has, autojunk=False).get_opcodes():
        if kind == "replace" and end - start == new_end - new_start:
            for one, other in zip(had[start:end], has[new_start:new_end], strict=True):
                if one not in has and other not in had and not before.of(one) and not after.of(other):
                    yield other, one
