"""A figure and two values are planted in the warehouse, and sought in all that others can see."""

import gzip
import re

import pytest
from django.test import Client
from sqlglot import parse_one

from graph.incidents import actions
from graph.models.incidents import Entry, Incident, Notice
from graph.models.probes import CachedAnswer, KeptReplay, ProbeQuery
from lineage_web.access.accounts import set_member
from lineage_web.alerts.sending import send_alerts
from lineage_web.urls import API_ROUTES
from tests.graph.probes.warehouses import DAY
from tests.lineage_web.replays.shop import ASKED, replay

# The order's amount, the day's total with and without it, the store and its region. Digests and times are no hits.
PLANTED = re.compile(r"(?<![\w.])(?:98,?765|197,?88[01]|99,?115|7777)(?!\w)|zanzibar")


def text_of(response):
    body = response.content
    return (gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body).decode(errors="replace")


def test_no_route_shows_a_figure_without_the_probe_right(shop, prober):
    before = actions.open_from_walk("Revenue", "on-call", DAY)[0]
    replay()
    replay("shop.sales.amount")
    after = actions.open_from_walk("shop.sales.amount", "on-call", DAY)[0]
    assert len(set(PLANTED.findall(prober.get("/api/walk", ASKED).text))) >= 2

    admin = Client()
    admin.force_login(set_member("boss", "admin").user)
    ids = {before.id, after.id, *KeptReplay.objects.values_list("id", flat=True)}
    urls = {f"/api/{re.sub('<.*?>', str(id), route)}" for route in API_ROUTES for id in ids}
    questions = [ASKED, {**ASKED, "ref": "Sales"}, {**ASKED, "figures": "true", "symptom": "too-low"}]
    seen = {(url, n): text_of(admin.get(url, asked)) for url in urls for n, asked in enumerate(questions)}
    seen["stored"] = str([list(model.objects.values()) for model in (Incident, Notice, Entry)])
    assert {where: found for where, text in seen.items() if (found := PLANTED.findall(text))} == {}

    walked = admin.get("/api/walk", ASKED).json()
    first = walked["suspects"][0]
    assert (first["node"], first["effect"], round(first["share"], 2)) == ("shop.stores", None, 1)
    assert walked["figures_withheld"] and walked["diagnosis"]["value"] is None
    assert "+100%" in seen[f"/api/incidents/{before.id}/markdown", 0]


def test_the_queries_are_one_request_away_for_those_with_the_right(shop, prober):
    diagnosis, _ = replay()
    id = prober.get("/api/walk", ASKED).json()["replay"]["id"]
    listed = prober.get(f"/api/probes/replays/{id}").json()["queries"]
    assert [each["sql"] for each in listed if each["gives_value"]] == [diagnosis.value_query]
    assert {each["sql"] for each in listed if "shop.stores" in each["causes"]} == set(
        diagnosis.suspects[0].queries
    )


@pytest.mark.parametrize("figures", [False, True])
def test_an_alert_has_figures_only_where_the_operator_allows(shop, operator, server, figures):
    operator.add("hook", **({"figures": True} if figures else {}))
    send_alerts()
    replay()
    actions.open_from_walk("Revenue", "on-call", DAY)
    send_alerts()
    [sent] = (call.body.decode() for call in server.at("hook"))
    assert "(+100%, replayed)" in sent and "by on-call" in sent
    assert ("shop.stores +98,765" in sent) == bool(PLANTED.search(sent)) == figures


def test_a_seeds_rows_are_sent_and_not_recorded(duck):
    asker = duck.asker()
    answer = asker.ask(parse_one("select length(c0) as n from (values ('zanzibar')) as walkback_seed(c0)"))
    assert answer.rows == [[8]]
    cached = [bytes(each.answer) for each in CachedAnswer.objects.all()]
    assert not PLANTED.search(str([answer, asker.asked, list(ProbeQuery.objects.values()), cached]))
