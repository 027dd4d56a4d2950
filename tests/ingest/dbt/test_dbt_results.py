"""dbt's results find their nodes, whichever arrives first."""

import pytest

from graph.core.facts import DeclaredCheck
from graph.questions.walk import walk
from tests.ingest.readers.dbt.support import artifact, manifest, node, read_model, repo
from tests.stored import ingest
from tests.support import sample

UNIQUE = "test.shop.one_per_order.eccd7dc2d2"
SQL = "select id from raw_orders"
YAML = "models: [{name: orders, columns: [{name: id, tests: [unique: {name: one_per_order}]}]}]"
TEST = {
    "resource_type": "test",
    "name": "one_per_order",
    "attached_node": "model.shop.orders",
    "column_name": "id",
    "test_metadata": {"name": "unique"},
}
PROJECTS = {
    "manifest": {"manifest.json": manifest(node("orders", SQL), {UNIQUE: TEST})},
    "repo": repo({"models/orders.sql": SQL, "models/s.yml": YAML}),
}


def run(status, at):
    results = [
        {"unique_id": "model.shop.orders", "status": "success", "message": "OK"},
        {"unique_id": UNIQUE, "status": status, "failures": 2, "compiled_code": "select 1"},
    ]
    return {"target/run_results.json": artifact("run-results", at, results=results, args={"which": "build"})}


@pytest.mark.django_db
@pytest.mark.parametrize("project", PROJECTS)
@pytest.mark.parametrize("order", ["results first", "project first", "together"])
def test_a_failed_test_shows_on_its_model_until_a_rerun_passes(project, order):
    files, failed = PROJECTS[project], run("fail", "2024-03-22T02:00Z")
    for each in {"results first": [failed, files], "project first": [files, failed]}.get(
        order, [files | failed]
    ):
        ingest(each, source="")
    answer = walk("orders.id", "2024-03-21")
    (check,) = answer.hops[0].state.checks
    assert (check.check, check.column, check.status, check.sql) == (
        "unique: one_per_order",
        "id",
        "fail",
        "select 1",
    )
    assert answer.suspects[0].node == "db.shop.orders"
    assert answer.hops[0].state.freshness.startswith("Loaded")
    ingest(run("pass", "2024-03-22T05:00Z"))
    assert [check.status for check in walk("orders.id", "2024-03-21").hops[0].state.checks] == ["pass"]


# The ids are those that dbt Core gave these tests.
@pytest.mark.parametrize(
    ("said", "id"),
    [
        ('tests: [unique: {column_name: "id || status"}]', "unique_orders_id_status.81d579dbab"),
        (
            """tests: [shop.above: {floor: 1.50, o: {b: [1, null], a: "{{ var('x', 1) }}"}}]""",
            "shop_above_orders_1_5___1_None____var_x_1_.f9683117d2",
        ),
        ("columns: [{name: Big Id, quote: true, tests: [not_null]}]", "not_null_orders__Big_Id_.8a41d38dbc"),
        ("columns: [{name: id, tests: [not_null: {where: x}]}]", "not_null_orders_id.84ef11d8fe"),
        (
            """columns: [{name: id, tests: [relationships: {arguments: {to: "ref('users')", field: id}}]}]""",
            "relationships_orders_id__id__ref_users_.7813240f6d",
        ),
        (
            "columns: [{name: ok, tests: [accepted_values: {values: [true, no], quote: false}]}]",
            "accepted_values_orders_ok__False__True__False.31bc045119",
        ),
    ],
)
def test_a_test_in_a_bare_repo_gets_the_id_that_dbt_gives_it(said, id):
    files = {"models/orders.sql": SQL, "models/s.yml": f"models: [{{name: orders, {said}}}]"}
    facts = read_model("select 1", files).facts
    assert [fact.id for fact in facts if isinstance(fact, DeclaredCheck)] == [f"test.shop.{id}"]


@pytest.mark.django_db
def test_a_real_build_shows_on_its_manifest():
    ingest(
        {path.name: path.read_bytes() for path in sample("pipeline/dbt/generated-shop").iterdir()}, source=""
    )
    hops = walk("revenue_by_segment", "2026-12-24").hops
    checks = {(check.check, check.column, check.status) for hop in hops for check in hop.state.checks}
    assert checks >= {
        ("not_null", "segment", "fail"),
        ("not_null", "customer_id", "warn"),
        ("freshness", "", "fail"),
    }
