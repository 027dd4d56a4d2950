"""Reads an expression once: its inputs, its parts, and its logic in canonical form."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from graph.sql.bind.calls import is_aggregate
from graph.sql.meaning import trees
from graph.sql.meaning.values import Computed, Value, shortened

if TYPE_CHECKING:
    from graph.sql.meaning.selects import Select

_NOT_LOGIC = frozenset({"alias", "big_int", "quoted", "nested", "joins", "pivots", "is_null", "is_nvl"})
_SYMMETRIC = frozenset({exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ})
_VOLATILE = (
    exp.Rand, exp.Randn, exp.Uuid, exp.NextValueFor, exp.Seq1, exp.Seq2, exp.Seq4, exp.Seq8,
    exp.Any, exp.All, exp.Columns, exp.Star,
)  # fmt: skip
_MULTIPLYING = (exp.Explode, exp.Inline, exp.ExplodingGenerateSeries, exp.Unnest, exp.Stack)
_MULTIPLYING_CALLS = (
    "join",
    "explode",
    "inline",
    "_to_table",
    "unnest",
    "_each",
    "_elements",
    "_keys",
    "matches",
    "_subscripts",
    "jsonb_path_query",
    "_recordset",
)
_VOLATILE_CALLS = (
    "rand", "uuid", "newid", "nextval", "seq", "clock", "walkback", "increasing", "rownumber",
    "running", "neighbor",
)  # fmt: skip


def compute(select: Select, tree: exp.Expr) -> Computed:
    value = Computed(select, tree)
    value.logic = _Reader(value).text(tree)
    for each in value.inputs:
        if type(each) is Computed and each.select is select:  # Another item, by its alias.
            value.aggregates |= each.aggregates
    return value


class _Reader:
    def __init__(self, value: Computed) -> None:
        self.value = value
        self.select = value.select
        self.local: dict[str, str] = {}
        """A lambda's parameters, whose names are no part of the logic."""

    def text(self, node: exp.Expr) -> str:
        kind = type(node)
        return (_READERS.get(kind) or _reader_for(kind))(self, node)

    def _use(self, value: Value) -> str:
        self.value.inputs.append(value)
        return value.logic

    def _column(self, node: exp.Column) -> str:
        if self.local and (parameter := self.local.get(node.parts[0].name.lower())):
            return ".".join([parameter, *(part.name.lower() for part in node.parts[1:])])
        return self._use(self.select.value(node))

    def _inner(self, node: exp.Expr) -> str:
        return self.text(node.args["this"])

    def _literal(self, node: exp.Literal) -> str:
        text = node.args["this"]
        return shortened(repr(text) if node.args["is_string"] else str(text).lower())

    def _verbatim(self, node: exp.Expr) -> str:
        return shortened(repr(node.name))

    def _word(self, node: exp.Expr) -> str:
        word = node.name.lower()
        return self.local.get(word, word)

    def _connector(self, node: exp.Expr) -> str:
        self.value.parts.append(node)
        found = sorted({self.text(term) for term in trees.terms(node, type(node))})
        return shortened(f"{node.key}({','.join(found)})")

    def _comparison(self, node: exp.Expr) -> str:
        self.value.parts.append(node)
        kind = type(node)
        left, right = self.text(node.args["this"]), self.text(node.args["expression"])
        if kind in (exp.LT, exp.LTE) or (kind in _SYMMETRIC and right < left):
            kind, left, right = trees.MIRRORED.get(kind, kind), right, left
        return shortened(f"{kind.__name__}({left},{right})")

    def _plain(self, node: exp.Expr) -> str:
        self.value.parts.append(node)
        found = []
        for key, argument in node.args.items():
            if isinstance(argument, exp.Expr):
                if key != "alias":
                    found.append(f"{key}={self.text(argument)}")
            elif not argument or key in _NOT_LOGIC or key == "negate":
                continue
            elif type(argument) is list:
                texts = [self.text(each) if isinstance(each, exp.Expr) else str(each) for each in argument]
                found.append(f"{key}=[{','.join(sorted(texts) if type(node) is exp.In else texts)}]")
            else:
                found.append(f"{key}={str(argument).lower()}")
        text = shortened(f"{node.key}({','.join(sorted(found))})")
        return shortened(f"not(this={text})") if node.args.get("negate") else text

    def _named_call(self, node: exp.Expr) -> str:
        name = node.name.lower()
        if is_aggregate(node):
            return self._aggregate(node)
        self.value.multiplies |= any(word in name for word in _MULTIPLYING_CALLS)
        self.value.volatile |= any(word in name for word in _VOLATILE_CALLS)
        return self._plain(node)

    def _aggregate(self, node: exp.Expr) -> str:
        is_scalar = isinstance(node, (exp.Min, exp.Max)) and node.expressions  # SQLite's max(a, b).
        self.value.aggregates |= not is_scalar and trees.window_over(node) is None
        if type(node) is exp.Count and (node.this is None or type(node.this) is exp.Star):
            self.value.parts.append(node)
            return "count(*)"
        return self._plain(node)

    def _volatile(self, node: exp.Expr) -> str:
        self.value.volatile = True
        return self._plain(node)

    def _multiplying(self, node: exp.Expr) -> str:
        self.value.multiplies |= type(node.parent) is not exp.In
        return self._plain(node)

    def _window(self, node: exp.Window) -> str:
        self.value.windowed = True
        self.value.parts.append(node)
        clauses = trees.window_clauses(node, self.select.tree)
        partition, order, frame = ([self.text(each) for each in clause] for clause in clauses.values())
        found = [self.text(node.this), *sorted(partition), "order", *order, *frame]
        return shortened(f"window({','.join(found)})")

    def _lambda(self, node: exp.Lambda) -> str:
        if id(node) in self.select.binder.columns:  # A JSON arrow that was parsed as a lambda.
            return shortened(f"arrow({self._use(self.select.named(node))},{self.text(node.this)})")
        outer = self.local
        names = [each.name.lower() for each in node.expressions]
        self.local = outer | {name: f"${len(outer) + index}" for index, name in enumerate(names)}
        text = self.text(node.this)
        self.local = outer
        return shortened(f"lambda({text})")

    def _member(self, node: exp.Expr) -> str:
        """A struct's field, whose name is part of the value."""
        return shortened(f"{node.alias.lower()}:{self.text(node.this)}")

    def _query(self, node: exp.Expr) -> str:
        rowset = self.select.subquery(node)
        if rowset is None:
            self.value.volatile = True
            return shortened(node.sql(comments=False, normalize=True))
        self.value.rowsets.append(rowset)
        self.value.inputs += self.select.read_by[rowset]
        given = () if type(trees.holder(node)) is exp.Exists else rowset.values
        return shortened(
            f"query({self.select.planner.row_logic(rowset)},{','.join(each.logic for each in given)})"
        )


_Read = Callable[[_Reader, Any], str]
_BY_CLASS: tuple[tuple[Any, _Read], ...] = (
    (exp.Column, _Reader._column),
    (exp.Paren, _Reader._inner),
    (exp.Alias, _Reader._member),
    (exp.Literal, _Reader._literal),
    ((exp.JSONPathKey, exp.RawString, exp.ByteString, exp.National, exp.Heredoc), _Reader._verbatim),
    ((exp.Identifier, exp.Var), _Reader._word),
    ((exp.And, exp.Or), _Reader._connector),
    ((*_SYMMETRIC, *trees.MIRRORED), _Reader._comparison),
    (exp.Window, _Reader._window),
    (exp.AggFunc, _Reader._aggregate),
    (exp.Anonymous, _Reader._named_call),
    (_VOLATILE, _Reader._volatile),
    (_MULTIPLYING, _Reader._multiplying),
    (exp.Lambda, _Reader._lambda),
    (exp.Query, _Reader._query),
    (exp.Expr, _Reader._plain),
)
_READERS: dict[type, _Read] = {}


def _reader_for(kind: type) -> _Read:
    _READERS[kind] = next(reader for classes, reader in _BY_CLASS if issubclass(kind, classes))
    return _READERS[kind]
