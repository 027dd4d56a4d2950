import pytest

from ingest.inputs.formats import read_all
from ingest.push.payloads import ReadingPayload
from ingest.readers.shared.env_secrets import is_secret
from ingest.readers.shared.reading import Options
from tests.ingest.readers.dbt.support import (
    artifact,
    declared,
    manifest,
    node,
    read_model,
    read_one,
    repo,
    sql_of,
    statement,
    traced,
)
from tests.support import file_set

SECRET = "plumcake"


def sent(files, **environment):
    readings = read_all(list(file_set(files)), Options(environment=environment))
    assert any(each.facts or each.checks for each in readings)
    return repr([ReadingPayload.of(each) for each in readings])


def test_a_tables_tags_and_meta_come_from_the_repo():
    files = {
        "models/sources.yml": "sources: [{name: raw, tags: [crm], meta: {contains_pii: true}, "
        "tables: [{name: users}, {name: orders, meta: {contains_pii: false}}]}]",
        "models/n.sql": "select 1",
        "models/s.yml": "models: [{name: n, meta: {pii: true}}]\nseeds: [{name: s, config: {meta: {pii: yes}}}]",
        "seeds/s.csv": "a\n1",
    }
    reading = read_model("{{ config(meta={'is_pii': true}, tags='daily') }} select 1", files)
    ids = ("model.shop.m", "model.shop.n", "seed.shop.s", "source.shop.raw.users", "source.shop.raw.orders")
    expected = [("daily", "pii"), ("pii",), ("pii",), ("crm", "pii"), ("crm",)]
    assert [declared(reading, id).tags for id in ids] == expected


@pytest.mark.parametrize(
    "said", [{"meta": {"pii": True}}, {"config": {"meta": {"contains_pii": "true"}}}, {"tags": ["pii"]}]
)
@pytest.mark.parametrize("kind", ["model", "seed", "source"])
def test_a_tables_tags_and_meta_come_from_a_manifest(kind, said):
    reading = read_one({"manifest.json": manifest(node("m", "select 1", kind, **said))})
    assert declared(reading, f"{kind}.shop.m").tags == ("pii",)


def test_a_secret_given_by_env_is_left_out_and_a_schema_is_not():
    sql = "select md5(email || '{{ env_var('HASH_SALT') }}') as h from {{ env_var('CRM') }}.users"
    environment = {"HASH_SALT": SECRET, "CRM": "crm_v2"}
    reading = read_model(sql, environment=environment)
    assert sql_of(reading) == "select md5(email || '?') as h from crm_v2.users"
    assert traced(statement(reading)) == {"h": {"users.email"}}
    assert SECRET not in sent(repo({"models/m.sql": sql}), **environment)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PARTNER", "x9Kq2LmP0zR7", True),
        ("CONNECTION", "postgres://me:pw@host/db", True),
        ("STRIPE_KEY", "plain", True),
        ("DB_PASS", "plain", True),
        ("AUTH_SCHEMA", "auth", False),
        ("SORT_KEY", "created_at", False),
        ("GCP_PROJECT", "shop-4f9a1c7e", False),
        ("START", "2024-03-21T00:00:00Z", False),
        ("TENANT", "NorthWind", False),
    ],
)
def test_a_secret_is_told_by_its_name_or_its_value(name, value, expected):
    assert is_secret(name, value) == expected


@pytest.mark.parametrize(
    ("raw", "compiled"),
    [
        ("'{{ env_var('API_TOKEN') }}'", f"'{SECRET}'"),
        ('\'Bearer {{ env_var("API_TOKEN", "x") }}\'', f"'Bearer {SECRET}'"),
        ("{{ salted() }}", f"'{SECRET}'"),
        ("1 /* {{ env_var('DB_PASSWORD') }} */", f"1 /* {SECRET} */"),
    ],
)
def test_a_secret_that_dbt_compiled_in_is_left_out(raw, compiled):
    text = "select f(email, 'kept', {}) as h from db.raw.users"
    macro = {"package_name": "shop", "macro_sql": "{% macro salted() %}'{{ env_var('SALT') }}'{% endmacro %}"}
    model = node("m", text.format(compiled), raw_code=text.format(raw))
    test = node("t", text.format(compiled), "test", raw_code=text.format(raw), attached_node="model.shop.m")
    files = {"manifest.json": manifest(model, test, macros={"macro.shop.salted": macro})}
    assert SECRET not in sent(files)
    assert "'kept'" in sql_of(read_one(files))
    assert traced(statement(read_one(files))) == {"h": {"users.email"}}


def test_a_secret_that_reached_compiled_sql_through_a_variable_is_left_out():
    raw = "select '{{ var('salt') }}' as h"
    built = {"target/manifest.json": manifest(node("m", f"select '{SECRET}' as h", raw_code=raw))}
    assert SECRET not in sent(repo({"models/m.sql": raw} | built, "vars: {salt: \"{{ env_var('SALT') }}\"}"))


def test_a_secret_given_by_env_is_left_out_of_results():
    failed = {
        "unique_id": "test.shop.t",
        "status": "error",
        "message": SECRET,
        "compiled_code": f"'{SECRET}'",
    }
    assert SECRET not in sent({"r.json": artifact("run-results", results=[failed])}, SALT=SECRET)
