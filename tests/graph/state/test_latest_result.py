"""The latest result of a check or a load decides, and sending a file twice changes nothing."""

import random

import pytest

from graph import models
from graph.questions.gate import gate
from graph.questions.walk import walk
from tests.graph.incidents.conftest import clock
from tests.graph.incidents.state import check, detect
from tests.ingest.feeds.support import pull, site
from tests.ingest.push.test_push import folder, run, server
from tests.stored import csv, ingest

__all__ = ["clock", "server", "site"]

DAY = "2024-03-21"


def checks(*results, table="dwh.dim_stores"):
    """Each as a status, or as 'status@hour'."""
    parts = (each.partition("@") for each in results)
    rows = [(table, "unique", status, DAY, hour and f"2024-03-22T{hour}:00") for status, _, hour in parts]
    return csv("dataset,check,status,period,checked_at", rows)


def loads(*results):
    parts = (each.partition("@") for each in results)
    rows = [("dwh.dim_stores", DAY, hour and f"2024-03-22T{hour}:00", status) for status, _, hour in parts]
    return csv("dataset,period,loaded_at,status", rows)


def held():
    return int(not gate("dwh.fct_orders", DAY).open)


def stored():
    return [list(model.objects.order_by("id").values()) for model in (models.Check, models.Load)]


def send(files):
    """Twice, and gives the gate's exit status."""
    files = files if isinstance(files, dict) else {"results.csv": files}
    ingest(files)
    before = stored()
    ingest(files)
    assert stored() == before
    return held()


F, P = checks("fail"), checks("pass")
SEQUENCES = {
    "reruns": [(F, 1), (P, 0), (F, 1), (P, 0)],
    "rows in file order": [(checks("fail", "pass", "fail"), 1), (checks("pass", "fail", "pass"), 0)],
    "a growing file": [
        (F, 1),
        (checks("fail", "pass"), 0),
        (checks("fail", "pass", "fail"), 1),
        (checks("fail", "pass"), 1),
    ],
    "an old history sent again": [(checks("fail", "pass"), 0), (F, 1), (checks("fail", "pass"), 1)],
    "timed after untimed": [(F, 1), (checks("pass@06"), 0), (F, 1), (checks("pass@06"), 1)],
    "timed by their times": [(checks("fail@07"), 1), (checks("pass@06"), 1), (checks("pass@08"), 0)],
    "older than what an untimed one follows": [(checks("pass@07"), 0), (F, 1), (checks("pass@06"), 1)],
    "a mixed file": [(checks("pass@06"), 0), (checks("fail", "pass@06"), 0), (checks("pass@06", "fail"), 1)],
    "one time for all": [(checks("fail@00"), 1), (checks("pass@00"), 0), (checks("fail@00"), 1)],
    "two spellings": [(F, 1), (checks("pass", table="dim_stores"), 0), (F, 1)],
    "files, then their folder": [
        ({"pass.csv": P}, 0),
        ({"fail.csv": F}, 1),
        ({"all/fail.csv": F, "all/pass.csv": P}, 1),
    ],
    "a folder that drops old files": [({"1.csv": F, "2.csv": P}, 0), ({"2.csv": P, "3.csv": F}, 1)],
    "a file rewritten in its folder": [
        ({"a.csv": F, "b.csv": P}, 0),
        ({"a.csv": P, "b.csv": P}, 0),
        ({"a.csv": F, "b.csv": P}, 1),
    ],
    "loads": [
        (loads("success@06"), 0),
        (loads("failed"), 1),
        (loads("success@06"), 1),
        (loads("success@07"), 0),
        (loads("failed"), 1),
    ],
    "loads in file order": [
        (loads("success@06", "failed"), 1),
        (loads("success@06", "failed", "success@07"), 0),
    ],
    "a load that failed at midnight": [(loads("success@06"), 0), (loads("failed@00"), 0)],
}


@pytest.mark.parametrize("steps", SEQUENCES.values(), ids=SEQUENCES)
def test_the_latest_result_decides(shop, steps):
    assert [send(files) for files, _ in steps] == [status for _, status in steps]


@pytest.mark.parametrize("habit", ["alone", "growing file", "growing folder", "last three files"])
@pytest.mark.parametrize("seed", range(2))
def test_however_results_are_sent_the_gate_follows_the_last(shop, habit, seed):
    chance, results, files = random.Random(seed), [], {}
    written = loads if seed % 2 else checks
    good, bad = ("success", "failed") if seed % 2 else ("pass", "fail")
    for hour in range(10, 20):
        status = chance.choice([good, bad])
        results.append(f"{status}@{hour}" if status == "success" or chance.random() < 0.3 else status)
        files[f"{chance.getrandbits(32):x}.csv"] = written(results[-1])
        sent = {
            "alone": written(results[-1]),
            "growing file": written(*results),
            "growing folder": dict(sorted(files.items())),
            "last three files": dict(sorted(list(files.items())[-3:])),
        }[habit]
        assert send(sent) == (status == bad), results
        assert sum(map(len, stored())) <= len(results)
    assert send(dict(sorted(files.items())) if habit != "alone" and habit != "growing file" else sent) == (
        status == bad
    )


def test_a_load_with_no_time_is_not_given_one(shop):
    send(loads("success@06", "failed"))
    hop = next(each for each in walk("Net revenue", DAY).hops if each.node == "dwh.dim_stores")
    assert hop.state.freshness == "The load failed."


def test_an_incident_follows_reruns(shop, clock):
    check("dim_stores", column="", failing=())
    unresolved = []
    for results in (F, P, F):
        send(results)
        unresolved.append(detect())
    assert unresolved == [["dwh.dim_stores"], [], ["dwh.dim_stores"]]


def test_pushes_count_in_order(server, shop, tmp_path):
    for results, expected in ((F, 1), (P, 0), (F, 1), (loads("success@06"), 1), (P, 0), (loads("failed"), 1)):
        assert run("ingest", folder(tmp_path, {"results.csv": results}), "--server", server)[0] == 0
        assert held() == expected


def test_a_feeds_pulls_count_in_order(site, shop):
    pulls = []
    for results, expected in ((F, 1), (P, 0), (F, 1)):
        pulls.append(pull({"results.csv": results}))
        site.script(*pulls)
        assert (site.sync().status, held()) == ("ok", expected)
