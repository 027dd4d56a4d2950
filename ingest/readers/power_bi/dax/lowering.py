"""DAX trees to terms: SQL in which columns and aggregates are still marks."""

from collections.abc import Callable
from functools import cache, partial

from graph.core.facts import Formula
from ingest.readers.power_bi import sql
from ingest.readers.power_bi.dax import functions, tables
from ingest.readers.power_bi.dax.context import Aggregate, Context, Field, Scope, TableValue, Value, fields_in
from ingest.readers.power_bi.dax.parser import DaxParser, parse
from ingest.readers.power_bi.model import Measure, Model, Table
from ingest.readers.power_bi.syntax import Node
from ingest.readers.shared.formula_parser import BadFormula
from ingest.readers.shared.tiles import CannotLower

MAX_OPERATIONS = 100_000
MAX_FORMULA_DEPTH = 40
_OPERATORS = {"&&": "AND", "||": "OR", "==": "=", "<>": "IS DISTINCT FROM"}
_KEYWORDS = {
    *(
        "ASC",
        "DESC",
        "DENSE",
        "SKIP",
        "BOTH",
        "NONE",
        "ONEWAY",
        "ABS",
        "REL",
        "DEFAULT",
        "KEEP",
        "FIRST",
        "LAST",
    ),
    *("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "ROWS", "COLUMNS"),
    *("INTEGER", "DOUBLE", "STRING", "BOOLEAN", "CURRENCY", "DATETIME", "TEXT", "DECIMAL", "LOGICAL"),
}


class Lowering:
    """For one tile. It gathers the aggregates that its terms refer to, and the formulas that it read."""

    def __init__(self, model: Model, measures: dict[str, Measure]) -> None:
        self.model = model
        self.aggregates: list[Aggregate] = []
        self.formulas: dict[Formula, None] = {}
        self._measures = measures
        self._positions: dict[Aggregate, int] = {}
        self._lowered: dict[tuple[str, Context], str] = {}
        self._depth = self._operations = 0

    def value(self, node: Node, scope: Scope) -> Value:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise CannotLower(f"its DAX takes over {MAX_OPERATIONS:,} operations to read")
        match node.kind:
            case "number":
                return node.text
            case "string":
                return sql.literal(node.text)
            case "date":
                return f"CAST({sql.literal(node.text)} AS TIMESTAMP)"
            case "omitted":
                return "NULL"
            case "name" | "table":
                return self._named(node, scope)
            case "field":
                return self._field(node, scope)
            case "let":
                for binding in node.args[:-1]:
                    variable = self._variable(binding.args[0], scope)
                    scope = scope._replace(variables={**scope.variables, binding.text: variable})
                return self.value(node.args[-1], scope)
            case "binary":
                return self._operation(node, scope)
            case "row":
                return f"({', '.join(self.term(each, scope) for each in node.args)})"
            case "rows":
                return tables.constructed(self, node, scope)
            case "unknown":
                return sql.unknown(node.text)
        if node.text in self.model.functions:
            return self._user_function(node, scope)
        return tables.call(self, node, scope) or functions.call(self, node, scope)

    def term(self, node: Node, scope: Scope) -> str:
        return self.single(self.value(node, scope))

    def single(self, value: Value) -> str:
        """A table where one value is expected stands for its only one."""
        if isinstance(value, str):
            return sql.bounded(value)
        terms = [self.aggregate(f"MAX({each})", value) for each in dict.fromkeys(value.columns.values())]
        if len(terms) == 1 and not value.whole:
            return terms[0]
        return sql.opaque("dax", "table", [self.aggregate("COUNT(*)", value), *terms])

    def table(self, node: Node, scope: Scope) -> TableValue:
        """A column where a table is expected stands for its values."""
        value = self.column(node, scope) if node.kind == "field" else self.value(node, scope)
        if isinstance(value, TableValue):
            return value
        table = next((each.table for each in fields_in(value)), "")
        if node.kind == "field" and fields_in(value):
            return TableValue(table, scope.context, {node.text.lower(): value}, distinct=True)
        # A function that is not known gave it, so all that went into that decides its rows.
        return TableValue(table, scope.context, {"value": value}).where(sql.opaque("dax", "rows_of", [value]))

    def column(self, node: Node, scope: Scope) -> str:
        """For an argument that must be a column, though a measure may share its name."""
        if node.kind == "field" and (found := self._column(node, scope)):
            return found
        return self.term(node, scope)

    def aggregate(self, call: str, rows: TableValue) -> str:
        aggregate = Aggregate(call, rows.table, rows.context)
        if aggregate not in self._positions:
            self._positions[aggregate] = len(self.aggregates)
            self.aggregates.append(aggregate)
        return f"\x02{self._positions[aggregate]}\x02"

    def calculated_column(self, field: Field) -> str:
        """Empty for a column that is loaded."""
        column = self.model.column(*field)
        if not column or not column.expression:
            return ""
        scope = Scope(table=field.table).over(TableValue(field.table, Context(), whole=True))
        return self.single(self._formula(f"{field.table}[{field.column}]", column.expression, scope))

    def calculated_table(self, table: Table) -> TableValue:
        value = self._formula(table.name, table.dax, Scope())
        return value if isinstance(value, TableValue) else TableValue("", Context(), {"value": value})

    def _formula(self, name: str, text: str, scope: Scope) -> Value:
        self.formulas[Formula(name, text.strip())] = None
        if self._depth >= MAX_FORMULA_DEPTH:
            raise CannotLower(
                f"the DAX of {name} refers to itself, or lies over {MAX_FORMULA_DEPTH} formulas deep"
            )
        self._depth += 1
        try:
            return self.value(parse(text), scope)
        except BadFormula as error:
            return sql.unknown(f"the DAX of {name} does not parse: {error}")
        finally:
            self._depth -= 1

    def _named(self, node: Node, scope: Scope) -> Value:
        if node.kind == "name" and node.text.lower() in scope.variables:
            return scope.variables[node.text.lower()](scope)
        if table := self.model.table(node.text):
            return TableValue(table.name, scope.context, whole=True)
        if node.kind == "name" and node.text.upper() in ("TRUE", "FALSE"):
            return node.text.upper()
        if node.kind == "name" and node.text.upper() in _KEYWORDS:
            return sql.literal(node.text.upper())
        return sql.unknown(f"the model has no table {node.text}")

    def _variable(self, node: Node, scope: Scope) -> Callable[[Scope], Value]:
        """A VAR is evaluated in the context that defines it, and only if it is used."""
        evaluate = cache(partial(self.value, node, scope))

        def use(where: Scope) -> Value:
            value = evaluate()
            if isinstance(value, str) and scope.rows and where.rows != scope.rows and fields_in(value):
                return sql.opaque("dax", "earlier", [value])
            return value

        return use

    def _user_function(self, node: Node, scope: Scope) -> Value:
        text = self.model.functions[node.text]
        self.formulas[Formula(node.text, text)] = None
        try:
            *parameters, body = DaxParser(text).function().args
        except BadFormula as error:
            return sql.unknown(f"the DAX of {node.text} does not parse: {error}")

        def argument(given: Node, where: Scope) -> Value:
            return self.value(given, where._replace(variables=scope.variables))

        given = {
            name.text: partial(argument, each) for name, each in zip(parameters, node.args, strict=False)
        }
        return sql.opaque("dax", node.text, [self.term(body, scope._replace(variables=given))])

    def _field(self, node: Node, scope: Scope) -> str:
        measure = self._measures.get(node.text.lower())
        is_qualified = bool(node.args[0].text)
        in_own_row = bool(scope.rows) and self.model.column(scope.table, node.text)
        is_added = any(node.text.lower() in each.columns for each in scope.rows)
        if (not measure or is_qualified or in_own_row or is_added) and (column := self._column(node, scope)):
            return column
        if measure:
            return self._measure(measure, scope.transitioned().context)
        # Such as the columns of INFO functions, which describe the model itself.
        if not is_qualified and any(not each.table for each in scope.rows):
            return sql.entered(node.text)
        return sql.unknown(f"the model has no column or measure {node.args[0].text}[{node.text}]")

    def _column(self, node: Node, scope: Scope) -> str:
        owner, name = node.args[0].text, node.text
        owners = [owner]
        if not owner:
            for rows in reversed(scope.rows):
                if name.lower() in rows.columns:
                    return rows.columns[name.lower()]
            owners = [*(each.table for each in reversed(scope.rows)), scope.table]
            anywhere = [each.name for each in self.model.tables.values() if name.lower() in each.columns]
            is_of_model = all(each.table for each in scope.rows)
            owners += anywhere if len(anywhere) == 1 and is_of_model else []
        for each in owners:
            if (table := self.model.table(each)) and (column := table.columns.get(name.lower())):
                return Field(table.name, column.name).mark
        return ""

    def _measure(self, measure: Measure, context: Context) -> str:
        key = measure.name, context
        if key not in self._lowered:
            self._lowered[key] = self._with_calculation_items(measure, context) or self.single(
                self._formula(measure.name, measure.expression, Scope(context, measure.table))
            )
        return self._lowered[key]

    def _with_calculation_items(self, measure: Measure, context: Context) -> str:
        """Empty unless the context filters or groups by a calculation group."""
        for chooser in (*context.filters, *context.groups):
            group = next((self.model.table(each.table) for each in chooser.targets), None)
            if chooser.offered or not group or not group.calculation_items:
                continue
            items = group.calculation_items
            is_choice = "NOT " not in chooser.term and "DISTINCT" not in chooser.term
            chosen = [
                name for name in items if is_choice and sql.literal(name).lower() in chooser.term.lower()
            ]
            scope = Scope(
                context.without([Field(group.name)]), selected_measure=partial(self._measure, measure)
            )
            terms = [
                self.single(self._formula(f"{group.name}: {name}", items[name], scope))
                for name in chosen or items
            ]
            return terms[0] if len(terms) == 1 else sql.opaque("dax", "calculation_items", terms)
        return ""

    def _operation(self, node: Node, scope: Scope) -> str:
        left, right = node.args
        if node.text == "IN":
            if right.kind == "rows" and right.args:
                values = ", ".join(self.term(each, scope) for each in right.args)
                return f"({self.term(left, scope)} IN ({values}))"
            return sql.opaque("dax", "in", [self.term(left, scope), self.term(right, scope)])
        one, other = self.term(left, scope), self.term(right, scope)
        if node.text in ("=", "==", "<>") and other == "NULL":
            return f"({one} IS NOT NULL)" if node.text == "<>" else f"({one} IS NULL)"
        if node.text in ("&", "^"):
            return f"{'CONCAT' if node.text == '&' else 'POWER'}({one}, {other})"
        if node.text in ("+", "-"):
            # DAX adds a blank as zero.
            one, other = (each if each[:1].isdigit() else f"COALESCE({each}, 0)" for each in (one, other))
        return f"({one} {_OPERATORS.get(node.text, node.text)} {other})"
