"""One visual, or one measure, lowered to SQL with what is known of it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from graph.core.facts import Formula
from graph.core.words import listed
from graph.sql import redact
from ingest.readers.power_bi import sql
from ingest.readers.power_bi.dax.assembly import Assembly
from ingest.readers.power_bi.dax.context import AGGREGATE_MARK, Context, Filter, Scope, fields_in
from ingest.readers.power_bi.dax.lowering import Lowering
from ingest.readers.power_bi.dax.parser import parse
from ingest.readers.power_bi.fields import Expressions, is_grouping
from ingest.readers.power_bi.model import Measure, Model, Table
from ingest.readers.power_bi.power_query.evaluation import Queries
from ingest.readers.power_bi.report import Page, Report, ReportFilter, Visual
from ingest.readers.power_bi.syntax import Node
from ingest.readers.power_bi.tmdl import Json
from ingest.readers.power_bi.warehouse_sql import Finished, finish
from ingest.readers.shared.formula_parser import BadFormula
from ingest.readers.shared.tiles import MALFORMED, CannotLower

_WORDS = {"SUM": "Sum", "AVERAGE": "Average", "COUNT": "Count", "DISTINCTCOUNT": "Distinct count"}


class Query:
    def __init__(self, model: Model, queries: Queries, measures: dict[str, Measure]) -> None:
        self.finished = Finished()
        self._model = model
        self._queries = queries
        self._measures = measures
        self._lowering = Lowering(model, measures)
        self._assembly = Assembly(self._lowering, queries)
        self._shown: dict[str, str] = {}
        """The measures that it shows, each with its column."""
        self._dates: list[str] = []
        self._notes: list[str] = []

    def of_measure(self, measure: Measure) -> str:
        self._shown[measure.name] = measure.name
        term = self._lowering.term(Node("field", measure.name, (Node("table"),)), Scope())
        return self._finish({measure.name: term}, [], Context())

    def of_visual(self, visual: Visual, page: Page, report: Report) -> str:
        if visual.fault:
            raise CannotLower(visual.fault)
        expressions = Expressions(self._model, visual.query)
        fields = [(each, expressions.tree(each.field)) for each in visual.projections]
        keys = {
            tree: self._lowering.column(tree, Scope()) for each, tree in fields if is_grouping(each.field)
        }
        context = Context(
            groups=tuple(Filter.of(term) for term in dict.fromkeys(keys.values()) if fields_in(term))
        )
        on_measures = []
        for condition in self._conditions(visual, page, report):
            term = self._lowering.term(condition, Scope())
            if AGGREGATE_MARK.search(term) and not fields_in(term):
                on_measures.append(condition)
            else:
                context = context.plus(Filter.of(term))
        filtered = {target for each in (*context.filters, *context.groups) for target in each.targets}
        offers = map(Filter.offer, self._offered(visual, page, report))
        context = context.plus(*(each for each in offers if not each.targets or set(each.targets) - filtered))
        scope = Scope(context)
        outputs: dict[str, str] = {}
        for projection, tree in fields:
            term = keys.get(tree) or self._lowering.term(tree, scope)
            if term not in outputs.values():
                label = sql.unused_name(sql.plain(projection.label) or label_of(tree), outputs)
                outputs[label] = term
                if tree not in keys and tree.kind == "field" and tree.text.lower() in self._measures:
                    self._shown[self._measures[tree.text.lower()].name] = label
        self._dates = [
            label for label, term in outputs.items() if term in keys.values() and self._is_date(term)
        ]
        return self._finish(outputs, [self._lowering.term(each, scope) for each in on_measures], context)

    def known(self) -> dict[str, Any]:
        """What was learnt while lowering, for the node's declaration."""
        formulas = [
            replace(each, text=redact(each.text), column=self._shown.get(each.name, "").lower())
            for each in self._lowering.formulas
        ]
        formulas.sort(key=lambda each: not each.column)
        reached = self._model.routes(self._assembly.tables)
        security = [each for each in self._model.security if each.table in reached]
        formulas += [Formula(f"Role {each.role}: {each.table}", each.expression) for each in security]
        return {
            "formulas": tuple(formulas),
            "unread": (*self.finished.unread, *self._notes),
            "approximate": True,
            "period_column": next(iter(self._dates), "").lower(),
            "could_corrupt": tuple(self._risks([each.role for each in security])),
        }

    @property
    def metric(self) -> str:
        return next(iter(self._shown)) if len(self._shown) == 1 else ""

    @property
    def storage(self) -> dict[str, str]:
        modes = sorted({each.mode for table in self._loaded() for each in table.partitions})
        return {"storage_mode": ", ".join(modes), "extract": "import mode" if self._imported() else ""}

    def _finish(self, outputs: dict[str, str], having: list[str], context: Context) -> str:
        lowered = self._assembly.query(outputs, having, context)
        dialects = (self._queries.dialect(each) for each in self._loaded())
        self.finished = finish(lowered, next(filter(None, dialects), ""))
        return self.finished.text

    def _conditions(self, visual: Visual, page: Page, report: Report) -> Iterator[Node]:
        filters = [*report.filters, *page.filters, *visual.filters]
        queries = [each.query for each in filters]
        queries += [query for slicer in _slicers(visual, page) for query in slicer.selections]
        yield from (Node("unknown", each.fault) for each in filters if each.fault)
        for query in queries:
            try:
                yield from Expressions(self._model, query).conditions()
            except MALFORMED:
                yield Node("unknown", "a filter on it is not in a form that Power BI is known to write")

    def _offered(self, visual: Visual, page: Page, report: Report) -> Iterator[str]:
        """What can decide the tile, though not as it is saved. A change to any of it still breaks it."""
        unset: list[ReportFilter] = [*report.filters, *page.filters, *visual.filters]
        fields: list[tuple[Json, Json]] = [
            (each.field, {}) for each in unset if not each.query and is_grouping(each.field)
        ]
        fields += [
            (each.field, slicer.query) for slicer in _slicers(visual, page) for each in slicer.projections
        ]
        for field, query in fields:
            try:
                term = self._lowering.column(Expressions(self._model, query).tree(field), Scope())
            except MALFORMED:
                continue
            # A slicer on a field that has gone is broken itself, but filters nothing.
            if fields_in(term):
                yield term
        expressions = Expressions(self._model, visual.query)
        shown = {expressions.tree(each.field).text for each in visual.projections}
        choices = [
            each for parameter in visual.parameters for each in self._choices(expressions.tree(parameter))
        ]
        if others := [each for each in choices if each.text not in shown]:
            names = listed(dict.fromkeys(each.text for each in others))
            self._notes.append(f"It is read with its saved fields; a viewer can switch to {names}.")
        for tree in (*others, *map(expressions.tree, visual.labels)):
            yield self._lowering.term(tree, Scope())

    def _choices(self, parameter: Node) -> list[Node]:
        table = self._model.table(parameter.args[0].text) if parameter.kind == "field" else None
        try:
            rows = parse(table.dax).args if table else ()
        except BadFormula:
            return []
        return [field for row in rows for cell in row.args if cell.text == "NAMEOF" for field in cell.args]

    def _is_date(self, term: str) -> bool:
        columns = (self._model.column(*each) for each in fields_in(term) if each.mark == term)
        return any(each and each.is_date for each in columns)

    def _loaded(self) -> list[Table]:
        tables = (self._model.table(name) for name in self._assembly.tables)
        return [each for each in tables if each and not each.dax and not each.calculation_items]

    def _imported(self) -> list[Table]:
        return [each for each in self._loaded() if each.is_imported]

    def _risks(self, roles: list[str]) -> Iterator[str]:
        if imported := self._imported():
            yield (
                f"Power BI imports a copy of {listed(each.name for each in imported)}, so this shows "
                "the data as of the model's last refresh, whatever the warehouse holds now."
            )
        if incremental := [each.name for each in imported if each.refreshes_incrementally]:
            yield (
                f"Incremental refresh reloads only the recent periods of {listed(incremental)}, "
                "so a correction to older rows never arrives."
            )
        if roles:
            yield f"Row-level security ({listed(dict.fromkeys(roles))}) can give each viewer different rows."


def label_of(tree: Node) -> str:
    if tree.kind in ("field", "table"):
        return tree.text
    inner = next(filter(None, map(label_of, tree.args)), "")
    if tree.kind == "call" and len(tree.args) == 1 and "_" not in tree.text and tree.text != "SUBQUERY":
        return f"{_WORDS.get(tree.text, tree.text.capitalize())} of {inner}"
    return inner or ("Value" if tree.kind == "call" and tree.args else "")


def _slicers(visual: Visual, page: Page) -> list[Visual]:
    slicers = (each for each in page.visuals if each.is_slicer and each is not visual)
    return [each for each in slicers if (each.id, visual.id) not in page.unfiltered]
