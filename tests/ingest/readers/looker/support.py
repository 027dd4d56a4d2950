"""A small ferry company, as LookML and as a DuckDB database that runs what the reader makes of it."""

from functools import cache

import duckdb
import yaml

from graph.core.facts import Declaration, Statement
from ingest.inputs.formats import read_all
from ingest.readers.shared.reading import Options
from tests.ingest.readers import bi_facts
from tests.support import file_set

DDL = """
create schema port;
create table port.sailings (id int, route_id int, state text, left_at timestamp, fuel int);
create table port.routes (id int, name text, miles int);
create table port.tickets (id int, sailing_id int, fare int, kind text);
"""
ROWS = """
insert into port.routes values (1, 'North', 10), (2, 'South', 30);
insert into port.sailings values (1, 1, 'done', '2024-03-01 08:00', 5), (2, 1, 'done', '2024-03-02 09:00', 5),
    (3, 2, 'cancelled', '2024-03-02 10:00', 0), (4, 2, null, '2024-04-10 10:00', 9);
insert into port.tickets values (1, 1, 10, 'adult'), (2, 1, 4, 'child'), (3, 2, 10, 'adult'), (4, 4, 25, 'adult');
"""
VIEWS = """
view: sailings {
  sql_table_name: @{SCHEMA}.sailings ;;
  dimension: id { primary_key: yes type: number }
  dimension: route_id { type: number }
  dimension: state {}
  dimension: fuel { type: number }
  dimension: is_done { type: yesno sql: ${state} = 'done' -- see ${gone}
  ;; }
  dimension_group: left { type: time timeframes: [date, month] sql: ${TABLE}.left_at ;; }
  measure: count { type: count }
  measure: done { type: count filters: [is_done: "yes"] }
  measure: total_fuel { type: sum sql: ${fuel} ;; }
}
view: routes {
  sql_table_name: port.routes ;;
  dimension: id { primary_key: yes type: number }
  dimension: name {}
  measure: count { type: count }
}
view: tickets {
  sql_table_name: port.tickets ;;
  dimension: id { primary_key: yes }
  dimension: kind { alias: [class] }
  dimension: fare { type: number }
  measure: takings { label: "Takings" type: sum sql: ${fare} ;; }
  measure: adult_takings { type: sum sql: ${fare} ;; filters: { field: kind value: "adult" } }
  measure: adult_share { type: number sql: ${adult_takings} / ${takings} ;; }
}
"""
MODEL = """
connection: "harbour"
include: "/views/*.view"
explore: sailings {
  join: routes { foreign_key: route_id }
  join: tickets { sql_on: ${tickets.id} > 0 AND tickets.sailing_id = ${sailings.id} ;; relationship: one_to_many }
}
explore: tickets {
  join: line { from: routes sql_on: ${line.id} = ${sailings.route_id} ;; }
  join: sailings { sql_on: tickets.sailing_id = ${sailings.id} ;; }
}
"""
MANIFEST = 'project_name: "ferries"\nconstant: SCHEMA { value: "port" }'


def project(more="", dashboard=None, **element):
    """`more` is added to the model. The element is the tile "It"."""
    elements = [{"name": "It", "model": "fleet", "explore": "sailings"} | element]
    board = {"dashboard": "daily", "title": "Daily", "elements": elements} | (dashboard or {})
    return {
        "manifest.lkml": MANIFEST,
        "fleet.model.lkml": MODEL + more,
        "views/all.view.lkml": VIEWS,
        "daily.dashboard.lookml": yaml.safe_dump([board], sort_keys=False),
    }


def readings(files, dialect="duckdb", **variables):
    return read_all(list(file_set(files)), Options(dialect=dialect, variables=variables))


def found(files, title="It", **options):
    """The declaration with that title, and its statement."""
    facts = [fact for reading in readings(files, **options) for fact in reading.facts]
    (node,) = (fact for fact in facts if isinstance(fact, Declaration) and fact.title == title)
    return node, next((f for f in facts if isinstance(f, Statement) and f.sql.target == node.name), None)


@cache
def _database():
    return duckdb.connect(config={"threads": 1}).execute(DDL + ROWS)


def run(sql):
    return sorted(_database().execute(sql).fetchall(), key=repr)


def rows(files, title="It", **options):
    _, statement = found(files, title, **options)
    assert not statement.gap
    return run(statement.sql.text)


def lineage(statement):
    """The columns that make the values, and those that decide the rows, each as `table.column`."""
    return tuple({".".join(name.split(".")[-2:]) for name in names} for names in bi_facts.lineage(statement))
