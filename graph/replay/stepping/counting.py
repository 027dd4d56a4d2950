"""Counts the rows at many places of a model in one query, day by day."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from sqlglot import exp

from graph.compose.steps import Composition, Step
from graph.replay.batches import Question, ask_all
from graph.replay.batches import Rows as Answered
from graph.replay.pipeline import Side
from graph.replay.replayer import Replayer
from graph.replay.stepping.dating import WHOLE, keys_of
from graph.replay.stepping.stages import Rows, Stages
from graph.replay.windows import as_day
from graph.replay.worlds import World

_VALUE = "walkback_value"


@dataclass
class Tally:
    rows: int = 0
    sum: float | None = None
    """None where the rows do not have the value."""
    daily_rows: dict[date, float] = field(default_factory=dict)
    daily_sums: dict[date, float] = field(default_factory=dict)
    error: str = ""


class Counter:
    def __init__(self, replayer: Replayer, stages: Stages) -> None:
        self.queries: dict[str, None] = {}
        self._replayer, self._stages, self._window = replayer, stages, stages.dater.window

    def refusal(self) -> str:
        """Why the model cannot be run at all. Asking first spares a failing query for each step."""
        nothing = exp.select(exp.Count(this=exp.Star())).from_(self._stages.model.result).where(exp.false())
        (answer,) = self._ask([self._question(nothing)], "try")
        return answer.error

    def tallies(self, places: Sequence[Rows], with_values: bool = True) -> dict[Rows, Tally]:
        questions = [self._counting(each, with_values) for each in places]
        found = {}
        for rows, answer in zip(places, self._ask(questions, "count the steps of"), strict=True):
            found[rows] = tally = Tally(error=answer.error)
            whole = [0.0, 0.0]
            for label, count, total in answer.rows:
                figures, day = (float(count or 0), float(total or 0)), as_day(label)
                if day:
                    tally.daily_rows[day], tally.daily_sums[day] = figures
                is_looked_up = rows.dating and rows.dating.lookup
                if label == WHOLE or (day in self._window.days and not is_looked_up):
                    whole = [one + other for one, other in zip(whole, figures, strict=True)]
            tally.rows, tally.sum = int(whole[0]), whole[1] if with_values and rows.value else None
        # A value may not be a number yet, or not in the rows that a later filter drops.
        again = [each for each in places if with_values and each.value and found[each].error]
        return found | (self.tallies(again, with_values=False) if again else {})

    def censuses(self, censuses: Sequence[exp.Select]) -> list[tuple[int, int]]:
        """For each joined table: its rows and its keys. Both are zero where that is not known."""
        questions = []
        for census in censuses:
            keys = self._stages.composition.add("keys", Step(census))
            questions.append(self._question(exp.select("sum(n)", "count(*)").from_(keys)))
        answers = self._ask(questions, "count the joined keys of")
        return [(int(e.rows[0][0] or 0), int(e.rows[0][1] or 0)) if e.rows else (0, 0) for e in answers]

    def in_period(self, rows: Rows) -> int | None:
        """The number of rows that a listing of them draws from; None if it cannot be counted."""
        outputs = [*keys_of(rows.dating), exp.alias_(exp.Literal.number(0), _VALUE)]
        table = self._stages.composition.add("rows", Step(rows.select.select(*outputs)))
        select = self._stages.dater.rows_of_period(table, rows.dating).select(exp.Count(this=exp.Star()))
        (answer,) = self._ask([self._question(select)], "count the missing rows of")
        return int(answer.rows[0][0] or 0) if answer.rows else None

    def _counting(self, rows: Rows, with_value: bool) -> Question:
        value = rows.value if with_value else None
        outputs = [*keys_of(rows.dating), exp.alias_(value or exp.Literal.number(0), _VALUE)]
        table = self._stages.composition.add("rows", Step(rows.select.select(*outputs)))
        figures = [exp.Count(this=exp.Star()), exp.Sum(this=exp.cast(exp.column(_VALUE, "r"), "double"))]
        if not rows.dating:
            select = self._stages.dater.rows_of_period(table, None)
            return self._question(select.select(exp.Literal.string(WHOLE), *figures), labels=1)
        select, day = self._stages.dater.rows_by_day(table, rows.dating)
        days = len(self._window.history) + len(self._window.days) + 1
        return self._question(select.select(day, *figures).group_by(day), labels=1, rows=days)

    def _question(self, select: exp.Select, labels: int = 0, rows: int = 1) -> Question:
        return Question(self._stages.model.spec.key, carried(self._stages.composition, select), labels, rows)

    def _ask(self, questions: list[Question], purpose: str) -> list[Answered]:
        answers = ask_all(self._replayer, World(), questions, f"{purpose} {self._stages.model.spec.title}")
        self.queries |= dict.fromkeys(each.sql for each in answers if each.sql)
        return answers


def carried(source: Composition, select: exp.Select) -> Callable[[Side | None, Composition], exp.Select]:
    """Copies the select's steps into the composition that is sent, since sending changes them."""

    def into(_: Side | None, composition: Composition) -> exp.Select:
        for name in source.reached_from(select):
            if name not in composition.steps:
                step = source.steps[name]
                names = [each.copy() for each in step.columns]
                composition.steps[name] = replace(step, query=step.query.copy(), columns=names)
        return select.copy()

    return into
