"""One query-builder stage as a SELECT."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from ingest.readers.metabase.aggregations import SAVED, Aggregations
from ingest.readers.metabase.expressions import Expressions
from ingest.readers.metabase.library import Library
from ingest.readers.metabase.mbql import Clause, Join, Stage
from ingest.readers.metabase.scope import Column, Found, Relation, Scope
from ingest.readers.shared.sql_trees import identifier, ordered, unused
from ingest.readers.shared.tiles import CannotLower

_SIDES = {"left-join": "LEFT", "right-join": "RIGHT", "full-join": "FULL", "inner-join": None}


@dataclass(frozen=True)
class Result:
    query: exp.Query
    columns: tuple[Column, ...]
    open: bool = False


class StageSelect:
    def __init__(self, stage: Stage, scope: Scope, library: Library) -> None:
        self.stage = stage
        self.scope = scope
        self.library = library
        self.expressions = Expressions(scope, library, stage.expressions)

    def build(self, relation_of: Callable[[Join], Relation], last: bool) -> Result:
        stage = self.stage
        for join in (*stage.joins, *self._metric_joins(stage.aggregations, set())):
            if join in stage.joins or join.alias not in self.scope.joined:
                self._join(join, relation_of(join))
        breakouts = [self.expressions.reference(each, usual_unit="day") for each in stage.breakouts]
        summaries = Aggregations(self.expressions, stage.aggregations, breakouts)
        outputs = list(breakouts)
        for clause in stage.aggregations:
            name, *other_names = summaries.names(clause)
            outputs.append((self.expressions.lower(clause), Column(name, other_names=tuple(other_names))))
        outputs = _named_apart(outputs or self._plain_columns())

        select = exp.Select(expressions=[self._item(*each) for each in outputs])
        select.from_(self.scope.first.as_table(), copy=False)
        if stage.filters:
            select.where(*map(self.expressions.lower, stage.filters), copy=False)
        if breakouts:
            select.group_by(*(value.copy() for value, _ in breakouts), copy=False)
        # Without a limit, an earlier stage's order decides nothing.
        if (last or stage.limit is not None) and (order := self._order(outputs, len(breakouts), summaries)):
            select.order_by(*order, copy=False)
        if stage.limit is not None:
            select.limit(stage.limit, copy=False)
        # Last, since any clause can add a join through a foreign key.
        select.set("joins", self.scope.joins)
        columns = tuple(column for value, column in outputs if not value.is_star)
        return Result(select, columns + self._behind_stars(outputs), open=len(columns) < len(outputs))

    def _join(self, join: Join, relation: Relation) -> None:
        if join.strategy not in _SIDES or not join.conditions:
            raise CannotLower(f"its join {join.alias!r} has no condition, or an unknown strategy")
        source = self.scope.add(relation, join.alias)
        condition = exp.and_(*map(self.expressions.lower, join.conditions))
        self.scope.joins.append(exp.Join(this=source.as_table(), side=_SIDES[join.strategy], on=condition))

    def _metric_joins(self, clauses: Sequence[Any], seen: set[tuple[str, Any]]) -> Iterator[Join]:
        for clause in clauses:
            if not isinstance(clause, Clause):
                continue
            if clause.operator not in SAVED:
                yield from self._metric_joins(clause.args, seen)
            elif (key := (clause.operator, clause.args[0])) not in seen:
                seen.add(key)
                if saved := self.library.definition(*key):
                    yield from saved.stages[-1].joins
                    yield from self._metric_joins(saved.stages[-1].aggregations, seen)

    def _plain_columns(self) -> list[Found]:
        """With no field list a stage shows every column, then its custom columns, then what it joins."""
        stage, reference = self.stage, self.expressions.reference
        found = [reference(each) for each in stage.fields]
        if not found:
            found += self.scope.everything_in(self.scope.first)
            found += (reference(Clause("expression", (name,))) for name in stage.expressions)
        for join in stage.joins:
            if isinstance(join.fields, str):
                joined = (
                    list(self.scope.everything_in(self.scope.joined[join.alias]))
                    if join.fields == "all"
                    else []
                )
            else:
                joined = [reference(each) for each in join.fields]
            shown = {value for value, _ in found}
            found += (each for each in joined if each[0] not in shown)
        return found

    def _behind_stars(self, outputs: Sequence[Found]) -> tuple[Column, ...]:
        """What is known of the columns that a star passes on."""
        starred = {value.text("table") for value, _ in outputs if value.is_star}
        sources = (self.scope.first, *self.scope.joined.values())
        return tuple(
            column
            for source in sources
            if source.alias.name in starred
            for column in self.scope.known_in(source)
        )

    def _item(self, value: exp.Expr, column: Column) -> exp.Expr:
        if value.is_star or (isinstance(value, exp.Column) and value.name == column.name):
            return value.copy()
        return exp.Alias(this=value.copy(), alias=identifier(column.name, self.scope.dialect))

    def _order(self, outputs: Sequence[Found], breakouts: int, summaries: Aggregations) -> list[exp.Ordered]:
        """What the stage asks for, then its remaining breakouts, as Metabase does."""
        dialect = self.scope.dialect
        descending: dict[exp.Expr, bool] = {}
        for clause in self.stage.order:
            (subject,) = clause.args
            if subject.operator == "aggregation":
                _, summary = outputs[breakouts + summaries.position_of(subject)]
                value: exp.Expr = exp.Column(this=identifier(summary.name, dialect))
            else:
                value = self._as_grouped(subject, outputs[:breakouts])
            descending.setdefault(value, clause.operator == "desc")
        for value, _ in outputs[:breakouts]:
            descending.setdefault(value, False)
        return [ordered(value.copy(), direction, dialect) for value, direction in descending.items()]

    def _as_grouped(self, subject: Clause, breakouts: Sequence[Found]) -> exp.Expr:
        """An order can name a breakout's column and leave out its unit or bins."""
        value, column = self.expressions.reference(subject)
        if any(value == grouped for grouped, _ in breakouts):
            return value
        same = (
            grouped
            for (grouped, other), clause in zip(breakouts, self.stage.breakouts, strict=True)
            if clause.args == subject.args and other.join_alias == column.join_alias
        )
        return next(same, value)


def _named_apart(outputs: Sequence[Found]) -> list[Found]:
    taken: set[str] = set()
    named = []
    for value, column in outputs:
        name = unused(column.name, taken)
        taken.add(name.lower())
        named.append((value, replace(column, name=name)))
    return named
