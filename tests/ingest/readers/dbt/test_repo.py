import json

import pytest

from graph.core.facts import Declaration, Layer, Unreadable
from graph.core.names import Kind
from ingest.readers.dbt import read
from ingest.readers.shared.reading import Options
from tests.ingest.readers.dbt.support import (
    BAKERY,
    catalog,
    declared,
    manifest,
    node,
    profile,
    read_model,
    read_one,
    readings,
    repo,
    sql_of,
    statement,
    statements,
    traced,
)
from tests.support import file_set, folder_set


@pytest.fixture(scope="module")
def bakery():
    (reading,) = read(folder_set(BAKERY), Options())
    return reading


# As dbt 1.10 names them: see benchmarks/dbt_agreement.py.
@pytest.mark.parametrize(
    ("handle", "table"),
    [
        ("model.bakery.stg_sales", "bakery.shop_staging.stg_sales"),
        ("model.bakery.takings", "bakery.shop.daily_takings"),
        ("model.bakery.shops.v2", "bakery.shop.shops_v2"),
        ("model.ovens.baking_times", "bakery.shop_kitchen.baking_times"),
        ("seed.bakery.loaves", "bakery.reference.loaves"),
        ("snapshot.bakery.shop_history", "bakery.history.shop_history"),
        ("snapshot.bakery.loaf_history", "bakery.shop_history.loaf_history"),
        ("source.bakery.tills.sales", "bakery.till.sales_v2"),
    ],
)
def test_nodes_are_named_as_dbt_names_them(bakery, handle, table):
    assert declared(bakery, handle).name == table


def test_the_yaml_describes_the_nodes(bakery):
    takings = declared(bakery, "model.bakery.takings")
    assert takings.description == "What each shop took each day, less tips."
    assert (takings.owners, takings.tier, takings.tags) == (("finance",), 1, ("daily",))
    assert (takings.kind, takings.layer) == (Kind.TABLE, Layer.MART)
    assert dict(takings.properties)["on_schema_change"] == "append_new_columns"
    assert declared(bakery, "model.bakery.shops.v1").keys == (("shop_id",),)
    assert declared(bakery, "source.bakery.tills.sales").fresh_within_seconds == 6 * 3600
    shops = declared(bakery, "source.bakery.tills.shops")
    assert (shops.fresh_within_seconds, shops.complete, shops.columns[0].tags) == (None, False, ("pii",))
    assert declared(bakery, "exposure.bakery.morning_sheet").owners == ("finance",)
    assert bakery.problems == []


def test_dispatch_finds_the_adapters_macro(bakery):
    assert traced(statement(bakery, "stg_sales"))["amount"] == {"sales_v2.cents", "sales_v2.tip_cents"}


def test_a_disabled_model_is_left_out_until_a_variable_enables_it(bakery):
    assert statements(bakery, "old_takings") == []
    (enabled,) = read(folder_set(BAKERY), Options(variables={"keep_retired": "true"}))
    assert statements(enabled, "old_takings")


def test_both_branches_of_an_incremental_model_count(bakery):
    full, later = statements(bakery, "daily_takings")
    assert (full.label, later.label) == ("full refresh", "incremental run")
    assert "where" not in full.sql.text
    assert '"bakery"."shop"."daily_takings"' in later.sql.text


def test_it_claims_dbts_files_and_leaves_the_rest():
    others = ["lineage.yaml", "models/lineage.yaml", "checks.csv", "bi/cards.json", "setup/ddl.sql"]
    own = [
        "models/m.sql",
        "tests/t.sql",
        "analyses/a.sql",
        "target/run/m.sql",
        "dbt_packages/p/x.sql",
        "seeds/s.csv",
    ]
    contents = dict.fromkeys(own + others, "a") | {"archive/old.sql": "select * from {{ ref('m') }}"}
    files = file_set({f"warehouse/{path}": content for path, content in repo(contents).items()})
    read(files, Options())
    assert sorted(file.path for file in files) == sorted(f"warehouse/{path}" for path in others)


def test_the_repo_in_any_folder_and_its_manifest_are_one_source():
    moved = {f"a/b/{path}": content for path, content in repo({"models/m.sql": "select 1"}).items()}
    built = read_one({"manifest.json": manifest(node("m", "select 1"))})
    assert read_one(moved).source == built.source
    assert statement(read_one(moved)).file == statement(built).file


def test_production_is_chosen_unless_another_target_is_asked_for():
    outputs = {name: {"type": "postgres", "dbname": "db", "schema": name} for name in ("dev", "prod")}
    files = {"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": outputs}})}
    assert read_model("select 1", files).source == "dbt:shop:db.prod"
    assert read_model("select 1", files, environment={"DBT_TARGET": "dev"}).source == "dbt:shop:db.dev"


def test_without_a_profile_a_cte_does_not_capture_a_model_of_its_name():
    sql = """with orders as (select id from {{ source('raw', 'users') }})
    select orders.id, real.amount from orders join {{ ref('orders') }} as real on true"""
    files = {"profiles.yml": None, "models/orders.sql": "select amount from {{ source('raw', 'orders') }}"}
    reading = read_model(sql, files)
    assert statement(reading, "orders").sql.target == "orders"
    assert traced(statement(reading)) == {"id": {"users.id"}, "amount": {"orders.amount"}}


def test_without_a_profile_a_model_is_kept_apart_from_an_unrelated_source_of_its_name():
    reading = read_model("select 1", {"profiles.yml": None, "models/users.sql": "select 1 as id"})
    assert declared(reading, "model.shop.users").name == "shop.users"


def test_env_var_sees_only_what_the_user_passed(monkeypatch):
    monkeypatch.setenv("REGION", "from the server")
    sql = "select '{{ env_var('REGION', 'eu') }}' as a"
    assert sql_of(read_model(sql)) == "select 'eu' as a"
    assert sql_of(read_model(sql, environment={"REGION": "us"})) == "select 'us' as a"


def test_no_secret_is_kept():
    sql = "select '{{ env_var('DBT_ENV_SECRET_KEY', 'hunter2') }} {{ target.password }} {{ target }}' as a"
    output = profile("duckdb", database=None, path="md:db?motherduck_token=hunter2", password="hunter2")
    reading = read_model(sql, {"profiles.yml": output}, environment={"DBT_ENV_SECRET_KEY": "hunter2"})
    assert reading.source == "dbt:shop:db.shop"
    assert "hunter2" not in repr(reading)


def test_a_variable_that_names_a_credential_is_not_kept():
    sql = (
        "select sha2(email || '{{ var('pii_salt') }}') as a, '{{ var('token_address') }}' as b from raw.users"
    )
    reading = read_model(sql, variables={"pii_salt": "hunter2", "token_address": "usdc"})
    assert "hunter2" not in repr(reading)
    assert "'usdc'" in sql_of(reading)
    assert traced(statement(reading))["a"] == {"users.email"}


def test_a_missing_ref_is_reported_on_its_line_and_still_traced():
    reading = read_model("select id\nfrom {{ ref('elsewhere') }}")
    assert [(problem.file, problem.line) for problem in reading.problems] == [("models/m.sql", 2)]
    assert traced(statement(reading)) == {"id": {"elsewhere.id"}}


def test_bad_yaml_is_reported_and_the_models_are_read():
    reading = read_model("select 1 as a", {"models/broken.yml": "models:\n  - name: [m"})
    assert [problem.file for problem in reading.problems] == ["models/broken.yml"]
    assert any(isinstance(fact, Unreadable) for fact in reading.facts)
    assert sql_of(reading) == "select 1 as a"


def test_a_bad_project_file_is_reported_and_other_projects_are_read():
    good, rest = readings(repo({"models/m.sql": "select 1"}) | {"other/dbt_project.yml": "name: [x"})
    assert statement(good)
    assert rest.problems[0].file == "other/dbt_project.yml"


def test_a_python_model_is_read_without_being_run():
    code = "import nothing\ndef model(dbt, session):\n    dbt.config(alias='scores')\n    return dbt.ref('m')"
    found = statement(read_model("select 1", {"models/p.py": code}), "scores")
    assert (found.depends_on, found.gap, found.python) == (("db.shop.m",), "", code)


def test_a_seed_saved_by_a_spreadsheet_has_its_columns():
    files = {"seeds/rates.csv": "Code;Rate\r\neur;1\r\n".encode("utf-8-sig")}
    rates = declared(read_model("select 1", files, "seeds: {+delimiter: ;}"), "seed.shop.rates")
    assert ([column.name for column in rates.columns], rates.complete) == (["code", "rate"], True)


def test_ignored_files_are_not_models():
    reading = read_model("select 1", {".dbtignore": "drafts/\n", "models/drafts/d.sql": "select 2"})
    assert statements(reading, "d") == []


def test_a_packages_own_test_project_is_not_a_second_source():
    tests = {
        "integration_tests/dbt_project.yml": "name: t",
        "integration_tests/packages.yml": "packages: [local: ..]",
    }
    assert read_model("select 1", tests).source == "dbt:shop:db.shop"


MACRO = "{% macro pick() %}{{ run_query('select 1') }}{% endmacro %}"
RAW = "select {{ pick() }} as a from {{ ref('base') }}"
BUILT = {
    "models/m.sql": RAW,
    "models/base.sql": "select 1 as id",
    "macros/pick.sql": MACRO,
    "target/catalog.json": catalog("m", "a"),
    "target/manifest.json": manifest(
        node("base", "select 1 as id", raw_code="select 1 as id"),
        node("m", "select id as a from db.shop.base", raw_code=RAW),
        macros={"macro.shop.pick": {"package_name": "shop", "macro_sql": MACRO}},
    ),
}


def test_current_artifacts_are_preferred():
    reading = read_one(repo(BUILT | {"profiles.yml": None}))
    assert traced(statement(reading)) == {"a": {"base.id"}}
    assert declared(reading, "model.shop.m").complete
    assert "target/manifest.json" in reading.notes[-1]


@pytest.mark.parametrize("changed", ["models/m.sql", "models/base.sql", "macros/pick.sql"])
def test_artifacts_are_stale_once_the_model_its_parent_or_its_macro_changes(changed):
    reading = read_one(repo(BUILT | {changed: BUILT[changed].replace("select", "select distinct")}))
    assert traced(statement(reading)) == {"a": None}
    assert not declared(reading, "model.shop.m").complete


def test_a_changed_variable_is_not_hidden_by_artifacts():
    raw = "select {{ var('column') }} as a from t"
    built = {"target/manifest.json": manifest(node("m", "select old as a from t", raw_code=raw))}
    assert sql_of(read_model(raw, built, "vars: {column: new}")) == "select new as a from t"


def test_a_deleted_model_does_not_come_back_from_artifacts():
    reading = read_one(repo(BUILT | {"models/m.sql": None, "target/catalog.json": None}))
    assert not any(isinstance(fact, Declaration) and fact.name == "db.shop.m" for fact in reading.facts)


def test_a_local_package_that_is_also_installed_is_read_once():
    package = {"dbt_project.yml": "name: lib", "models/shared.sql": "select 1"}
    files = {
        f"{folder}/{path}": text for folder in ("lib", "dbt_packages/lib") for path, text in package.items()
    }
    reading = read_model("select 1", files | {"packages.yml": "packages: [local: lib]"})
    assert statement(reading, "shared").file == "lib/models/shared.sql"
