"""A worksheet, or a whole data source, as one SQL query."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from ingest.readers.shared.sql_trees import literal, ordered, unused, when
from ingest.readers.shared.tiles import CannotLower
from ingest.readers.tableau.drafts import Draft
from ingest.readers.tableau.selects import Level, Select
from ingest.readers.tableau.sheets import Sheet
from ingest.readers.tableau.sources import DataSource
from ingest.readers.tableau.terms import Field, Stored
from ingest.readers.tableau.workbooks import Workbook, has_own_detail

_KEPT = "mark_is_shown"


@dataclass
class SheetQuery:
    sheet: Sheet
    draft: Draft | None = None
    columns: dict[Field, str] = field(default_factory=dict)

    def sql(self) -> str:
        sheet, workbook, source = self.sheet, self.sheet.workbook, self.sheet.source
        if not sheet.shown:
            raise CannotLower("the sheet shows no field")
        self.draft = draft = Draft(workbook, source)
        filters = sheet.filters()
        on_marks = [each for each in filters if workbook.is_aggregate(each.condition, source)]
        on_rows = tuple(each for each in filters if each not in on_marks)
        select = Select(draft, Level(source, sheet.dimensions, on_rows, sheet.linked))

        items: list[exp.Expr] = []
        for shown in sorted(sheet.shown, key=lambda each: each not in sheet.dimensions):
            words = "_".join(re.findall(r"[^\W_]+", workbook.caption(shown, source).lower()))[:60]
            self.columns[shown] = name = unused(words or "value", [_KEPT, *self.columns.values()])
            items.append(exp.Alias(this=select.lower(shown), alias=draft.name(name)))
        tests = [select.lower(each.condition) for each in on_marks]
        # A filter on a table calculation hides marks after everything else is computed.
        hiding = [each for each in tests if each.find(exp.Window)]
        having = [each for each in tests if not each.find(exp.Window)]
        if hiding:
            items.append(exp.alias_(when(exp.and_(*hiding), literal(1)), _KEPT))
        sorts = [] if hiding else [each for each in sheet.sorts if workbook.is_aggregate(each[0], source)]
        order = [
            ordered(select.lower(by), descending, draft.dialect) for by, descending in dict(sorts).items()
        ]

        summed = len(sheet.dimensions) < len(sheet.shown) or bool(on_marks or order)
        query = select.build(items, grouped=sheet.is_aggregated or summed)
        if having:
            query.having(*having, copy=False)
        if order:
            query.order_by(*order, copy=False)
        if hiding:
            marks = exp.Table(this=draft.cte("all marks", draft.sql(query)))
            names = [exp.Column(this=draft.name(each)) for each in self.columns.values()]
            query = exp.Select(expressions=names).from_(marks).where(exp.column(_KEPT).eq(1))
        return draft.whole(query)


def source_sql(draft: Draft) -> str:
    """Its rows, with a column for each row-level field, under the name that workbooks cite."""
    workbook, source = draft.workbook, draft.primary
    on_rows = tuple(each for each in source.filters if not workbook.is_aggregate(each.condition, source))
    select = Select(draft, Level(source, filters=on_rows))
    names = {name.lower(): name for name in (*source.stored, *source.columns)}.values()
    items = [
        exp.Alias(this=select.lower(Field(name)), alias=draft.name(name))
        for name in names
        if _is_of_a_row(Field(name), workbook, source)
    ]
    return draft.whole(select.build(items or [exp.Star()], grouped=False))


def _is_of_a_row(field: Field, workbook: Workbook, source: DataSource) -> bool:
    inside = [each for each, _ in workbook.terms_in(field, source)]
    return (
        any(isinstance(each, Stored) for each in inside)
        and not any(map(has_own_detail, inside))
        and not workbook.is_aggregate(field, source)
    )
