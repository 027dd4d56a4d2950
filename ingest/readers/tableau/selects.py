"""Terms as SQL at one level of detail. What has another level becomes a CTE, joined on its dimensions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlglot import exp

from graph.sql import unset_filter
from ingest.readers.shared import sql_times
from ingest.readers.shared.sql_trees import binary, is_null, literal, negated, ordered, unknown
from ingest.readers.shared.tiles import CannotLower
from ingest.readers.tableau import calls, functions
from ingest.readers.tableau.drafts import Draft
from ingest.readers.tableau.filters import Filter, Stage
from ingest.readers.tableau.sources import ROWS, DataSource
from ingest.readers.tableau.tables import Tables
from ingest.readers.tableau.terms import (
    PARAMETERS,
    Call,
    Detail,
    Field,
    Literal,
    Stored,
    Term,
    Top,
    Unread,
    call,
)
from ingest.readers.tableau.workbooks import is_summary

_VALUE = "result"


@dataclass(frozen=True)
class Level:
    source: DataSource
    dimensions: tuple[Term, ...] = ()
    filters: tuple[Filter, ...] = ()
    """Those that act on rows."""
    linked: tuple[Field, ...] = ()
    """Fields that the author set a blend to match on, though the sheet does not show them."""


class Select:
    def __init__(self, draft: Draft, level: Level) -> None:
        self.draft = draft
        self.level = level
        self._workbook = draft.workbook
        self._source = level.source
        self._tables = Tables(draft, level.source, self.lower)
        self._lookups: dict[object, exp.Expr] = {}
        self._joins: dict[str, exp.Join] = {}
        self._expanding: list[Field] = []
        self._summary = ""
        self._stage = Stage.AFTER

    def build(self, items: Sequence[exp.Expr], grouped: bool = True) -> exp.Select:
        """Builds the SELECT. Call it last, since lowering any term can bring in a table."""
        select = exp.Select(expressions=list(items))
        conditions = []
        for each in self.level.filters:
            self._stage = each.stage
            conditions.append(self.lower(each.condition))
        self._stage = Stage.AFTER
        if conditions:
            select.where(*dict.fromkeys(conditions), copy=False)
        if grouped and (keys := self.keys()):
            select.group_by(*keys, copy=False)
        first, joins = self._tables.build()
        select.from_(first, copy=False).set("joins", [*joins, *self._joins.values()])
        return select

    def keys(self) -> list[exp.Expr]:
        """A constant groups nothing, and a number would be taken for a position."""
        keys = dict.fromkeys(map(self.lower, self.level.dimensions))
        return [each for each in keys if each.find(exp.Column)]

    def lower(self, term: Term) -> exp.Expr:
        with self.draft.step():
            match term:
                case Literal():
                    self.draft.spend_on(term.text)
                    return calls.constant(term)
                case Stored():
                    return self._tables.column(term, measured=bool(self._summary))
                case Field():
                    return self._field(term)
                case Call():
                    return self._call(term)
                case Detail():
                    return self._detail(term)
                case Top():
                    return self._top(term)
                case Unread(why, args, True):
                    return unknown(why, self._all(args))
            self.draft.note(f"{term.why}, so only its fields are read.")
            return functions.opaque("formula", self._all(term.args))

    def _all(self, terms: Iterable[Term]) -> list[exp.Expr]:
        return [self.lower(each) for each in terms]

    def _field(self, field: Field) -> exp.Expr:
        meaning, home = self._workbook.meaning(field, self._source)
        if home is not self._source and home.name != PARAMETERS:
            return self._blended(field, home)
        field = Field(field.name, home.name)
        if field in self._expanding:
            raise CannotLower(f"the field {home.caption(field.name)!r} is defined by way of itself")
        self.draft.cite(field.name, home)
        self._expanding.append(field)
        value = self.lower(meaning)
        self._expanding.pop()
        return value

    def _call(self, term: Call) -> exp.Expr:
        match term:
            case Call("unset", subjects):
                return unset_filter(map(is_null, self._all(subjects)))
            case Call("whole", (Field() as field,)):
                # A filter with no members listed: a set's own, or all of a field's.
                home = self._workbook.home(field, self._source)
                return self.lower(field if home and home.is_set(field.name) else call("unset", field))
            case Call("CASE", (subject, *parts)):
                return self.lower(call("IF", *(_as_test(subject, each) for each in parts)))
            case Call("IN", (_, Call("set", (members,)))):
                return self.lower(members)
            case Call("condition", (test, *dimensions)):
                of_members = self._workbook.is_aggregate(test, self._source)
                return self.lower(Detail("FIXED", tuple(dimensions), test) if of_members else test)
            case Call(name, (Literal(table),)) if name == ROWS:
                self._tables.use(table, measured=True)
                return exp.Star() if self._summary == "COUNT" else literal(1)
            case Call("+" | "-", (_, _, *_)):
                return self._sum(term)
        if is_summary(term):
            return self._summarised(term)
        if functions.is_table_calculation(term.name):
            self.draft.note(
                f"The direction and partitions of the table calculation {term.name} are not read."
            )
            return functions.table_calculation(term.name, self._all(term.args), self.keys())
        return calls.applied(self.draft, term.name, self._all(term.args), summary=False)

    def _sum(self, term: Call) -> exp.Expr:
        kinds = [self._workbook.datatype(each, self._source) for each in term.args]
        first, *rest = values = self._all(term.args)
        if term.name == "+" and "string" in kinds:
            return functions.FUNCTIONS["concatenated"](*values)
        if kinds[0] in ("date", "datetime") and all(kind == "integer" for kind in kinds[1:]):
            for days in rest:
                first = sql_times.shifted(first, days if term.name == "+" else negated(days), "day")
            return first
        # Tableau's difference of two times is a number of days.
        self.draft.approximate |= "datetime" in kinds
        return functions.FUNCTIONS[term.name](*values)

    def _summarised(self, term: Call) -> exp.Expr:
        if len(term.args) == 1 and self._workbook.is_aggregate(term.args[0], self._source):
            return self.lower(term.args[0])
        inside = [each for arg in term.args for each in self._workbook.terms_in(arg, self._source)]
        homes = {home.name: home for each, home in inside if isinstance(each, Stored | Detail)}
        homes = homes or {home.name: home for each, _ in inside if (home := self._cited(each))}
        if len(homes) == 1 and self._source.name not in homes:
            return self._blended(term, *homes.values())
        if term.name not in functions.IGNORE_REPEATS and not any(
            isinstance(each, Stored) for each, _ in inside
        ):
            # Tableau takes each result of a level of detail once; the join repeats it for each row.
            self.draft.approximate |= any(isinstance(each, Detail) for each, _ in inside)
        with self._within(term.name):
            args = self._all(term.args)
        return calls.applied(self.draft, term.name, args, summary=True)

    def _cited(self, term: Term) -> DataSource | None:
        if isinstance(term, Field) and term.source not in ("", PARAMETERS):
            return self._workbook.sources.get(term.source)
        return None

    @contextmanager
    def _within(self, summary: str) -> Iterator[None]:
        outer, self._summary = self._summary, summary
        yield
        self._summary = outer

    def _filters_before(self, stage: Stage) -> tuple[Filter, ...]:
        """A filter's own subqueries see only the stages before it."""
        return tuple(each for each in self.level.filters if each.stage < min(stage, self._stage))

    def _detail(self, term: Detail) -> exp.Expr:
        dimensions, stage = term.dimensions, Stage.DIMENSION
        if term.kind != "FIXED":
            shown = [each for each in self.level.dimensions if not self._follows_view(each)]
            named = {self._base(each) for each in dimensions}
            kept = tuple(each for each in shown if self._base(each) not in named)
            dimensions, stage = (*shown, *dimensions) if term.kind == "INCLUDE" else kept, Stage.AFTER
        level = replace(self.level, dimensions=dimensions, filters=self._filters_before(stage))
        return self._looked_up(f"{term.kind} detail", level, term.body, dimensions)

    def _follows_view(self, term: Term) -> bool:
        inside = self._workbook.terms_in(term, self._source)
        return any(isinstance(each, Detail) and each.kind != "FIXED" for each, _ in inside)

    def _base(self, term: Term) -> Term:
        """One spelling for a field, however a shelf or a formula names it."""
        if not isinstance(term, Field):
            return term
        pill = self._source.pill(term.name)
        return Field(pill.field if pill else term.name)

    def _top(self, term: Top) -> exp.Expr:
        level = replace(self.level, dimensions=term.dimensions, filters=self._filters_before(Stage.DIMENSION))
        found = self._looked_up("top members", level, Literal("1", "integer"), term.dimensions, term)
        return exp.Not(this=is_null(found))

    def _blended(self, term: Term, secondary: DataSource) -> exp.Expr:
        """A secondary data source is summed up by the linking fields, and then joined."""
        self.draft.approximate = True
        links, pairs = self._workbook.links(self._source, secondary), {}
        for ours in (*self.level.dimensions, *self.level.linked):
            if isinstance(ours, Field) and self._workbook.home(ours, self._source) is self._source:
                pill = self._source.pill(ours.name)
                if theirs := links.get(ours.name):
                    pairs[ours] = secondary.meaning(theirs) if secondary.pill(theirs) else Field(theirs)
                elif pill and pill.field in links:
                    pairs[ours] = replace(pill, field=links[pill.field]).term()
        is_measure = self._workbook.is_aggregate(term, self._source)
        level = Level(secondary, tuple(pairs.values()), secondary.filters)
        value = self._looked_up(
            f"blend of {secondary.title}", level, term if is_measure else call("ATTR", term), tuple(pairs)
        )
        return exp.Max(this=value) if is_measure else value

    def _looked_up(
        self, label: str, level: Level, body: Term, ours: tuple[Term, ...], top: Top | None = None
    ) -> exp.Expr:
        if (key := (level, body, ours, top)) not in self._lookups:
            draft, inner = self.draft, Select(self.draft, level)
            names = [f"key_{at}" for at, _ in enumerate(ours, 1)]
            values = inner._all((*level.dimensions, body))
            items = [exp.alias_(*each, copy=False) for each in zip(values, (*names, _VALUE), strict=True)]
            order = top and ordered(inner.lower(top.by), top.descending, draft.dialect)
            select = inner.build(items)
            if top and order:
                select.order_by(order, copy=False).limit(self.lower(top.count), copy=False)
            table = draft.cte(label, draft.sql(select))
            # The dimensions are matched as they are, even where a calculation is being written out.
            expanding, self._expanding = self._expanding, []
            with self._within(""):
                pairs = zip(self._all(ours), (exp.column(each, table) for each in names), strict=True)
            self._expanding = expanding
            tests = [binary(exp.NullSafeEQ, *pair) for pair in pairs]
            join = exp.Join(side="LEFT", on=exp.and_(*tests)) if tests else exp.Join(kind="CROSS")
            join.set("this", exp.Table(this=table.copy()))
            self._joins.setdefault(table.name, join)
            self._lookups[key] = exp.column(_VALUE, table)
        return self._lookups[key].copy()


def _as_test(subject: Term, part: Term) -> Term:
    """A CASE's WHEN as a condition. Its other parts stay as they are."""
    match part:
        case Call("values", (Literal() | Field() as value,)):
            return call("=", subject, value)
        case Call("values", values):
            return call("IN", subject, *values)
    return part
