"""What puts a row in the period at each place in a model: its date, or a join to rows that have one."""

from dataclasses import dataclass, replace

from sqlglot import exp

from graph.compose.columns import Columns, is_of_one_row
from graph.compose.joins import join_keys, qualified
from graph.compose.pruning import is_total
from graph.compose.steps import Composition, Step, branches, items
from graph.compose.time_units import LENGTHS, TRUNCATIONS, unit_of
from graph.probes.timing import PeriodColumn
from graph.replay.replayer import Replayer
from graph.replay.windows import Window, day_of
from graph.sql import Family

WHOLE = "period"
"""In a day's place: all of the period's days, in which a row that joins on several counts once."""
_DAY = "walkback_day"


@dataclass(frozen=True)
class Dating:
    values: tuple[exp.Expr, ...]
    """The date, or else the keys to look up."""
    column: PeriodColumn
    label: str
    lookup: exp.Table | None = None
    """A step with each key's days."""
    through: frozenset[int] = frozenset()
    """The places of the select's own tables that the lookup passes."""


@dataclass
class Datings:
    """Those of one select."""

    by_place: list[Dating | None]
    """For its rows once the table at each place is joined."""
    of_outputs: Dating | None


class Dater:
    """Hands the model's date from each step to those that it reads."""

    def __init__(self, replayer: Replayer, composition: Composition, columns: Columns) -> None:
        self.of_step: dict[str, Dating] = {}
        """In terms of the step's outputs."""
        self._replayer, self._composition, self._columns = replayer, composition, columns
        self._of_select: dict[int, Datings] = {}
        # The days that are judged are counted, even where the number covers more.
        self.window: Window = replayer.window._replace(covers=None)

    def spread(self, root: exp.Table, date: Dating | None) -> None:
        if date:
            self.of_step[root.name] = date
        for name in reversed(self._composition.reached_from(root)):
            for place, select in enumerate(branches(self._composition.steps[name].query)):
                wanted = self.of_step.get(name)
                self._of_select[id(select)] = self._datings(
                    select, wanted and self._within(name, place, wanted)
                )

    def of_select(self, select: exp.Select) -> Datings:
        return self._of_select[id(select)]

    def rows_by_day(self, rows: exp.Table, dating: Dating) -> tuple[exp.Select, exp.Expr]:
        """A select with no outputs over a step that has `keys_of(dating)`, and its rows' day."""
        select = exp.Select().from_(exp.alias_(rows, "r", table=True))
        keys = [exp.column(_key(n), "r") for n in range(len(dating.values))]
        if dating.lookup is None:
            day = exp.cast(day_of(dating.column, keys[0]), "varchar")
            return select.where(self.window.with_history(dating.column, keys[0])), day
        same = exp.and_(*(key.eq(exp.column(key.name, "d")) for key in keys))
        return select.join(exp.alias_(dating.lookup, "d", table=True), on=same), exp.column(_DAY, "d")

    def rows_of_period(self, rows: exp.Table, dating: Dating | None) -> exp.Select:
        if dating is None:
            return exp.Select().from_(exp.alias_(rows, "r", table=True))
        if dating.lookup is None:
            first = self.window.days[0]
            select = exp.Select().from_(exp.alias_(rows, "r", table=True))
            alone = self.window._replace(history_from=first)
            return select.where(alone.with_history(dating.column, exp.column(_key(0), "r")))
        select, day = self.rows_by_day(rows, dating)
        return select.where(day.eq(exp.Literal.string(WHOLE)))

    def _within(self, step: str, branch: int, wanted: Dating) -> Dating | None:
        """The same in terms of what one of the step's selects reads."""
        names = {each.name.lower() for value in wanted.values for each in value.find_all(exp.Column)}
        made = {name: self._columns.outputs(step, name)[branch][1] for name in names}
        known = {name: each for name, each in made.items() if each is not None}
        if len(known) < len(made):
            return None

        def filled(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            value = known[node.name.lower()].copy()
            if isinstance(value, exp.Column) and known[node.name.lower()].parent is None:
                value.set("this", node.this.copy())
            return exp.Paren(this=value) if node.parent and isinstance(value, exp.Binary) else value

        values = tuple(value.transform(filled) for value in wanted.values)
        return replace(wanted, values=values, label=wanted.label if wanted.lookup else self._label(values[0]))

    def _datings(self, select: exp.Select, wanted: Dating | None) -> Datings:
        tables = items(select)
        is_of_rows = wanted and all(is_of_one_row(each) and each.find(exp.Column) for each in wanted.values)
        date = wanted if is_of_rows else self._own_date(select)
        if date is None or not tables:
            return Datings([None] * len(tables), wanted)
        places = {place for value in date.values for place in places_of(self._columns, select, value)}
        of_table = self._across_joins(select, date, min(places)) if len(places) == 1 else {}
        for place, each in of_table.items():
            self._hand_on(select, tables[place], each)
        by_place = [
            date
            if place >= max(places)
            else next((of_table[n] for n in range(place + 1) if n in of_table), None)
            for place in range(len(tables))
        ]
        is_shown = any(each == exp.Star() or each.unalias() == date.values[0] for each in select.expressions)
        shown = date if is_shown or not changes_grain(select) else self._cut_date(select, date)
        return Datings(by_place, wanted or shown)

    def _cut_date(self, select: exp.Select, date: Dating) -> Dating | None:
        """The output that is this date, cut to its day or its hour."""
        for output in (each.unalias() for each in select.expressions):
            is_day = isinstance(output, exp.Date) or (
                isinstance(output, exp.Cast) and output.to.is_type("date")
            )
            is_cut = is_day or (isinstance(output, TRUNCATIONS) and unit_of(output) not in LENGTHS)
            if is_cut and _unqualified(output.this) == _unqualified(date.values[0]):
                column = PeriodColumn("", Family.DATE if is_day else Family.TIMESTAMP)
                return Dating((output.copy(),), column, self._label(output))
        return None

    def _own_date(self, select: exp.Select) -> Dating | None:
        """A copy of an input's period column, where nothing after the select asks for a date."""
        for table in items(select):
            for name in self._columns.names(table).listed:
                column = qualified(exp.to_identifier(name), table)
                for origin in self._columns.origins(select, column):
                    date, spec = (
                        self._replayer.dates.get(origin.node),
                        self._replayer.versions.spec(origin.node),
                    )
                    is_copy = isinstance(origin.template, exp.Column)
                    if is_copy and date and date.name == origin.column:
                        if self._replayer.masking.hides(spec, date.name):
                            continue
                        shown = (
                            e.unalias() for e in select.expressions if isinstance(e.unalias(), exp.Column)
                        )
                        owned = (e for e in shown if self._columns.owner(select, e) is table)
                        column = next((e.copy() for e in owned if e.name.lower() == name), column)
                        return Dating((column,), date, self._label(column))
        return None

    def _across_joins(self, select: exp.Select, date: Dating, home: int) -> dict[int, Dating]:
        """By place: the dating of each table that equalities tie to the one with the date."""
        tables = items(select)
        place_of = {id(table): place for place, table in enumerate(tables)}
        ties: dict[tuple[int, int], list[tuple[exp.Expr, exp.Expr]]] = {}
        for keys in join_keys(self._columns, select):
            for pair in keys.pairs:
                earlier, joined = place_of[id(pair.earlier_table)], place_of[id(keys.table)]
                ties.setdefault((earlier, joined), []).append((pair.earlier, pair.joined))
                ties.setdefault((joined, earlier), []).append((pair.joined, pair.earlier))
        found, pending = {home: date}, [home]
        while pending:
            known = pending.pop(0)
            for (start, other), pairs in ties.items():
                if start == known and other not in found:
                    tied = self._tied(tables[known], found[known], pairs)
                    found[other] = replace(tied, through=found[known].through | {known})
                    pending.append(other)
        return found

    def _tied(self, table: exp.Expr, dating: Dating, pairs: list[tuple[exp.Expr, exp.Expr]]) -> Dating:
        for own, other in pairs:
            if dating.lookup is None and _unqualified(own) == _unqualified(dating.values[0]):
                return Dating((other.copy(),), dating.column, self._label(other))
        names = [f"walkback_tie_{n}" for n in range(len(pairs))]
        tied = [exp.alias_(own, name) for (own, _), name in zip(pairs, names, strict=True)]
        rows = self._composition.add("dated", Step(exp.select(*tied, *keys_of(dating)).from_(table.copy())))
        keys = [exp.alias_(exp.column(name, "r"), _key(n)) for n, name in enumerate(names)]
        daily, day = self.rows_by_day(rows, dating)
        query: exp.Query = daily.select(*keys, exp.alias_(day, _DAY)).distinct()
        if dating.lookup is None:
            whole = exp.alias_(exp.cast(exp.Literal.string(WHOLE), "varchar"), _DAY)
            query = exp.union(query, self.rows_of_period(rows, dating).select(*keys, whole))
        values = tuple(other.copy() for _, other in pairs)
        return Dating(values, dating.column, dating.label, self._composition.add("days", Step(query)))

    def _hand_on(self, select: exp.Select, table: exp.Expr, dating: Dating) -> None:
        read = (each for value in dating.values for each in value.find_all(exp.Column))
        if table.name in self._composition.steps and all(
            self._columns.owner(select, e) is table for e in read
        ):
            known = self.of_step.get(table.name)
            if known is None or (known.lookup and not dating.lookup):
                values = tuple(map(_unqualified, dating.values))
                self.of_step[table.name] = replace(dating, values=values, through=frozenset())

    def _label(self, value: exp.Expr) -> str:
        return value.sql(self._replayer.asker.dialect, comments=False)


def keys_of(dating: Dating | None) -> list[exp.Expr]:
    """The outputs that a step needs, for its rows to be dated."""
    return [exp.alias_(value, _key(n)) for n, value in enumerate(dating.values if dating else ())]


def places_of(columns: Columns, select: exp.Select, value: exp.Expr) -> set[int]:
    """The places of the tables that the value reads; all of them where that is in doubt."""
    tables = items(select)
    owners = [columns.owner(select, each) for each in value.find_all(exp.Column)]
    if value.find(exp.Query) or any(each is None for each in owners):
        return set(range(len(tables)))
    return {place for place, table in enumerate(tables) if any(table is each for each in owners)}


def changes_grain(select: exp.Select) -> bool:
    """Whether one more output could change its rows, or be refused."""
    return is_grouped(select) or bool(select.args.get("distinct"))


def is_grouped(select: exp.Select) -> bool:
    own = (each for output in select.expressions for each in output.find_all(exp.AggFunc))
    totals = (each for each in own if each.parent_select is select and is_total(each))
    return bool(select.args.get("group") or select.args.get("having")) or any(True for _ in totals)


def _key(place: int) -> str:
    return f"walkback_key_{place}"


def _unqualified(value: exp.Expr) -> exp.Expr:
    return value.transform(lambda e: exp.Column(this=e.this.copy()) if isinstance(e, exp.Column) else e)
