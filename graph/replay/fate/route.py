"""The steps between a table and the number, and which of their columns the number takes its amounts from."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from graph.compose.explicit import Plain, output
from graph.compose.marks import totals_in
from graph.compose.steps import Step, items
from graph.compose.written import written_at
from graph.replay.fate.session import Session
from graph.replay.worlds import World

PERIOD = "period"
"""In the `meta` of the condition that keeps the period's rows."""
_UNMOVED_BY_REPEATS = (exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin,
                       exp.ApproxDistinct, exp.LogicalOr, exp.LogicalAnd)  # fmt: skip


class Route:
    def __init__(self, session: Session, start: str) -> None:
        self._session, self._explicit, self._start = session, session.explicit, start
        self._reached = session.pipeline.after(start) | {start}
        self.number = self._number()
        self.amounts: dict[Plain, set[str]] = defaultdict(set, {self.number: set(self.number.columns)})
        self.tested: dict[Plain, set[str]] = defaultdict(set)
        """The columns that a later condition of the same model reads."""
        self.steps: list[Plain] = []
        """Those that can hold the row, each after its inputs."""
        wanted = {self.number}
        for step in reversed(self._in_order()):
            if step in wanted and self.is_reached(step):
                self.steps.insert(0, step)
                wanted.update(self._pass_back(step))

    def is_reached(self, step: Plain | None) -> bool:
        return step is not None and not self._reached.isdisjoint(step.sources)

    def is_start(self, step: Plain) -> bool:
        return self._start == (step.node if step.is_stored else step.result_of)

    def amounts_of(self, step: Plain, select: exp.Select) -> list[exp.Expr]:
        return _outputs(step, select, self.amounts[step])

    def tested_in(self, step: Plain, select: exp.Select) -> list[exp.Expr]:
        clauses = (select.args.get(each) for each in ("where", "having", "qualify", "joins"))
        own = [e for each in clauses if each for e in (each if isinstance(each, list) else [each])]
        return [*own, *_outputs(step, select, self.tested[step])]

    def suppliers(self, step: Plain, select: exp.Select) -> list[int]:
        """The places of the tables whose values the number is made of."""
        names = {column.table for each in self.amounts_of(step, select) for column in value_columns(each)}
        return [place for place, item in enumerate(items(select)) if item.alias_or_name in names]

    def carriers(self, step: Plain, select: exp.Select) -> dict[int, Plain]:
        """By place, the tables in which the row is followed. One that brings an amount outranks a lookup."""
        read = {place: self._explicit.read_by(item) for place, item in enumerate(items(select))}
        reached = {place: each for place, each in read.items() if each and self.is_reached(each)}
        supplying = {place: reached[place] for place in self.suppliers(step, select) if place in reached}
        return supplying or dict(list(reached.items())[:1])

    def _number(self) -> Plain:
        session = self._session
        side = session.pipeline.side(session.composition, World())
        number, column, window = session.replayer.read(session.composition, side)
        select = number.rows.select(output(number.measure, "walkback_value"))
        if column and number.date and window.covers:
            # Brackets and a cast keep its two bounds one condition.
            held = exp.cast(exp.paren(window.holds(column, number.date, pushed=False)), "boolean")
            held.meta[PERIOD] = written_at(number.date)
            select.where(held, copy=False)
        return self._explicit.of(session.composition.add("number", Step(select, session.pipeline.start)))

    def _in_order(self) -> list[Plain]:
        order: dict[Plain, None] = {}
        pending = [(self.number, False)]
        while pending:
            step, is_ready = pending.pop()
            if is_ready:
                order[step] = None
            elif step not in order and self.is_reached(step):
                pending += [(step, True), *((each, False) for each in reversed(self._inputs(step)))]
        return list(order)

    def _inputs(self, step: Plain) -> list[Plain]:
        if self.is_start(step):
            return []
        if step.is_stored:
            return [self._session.recomputed(step.node)]
        read = (self._explicit.read_by(item) for select in step.selects for item in items(select))
        return [each for each in read if each]

    def _pass_back(self, step: Plain) -> Iterator[Plain]:
        if step.is_stored or self.is_start(step):
            for made in self._inputs(step):
                self.amounts[made] |= self.amounts[step]
                yield made
            return
        for select in step.selects:
            read = {item.alias_or_name: self._explicit.read_by(item) for item in items(select)}
            amounts = [column for each in self.amounts_of(step, select) for column in value_columns(each)]
            tested = [column for each in self.tested_in(step, select) for column in each.find_all(exp.Column)]
            for columns, found in ((amounts, self.amounts), (tested, self.tested)):
                for column in columns:
                    if source := read.get(column.table):
                        found[source].add(column.name)
            yield from self.carriers(step, select).values()


def _outputs(step: Plain, select: exp.Select, names: set[str]) -> list[exp.Expr]:
    return [each.this for name, each in zip(step.columns, select.expressions, strict=True) if name in names]


def value_columns(value: exp.Expr) -> list[exp.Column]:
    """Without those that only decide whether it counts."""

    def only_decides(node: exp.Expr) -> bool:
        is_test = isinstance(node.parent, (exp.If, exp.Case, exp.CountIf)) and node.arg_key == "this"
        return is_test or isinstance(node, exp.Where) or node.arg_key in ("partition_by", "order")

    found = value.walk(prune=only_decides)
    return [each for each in found if isinstance(each, exp.Column) and not only_decides(each)]


def adds_repeats(amounts: list[exp.Expr]) -> bool:
    """Whether a row that comes twice moves any of these aggregates."""
    totals = (total for each in amounts for total in totals_in(each))
    return any(
        not isinstance(e, _UNMOVED_BY_REPEATS) and not isinstance(e.this, exp.Distinct) for e in totals
    )


def counted_if(amounts: list[exp.Expr]) -> exp.Expr | None:
    """The condition that every one of these aggregates puts on its rows, if they share one."""
    tests = [_condition_of(total) for each in amounts for total in totals_in(each)]
    return tests[0] if tests and all(each == tests[0] for each in tests) else None


def _condition_of(total: exp.Expr) -> exp.Expr | None:
    value = total.this
    if isinstance(total.parent, exp.Filter):
        return total.parent.expression.this
    if isinstance(total, exp.CountIf):
        return value
    value = value.expressions[0] if isinstance(value, exp.Distinct) else value
    if isinstance(value, exp.Case) and not value.this and len(value.args["ifs"]) == 1:
        test, otherwise = value.args["ifs"][0].this, value.args.get("default")
    elif isinstance(value, exp.If):
        test, otherwise = value.this, value.args.get("false")
    else:
        return None
    adds_nothing = isinstance(total, exp.Sum) and otherwise == exp.Literal.number(0)
    return test if otherwise is None or isinstance(otherwise, exp.Null) or adds_nothing else None
