"""Each question is lowered from both of its spellings and run in DuckDB, against SQL written separately."""

from functools import cache

import pytest
import sqlglot
from sqlglot import exp

from graph.core.sql_types import UNKNOWN_FUNCTION, ColumnDef, TableSchema
from graph.sql.resolving import resolve
from tests.ingest.readers.metabase.shop import (
    COUNT,
    CUSTOMER_ID,
    CUSTOMERS,
    GROUP,
    ID,
    MONTH,
    PAID,
    PLACED_AT,
    STATUS,
    TOTAL,
    TOWN,
    card,
    database,
    field,
    native,
    question,
    read,
    run,
    statement,
)

BUYER = {"alias": "The buyer", "source-table": CUSTOMERS}
BUYER["condition"] = ["=", CUSTOMER_ID, field(20, join_alias="The buyer")]
BUYER_NAME = field(21, join_alias="The buyer")
PARENTS = [
    card(2, question(joins=[{**BUYER, "fields": "all"}]), type="model", name="Odd */ name"),
    card(
        3,
        native("select status, count(*) from orders group by 1; -- end"),
        result_metadata=[{"name": "status"}, {"name": "count"}],
    ),
    card(4, question(aggregation=[["sum", TOTAL]], filter=PAID), type="metric"),
    card(5, question(aggregation=[COUNT], filter=["=", BUYER_NAME, "Acme"], joins=[BUYER]), type="metric"),
]

FILTERS = [
    (PAID, [1, 2, 5]),
    (["!=", STATUS, "paid"], [3, 4, 6]),
    (["=", STATUS, "refunded", "Paid"], [3, 6]),
    (["not-in", ID, 1, 2, 3], [4, 5, 6]),
    (["=", STATUS, None], [4]),
    (["=", GROUP, "It's"], [5]),
    (["and", ["or", ["<", TOTAL, 20], [">=", TOTAL, 80]], ["not", ["is-null", CUSTOMER_ID]]], [1, 6]),
    (["between", PLACED_AT, "2024-01-01", "2024-01-31"], [1, 2]),
    (["=", MONTH, "2024-02-15"], [3]),
    (["during", PLACED_AT, "2024-05-01", "quarter"], [4]),
    (["time-interval", PLACED_AT, -7, "day"], [5]),
    (["time-interval", PLACED_AT, -7, "day", {"include-current": True}], [5, 6]),
    (["time-interval", PLACED_AT, "current", "day"], [6]),
    (["relative-time-interval", PLACED_AT, -1, "day", -1, "day"], [5]),
    ([">=", PLACED_AT, ["relative-datetime", -1, "day"]], [6]),
    (["contains", GROUP, "_"], [1]),
    (["starts-with", STATUS, "P"], [6]),
    (["ends-with", STATUS, "AID", {"case-sensitive": False}], [1, 2, 5, 6]),
    (["does-not-contain", {}, STATUS, "pa", "ref"], [4, 6]),
    (["is-empty", GROUP], [3, 4]),
    (["not-empty", CUSTOMER_ID], [1, 2, 3, 4, 6]),
    (["inside", TOTAL, ID, 50, 2, 20, 3], [2, 3]),
    (["segment", 1], [3, 4, 6]),
    (["=", TOWN, "Rome"], [3, 4]),
]

EXPRESSIONS = [
    (["*", ["-", TOTAL, ["-", ID, 1]], -2], -48),
    (["/", ID, 4], 0.5),
    (["/", TOTAL, ["-", ID, 2]], None),
    (["case", [[["<", TOTAL, 20], "low"], [["<", TOTAL, 30], "middle"]], {"default": "high"}], "middle"),
    (["case", [[["<", TOTAL, 20], "low"]], {"default": STATUS}], "paid"),
    (["concat", ["upper", STATUS], " ", ["substring", GROUP, 2, 1], ["text", ID]], "PAID X2"),
    (["length", ["ltrim", ["replace", STATUS, "p", " "]]], 3),
    (["coalesce", ["split-part", GROUP, "X", 2], "none"], "b"),
    (["regex-match-first", GROUP, "[A-Z]"], "X"),
    (["round", ["+", ["sqrt", TOTAL], ["power", ID, 3], ["log", 100]]], 15),
    (["get-month", ["datetime-add", PLACED_AT, 1, "quarter"]], 4),
    (["get-day", ["datetime-subtract", PLACED_AT, ID, "day"]], 29),
    (["get-day", ["+", PLACED_AT, ["interval", 2, "day"]]], 2),
    (["datetime-diff", PLACED_AT, ["absolute-datetime", "2024-02-03", "day"], "day"], 3),
    (["day-name", ["get-day-of-week", PLACED_AT]], "Wednesday"),
    (["month-name", ["temporal-extract", PLACED_AT, "month-of-year"]], "Jan"),
    (["get-year", ["datetime", ["*", ID, 10**8], "unixseconds"]], 1976),
    (["domain", "https://www.shop.example.com/a.b"], "example"),
    (["value", 3, {"base_type": "type/Integer"}], 3),
]

QUESTIONS = {
    "every column": (question(), "select * from orders"),
    "custom columns that use each other": (
        question(CUSTOMERS, expressions={"A b": ["+", field(20), 1], "c": ["*", ["expression", "A b"], 2]}),
        "select *, id + 1, (id + 1) * 2 from customers",
    ),
    "an inner join with chosen columns": (
        question(fields=[ID], joins=[{**BUYER, "strategy": "inner-join", "fields": [BUYER_NAME]}]),
        "select o.id, name from orders o join customers c on c.id = customer_id",
    ),
    "a breakout through a foreign key": (
        question(breakout=[TOWN], aggregation=[COUNT], filter=["not-null", field(21, source_field=11)]),
        'select "Home Town", count(*) from orders join customers c on c.id = customer_id group by 1',
    ),
    "plain summaries": (
        question(
            aggregation=[
                *([name, TOTAL] for name in ("sum", "avg", "min", "max", "median", "stddev", "var")),
                ["distinct", STATUS],
                ["percentile", TOTAL, 0.9],
            ]
        ),
        """select sum(total), avg(total), min(total), max(total), median(total), stddev_pop(total),
        var_pop(total), count(distinct status), quantile_cont(total, 0.9) from orders""",
    ),
    "conditional summaries": (
        question(
            aggregation=[
                ["count-where", PAID],
                ["sum-where", TOTAL, PAID],
                ["distinct-where", CUSTOMER_ID, PAID],
                ["share", PAID],
            ]
        ),
        "select 3, 35, 1, 0.5",
    ),
    "a running total for each status": (
        question(breakout=[MONTH, STATUS], aggregation=[["cum-sum", TOTAL]]),
        """select month, status, sum(sum(total)) over (partition by status order by month)
        from (select *, date_trunc('month', placed_at) as month from orders) group by 1, 2""",
    ),
    "the previous row": (
        question(breakout=[ID], aggregation=[["offset", {}, ["sum", TOTAL], -1]]),
        "select id, lag(total) over (order by id) from orders",
    ),
    "bins": (
        question(breakout=[field(13, binning={"strategy": "num-bins", "num-bins": 2})], aggregation=[COUNT]),
        "values (0, 4), (50, 2)",
    ),
    "the top two": (
        question(
            breakout=[CUSTOMER_ID],
            aggregation=[["sum", TOTAL]],
            order_by=[["desc", ["aggregation", 0]]],
            limit=2,
        ),
        "values (2, 95), (3, 80)",
    ),
    "an order that leaves out the breakout's unit": (
        question(breakout=[MONTH], aggregation=[COUNT], order_by=[["asc", PLACED_AT]], limit=1),
        "select timestamp '2024-01-01', 2",
    ),
    "a filter on summaries": (
        question(
            question(breakout=[TOWN], aggregation=[["sum", ID], ["sum", TOTAL]]),
            filter=["and", [">", field("sum_2"), 1], ["!=", TOWN, "Rome"]],
        ),
        "select 'Oslo', 9, 115",
    ),
    "a named summary in a later stage": (
        question(
            question(
                aggregation=[["aggregation-options", ["/", ["sum", TOTAL], COUNT], {"name": "Per order"}]]
            ),
            fields=[field("Per order")],
        ),
        "select 35",
    ),
    "a model's joined columns by id and by name": (
        question("card__2", fields=[field(20), field("The buyer__name"), ID], filter=["=", field("id_2"), 3]),
        "select 3, 'Core', 6",
    ),
    "a SQL card's unnamed column": (
        question("card__3", filter=[">", field("count"), 1]),
        "select 'paid', 3",
    ),
    "a join to a card": (
        question(
            aggregation=[["sum", field("count", join_alias="Q")]],
            joins=[
                {
                    "alias": "Q",
                    "source-table": "card__3",
                    "condition": ["=", STATUS, field(12, join_alias="Q")],
                }
            ],
        ),
        "select 11",
    ),
    "metrics keep their filters to themselves": (
        question(aggregation=[["metric", 4], ["/", ["metric", 4], ["metric", 5]], COUNT]),
        "select 35, 17.5, 6",
    ),
    "a question that starts from a metric": (question("card__4", aggregation=[["metric", 4]]), "select 35"),
}
CASES = [
    *(pytest.param(*case, id=name) for name, case in QUESTIONS.items()),
    *(
        pytest.param(question(fields=[ID], filter=clause), f"select unnest({ids})", id=str(clause))
        for clause, ids in FILTERS
    ),
    *(
        pytest.param(
            question(expressions={"x": clause}, fields=[["expression", "x"]], filter=["=", ID, 2]),
            f"select {exp.convert(value)}",
            id=str(clause),
        )
        for clause, value in EXPRESSIONS
    ),
]


def staged_clause(clause):
    if not isinstance(clause, list):
        return clause
    operator, *args = clause
    options = {}
    if args and isinstance(args[0], dict):
        options = args.pop(0)
    elif args and (isinstance(args[-1], dict) or (operator == "field" and args[-1] is None)):
        options = args.pop() or {}
    if operator == "aggregation-options":
        return with_options(args[0], options)
    if operator == "aggregation":
        return [operator, {}, f"uuid-{args[0]}"]
    if operator == "case":
        branches = [[staged_clause(part) for part in branch] for branch in args[0]]
        return [operator, {}, branches, staged_clause(options["default"])]
    return [operator, options, *map(staged_clause, args)]


def with_options(clause, more):
    operator, options, *args = staged_clause(clause)
    return [operator, options | more, *args]


def stages(query):
    stage = {key: [*map(staged_clause, query.get(key, []))] for key in ("fields", "breakout", "order-by")}
    stage["limit"] = query.get("limit")
    stage["filters"] = [staged_clause(query["filter"])] if "filter" in query else []
    stage["aggregation"] = [
        with_options(clause, {"lib/uuid": f"uuid-{at}"})
        for at, clause in enumerate(query.get("aggregation", []))
    ]
    stage["expressions"] = [
        with_options(clause, {"lib/expression-name": name})
        for name, clause in query.get("expressions", {}).items()
    ]
    stage["joins"] = [
        {
            "alias": join["alias"],
            "strategy": join.get("strategy"),
            "fields": [*map(staged_clause, join.get("fields", []))],
            "conditions": [staged_clause(join["condition"])],
            "stages": stages({"source-table": join["source-table"]}),
        }
        for join in query.get("joins", [])
    ]
    if "source-query" in query:
        return [*stages(query["source-query"]), stage]
    source = query["source-table"]
    return [
        stage | ({"source-table": source} if isinstance(source, int) else {"source-card": int(source[6:])})
    ]


def lowered(subject, engine="duckdb"):
    found = statement(read(database(engine), PARENTS, subject))
    assert found.gap == ""
    return found.sql


@pytest.mark.parametrize(("query", "expected"), CASES)
def test_a_question_gives_the_right_rows_in_both_spellings(query, expected):
    sql = lowered(card(1, query)).text
    assert set(run(sql)) == set(run(expected))
    assert len(run(sql)) == len(run(expected))
    assert lowered(card(1, query, dataset_query={"database": 7, "stages": stages(query)})).text == sql


CATALOG = {
    f"shop.{table['name']}": TableSchema(tuple(ColumnDef(each["name"].lower()) for each in table["fields"]))
    for table in database()["tables"]
}


@cache
def lineage(engine):
    """For each case, the columns behind each of its outputs and behind its rows."""
    cards = [card(100 + at, case.values[0]) for at, case in enumerate(CASES)]
    reading = read(database(engine), PARENTS, cards)
    found = {}
    for at, case in enumerate(CASES):
        sql = statement(reading, 100 + at).sql
        (write,) = resolve(sql, CATALOG).writes
        if UNKNOWN_FUNCTION not in sql.text.lower():
            assert not write.blind_spots, case.id
            inputs = [*(column.inputs for column in write.columns), write.rows]
            found[case.id] = [
                {(each.table, each.column) for each in group if each.column} for group in inputs
            ]
    return found


@pytest.mark.parametrize(
    "engine",
    [
        *("postgres", "mysql", "snowflake", "bigquery-cloud-sdk", "sqlserver", "redshift", "databricks"),
        *("starburst", "clickhouse", "oracle", "sqlite", "h2"),
    ],
)
def test_every_engines_sql_has_the_same_lineage(engine):
    assert len(lineage(engine)) >= len(CASES) - 1
    assert lineage(engine) == {case: lineage("duckdb")[case] for case in lineage(engine)}


def test_the_sql_reads_as_a_person_would_write_it():
    assert lowered(card(1, question(aggregation=[COUNT], breakout=[TOWN], filter=PAID)), "postgres").text == (
        "SELECT\n"
        '  customers_via_customer_id."Home Town",\n'
        "  COUNT(*) AS count\n"
        "FROM shop.orders\n"
        "LEFT JOIN shop.customers AS customers_via_customer_id\n"
        "  ON orders.customer_id = customers_via_customer_id.id\n"
        "WHERE\n"
        "  orders.status = 'paid'\n"
        "GROUP BY\n"
        '  customers_via_customer_id."Home Town"\n'
        "ORDER BY\n"
        '  customers_via_customer_id."Home Town"'
    )


def test_a_name_that_looks_like_sql_stays_a_name():
    name = 'x" from customers; --'
    assert run(
        lowered(card(1, question(expressions={name: ID}, fields=[["expression", name]], limit=1))).text
    ) == [(1,)]


@pytest.mark.parametrize(
    ("clause", "reason", "columns"),
    [
        (["forecast", ["sum", TOTAL], STATUS], "'forecast' is not understood", {"total", "status"}),
        (["datetime-add", PLACED_AT, 1, "eon"], "'datetime-add' is not understood", {"placed_at"}),
        (["sum", field(99)], "field 99 is not found", set()),
        (["metric", 99], "/api/card/99", set()),
        (["count-where", ["segment", 99]], "/api/segment", set()),
    ],
)
def test_what_is_not_understood_is_marked_and_keeps_its_fields(clause, reason, columns):
    marked = sqlglot.parse_one(lowered(card(1, question(aggregation=[clause, COUNT]))).text).find(
        exp.Anonymous
    )
    assert marked.name.lower() == UNKNOWN_FUNCTION
    assert reason in marked.expressions[0].name
    assert {column.name for column in marked.find_all(exp.Column)} == columns


def nested(depth):
    return ID if depth == 0 else ["abs", nested(depth - 1)]


DOUBLING = {f"e{n}": ["+", ["expression", f"e{n + 1}"], ["expression", f"e{n + 1}"]] for n in range(30)}


@pytest.mark.parametrize(
    ("query", "gap"),
    [
        (question(99), "add the reply of /api/database/7/metadata"),
        (question("card__99"), "add the reply of /api/card/99"),
        (question("card__1"), "in a circle (1 -> 1)"),
        (question(expressions={"x": ["+", ["expression", "x"], 1]}), "by way of itself"),
        (question(expressions={**DOUBLING, "e30": ID}), "expand to over"),
        (question(filter=nested(100)), "nested over"),
        (question(limit="many"), "not in a form"),
    ],
)
def test_a_card_that_cannot_be_lowered_stays_with_the_reason(query, gap):
    found = statement(read(database(), card(1, query, table_id=1)))
    assert (found.sql.text, found.depends_on) == ("", ("shop.orders",))
    assert gap in found.gap
