"""A frame's contents at one moment: a SELECT over earlier ones. Its columns need not be known."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from graph.sql import file_name
from ingest.readers.dataframes.python.builtins import OpenFile
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import HOLE, Unknown, Value, may_be_missing
from ingest.readers.dataframes.sql.expressions import (
    Bound,
    Expr,
    Key,
    Ref,
    aliased,
    checked_name,
    expr_of,
    listed,
    not_understood,
    optional,
    quoted,
    raw,
    ref,
    sql,
    unknown,
)

OWN_NAMES = "\\0"
"""As the name of an expression over `each_column`: every result keeps its column's name."""
_NO_NAME = re.compile(r"^\w+://|\b\w+=|\bv(?=[\d*])|(\.\w+){1,2}$")
"""A scheme, a partition's key, a version or a suffix."""
_PARTITIONS = re.compile(r"(?<=[^/])(?:/\w+=[^/]*)+(?:/\*?(?:\.\w+)?)?\Z|(?<=\w)/\Z")
"""Hive's partitions are parts of one dataset, which other jobs read whole."""
_CARRIED = "_earlier_"
"""Begins the name of a column that brings a value past the steps that change what it was made from."""


@dataclass(frozen=True, eq=False)
class Step:
    """How a relation comes from another with the same rows, or some of them."""

    parent: Relation
    again: Callable[[Relation], Relation]
    """Does the same to another relation, which has the columns that were carried for it."""
    defines: Mapping[str, Expr] = field(default_factory=dict)
    keeps: Callable[[str], bool] = lambda _: True
    """Whether a column of the parent comes through, unless it is defined anew."""
    condition: Expr | None = None
    """Set where rows are lost."""
    line: int = field(default_factory=lambda: active().line)
    spelled_out: Callable[[set[str]], Relation] | None = None
    """For a change to every column: the same, naming some. The engine then needs no schema to trace those."""


class Carry(NamedTuple):
    """A value that is computed in an earlier relation, and passed on as a column."""

    origin: Relation
    name: str
    expr: Expr


@dataclass(frozen=True, eq=False, repr=False)
class Relation(Value):
    body: Expr
    """A SELECT."""
    columns: tuple[str, ...] = ()
    """Those known to be there."""
    open: bool = True
    """It may have others."""
    order: tuple[Expr, ...] = ()
    step: Step | None = None
    carries: tuple[Carry, ...] = ()
    """What its own SELECT needs of earlier relations."""
    line: int = field(default_factory=lambda: active().line)
    """Where its rows were read, joined or grouped. The SQL that only passes columns on has this line."""

    def contents(self) -> Any:
        return ()

    def merged(self, condition: Any, other: Any) -> Any:
        if not isinstance(other, Relation):
            return NotImplemented
        if self.is_nothing or other.is_nothing:
            return other if self.is_nothing else self
        test = expr_of(condition)
        shared = set(other._assignments()) if Unknown("if", condition).sources else set()
        if base := next(
            (each for each in self._assignments() if each in shared), None
        ):  # The data decide some values, and no rows.
            steps = [
                x.step for arm in (self, other) for x in takewhile(lambda x: x is not base, arm.ancestry())
            ]
            arms = {
                name: [
                    arm.bound(ref(name)) if name in arm.columns else base.if_present(name)
                    for arm in (self, other)
                ]
                for step in reversed(steps)
                if step
                for name in step.defines
            }
            form = "CASE WHEN {0} THEN {1} ELSE {2} END"
            return base.assign({name: sql(form, test, *pair) for name, pair in arms.items()})
        return stacked([self.filter(test), other.filter(sql("({0} IS NOT TRUE)", test))])

    def _assignments(self) -> Iterator[Relation]:
        """It, and those that it comes from by nothing but setting columns."""
        for each in self.ancestry():
            yield each
            if not (each.step and each.step.defines and each.step.keeps is Step.keeps):
                return

    @property
    def is_nothing(self) -> bool:
        """As a frame that is made with no arguments."""
        return not (self.columns or self.open)

    def may_have(self, name: str) -> bool:
        return self.open or name.lower() in map(str.lower, self.columns)

    def column(self, name: Any) -> Expr:
        return self.if_present(name) if may_be_missing(name) else ref(name)

    def note_read(self, name: str) -> None:
        """The code raises without this column, even if nothing comes of it."""
        if self.open and name not in self.columns and not may_be_missing(name):
            active().asked.setdefault(self, {}).setdefault(name, active().line)

    def if_present(self, name: str) -> Expr:
        """A column, or null if there is none of that name."""
        if name in self.columns or not self.open:
            return ref(name) if self.may_have(name) else raw("NULL")
        return optional(name)

    def ancestry(self) -> Iterator[Relation]:
        relation: Relation | None = self
        while relation:
            active().spend()
            yield relation
            relation = relation.step.parent if relation.step else None

    def is_related(self, other: Relation) -> bool:
        """Whether the rows of both can be matched with no join."""
        return [*self.ancestry()][-1] is [*other.ancestry()][-1]

    def bound(self, expr: Expr) -> Expr:
        return Expr((Bound(self, expr.ordered(self.order)),))

    def scalar(self, expr: Expr) -> Expr:
        """A subquery. It gives one value if `expr` is an aggregate."""
        source = self.group({}, {"value": expr}) if expr.has("agg") else self.select({"value": expr})
        return sql("(SELECT {0} FROM {1} AS s)", ref("value", side="s"), source)

    def select(self, items: Mapping[str, Expr]) -> Relation:
        if not items:
            raise NotUnderstood
        source, exprs = self.resolved(items.values())
        kept = {name: ref(name) for name in self.columns if name.startswith(_CARRIED)}
        named = dict(zip(map(checked_name, items), exprs, strict=True)) | kept
        made = self._from(source, listed(aliased(expr, name) for name, expr in named.items()))
        defines = {name: expr for name, expr in items.items() if named[str(name)].name != name}
        step = Step(self, lambda other: other.select(named), defines, named.__contains__)
        return replace(made, columns=tuple(named), open=False, step=step)

    def assign(self, items: Mapping[str, Expr]) -> Relation:
        if not items:
            return self
        source, exprs = self.resolved(items.values())
        named = dict(zip(map(checked_name, items), exprs, strict=True))
        old = [
            aliased(expr, name) for name, expr in named.items() if self.may_have(name) and expr.name != name
        ]
        new = [aliased(expr, name) for name, expr in named.items() if not self.may_have(name)]
        star = sql("{0} REPLACE ({1})", self._star(source), listed(old)) if old else self._star(source)
        step = Step(self, lambda other: other.assign(named), items)
        made = self._from(source, listed([star, *new]))
        return replace(made, columns=tuple(dict.fromkeys([*self.columns, *named])), step=step)

    def needing(self, names: Iterable[str]) -> Relation:
        """The same, where the library raises unless it has these columns."""
        return self.assign({"_needed": sql("[{0}]", listed(map(ref, names)))}).drop(["_needed"])

    def drop(self, names: Iterable[str]) -> Relation:
        gone = [name for name in map(checked_name, names) if self.may_have(name)]
        if not gone:
            return self
        step = Step(self, lambda other: other.drop(gone), keeps=lambda name: name not in gone)
        columns = tuple(name for name in self.columns if name.lower() not in map(str.lower, gone))
        return replace(self._from(self, self._star(self, gone)), columns=columns, step=step)

    def rename(self, names: Mapping[str, str]) -> Relation:
        pairs = {checked_name(old): checked_name(new) for old, new in names.items()}
        pairs = {old: new for old, new in pairs.items() if old != new and self.may_have(old)}
        if not pairs:
            return self
        renames = listed(aliased(ref(old, side=""), new) for old, new in pairs.items())
        made = self._from(self, sql("{0} RENAME ({1})", self._star(self), renames))
        defines = {new: ref(old) for old, new in pairs.items()}
        step = Step(self, lambda other: other.rename(pairs), defines, lambda name: name not in pairs)
        lowered = {old.lower(): new for old, new in pairs.items()}
        return replace(
            made, columns=tuple(lowered.get(name.lower(), name) for name in self.columns), step=step
        )

    def each_column(self, but: Sequence[str] = ()) -> Expr:
        return sql("COLUMNS({0})", self._star(self, but))

    def map_all(self, change: Callable[[Expr], Expr], but: Sequence[str] = ()) -> Relation:
        """The same change to every column."""
        if not self.open:
            return self.assign({name: change(ref(name)) for name in self.columns if name not in but})
        spared = [*but, *(name for name in self.columns if name.startswith(_CARRIED))]
        source, (expr,) = self.resolved([change(self.each_column(spared))])
        made = self._from(source, listed([*map(ref, spared), aliased(expr, OWN_NAMES)]))
        step = Step(
            self,
            lambda other: other.map_all(change, but),
            keeps=spared.__contains__,
            spelled_out=lambda names: self._map_by_name(change, but, sorted(names - set(spared))),
        )
        return replace(made, step=step)

    def _map_by_name(self, change: Callable[[Expr], Expr], but: Sequence[str], names: list[str]) -> Relation:
        copies = {name: f"{_CARRIED}{name}" for name in names}
        # What is not understood may also have made the column.
        old = self.if_present if change(raw("NULL")).is_marked else ref
        before = self.assign({copy: change(old(name)) for name, copy in copies.items()})
        after = before.map_all(change, but).assign({name: ref(copy) for name, copy in copies.items()})
        return after.drop(copies.values())

    def filter(self, condition: Expr) -> Relation:
        source, (test,) = self.resolved([condition])
        clause = sql(" QUALIFY {0}" if test.is_windowed else " WHERE {0}", test)
        step = Step(self, lambda other: other.filter(test), condition=condition)
        return replace(self._from(source, self._star(source), clause), step=step)

    def sort(self, keys: Sequence[Key]) -> Relation:
        """Tables have no order, so it only shows in what later picks or windows rows."""
        for name in sorted({name for key in keys for name in key.expr.reads}):
            self.note_read(name)
        order = tuple(Key(self.bound(key.expr), key.descending).sql for key in keys)
        return replace(self._from(self, self._star(self)), order=order, step=Step(self, lambda other: other))

    def limit(self, count: Any) -> Relation:
        source, order = self.resolved(self.order)
        clause = sql(" ORDER BY {0} LIMIT {1}" if order else " LIMIT {1}", listed(order), count)
        kept = sql("(ROW_NUMBER(){over} <= {0})", count)
        step = Step(self, lambda other: replace(other, order=tuple(order)).limit(count), condition=kept)
        return replace(self._from(source, self._star(source), clause), step=step)

    def first_of_each(self, keys: Sequence[Expr], count: Any = 1, from_end: bool = False) -> Relation:
        place = (
            "COUNT(*){whole} + 1 - ROW_NUMBER(){over}"
            if from_end and not self.order
            else "ROW_NUMBER(){over}"
        )
        order = [_reversed(key) for key in self.order] if from_end else self.order
        return self.filter(
            sql(f"{place} {'=' if count == 1 else '<='} {{0}}", count).ordered(order).over(keys)
        )

    def distinct(self, names: Sequence[str] | None = None, from_end: bool = False) -> Relation:
        if names is not None:
            return self.first_of_each([ref(name) for name in names], from_end=from_end)
        body = sql("SELECT DISTINCT * FROM {0} AS t", self)
        return Relation(body, self.columns, self.open, self.order_by_name())

    def group(self, keys: Mapping[str, Expr], aggregates: Mapping[str, Expr], tail: str = "") -> Relation:
        """`tail` is a template for the GROUP BY list, as in `ROLLUP ({0})`."""
        source, exprs = self.resolved([*keys.values(), *aggregates.values()], grouping=True)
        names = [checked_name(name) for name in (*keys, *aggregates)]
        items = listed(aliased(expr, name) for name, expr in zip(names, exprs, strict=True))
        clause = sql(f" GROUP BY {tail or '{0}'}" if keys else "", listed(exprs[: len(keys)]))
        body = sql("SELECT {0} FROM {1} AS t{2}", items, source, clause)
        return Relation(body, tuple(name for name in names if name != OWN_NAMES), open=OWN_NAMES in names)

    def with_unknown_columns(self, cause: Unknown) -> Relation:
        """Its columns stay as they are, though some may be gone and others new."""
        source, (more,) = self.resolved([marked(cause)])
        made = self._from(source, listed([self._star(source), more]))
        step = Step(self, lambda other: other.with_unknown_columns(cause))
        return replace(made, open=True, step=step)

    def order_by_name(self) -> tuple[Expr, ...]:
        """Its order, for a relation that has its columns but not its rows."""
        source, order = self.resolved(self.order)
        return tuple(order) if source is self else ()

    def resolved(self, exprs: Iterable[Expr], grouping: bool = False) -> tuple[Relation, list[Expr]]:
        """The expressions in terms of this relation's columns, and it with any that had to be carried."""
        carrier = _Carrier(self)
        ordered = (each.ordered(self.order) for each in exprs)
        done = [carrier.resolve(each if grouping else each.over()) for each in ordered]
        return carrier.source(), done

    def _star(self, source: Relation, without: Sequence[str] = ()) -> Expr:
        gone = [*without, *(name for name in source.columns if name not in self.columns)]
        star = raw("*", self.line)
        return sql("{0} EXCLUDE ({1})", star, listed(ref(name, side="") for name in gone)) if gone else star

    def _from(self, source: Relation, items: Expr, clause: Expr | None = None) -> Relation:
        start, middle, end = (raw(text, self.line).parts for text in ("SELECT ", " FROM ", " AS t"))
        return replace(
            self,
            body=Expr((*start, *items.parts, *middle, source, *end, *(clause.parts if clause else ()))),
            carries=() if source is self else source.carries,
        )


class _Carrier:
    """Brings values that were taken from a frame at other moments to its present rows."""

    def __init__(self, target: Relation, carries: list[Carry] | None = None) -> None:
        self.chain = list(target.ancestry())
        self.carries = [] if carries is None else carries

    def resolve(self, expr: Expr) -> Expr:
        return expr.mapped(lambda part: self._bring(part) if isinstance(part, Bound) else part)

    def _bring(self, bound: Bound) -> Expr:
        relation, expr = bound.relation, bound.expr
        while relation not in self.chain:
            if relation.step is None:
                why = "columns of different frames are matched by index or position"
                return unknown(why, bound.relation.scalar(bound.expr))
            relation, expr = relation.step.parent, self._before(relation, expr)
        steps = [each.step for each in self.chain[: self.chain.index(relation)] if each.step]
        is_changed = any(
            name in step.defines or not step.keeps(name) for step in steps for name in expr.reads
        )
        if not is_changed and not (expr.is_windowed and any(step.condition for step in steps)):
            return self.resolve(expr)
        value = _Carrier(relation, self.carries).resolve(expr)
        active().carried += 1
        self.carries.append(Carry(relation, f"{_CARRIED}{active().carried}", value))
        return ref(self.carries[-1].name)

    def _before(self, relation: Relation, expr: Expr) -> Expr:
        """The same value on the parent's rows: null in those that the step loses."""
        step = relation.step
        assert step
        if step.condition:
            test = step.parent.bound(step.condition.over())
            if any(each.step and each.step.condition is step.condition for each in self.chain):
                return expr.over([test])
            return sql("CASE WHEN {0} THEN {1} ELSE NULL END", test, expr.over([test]))

        def earlier(part: Any) -> Any:
            if not isinstance(part, Ref) or part.side != "t":
                return part
            if part.name in step.defines:
                return step.parent.bound(step.defines[part.name].over())
            return (
                part
                if step.keeps(part.name)
                else unknown("a column is taken from a changed copy", Expr((part,)))
            )

        return expr.mapped(earlier)

    def source(self) -> Relation:
        """The relation made again from the earliest step concerned, with every carried column."""
        if not self.carries:
            return self.chain[0]
        waiting: defaultdict[Relation, dict[str, Expr]] = defaultdict(dict)
        for carry in self.carries:
            waiting[carry.origin][carry.name] = carry.expr
        redone: list[Relation] = []
        origins = set(waiting)
        for relation in self.chain:
            origins.discard(relation)
            if not origins:
                break
            redone.append(relation)
            for carry in relation.carries:
                waiting[carry.origin][carry.name] = carry.expr
                origins.add(carry.origin)
        source = replace(relation.assign(waiting[relation]), order=())
        for relation in reversed(redone):
            assert relation.step
            source = replace(relation.step.again(source), order=()).assign(waiting[relation])
        return replace(source, carries=tuple(self.carries))


def _reversed(key: Expr) -> Expr:
    return Expr(key.parts[:-1]) if getattr(key.parts[-1], "sql", "") == " DESC" else sql("{0} DESC", key)


def detached(expr: Expr) -> Expr:
    """For use where there are no rows: each frame's column in it becomes a subquery."""
    return expr.mapped(lambda part: part.relation.scalar(part.expr) if isinstance(part, Bound) else part)


def marked(cause: Unknown, *inputs: Any) -> Expr:
    return unknown(not_understood(cause.label), cause.digest, *inputs, *cause.sources)


def was_read(relation: Relation) -> Relation:
    active().reads.append(relation)
    return relation


def table(name: Any) -> Relation:
    name = active().qualified(name)
    if not isinstance(name, str) or HOLE.search(name) or not name.strip("."):
        return opaque(
            "a table's name is only known when the Python runs", digest=Unknown("table", name).digest
        )
    parts = (quoted(part.strip('`"[]')) for part in name.split("."))
    return was_read(Relation(sql("SELECT * FROM {0}", raw(".".join(parts)))))


def location(path: Any) -> str | None:
    """A path with `*` for its unknown parts, unless what is left would fit any job's files."""
    path = path.path if isinstance(path, OpenFile) else path
    known = HOLE.sub("*", str(path)) if isinstance(path, str | PurePosixPath) else ""
    known = _PARTITIONS.sub("", re.sub(r"(?<![:/])//+", "/", known))
    is_named = "*" not in known or re.search(r"[^\W\d_]", _NO_NAME.sub("", known))
    return known.removeprefix("./") if known and is_named else None


def file(path: Any) -> Relation:
    if isinstance(path, list | tuple):
        return union([file(each) for each in path])
    known = location(path)
    if known is None:
        return opaque("a file's path is only known when the Python runs", digest=Unknown("file", path).digest)
    return was_read(Relation(sql("SELECT * FROM read_parquet({0})", file_name(known).removeprefix("file:"))))


def opaque(why: str, *inputs: Relation, digest: str = "") -> Relation:
    """Rows and columns that are made from the inputs in a way that is not known."""
    if not inputs:
        return Relation(sql("SELECT * FROM {0}", unknown(why, digest)))
    source = union(list(inputs))
    gap = unknown(why, digest, raw("*"), *map(ref, source.columns))
    return Relation(sql("SELECT {0} FROM {1} AS t WHERE {0}", gap, source))


def stacked(relations: Sequence[Relation]) -> Relation:
    """A union in which a column that the code sets in one part need not be in the others."""
    made = dict.fromkeys(name for each in relations if each.open for name in each.columns)
    lacking = ([name for name in made if each.open and name not in each.columns] for each in relations)
    return union(
        [each.assign({x: optional(x) for x in names}) for each, names in zip(relations, lacking, strict=True)]
    )


def union(relations: Sequence[Relation], by_name: bool = True, operator: str = "UNION ALL") -> Relation:
    if len(relations) == 1:
        return relations[0]
    between = f" {operator} BY NAME " if by_name and operator.startswith("UNION") else f" {operator} "
    body = listed((sql("SELECT * FROM {0}", each) for each in relations), between)
    named = relations if by_name else relations[:1]
    columns = dict.fromkeys(name for each in named for name in each.columns)
    return Relation(body, tuple(columns), relations[0].open or any(each.open for each in named))
