"""Finds in a stored table the rows that its SQL gives, since its readers get what is stored."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from graph.compose.clock import reads_the_clock
from graph.compose.explicit import Plain, aliased, named, output, reading, union_all
from graph.compose.marks import MARK, is_marked, no_mark, totals_in
from graph.compose.rewrites import is_random
from graph.compose.steps import Step, items, repoint
from graph.core.words import counted
from graph.probes.timing import family_of
from graph.replay.fate.results import FateEvent, FateOutcome
from graph.replay.fate.route import Route
from graph.replay.fate.row import Count, Row, counts
from graph.replay.fate.session import Session
from graph.replay.replayer import SAME_WITHIN
from graph.sql import IDENTIFIER, NUMERIC, Family

_PLACE = "walkback_place"


class IntoStored:
    def __init__(
        self,
        session: Session,
        route: Route,
        trail: list[FateEvent],
        stored: Plain,
        followed: dict[Plain, Row],
    ) -> None:
        self._session, self._route, self._trail, self._stored = session, route, trail, stored
        self._followed, self._made = followed, session.recomputed(stored.node)
        spec = session.spec(stored.node)
        self._amounts = [
            name
            for name in sorted(route.amounts[stored])
            if (family := family_of(spec, name.lower())) in NUMERIC
            or (family is Family.UNKNOWN and not IDENTIFIER.search(name) and not self._is_steady(name))
        ]

    def row(self) -> Row:
        row = self._followed[self._made]
        return self._gone(row) if row.is_gone else self._found(row)

    def _found(self, row: Row) -> Row:
        """By its key, if that is its own; else by all the values that the number needs."""
        needed = {each.lower() for each in self._session.replayer.path.columns(self._stored.node)}
        used = [
            e for e in self._made.columns if e.lower() in needed or e in (row.key or ())
        ] or self._made.columns
        steady = tuple(filter(self._is_steady, used))
        for key in [row.key, steady] if row.key is not None else [steady]:
            made, stored = self._compare(
                row.own_rows, key, self._amounts if row.is_folded or row.left_out else []
            )
            if is_own := made[0] == row.count.rows:
                break
        if not is_own and len(steady) < len(used):
            # Totals and ranks can differ from run to run, so only their agreeing proves anything.
            exact, there = self._compare(row.own_rows, used, [])
            if exact == there:
                key, made, stored, is_own = tuple(used), exact, there, exact[0] == row.count.rows
        has, gives = int(stored[0]), int(made[0])
        if not has:
            return self._lacking(row, key == row.key)
        is_keyed = is_own and key == row.key
        row = replace(row, tie=None) if is_keyed else row
        differs = f"the SQL gives {counted(gives, 'row')} like it, and the stored table has {has}"
        if has < gives and is_keyed and not row.count.repeats and row.due:
            row = replace(row, lost=row.lost or self._event(FateOutcome.NOT_LOADED, differs))
        elif has > gives and is_keyed:
            row = replace(row, repeated=row.repeated or self._event(FateOutcome.REPEATED, differs))
        elif has < gives and is_keyed and row.count.marks == 1:
            self._event(FateOutcome.COUNTED, differs)
        elif has != gives:
            row = self._doubted(row, f"{differs}, and nothing tells them apart")
        elif not is_own and len(key) < len(used):
            row = self._doubted(
                row, "it does not pass the key on, and nothing tells the row from others like it"
            )
        elif not _same(made, stored):
            if _same(self._without_the_row(row, key), stored):
                lacks = self._event(
                    FateOutcome.NOT_LOADED, "the SQL adds it to a total, but the stored total lacks it"
                )
                return replace(row, count=Count(0, 0), lost=lacks, key=None, key_values=None)
            why = "the stored total of its group is not what the SQL gives, with or without it"
            why = why if row.is_folded else "its stored amount is not what the SQL gives"
            row = replace(row, doubt=row.doubt or self._event(FateOutcome.UNKNOWN, why))
        return self._marked(row, row.own_rows, key, is_own, is_as_made=has == gives)

    def _lacking(self, row: Row, is_by_key: bool) -> Row:
        lacks = self._event(FateOutcome.NOT_LOADED, "the SQL gives it, but the stored table lacks it")
        if not is_by_key:
            made, stored = self._compare_all()
            if stored[0] >= made[0]:
                row = self._doubted(row, "it has no key here, and may be stored with other values")
        return replace(row, count=Count(0, 0), lost=lacks)

    def _gone(self, row: Row) -> Row:
        """The table may hold it still, from a time when the SQL gave it."""
        if row.key and row.key_values:
            (gives,), (has,) = self._compare(row.key_values, row.key, [])
            if has and not gives:
                self._event(
                    FateOutcome.COUNTED, "the SQL does not give it now, but the stored table holds it"
                )
                values = self._session.over(row.key_values, "*", output(self._session.new_marks(True), MARK))
                kept = replace(row, lost=None, tie=None, repeated=None, added_twice=None, due=0, left_out={})
                return self._marked(kept, self._session.add("kept", values.distinct()), row.key, True, False)
            holds_more = has > gives
            row = replace(row, tie=None) if not has else row
        else:
            made, stored = self._compare_all()
            holds_more = any(
                abs(b) > abs(a) and not _same([a], [b]) for a, b in zip(made, stored, strict=True)
            )
        if holds_more and not row.doubt_if_lost:
            why = "the SQL does not give it, but the stored table holds more than the SQL gives"
            row = replace(row, doubt_if_lost=self._event(FateOutcome.UNKNOWN, why))
        return row

    def _marked(self, row: Row, own: exp.Table, key: Sequence[str], is_own: bool, is_as_made: bool) -> Row:
        """Rows with equal keys are paired off in any order, since nothing later tells them apart."""
        session, stored = self._session, self._stored
        place = output(exp.Window(this=exp.RowNumber(), partition_by=[named(e, "t") for e in key]), _PLACE)
        is_alike = _is_among(own, key)
        alike = session.add("alike", reading(stored).select(place).where(is_alike))
        numbered = session.add("own", session.over(own, *(named(e, "t") for e in (*key, MARK)), place))
        mark: exp.Expr = named(MARK, "o")
        if is_own:
            any_mark = (
                exp.select(exp.Min(this=named(MARK, "o"))).from_(aliased(own, "o")).where(_matches(key))
            )
            mark = mark if is_as_made else exp.func("coalesce", mark, any_mark.subquery())
        paired = reading(stored, alike).select(output(mark, MARK))
        on = exp.and_(_matches(key), named(_PLACE, "t").eq(named(_PLACE, "o")))
        table = session.add("paired", paired.join(exp.Join(this=aliased(numbered, "o"), side="LEFT", on=on)))
        marked = reading(stored, table).select(named(MARK, "t"))
        others = reading(stored).select(no_mark()).where(exp.not_(is_alike))
        every_row = session.add("marked", union_all([marked.copy(), others]))
        own_rows = session.add("own", marked.where(is_marked(named(MARK, "t"))))
        count = row.count
        if not is_as_made:
            count = Count.of(
                session.figures([session.over(own_rows, *counts())], stored.node, "find the row in")[0]
            )
        if count.repeats and not row.repeated:
            row = replace(
                row, repeated=self._event(FateOutcome.REPEATED, f"the stored table has it {count.rows} times")
            )
        kept = tuple(key) if is_own and key == row.key else None
        values = session.over(own_rows, *(named(each, "t") for each in kept)) if kept else None
        return replace(
            row,
            every_row=every_row,
            own_rows=own_rows,
            count=count,
            key=kept,
            key_values=session.add("key", values) if values else None,
            repeated=row.repeated if count.repeats else None,
            is_folded=False,
        )

    def _compare(self, own: exp.Table, key: Sequence[str], amounts: Sequence[str]) -> list[list[float]]:
        selects = [self._totals(each.table, own, key, amounts) for each in (self._made, self._stored)]
        return self._session.figures(selects, self._stored.node, "look for the row in the stored")

    def _compare_all(self) -> list[list[float]]:
        selects = [self._totals(each.table, None, (), self._amounts) for each in (self._made, self._stored)]
        in_period = self._session.in_period(self._stored)
        selects = [each.where(in_period and in_period.copy()) for each in selects]
        return self._session.figures(selects, self._stored.node, "compare the totals of")

    def _totals(
        self, table: exp.Table, own: exp.Table | None, key: Sequence[str], amounts: Sequence[str]
    ) -> exp.Select:
        sums = (exp.Sum(this=named(each, "t")) for each in amounts)
        return self._session.over(table, "count(*)", *sums).where(_is_among(own, key) if own else None)

    def _without_the_row(self, row: Row, key: Sequence[str]) -> list[float]:
        """The same totals, with the model's stored inputs lacking the row."""
        session, copies = self._session, dict[str, exp.Table]()
        for name in session.composition.reached_from(session.over(self._made.table, "1")):
            query, plain = session.composition.steps[name].query.copy(), session.explicit.steps.get(name)
            if plain and plain.is_stored and (there := self._followed.get(plain)) and not there.is_gone:
                query = reading(plain, there.every_row).where(named(MARK, "t").is_(exp.null()))
            else:
                for table in [each for each in Step(query).reads() if each.name in copies]:
                    repoint(table, copies[table.name])
            if plain:
                copies[name] = session.add("without", query)
        totals = self._totals(copies[self._made.table.name], row.own_rows, key, self._amounts)
        return session.figures([totals], self._stored.node, "leave the row out of")[0]

    def _is_steady(self, name: str) -> bool:
        """Whether the model makes the column from the row alone, and the same on each run."""
        model = self._session.replayer.versions.model(self._stored.node)
        if any(reads_the_clock(each) for each in _outputs_named(model[0], name)):
            return False
        pending, seen = [(self._made, name)], set()
        while pending:
            step, name = each = pending.pop()
            if each in seen or name not in step.columns:
                continue
            seen.add(each)
            for select in step.selects:
                value = select.expressions[step.columns.index(name)]
                if totals_in(value) or value.find(exp.Window, exp.Query) or is_random(value):
                    return False
                read = {e.alias_or_name: self._session.explicit.read_by(e) for e in items(select)}
                pending += [
                    (source, c.name) for c in value.find_all(exp.Column) if (source := read.get(c.table))
                ]
        return True

    def _doubted(self, row: Row, why: str) -> Row:
        doubt = self._event(FateOutcome.UNKNOWN, why)
        return replace(row, doubt=row.doubt or doubt, doubt_if_lost=row.doubt_if_lost or doubt)

    def _event(self, outcome: FateOutcome, message: str) -> FateEvent:
        self._trail.append(self._session.event(self._stored.node, outcome, message))
        return self._trail[-1]


def _outputs_named(query: object, name: str) -> list[exp.Expr]:
    """In the SQL as it is written, where the clock has not yet been set."""
    found = query.find_all(exp.Alias) if isinstance(query, exp.Expr) else ()
    return [each for each in found if each.alias.lower() == name.lower()]


def _matches(key: Sequence[str]) -> exp.Expr:
    same = [exp.NullSafeEQ(this=named(each, "t"), expression=named(each, "o")) for each in key]
    return exp.and_(*same) if same else exp.true()


def _is_among(own: exp.Table, key: Sequence[str]) -> exp.Expr:
    return exp.Exists(this=exp.select("1").from_(aliased(own, "o")).where(_matches(key)))


def _same(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(
        math.isclose(a, b, rel_tol=SAME_WITHIN / 1000, abs_tol=1e-9) for a, b in zip(one, other, strict=True)
    )
