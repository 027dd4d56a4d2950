"""What the tests of the Superset, Grafana and Redash readers ask of a reading."""

import copy
import random

from graph.core.facts import Declaration, Placement, Statement
from graph.sql.resolving import resolve


class Read:
    def __init__(self, readings):
        self.readings = list(readings)
        self.facts = [fact for reading in self.readings for fact in reading.facts]
        self.nodes = {fact.title: fact for fact in self.facts if isinstance(fact, Declaration)}
        self.problems = [each for reading in self.readings for each in reading.problems]
        self.notes = " ".join(note for reading in self.readings for note in reading.notes)

    def statements(self, title):
        name = self.nodes[title].name
        return [fact for fact in self.facts if isinstance(fact, Statement) and fact.sql.target == name]

    def statement(self, title):
        (statement,) = set(self.statements(title))
        return statement

    def place(self, title):
        name = self.nodes[title].name
        (found,) = (fact for fact in self.facts if isinstance(fact, Placement) and fact.tile == name)
        return found.row, found.column, found.width, found.tab

    def lineage(self, title):
        return lineage(self.statement(title))


def lineage(statement):
    """The columns that make its values, and those that decide its rows."""
    (write,) = resolve(statement.sql, {}).writes
    assert not write.blind_spots
    assert not statement.gap
    values = (each for column in write.columns for each in column.inputs)
    return tuple({f"{i.table}.{i.column}" for i in inputs if i.column} for inputs in (values, write.rows))


def damaged(document, count):
    """Copies of it, each with one value swapped for one of another shape."""
    chance = random.Random(6)
    for _ in range(count):
        holder = changed = copy.deepcopy(document)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.15:
                break
            holder = holder[key]
        holder[key] = chance.choice(
            [None, -3, 1e400, "x", "", True, [], [None, [1], {"a": 1}], {}, {"a": []}]
        )
        yield changed
