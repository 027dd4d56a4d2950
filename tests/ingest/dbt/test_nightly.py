"""What changes from one run to the next: the data, `--vars`, and who runs it."""

import json

import pytest

from graph.models import Check
from ingest.inputs.formats import read_all
from ingest.readers.shared.reading import Options
from tests.ingest.dbt.support import edits, ingest, repo, run, sql, state
from tests.ingest.readers.dbt import support as small
from tests.support import file_set

pytestmark = pytest.mark.django_db
LOGIC = [("dw.core.fct", "logic")]
SECRET = "plumcake"


@pytest.mark.parametrize("rate", ["2", "{{ var('rate') }}"])
@pytest.mark.parametrize("values", [("> 10", "> -25"), ("in ('a')", "in ('b', 'c')")])
def test_what_a_query_gave_is_no_edit(values, rate):
    raw = "select RATE * x as a from t where id {{ run_query('select 1')[0][0] }}"

    def night(value, written=rate, compiled="2"):
        code = f"select {compiled} * x as a from t where id {value}"
        return {"manifest.json": small.manifest(small.node("m", code, raw_code=raw.replace("RATE", written)))}

    ingest(*map(night, values))
    assert edits("m.a") == []
    ingest(night(values[0], rate.replace("2", "3"), "3"))
    assert edits("m.a") == [("db.shop.m", "logic")]


def built(hour, rate, in_the_repo=1.2):
    files = run("prod_build", swap={"* 1.2": f"* {rate}"}, at=f"2024-03-22T{hour}")
    results = json.loads(files["target/run_results.json"])
    results["args"]["vars"] = {} if rate == in_the_repo else {"rate": rate}
    return repo(rate=in_the_repo) | files | {"target/run_results.json": json.dumps(results)}


def test_one_run_with_vars_is_an_edit_that_the_next_run_undoes():
    ingest(built(12, 1.2), built(13, 2), repo())
    assert ("* 2 " in sql()[0], edits()) == (True, LOGIC)
    ingest(built(14, 1.2))
    assert ("* 1.2" in sql()[0], edits()) == (True, LOGIC * 2)
    ingest(repo(rate=1.5))
    assert ("* 1.5" in sql()[0], edits()) == (True, LOGIC * 3)


def test_vars_that_every_run_sets_are_no_edit():
    ingest(repo(), built(12, 2), repo(), repo() | run("prod_select", at="2024-03-22T13"), built(14, 2))
    assert ("* 2 " in sql()[0], edits()) == (True, [])


def results(schema, status, hour):
    entries = [
        {
            "unique_id": "model.shop.m",
            "status": "success",
            "relation_name": f"db.{schema}.m",
            "message": "OK",
        },
        {
            "unique_id": "test.shop.t",
            "status": status,
            "compiled_code": f"select '{SECRET}' from db.raw.users",
        },
    ]
    return {"run_results.json": small.artifact("run-results", f"2024-03-22T{hour}:00:00Z", results=entries)}


def project(value="1", settings=""):
    reads = " from {{ source('raw', 'users') }}"
    macro = "{% macro salt() %}{{ env_var('SALT') }}{% endmacro %}"
    files = {
        "models/m.sql": f"select a{reads}",
        "tests/t.sql": f"select '{value}'{reads}",
        "macros/s.sql": macro,
    }
    return small.repo(files, settings)


def test_a_run_in_a_developers_plain_schema_does_not_pass_productions_source_test():
    ingest(project(), results("shop", "fail", 11))
    failing = state("m.a")
    assert failing[1]
    ingest(results("ann", "pass", 12))
    assert state("m.a") == failing
    ingest(results("shop", "pass", 13))
    assert state("m.a")[1] == []


@pytest.mark.parametrize("value", ["{{ env_var('SALT') }}", "{{ salt() }}", "{{ var('pepper') }}"])
def test_a_secret_in_a_repos_test_is_not_stored_from_any_targets_results(value):
    settings = "vars: {pepper: \"{{ env_var('SALT') }}\"}"
    ingest(project(value, settings), results("shop", "fail", 11), results("prod", "fail", 12))
    assert list(Check.objects.values_list("sql", flat=True)) == ["", ""]


def test_a_secret_given_by_env_is_left_out_of_a_manifests_descriptions():
    said = {"description": f"Salted with {SECRET}."}
    exposures = {"exposure.shop.e": {"url": f"https://bi.example/{SECRET}", **said}}
    text = small.manifest(
        small.node("m", "select 1 as a", columns={"a": {"name": "a", **said}}, **said), exposures=exposures
    )
    (reading,) = read_all(list(file_set({"manifest.json": text})), Options(environment={"SALT": SECRET}))
    assert (SECRET in repr(reading.facts), repr(reading.facts).count("Salted with ?.")) == (False, 3)


def test_a_target_that_production_replaced_is_listed_as_retired(client, settings):
    settings.WALKBACK_LOGIN_REQUIRED = False
    ingest(run("dev_build"), run("prod_build"), run("dev_build"))
    listed = client.get("/api/sources").json()["results"]
    assert {each["label"]: each["retired"] for each in listed} == {
        "shop (dw.core)": False,
        "shop (dw.dbt_me)": True,
    }
