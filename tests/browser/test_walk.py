import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.panes import card, copied, entry, expect_selected, hop, hops, region

CHAIN = [
    "Net revenue",
    "net_revenue",
    "revenue_daily",
    "fct_orders",
    "stg_orders",
    "raw/orders/*.json",
    "orders-cdc",
    "orders",
]
TILE = "tile:Revenue/Net revenue"


@pytest.fixture
def walk(page, demo):
    page.goto(f"{demo}/n/{quote(TILE)}")
    expect_selected(page, CHAIN[0])
    return page


def test_a_click_on_the_revenue_tile_steps_through_all_eight_hops_by_key(page, demo):
    page.goto(demo)
    region(page, "Revenue").get_by_role("link", name=re.compile("^Net revenue")).click()
    expect(hops(page).locator("strong")).to_have_text(CHAIN)
    for title in CHAIN[1:]:
        page.keyboard.press("ArrowDown")
        expect_selected(page, title)
    expect(region(page, "Inspector")).to_contain_text("A production table.")
    for title in reversed(CHAIN[:-1]):
        page.keyboard.press("ArrowRight")
        expect_selected(page, title)


def test_all_eight_hops_are_stepped_by_click_in_the_list_and_in_the_graph(walk):
    for index, title in enumerate(CHAIN):
        hops(walk).nth(index).click()
        expect_selected(walk, title)
    for title in CHAIN:
        walk.locator(".node strong").get_by_text(title, exact=True).click()
        expect_selected(walk, title)


def test_the_chain_is_seen_whole_and_legible_from_right_to_left(walk):
    names = [walk.locator(".node strong").get_by_text(title, exact=True) for title in CHAIN]
    for name in names:
        expect(name).to_be_in_viewport(ratio=0.99)
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth"), "The name is cut short"
        assert name.bounding_box()["height"] >= 12
    places = [name.bounding_box()["x"] for name in names]
    assert places == sorted(places, reverse=True)


def test_the_sql_shows_the_line_that_makes_the_column(walk):
    hop(walk, "fct_orders").click()
    expect(walk.locator(".value-line")).to_contain_text(["coalesce(orders.discount, 0) as net_amount"])
    expect(walk.locator(".row-line").last).to_contain_text("where orders.status in ('paid'")


def test_the_period_moves_by_button_strip_and_text_and_the_hop_stays(walk):
    hop(walk, "fct_orders").click()
    expect(card(walk, "fct_orders")).to_contain_text("failed")
    walk.get_by_role("button", name="Previous day").click()
    expect(card(walk, "fct_orders").locator(".status")).to_have_text("ok")
    expect_selected(walk, "fct_orders")

    region(walk, "Checks").locator(".strip button:has(.failed)").last.click()
    expect(card(walk, "fct_orders")).to_contain_text("failed")

    walk.keyboard.press("p")
    walk.get_by_role("textbox", name="Period").fill("2001-03-20..2001-03-21T06")
    walk.keyboard.press("Enter")
    expect(walk).to_have_url(re.compile(r"period=2001-03-20\.\.2001-03-21T06"))
    expect(card(walk, "fct_orders")).to_contain_text("no evidence")


def test_a_demo_case_names_its_origin_first_and_its_evidence_leads_to_the_check_and_the_load(page, demo):
    page.goto(demo)
    page.get_by_role("link", name="A duplicate key inflates revenue").click()
    region(page, "Suspects").get_by_role("button").first.click()
    expect_selected(page, "dim_stores")
    evidence = region(page, "Evidence")
    expect(evidence).to_contain_text("Suspect 1")

    its_sql = region(page, "Checks").locator("details pre").filter(has_text="store_id").first
    expect(its_sql).to_be_hidden()
    evidence.get_by_role("button", name="unique(store_id) failed").click()
    expect(its_sql).to_be_in_viewport()
    evidence.get_by_role("button", name="explain fct_orders").click()
    expect_selected(page, "fct_orders")
    expect(region(page, "Checks").get_by_text("Repeated keys")).to_be_in_viewport()
    region(page, "Suspects").get_by_role("button", name="store_depots").first.click()
    evidence.get_by_role("button", name="load ›").first.click()  # noqa: RUF001
    expect(region(page, "Loads").get_by_text("the usual rows")).to_be_in_viewport()


def test_turning_around_at_a_column_lists_its_readers_and_back_returns_to_the_hop(walk):
    for title in CHAIN[1:]:
        hop(walk, title).click()
    walk.get_by_role("link", name="Blast radius of amount_cents").click()
    expect(walk.get_by_role("heading", level=1)).to_have_text("orders.amount_cents")
    expect(entry(walk, "Net revenue")).to_be_attached()
    expect(region(walk, "Whom to tell")).to_contain_text("finance")
    walk.get_by_role("button", name="Rebuild order").click()
    expect(region(walk, "Rebuild order")).to_contain_text(re.compile("stg_orders.*fct_orders.*revenue_daily"))

    walk.go_back()
    expect_selected(walk, "orders")
    # Stepping left no history: one more step back leaves the walk.
    walk.go_back()
    expect(walk).to_have_url("about:blank")


def test_a_copied_link_opens_the_same_view_with_its_period_pinned(walk):
    walk.get_by_label("It looks").select_option("too-high")
    hop(walk, "stg_orders").click()
    link = copied(walk, walk.get_by_role("button", name="Copy link"))
    assert re.search(r"period=\d{4}-\d\d-\d\d", link)
    walk.goto(link)
    expect_selected(walk, "stg_orders")
    expect(walk.get_by_label("It looks")).to_have_value("too-high")


def test_opening_a_group_moves_no_node(walk):
    walk.keyboard.press("[")
    expect(card(walk, "dim_stores")).to_have_count(0)
    places = "nodes => nodes.map(node => [node.title, node.style.left, node.style.top].join())"
    before = walk.locator(".node").evaluate_all(places)
    walk.locator(".node-group").first.click()
    expect(walk.locator(".node")).not_to_have_count(len(before))
    assert set(before) < set(walk.locator(".node").evaluate_all(places))


def test_search_finds_a_column_by_keyboard(walk):
    walk.keyboard.press("/")
    walk.keyboard.type("fct_orders.net_am")
    expect(walk.get_by_role("listbox").get_by_role("option").first).to_contain_text("fct_orders.net_amount")
    walk.keyboard.press("Enter")
    expect(walk.get_by_role("heading", level=1)).to_have_text("fct_orders.net_amount")


def test_a_link_may_name_a_dashboard(page, demo):
    page.goto(f"{demo}/n/dashboard:Revenue")
    expect(region(page, "Tiles")).to_contain_text("Net revenue")


def test_a_mistyped_link_offers_candidates_and_a_bad_period_a_way_out(page, demo, refusals):
    refusals.update({400, 404})
    page.goto(f"{demo}/n/fct_order")
    page.get_by_role("alert").get_by_role("link", name="fct_orders").click()
    expect_selected(page, "fct_orders")

    page.goto(f"{demo}/n/fct_orders?period=soon")
    page.get_by_role("link", name="Show the latest day").click()
    expect_selected(page, "fct_orders")


def test_a_phone_shows_one_pane_at_a_time(walk):
    walk.set_viewport_size({"width": 390, "height": 800})
    expect(region(walk, "Inspector")).to_be_hidden()
    hop(walk, "fct_orders").click()
    expect(region(walk, "Holds")).to_be_in_viewport()
    walk.get_by_role("button", name="Graph").click()
    expect(card(walk, "fct_orders")).to_be_in_viewport()
    assert walk.evaluate("document.documentElement.scrollWidth") == 390
