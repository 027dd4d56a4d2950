"""A team's server with two connections, one of them broken, and a job that reports its runs."""

import json
import re
import sqlite3
from contextlib import closing
from uuid import uuid4

import duckdb
import pytest
from playwright.sync_api import expect

from tests.browser.billing import PASSWORD, USER
from tests.browser.panes import hop, log_in, region, replay
from tests.browser.servers import serving_a_team, walkback

MODELS = """
    create table orders (order_id int, day date, email text, note text, amount int);
    create table sales as select order_id, day, email, note, amount from orders where amount > 0;
"""
ROWS = """
    insert into sales select i, date '2024-03-01' + (i % 21)::int, 'secret@example.com', '<b>x</b>', 10
    from range(210) as numbers(i)
"""
TILES = 'dashboard,tile,sql\nShop,Takings,"select day, sum(amount) as takings from sales group by day"\n'
ENDLESS = 'Slow,Endless,"select sum(a.amount * f.amount) as n from sales a, sales b, sales c, sales d, sales e, sales f"\n'
WALK = "/n/Takings?period=2024-03-21"
ERROR = "OutOfMemoryError: <heap>\n  at Sales.write"


def run_events(day, ending, **facets):
    common = {
        "producer": "https://example.com",
        "run": {"runId": str(uuid4()), "facets": facets},
        "job": {"namespace": "nightly", "name": "build_sales"},
        "outputs": [{"namespace": "duckdb://shop", "name": "sales"}],
    }
    times = {"START": "06:00", ending: "06:05"}
    return [{**common, "eventType": kind, "eventTime": f"{day}T{at}:00Z"} for kind, at in times.items()]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("warehouses")
    with duckdb.connect(home / "shop.duckdb") as warehouse:
        warehouse.execute(MODELS + ROWS)
    events = [
        *run_events("2024-03-20", "COMPLETE"),
        *run_events("2024-03-21", "FAIL", errorMessage={"message": ERROR}),
    ]
    project = home / "project"
    project.mkdir()
    (project / "models.sql").write_text(MODELS)
    (project / "tiles.csv").write_text(TILES + ENDLESS)
    (project / "lineage.yaml").write_text("nodes: {orders: {columns: {email: {tags: [pii]}}}}")
    (project / "events.json").write_text(json.dumps(events))
    walkback(home, "ingest", project, "--dialect", "duckdb")
    walkback(
        home,
        "createsuperuser",
        "--noinput",
        "--username",
        USER,
        "--email=",
        DJANGO_SUPERUSER_PASSWORD=PASSWORD,
    )
    return home


@pytest.fixture(scope="module")
def server(home):
    with serving_a_team(
        home,
        WALKBACK_WAREHOUSE=f"duckdb:///{home}/shop.duckdb",
        WALKBACK_WAREHOUSE_GONE=f"duckdb:///{home}/gone.duckdb",
    ) as address:
        yield address


@pytest.fixture
def visit(page, server):
    def go(path):
        page.goto(server + path)
        if page.url.startswith(f"{server}/login"):
            log_in(page)

    yield go
    page.evaluate("localStorage.clear()")


def test_a_dashboard_asks_nothing_until_its_values_are_turned_on_and_then_remembers(page, visit):
    page.clock.install()
    started = []
    visit("/")
    page.on("request", lambda request: request.method == "POST" and started.append(request.url))
    visit("/d/Shop?period=2024-03-21")
    expect(page.get_by_role("button", name="Show values")).to_be_visible()
    page.clock.run_for(5000)
    page.reload()
    assert started == []

    page.get_by_role("button", name="Show values").click()
    expect(page.locator(".tile-value")).to_have_text("100")
    visit("/d/Shop?period=2024-03-22")
    expect(page.locator(".tile")).to_contain_text("It has no value for the period.")
    page.get_by_label("Warehouse", exact=True).select_option("gone")
    expect(page.locator(".tile")).to_contain_text("value unknown")


def test_a_sample_masks_tagged_columns_and_a_key_shows_where_it_is_missing(page, visit):
    visit(f"{WALK}&hop=sales")
    page.get_by_role("button", name="Sample rows").click()
    first = page.get_by_role("table", name="Rows of sales").locator("tbody tr").first
    expect(first.get_by_role("cell")).to_have_text(["20", "2024-03-21", "masked", "<b>x</b>", "10"])
    assert "secret@" not in page.content()
    first.get_by_role("button").first.click()
    page.get_by_role("button", name="Follow this key").click()
    expect(page.locator(".key-trail summary")).to_have_text(["sales 1 row", "orders no row has it"])


def test_probes_that_fail_are_unknown_with_their_error(page, visit):
    visit(f"{WALK}&hop=sales")
    page.get_by_label("Warehouse", exact=True).select_option("gone")
    page.get_by_role("button", name="Replay the number").click()
    expect(region(page, "Answer").get_by_role("alert")).to_contain_text(re.compile("Not replayed.*DuckDB"))
    page.get_by_role("button", name="Sample rows").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(re.compile("unknown.*DuckDB"))


def test_a_hop_says_once_that_its_replay_is_unknown(page, visit, home, request):
    duckdb.connect(home / "gone.duckdb").close()
    request.addfinalizer((home / "gone.duckdb").unlink)
    visit("/n/Takings?period=2024-03-05&hop=sales")
    page.get_by_label("Warehouse", exact=True).select_option("gone")
    page.get_by_role("button", name="Replay the number").click()
    expect(region(page, "Replayed").get_by_role("alert")).to_contain_text("does not exist")
    expect(region(page, "Replayed").get_by_text("unknown", exact=True)).to_have_count(1)


def test_runs_are_listed_with_the_error_verbatim_and_only_where_there_are_any(page, visit):
    visit(f"{WALK}&hop=sales")
    runs = region(page, "Runs").get_by_role("listitem")
    expect(runs).to_have_text([re.compile("^failed.*5 min · build_sales"), re.compile("^succeeded")])
    assert runs.first.locator("pre").inner_text() == ERROR
    with page.expect_response(re.compile("/api/runs")):
        hop(page, "orders").click()
    expect(region(page, "Runs")).to_have_count(0)


def test_a_replay_is_cancelled_and_a_double_click_does_not_do_that(page, visit):
    visit("/n/Endless?period=2024-03-21")
    page.get_by_role("button", name="Replay the number").dblclick()
    expect(region(page, "Answer").get_by_role("status")).to_contain_text("Now: ")
    page.get_by_role("button", name="Cancel").click()
    expect(region(page, "Answer").get_by_role("status")).to_have_text("Cancelled.")


def test_without_the_right_a_replay_has_no_figures_and_nothing_can_be_run(page, visit, home, request):
    visit(f"{WALK}&hop=sales")
    expect(replay(page).locator(".answer-value")).to_have_text("100")
    with closing(sqlite3.connect(home / "walkback.sqlite3", timeout=30)) as database, database:
        database.execute("update graph_keptreplay set at = '2024-03-20 00:00:00'")
    walkback(home, "user", USER, "--no-probe")
    request.addfinalizer(lambda: walkback(home, "user", USER, "--probe"))
    page.reload()
    answer = region(page, "Answer")
    expect(answer).to_contain_text(
        re.compile(f"need the probe right.*Out of date.*sales was loaded.* by {USER}")
    )
    expect(answer).not_to_contain_text("100")
    expect(region(page, "Replay")).to_contain_text("Replay needs the probe right")
    expect(
        page.get_by_role("button", name=re.compile("Ask the warehouse|Sample rows|Replay|SQL for"))
    ).to_have_count(0)
