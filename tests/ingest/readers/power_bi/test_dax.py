import pytest

from tests.ingest.readers.power_bi.ferries import (
    filters,
    lineage,
    one_of,
    rows,
    statement,
    table,
    tile,
    with_measure,
    with_query,
)


@pytest.mark.parametrize(
    ("dax", "expected"),
    [
        ("[takings]", 700),
        ("DIVIDE([Takings], COUNTROWS(trips), 0) // per trip", 175),
        ("SUM('Trips'[Margin])", 1390),
        ("SUMX(FILTER(Trips, Trips[Fare] > 100 && NOT Trips[Id] IN {4}), [Fare] * 2)", 1200),
        ('CALCULATE([Takings], Routes[Sea] = "west")', 300),
        ('CALCULATE([Takings], Trips[Harbour] <> "Oban")', 400),
        ('CALCULATE([Takings], Trips[State] = "cancelled")', 700),
        ('CALCULATE(CALCULATE(SUM(Trips[Fare]), KEEPFILTERS(Trips[Id] > 1)), Trips[Id] < 3)', 200),
        ("CALCULATE([Takings], Days[Month] = 1)", 100),
        ("CALCULATE([Takings], Days[Month] = 1, USERELATIONSHIP(Days[Day], Trips[Booked]))", 700),
        ("CALCULATE(COUNTROWS(Routes), Trips[Id] = 1)", 3),
        ("CALCULATE(DISTINCTCOUNT(Routes[Port]), FILTER(Trips, Trips[Id] = 1))", 1),
        ("CALCULATE(DISTINCTCOUNT(Routes[Port]), Trips[Id] = 1, CROSSFILTER(Trips[Route], Routes[Route], Both))", 1),
        ("VAR top = MAX(Trips[Fare])\nRETURN CALCULATE(COUNTROWS(Trips), Trips[Fare] < top)", 3),
        ("[Takings] - [Repairs]", 679),
        ("COUNTROWS(VALUES(Routes[Sea]))", 2),
        ('SWITCH(TRUE(), [Takings] > 999, "high", [Takings] > 9, "it\'s ""fair""", "low")', 'it\'s "fair"'),
        ('SELECTEDVALUE(Routes[Sea], "both") & "!"', "both!"),
        ("-2 ^ 2 + 3 * 4 /* and */ - 1", 7),
    ],
)  # fmt: skip
def test_a_measure_gives_the_number_that_dax_defines(dax, expected):
    assert rows(with_measure(dax)) == {(expected,)}


@pytest.mark.parametrize(
    ("dax", "expected"),
    [
        ("[Takings]", {("Oban", 300), ("Wick", 400)}),
        ("[Takings] - [Repairs]", {("Oban", 288), ("Wick", 400), ("Mull", -9)}),
        ("CALCULATE([Takings], ALL(Routes)) - [Takings]", {("Oban", 400), ("Wick", 300)}),
        ("CALCULATE([Takings], ALL(Trips)) - [Takings]", {("Oban", 400), ("Wick", 300)}),
        ("CALCULATE([Takings], ALLEXCEPT(Routes, Routes[Port]))", {("Oban", 300), ("Wick", 400)}),
        ("CALCULATE([Takings], REMOVEFILTERS(), VALUES(Routes[Port]))", {("Oban", 300), ("Wick", 400)}),
    ],
)
def test_a_measure_is_split_by_the_groups_that_it_does_not_clear(dax, expected):
    assert rows(with_measure(dax, "Routes.Port")) == expected


@pytest.mark.parametrize(("function", "expected"), [("ALL", 700), ("ALLSELECTED", 300)])
def test_allselected_keeps_the_filters_that_all_clears(function, expected):
    files = with_measure(
        f"CALCULATE([Takings], {function}(Routes))", **filters(one_of("Routes.Sea", "'west'"))
    )
    assert rows(files) == {(expected,)}


def test_a_tile_holds_only_what_decides_it():
    assert lineage(with_measure("[Takings]")) == ({"trips.fare"}, {"trips.state"})
    assert not tile(with_measure("[Takings]")).unread


@pytest.mark.parametrize(
    ("dax", "columns"),
    [
        ("TOTALYTD([Takings], Days[Day])", "trips.state days.day trips.sailed_on"),
        ("AVERAGEX(VALUES(Days[Month]), [Takings])", "trips.state days.month days.day trips.sailed_on"),
        ("RANKX(ALL(Routes), [Takings])", "trips.state routes.route_id trips.route_id"),
        ("LOOKUPVALUE(Trips[Fare], Trips[Id], MAX(Repairs[cost]))", "trips.trip_id repairs.cost"),
        ("CALCULATE(SUM(Trips[Fare]), TREATAS(VALUES(Repairs[route_id]), Trips[Id]))", "trips.trip_id repairs.route_id"),
        ('MAXX(SUMMARIZE(Trips, Trips[State], "n", SUM(Trips[Fare])), [n])', "trips.state"),
        ("COUNTROWS(NEVERHEARDOF(VALUES(Trips[Fare])))", ""),
        ("COUNTROWS(UNION(Routes, FILTER(Trips, [Fare] > 1)))", ""),
        ("NEVERHEARDOF(Trips[Fare], Routes[Sea])", "routes.sea"),
    ],
)  # fmt: skip
def test_dax_that_is_partly_read_keeps_its_fields_and_says_so(dax, columns):
    files = with_measure(dax)
    assert set.union(*lineage(files)) == {"trips.fare", *columns.split()}
    assert tile(files).unread
    assert not statement(files).gap


@pytest.mark.parametrize(
    ("dax", "reason"),
    [
        ("[Takings] + [Gone]", "no column or measure [Gone]"),
        ("COUNTROWS(Gone)", "no table Gone"),
        ("SUM(Trips[Fare]\n+", "the DAX of Tested does not parse: it ends too soon on its line 2"),
        ("[Tested] + 1", "refers to itself"),
        ("(" * 500 + "1" + ")" * 500, "nested over 100 deep"),
        ("VAR v0 = 1 " + "".join(f"VAR v{n + 1} = v{n} * v{n} " for n in range(60)) + "RETURN v60", "expand to over"),
    ],
    ids=lambda each: each[:20],
)  # fmt: skip
def test_dax_that_cannot_be_read_is_a_gap_with_its_reason(dax, reason):
    assert reason in statement(with_measure(dax)).gap


def test_the_formulas_that_a_tile_rests_on_are_kept():
    found = tile(with_measure("[Takings] / SUM(Trips[Margin])"))
    assert found.metric == "Tested"
    assert [(each.name, each.column) for each in found.formulas] == [
        ("Tested", "tested"),
        ("Takings", ""),
        ("Trips[Margin]", ""),
    ]


def test_a_calculation_item_wraps_the_measure():
    items = "calculationGroup\n\tcalculationItem Twice = SELECTEDMEASURE() * 2\n\tcalculationItem Same = SELECTEDMEASURE()"
    model = {"tables/Ways.tmdl": table("Ways", ["Way<Name"], "", items, "calculationGroup")}
    assert rows(with_measure("SUM(Trips[Fare])", model=model, **filters(one_of("Ways.Way", "'Twice'")))) == {
        (3000,)
    }
    assert rows(with_measure("SUM(Trips[Fare])", model=model)) == {(1500,)}


@pytest.mark.parametrize(
    ("dax", "columns", "expected"),
    [
        ('FILTER(Routes, Routes[Sea] = "north")', ["Port<Routes[Port]"], {("Wick",)}),
        ('SELECTCOLUMNS(Trips, "a", RELATED(Routes[Port]), "b", [Id] > 3)', ["a<[a]", "b<[b]"], {("Oban", False), ("Wick", False), ("Wick", True)}),
        ("SUMMARIZE(Trips, Routes[Sea])", ["Sea<Routes[Sea]"], {("west",), ("north",)}),
    ],
)  # fmt: skip
def test_a_calculated_table_reads_the_tables_that_it_is_made_from(dax, columns, expected):
    assert rows(with_query(dax, *columns, kind="calculated")) == expected


def test_a_union_takes_each_column_from_every_table():
    dax = 'UNION(SELECTCOLUMNS(Trips, "a", [Fare]), SELECTCOLUMNS(Repairs, "b", [cost]))'
    assert lineage(with_query(dax, "a<[a]", kind="calculated"))[0] == {"trips.fare", "repairs.cost"}
