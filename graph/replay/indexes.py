"""Lets PostgreSQL use an index on a source's time column whose type no input states."""

from functools import partial

from sqlglot import exp

from graph.compose.steps import Composition
from graph.replay.batches import Question, ask_all
from graph.replay.pipeline import Side
from graph.replay.replayer import Replayer
from graph.replay.worlds import World
from graph.sql import Family, traits


def learn_time_columns(replayer: Replayer) -> None:
    """A range on the bare column is safe only if it is no text, and only a time takes an interval."""
    dates = {key: replayer.dates[key] for key in replayer.pipeline.leaves if key in replayer.dates}
    untyped = {key: each.name for key, each in dates.items() if each.family is Family.UNKNOWN}
    if not traits(replayer.asker.dialect).uses_indexes:
        return
    questions = [Question(key, partial(_as_time, replayer, key, name)) for key, name in untyped.items()]
    answers = ask_all(replayer, World(), questions, "find which columns hold times")
    for (key, name), answer in zip(untyped.items(), answers, strict=True):
        replayer.versions.temporal[key] = set() if answer.error else {name}


def _as_time(replayer: Replayer, key: str, name: str, side: Side, composition: Composition) -> exp.Select:
    later = replayer.versions.column(key, name) + exp.to_interval("1 day")
    return exp.select(exp.Count(this=later)).from_(side.table(key)).where("1 = 0")
