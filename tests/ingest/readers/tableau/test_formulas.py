"""Calculated fields, run on DuckDB."""

import random
from datetime import date, datetime

import pytest

from graph.core.facts import Formula
from graph.sql.resolving import resolve
from ingest.readers.tableau import formulas, functions
from tests.ingest.readers.tableau.bookshop import (
    GENRE,
    PRICE,
    calculated,
    keep,
    lineage,
    members,
    parameters,
    rows,
    sheet,
    source,
    tag,
    tile,
    within,
    workbook,
)

OF_THE_SECOND_SALE = {
    "1 + 2 * 3 - 4 - 1": 2,
    "-2 ^ 2 + 7 % 4": 7,
    "[Price] / 2": 12.5,
    "[Price] / 0": None,
    "Price - (3 - 1) // a bare name, and a [comment]": 23,
    "NOT [Price] > 30 AND [Id] == 2 OR FALSE": True,
    '[Genre] + \' // \' + STR([Price]) + """"': 'poetry // 25"',
    "if [Price] < 10 then 'low' ELSEIF [Price] < 30 THEN 'mid' /* [Town] */ else 'high' end": "mid",
    "CASE [Genre] WHEN 'crime' THEN 1 WHEN IN ('poetry', 'plays') THEN 2 END": 2,
    "[Genre] IN ('crime', 'plays')": False,
    "IIF(NULL > 1, 'yes', 'no', 'unknown')": "unknown",
    "ZN(NULL) + IFNULL(NULL, 2) + MAX([Price], 30) + MIN(1, 2)": 33,
    "INT(-2.7) + ROUND(1.26, 1) * 10 + DIV(7, 2)": 14,
    "UPPER(LEFT([Genre], 2)) + MID([Genre], 3, 2) + SPLIT('a-b', '-', 2)": "POetb",
    "CONTAINS([Genre], 'et') AND STARTSWITH([Genre], 'po') AND ENDSWITH([Genre], 'ry')": True,
    r"REGEXP_EXTRACT('no. 42', '(\d+)')": "42",
    "DATEDIFF('month', [Sold], #2024-02-01#)": 1,
    "DATEPART('quarter', [Sold]) + YEAR([Sold]) + DATEPART('weekday', [Sold])": 2029,
    "DATE(DATETRUNC('month', DATEADD('hour', 2, [Sold])))": date(2024, 2, 1),
    "[Sold] + 1": datetime.fromisoformat("2024-02-01 23:00"),
    "DATE(DATETRUNC([Parameters].[Grain], [Sold]))": date(2024, 1, 1),
    "RAWSQL_INT('%1 * 2 + buyer_id', [Price] + 1)": 53,
    " + ".join(["[Id]"] * 200): 400,
}


def showing(formula, *pills, view="", more="", **settings):
    sources = source(calculated("It", formula), more, **settings) + parameters(Grain='"year"')
    return workbook(sheet(*pills, "usr:It:qk", view=view), sources)


@pytest.mark.parametrize("formula", OF_THE_SECOND_SALE, ids=lambda text: text[:40])
def test_a_formula_gives_its_value(formula):
    assert rows(showing(formula, view=within("none:Id:qk", 2, 2))) == {(OF_THE_SECOND_SALE[formula],)}


TWO_GENRES = keep(GENRE, members(GENRE, '"crime"', '"poetry"'))
BY_GENRE = {
    "SUM([Price]) / COUNTD([Buyer])": (25, 25),
    "ATTR([Buyer])": (None, 1),
    "SUM([Number of Records])": (2, 1),
    "MEDIAN([Price]) + PERCENTILE([Price], 1)": (65, 50),
    # FIXED comes before the sheet's filter; INCLUDE and EXCLUDE come after it.
    "MIN({SUM([Price])})": (100, 100),
    "MAX({FIXED [Buyer] : SUM([Price])})": (45, 35),
    "MAX({INCLUDE [Buyer] : SUM([Price])})": (40, 25),
    "ATTR({EXCLUDE [Genre] : SUM([Price])})": (75, 75),
    "MIN({MAX({FIXED [Buyer] : COUNT([Id])})})": (2, 2),
    "SUM(IF [Sold] = {FIXED [Buyer] : MIN([Sold])} THEN [Price] END)": (50, None),
    "RUNNING_SUM(SUM([Price]))": (50, 75),
    "SUM([Price]) - LOOKUP(SUM([Price]), -1)": (None, -25),
    "TOTAL(SUM([Price])) + WINDOW_MAX(COUNT([Id]))": (77, 77),
    "RANK(SUM([Price]), 'asc') * 10 + INDEX()": (21, 12),
}


@pytest.mark.parametrize("formula", BY_GENRE)
def test_a_summary_has_its_level_of_detail(formula):
    crime, poetry = BY_GENRE[formula]
    assert rows(showing(formula, GENRE, view=TWO_GENRES)) == {("crime", crime), ("poetry", poetry)}


def test_a_context_filter_comes_before_fixed():
    in_context = keep(GENRE, members(GENRE, '"crime"'), context="true")
    assert rows(showing("MIN({SUM([Price])})", view=in_context)) == {(50,)}


def test_a_context_filter_can_itself_be_fixed():
    big = calculated("Big", "{FIXED [Buyer] : SUM([Price])} > 40")
    view = keep("none:Big:nk", members("none:Big:nk", "true"), context="true")
    assert rows(showing("MIN({SUM([Price])})", view=view, more=big)) == {(45,)}


@pytest.mark.parametrize(
    ("formula", "approximate"),
    [("SUM({FIXED [Buyer] : SUM([Price])})", True), ("MAX({FIXED [Buyer] : SUM([Price])})", False)],
)
def test_a_sum_over_repeated_results_is_marked_approximate(formula, approximate):
    assert tile(showing(formula))[0].approximate is approximate


def test_bins_and_groups():
    bins = tag("calculation", class_="bin", formula="[Price]", size_parameter="[Parameters].[Step]")
    light = tag("bin", tag("value", '"poetry"'), tag("value", "%null%"), value='"light"')
    groups = tag("calculation", light, class_="categorical-bin", column="[Genre]", default='"heavy"')
    fields = source(tag("column", bins, name="[Band]"), tag("column", groups, name="[Kind]"))
    found = rows(workbook(sheet("none:Band:ok", "none:Kind:nk", PRICE), fields + parameters(Step=25)))
    assert found == {(0, "heavy", 30), (0, "light", 5), (25, "heavy", 40), (25, "light", 25)}


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("MAX(HEXBINX([Price], [Id]))", "HEXBINX()"),
        ("SCRIPT_REAL('x', SUM([Price]), SUM([Id]))", "table calculation SCRIPT_REAL"),
        ("IF [Price] > THEN [Id]", "'It' does not parse (unexpected THEN)"),
        ("(" * 500 + "[Price] + [Id]" + ")" * 500, "nested over 100 levels"),
        ("LEFT([Price], [Id], 3)", "LEFT()"),
    ],
    ids=range(5),
)
def test_what_is_not_understood_keeps_its_fields_and_says_so(formula, said):
    node, statement = tile(showing(formula))
    values, _, gaps = lineage(statement)
    assert (values, gaps, node.approximate) == ({"sales.price", "sales.id"}, [], True)
    assert said in node.unread[0]


def test_a_missing_field_is_a_gap():
    assert "has no field 'Cost'" in lineage(tile(showing("SUM([Price] - [Cost])"))[1])[2][0]


@pytest.mark.parametrize(
    ("others", "reason"),
    [
        (calculated("F0", "[It]"), "defined by way of itself"),
        (calculated("F0", "{FIXED [Id] : SUM([It])}"), "nested over 150 levels"),
        ("".join(calculated(f"F{n}", f"[F{n + 1}] * [F{n + 1}]") for n in range(40)), "expand to over"),
        (calculated("F0", "IIF(" * 40 + "[Id]" + ", 1, 2)" * 40), "expand to over"),
        (
            calculated(
                "F0", "{MAX(" + "CASE " * 40 + "[Id]" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 40 + ")}"
            ),
            "expand to over",
        ),
    ],
    ids=["circle", "circle through a level of detail", "doubling", "nested IIF", "nested CASE"],
)
def test_formulas_cannot_expand_without_bound(others, reason, monkeypatch):
    monkeypatch.setattr("ingest.readers.tableau.drafts.MAX_TERMS", 2000)
    assert reason in tile(showing("[F0]", more=others))[1].gap


def test_formulas_are_shown_with_captions():
    net = calculated("Calculation_1", "[Price] * 0.8", caption="Net [EUR]")
    node, _ = tile(showing("SUM([Calculation_1]) // not [Calculation_1]", "tmn:Sold:qk", more=net))
    assert node.formulas == (
        Formula("It", "SUM([Net [EUR]]]) // not [Calculation_1]", "it"),
        Formula("Net [EUR]", "[Price] * 0.8"),
    )
    assert (node.metric, node.period_column) == ("It", "month_sold")


@pytest.mark.parametrize("kind", ["sqlserver", "snowflake", "bigquery", "teradata"])
def test_every_function_keeps_its_columns_in_each_dialect(kind):
    calls = []
    for name in filter(
        lambda each: each.isupper() and each not in ("IF", "IN", "AND", "OR", "NOT"),
        {**functions.FUNCTIONS, **functions.AGGREGATES},
    ):
        unit = "'month', " if name in ("DATEPART", "DATETRUNC", "DATEDIFF", "DATEADD") else ""
        calls += [
            (f"{name}({unit}{', '.join(['[a]', '[b]', '[c]'][:count])})", "abc"[:count])
            for count in (1, 2, 3)
        ]
    fields = (calculated(f"f{at}", text) for at, (text, _) in enumerate(calls))
    pills = (f"usr:f{at}:qk" for at in range(len(calls)))
    _, statement = tile(workbook(sheet(*pills), source(*fields, fields={}, class_=kind)))
    (write,) = resolve(statement.sql, {}).writes
    found = {each.name: "".join(sorted({one.column for one in each.inputs})) for each in write.columns}
    assert {text: found.get(f"f{at}") for at, (text, _) in enumerate(calls)} == dict(calls)


def test_any_text_parses_to_something_that_keeps_its_fields():
    words = [
        "[a]",
        "[b]",
        "1",
        "'x'",
        "(",
        ")",
        ",",
        "+",
        "-",
        "{",
        "}",
        ":",
        "IF",
        "THEN",
        "ELSE",
        "END",
        "CASE",
        "WHEN",
        "IN",
        "FIXED",
        "SUM",
        "NOT",
        "AND",
    ]
    chance = random.Random(6)
    for _ in range(1000):
        text = " ".join(chance.choices(words, k=chance.randint(1, 8)))
        term = repr(formulas.parse(text))
        assert all(f"name='{name}'" in term for name in "ab" if f"[{name}]" in text), text
