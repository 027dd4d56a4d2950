"""Each rule's cases, in `cases/<rule>.sql`.

A case begins with `-- shown: title`, `-- quiet: title` or `-- silent: title`, with any dialect other than
PostgreSQL in brackets before the colon. `-- says:` and `-- columns:` check the note. The tables of
`_schema.sql` are known, and any other is not.
"""

import re
from pathlib import Path

import pytest

from graph.core.sql_types import Sql
from graph.sql.hazards import RULES
from graph.sql.resolving import resolve

CASES = Path(__file__).parent / "cases"
SCHEMA = (CASES / "_schema.sql").read_text()
HEADER = re.compile(r"^-- (shown|quiet|silent)(?: \((\w+)\))?: (.*)\n", re.MULTILINE)
CHECK = re.compile(r"^-- (says|columns): ?(.*)\n", re.MULTILINE)

pytestmark = pytest.mark.usefixtures("no_swallowed_faults")


def cases_of(rule):
    _, *parts = HEADER.split((CASES / f"{rule}.sql").read_text())
    for verdict, dialect, title, body in zip(*[iter(parts)] * 4, strict=True):
        sql, checks = CHECK.sub("", body), dict(CHECK.findall(body))
        yield pytest.param(
            rule, verdict, dialect or "postgres", sql, checks, id=f"{rule}: {verdict}: {title}"
        )


def notes(rule, sql, dialect="postgres"):
    # On one line, so that the case's own lines count from 1.
    script = Sql(" ".join(SCHEMA.split()) + " " + sql, dialect, target="result")
    resolution = resolve(script, {})
    assert not resolution.problems
    assert all(write.row_logic for write in resolution.writes[-1:])
    return [each for write in resolution.writes for each in write.hazards if each.rule == rule]


@pytest.mark.parametrize(
    ("rule", "verdict", "dialect", "sql", "checks"), [each for rule in RULES for each in cases_of(rule)]
)
def test_a_rule_fires_or_stays_silent(rule, verdict, dialect, sql, checks):
    found = notes(rule, sql, dialect)
    assert (
        "silent" if not found else "quiet" if all(each.quiet for each in found) else "shown"
    ) == verdict, found
    if "says" in checks:
        assert checks["says"] in found[0].message
    if "columns" in checks:
        assert ", ".join(found[0].columns) == checks["columns"]


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_cases_of_both_kinds(rule):
    assert {"shown", "silent"} <= {case.values[1] for case in cases_of(rule)}


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_fires_on_its_bad_example_and_not_on_its_good_one(rule):
    assert notes(rule, RULES[rule].bad)
    assert not notes(rule, RULES[rule].good)


def test_notes_that_say_the_same_become_one():
    sql = "select x / y as p,\n w / y as q,\n y from a"
    (note,) = notes("divide-by-zero", sql)
    assert (note.line, note.columns) == (1, ("p", "q"))
    assert "(lines 1 and 2)" in note.message


def test_a_note_names_the_table_and_key_that_it_rests_on():
    (note,) = notes(
        "fan-out-join",
        "with s as (select store_id as id from stores) select 1 as one from orders join s on id = store_id",
    )
    assert (note.table, note.key) == ("stores", ("store_id",))


def test_only_the_join_that_starts_a_fan_out_is_shown():
    sql = """with wide as (select o.order_id, s.region from orders o left join stores s using (store_id))
        select r.amount, w.region from refunds r left join wide w using (order_id)"""
    assert [(each.line, each.quiet) for each in notes("fan-out-join", sql)] == [(1, False), (2, True)]
