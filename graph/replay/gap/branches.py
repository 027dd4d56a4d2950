"""Two numbers' definitions, each followed through its own models down to the tables that both read."""

from typing import NamedTuple

from graph.compose.definitions.clauses import Definition, Unsupported
from graph.compose.definitions.differences import Differences
from graph.compose.definitions.inlining import definition_of
from graph.compose.steps import NODE
from graph.probes.relations import NoRelation
from graph.replay.replayer import Reading, Replayer
from graph.replay.worlds import World


class Branch(NamedTuple):
    replayer: Replayer
    inlined: list[str]
    """The stored tables and views whose SQL is in the definition, each before those that it reads."""
    reading: Reading
    definition: Definition

    @property
    def tables(self) -> list[str]:
        return [each.terms[0].meta[NODE] for each in self.definition.tables]


class Branches(NamedTuple):
    here: Branch
    there: Branch
    differences: Differences


def branches_of(one: Replayer, other: Replayer) -> Branches:
    """Raises `NoRelation` where a tile's own SQL cannot be taken apart."""
    opened: set[str] = set()
    while True:
        try:
            shared = (
                {*one.pipeline.flows, *one.path.nodes} & {*other.pipeline.flows, *other.path.nodes}
            ) - opened
            here, there = _branch(one, shared), _branch(other, shared)
        except Unsupported as error:
            _stop(one, other, error)
            continue
        if not (deeper := _before_the_fork(here, there) - opened):
            break
        opened |= deeper
    if (
        here.tables
        and there.tables
        and not {here.tables[0], there.tables[0]} & {*here.tables} & {*there.tables}
    ):
        # Each starts from a table that the other lacks, so their columns are matched by name.
        there = _branch(other, shared, {there.tables[0]: one.pipeline.title(here.tables[0])})
    ours, theirs = (each.reading.window.covers for each in (here, there))
    differences = Differences(
        here.definition,
        there.definition,
        lambda key: (one if key in here.tables else other).versions.columns(key),
        same_days=(ours and (ours.start, ours.end)) == (theirs and (theirs.start, theirs.end)),
        dated=bool(ours and theirs),
    )
    return Branches(here, there, differences)


def _branch(replayer: Replayer, shared: set[str], renamed: dict[str, str] | None = None) -> Branch:
    pipeline, composition = replayer.pipeline, replayer.composition()
    own = [key for key in pipeline.recomputable if key not in shared and not replayer.versions.spec(key).seed]
    reading = replayer.read(composition, pipeline.side(composition, World(frozenset(own))))
    names = {key: pipeline.title(key) for key in pipeline.flows} | (renamed or {})
    try:
        definition = definition_of(composition, reading.number, pipeline.start, names)
    except RecursionError:
        raise NoRelation("Its models are nested too deeply to be compared.") from None
    used = {step.node for step in composition.steps.values()}
    return Branch(replayer, [key for key in own if key in used], reading, definition)


def _stop(one: Replayer, other: Replayer, error: Unsupported) -> None:
    """The model is then read as stored."""
    having = [e.pipeline for e in (one, other) if error.node in e.pipeline.flows]
    if not (having := [each for each in having if error.node not in each.stopped]):
        raise NoRelation(f"Its SQL has {error.what}.")
    for pipeline in having:
        try:
            pipeline.stop_at(error.node, f"it has {error.what}")
        except NoRelation:
            raise NoRelation(f"{pipeline.title(pipeline.start)} has {error.what}.") from None


def _before_the_fork(here: Branch, there: Branch) -> set[str]:
    """A table that one starts from, and the other only joins or reads through, is no fork."""
    if not here.tables or not there.tables or set(here.tables) == set(there.tables):
        return set()
    return {
        own.tables[0]
        for own, rest in ((here, there), (there, here))
        if rest.tables[0] in own.replayer.pipeline.behind(own.tables[0])
    }
