"""Inputs that dbt knows of and a model's own SQL does not show: each is traced, or is a blind spot."""

import duckdb
import pytest

from graph.impact.blast_radius import impact
from tests import stored
from tests.ingest.dbt.support import ingest, sql
from tests.ingest.readers.dbt.support import catalog, manifest, node, read_model, read_one, repo, sql_of

TIMED = {
    "models/sources.yml": "sources: [{name: raw, tables: [{name: users}, {name: orders, config: {event_time: at}}]}]"
}
BATCHED = "{{ config(materialized='incremental', incremental_strategy='microbatch', begin='2024-02-03', batch_size='day') }}"
ORDERS, TABLE = "{{ source('raw', 'orders') }}", '"db"."raw"."orders"'
FILTERED = f"(select * from {TABLE} where at >= '2024-02-03')"
FUNCTIONS = {
    "models/rates.sql": "select code, rate from {{ source('raw', 'users') }}",
    "functions/in_eur.sql": "select gross * max(rate) -- the newest\nfrom {{ ref('rates') }} where code = cur",
    "functions/twice.sql": "2 * {{ function('in_eur') }}(gross)",
    "functions/half.sql": "x / 2",
    "functions/f.yml": """
functions:
  - {name: in_eur, arguments: [{name: gross}, {name: cur, default_value: "'usd'"}]}
  - {name: twice, arguments: [{name: gross}]}
  - {name: half, arguments: [{name: x}]}
""",
}


def effects(ref, change="drop"):
    return {each.node: each.effect for each in impact(ref, change=change).affected}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (f"{ORDERS} o", f"{FILTERED} o"),
        (ORDERS, f'{FILTERED} "orders"'),
        ("{{ source('raw', 'orders').render() }}", TABLE),
        (f"{{{{ source('raw', 'orders').render() }}}} a, {ORDERS} b", f"{TABLE} a, {FILTERED} b"),
        ("{{ source('raw', 'users') }}", '"db"."raw"."users"'),
    ],
)
def test_a_microbatch_model_filters_each_input_that_has_an_event_time(written, expected):
    assert sql_of(read_model(f"{BATCHED} select id from {written}", TIMED)) == f"select id from {expected}"


@pytest.mark.parametrize("adapter", ["bigquery", "snowflake", "databricks"])
@pytest.mark.django_db
def test_the_event_time_decides_a_microbatch_model_s_rows(adapter):
    ingest(repo(TIMED | {"models/m.sql": f"{BATCHED} select orders.id from {ORDERS}"}, adapter=adapter))
    assert effects("orders.at") == {"db.shop.m": "loud"}
    assert effects("orders.at", "meaning") == {"db.shop.m": "silent"}


@pytest.mark.parametrize(
    "compiled",
    [
        f"{TABLE} o",
        f"(select * from {TABLE} where at >= '2024-03-01 00:00:00+00:00' and at < '2024-03-02 00:00:00+00:00') o",
    ],
)
def test_a_manifest_s_microbatch_model_covers_all_its_batches(compiled):
    config = {
        "materialized": "incremental",
        "incremental_strategy": "microbatch",
        "begin": "2024-02-03T00:00:00",
    }
    source = node("orders", kind="source", schema="raw", config={"event_time": "at"})
    model = node("m", f"select id from {compiled}", config=config, depends_on={"nodes": list(source)})
    assert sql_of(read_one({"manifest.json": manifest(model, source)})) == f"select id from {FILTERED} o"


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("{{ function('in_eur') }}(rate, code)", 70),
        ("{{ function('in_eur') }}(coalesce(rate, 0))", 30),
        ("{{ function('twice') }}({{ function('in_eur') }}(rate, code))", 420),
    ],
)
def test_a_function_that_reads_a_model_is_written_out_so_that_it_gives_the_same_value(call, value):
    reading = read_model(f"select {call} as eur from {ORDERS}", FUNCTIONS, adapter="duckdb")
    with duckdb.connect() as db:
        db.execute("attach ':memory:' as db; create schema db.raw; create schema db.shop")
        db.execute("create table db.raw.orders as select 10 as rate, 'gbp' as code")
        db.execute("create table db.shop.rates as from (values ('gbp', 7), ('usd', 3)) t(code, rate)")
        assert db.execute(sql_of(reading)).fetchall() == [(value,)]


@pytest.mark.django_db
def test_a_function_passes_on_what_it_reads_and_an_edit_to_it_reaches_its_callers():
    model = f"select {{{{ function('in_eur') }}}}(amount, cur) as eur, {{{{ function('half') }}}}(tax) as h from {ORDERS}"
    files = repo(FUNCTIONS | {"models/m.sql": model})
    assert not ingest(files).problems
    assert {edge.partition(" ")[0] for edge in stored.edges() if edge.endswith("m.eur")} == {
        "db.raw.orders.amount", "db.raw.orders.cur", "db.shop.rates.rate", "db.shop.rates.code",
    }  # fmt: skip
    assert effects("rates.rate") == {"db.shop.m": "loud"}
    assert [each.name for each in stored.nodes()["db.shop.m"].code] == ["db.shop.half"]
    ingest(files | {"functions/in_eur.sql": "select min(rate) from {{ ref('rates') }}"})
    assert "min(rate)" in sql("db.shop.m")[0]


@pytest.mark.parametrize(
    ("model", "more"),
    [
        ("-- depends_on: {{ ref('rates') }}\nselect 1 as id", {}),
        (
            "select 1 as id",
            {"models/m.yml": "models: [{name: m, config: {pre_hook: \"select 1 from {{ ref('rates') }}\"}}]"},
        ),
        ("{% set unused = ref('rates') %} select 1 as id", {}),
        ("select {{ function('in_eur') }}(gross => 1) as id", {}),
    ],
)
@pytest.mark.django_db
def test_a_parent_that_the_sql_does_not_read_is_an_edge_and_a_blind_spot(model, more):
    summary = ingest(repo(FUNCTIONS | more | {"models/m.sql": model}))
    assert [each.node for each in summary.untraced] == ["db.shop.m"]
    assert "it depends on db.shop.rates" in summary.untraced[0].reason
    assert effects("rates.rate") == {"db.shop.m": "unknown"}


@pytest.mark.parametrize(
    "model",
    [
        "select 1 as id\n-- from {{ ref('rates') }}\nwhere true",
        "/* select * from {{ ref('rates') }} */\nselect 1 as id",
        "select 1 as id\n-- join {{ ref('rates') }} using (id)",
        "with unused as (select code from {{ ref('rates') }}) select 1 as id",
        "{{ config(materialized='incremental') }} -- depends_on: {{ ref('rates') }}\n"
        "select 1 as id {% if is_incremental() %} from {{ ref('rates') }} {% endif %}",
    ],
)
@pytest.mark.django_db
def test_a_parent_that_the_sql_explains_is_no_blind_spot(model):
    assert not ingest(repo(FUNCTIONS | {"models/m.sql": model})).untraced
    assert effects("rates.rate") == {}


@pytest.mark.django_db
def test_a_ref_or_a_parent_that_is_missing_is_a_blind_spot():
    assert ingest(repo({"models/m.sql": "select id from {{ ref('gone') }}"})).models_traced == 0
    cut_down = manifest(node("n", "select 1 as id", depends_on={"nodes": ["model.shop.gone"]}))
    (untraced,) = ingest({"manifest.json": cut_down}, source="other").untraced
    assert untraced.reason == "it depends on model.shop.gone, which the manifest lacks"


@pytest.mark.django_db
def test_a_catalog_column_that_the_sql_does_not_make_is_a_column_and_a_blind_spot():
    models = manifest(node("m", "select id from db.raw.orders"), node("n", "select id from db.shop.m"))
    (untraced,) = ingest({"manifest.json": models, "catalog.json": catalog("m", "id", "added")}).untraced
    assert "dbt's catalog lists added, which its SQL does not make" in untraced.reason
    assert [each.name for each in stored.nodes()["db.shop.m"].columns] == ["id", "added"]
    assert effects("db.raw.orders.tax") == {"db.shop.m": "unknown"}
    assert effects("db.raw.orders.id") == {"db.shop.m": "loud", "db.shop.n": "blocked"}


QUERIED = [
    "{% set top = run_query('select max(rate) from ' ~ ref('rates')).rows[0][0] %}",
    "{% call statement('s') %} select max(rate) from shop.rates {% endcall %}{% set top = load_result('s') %}",
    "{% set top = dbt_utils.get_column_values(ref('rates'), 'code', where='rate > 1')[0] %}",
]


@pytest.mark.parametrize("query", QUERIED)
@pytest.mark.django_db
def test_a_column_that_only_a_macro_s_query_reads_has_an_edge_though_dbt_compiled_it_away(query):
    rates = node("rates", "select code, rate, note from db.raw.users")
    raw = query + "select code from {{ ref('rates') }} where code = '{{ top }}'"
    compiled = "select code from db.shop.rates where code = 'x'"
    ingest(
        {
            "manifest.json": manifest(
                rates, node("m", compiled, raw_code=raw, depends_on={"nodes": list(rates)})
            )
        }
    )
    assert effects("rates.rate") == effects("rates.rate", "meaning") == {"db.shop.m": "unknown"}
    assert effects("rates.code") == {"db.shop.m": "loud"}
    assert effects("rates.note") == {}


@pytest.mark.parametrize(
    ("model", "effect"),
    [
        ({"models/m.sql": QUERIED[1] + f"select id + {{{{ top }}}} as id from {ORDERS}"}, "unknown"),
        ({"models/m.py": "def model(dbt, session):\n    return session.table('shop.rates')"}, "silent"),
    ],
)
@pytest.mark.django_db
def test_a_model_that_a_query_or_python_names_with_no_ref_is_a_parent(model, effect):
    ingest(repo(FUNCTIONS | model))
    assert effects("rates.rate") == {"db.shop.m": effect}


@pytest.mark.parametrize(
    "model",
    [
        "select code from {{ ref('rates') }} {{ absent.only_current() }}",
        f"select o.id from {ORDERS} o, {{{{ dbt_utils.get_relations_by_pattern('shop', 'r%')[0] }}}} r",
    ],
)
@pytest.mark.django_db
def test_an_empty_radius_lists_a_model_that_hides_a_part_of_what_it_reads(model):
    ingest(repo(FUNCTIONS | {"models/m.sql": model}))
    assert [each.node for each in impact("rates.rate", change="drop").blind_spots] == ["db.shop.m"]


@pytest.mark.django_db
def test_a_lightdash_chart_reads_its_model_whatever_the_project_names_the_table():
    files = {
        "models/orders.sql": f"{{{{ config(alias='sales') }}}} select amount from {ORDERS}",
        "models/orders.yml": "models: [{name: orders, columns: [{name: amount, meta: {metrics: {total: {type: sum}}}}]}]",
        "lightdash/total.yml": "name: Total\nmetricQuery: {exploreName: orders, metrics: [orders_total]}",
    }
    assert ingest(repo(files)).tiles_traced == 1
    assert list(effects("sales.amount").values()) == ["loud"]
