"""An edit outside a model's own SQL is still a change to its logic."""

import pytest

from graph.questions.walk import walk
from tests.ingest.readers.dbt.support import repo
from tests.stored import ingest

pytestmark = pytest.mark.django_db

REPORT = {"models/report.sql": "select sum(net) as total from {{ ref('sales') }}"}
MACRO = repo(
    REPORT
    | {
        "macros/money.sql": "{% macro dollars(x) %}{{ x }} / 100.0{% endmacro %}",
        "models/sales.sql": "select {{ dollars('cents') }} as net from {{ source('raw', 'orders') }}",
    }
)
PYTHON = repo(
    REPORT | {"models/sales.py": "def model(dbt, session):\n    return dbt.source('raw', 'orders') / 100.0\n"}
)
FUNCTIONS = {
    "functions.sql": """
        create function rate() returns numeric as $$ select 100.0 $$ language sql;
        create function dollars(c int) returns numeric as $$ select c / rate() $$ language sql;
        create function shout(t text) returns text as $$ select upper(t) $$ language sql;
        create function unused() returns int as $$ select 7 $$ language sql;
    """,
    "sales.sql": "create table sales as select\n dollars(cents) as net,\n shout(note) as note\nfrom orders",
    "report.sql": "create table report as select sum(net) as total from sales",
}
TABLE_MACRO = FUNCTIONS | {
    "functions.sql": "create macro paid() as table select cents / 100.0 as net from orders",
    "sales.sql": "create table sales as select\n net\nfrom paid()",
}


def after_edit(files, old, new, dialect="postgres"):
    ingest(files, at="2024-03-01", dialect=dialect)
    ingest(
        {path: text.replace(old, new) for path, text in files.items()}, at="2024-03-21T09:00", dialect=dialect
    )
    return walk("report.total", "2024-03-21")


@pytest.mark.parametrize(
    ("files", "dialect"),
    [
        (MACRO, "postgres"),
        (PYTHON, "postgres"),
        (FUNCTIONS, "postgres"),
        (TABLE_MACRO, "duckdb"),
    ],
    ids=["dbt macro", "Python model", "nested function", "table macro"],
)
def test_changed_code_is_a_change_of_logic_and_the_first_suspect(files, dialect):
    answer = after_edit(files, "100.0", "10.0", dialect)
    (change,) = answer.changes
    assert (change.kind, change.node.rpartition(".")[2]) == ("logic", "sales")
    assert "10.0" in change.diff
    assert answer.suspects[0].node == change.node


@pytest.mark.parametrize(
    ("old", "new"), [("upper(", "lower("), ("select 7", "select 8"), ("c / rate", "c/rate")]
)
def test_a_function_off_the_path_or_only_reformatted_is_no_suspect(old, new):
    answer = after_edit(FUNCTIONS, old, new)
    assert "logic" not in {change.kind for change in answer.changes}
    assert not answer.suspects
