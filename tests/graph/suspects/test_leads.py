"""With no evidence, a walk ranks its notes and offers five of them."""

import pytest

from graph.core.results import Health, Symptom
from graph.questions.walk import walk
from graph.sql import RULES
from graph.suspects.leads import MOST_LEADS
from graph.walk.likelihood import WEIGHTS
from tests.stored import csv, ingest

DAY = "2024-03-21"
pytestmark = pytest.mark.django_db

SALES = {
    "ddl.sql": """create table app.orders (id int primary key, store_id int, sku int, region int, kind text, amount int);
        create table app.prices (sku int, currency text, price int, primary key (sku, currency));""",
    "sales.sql": """-- Sales.
create table dwh.sales as
select o.amount, s.name, p.price, r.name as area, a.x, b.y, c.z
from app.orders o
left join app.stores s on s.store_id = o.store_id
left join app.regions r on r.code = o.region
left join app.a a on a.k = o.id
left join app.b b on b.k = o.id
left join app.c c on c.k = o.id
left join app.prices p on p.sku = o.sku
where o.kind <> 'test'""",
}


def test_every_rule_has_a_weight():
    assert RULES.keys() <= WEIGHTS.keys()


def test_a_join_on_part_of_a_key_leads_and_the_weak_notes_fold_but_stay():
    ingest(SALES, at="2024-01-01")
    result = walk("dwh.sales", DAY, Symptom.TOO_HIGH)
    first = result.leads[0]
    assert (first.node, first.file, first.line) == ("dwh.sales", "sales.sql", 10)
    assert first.why.startswith("The join to prices on sku repeats a row of orders for each match")
    assert len(result.leads) == MOST_LEADS
    joins = [note for note in result.hops[0].could_corrupt if note.rule == "fan-out-join"]
    assert [note.shown for note in joins] == [True] + [False] * 5
    assert joins[0].id == first.note
    assert "The join to stores" in joins[-1].message


def test_a_folded_join_on_a_range_weighs_as_much_as_an_unchecked_lookup():
    sql = """create table dwh.priced as select o.amount, s.name, p.price
        from app.orders o
        left join app.stores s on s.code = o.store_id
        left join app.bands p on p.floor <= o.amount"""
    ingest({"ddl.sql": SALES["ddl.sql"], "priced.sql": sql}, at="2024-01-01")
    notes = walk("dwh.priced", DAY).hops[0].could_corrupt
    lookup, ranged = sorted(
        (note for note in notes if note.rule == "fan-out-join"), key=lambda note: note.line
    )
    assert (lookup.shown, ranged.shown) == (True, False)
    assert ranged.weight == lookup.weight


def test_leads_fit_the_symptom_and_are_no_verdict():
    ingest(SALES, at="2024-01-01")
    result = walk("dwh.sales", DAY, Symptom.TOO_LOW)
    assert (result.leads[0].rule, result.leads[0].line) == ("filter-drops", 11)
    assert "fan-out-join" not in {lead.rule for lead in result.leads}
    assert not result.suspects
    assert result.verdict.startswith("No evidence")
    assert {hop.state.status for hop in result.hops} == {Health.UNKNOWN}


def test_a_confident_suspect_leaves_no_leads(shop):
    assert walk("net revenue", DAY, Symptom.TOO_HIGH).leads
    ingest(
        {
            "checks.csv": csv(
                "dataset,check,column,status,period", [("dim_stores", "unique", "id", "fail", DAY)]
            )
        }
    )
    result = walk("net revenue", DAY, Symptom.TOO_HIGH)
    assert result.suspects[0].confident
    assert result.leads == []


def test_a_hop_that_passed_its_uniqueness_check_is_the_last_to_be_blamed_for_repeats(shop):
    assert walk("net revenue", DAY, Symptom.TOO_HIGH).leads[0].rule == "fan-out-join"
    ingest(
        {
            "checks.csv": csv(
                "dataset,check,column,status,period", [("fct_orders", "unique", "id", "pass", DAY)]
            )
        }
    )
    assert walk("net revenue", DAY, Symptom.TOO_HIGH).leads[0].node != "dwh.fct_orders"


def test_a_stock_note_is_shown_once_and_kept_on_every_hop():
    ingest(
        {
            "all.sql": "create table dwh.both as select n from raw.a union all select n from raw.b",
            "lineage.yaml": "nodes:\n  raw.a: {layer: raw}\n  raw.b: {layer: raw}\n",
        },
        at="2024-01-01",
    )
    result = walk("dwh.both", DAY, Symptom.TOO_HIGH)
    notes = [note for hop in result.hops for note in hop.could_corrupt if note.rule == "redelivery"]
    assert [note.shown for note in notes] == [True, False]
    assert sorted(lead.rule for lead in result.leads if lead.rule != "table-lags") == [
        "redelivery",
        "source-repeats",
    ]


SCHEMA = """
sources:
  - name: app
    tables:
      - name: stores
        columns:
          - name: store_id
            tests: [{unique: {config: {where: "is_current and region = 'eu'"}}}]
      - name: orders
        columns:
          - name: store_id
            tests: [{relationships: {to: "source('app', 'stores')", field: store_id}}]
          - name: home_id
            tests: [not_null, {relationships: {to: "source('app', 'stores')", field: store_id}}]
          - name: old_id
            tests: [{relationships: {to: "source('app', 'stores')", field: store_id, config: {where: "n > 0"}}}]
"""
ORDERS, STORES = "{{ source('app', 'orders') }} o", "{{ source('app', 'stores') }}"
JOIN = f"select o.n, s.name from {ORDERS} left join {STORES} s on s.store_id = o.store_id"
ON_S = f"select o.n, s.name from {ORDERS} left join s on s.store_id = o.store_id"
INNER = f"select o.n, s.name from {ORDERS} join {STORES} s on s.store_id = o."
UNIQUE = {
    "in_the_join": f"{JOIN} and s.region = 'eu' and s.is_current = true",
    "in_the_filter": f"{JOIN} where s.is_current and s.region = 'eu'",
    "in_a_cte": f"with s as (select store_id, name, region as area from {STORES} where is_current) {ON_S} and s.area = 'eu'",
    "in_a_model": f"with s as (select * from {{{{ ref('current') }}}}) {ON_S}",
}
NOT_UNIQUE = {
    "without": JOIN,
    "half_of_it": f"{JOIN} and s.is_current",
    "the_opposite": f"{JOIN} and s.region = 'eu' and not s.is_current",
    "another_value": f"{JOIN} and s.region = 'us' and s.is_current",
    "of_the_other_table": f"{JOIN} and s.region = 'eu' and o.is_current",
    "in_a_right_join": f"{JOIN.replace('left', 'right')} and s.region = 'eu' and s.is_current",
}
MODELS = {
    **UNIQUE,
    **NOT_UNIQUE,
    "current": f"select store_id, name from {STORES} where is_current and region = 'eu'",
    "nullable": f"{INNER}store_id",
    "never_null": f"{INNER}home_id",
    "partly_tested": f"{INNER}old_id",
    "narrowed": f"{INNER}home_id and s.is_current",
    "tall": "select {{ tall() }}, s.name\n" + JOIN.removeprefix("select o.n, s.name "),
    "expanded": "select {{ wide() }}, s.name\n" + JOIN.removeprefix("select o.n, s.name "),
}


def test_dbt_tests_with_a_condition_and_relationships_shape_the_notes():
    files = {f"models/{name}.sql": sql for name, sql in MODELS.items()}
    files["macros/wide.sql"] = "{% macro wide() %}o.a, -- one\no.b, -- two\no.c{% endmacro %}"
    files["macros/tall.sql"] = "{% macro tall() %}'one\ntwo\nthree' as text{% endmacro %}"
    ingest({"dbt_project.yml": "name: shop\n", "models/schema.yml": SCHEMA, **files}, at="2024-01-01")

    def notes(model, rule):
        return [note for note in walk(model, DAY).hops[0].could_corrupt if note.rule == rule]

    assert {name: notes(name, "fan-out-join") for name in UNIQUE} == {name: [] for name in UNIQUE}
    for name in NOT_UNIQUE:
        [note] = notes(name, "fan-out-join")
        assert "tested as unique only where (is_current and region = 'eu')" in note.message, name

    nullable, never_null, partly_tested, narrowed = (
        notes(name, "inner-join-drops")[0] for name in ("nullable", "never_null", "partly_tested", "narrowed")
    )
    assert "whose store_id is null. A relationships test" in nullable.message
    assert not never_null.shown
    assert never_null.weight < nullable.weight < partly_tested.weight
    assert "relationships" not in partly_tested.message + narrowed.message

    failed = [("app.orders", "relationships", "home_id", "fail", DAY)]
    ingest({"checks.csv": csv("dataset,check,column,status,period", failed)}, source="checks")
    assert notes("never_null", "inner-join-drops")[0].shown

    lead = walk("expanded", DAY, Symptom.TOO_HIGH).leads[0]
    assert (lead.file, lead.line) == ("models/expanded.sql", 2)
    assert "(line" not in lead.why
    assert "rendered" not in lead.why
    lead, [note] = walk("tall", DAY, Symptom.TOO_HIGH).leads[0], notes("tall", "fan-out-join")
    assert (lead.line, note.line) == (2, 4)
    assert lead.why.endswith(f" In the SQL as rendered, it is line {note.line}.")


def test_the_first_lead_is_not_folded_beneath_a_lighter_note():
    sql = """
    create table raw.stores (id int primary key, code text);
    create table raw.orders (id int primary key, card int, code text, amount int, placed_on date);
    create table cards as select card, exported_on, max(brand) as brand from raw.cards group by 1, 2;
    create table rides as select o.amount, c.brand, s.id from raw.orders o
    left join raw.stores s on s.code = o.code
    left join cards c on c.card = o.card and c.exported_on >= o.placed_on;
    """
    ingest({"rides.sql": sql}, dialect="postgres", at="2024-01-01")
    walked = walk("rides.amount", DAY)
    first, second = walked.hops[0].could_corrupt[:2]
    assert (first.message.startswith("The join to cards"), first.shown, second.shown) == (True, True, True)
