"""What is known of the followed row at one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from msgspec import structs
from sqlglot import exp

from graph.compose.columns import only_column
from graph.compose.explicit import named
from graph.compose.marks import MARK
from graph.replay.fate.results import FateEvent, FateOutcome

_KEEP_A_KEY = (exp.Column, exp.Identifier, exp.Literal, exp.Cast, exp.DataType, exp.DataTypeParam, exp.Paren,
               exp.DPipe, exp.Concat, exp.Lower, exp.Upper, exp.Trim, exp.MD5, exp.Coalesce, exp.Add,
               exp.Sub)  # fmt: skip


class Count(NamedTuple):
    rows: int
    marks: int

    @classmethod
    def of(cls, figures: Sequence[float]) -> "Count":
        return cls(int(figures[0]), int(figures[1]))

    @property
    def repeats(self) -> bool:
        return self.rows > self.marks


def counts() -> list[exp.Expr]:
    return [exp.Count(this=named(MARK, "t")), exp.Count(this=exp.Distinct(expressions=[named(MARK, "t")]))]


@dataclass(frozen=True)
class LeftOut:
    """Why a column lacks the row's amount."""

    reasons: tuple[Callable[[], FateEvent], ...]
    """Each costs a query, so it is asked only if no other column brings the amount to the number."""
    is_null: bool = False
    is_total: bool = False
    """The column holds other rows' amounts."""
    is_sure: bool = True


def in_all(found: Sequence[LeftOut | None]) -> LeftOut | None:
    """Of several rows or values. It is not sure where only some of them lack the amount."""
    lacking = [each for each in found if each]
    if not lacking:
        return None
    return LeftOut(
        tuple(dict.fromkeys(reason for each in lacking for reason in each.reasons)),
        all(each.is_null for each in lacking),
        all(each.is_total for each in lacking),
        all(each and each.is_sure for each in found),
    )


@dataclass(frozen=True)
class Row:
    every_row: exp.Table
    """The step's rows, with marks."""
    own_rows: exp.Table
    count: Count
    due: int
    """How many marks there are if none is lost. Zero where any will do, as for a row that is looked up."""
    key: tuple[str, ...] | None = None
    """The columns that tell its rows from the others."""
    key_values: exp.Table | None = None
    """What those would hold, whether or not the row got this far."""
    repeated: FateEvent | None = None
    """Where its present copies were made."""
    added_twice: FateEvent | None = None
    """Where copies were made that an aggregate has since added up."""
    lost: FateEvent | None = None
    is_folded: bool = False
    """Since the last stored table, it has become part of a group."""
    doubt: FateEvent | None = None
    """Why it is not known to count, though it seems to."""
    doubt_if_lost: FateEvent | None = None
    """Why it may count all the same, if it is lost."""
    tie: FateEvent | None = None
    """The SQL may take another row in its place. A stored table settles that."""
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    """By column."""
    passed: frozenset[exp.Expr] = frozenset()
    """The conditions that it has met."""

    @property
    def is_gone(self) -> bool:
        return not self.count.rows

    def verdict(self) -> FateEvent | None:
        """None where it counts once."""
        if self.is_gone:
            return self.tie or self.doubt_if_lost or self.lost
        lost = self.lost and (self.doubt_if_lost or self.lost)
        return self.tie or self.doubt or lost or self.added_twice or self.repeated


def gone_everywhere(rows: Sequence[Row], trail: Sequence[FateEvent]) -> Row:
    """Of several ways that all lose the row, the one that it comes nearest to passing."""
    nodes = list(dict.fromkeys(each.node for each in trail))

    def rank(row: Row) -> tuple[int, ...]:
        if not (lost := row.lost):
            return ()
        # To fail on a column that lets it into another way shows that this way was never its own.
        elsewhere = {
            c.name for e in rows for test in e.passed - row.passed for c in test.find_all(exp.Column)
        }
        is_own = elsewhere.isdisjoint(v.name.rpartition(".")[2] for e in lost.failed for v in e.values)
        is_given = lost.outcome is not FateOutcome.DROPPED
        return is_given, is_own, nodes.index(lost.node), -len(lost.failed), len(row.passed)

    doubts = (doubt for each in rows if (doubt := each.tie or each.doubt_if_lost))
    return replace(max(rows, key=rank), doubt_if_lost=next(doubts, None))


def with_others(event: FateEvent, others: Sequence[FateEvent], opening: str = "") -> FateEvent:
    """One event that lists the others' conditions too."""
    message, failed, seen = event.message, list(event.failed), [event]
    for other in others:
        if other not in seen:
            seen.append(other)
            place = f"{other.title} line {other.line}" if other.line else other.title
            is_elsewhere = (other.node, other.line) != (event.node, event.line)
            message += f"; {opening}{f'at {place}, ' * is_elsewhere}{other.message}"
            failed += [each for each in other.failed if other.node == event.node and each not in failed]
    return structs.replace(event, message=message, failed=failed)


def keeps_key(value: exp.Expr) -> exp.Column | None:
    """The column of which the value is a copy, a cast or another spelling."""
    is_date = any(each.to.is_type("date") for each in value.find_all(exp.Cast))
    is_plain = not is_date and all(isinstance(each, _KEEP_A_KEY) for each in value.walk())
    return only_column(value) if is_plain else None
