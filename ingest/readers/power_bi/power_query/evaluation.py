"""Evaluates a model's queries as far as that can be done without their data."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ingest.readers.power_bi import sql
from ingest.readers.power_bi.model import Model, Partition, Table, text_of
from ingest.readers.power_bi.power_query import scalars, steps
from ingest.readers.power_bi.power_query.parser import MParser
from ingest.readers.power_bi.power_query.sources import Catalog, Location, connect, data_source
from ingest.readers.power_bi.power_query.values import (
    Builtin,
    Frame,
    Function,
    Grouped,
    Row,
    Scalar,
    Unknown,
    aliases,
    as_frame,
    as_sql,
    made,
    query_of,
)
from ingest.readers.power_bi.syntax import Node
from ingest.readers.power_bi.tmdl import name_of
from ingest.readers.shared.formula_parser import BadFormula
from ingest.readers.shared.tiles import CannotLower

MAX_EVALUATIONS = 200_000
MAX_CALL_DEPTH = 16
_LONGEST_UNKNOWN_QUERY = 20_000
_CONSTANTS = {"null": None, "true": True, "false": False}

Names = Callable[[str], Any]


class _Bindings:
    """The steps of a `let`, a record's fields or a model's queries, each evaluated at most once."""

    def __init__(self, makers: Mapping[str, Callable[[], Any]], outer: Names) -> None:
        self._makers = makers
        self._outer = outer
        self._values: dict[str, Any] = {}
        self._started: set[str] = set()

    def __call__(self, name: str) -> Any:
        # Within its own definition, a name means the one further out.
        if name not in self._makers or name in self._started:
            return self._outer(name)
        if name not in self._values:
            self._started.add(name)
            try:
                self._values[name] = self._makers[name]()
            finally:
                self._started.discard(name)
        return self._values[name]


class Queries:
    def __init__(self, model: Model, parameters: Mapping[str, str]) -> None:
        """`parameters` are the user's values, which replace the model's own."""
        self.defaulted: dict[str, None] = {}
        """The parameters that had no value, and so were given their default."""
        self.model = model
        self._parameters = parameters
        self._evaluations = self._call_depth = 0
        self._frames: dict[str, Frame] = {}
        self._selects: dict[tuple[str, tuple[str, ...]], str] = {}
        makers: dict[str, Callable[[], Any]] = {
            **{name: partial(data_source, each) for name, each in model.data_sources.items()},
            **{each.name: partial(self._table, each) for each in model.tables.values() if not each.dax},
            **{name: partial(self._query, name, text) for name, text in model.queries.items()},
        }
        self._shared = _Bindings(makers, _library)

    def dialect(self, table: Table) -> str:
        return self._frame(table).dialect

    def select(self, table: Table, columns: dict[str, str]) -> str:
        """`columns` gives the name in the query's result of each of the model's columns that is wanted."""
        key = table.name, tuple(columns)
        if key not in self._selects:
            self._evaluations = 0
            text = query_of(self._frame(table), columns, aliases())
            # Hundreds of steps over a source that is not known would be parsed again for every tile.
            if len(text) > _LONGEST_UNKNOWN_QUERY and (why := sql.first_unknown(text)):
                text = query_of(as_frame(Unknown(why)), columns, aliases())
            self._selects[key] = text
        return self._selects[key]

    def _frame(self, table: Table) -> Frame:
        if table.name not in self._frames:
            self._evaluations = 0
            is_shadowed = table.name in self.model.queries
            self._frames[table.name] = as_frame(
                self._table(table) if is_shadowed else self._shared(table.name)
            )
        return self._frames[table.name]

    def _table(self, table: Table) -> Any:
        if table.calculation_items:
            return made(sql.entered)
        distinct = {(each.text, text_of(each.source, "entityName")): each for each in table.partitions}
        parts = [self._partition(table, each) for each in distinct.values()]
        if len(parts) > 1:
            return steps.append([as_frame(each) for each in parts])
        return parts[0] if parts else Unknown(f"the table {table.name} has no partition")

    def _partition(self, table: Table, partition: Partition) -> Any:
        source = partition.source
        if partition.kind == "m":
            return self._query(table.name, partition.text)
        if partition.kind == "query":
            name = name_of(text_of(source, "dataSource"))
            named = (each for key, each in self.model.data_sources.items() if key.lower() == name.lower())
            found = next(
                map(data_source, named), Unknown(f"the data source of {table.name} is not in the model")
            )
            return found.native(partition.text) if isinstance(found, Catalog) else found
        if partition.kind != "entity":
            return Unknown(f"the table {table.name} has a partition of the kind {partition.kind}")
        found = self._shared(name_of(text_of(source, "expressionSource")))
        if partition.mode == "directlake" and not isinstance(found, Catalog):
            found = Catalog("tsql")
        if not isinstance(found, Catalog):
            return Unknown(f"the table {table.name} comes from another semantic model")
        schema = text_of(source, "schemaName") or "dbo"
        return Catalog(found.dialect, found.database, schema).table(text_of(source, "entityName"))

    def _query(self, name: str, text: str) -> Any:
        try:
            tree = MParser(text).whole()
        except BadFormula as error:
            return Unknown(f"the Power Query of {name} does not parse: {error}")
        return self._parameter(name, tree) if tree.kind == "meta" else self._evaluate(tree, self._shared)

    def _parameter(self, name: str, tree: Node) -> Any:
        value, settings = (self._evaluate(each, self._shared) for each in tree.args)
        if not isinstance(settings, dict) or not settings.get("IsParameterQuery"):
            return value
        if (given := self._parameters.get(name)) is not None:
            return given.lower() == "true" if settings.get("Type") == "Logical" else given
        if value is not None or not settings.get("IsParameterQueryRequired"):
            return value
        # A template is saved without its parameters' values.
        if settings.get("DefaultValue") is None:
            return Unknown(f'the parameter {name} has no value; give one with --var "{name}=..."')
        self.defaulted[name] = None
        return settings["DefaultValue"]

    def _evaluate(self, node: Node, names: Names) -> Any:
        self._evaluations += 1
        if self._evaluations > MAX_EVALUATIONS:
            raise CannotLower(f"its Power Query takes over {MAX_EVALUATIONS:,} operations to read")
        match node.kind:
            case "string":
                return node.text
            case "number":
                return Scalar(str(int(node.text, 16)) if "x" in node.text.lower() else node.text)
            case "type":
                return Builtin(node.text)
            case "name":
                return names(node.text)
            case "let" | "record":
                return self._bound(node, names)
            case "function":
                return Function(partial(self._invoke, node, names))
            case "meta":
                return self._evaluate(node.args[0], names)
            case "if":
                return self._choice(node.args, names)
        values = [self._evaluate(each, names) for each in node.args]
        match node.kind, values:
            case "list", _:
                return values
            case "field", [owner]:
                return _field(owner, node.text)
            case "item", [owner, key]:
                return _item(owner, key)
            case "unary", [bool(value)]:
                return not value
            case "unary", [value]:
                return Scalar(f"({node.text} {as_sql(value)})")
            case "binary", [Frame() as left, right] if node.text == "&":
                return steps.append([left, as_frame(right)])
            case "binary", [left, right]:
                return scalars.binary(node.text, left, right)
            case "try", [Scalar(text), fallback]:
                caught = fallback.call(None) if isinstance(fallback, Function) else fallback
                return Scalar(sql.opaque("m", "try", [text, as_sql(caught)]))
            case "try", _:
                return values[0]
        return _call(values[0], values[1:])

    def _bound(self, node: Node, outer: Names) -> Any:
        makers: dict[str, Callable[[], Any]] = {}
        names = _Bindings(makers, outer)
        for each in node.args:
            if each.kind == "binding":
                makers[each.text] = partial(self._evaluate, each.args[0], names)
        # In order, so that a long run of steps does not become as deep a recursion.
        values = {name: names(name) for name in makers}
        return values if node.kind == "record" else self._evaluate(node.args[-1], names)

    def _invoke(self, function: Node, outer: Names, *arguments: Any) -> Any:
        if self._call_depth >= MAX_CALL_DEPTH:
            return Unknown(f"Power Query's functions call each other over {MAX_CALL_DEPTH} deep")
        given = dict.fromkeys(each.text for each in function.args[:-1])
        given.update(zip(list(given), arguments, strict=False))
        self._call_depth += 1
        try:
            return self._evaluate(
                function.args[-1], lambda name: given[name] if name in given else outer(name)
            )
        finally:
            self._call_depth -= 1

    def _choice(self, parts: tuple[Node, ...], names: Names) -> Any:
        cases = []
        chosen = parts[-1]
        for test, result in zip(parts[:-1:2], parts[1::2], strict=True):
            holds = self._evaluate(test, names)
            if holds is True:
                chosen = result
                break
            if holds is not False:
                cases.append((holds, self._evaluate(result, names)))
        default = self._evaluate(chosen, names)
        if not cases:
            return default
        results = [*(result for _, result in cases), default]
        if any(isinstance(each, Frame) for each in results):
            return steps.either([as_frame(each) for each in results])
        whens = " ".join(f"WHEN {as_sql(holds)} THEN {as_sql(result)}" for holds, result in cases)
        return Scalar(sql.bounded(f"CASE {whens} ELSE {as_sql(default)} END"))


def _library(name: str) -> Any:
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if "." in name or name.startswith("#"):
        return Builtin(name)
    return Unknown(f"the Power Query name {name} is not defined, or is defined by itself")


def _call(function: Any, arguments: list[Any]) -> Any:
    if not isinstance(function, Builtin):
        return scalars.apply(function, *arguments)
    if function.name.startswith(("Table.", "#table")):
        return steps.step(function.name, arguments)
    return connect(function.name, arguments) or scalars.call(function.name, arguments)


def _field(owner: Any, name: str) -> Any:
    match owner:
        case Row(column, is_group):
            return Grouped(column(name)) if is_group else Scalar(column(name))
        case dict():
            return owner.get(name)
        case Frame() if not (owner.is_file and name == "Data"):
            return scalars.column_of(owner, name)
        case Scalar(text):
            return Scalar(sql.opaque("m", "field", [text, sql.literal(name)]))
    return owner


def _item(owner: Any, key: Any) -> Any:
    match owner, key:
        case Catalog(), dict():
            return {"Data": owner.item(key)}
        case Location(), dict():
            return owner.item(key)
        case Catalog() | Location(), _:
            return Unknown("Power Query picks its table or file by position")
        case list(), Scalar(text) if text.isdecimal() and int(text) < len(owner):
            return owner[int(text)]
        case Frame() | Unknown(), _:
            return owner
    return Scalar(sql.opaque("m", "item", [as_sql(owner), as_sql(key)]))
