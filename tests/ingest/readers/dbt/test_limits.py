from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.readers.shared.jinja import limits, templates
from tests.ingest.readers.dbt.support import read_model, sql_of, statement

DOUBLING = (
    "{% set ns = namespace(x=START) %}{% for _ in range(99) %}{% set ns.x = STEP %}{% endfor %}{{ ns.x }}"
)
RUNAWAYS = [
    ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "steps"),
    ("{% set xs = [1] %}{% for x in xs %}{% do xs.append(x) %}{% endfor %}", "steps"),
    ("{{ modules.itertools.product(range(99), repeat=9) }}", "steps"),
    ("{{ forever() }}", "deep"),
    ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "deep"),
    ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "deep"),
    ("{{ 1 }}" * 9999, "tokens"),
    ("{{ 'x' * 10**10 }}", "characters"),
    ("{{ [1] * 10**10 }}", "characters"),
    ("{{ 9 ** (9 ** 9) }}", "bits"),
    ("{{ 'x' | center(10000000000) }}", "characters"),
    ("{{ 'x'.ljust(10**10) }}", "characters"),
    ("{{ '%9999999999d' % 1 }}", "characters"),
    ("{{ '{:>9999999999}'.format(1) }}", "characters"),
    ("{{ '{:>{}}'.format(1, 10**10) }}", "characters"),
    ("{{ ('x' * 99999).replace('x', 'y' * 99999) }}", "characters"),
    ("{{ ('x' * 99999).join('y' * 99999) }}", "characters"),
    ("{{ range(99999) | join('y' * 99999) }}", "characters"),
    ("{{ ('x\n' * 99999) | indent(99999) }}", "characters"),
    ("{% for _ in range(9999) %}" + "x" * 9999 + "{% endfor %}", "characters"),
    (DOUBLING.replace("START", "'x'").replace("STEP", "ns.x ~ ns.x"), "characters"),
    (DOUBLING.replace("START", "[1]").replace("STEP", "ns.x + ns.x"), "characters"),
    (DOUBLING.replace("START", "[1]").replace("STEP", "[ns.x, ns.x]"), "characters"),
    (DOUBLING.replace("START", "3").replace("STEP", "ns.x * ns.x"), "bits"),
    ("{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}", "too long"),
]


@pytest.fixture(autouse=True)
def lower_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 20_000)
    monkeypatch.setattr(limits, "MAX_SIZE", 500_000)
    monkeypatch.setattr(templates, "MAX_TOKENS", 20_000)


def read_beside_a_good_model(sql):
    files = {
        "macros/m.sql": "{% macro forever() %}{{ forever() }}{% endmacro %}",
        "models/good.sql": "select 1",
    }
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read_model, sql, files).result()
    assert sql_of(reading, "good") == "select 1"
    return reading


@pytest.mark.parametrize(("sql", "limit"), RUNAWAYS, ids=range(len(RUNAWAYS)))
def test_a_runaway_template_is_reported_and_the_rest_go_on(sql, limit):
    reading = read_beside_a_good_model(sql)
    (problem,) = reading.problems
    assert problem.file == "models/m.sql"
    assert limit in problem.message
    assert limit in statement(reading).gap


def test_a_template_stops_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", -1)
    reading = read_beside_a_good_model("{% for _ in range(99) %}{% endfor %}")
    assert "seconds" in reading.problems[0].message


@pytest.mark.parametrize(
    "reach", ["''.__class__", "ref.__self__", "this._target", "adapter.dispatch.__globals__", "modules.os"]
)
def test_a_template_cannot_reach_python(reach):
    assert sql_of(read_model(f"select {{{{ {reach} is defined }}}}")) == "select False"
