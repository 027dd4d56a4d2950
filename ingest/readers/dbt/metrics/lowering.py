"""A metric as SQL that gives its value for each day."""

import re
from dataclasses import dataclass, replace
from typing import Any

from graph.core.facts import Formula
from ingest.readers.dbt.metrics.definitions import Layer, Measure, expression_of, filters_of, input_of
from ingest.readers.dbt.metrics.rows import TIME, Rows
from ingest.readers.shared.loose_json import Json, listed, mapping, records, text, texts
from ingest.readers.shared.sql_text import UNITS, name_sql, shifted, truncated
from ingest.readers.shared.tiles import CannotLower

MAX_INPUTS = 200
_AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
}
_RUNNING = {"sum": "SUM", "count": "SUM", "sum_boolean": "SUM", "min": "MIN", "max": "MAX"}


@dataclass(frozen=True)
class _Asked:
    column: str
    by: str = TIME
    """Or an entity."""
    filters: tuple[str, ...] = ()
    within: tuple[str, ...] = ()


class Lowering:
    def __init__(self, layer: Layer, dialect: str) -> None:
        self._layer, self._dialect = layer, dialect
        self._ctes: list[str] = []
        self._inputs = 0
        self.tables: list[tuple[str, ...]] = []
        self.formulas: list[Formula] = []
        self.unread: list[str] = []
        self.approximate = False

    def sql(self, name: str) -> str:
        select = self._metric(name, _Asked(name))
        return "WITH " + ",\n".join(self._ctes) + f"\n{select}" if self._ctes else select

    def _name(self, name: str) -> str:
        return name_sql(name, self._dialect)

    def _cte(self, stem: str, select: str) -> str:
        name = re.sub(r"\W", "_", f"{stem.lower()}_{len(self._ctes) + 1}")
        self._ctes.append(f"{name} AS (\n{select}\n)")
        return name

    def _said(self, name: str) -> Json:
        if name not in self._layer.metrics:
            raise CannotLower(f"no metric is called {name}")
        return self._layer.metrics[name].said

    def _metric(self, name: str, asked: _Asked) -> str:
        self._inputs += 1
        if name in asked.within:
            raise CannotLower(f"the metric {name} is defined by way of itself")
        if self._inputs > MAX_INPUTS:
            raise CannotLower(f"it is built from over {MAX_INPUTS} metrics")
        said = self._said(name)
        asked = replace(asked, filters=asked.filters + filters_of(said), within=(*asked.within, name))
        self.formulas += [Formula(f"filter of {name}", each) for each in filters_of(said)]
        match text(said.get("type")).lower():
            case "simple":
                return self._simple(said, asked)
            case "cumulative":
                return self._cumulative(said, asked)
            case "ratio":
                return self._ratio(said, asked)
            case "derived":
                inputs = [input_of(each) for each in listed(said.get("input_metrics") or said.get("metrics"))]
                self._show(asked, text(said.get("expr")))
                return self._combined(text(said.get("expr")), inputs, asked)
            case "conversion":
                return self._conversion(said, asked)
        raise CannotLower(f"metrics of the type {text(said.get('type'))!r} are not read")

    def _show(self, asked: _Asked, formula: str) -> None:
        self.formulas.append(
            Formula(asked.within[-1], formula, "" if asked.within[1:] else asked.column.lower())
        )

    def _measure(self, said: Json, asked: _Asked) -> tuple[Measure, _Asked]:
        """What a metric aggregates: a measure, its own expression, or a simple metric's."""
        if said.get("agg") and (model := self._layer.models.get(text(said.get("semantic_model")))):
            return Measure(model, said), asked
        given = input_of(said.get("measure") or said.get("input_metric") or said.get("metric"))
        name = text(given.get("name"))
        asked = replace(asked, filters=asked.filters + filters_of(given))
        if said.get("measure") and name in self._layer.measures:
            measure = self._layer.measures[name]
            filling = given.get("fill_nulls_with")
            return Measure(measure.model, measure.said | {"fill_nulls_with": filling}), asked
        if said.get("measure") or not name:
            raise CannotLower(f"no semantic model has the measure {name or text(said.get('name'))}")
        inner = self._said(name)
        return self._measure(inner, replace(asked, filters=asked.filters + filters_of(inner)))

    def _rows(self, measure: Measure, alias: str = "") -> Rows:
        self.tables.append(measure.model.table)
        time = text(measure.said.get("agg_time_dimension")) or measure.model.time_dimension
        return Rows(self._layer, measure.model, time, self._dialect, alias)

    def _aggregate(self, measure: Measure, rows: Rows) -> str:
        said, kind = measure.said, text(measure.said.get("agg")).lower()
        value = rows.value(expression_of(said))
        if kind in _AGGREGATES:
            sql = _AGGREGATES[kind].format(value)
        elif kind in ("median", "percentile") or kind.startswith("approximate_"):
            settings = mapping(said.get("agg_params")) or said
            share = float(settings.get("percentile") or 0.5) if kind != "median" else 0.5
            discrete = settings.get("use_discrete_percentile") or said.get("percentile_type") == "discrete"
            discrete = discrete or kind.endswith("discrete")
            self.approximate |= kind.startswith("approximate_") or bool(
                settings.get("use_approximate_percentile")
            )
            function = f"PERCENTILE_{'DISC' if discrete else 'CONT'}({share / 100 if share > 1 else share:g})"
            sql = f"{function} WITHIN GROUP (ORDER BY {value})"
        else:
            raise CannotLower(f"the aggregation {kind!r} is not one of dbt's")
        filling = said.get("fill_nulls_with")
        return f"COALESCE({sql}, {filling})" if isinstance(filling, int | float) else sql

    def _tests(self, measure: Measure, rows: Rows, asked: _Asked) -> list[str]:
        def by_entity(name: str, entity: str) -> str:
            return self._cte(name, self._metric(name, _Asked(name, entity, within=asked.within)))

        tests = [rows.condition(each, by_entity) for each in dict.fromkeys(asked.filters)]
        if snapshot := mapping(measure.said.get("non_additive_dimension")):
            other, name = self._rows(measure, "chosen"), text(snapshot.get("name"))
            choice = (
                "MIN" if text(snapshot.get("window_choice") or snapshot.get("window_agg")) == "min" else "MAX"
            )
            groups = [asked.by, *texts(snapshot.get("window_groupings"), snapshot.get("group_by"))]
            same = " AND ".join(f"{_key(other, each)} = {_key(rows, each)}" for each in groups)
            chosen = f"SELECT {choice}({other.element(name)}) FROM {other.source()} WHERE {same}"
            tests.append(f"{rows.element(name)} = ({chosen})")
        return tests

    def _select(self, asked: _Asked, key: str, value: str, source: str, tests: list[str]) -> str:
        outputs = f"  {key} AS {self._name(asked.by)},\n  {value} AS {self._name(asked.column)}"
        where = "\nWHERE " + "\n  AND ".join(tests) if tests else ""
        return f"SELECT\n{outputs}\nFROM {source}{where}\nGROUP BY {key}"

    def _simple(self, said: Json, asked: _Asked) -> str:
        measure, asked = self._measure(said, asked)
        self._show(asked, _formula(measure))
        rows = self._rows(measure)
        tests, key = self._tests(measure, rows, asked), _key(rows, asked.by)
        return self._select(asked, key, self._aggregate(measure, rows), rows.source(), tests)

    def _cumulative(self, said: Json, asked: _Asked) -> str:
        measure, asked = self._measure(said, asked)
        rows, grain = self._rows(measure), text(said.get("grain_to_date")).lower()
        span = _span(said.get("window"))
        over = f"the last {span[0]} {span[1]}s" if span else f"the {grain} to date" if grain else "all time"
        self._show(asked, f"{_formula(measure)} over {over}")
        tests, value = self._tests(measure, rows, asked), self._aggregate(measure, rows)
        if asked.by != TIME:
            self.approximate = True
            return self._select(asked, _key(rows, asked.by), value, rows.source(), tests)
        if not span and (running := _RUNNING.get(text(measure.said.get("agg")).lower())):
            partition = f"PARTITION BY {self._start(rows.day, grain)} " if grain else ""
            value = f"{running}({value}) OVER ({partition}ORDER BY {rows.day})"
            return self._select(asked, rows.day, value, rows.source(), tests)
        calendar = self._rows(measure)
        days = self._cte("days", f"SELECT DISTINCT {calendar.day} AS {TIME} FROM {calendar.source()}")
        day = f"{days}.{TIME}"
        within = [f"{rows.day} <= {day}"]
        within += [f"{rows.day} > {self._back(day, span)}"] if span else []
        within += [f"{rows.day} >= {self._start(day, grain)}"] if grain else []
        return self._select(
            asked, day, value, f"{rows.source()}\nJOIN {days} ON {' AND '.join(within)}", tests
        )

    def _back(self, day: str, span: tuple[int, str]) -> str:
        return (
            shifted(day, -span[0], span[1], self._dialect) if span[1] in UNITS else self._custom(day, span[1])
        )

    def _start(self, day: str, grain: str) -> str:
        return truncated(day, grain, self._dialect) if grain in UNITS else self._custom(day, grain)

    def _custom(self, day: str, grain: str) -> str:
        self.unread.append(f"The custom granularity {grain} was not read.")
        return f"dbt_custom_granularity({day})"

    def _ratio(self, said: Json, asked: _Asked) -> str:
        inputs = [input_of(said.get(side)) | {"alias": side} for side in ("numerator", "denominator")]
        self._show(asked, " / ".join(text(each.get("name")) for each in inputs))
        return self._combined("1.0 * numerator / NULLIF(denominator, 0)", inputs, asked)

    def _combined(self, expression: str, inputs: list[Json], asked: _Asked) -> str:
        if not inputs or not expression.strip():
            raise CannotLower("it has no expression, or no input metrics")
        inputs = sorted(inputs, key=_is_offset)
        if _is_offset(inputs[0]):
            # dbt would take the days from its time spine.
            self.approximate = True
            inputs.insert(0, {"name": inputs[0].get("name"), "alias": "on_the_day"})
        keys: list[str] = []
        sources = []
        for each in inputs:
            name = text(each.get("name"))
            alias, filters = text(each.get("alias")) or name, asked.filters + filters_of(each)
            cte = self._cte(alias, self._metric(name, replace(asked, column=alias, filters=filters)))
            own, wanted = f"{cte}.{self._name(asked.by)}", keys and _first_of(keys)
            if not wanted:
                sources.append(f"FROM {cte}")
            elif not _is_offset(each):
                sources.append(f"FULL OUTER JOIN {cte} ON {own} = {wanted}")
            else:
                span, grain = _span(each.get("offset_window")), text(each.get("offset_to_grain")).lower()
                earlier = self._back(wanted, span) if span else self._start(wanted, grain)
                sources.append(f"LEFT JOIN {cte} ON {own} = {earlier}")
            keys += [] if _is_offset(each) else [own]
        value = expression.strip() + ("\n" if "--" in expression else "")
        outputs = f"  {_first_of(keys)} AS {self._name(asked.by)},\n  {value} AS {self._name(asked.column)}"
        return "\n".join(["SELECT", outputs, *sources])

    def _conversion(self, said: Json, asked: _Asked) -> str:
        sides = [
            {"measure": said.get(f"{side}_measure"), "metric": said.get(f"{side}_metric")}
            for side in ("base", "conversion")
        ]
        base, of_base = self._measure(sides[0], replace(asked, column="base"))
        converted, of_converted = self._measure(sides[1], replace(asked, column="converted", filters=()))
        self._show(asked, f"{_formula(converted)} after {_formula(base)}")
        self.unread.append("dbt credits a conversion to the day of its base event; this SQL, to its own day.")
        before, after, entity = (
            self._rows(base, "base_event"),
            self._rows(converted),
            text(said.get("entity")),
        )
        pairs = [(entity, entity)]
        for each in records(said.get("constant_properties")):
            pairs.append((text(each.get("base_property")), text(each.get("conversion_property"))))
        base_tests = self._tests(base, before, of_base)
        links = [
            f"{before.element_or_column(one)} = {after.element_or_column(other)}" for one, other in pairs
        ]
        links.append(f"{before.moment} <= {after.moment}")
        if span := _span(said.get("window")):
            links.append(f"{before.moment} > {self._back(after.moment, span)}")
        tests = self._tests(converted, after, of_converted)
        tests.append(f"EXISTS (SELECT 1 FROM {before.source()} WHERE {' AND '.join(links + base_tests)})")
        hits = self._select(
            of_converted, _key(after, asked.by), self._aggregate(converted, after), after.source(), tests
        )
        hits, key = self._cte("conversions", hits), self._name(asked.by)
        if text(said.get("calculation")).lower().startswith("conversions"):
            return f"SELECT {key}, converted AS {self._name(asked.column)}\nFROM {hits}"
        tries = self._select(
            of_base, _key(before, asked.by), self._aggregate(base, before), before.source(), base_tests
        )
        tries = self._cte("base_events", tries)
        rate = f"1.0 * converted / NULLIF(base, 0) AS {self._name(asked.column)}"
        return f"SELECT {tries}.{key}, {rate}\nFROM {tries}\nLEFT JOIN {hits} ON {hits}.{key} = {tries}.{key}"


def _key(rows: Rows, by: str) -> str:
    return rows.day if by == TIME else rows.element(by)


def _first_of(keys: list[str]) -> str:
    return f"COALESCE({', '.join(keys)})" if keys[1:] else keys[0]


def _is_offset(input: Json) -> bool:
    return bool(input.get("offset_window") or input.get("offset_to_grain"))


def _span(said: Any) -> tuple[int, str] | None:
    """`7 days`, or an object with a count and a granularity."""
    if not said:
        return None
    if isinstance(said, dict):
        said = f"{said.get('count')} {said.get('granularity') or said.get('period')}"
    count, unit = text(said).lower().split()
    return int(count), unit.removesuffix("s")


def _formula(measure: Measure) -> str:
    return f"{text(measure.said.get('agg'))}({expression_of(measure.said)})"
