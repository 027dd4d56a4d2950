"""A chart's metric query as SQL."""

import re
from dataclasses import replace

from graph.core.facts import Formula
from ingest.readers.lightdash.models import dimensions, explore_of, meta_of, metric, view_of
from ingest.readers.looker.content import Query, texts
from ingest.readers.looker.lowering import Lowering
from ingest.readers.looker.scope import Scope
from ingest.readers.looker.selects import Select, table_of
from ingest.readers.looker.snippets import unset_filter_on
from ingest.readers.looker.syntax import Block
from ingest.readers.shared.loose_json import Json, at, bounded_int, json_object, mappings, non_blank, trimmed
from ingest.readers.shared.sql_text import value_sql
from ingest.readers.shared.tiles import CannotLower

_COMPARISONS = {"lessThan": "<", "lessThanOrEqual": "<=", "greaterThan": ">", "greaterThanOrEqual": ">="}
_PATTERNS = {"include": "%{}%", "doesNotInclude": "%{}%", "startsWith": "{}%", "endsWith": "%{}"}
_SETTING = re.compile(r"\$\{(?:lightdash|ld)\.([\w.]+)\}")
_NOT_SQL = re.compile(r"\b(pivot_\w+|offset|offset_list|index|lookup|list|row|total|row_total)\s*\(")


class Chart:
    def __init__(self, said: Json, models: dict[str, Json], lowering: Lowering) -> None:
        self._query, self._lowering = at(said, "metricQuery"), lowering
        self._hidden = [
            key
            for key, each in at(said, "chartConfig", "config", "columns").items()
            if json_object(each).get("visible") is False
        ]
        name = trimmed(self._query.get("exploreName") or said.get("tableName"))
        base = models.get(name) or next(
            (m for m in models.values() if name in at(meta_of(m), "explores")), None
        )
        if not base:
            raise CannotLower(f"the model {name} was not given; ingest the dbt project along with the charts")
        self._explore = explore_of(base, name)
        self._base = self._explore.get("view_name")
        joined = {join.name: join.get("from") for join in self._explore.all("join")} | {
            self._base: self._base
        }
        self._views = {
            alias: replace(view_of(models[m]), name=alias) for alias, m in joined.items() if m in models
        }
        for join in self._explore.all("join"):
            join.values["from"] = join.name
        self._fields = {
            f"{alias}_{each.name.replace('.', '__')}": f"{alias}.{each.name}"
            for alias, view in self._views.items()
            for each in view.blocks
        }

    def sql(self, dashboard_rules: list[Json]) -> str:
        query, explore = self._query, self._explore
        calculations = self._add_own_fields()
        filters = at(query, "filters")
        rules = [
            each for each in dashboard_rules if trimmed(at(each, "target").get("fieldId")) in self._fields
        ]
        where = [explore.get("sql_always_where"), *map(self._condition, [at(filters, "dimensions"), *rules])]
        explore.values["sql_always_where"] = " AND ".join(f"({each})" for each in where if each)
        explore.values["sql_always_having"] = self._condition(at(filters, "metrics"))
        if self._condition(at(filters, "tableCalculations")):
            self._lowering.unread.append("Its filter on a table calculation is left out.")
        ids = [*texts(query.get("dimensions"), query.get("metrics")), *calculations]
        sorts = [
            self._fields[id] + (" desc" if each.get("descending") else "")
            for each in mappings(query.get("sorts"))
            if (id := trimmed(each.get("fieldId"))) in ids and id in self._fields
        ]
        asked = Query(
            "",
            explore.name,
            [*map(self._field, ids)],
            sorts=tuple(sorts),
            limit=bounded_int(query.get("limit")),
        )
        for view in self._views.values():
            self._lowering.model.add(view)
        self._lowering.prepare = self._without_settings
        columns = {id.lower(): self._field(id) for id in ids if id not in self._hidden}
        return Select(Scope(self._lowering, explore, asked, table_of), columns).sql()

    def _without_settings(self, sql: str) -> str:
        """Parameters and user attributes have their values only on the server."""
        for name in _SETTING.findall(sql):
            self._lowering.unread.append(f"The value of {name} is not known.")
        return _SETTING.sub("NULL", sql)

    def _field(self, id: str) -> str:
        if id not in self._fields:
            raise CannotLower(f"the explore {self._explore.name} has no field {id}")
        return self._fields[id]

    def _add(self, id: str, table: str, block: Block) -> None:
        alias = table if table in self._views else self._base
        self._views[alias].blocks.append(block)
        self._fields[id] = f"{alias}.{block.name}"

    def _add_own_fields(self) -> list[str]:
        """Gives the ids of the table calculations."""
        for each in mappings(self._query.get("customDimensions")):
            id, sql = trimmed(each.get("id")), trimmed(each.get("sql"))
            if not sql:
                sql = f"lightdash_bin(${{{self._field(trimmed(each.get('dimensionId')))}}})"
                self._lowering.unread.append(f"{id}: of its bins, only the field was read.")
            self._add(id, trimmed(each.get("table")), next(dimensions(f"custom_{id}", {"sql": sql})))
        for each in mappings(self._query.get("additionalMetrics")):
            name, table = trimmed(each.get("name")), trimmed(each.get("table"))
            test = self._condition({"and": each.get("filters")})
            sql = (
                f"CASE WHEN {test} THEN {trimmed(each.get('sql'))} END" if test else trimmed(each.get("sql"))
            )
            self._add(f"{table}_{name}", table, metric(name, each | {"sql": sql, "filters": []}))
        calculations = {
            trimmed(each.get("name")): each for each in mappings(self._query.get("tableCalculations"))
        }
        for name, each in calculations.items():
            sql = self._calculation(name, each)
            self._add(name, self._base, Block("measure", name, values={"sql": sql, "type": "number"}))
        return list(calculations)

    def _calculation(self, name: str, said: Json) -> str:
        sql = trimmed(said.get("sql"))
        if not sql or _NOT_SQL.search(sql):
            self._lowering.unread.append(f"{name}: only the fields of this table calculation were read.")
        if sql:
            sql = re.sub(r"\$\{(\w+)\}", lambda found: f"${{{self._fields.get(found[1], found[1])}}}", sql)
            return _NOT_SQL.sub(r"lightdash_\1(", sql)
        source = trimmed(said.get("formula")) or trimmed(at(said, "template").get("fieldId"))
        self._lowering.formulas.append(Formula(name, source))
        fields = [f"${{{self._fields[word]}}}" for word in re.findall(r"\w+", source) if word in self._fields]
        return f"lightdash_calculation({', '.join(fields)})"

    def _condition(self, said: Json) -> str:
        """A rule, or a group of rules and groups."""
        for joiner in ("and", "or"):
            if joiner in said:
                parts = [part for each in mappings(said[joiner]) if (part := self._condition(each))]
                return f"({f' {joiner.upper()} '.join(parts)})" if parts[1:] else "".join(parts)
        if not (target := at(said, "target")):
            return ""
        field = trimmed(target.get("fieldRef")) or self._field(trimmed(target.get("fieldId")))
        return self._rule(f"${{{field}}}", said)

    def _rule(self, sql: str, said: Json) -> str:
        operator, dialect = trimmed(said.get("operator")), self._lowering.dialect
        given = non_blank(said.get("values"))
        values = [value_sql(each, dialect) for each in given]
        if said.get("disabled") or (not values and operator not in ("isNull", "notNull", "inTheCurrent")):
            return unset_filter_on(sql)
        if operator in ("isNull", "notNull"):
            return f"{sql} IS NOT NULL" if operator == "notNull" else f"{sql} IS NULL"
        if operator in _COMPARISONS:
            return f"{sql} {_COMPARISONS[operator]} {values[0]}"
        if operator == "inBetween":
            return f"{sql} BETWEEN {values[0]} AND {values[-1]}"
        if operator in _PATTERNS:
            patterns = [value_sql(_PATTERNS[operator].format(each).lower(), dialect) for each in given]
            test = "(" + " OR ".join(f"LOWER({sql}) LIKE {each}" for each in patterns) + ")"
        elif operator in ("equals", "notEquals"):
            test = f"{sql} IN ({', '.join(values)})"
        else:
            self._lowering.unread.append(
                f"Of a filter with the operator {operator}, only the field was read."
            )
            return f"lightdash_filter({', '.join([sql, value_sql(operator, dialect), *values])})"
        return f"(NOT {test} OR {sql} IS NULL)" if operator in ("notEquals", "doesNotInclude") else test
