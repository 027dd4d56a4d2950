"""What tells two definitions apart, and the way from one to the other a difference at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from graph.compose.columns import conjuncts
from graph.compose.definitions.clauses import PLACE, Clause, Definition, Kind, references, scope_of
from graph.compose.definitions.rendering import Placed, Unrenderable, render
from graph.compose.definitions.spelling import canonical
from graph.compose.steps import NODE, StoredColumns
from graph.compose.time_units import TRUNCATIONS, unit_of
from graph.core.results import GapKind

_Route = tuple[tuple[str, int | None], ...]
"""From a tree's root to one of its nodes."""


@dataclass(eq=False)
class Difference:
    kind: GapKind
    here: list[Clause] = field(default_factory=list)
    there: list[Clause] = field(default_factory=list)
    values: tuple[exp.Expr | None, exp.Expr | None] = (None, None)
    """For a formula, an aggregation or a date."""
    route: _Route = ()


class Differences:
    def __init__(
        self,
        here: Definition,
        there: Definition,
        stored: Callable[[str], StoredColumns],
        *,
        same_days: bool,
        dated: bool,
    ) -> None:
        """`dated`: both are limited to some days."""
        self.here, self.there, self._stored = here, there, stored
        self._shared = {e.id for e in here.clauses if e.id} & {e.id for e in there.clauses}
        ours, theirs = ({self._identity(e): e for e in side.clauses} for side in (here, there))
        self._common: list[Placed] = [
            (e, [e.path, theirs[id].path]) for id, e in ours.items() if id in theirs
        ]
        only = [
            [each for id, each in own.items() if id not in other]
            for own, other in ((ours, theirs), (theirs, ours))
        ]
        windows = {each.id: each for side in only for each in side if each.kind is Kind.WINDOW}
        self._common += [(each, [each.path]) for each in windows.values()]
        found = self._of_clauses(*([e for e in side if e.kind is not Kind.WINDOW] for side in only))
        for route, one, other in _parting(here.measure, there.measure, ()):
            is_total = [*map(_call, one.find_all(exp.AggFunc))] != [*map(_call, other.find_all(exp.AggFunc))]
            kind = GapKind.AGGREGATION if is_total else GapKind.FORMULA
            found.append(Difference(kind, values=(one, other), route=route))
        self._dated = dated
        if dated and here.date and there.date and _day(here.date) != _day(there.date):
            found.append(Difference(GapKind.DATE, values=(here.date, there.date)))
        if not same_days:
            found.append(Difference(GapKind.WINDOW, values=(here.date, there.date)))
        self.found = sorted(found, key=_order)

    def takes_their_date(self, done: Collection[Difference]) -> bool:
        kind = GapKind.DATE if self._dated else GapKind.WINDOW
        return any(each.kind is kind for each in done) or len(done) == len(self.found) > 0

    def mixed(self, done: Collection[Difference]) -> tuple[exp.Select, exp.Expr, exp.Expr | None]:
        """The rows, measure and date of the first definition, with these differences as in the second."""
        is_whole = len(done) == len(self.found) > 0
        placed = [(each, [each.path]) for each in self.there.clauses] if is_whole else self._placed(done)
        holder = exp.Paren(this=self.here.measure.copy())
        for each in done:
            if each.kind in (GapKind.FORMULA, GapKind.AGGREGATION) and each.values[1]:
                _at(holder.this, each.route).replace(each.values[1].copy())
        date = (self.there if self.takes_their_date(done) else self.here).date
        values = [holder.this.pop(), *filter(None, [date])]
        rows, (measure, *dates) = render(placed, values)
        if done and not is_whole:
            self._check_columns([each for each, _ in placed], values)
            if _products(rows) > min(_products(self.mixed(each)[0]) for each in ([], self.found)):
                # Neither definition pairs every row with every other, and a warehouse might never finish.
                raise Unrenderable
        return rows, measure, next(iter(dates), None)

    def stages(self) -> Iterator[list[Difference]]:
        """In the order in which they are applied: each alone, unless it makes no query without others."""
        done: list[Difference] = []
        while rest := [each for each in self.found if each not in done]:
            stage = next(([each] for each in rest if self._renders([*done, each])), rest)
            for each in stage[::-1]:
                fewer = [other for other in stage if other is not each]
                stage = fewer if fewer and self._renders([*done, *fewer]) else stage
            done += stage
            yield stage

    def _placed(self, done: Collection[Difference]) -> list[Placed]:
        if not done:
            return [(each, [each.path]) for each in self.here.clauses]
        own = (clause for each in self.found for clause in (each.there if each in done else each.here))
        return [*self._common, *((each, [each.path]) for each in own)]

    def _renders(self, done: list[Difference]) -> bool:
        try:
            self.mixed(done)
        except Unrenderable:
            return False
        return True

    def _check_columns(self, clauses: list[Clause], values: list[exp.Expr]) -> None:
        """One id can stand for a different table in each definition."""
        tables = {e.id: self._stored(e.terms[0].meta[NODE]) for e in clauses if e.kind is Kind.TABLE}
        for value in (*values, *(term for each in clauses for term in each.terms)):
            for column in value.find_all(exp.Column):
                known = tables.get(column.table)
                if known and known.complete and column.name.lower() not in known.names:
                    raise Unrenderable

    def _identity(self, clause: Clause) -> Hashable:
        path = tuple(id for id in clause.path if id in self._shared)
        if clause.kind is Kind.TABLE:
            return clause.id, path, clause.terms[0].meta[NODE]
        if clause.kind is Kind.CONDITION:
            # A condition on a group's keys keeps the same rows before the grouping and after it.
            path = tuple(id for id in path if not id.startswith(Kind.GROUP))
        return clause.id, path, frozenset(map(canonical, clause.terms))

    def _of_clauses(self, ours: list[Clause], theirs: list[Clause]) -> list[Difference]:
        by_subject: dict[str, Difference] = defaultdict(lambda: Difference(GapKind.TABLE))
        filters: tuple[list[Clause], list[Clause]] = ([], [])
        for place, (side, clauses) in enumerate(((self.here, ours), (self.there, theirs))):
            for clause in clauses:
                if subject := self._subject(side, clause):
                    (by_subject[subject].there if place else by_subject[subject].here).append(clause)
                else:
                    filters[place].append(clause)
        found = []
        read = Difference(GapKind.TABLE)
        for subject, each in by_subject.items():
            if subject.startswith(Kind.GROUP):
                each.kind = GapKind.GROUPING
            elif subject.startswith(Kind.UNION):
                each.kind = GapKind.UNION
            elif any(map(is_link, (*each.here, *each.there))):
                each.kind = GapKind.JOIN
            else:
                read.here += each.here
                read.there += each.there
                continue
            found.append(each)
        return [*([read] if read.here or read.there else []), *found, *_paired(*filters)]

    def _subject(self, side: Definition, clause: Clause) -> str:
        """The table, grouping or union whose difference the clause is part of; none for a filter."""
        if alone := next((each for each in clause.joined if self._shared.isdisjoint(each.tables)), None):
            return alone.tables[0]
        for id in (*clause.path, clause.id):
            inside = [each.id for each in side.tables if id in each.path]
            if id.startswith(Kind.UNION) and (
                id not in self._shared or clause.kind in (Kind.UNION, Kind.BRANCH)
            ):
                if clause.kind is not Kind.CONDITION or self._shared.isdisjoint(references(clause.terms[0])):
                    return Kind.UNION
            elif inside and self._shared.isdisjoint(inside):
                # All that lies within is joined by one side alone.
                return Kind.UNION if id.startswith(Kind.BRANCH) else inside[0]
        if clause.kind is Kind.OUTER:
            return next(each.id for each in side.tables if clause.id in each.path)
        if clause.kind is not Kind.CONDITION:
            return clause.id
        reads = references(clause.terms[0])
        tables = [each for each in side.tables if each.id in reads]
        if is_link(clause):
            return self._subject(side, max(tables, key=self._lateness))
        is_theirs = tables and reads.isdisjoint(self._shared) and len(reads) > len(tables)
        return self._subject(side, tables[0]) if is_theirs else ""

    def _lateness(self, table: Clause) -> tuple[bool, bool, int]:
        """A join's condition belongs to the later of its tables, by an order that both sides share."""
        both = [*self.here.tables, *self.there.tables]
        is_outer = any(id.startswith(Kind.OUTER) for each in both if each.id == table.id for id in each.path)
        return table.id not in self._shared, is_outer, [each.id for each in both].index(table.id)


def is_link(clause: Clause) -> bool:
    """Whether it says how tables are joined."""
    if clause.kind is not Kind.CONDITION:
        return clause.kind is Kind.OUTER
    return _links(clause.terms[0])


def _links(test: exp.Expr) -> bool:
    if not isinstance(test, exp.Binary) or isinstance(test, exp.Or) or test.find(exp.Query, exp.Window):
        return False
    one, other = ({c.table for c in side.find_all(exp.Column)} for side in (test.this, test.expression))
    return bool(one and other) and one.isdisjoint(other)


def _products(rows: exp.Select) -> int:
    """The joins that hold no two tables' columns equal."""
    tests = (conjuncts(join.args.get("on")) for join in rows.find_all(exp.Join))
    return sum(not any(isinstance(e, exp.EQ | exp.NullSafeEQ) and _links(e) for e in on) for on in tests)


def _paired(ours: list[Clause], theirs: list[Clause]) -> Iterator[Difference]:
    """Filters on the same columns are one difference."""
    by_columns: dict[frozenset[str], Difference] = defaultdict(lambda: Difference(GapKind.FILTER))
    for clause in (*ours, *theirs):
        columns = frozenset(map(canonical, clause.terms[0].find_all(exp.Column)))
        (by_columns[columns].here if clause in ours else by_columns[columns].there).append(clause)
    return iter(by_columns.values())


def _order(each: Difference) -> int:
    """What the first alone has goes before what is added, but a join stays while anything may read it."""
    if each.kind is GapKind.FILTER:
        return 0 if each.here else 4
    if each.kind is GapKind.JOIN:
        return 2 if each.there else 1
    return 3


def _parting(one: exp.Expr, other: exp.Expr, route: _Route) -> list[tuple[_Route, exp.Expr, exp.Expr]]:
    """The smallest whole formulas that differ: an aggregate, its argument, or what a model names."""
    if canonical(one) == canonical(other):
        return []
    ours, theirs = list(one.iter_expressions()), list(other.iter_expressions())
    if _outline(one) == _outline(other) and not isinstance(one, exp.Column | exp.Query):
        found = [
            each
            for mine, yours in zip(ours, theirs, strict=True)
            for each in _parting(mine, yours, (*route, (mine.arg_key or "", mine.index)))
        ]
        if found and all(_can_swap(mine, yours) for _, mine, yours in found):
            return found
    return [(route, one, other)]


def _outline(node: exp.Expr) -> object:
    words = {(name, value) for name, value in node.args.items() if isinstance(value, str)}
    return type(node), frozenset(words), tuple((each.arg_key, each.index) for each in node.iter_expressions())


def _can_swap(one: exp.Expr, other: exp.Expr) -> bool:
    are_alike = bool(one.find(exp.AggFunc)) == bool(other.find(exp.AggFunc))
    return are_alike and (_is_whole(one) or _is_whole(other))


def _is_whole(node: exp.Expr) -> bool:
    is_argument = isinstance(node.parent, exp.AggFunc) or bool(node.parent and scope_of(node.parent))
    is_named = bool(node.meta_get(PLACE)) and not isinstance(node, exp.Column)
    return not isinstance(node, exp.Distinct | exp.Star) and (is_argument or is_named or bool(_call(node)))


def _call(node: exp.Expr) -> str:
    node = node.expressions[0] if scope_of(node) else node
    if not isinstance(node, exp.AggFunc):
        return ""
    return node.key + (" distinct" if isinstance(node.this, exp.Distinct) else "")


def _at(node: exp.Expr, route: _Route) -> exp.Expr:
    for name, index in route:
        node = node.args[name] if index is None else node.args[name][index]
    return node


def _day(date: exp.Expr) -> str:
    """A time and its day put a row in the same day."""
    while (
        (isinstance(date, exp.Cast) and date.to.is_type("date"))
        or (isinstance(date, exp.Date | exp.TsOrDsToDate) and len(list(date.iter_expressions())) == 1)
        or (isinstance(date, TRUNCATIONS) and not date.args.get("zone") and unit_of(date).lower() == "day")
    ):
        date = date.this
    return canonical(date)
