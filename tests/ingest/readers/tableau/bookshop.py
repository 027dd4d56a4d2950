"""Small workbooks over a bookshop, and the DuckDB database behind them."""

from functools import cache
from xml.sax.saxutils import escape, quoteattr

import duckdb

from graph.core.facts import Declaration, Statement
from graph.core.names import Kind
from graph.sql.resolving import resolve
from ingest.readers import tableau
from ingest.readers.shared.reading import Options
from tests.support import file_set

DATA = """
create table sales (id int, buyer_id int, genre text, price int, sold_at timestamp);
insert into sales values
    (1, 1, 'crime', 10, '2024-01-05 09:00'), (2, 1, 'poetry', 25, '2024-01-31 23:00'),
    (3, 2, 'crime', 40, '2024-02-01 01:00'), (4, 2, null, 5, '2024-04-10 12:00'),
    (5, null, 'it''s 5%', 20, current_date - 1);
create table old_sales as select 9 as id, 'crime' as genre, 7 as price;
create table buyers (id int, town text);
insert into buyers values (1, 'Oslo'), (2, 'Rome'), (3, 'Oslo');
create table targets (genre text, goal int);
insert into targets values ('crime', 30), ('crime', 70), ('poetry', 50);
"""
FIELDS = {
    "Id": ("sales", "id", "integer"),
    "Buyer": ("sales", "buyer_id", "integer"),
    "Genre": ("sales", "genre", "string"),
    "Price": ("sales", "price", "integer"),
    "Sold": ("sales", "sold_at", "datetime"),
    "Id (buyers)": ("buyers", "id", "integer"),
    "Town": ("buyers", "town", "string"),
}
GENRE, TOWN, PRICE = "none:Genre:nk", "none:Town:nk", "sum:Price:qk"


def tag(element, *inner, **attributes):
    written = "".join(
        f" {key.strip('_').replace('_', '-')}={quoteattr(str(value))}" for key, value in attributes.items()
    )
    return f"<{element}{written}>{''.join(inner)}</{element}>"


def table(name, path=None, **more):
    return tag("relation", name=name, table=path or f"[main].[{name}]", type="table", **more)


def custom_sql(text, name="sales", **more):
    return tag("relation", escape(text), name=name, type="text", **more)


def equal(left, right):
    return tag("expression", tag("expression", op=left), tag("expression", op=right), op="=")


def join(left, right, kind="inner", on=("[sales].[buyer_id]", "[buyers].[id]")):
    return tag("relation", tag("clause", equal(*on), type="join"), left, right, type="join", join=kind)


def calculated(name, formula, **more):
    calculation = tag("calculation", class_="tableau", formula=formula)
    return tag("column", calculation, name=f"[{name}]", **more)


def source(*inner, relation=None, fields=FIELDS, name="shop", connections=None, **settings):
    records = (
        tag(
            "metadata-record",
            tag("remote-name", column),
            tag("local-name", f"[{field}]"),
            tag("parent-name", f"[{parent}]"),
            tag("local-type", kind),
            class_="column",
        )
        for field, (parent, column, kind) in fields.items()
    )
    named = (
        tag("named-connection", tag("connection", **each), name=key)
        for key, each in (connections or {"db": {"class_": "duckdb", **settings}}).items()
    )
    parts = (tag("named-connections", *named), relation or table("sales"), tag("metadata-records", *records))
    return tag("datasource", tag("connection", *parts, class_="federated"), *inner, name=name)


def parameters(**values):
    columns = (tag("column", name=f"[{name}]", value=value) for name, value in values.items())
    return tag("datasource", *columns, name="Parameters")


def on(pill, home="shop"):
    return pill if pill.startswith("[") else f"[{home}].[{pill}]"


def sheet(*pills, view="", name="Sheet", after=""):
    uses = tag("datasources", tag("datasource", name="shop"))
    shelf = tag("rows", escape(" / ".join(map(on, pills))))
    return tag("worksheet", tag("table", tag("view", uses, view), shelf), after, name=name)


def step(function, *inner, **attributes):
    return tag("groupfilter", *inner, function=function, **attributes)


def members(pill, *values):
    return step("union", *(step("member", level=f"[{pill}]", member=each) for each in values))


def everything(pill):
    return step("level-members", level=f"[{pill}]")


def keep(pill, *inner, kind="categorical", **more):
    return tag("filter", *inner, class_=kind, column=on(pill), **more)


def within(pill, low=None, high=None, included="in-range"):
    ends = (tag(end, str(value)) for end, value in (("min", low), ("max", high)) if value is not None)
    return keep(pill, *ends, kind="quantitative", included_values=included)


def workbook(sheets, sources=None, *more):
    return tag(
        "workbook",
        tag("datasources", sources or source()),
        tag("worksheets", sheets),
        *more,
        source_build="1",
    )


def read(text, path="Books.twb"):
    (reading,) = tableau.read(file_set({path: text}), Options())
    return reading


def tile(text, title="Sheet"):
    facts = read(text).facts
    (node,) = (
        each
        for each in facts
        if isinstance(each, Declaration) and (each.kind, each.title) == (Kind.TILE, title)
    )
    (statement,) = (each for each in facts if isinstance(each, Statement) and each.sql.target == node.name)
    return node, statement


def lineage(statement):
    """The columns that make its values, those that decide its rows, and its gaps."""
    (write,) = resolve(statement.sql, {}).writes

    def named(inputs):
        return {f"{each.table.rpartition('.')[2]}.{each.column}" for each in inputs if each.column}

    gaps = [each.message for each in write.blind_spots] + [each.gap for each in write.columns if each.gap]
    return named(each for column in write.columns for each in column.inputs), named(write.rows), gaps


@cache
def _connection():
    return duckdb.connect().execute(DATA)


def rows(text):
    _, statement = tile(text)
    assert statement.gap == ""
    return set(_connection().execute(statement.sql.text).fetchall())
