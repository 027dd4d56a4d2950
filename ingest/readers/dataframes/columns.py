"""A column expression of any library, and the tables of templates that give it its methods."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar

from ingest.readers.dataframes.python.run import FAULTS, NotUnderstood, active
from ingest.readers.dataframes.python.values import (
    FUNCTIONS,
    SCALARS,
    Choice,
    Keywords,
    Unknown,
    Value,
)
from ingest.readers.dataframes.sql.expressions import Expr, Key, checked_name, expr_of, listed, raw, ref, sql
from ingest.readers.dataframes.sql.relations import marked

__all__ = ["Column", "Functions", "column_of", "expr_of", "flattened", "named", "templates"]

OPERATORS = {
    "Add": "({0} + {1})", "Sub": "({0} - {1})", "Mult": "({0} * {1})", "Div": "({0} / {1})",
    "FloorDiv": "FLOOR({0} / {1})", "Mod": "({0} % {1})", "Pow": "POWER({0}, {1})", "USub": "(-{0})",
    "UAdd": "{0}", "Eq": "({0} = {1})", "NotEq": "({0} <> {1})", "Lt": "({0} < {1})", "LtE": "({0} <= {1})",
    "Gt": "({0} > {1})", "GtE": "({0} >= {1})", "BitAnd": "({0} AND {1})", "BitOr": "({0} OR {1})",
    "BitXor": "({0} <> {1})", "Invert": "(NOT {0})", "Not": "({0} IS NOT TRUE)",
}  # fmt: skip
_SIGNATURE = re.compile(r"([\w.| ]+)(?:\((.*)\))?")
_MEANINGLESS = frozenset({"return_dtype", "copy", "maintain_order", "numeric_only", "engine", "eager"})
"""Arguments that change no value."""


class Column(Value):
    holds_data = True
    operators: ClassVar[Mapping[str, str]] = OPERATORS

    def __init__(self, expr: Expr, name: str | None = None, descending: bool = False) -> None:
        self.expr, self.name, self.descending = expr, name or expr.name, descending
        self.is_text = False

    def like(self, expr: Expr, **changes: Any) -> Any:
        """Another of the same kind and name."""
        made = copy(self)
        vars(made).update(expr=expr, is_text=False, **changes)
        return made

    @property
    def key(self) -> Key:
        return Key(self.expr, self.descending)

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        is_text = op == "Add" and any(
            isinstance(x, str) or getattr(x, "is_text", False) for x in (self, other)
        )
        template = "({0} || {1})" if is_text else self.operators[op]
        made = self.like(sql(template, *((other, self) if reflected else (self, other))))
        made.is_text = is_text
        return made

    def merged(self, condition: Any, other: Any) -> Any:
        if type(other) is not type(self) or other.name != self.name:
            return NotImplemented
        return self.like(expr_of(Choice(condition, self, other)))

    def choose(self, then: Any, otherwise: Any) -> Any:
        if not all(isinstance(each, (*SCALARS, Column)) for each in (then, otherwise)):
            return NotImplemented
        is_name = self.is_scalar and any(isinstance(each, str) for each in (then, otherwise))
        return NotImplemented if is_name else self.like(expr_of(Choice(self, then, otherwise)))

    @property
    def is_scalar(self) -> bool:
        """It is one value for all rows."""
        return False

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        return self.like(marked(Unknown(name, args, kwargs), self))


class Namespace(Value):
    """Such as `.str` and `.dt`, whose methods are the column's own with that prefix."""

    def __init__(self, column: Column, prefix: str) -> None:
        self.column, self.prefix = column, prefix

    def attribute(self, name: str) -> Any:
        return self.column.attribute(f"{self.prefix}.{name}")

    def item(self, key: Any) -> Any:
        return self.column.invoke(f"{self.prefix}.get", key)


def flattened(values: Iterable[Any]) -> list[Any]:
    active().spend()
    return [
        leaf for each in values for leaf in (flattened(each) if isinstance(each, list | tuple) else [each])
    ]


def column_of(value: Any, kind: type[Column] = Column) -> Any:
    """A string is a column's name."""
    if isinstance(value, Column):
        return value
    return kind(ref(value)) if isinstance(value, str) else kind(expr_of(value))


def named(values: Iterable[Any], keywords: Keywords | None = None) -> dict[str, Expr]:
    columns = [column_of(each) for each in flattened(values)]
    items = {checked_name(each.name): each.expr for each in columns}
    return items | {checked_name(name): column_of(each).expr for name, each in (keywords or {}).items()}


@dataclass(frozen=True, init=False)
class Functions:
    """Modules whose functions take a column, or its name, first."""

    kind: type[Column]
    modules: tuple[str, ...]

    def __init__(self, kind: type[Column], *modules: str) -> None:
        vars(self).update(kind=kind, modules=modules)


def templates(target: type[Column] | Functions, table: Mapping[str, str], kind: str = "scalar") -> None:
    """Registers `"round|rounded(digits=0)": "ROUND({0}, {digits})"`, where `{0}` is the column.

    A parameter is `name`, `name=default` or `*name`; with `:col`, a string given for it names a column.
    Where the template is empty or the arguments do not fit it, the call keeps its Python name in the SQL.
    """
    for signature, template in table.items():
        names, parameters = _SIGNATURE.fullmatch(signature).groups()  # type: ignore[union-attr]
        for name in re.split(r"[| ]", names):
            form = _Form(name, parameters or "", template, kind)
            if isinstance(target, Functions):
                FUNCTIONS.update(
                    {f"{module}.{name}": partial(form.function, target.kind) for module in target.modules}
                )
            else:
                target.methods[name] = form.method


@cache
def _parameters(text: str) -> tuple[list[str], dict[str, Any], set[str]]:
    """Their names, their defaults, and those that take a column's name."""
    parts = [each.partition("=") for each in text.split(", ") if each]
    names = [name.removesuffix(":col") for name, _, _ in parts]
    defaults = {name: ast.literal_eval(part[2]) for name, part in zip(names, parts, strict=True) if part[1]}
    return (
        names,
        defaults,
        {name.strip("*") for name, part in zip(names, parts, strict=True) if name != part[0]},
    )


@dataclass(frozen=True)
class _Form:
    name: str
    parameters: str
    template: str
    kind: str

    def function(self, kind: type[Column], /, *args: Any, **kwargs: Any) -> Any:
        if self.template and "{0}" not in self.template:
            first = next((each for each in flattened(args) if isinstance(each, str | Column)), None)
            name = first if isinstance(first, str) else getattr(first, "name", None)
            return self.method(kind(raw("NULL"), name or self.name), *args, **kwargs)
        if not args:
            args = (kwargs.pop(next(iter(kwargs), "")),)
        return self.method(column_of(args[0], kind), *args[1:], **kwargs)

    def method(self, own: Column, /, *args: Any, **kwargs: Any) -> Any:
        kwargs = {name: value for name, value in kwargs.items() if name not in _MEANINGLESS}
        folds = self.kind == "aggregate" or "{agg}" in self.template
        # An aggregate within another is a window.
        operand = own.expr.over() if folds else own.expr
        slot = {"scalar": "", "aggregate": "{agg}", "window": "{over}"}[self.kind]
        own_slot = re.search(r"\{(agg|over|whole)", self.template)
        try:
            return own.like(
                sql(self.template + ("" if own_slot else slot), operand, **self._bound(args, kwargs))
            )
        except FAULTS:
            slot = f"{{{own_slot[1]}}}" if own_slot else slot
        keywords = (listed([name, value]) for name, value in sorted(kwargs.items()))
        values = sql("LIST({0})" + slot, operand) if slot else operand
        names, _, columns = _parameters(self.parameters)
        names = names + (names[-1:] if names and names[-1][0] == "*" else [""]) * len(args)
        args = tuple(
            column_of(each) if name.strip("*") in columns else each
            for name, each in zip(names, args, strict=False)
        )
        return own.like(sql(f"py_{self.name.replace('.', '_')}({{0}})", listed([values, *args, *keywords])))

    def _bound(self, args: Sequence[Any], kwargs: Keywords) -> Keywords:
        names, defaults, columns = _parameters(self.parameters)
        fixed = [name for name in names if name[0] != "*"]
        rest = next((name[1:] for name in names if name[0] == "*"), None)
        if not self.template or (len(args) > len(fixed) and not rest) or kwargs.keys() - set(fixed):
            raise NotUnderstood
        given = defaults | dict(zip(fixed, args, strict=False)) | kwargs
        for name in fixed:
            if f"{{{name}}}" not in self.template and given[name] != defaults[name]:
                raise NotUnderstood
            given[name] = column_of(given[name]) if name in columns else given[name]
        if rest:
            values = flattened(args[len(fixed) :])
            given[rest] = listed(map(column_of, values) if rest in columns else values or [None])
        return given
