"""A ferry line's warehouse, and builders for the Power BI files that read it."""

import io
import json
import textwrap
import zipfile
from functools import cache

import duckdb
import sqlglot

from graph.core.facts import Declaration, Statement
from graph.core.names import Kind
from graph.sql.resolving import resolve
from ingest.readers import power_bi
from ingest.readers.shared.reading import Options
from tests.support import file_set

DDL = """
create table line.mart.trips (trip_id int, route_id int, sailed_on date, booked_on date, fare double, fuel double, state text);
create table line.mart.routes (route_id int, port text, sea text);
create table line.mart.days (day date, month int);
create table line.mart.repairs (route_id int, cost double);
"""
ROWS = """
insert into line.mart.trips values
  (1, 1, '2024-01-05', '2024-01-01', 100, 10, 'sailed'), (2, 1, '2024-02-05', '2024-01-05', 200, 20, 'sailed'),
  (3, 2, '2024-02-05', '2024-01-05', 400, null, 'sailed'), (4, 2, '2024-02-06', '2024-02-05', 800, 80, 'cancelled');
insert into line.mart.routes values (1, 'Oban', 'west'), (2, 'Wick', 'north'), (3, 'Mull', 'west');
insert into line.mart.days values ('2024-01-01', 1), ('2024-01-05', 1), ('2024-02-05', 2), ('2024-02-06', 2);
insert into line.mart.repairs values (1, 5), (1, 7), (3, 9);
"""
CONNECTION = 'PostgreSQL.Database("db.example", Warehouse)'


def source(name):
    return f'{CONNECTION}{{[Schema="mart", Item="{name}"]}}[Data]'


def table(name, columns, query, extra="", kind="m"):
    lines = [f"table '{name}'"]
    for column in columns:
        own, _, origin = column.partition("<")
        lines += [f"\tcolumn '{own}'", f"\t\tsourceColumn: {origin or own}", ""]
    lines += [textwrap.indent(extra, "\t"), f"\tpartition p = {kind}", "\t\tmode: import", "\t\tsource ="]
    return "\n".join([*lines, textwrap.indent(query, "\t" * 4), ""])


MEASURES = """
measure Takings = CALCULATE(SUM(Trips[Fare]), Trips[State] = "sailed")
\tformatString: 0
measure Repairs = SUM(Repairs[cost])
column Margin = [Fare] - [Fuel]
column Harbour = RELATED(Routes[Port])
"""
MODEL = {
    "expressions.tmdl": 'expression Warehouse = "line" meta [IsParameterQuery=true, Type="Text"]\n',
    "tables/Trips.tmdl": table(
        "Trips",
        ["Id<trip_id", "Route<route_id", "Sailed<sailed_on", "Booked<booked_on", "Fare", "Fuel<fuel", "State<state"],
        f'let\n    Source = {source("trips")},\n    #"New names" = Table.RenameColumns(Source, {{{{"fare", "Fare"}}}})\nin\n    #"New names"',
        MEASURES,
    ),
    "tables/Routes.tmdl": table("Routes", ["Route<route_id", "Port<port", "Sea<sea"], source("routes"), "hierarchy Places\n\tlevel Top\n\t\tcolumn: Sea"),
    "tables/Days.tmdl": table("Days", ["Day<day", "Month<month"], source("days")),
    "tables/Repairs.tmdl": table("Repairs", ["route_id", "cost"], source("repairs")),
    "relationships.tmdl": "".join(
        f"relationship r{position}\n{more}\tfromColumn: {many}\n\ttoColumn: {one}\n\n"
        for position, (many, one, more) in enumerate(
            [
                ("Trips.Route", "Routes.Route", ""),
                ("Trips.Booked", "Days.Day", "\tisActive: false\n"),
                ("Trips.Sailed", "'Days'.'Day'", ""),
                ("Repairs.route_id", "Routes.Route", ""),
            ]
        )
    ),
}  # fmt: skip
PAGE = "0123456789abcdef0123"


def column(path, kind="Column"):
    entity, name = path.split(".")
    return {kind: {"Expression": {"SourceRef": {"Entity": entity}}, "Property": name}}


def measure(name):
    return column(f"Trips.{name}", "Measure")


def literal(value):
    return {"Literal": {"Value": value}}


def one_of(path, *values):
    return where({"In": {"Expressions": [column(path)], "Values": [[literal(each)] for each in values]}})


def where(condition, **more):
    return {"Version": 2, "Where": [{"Condition": condition}], **more}


def filters(*queries):
    return {"filterConfig": {"filters": [{"filter": each} for each in queries]}}


def visual(*fields, kind="card", selection=None, **more):
    body = {"visualType": kind, "query": {"queryState": {"Values": {"projections": [{"field": each} for each in fields]}}}}  # fmt: skip
    if selection:
        body["objects"] = {"general": [{"properties": {"filter": {"filter": selection}}}]}
    return {"visual": body, **more}


def project(visuals, model=None, page=None, report=None):
    files = {f"Line.SemanticModel/definition/{path}": text for path, text in (MODEL | (model or {})).items()}
    documents = {
        "definition.pbir": {"datasetReference": {"byPath": {"path": "../Line.SemanticModel"}}},
        "definition/report.json": report or {},
        f"definition/pages/{PAGE}/page.json": {"name": PAGE, "displayName": "Week", "width": 1200, **(page or {})},
        **{f"definition/pages/{PAGE}/visuals/{name}/visual.json": {"name": name, **each} for name, each in visuals.items()},
    }  # fmt: skip
    return files | {f"Line.Report/{path}": json.dumps(each) for path, each in documents.items()}


def with_measure(dax, *groups, model=None, **more):
    added = {"tables/Tested.tmdl": "table Trips\n\tmeasure Tested =\n" + textwrap.indent(dax, "\t" * 3)}
    return project({"v": visual(*map(column, groups), measure("Tested"), **more)}, added | (model or {}))


def with_query(query, *columns, model=None, kind="m"):
    added = {"tables/Made.tmdl": table("Made", columns, query, kind=kind)}
    return project({"v": visual(*(column(f"Made.{each.partition('<')[0]}") for each in columns))}, added | (model or {}))  # fmt: skip


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bundle:
        for path, data in files.items():
            bundle.writestr(path, data)
    return packed.getvalue()


def read(files, **options):
    return list(power_bi.read(file_set(files), Options(**options)))


def facts(files, kind, **options):
    return [fact for reading in read(files, **options) for fact in reading.facts if isinstance(fact, kind)]


def statement(files, name="v", **options):
    (found,) = (each for each in facts(files, Statement, **options) if each.sql.target.endswith(f"/{name}"))
    return found


def tile(files, name="v"):
    (found,) = (each for each in facts(files, Declaration) if each.kind == Kind.TILE and each.name.endswith(f"/{name}"))  # fmt: skip
    return found


@cache
def _warehouse():
    connection = duckdb.connect()
    connection.execute(f"attach ':memory:' as line; create schema line.mart; {DDL} {ROWS} use line.mart")
    return connection


def rows(files, name="v"):
    """What the tile's SQL gives in DuckDB."""
    found = statement(files, name)
    assert not found.gap
    (text,) = sqlglot.transpile(found.sql.text, read=found.sql.dialect, write="duckdb")
    return set(_warehouse().execute(text).fetchall())


def lineage(files, name="v"):
    """The warehouse columns that make the tile's values, and those that decide its rows."""
    return columns_of(statement(files, name))


def columns_of(found):
    (write,) = resolve(found.sql, {}).writes

    def names(inputs):
        return {f"{each.table.rpartition('.')[2]}.{each.column}" for each in inputs if each.column}

    return names(each for output in write.columns for each in output.inputs), names(write.rows)
