"""Each test hands the ranking what replay measured on a number of 1,000."""

import pytest

from graph.core.experiments import Cause, CauseKind, Experiments
from graph.core.results import Basis, Symptom
from graph.lookup.paths import upstream
from graph.suspects.ranking import rank
from graph.walk.changes import changes_on
from graph.walk.hops import conditions_on, hops_of
from graph.walk.moments import trace
from tests.graph.suspects.test_suspects import DAY, check, edit, loads

SKIPPED = [("2024-03-22 04:00", "skipped", "", "")]
GUESS = {"kind": CauseKind.SOURCE, "basis": Basis.ESTIMATED, "is_proven": False}


def cause(node, effect, **fields):
    usual = {"kind": CauseKind.MISMATCH, "basis": Basis.REPLAYED, "is_new": True, "is_proven": True}
    words = {"title": node.split(".")[1], "headline": "measured", "message": "It is off by 4,321."}
    return Cause(key=node, node=node, effect=effect, **words, **usual | fields)


def ranking(*causes, symptom="too-low", value=1000, **found):
    traced = trace("net revenue", DAY, None, upstream)
    conditions = conditions_on(traced)
    experiments = Experiments(value, causes=causes, **{name: frozenset(each) for name, each in found.items()})
    hops = hops_of(traced, conditions)
    return rank(traced, hops, conditions, changes_on(traced), Symptom(symptom), experiments=experiments)


def order(*causes, **options):
    return [(each.node, each.confident) for each in ranking(*causes, **options).suspects]


def change_id():
    [each] = changes_on(trace("net revenue", DAY, None, upstream))
    return each.change.id


def test_causes_that_fit_come_first_then_the_new_then_the_large(shop):
    assert order(
        cause("dwh.dim_stores", 900),
        cause("dwh.refunded", -500, is_new=False),
        cause("dwh.stg_orders", -20),
        cause("dwh.off_the_path", -80),
    ) == [
        ("dwh.off_the_path", True),
        ("dwh.stg_orders", True),
        ("dwh.refunded", False),
        ("dwh.dim_stores", False),
    ]


def test_an_unproven_estimate_yields_only_to_a_cause_that_can_be_noticed(shop):
    swing = cause("app.orders", -300, **GUESS)
    assert order(swing, cause("dwh.fct_orders", -2)) == [("dwh.fct_orders", True), ("app.orders", False)]
    assert order(swing, cause("dwh.fct_orders", -0.5)) == [("app.orders", False), ("dwh.fct_orders", False)]


def test_a_nodes_proven_causes_add_up_and_their_figures_stay_in_probe_evidence(shop):
    found = ranking(
        cause("app.orders", -200, queries=("q1",)),
        cause("app.orders", -50, queries=("q2",), **GUESS | {"is_proven": True}),
        cause("app.orders", -400, queries=("q3",), **GUESS),
        cause("app.orders", -999, is_new=False),
    )
    [top] = found.suspects
    assert (top.effect, top.share, top.basis, top.queries) == (-250, -0.2, "estimated", ["q1", "q2"])
    assert {each.kind for each in top.evidence if "4,321" in each.message} == {"probe"}
    assert found.verdict == "Most likely orders: measured."


@pytest.mark.parametrize(("value", "effect", "symptom"), [(None, -70, "empty"), (70, 70, "too-high")])
def test_a_number_that_went_to_or_came_from_nothing_is_explained(shop, value, effect, symptom):
    assert order(cause("app.orders", effect), value=value, symptom=symptom) == [("app.orders", True)]


def test_a_new_failure_comes_between_new_and_long_standing_causes(shop):
    check("refunded", "accepted_values", "back")
    old = cause("dwh.dim_stores", -400, is_new=False)
    assert order(old) == [("dwh.refunded", True), ("dwh.dim_stores", False)]
    assert order(old, cause("dwh.stg_orders", -9)) == [
        ("dwh.stg_orders", True),
        ("dwh.refunded", False),
        ("dwh.dim_stores", False),
    ]


def test_what_replay_cleared_is_no_suspect(shop):
    loads({"app.orders": 0.5, "stg_orders": 0.5, "fct_orders": 0.5})
    edit(shop, "stg_orders.sql", "amount,", "amount + 0 as amount,", at=f"{DAY}T10:00")
    tables = ["dwh.stg_orders", "dwh.fct_orders"]
    assert order(harmless=[change_id()], matching=tables, usual_sources=["app.orders"]) == []


def test_a_measured_edit_cites_its_change_and_explains_the_check_downstream(shop):
    edit(shop, "stg_orders.sql", "amount,", "amount / 2 as amount,", at=f"{DAY}T10:00")
    check("fct_orders", "accepted_range", "net")
    halved = cause("dwh.stg_orders", -1000, kind=CauseKind.EDIT, change=change_id())
    [top] = ranking(halved, matching=["dwh.fct_orders"]).suspects
    assert [each.subject for each in top.evidence if each.kind == "change"] == [change_id()]
    assert top.inherited_by == ["dwh.fct_orders"]


@pytest.mark.parametrize("column", ["id", "manager"])
def test_a_failed_test_is_the_cause_and_the_skipped_table_its_victim(shop, column):
    check("dim_stores", "unique", column)
    loads(replace={"fct_orders": SKIPPED})
    for causes, effect in (([], None), ([cause("dwh.fct_orders", -1000)], -1000)):
        matching = ["dwh.dim_stores"] if causes else []
        top = ranking(*causes, symptom="empty", value=None, matching=matching).suspects[0]
        assert (top.node, top.headline, top.confident) == ("dwh.dim_stores", f"unique({column}) failed", True)
        assert (top.effect, top.inherited_by) == (effect, ["dwh.fct_orders"])


def test_a_table_that_ran_before_its_input_keeps_its_effect_and_the_input_follows(shop):
    loads(replace={"dim_stores": [("2024-03-22 09:00", "success", 40, "")]})
    found = ranking(cause("dwh.fct_orders", -100), matching=["dwh.dim_stores"]).suspects
    assert [(each.node, each.effect, each.confident) for each in found] == [
        ("dwh.fct_orders", -100, True),
        ("dwh.dim_stores", None, False),
    ]


def test_an_input_that_failed_takes_the_mismatch_of_the_reader_that_was_skipped(shop):
    loads(replace={"dim_stores": [("2024-03-22 02:00", "failed", "", "timeout")], "fct_orders": SKIPPED})
    [top] = ranking(cause("dwh.fct_orders", -100), matching=["dwh.dim_stores"]).suspects
    assert (top.node, top.effect, top.inherited_by) == ("dwh.dim_stores", -100, ["dwh.fct_orders"])
