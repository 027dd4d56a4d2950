"""One of a chart's queries as SQL, put together as Superset does it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from graph.core.facts import Formula
from graph.core.sql_types import UNKNOWN_FUNCTION, Defaults
from graph.sql import traits, unset_filter
from ingest.readers.shared.loose_json import Json, at, json_object, mappings, trimmed
from ingest.readers.shared.sql_text import name_sql, output_names, truncated, value_sql
from ingest.readers.shared.sql_trees import unused, without_terminator
from ingest.readers.shared.tiles import CannotLower
from ingest.readers.superset.bundles import Asset
from ingest.readers.superset.controls import Query
from ingest.readers.superset.databases import Database, plain_name
from ingest.readers.superset.filters import TEMPORAL_RANGE, Filter, Setting, comparison
from ingest.readers.superset.macros import Macros
from ingest.readers.superset.templating import Rendering, Templates
from ingest.readers.superset.time_ranges import GRAINS, restricts, time_range

_NUMERIC = re.compile(r"int(?!erval)|float|double|decimal|numeric|number|real", re.IGNORECASE)
_PLAIN = re.compile(r"[\w.]+|\w+\([^()]*\)")
_ROW_COUNT = "count"
"""The metric that Superset gives every dataset."""


class Lowering:
    def __init__(
        self,
        query: Query,
        setting: Setting,
        dataset: Asset,
        database: Database,
        templates: Templates,
        numbered: Mapping[str, Asset],
    ) -> None:
        self._query = query = _as_set(query, setting)
        self._setting = setting
        self._dataset = dataset
        self._database = database
        self._dialect = database.dialect
        self._numbered = numbered
        self._templates = templates
        self._columns = _by_name(dataset.data, "columns", "column_name")
        self._time_filters = list(self._ranges())
        self._macros = Macros(
            templates.sandbox.unknowns,
            self._dialect,
            [*query.filters, *setting.filters],
            setting.offered,
            next((written for _, written in self._time_filters), setting.time_range or query.time_range),
        )
        self._rendering = Rendering(templates, self._macros, self._context(), self._columns)
        self._virtual_sql = ""
        self._labels: set[str] = set()
        self.formulas: list[Formula] = []
        self.metrics: list[str] = []
        self.period_column = ""
        self._unread = [*query.unread, *setting.unread]

    @property
    def unread(self) -> list[str]:
        return [*self._unread, *self._rendering.unread]

    @property
    def gap(self) -> str:
        return "; ".join(filter(None, (self._query.gap, *self._rendering.gaps)))

    @property
    def defaults(self) -> Defaults:
        if self._rendering.hid_schemas:
            return Defaults()
        catalog, schema = (name.lower() for name in self._home(self._dataset.data))
        return Defaults(catalog, (schema,) if schema else ())

    def sql(self) -> str:
        query = self._query
        # The source goes first, since its Jinja can take filters over.
        source = self._source(self._dataset)
        groups: dict[str, str] = {}
        for column in query.columns:
            groups.setdefault(*self._dimension(column))
        items = [self._item(sql, label) for sql, label in groups.items()]
        measures: dict[tuple[str, str], str] = {}
        for metric in query.metrics:
            if (key := self._metric(metric)) not in measures:
                measures[key] = self._measure(metric, *key)
        if not items and not measures:
            raise CannotLower("the chart names no column or metric")
        where, having = self._conditions()
        limit = query.row_limit if groups else 0
        top = f" TOP {limit}" if limit and self._dialect == "tsql" else ""
        lines = [f"SELECT{top}\n  " + ",\n  ".join([*items, *measures.values()]), f"FROM {source}"]
        grouped = bool(measures) or query.grouped
        clauses = (
            ("WHERE", "\n  AND ", where),
            ("GROUP BY", ", ", list(groups) if grouped else []),
            ("HAVING", "\n  AND ", having),
            ("ORDER BY", ", ", self._order(grouped) if limit else []),
        )
        lines += [f"{word} {glue.join(parts)}" for word, glue, parts in clauses if parts]
        if limit and not top:
            lines.append(f"FETCH FIRST {limit} ROWS ONLY" if self._dialect == "oracle" else f"LIMIT {limit}")
        return self._rendering.finished("\n".join(lines))

    def _context(self) -> dict[str, Any]:
        query = self._query
        names = [trimmed(each) or trimmed(json_object(each).get("label")) for each in query.columns]
        return {
            "columns": names,
            "groupby": names,
            "metrics": [trimmed(each) or trimmed(json_object(each).get("label")) for each in query.metrics],
            "row_limit": query.row_limit or None,
            "row_offset": 0,
            "table_columns": list(self._columns),
            "time_column": query.time_column or None,
            "time_grain": query.time_grain or None,
            "dataset": self._dataset_macro,
            "metric": self._metric_macro,
            **json_object(self._dataset.data.get("template_params")),
        }

    def _home(self, dataset: Json) -> tuple[str, str]:
        variables = self._templates.variables
        catalog, schema = (
            plain_name(dataset[key], variables) if dataset.get(key) else default
            for key, default in (("catalog", self._database.catalog), ("schema", self._database.schema))
        )
        return catalog, schema

    def _source(self, dataset: Asset) -> str:
        if written := trimmed(dataset.data.get("sql")):
            sql = without_terminator(self._rendering.text(written, dataset.file), self._dialect)
            sql = re.sub(r"\n\s*\n", "\n", sql.strip())
            if dataset is self._dataset:
                self._virtual_sql = sql
            return f"(\n{sql}\n) {'' if self._dialect == 'oracle' else 'AS '}virtual_table"
        parts = (trimmed(dataset.data.get(key)) for key in ("schema", "table_name"))
        return ".".join(self._name(self._rendering.text(part, dataset.file)) for part in parts if part)

    def _name(self, name: str) -> str:
        return name_sql(name, self._dialect)

    def _expression(self, written: Any, file_of: Asset | None = None) -> str:
        sql = self._rendering.text(trimmed(written), (file_of or self._dataset).file).strip().rstrip(";")
        return sql + "\n" if "--" in sql.rpartition("\n")[2] else sql

    def _column(self, column: Any) -> tuple[str, str]:
        """Its SQL and its label."""
        if isinstance(column, dict):
            written = trimmed(column.get("sqlExpression"))
            label = trimmed(column.get("label")) or written
            if written in self._columns:
                return self._column(written)[0], label
        else:
            label = trimmed(column)
            written = trimmed(self._columns.get(label, {}).get("expression"))
            if not written:
                return self._name(label), label
        self.formulas.append(Formula(label, written))
        return self._expression(written), label

    def _operand(self, column: Any) -> str:
        sql, label = self._column(column)
        return sql if _PLAIN.fullmatch(sql) or sql == self._name(label) else f"({sql})"

    def _dimension(self, column: Any) -> tuple[str, str]:
        sql, label = self._column(column)
        name = trimmed(column) or trimmed(json_object(column).get("sqlExpression"))
        grain = self._query.time_grain
        if column == self._query.axis and self._columns.get(name, {}).get("is_dttm"):
            self.period_column = label.lower()
            if grain in GRAINS:
                return truncated(sql, GRAINS[grain], self._dialect), label
            if grain:
                self._unread.append(f"The time grain {grain} of {label} is not spelled out.")
                return f"superset_time_grain({sql}, {value_sql(grain, self._dialect)})", label
        return sql, label

    def _metric(self, metric: Any, dataset: Asset | None = None) -> tuple[str, str]:
        if not isinstance(metric, dict):
            saved = _by_name((dataset or self._dataset).data, "metrics", "metric_name").get(trimmed(metric))
            if saved is None:
                why = value_sql(f"its dataset has no metric {trimmed(metric)}", self._dialect)
                return f"{UNKNOWN_FUNCTION}({why})", trimmed(metric)
            return self._expression(saved.get("expression"), dataset), trimmed(metric)
        label = trimmed(metric.get("label"))
        if metric.get("expressionType") == "SQL":
            return self._expression(metric["sqlExpression"]), label or trimmed(metric["sqlExpression"])
        aggregate, name = (
            trimmed(metric.get("aggregate")).upper(),
            trimmed(at(metric, "column").get("column_name")),
        )
        if not (aggregate.isidentifier() and name):
            raise CannotLower(f"its metric {label} lacks an aggregate or a column")
        opening = "COUNT(DISTINCT " if aggregate == "COUNT_DISTINCT" else f"{aggregate}("
        return f"{opening}{self._column(name)[0]})", label or f"{aggregate}({name})"

    def _measure(self, metric: Any, sql: str, label: str) -> str:
        # In ClickHouse an alias would hide the column of the same name from the rest of the query.
        hidden = {name.lower() for name in self._columns} if traits(self._dialect).global_aliases else set()
        alias = unused(" ".join(label.split()), self._labels | hidden)
        saved = {} if isinstance(metric, dict) else _by_name(self._dataset.data, "metrics", "metric_name")
        written = trimmed(saved.get(label, {}).get("expression") or json_object(metric).get("sqlExpression"))
        is_named = label != _ROW_COUNT if label in saved else bool(json_object(metric).get("hasCustomLabel"))
        self.formulas.append(Formula(label, written or sql, alias.lower() if is_named else ""))
        self.metrics.append(label)
        return self._item(sql, alias)

    def _item(self, sql: str, label: str) -> str:
        alias = unused(" ".join(label.split()), self._labels)
        self._labels.add(alias.lower())
        return sql if sql == self._name(alias) else f"{sql} AS {self._name(alias)}"

    def _ranges(self) -> Iterator[tuple[Any, str]]:
        """Each time column with its range. A dashboard's range takes the place of the chart's."""
        query, setting = self._query, self._setting
        ranges = [
            (each.column, trimmed(each.value)) for each in query.filters if each.operator == TEMPORAL_RANGE
        ]
        if query.time_column and all(column != query.time_column for column, _ in ranges):
            ranges.append((query.time_column, query.time_range))
        main = trimmed(self._dataset.data.get("main_dttm_col"))
        if ranges and main and self._dataset.data.get("always_filter_main_dttm") and main != ranges[0][0]:
            ranges.append((main, ranges[0][1]))
        return ((column, setting.time_range or written) for column, written in ranges)

    def _conditions(self) -> tuple[list[str], list[str]]:
        where = list(self._time_conditions())
        having: list[str] = []
        # A dashboard's filter passes over a dataset that lacks its column.
        reaching = [each for each in self._setting.filters if trimmed(each.column) in self._columns]
        for each in [*self._query.filters, *reaching]:
            if each.sql:
                (having if each.having else where).append(f"({self._expression(each.sql)})")
            elif each.operator != TEMPORAL_RANGE and self._can_filter(each.column):
                where.append(self._comparison(each))
        where += [offer for name in self._setting.offered for offer in self._offer(name)]
        return list(dict.fromkeys(where)), having

    def _can_filter(self, column: Any) -> bool:
        name = trimmed(column)
        if name and self._columns and name not in self._columns and name not in self._macros.asked:
            self._unread.append(f"Superset ignores the filter on {name}: the dataset lists no such column.")
        is_listed = not (name and self._columns) or name in self._columns
        return is_listed and name not in self._macros.removed

    def _offer(self, name: str) -> Iterator[str]:
        if name not in self._columns or name in self._macros.removed:
            return
        if self._columns[name].get("expression") or self._may_select(name):
            yield unset_filter(f"{self._operand(name)} IS NULL")
        else:
            self._unread.append(
                f"Filtering by {name} would fail: the dataset lists it, but its SQL lacks it."
            )

    def _may_select(self, name: str) -> bool:
        names = output_names(self._virtual_sql, self._dialect) if self._virtual_sql else None
        return names is None or not {"*", "", name.lower()}.isdisjoint(names)

    def _comparison(self, given: Filter) -> str:
        numeric = _NUMERIC.search(trimmed(self._columns.get(trimmed(given.column), {}).get("type")))
        return comparison(self._operand(given.column), given, bool(numeric), self._dialect)

    def _time_conditions(self) -> Iterator[str]:
        for column, written in [] if self._macros.time_removed else self._time_filters:
            if restricts(written) and self._can_filter(column):
                bounds = time_range(written, self._dialect)
                if not bounds.understood:
                    self._unread.append(f"The time range {written} is not spelled out.")
                yield bounds.condition(self._operand(column))
            elif self._setting.time_offered:
                yield from self._offer(trimmed(column))

    def _order(self, grouped: bool) -> list[str]:
        keys = [(self._operand(name), ascends) for name, ascends in self._query.sort_names]
        keys += [(self._metric(each)[0], ascends) for each, ascends in self._query.sort_metrics if grouped]
        return [sql if ascends else f"{sql} DESC" for sql, ascends in keys]

    def _dataset_numbered(self, number: Any) -> Asset:
        if trimmed(number) not in self._numbered:
            raise CannotLower(
                f"its Jinja reads dataset {trimmed(number)}, which no file of the export is numbered"
            )
        return self._numbered[trimmed(number)]

    def _dataset_macro(self, dataset_id: Any, include_metrics: bool = False, columns: Any = None) -> str:
        dataset = self._dataset_numbered(dataset_id)
        known = _by_name(dataset.data, "columns", "column_name")
        groups = {
            name: self._expression(known.get(name, {}).get("expression"), dataset) or self._name(name)
            for name in map(trimmed, columns or known)
        }
        saved = _by_name(dataset.data, "metrics", "metric_name") if include_metrics else {}
        items = groups | {name: self._metric(name, dataset)[0] for name in saved}
        select = ", ".join(f"{sql} AS {self._name(name)}" for name, sql in items.items())
        group_by = f" GROUP BY {', '.join(groups.values())}" if saved and groups else ""
        return (
            f"(\nSELECT {select} FROM {self._source(dataset)}{group_by}\n) AS dataset_{trimmed(dataset_id)}"
        )

    def _metric_macro(self, metric_key: str, dataset_id: Any = None) -> str:
        return self._metric(trimmed(metric_key), self._dataset_numbered(dataset_id) if dataset_id else None)[
            0
        ]


def _as_set(query: Query, setting: Setting) -> Query:
    query = replace(query, time_grain=setting.time_grain or query.time_grain)
    if not setting.time_column:
        return query
    columns = [setting.time_column if each == query.axis else each for each in query.columns]
    filters = [
        replace(each, column=setting.time_column) if each.operator == TEMPORAL_RANGE else each
        for each in query.filters
    ]
    axis = query.axis and setting.time_column
    return replace(query, columns=columns, filters=filters, axis=axis, time_column=setting.time_column)


def _by_name(dataset: Json, part: str, key: str) -> dict[str, Json]:
    return {trimmed(each.get(key)): each for each in mappings(dataset.get(part))}
