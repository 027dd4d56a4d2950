"""A report's JSON expressions, for fields and filters, as DAX trees."""

import re
from collections.abc import Iterator
from typing import Any

from ingest.readers.power_bi.dax.parser import call, date_level, field, parse
from ingest.readers.power_bi.model import Model, objects, text_of
from ingest.readers.power_bi.syntax import Node
from ingest.readers.power_bi.tmdl import Json
from ingest.readers.shared.formula_parser import unquoted

_AGGREGATES = ("SUM", "AVERAGE", "DISTINCTCOUNT", "MIN", "MAX", "COUNT", "MEDIAN", "STDEV.P", "VAR.P")
_COMPARISONS = ("=", ">", ">=", "<", "<=")
_ARITHMETIC = ("+", "-", "*", "/")
_TIME_UNITS = ("day", "week", "month", "year", "decade", "second", "minute", "hour")
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)[LDM]?")
_KNOWN_BY_OPERANDS = {
    *("Contains", "StartsWith", "Exists", "Percentile", "SparklineData", "Floor", "Discretize"),
    *("VisualTopN", "DefaultValue", "AnyValue"),
}
_GROUPING = {"Column", "HierarchyLevel", "Hierarchy", "GroupRef"}


def is_grouping(expression: Json) -> bool:
    return not _GROUPING.isdisjoint(expression)


def literal_text(expression: Any) -> str:
    """Empty for anything but a literal string."""
    value = next((text_of(each, "Value") for each in objects(expression, "Literal")), "")
    return unquoted(value) if len(value) > 1 and value[0] == value[-1] == "'" else ""


class Expressions:
    def __init__(self, model: Model, query: Json | None = None) -> None:
        """`query` is the one whose `From` gives the expressions their aliases."""
        self._model = model
        self._sources = {text_of(each, "Name"): each for each in objects(query, "From")}
        self._query = query

    def conditions(self) -> list[Node]:
        return [self.tree(each) for each in objects(self._query, "Where", "Condition")]

    def tree(self, expression: Json) -> Node:
        kind, body = next(
            ((key, each) for key, each in expression.items() if isinstance(each, dict)), ("", {})
        )
        if kind in ("Column", "Measure", "GroupRef"):
            return self._property(body["Expression"], body["Property"])
        if kind == "HierarchyLevel":
            return self._level(body["Expression"]["Hierarchy"], body["Level"])
        if kind == "Literal":
            return _literal(body["Value"])
        if kind == "In":
            return self._membership(body)
        if kind == "Subquery":
            inner = Expressions(self._model, body["Query"])
            values = map(inner.tree, objects(body, "Query", "Select"))
            return call("CALCULATE", call("SUBQUERY", *values), *inner.conditions())
        if kind == "NativeVisualCalculation":
            # It is computed from the visual's other fields, which are read already.
            return call("VISUAL_CALCULATION", Node("string", text_of(body, "Expression")))
        if kind == "NativeMeasure":
            return parse(body["Expression"])
        if kind == "FilteredEval":
            conditions = map(self.tree, objects(body, "Filters", "Condition"))
            return call("CALCULATE", self.tree(body["Expression"]), *conditions)
        if kind == "SourceRef":
            return Node("table", self._entity(expression))
        return self._operation(kind, body, [self.tree(each) for each in _operands(body)])

    def _operation(self, kind: str, body: Json, parts: list[Node]) -> Node:
        def binary(operator: str) -> Node:
            return Node("binary", operator, (self.tree(body["Left"]), self.tree(body["Right"])))

        match kind:
            case "Aggregation" if parts[0].kind == "table":
                return call("COUNTROWS", *parts)
            case "Aggregation":
                return call(_AGGREGATES[body["Function"]], *parts)
            case "Min" | "Max" | "Not" | "And" | "Or":
                return call(kind.upper(), *parts)
            case "Comparison":
                return binary(_COMPARISONS[body["ComparisonKind"]])
            case "Arithmetic":
                return binary(_ARITHMETIC[body["Operator"]])
            case "ScopedEval":
                return call("CALCULATE", parts[0], call("ALLSELECTED"))
            case "DateSpan" | "DateAdd":
                settings = (body.get("Amount"), _TIME_UNITS[body["TimeUnit"]])
                return call(
                    f"RELATIVE_{kind}", *parts, *(Node("string", str(each)) for each in settings if each)
                )
            case "Between":
                value, low, high = (
                    self.tree(body[key]) for key in ("Expression", "LowerBound", "UpperBound")
                )
                return call("AND", Node("binary", ">=", (value, low)), Node("binary", "<=", (value, high)))
            case "Now":
                return call("NOW")
        if kind in _KNOWN_BY_OPERANDS:
            return call(f"VISUAL_{kind}", *parts)
        return Node("unknown", f"it uses a kind of field that is not read ({kind})")

    def _entity(self, owner: Json) -> str:
        reference: Json = owner["SourceRef"]
        return text_of(self._sources.get(text_of(reference, "Source"), reference), "Entity")

    def _property(self, owner: Json, name: str) -> Node:
        for variation in objects(owner, "PropertyVariationSource"):
            return date_level(self._property(variation["Expression"], variation["Property"]), name)
        if "SourceRef" not in owner:
            return self.tree(owner)
        return field(self._entity(owner), str(name))

    def _level(self, hierarchy: Json, level: str) -> Node:
        owner = hierarchy["Expression"]
        table = self._model.table(self._entity(owner)) if "SourceRef" in owner else None
        levels = table.levels if table else {}
        return self._property(owner, levels.get((hierarchy["Hierarchy"].lower(), level.lower()), level))

    def _membership(self, body: Json) -> Node:
        columns = tuple(map(self.tree, objects(body, "Expressions")))
        for reference in objects(body, "Table", "SourceRef"):
            query = self._sources[reference["Source"]]["Expression"]["Subquery"]["Query"]
            ranks = map(Expressions(self._model, query).tree, objects(query, "OrderBy", "Expression"))
            return call("TOP N", columns[0], Node("number", str(int(query.get("Top", 0)))), *ranks)
        rows = [tuple(map(self.tree, each)) for each in body.get("Values", ())]
        if len(columns) > 1:
            return Node("binary", "IN", (Node("row", "", columns), Node("rows", "", _as_rows(rows))))
        values = tuple(each for (each,) in rows if each != call("BLANK"))
        listed = Node("binary", "IN", (columns[0], Node("rows", "", values)))
        if len(values) == len(rows):
            return listed
        return call("OR", listed, call("ISBLANK", *columns)) if values else call("ISBLANK", *columns)


def _as_rows(rows: list[tuple[Node, ...]]) -> tuple[Node, ...]:
    return tuple(Node("row", "", each) for each in rows)


def _operands(body: Json) -> Iterator[Json]:
    for each in body.values():
        yield from filter(None, objects(each))


def _literal(value: str) -> Node:
    if number := _NUMBER.fullmatch(value):
        return Node("number", f"({number[1]})" if value.startswith("-") else number[1])
    if value.startswith("datetime'"):
        return Node("date", value[9:-1])
    if value.startswith("'"):
        return Node("string", unquoted(value))
    return call(value.upper()) if value in ("true", "false") else call("BLANK")
