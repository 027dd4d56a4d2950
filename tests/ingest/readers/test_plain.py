import csv
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from graph.core.facts import (
    CheckStatus,
    Declaration,
    DeclaredColumn,
    LoadStatus,
    Placement,
    Statement,
    Unreadable,
)
from graph.core.sql_types import Defaults, Sql
from ingest.readers import plain
from ingest.readers.plain import workbook
from ingest.readers.shared.reading import Options
from tests.support import file_set

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
LOADS = [
    ["dataset", "period", "loaded_at", "rows", "error"],
    ["Shop.Orders", "2024-03-21", "2024-03-22T06:10:00", "1200", ""],
    ["refunds", "2024-03-21", "2024-03-22T06:15:00", "", 'Café said "no", twice;\nthen left'],
]


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def read(data, name="input.csv", **options):
    (reading,) = plain.read(file_set({name: data}), Options(**options))
    return reading


def as_csv(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


def as_xlsx(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def of_type(reading, kind):
    return [fact for fact in reading.facts if isinstance(fact, kind)]


def load(period="2024-03-21", loaded_at="2024-03-22", more=(), **cells):
    rows = [["dataset", "period", "loaded_at", *cells], ["t", period, loaded_at, *cells.values()], *more]
    return read(as_csv(rows))


RECORDS = [dict(zip(LOADS[0], row, strict=True)) for row in LOADS[1:]]
FORMS = {
    "plain.csv": as_csv(LOADS),
    "quoted.csv": as_csv(LOADS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "semicolons.csv": ("sep=;\n" + as_csv(LOADS, delimiter=";")).encode("cp1252"),
    "unicode.txt": as_csv(LOADS, delimiter="\t").encode("utf-16"),
    "titled.csv": as_csv(
        [['The "loads', ""], [], ["Dataset ", "PERIOD", "Loaded At", "Rows", "Error"], *LOADS]
    ),
    "book.xlsx": as_xlsx(notes=[["Hello"]], loads=[["Loads"], [], *LOADS]),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"tags": ["a"], "count": 2, "loads": RECORDS}),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_reads_the_same(name):
    reading = read(FORMS[name], name)
    assert reading.problems == []
    assert [(each.dataset, each.loaded_at, each.rows, each.status, each.error) for each in reading.loads] == [
        ("shop.orders", at(2024, 3, 22, 6, 10), 1200, LoadStatus.SUCCESS, ""),
        ("refunds", at(2024, 3, 22, 6, 15), None, LoadStatus.FAILED, LOADS[2][4]),
    ]


def test_a_bi_row_gives_a_tile_on_its_dashboard():
    reading = read(
        "dashboard,tile,sql,owner,dialect,database,schema,views,metric\n"
        'Sales,Revenue,"select 1\nfrom t",finance; sales,PostgreSQL,Shop,Mart,"1,200",net\n'
        "SALES,Revenue,select 2\n",
        dialect="duckdb",
    )
    board, first, second = of_type(reading, Declaration)
    assert (board.name, first.name) == ("dashboard:Sales", "tile:Sales/Revenue")
    assert (first.owners, first.metric, first.properties) == (
        ("finance", "sales"),
        "net",
        (("views", "1200"),),
    )
    assert (second.name, second.title, second.line) == ("tile:Sales/2/Revenue", "Revenue", 4)
    assert [statement.sql for statement in of_type(reading, Statement)] == [
        Sql("select 1\nfrom t", "postgres", Defaults("shop", ("mart",)), first.name),
        Sql("select 2", "duckdb", target=second.name),
    ]
    upper, lower = of_type(reading, Placement)
    assert (upper.dashboard, upper.tile, upper.row < lower.row) == (board.name, first.name, True)


def test_a_tile_with_no_sql_stays_visible():
    reading = read("dashboard,tile,sql\nSales,Revenue,")
    assert "no SQL" in of_type(reading, Statement)[0].gap
    assert [problem.line for problem in reading.problems] == [2]


def test_a_check_keeps_its_details():
    header = "dataset,check,status,period,column,value,threshold,message"
    (check,) = read(f"{header}\nt,unique,Warning,2024-03-21,ID,3,0,dupes").checks
    assert (check.status, check.column, check.value, check.threshold) == (CheckStatus.WARN, "id", "3", "0")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t,c,maybe,2024-03-21", "status 'maybe' is not one of pass, warn, fail, error"),
        ("t,c,pass,2024-02-30", "period: '2024-02-30' is not a date"),
        ("t,c,pass,2024-03", "is not a date"),
        ("t,c,pass,2024-03-21 06:30", "not a day, a whole hour"),
        ("t,c,pass,2024-03-21 06:00 CST", "time zone 'CST'"),
        ("t,c,pass,2024-03-22..2024-03-20", "ends before it begins"),
        ("t,c,pass,01/02/2024", "could be day/month or month/day"),
        (",c,pass,2024-03-21", "'dataset' is empty"),
        ("t,c,d,pass,2024-03-21", "has 5 cells"),
        ('t,"c,pass,2024-03-21', "quote is not closed"),
    ],
)
def test_a_bad_row_names_its_line_and_costs_only_itself(row, message):
    reading = read(f'dataset,check,status,period\na,c,pass,2024-03-21\n{row}\nb,"c",pass,2024-03-21\n')
    assert [check.dataset for check in reading.checks] == ["a", "b"]
    (problem,) = reading.problems
    assert problem.line == 3
    assert message in problem.message


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_bad_json_record_names_its_line(name):
    lines = [json.dumps(RECORDS[0]), json.dumps({"dataset": "t"}), "7" if name == "a.json" else "{oops"]
    reading = read("[" + ",\n".join(lines) + "]" if name == "a.json" else "\n".join(lines), name)
    assert (len(reading.loads), [problem.line for problem in reading.problems]) == (1, [2, 3])


@pytest.mark.parametrize(
    "cell",
    [
        *("2024/3/21", "21.03.2024", "3/21/24", "21-Mar-2024", "Thursday, March 21st, 2024", "20240321"),
        *("45372", "2024-03-21 00:00:00", "2024-03-21T00:00:00.000Z", "3/21/2024 12:00 AM"),
    ],
)
def test_a_day_is_read_however_it_is_spelled(cell):
    (each,) = load(cell).loads
    assert (each.period_start, each.period_end) == (at(2024, 3, 21), at(2024, 3, 22))


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-22 18:30", "2024-03-22T19:30:00+01", "2024-03-22 10:30:00.000 -0800", "1711132200000"),
        *("22 Mar 2024 6:30 pm UTC", "2024-03-22 19:30 Europe/Berlin", "45373.7708333", "20240322T183000Z"),
    ],
)
def test_a_time_is_read_however_it_is_spelled(cell):
    assert load(loaded_at=cell).loads[0].loaded_at == at(2024, 3, 22, 18, 30)


@pytest.mark.parametrize(
    ("cell", "length"),
    [
        ("2024-03-21T00", HOUR),
        ("2024-03-21 06", HOUR),
        ("2024-03-21 06:00:00", HOUR),
        ("45372..45373", 2 * DAY),
    ],
)
def test_a_period_is_a_day_an_hour_or_a_range(cell, length):
    (each,) = load(cell).loads
    assert each.period_end - each.period_start == length


def test_midnight_is_an_hour_where_the_dataset_has_other_hours():
    first, _ = load("2024-03-21 00:00:00", more=[["t", "2024-03-21 01:00:00", "2024-03-22"]]).loads
    assert first.period_end == at(2024, 3, 21, 1)


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_other_dates_in_the_file_settle_day_and_month(other, month):
    assert load("01/02/2024", other).loads[0].period_start.month == month


def test_days_and_times_follow_the_time_zone():
    text = "dataset,period,loaded_at\nt,2024-03-31,2024-04-01 06:00"
    (each,) = read(text, time_zone=ZoneInfo("Europe/Berlin")).loads
    assert (each.period_start, each.period_end) == (at(2024, 3, 30, 23), at(2024, 3, 31, 22))
    assert each.loaded_at == at(2024, 4, 1, 4)


@pytest.mark.parametrize("cell", ["1,200", "1.200", "1 200", "1'200", "1200.0", "1.200,00", "1.2E+03"])
def test_a_row_count_is_read_however_it_is_grouped(cell):
    assert load(rows=cell).loads[0].rows == 1200


@pytest.mark.parametrize("cells", [{"rows": "many"}, {"rows": "-1"}, {"duration_seconds": "1,234"}])
def test_a_bad_optional_cell_costs_only_itself(cells):
    reading = load(**cells)
    assert (reading.loads[0].rows, reading.loads[0].duration_seconds, len(reading.problems)) == (
        None,
        None,
        1,
    )


def test_other_numbers_settle_the_decimal_mark():
    reading = load(duration_seconds="1,234", more=[["t", "2024-03-22", "2024-03-23", "0,5"]])
    assert [each.duration_seconds for each in reading.loads] == [1.234, 0.5]


def test_a_failed_load_needs_no_time():
    assert load(loaded_at="", status="failed").loads[0].loaded_at == at(2024, 3, 22)


def test_a_schema_export_gives_complete_tables_in_order():
    reading = read(
        "TABLE_CATALOG,TABLE_SCHEMA,TABLE_NAME,COLUMN_NAME,ORDINAL_POSITION,DATA_TYPE,IS_NULLABLE,DELETED\n"
        "DB,S,ORDERS,NULL,10,TEXT,YES,\nDB,S,ORDERS,ID,2,INT,NO,NULL\nDB,S,ORDERS,OLD,1,INT,NO,2024-01-01\n"
        "DB,INFORMATION_SCHEMA,TABLES,X,1,INT,NO,\ndef,s,a.b,x,1,int,YES,\n"
    )
    assert [(fact.name, fact.columns, fact.complete) for fact in reading.facts] == [
        ("db.s.orders", (DeclaredColumn("id", "INT", not_null=True), DeclaredColumn("null", "TEXT")), True),
        ('s."a.b"', (DeclaredColumn("x", "int"),), True),
    ]


@pytest.mark.parametrize("bad_row", ["a,,int", "a,y,decimal(9,2)"])
def test_a_table_that_lost_a_row_is_not_complete(bad_row):
    reading = read(f"table_name,column_name,data_type\na,x,int\n{bad_row}\na,z,int\nb,x,int")
    assert [(fact.name, fact.complete) for fact in reading.facts] == [("a", False), ("b", True)]


def test_a_header_that_nearly_fits_names_the_missing_column():
    reading = read("dashboard,tiel,sql\na,b,select 1")
    assert "no 'tile' column; is it 'tiel'?" in reading.problems[0].message
    assert [type(fact) for fact in reading.facts] == [Unreadable]


def test_a_zero_byte_in_one_of_our_files_is_reported():
    (problem,) = read("dataset,period,loaded_at\nt\0,2024-03-21,2024-03-22").problems
    assert (problem.line, problem.message) == (2, "not a text file")


def test_other_files_are_left_unclaimed():
    others = {
        "seed.csv": "id,status,period,amount\n1,open,2024-03-21,3",
        "dictionary.csv": "table_name,column_name,meaning\na,b,c",
        "budget.xlsx": as_xlsx(budget=[["team", "amount"]]),
        "package.json": '{"name": "a", "scripts": {"check": "x", "status": "y"}}',
        "broken.json": '[{"dashboard": "a", "tile": "b", "sql":',
        "binary.txt": b"\x00\x00\x01\x00" * 50,
        "empty.csv": "",
    }
    files = file_set(others)
    assert list(plain.read(files, Options())) == []
    assert len(list(files)) == len(others)


def test_a_workbook_may_hold_several_kinds_and_typed_cells():
    loads = [LOADS[0], ["t", datetime.fromisoformat("2024-03-21"), "2024-03-22", 12.0]]
    data = as_xlsx(loads=loads, checks=[["dataset", "check", "status", "period"], ["t", "c", "?", "45372"]])
    first, second = plain.read(file_set({"a.xlsx": data}), Options())
    assert (first.loads[0].period_end, first.loads[0].rows) == (at(2024, 3, 22), 12)
    assert second.problems[0].message.startswith("sheet 'checks': status")


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 100_000)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 200_000)
    assert "over the limit" in read(data.getvalue(), "a.xlsx").problems[0].message


def test_a_damaged_workbook_is_reported():
    assert "not a readable xlsx" in read(FORMS["book.xlsx"][:500], "a.xlsx").problems[0].message
