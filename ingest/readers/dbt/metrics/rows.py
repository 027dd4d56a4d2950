"""The rows of a semantic model, with the joins that a metric's filters need."""

import re
from collections.abc import Callable, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from ingest.readers.dbt.metrics.definitions import Layer, SemanticModel
from ingest.readers.shared.sql_text import UNITS, name_sql, translated, truncated
from ingest.readers.shared.tiles import CannotLower

TIME = "metric_time"
_CALL = re.compile(r"\{\{\s*(Dimension|TimeDimension|Entity|Metric)\s*\(([^{}]*)\}\}")
_NAME = re.compile(r"""['"](\w+)['"]""")
_IDENTIFYING = ("primary", "unique", "natural")


def qualified(expression: str, alias: str, dialect: str) -> str:
    """With its columns marked as that table's, so that a join cannot make them ambiguous."""
    try:
        tree = sqlglot.parse_one(expression, read=dialect)
    except SqlglotError as error:
        raise CannotLower(f"the expression {expression!r:.100} does not parse") from error
    for column in tree.find_all(exp.Column):
        if not column.table and not column.find_ancestor(exp.Select):
            column.set("table", exp.to_identifier(alias, quoted=name_sql(alias, dialect) != alias))
    sql = tree.sql(dialect, comments=False)
    return f"({sql})" if isinstance(tree, exp.Binary | exp.Predicate | exp.Not) else sql


class Rows:
    def __init__(self, layer: Layer, model: SemanticModel, time: str, dialect: str, alias: str = "") -> None:
        self._layer, self._model, self._time, self._dialect = layer, model, time, dialect
        self._alias = alias or model.name
        self._joins: dict[str, str] = {}

    def value(self, expression: str) -> str:
        return qualified(expression, self._alias, self._dialect)

    @property
    def moment(self) -> str:
        return self.value(self._model.elements.get(self._time, self._time)) if self._time else ""

    @property
    def day(self) -> str:
        """A constant for a model with no time, whose one value holds for any day."""
        return translated("CAST({} AS DATE)", self.moment or "NULL", self._dialect)

    def source(self) -> str:
        return "\n".join([self._table(self._model, self._alias), *self._joins.values()])

    def _table(self, model: SemanticModel, alias: str) -> str:
        if not model.table:
            raise CannotLower(f"the dbt model behind the semantic model {model.name} is not in the project")
        name = ".".join(name_sql(part.lower(), self._dialect) for part in model.table)
        return f"{name} AS {name_sql(alias, self._dialect)}"

    def condition(self, template: str, by_entity: Callable[[str, str], str]) -> str:
        """`by_entity` names a query of a metric for each value of an entity."""

        def call(found: re.Match[str]) -> str:
            name, *rest = _NAME.findall(found[2]) or [""]
            if found[1] != "Metric":
                grains = [word for word in rest if word.lower() in UNITS]
                path = [word for word in rest if any(word in m.entities for m in self._layer.models.values())]
                return self.element("__".join([*path, name, *grains]))
            if len(rest) != 1:
                raise CannotLower(f"a filter on the metric {name} must group it by one entity")
            query, key = by_entity(name, rest[0]), name_sql(rest[0], self._dialect)
            self._joins[query] = f"LEFT JOIN {query} ON {query}.{key} = {self.element(rest[0])}"
            return f"{query}.{name_sql(name, self._dialect)}"

        sql = _CALL.sub(call, template)
        if "{{" in sql or "{%" in sql:
            raise CannotLower(f"its filter {template!r:.100} has Jinja that is not read")
        return f"({sql}\n)" if "--" in sql else f"({sql})"

    def element_or_column(self, name: str) -> str:
        return self.element(name) if name in self._model.elements or "__" in name else self.value(name)

    def element(self, spelled: str) -> str:
        """A dimension or an entity, after the entities that lead to it: `order__customer__country`."""
        *path, name = spelled.split("__")
        if path and name.lower() in UNITS:
            return truncated(self.element("__".join(path)), name.lower(), self._dialect)
        if name == TIME and self.moment:
            return self.moment
        routes = self._routes(self._model, path, name)
        if (route := min(routes, key=len, default=None)) is None:
            raise CannotLower(f"no semantic model that {self._model.name} can join has {spelled}")
        model, alias = self._model, self._alias
        for entity, other in route:
            alias, model = self._join(model, alias, entity, other), other
        return qualified(model.elements[name], alias, self._dialect)

    def _routes(
        self, model: SemanticModel, path: list[str], name: str
    ) -> Iterator[list[tuple[str, SemanticModel]]]:
        if name in model.elements and (
            not path or (len(path) == 1 and model.entities.get(path[0]) in _IDENTIFYING)
        ):
            yield []
        elif path and path[0] in model.entities and len(path) <= 3:
            if path[1:] and model.entities[path[0]] in _IDENTIFYING:
                yield from self._routes(model, path[1:], name)
            for other in self._layer.models.values():
                joinable = other.entities.get(path[0]) in _IDENTIFYING and path[0] in other.elements
                if other is not model and joinable and path[0] in model.elements:
                    yield from ([(path[0], other), *rest] for rest in self._routes(other, path[1:], name))

    def _join(self, model: SemanticModel, alias: str, entity: str, other: SemanticModel) -> str:
        joined = f"{entity}__{other.name}" if alias == self._alias else f"{alias}__{entity}__{other.name}"
        sides = [
            qualified(m.elements[entity], a, self._dialect) for m, a in ((model, alias), (other, joined))
        ]
        tests = [" = ".join(sides)]
        if all(other.validity) and self.moment:
            start, end = (qualified(each, joined, self._dialect) for each in other.validity)
            tests += [f"{self.moment} >= {start}", f"({self.moment} < {end} OR {end} IS NULL)"]
        self._joins[joined] = f"LEFT JOIN {self._table(other, joined)} ON {' AND '.join(tests)}"
        return joined
