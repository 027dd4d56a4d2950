"""A failure of the machine is never kept, and a failure of the analysis is never silent."""

from types import SimpleNamespace

import pytest

from graph.core.sql_types import Sql
from graph.questions.walk import walk
from graph.sql.hazards import RULES
from graph.sql.resolving import resolve
from tests.ingest.push.test_push import folder, run
from tests.stored import InlineRunner, edges, ingest, nodes

pytestmark = pytest.mark.django_db

FILES = {"a.sql": "create table a as select id from t", "b.sql": "create table b as select id from a;\n"}
EDGES = {"t.id -> a.id", "a.id -> b.id"}


class Dying(InlineRunner):
    """Every worker dies once this many calls have gone well."""

    def __init__(self, after=0):
        super().__init__()
        self.left = after

    def run(self, batches):
        self.left -= 1
        return super().run(batches) if self.left >= 0 else ((n, None) for n in range(len(batches)))


def untraced(at=None):
    return [key for key, spec in nodes(at).items() if spec.blind_spots or spec.out_of_date]


@pytest.mark.parametrize("at", [None, "2024-03-01"])
@pytest.mark.parametrize("calls_before", [0, 1, 2])
def test_what_dead_workers_left_is_traced_by_the_next_ingest_for_the_past_too(at, calls_before):
    for calls in (calls_before, 0):
        first = ingest(FILES, at=at, runner=Dying(calls))
        assert "tries again" in first.problems[0].message
    second = ingest(FILES, at=at)
    assert (second.models_traced, second.problems) == (2, [])
    assert edges() == edges("2024-01-01") == EDGES
    assert untraced() == untraced("2024-01-01") == []
    ingest(FILES, runner=(idle := InlineRunner()))
    assert idle.items == 0


def test_another_sources_ingest_makes_up_for_it():
    ingest(FILES, runner=Dying())
    ingest({"c.sql": "create table c as select 1 as one"}, source="other")
    assert edges() == EDGES


def test_an_edit_that_met_dead_workers_does_not_stay_out_of_date():
    ingest({"a.sql": FILES["a.sql"]}, at="2024-01-01")
    edited = {"a.sql": "create table a as select id, name from t"}
    ingest(edited, runner=Dying())
    assert untraced() == ["a"]
    ingest(edited)
    assert (untraced(), edges()) == ([], {"t.id -> a.id", "t.name -> a.name"})


@pytest.mark.parametrize(
    "place",
    [
        "script.parse._parse",
        "script.lexing.with_arguments_kept",
        "statements.run._dispatch",
        "describe.key_names",
        "hazards.notes._hazard",
    ],
)
def test_running_out_of_memory_is_not_taken_for_a_fault_of_the_sql(monkeypatch, place):
    files = {"a.sql": "create table a as select x / y as ratio from t"}

    def exhausted(*arguments):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(f"graph.sql.{place}", exhausted)
        assert "out of memory" in ingest(files).problems[0].message
    assert ingest(files).problems == []
    assert "divide-by-zero" in {each.hazard.rule for each in nodes()["a"].hazards}


def chained(count):
    ctes = (f"c{n + 1} as (select id, x + 1 as x from c{n})" for n in range(count))
    first = "c0 as (select id, sum(x) as x from t group by 1)"
    return f"create table deep as with {first}, {', '.join(ctes)} select id, x / id as ratio from c{count}"


def test_a_long_chain_of_ctes_has_its_grain_and_hazards():
    (write,) = resolve(Sql(chained(150), "postgres"), {}).writes
    assert (write.keys, write.unanalysed) == ((("id",),), "")
    assert "divide-by-zero" in {each.rule for each in write.hazards}


def test_one_too_long_says_so_and_stays_traced(tmp_path):
    files = {"deep.sql": chained(2000)}
    assert ingest(files).models_traced == 1
    (spot,) = walk("deep").hops[0].blind_spots
    assert "grain" in spot and "too deeply (deep.sql, line 1)" in spot
    _, said = run("sql", folder(tmp_path, files) / "deep.sql", "--dialect", "postgres")
    assert "too deeply" in said["problems"][0]["message"]


def test_a_rule_that_fails_is_named_and_the_others_still_run(monkeypatch):
    name = "divide-by-zero"
    with monkeypatch.context() as patch:
        patch.setitem(RULES, name, SimpleNamespace(name=name, find=lambda reach: [][0]))
        ingest({"a.sql": "create table a as select t.x / u.y as ratio from t join u on t.id = u.id"})
    hop = walk("a").hops[0]
    assert [name in spot and "IndexError" in spot for spot in hop.blind_spots] == [True]
    assert "fan-out-join" in {each.rule for each in hop.could_corrupt}
