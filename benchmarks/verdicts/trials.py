"""Puts the same changes to Walkback and to DuckDB."""

import random
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import duckdb

from benchmarks.verdicts.oracle import Change, Oracle, draw_change
from benchmarks.verdicts.projects import Model, generate
from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType


class Trial(NamedTuple):
    """A model that at least one of the two says is affected. An effect is empty where it is not."""

    seed: int
    change: Change
    model: Model
    real: str
    said: str
    why: str
    inherited: bool
    """The two already disagree on one of its inputs."""


def trials(
    seed: int, shapes: Mapping[str, str], ingest: Callable[[dict[str, str]], object], changes: int = 8
) -> Iterator[Trial]:
    with duckdb.connect(config={"threads": 1}) as database:
        project = generate(seed, shapes, database)
        oracle = Oracle(project, database)
        ingest(project.files())
        chance = random.Random(seed)
        for change in dict.fromkeys(draw_change(project, chance) for _ in range(changes)):
            real = oracle.effects(change)
            answer = impact(f"{change.table}.{change.column}", change=ChangeType(change.kind), to=change.to)
            said = {each.title: each.effect.value for each in answer.affected}
            why = {each.title: each.why for each in answer.affected}
            for model in (each for each in project.models if each.name in real.keys() | said.keys()):
                inherited = any(real.get(name) != said.get(name) for name in model.inputs)
                name = model.name
                yield Trial(
                    seed, change, model, real.get(name, ""), said.get(name, ""), why.get(name, ""), inherited
                )


def agreement(found: list[Trial]) -> float:
    return sum(each.real == each.said for each in found) / len(found)


def left_off(found: list[Trial], effect: str = "silent") -> list[Trial]:
    return [each for each in found if each.real == effect and not each.said]
