"""An input that knows less of a dbt project takes nothing away, and knowing more is no edit."""

import json

import pytest

from graph.models import Check
from ingest.dbt.reconcile import _Reconciler
from tests.ingest.dbt.support import FCT, columns, edits, ingest, repo, run, sql
from tests.ingest.readers.dbt.support import artifact, catalog, node
from tests.ingest.readers.dbt.support import repo as small_repo
from tests.stored import nodes

pytestmark = pytest.mark.django_db
LATER, LATEST = "2024-03-22T13", "2024-03-22T15"
LESSER = {
    "partial run": run("prod_select"),
    "older build": run("prod_build"),
    "repo": repo(),
    "repo with no profile": repo(targets={}),
    "repo after a partial run": repo() | run("prod_select"),
}
EDITED = FCT.replace("select id, ", "select ").replace("amount *", "2 * amount *")
LOGIC = [("dw.core.fct", "logic")]


@pytest.mark.parametrize("lesser", LESSER)
@pytest.mark.parametrize("order", [1, -1])
def test_knowing_less_or_more_is_no_edit(lesser, order):
    ingest(*[run("prod_docs"), LESSER[lesser]][::order])
    assert edits() == []
    assert sql() == ['select id, day, amount * 1.2 as amount from "dw"."core"."stg"']
    assert columns("dw.raw.orders") == columns("dw.core.stg") == ["id", "day", "amount"]
    assert "count(*) > 1" in nodes()["dw.core.fct"].checks[0].sql
    assert len(nodes()["dw.core.fct"].statements) == 1


def test_a_nightly_rerun_is_no_new_version():
    ingest(run("prod_docs"), run("prod_select"))
    assert [each.changed for each in ingest(run("prod_docs", at=LATER)).sources] == [False]
    assert [each.changed for each in ingest(run("prod_select", at=LATEST)).sources] == [False]


def test_two_manifests_in_one_ingest_add_up():
    ingest(
        {f"{name}/{path}": text for name in ("prod_docs", "prod_select") for path, text in run(name).items()}
    )
    assert "* 1.2" in sql()[0]


EDITS = {
    "file, compiled": run("prod_build", swap={"amount *": "2 * amount *"}, at=LATER),
    "file, not compiled": run("prod_select", swap={"amount *": "2 * amount *"}, at=LATER),
    "file, in the repo": repo(EDITED),
    "file, in a repo with no profile": repo(EDITED, targets={}),
    "variable, compiled": run("prod_build", swap={"* 1.2": "* 1.5"}, at=LATER),
    "variable, in the repo": repo(rate=1.5),
    "variable, beside an old target folder": repo(rate=1.5) | run("prod_docs"),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("before", [run("prod_docs"), repo()], ids=["manifest", "repo"])
def test_a_real_edit_is_seen_once(before, edit):
    ingest(before, EDITS[edit], EDITS[edit])
    assert edits() == LOGIC
    assert "2 * amount" in sql()[0] or "* 1.5" in sql()[0]


@pytest.mark.parametrize("old_catalog", [{}, run("prod_docs", "catalog")], ids=["stored", "still in target"])
def test_an_edit_drops_the_columns_of_the_model_and_those_below(old_catalog):
    unlisted = {"select * from ": "select * from somewhere join "}
    ingest(run("prod_docs"), run("prod_select", swap=unlisted, at=LATER) | old_catalog)
    assert columns("dw.core.stg") is None
    assert columns("dw.raw.orders") == ["id", "day", "amount"]
    assert "* 1.2" in sql()[0]


def test_a_newer_catalog_shows_drift_and_an_older_one_does_not_undo_it():
    ingest(run("prod_docs"), run("prod_docs", swap={'"day"': '"dated"'}, at=LATER))
    ingest(run("prod_select", at=LATEST) | run("prod_docs", "catalog"))
    assert columns("dw.raw.orders") == ["id", "dated", "amount"]


def test_an_older_manifest_does_not_roll_production_back_unless_it_is_dated():
    summary = ingest(EDITS["file, compiled"], run("prod_docs"))
    assert any("is older than the manifest last ingested" in note for note in summary.notes)
    assert ("2 * amount" in sql()[0], edits(), columns("dw.raw.orders")) == (
        True,
        [],
        ["id", "day", "amount"],
    )
    ingest(run("prod_docs"), at="2024-03-22T11:10")
    assert "2 * amount" in sql()[0]


def test_a_variable_that_runs_override_is_not_taken_from_the_repo():
    files = run("prod_docs")
    results = json.loads(files["target/run_results.json"])
    results["args"]["vars"] = {"rate": 1.2}
    ingest(files | {"target/run_results.json": json.dumps(results)}, repo(rate=9))
    assert ("* 1.2" in sql()[0], edits()) == (True, [])


def test_a_snapshot_with_no_record_of_its_build_keeps_what_it_knew(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(_Reconciler, "run", lambda self: self._readings)
        ingest(run("prod_docs"), run("dev_build", "manifest"))
    ingest(run("prod_select"))
    assert ("* 1.2" in sql()[0], edits(), columns("dw.core.stg")) == (True, [], ["id", "day", "amount"])


def built(day, raw, compiled, *others, macros=None, **more):
    """A manifest of one model, `m`, made on that day of March."""
    entries = node("m", compiled, raw_code=raw, **more)
    for each in others:
        entries |= each
    document = json.loads(
        artifact("manifest", f"2024-03-{day}T02:00:00Z", nodes=entries, macros=macros or {})
    )
    document["metadata"]["invocation_id"] = f"000000{day}-0000-4000-8000-000000000000"
    return {"manifest.json": json.dumps(document)}


@pytest.mark.parametrize("unknown", ["", "{{ not_installed() }} as b,"])
def test_both_branches_of_an_incremental_model_are_one_version(unknown):
    raw = f"select {unknown} {{{{ var('n', 1) }}}} as a from t {{% if is_incremental() %}} where d > 7 {{% endif %}}"
    full = f"select {unknown and 'x as b,'} 5 as a from t"
    incremental = {"config": {"materialized": "incremental"}}
    for day, compiled in enumerate([full, f"{full} where d > 7", None, full], 10):
        ingest(built(day, raw, compiled, **incremental))
    assert edits("m.a") == []
    assert all("5 as a" in each for each in sql("db.shop.m"))
    ingest(built(20, raw, f"{full.replace('5', '6')} where d > 7", **incremental))
    assert edits("m.a") == [("db.shop.m", "logic")]


@pytest.mark.parametrize(
    ("raw", "compiled"),
    [
        ("'{{ invocation_id }}'", "'000000DAY-0000-4000-8000-000000000000'"),
        ("'{{ run_started_at }}'", "'2024-03-DAY 02:00:DAY.12DAY+00:00'"),
        ("'{{ run_started_at - modules.datetime.timedelta(60) }}'", "'2024-01-DAY'"),
        ("{{ run_started_at.timestamp() }}", "17100000DAY.5"),
        ("'{{ var(\"run_date\") }}'", "'202403DAY'"),
    ],
)
def test_what_differs_with_each_run_is_no_edit(raw, compiled):
    def on(day, rate):
        text = f"select {rate} * x as a from t where r = {compiled.replace('DAY', str(day))}"
        return built(day, f"select {{{{ var('rate') }}}} * x as a from t where r = {raw}", text)

    assert [each.changed for each in ingest(on(10, 2), on(11, 2), on(20, 2)).sources] == [False]
    ingest(on(21, 3))
    assert edits("m.a") == [("db.shop.m", "logic")]


def test_a_changed_start_date_is_an_edit():
    raw = "select x as a, '{{ run_started_at }}' as r from t where d > '{{ var('start') }}'"
    text = "select x as a, '2024-03-{} 02:00:00' as r from t where d > '{}-01-01'"
    ingest(built(10, raw, text.format(10, 2020)), built(11, raw, text.format(11, 2023)))
    assert edits("m.a") == [("db.shop.m", "logic")]


def test_an_edited_macro_is_an_edit_of_a_model_that_was_not_compiled():
    def macros(factor):
        text = f"{{% macro scaled(x) %}}{factor} * {{{{ x }}}}{{% endmacro %}}"
        return {"macro.shop.scaled": {"package_name": "shop", "macro_sql": text}}

    raw = "select {{ scaled('x') }} as a from t"
    ingest(
        built(10, raw, "select 2 * x as a from t", macros=macros(2)), built(11, raw, None, macros=macros(3))
    )
    assert (edits("m.a"), sql("db.shop.m")) == ([("db.shop.m", "logic")], ["select 3 * x as a from t"])


def test_a_repo_without_its_packages_keeps_their_models_and_macros_output():
    raw = "select {{ lib.total('x') }} as a from {{ ref('shared') }}"
    ((_, shared),) = node("shared", "select 1 as x", package_name="lib").items()
    parents = {"depends_on": {"nodes": ["model.lib.shared"]}}
    manifest = built(
        10, raw, "select sum(x) as a from db.shop.shared", {"model.lib.shared": shared}, **parents
    )
    ingest(manifest, small_repo({"models/m.sql": raw, "packages.yml": "packages: [{package: some/lib}]"}))
    assert (edits("m.a"), sql("db.shop.shared")) == ([], ["select 1 as x"])
    assert nodes()["db.shop.m"].traced


@pytest.mark.parametrize("order", [1, -1])
def test_a_documented_column_keeps_its_tags_among_remembered_columns(order):
    raw = "select * from t"
    documented = {"columns": {"email": {"name": "email", "meta": {"pii": True}}}}
    inputs = [
        built(10, raw, raw) | {"catalog.json": catalog("m", "id", "email")},
        built(11, raw, None, **documented),
    ]
    ingest(*inputs[::order])
    assert {each.name: each.tags for each in nodes()["db.shop.m"].columns} == {"id": (), "email": ("pii",)}


def test_a_secret_in_a_tests_compiled_sql_is_not_stored_from_its_results():
    secret = {
        "where id is not null": "where id != 'plumcake'",
        "test_unique(": "test_unique(env_var('SALT'), ",
    }
    ingest(run("prod_build", swap=secret))
    assert list(Check.objects.values_list("sql", flat=True)) == [""]
    assert "where id != '?'" in nodes()["dw.core.fct"].checks[0].sql
