import pytest
from django.core.management import call_command

from graph.questions.gate import gate
from graph.questions.run_times import durations
from tests.stored import csv, days, ingest, moment

pytestmark = pytest.mark.django_db

DAY = "2024-03-21"
SQL = """
    create table raw.orders (id int, amount int, note text); create table raw.rates (rate int);
    create view stg.orders as select id, amount from raw.orders;
    create table dwh.orders as select amount * rate as amount from stg.orders, raw.rates;
    create table mart.revenue as select sum(amount) as revenue from dwh.orders;
"""
USUAL = {
    "raw.orders": ("01:00", 60),
    "raw.rates": ("00:30", 10),
    "dwh.orders": ("02:00", 600),
    "mart.revenue": ("03:00", 30),
}


def platform(today=None, checks=()):
    """`today` maps a table to its load's time, seconds and status on the day, or to None for no load."""
    rows = []
    for each in days(DAY):
        for table, usual in USUAL.items():
            load = (today or {}).get(table, (*usual, "success")) if str(each) == DAY else (*usual, "success")
            if load:
                rows.append((table, each, f"{each.fromordinal(each.toordinal() + 1)} {load[0]}", *load[1:]))
    files = {"m.sql": SQL, "loads.csv": csv("dataset,period,loaded_at,duration_seconds,status", rows)}
    if checks:
        files["checks.csv"] = csv("dataset,check,column,status,period", [(*each, DAY) for each in checks])
    ingest(files, at="2024-01-01")


def held(**options):
    return [hold.node for hold in gate("mart.revenue", DAY, **options).holds]


def test_the_gate_is_open_when_all_upstream_has_loaded_whatever_the_task_itself_did():
    platform({"mart.revenue": ("03:00", 1, "failed")}, [("raw.orders", "not_null", "note", "fail")])
    assert held() == []


@pytest.mark.parametrize("load", [None, ("01:00", 60, "failed"), ("01:00", 0, "skipped")])
def test_it_holds_for_a_load_that_has_not_succeeded(load):
    platform({"raw.orders": load})
    assert held() == ["raw.orders"]


def test_it_holds_for_a_load_that_is_not_yet_due(monkeypatch):
    platform({"dwh.orders": None})
    monkeypatch.setattr("django.utils.timezone.now", lambda: moment("2024-03-22T01:30"))
    [hold] = gate("mart.revenue", DAY).holds
    assert (hold.node, "not arrived yet" in hold.why) == ("dwh.orders", True)


def test_it_holds_for_a_failed_check_and_the_command_and_route_say_so(local, capsys):
    platform(checks=[("raw.orders", "not_null", "amount", "fail")])
    assert local.get(f"/api/gate?ref=revenue&period={DAY}").json()["open"] is False
    with pytest.raises(SystemExit, match="1"):
        call_command("gate", "mart.revenue", "--period", DAY)
    assert "not_null failed on amount" in capsys.readouterr().out


def test_no_evidence_is_listed_and_holds_only_when_strict():
    ingest({"m.sql": SQL})
    assert set(gate("mart.revenue", DAY).unknown) == {"dwh.orders", "raw.orders", "raw.rates"}
    assert (held(), held(strict=True)) == ([], ["dwh.orders"])


def test_the_critical_path_runs_through_views_to_the_hop_that_lost_the_time():
    platform({"dwh.orders": ("05:00", 11400, "success"), "mart.revenue": ("06:00", 30, "success")})
    found = durations("mart.revenue", DAY)
    assert found.critical_path == ["raw.orders", "stg.orders", "dwh.orders", "mart.revenue"]
    assert {each.node: each.pace for each in found.timings if each.pace != "usual"} == {
        "dwh.orders": "very-slow"
    }
    assert "3 hours later than usual. orders ran for longer" in found.summary


def test_it_turns_to_an_input_that_came_late():
    platform(
        {
            "raw.rates": ("04:00", 10, "success"),
            "dwh.orders": ("05:00", 600, "success"),
            "mart.revenue": ("06:00", 30, "success"),
        }
    )
    found = durations("mart.revenue", DAY)
    assert (found.critical_path[0], "rates finished late" in found.summary) == ("raw.rates", True)


def test_a_check_reported_with_and_without_its_column_holds_once():
    platform({}, [("raw.orders", "positive", column, "fail") for column in ("amount", "")])
    assert [hold.why for hold in gate("mart.revenue", DAY).holds] == ["The check positive failed on amount."]
