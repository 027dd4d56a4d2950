"""One row's value, as a function that is applied to each row sees it."""

from typing import Any

from ingest.readers.dataframes.columns import OPERATORS, Column, templates
from ingest.readers.dataframes.functions import DATE_PARTS, recoded
from ingest.readers.dataframes.python.operations import call, elements
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import Method, Unknown, Value
from ingest.readers.dataframes.sql.expressions import Expr, expr_of, listed, optional, ref, sql, unknown


class Cell(Column):
    operators = OPERATORS | {"NotEq": "({0} IS DISTINCT FROM {1})"}

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        if op == "Is" and other is None:
            return self.like(sql("({0} IS NULL)", self))
        if op != "In":
            return super().operate(op, other, reflected)
        if reflected or isinstance(other, str | Column):
            return self.like(sql("CONTAINS({0}, {1})", *((self, other) if reflected else (other, self))))
        return self.like(sql("({0} IN ({1}))", self, listed(elements(other) or [other])))

    def item(self, key: Any) -> Any:
        return self.like(sql("py_item({0}, {1})", self, key))


class Row(Value):
    def item(self, key: Any) -> Cell:
        if not isinstance(key, str):
            raise NotUnderstood
        return Cell(ref(key))

    def attribute(self, name: str) -> Any:
        return Method(self, name) if name in ("get", "name", "values", "sum", "to_dict") else self.item(name)

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name != "get":
            raise NotUnderstood
        return Cell(sql("py_get({0})", listed([optional(args[0]), *args[1:], *kwargs.values()])))

    holds_data = True

    @property
    def expr(self) -> Expr:
        return unknown("a whole row is handed to Python that is not understood", sql("*"))


def applied(action: Any, /, *args: Any, **kwargs: Any) -> Expr:
    """What a function gives for each row, when called with cells or a row."""
    result = call(action, *args, **kwargs)
    if isinstance(result, Unknown) and not result.sources:
        result.absorb(args)
    return expr_of(result)


templates(
    Cell,
    {
        "and(other)": "({0} AND {other})",
        "or(other)": "COALESCE(NULLIF({0}, FALSE), {other})",
        "builtins.int": "CAST({0} AS BIGINT)",
        "builtins.float": "CAST({0} AS DOUBLE)",
        "builtins.str": "CAST({0} AS VARCHAR)",
        "builtins.bool": "CAST({0} AS BOOLEAN)",
        "builtins.abs": "ABS({0})",
        "builtins.len": "LENGTH({0})",
        "builtins.round(digits=0)": "ROUND({0}, {digits})",
        "builtins.min(*rest)": "LEAST({0}, {rest})",
        "builtins.max(*rest)": "GREATEST({0}, {rest})",
        "lower": "LOWER({0})",
        "upper": "UPPER({0})",
        "strip": "TRIM({0})",
        "replace(old, new)": "REPLACE({0}, {old}, {new})",
        "date": "CAST({0} AS DATE)",
        "builtins.isinstance(names)": "py_isinstance({0}, {names})",
        "startswith endswith split title capitalize lstrip rstrip zfill isdigit get strftime isoformat"
        " weekday total_seconds": "",
    },
)
Cell.getters.update(
    {name: lambda own, form=form: own.like(sql(form, own)) for name, form in DATE_PARTS.items()}
)
Cell.methods["key of"] = lambda own, mapping, default: own.like(recoded(own, mapping, default))
Cell.getters["days"] = lambda own: own.like(sql("py_days({0})", own))
