import re

from playwright.sync_api import expect

from tests.browser.billing import AUTHOR, EDITED
from tests.browser.panes import card, expect_selected, hop, region

TAKINGS = "/n/tile:Billing%2FTakings"


def test_an_edit_is_listed_with_the_path_and_leads_to_its_diff_commit_and_author(page, visit):
    visit(f"{TAKINGS}?period={EDITED}&symptom=too-low")
    region(page, "Changed on this path").get_by_role("button", name="fct_payments").click()
    expect_selected(page, "fct_payments")
    changed = region(page, "Changed")
    expect(changed).to_contain_text(re.compile(f"{AUTHOR} · [0-9a-f]{{8}} · models/fct_payments.sql"))
    expect(changed.locator(".added")).to_have_text("+where payments.status = 'settled'")

    region(page, "Inspector").locator(".facts").evaluate("facts => facts.scrollTo(0, 0)")
    region(page, "Evidence").get_by_role("button", name="diff").click()
    expect(changed.locator(".added")).to_be_in_viewport()


def test_a_hazard_leads_to_its_line_from_any_tab(page, visit):
    visit(f"{TAKINGS}?symptom=too-high&hop=fct_payments")
    page.get_by_role("button", name="About").click()
    region(page, "Could corrupt").get_by_role("button", name="line 6").first.click()
    expect(page.locator(".sought-line")).to_contain_text("as stores")


def test_with_no_evidence_the_leads_are_listed_and_open_their_hazards(page, visit):
    visit(f"{TAKINGS}?period=2024-03-10&symptom=too-high")
    expect(page.get_by_label("In brief")).to_contain_text("No evidence")
    expect(region(page, "Suspects")).to_contain_text("not evidence")
    reason = page.locator(".leads .headline").first
    assert reason.evaluate("text => (text.style.width = '60px') && text.scrollHeight <= text.clientHeight")
    region(page, "Suspects").get_by_role("button", name=re.compile("^fct_payments.*join to stores")).click()
    expect_selected(page, "fct_payments")
    expect(page.locator(".sought-line")).to_contain_text("as stores")


def test_two_tiles_that_disagree_are_compared_and_their_fork_is_marked(page, visit):
    visit(TAKINGS)
    page.get_by_label("It looks").select_option("disagrees")
    page.get_by_label("The other number").fill("paid in")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("versus=tile:Billing%2FPaid%20in"))
    page.reload()
    expect(page.get_by_label("In brief")).to_contain_text("Their definitions differ")
    difference = region(page, "Differences").get_by_role("listitem").filter(has_text="status = 'paid'")
    difference.get_by_role("button", name="lines").click()
    expect(region(page, "The branch of Paid in").locator(".value-line")).to_contain_text("status = 'paid'")
    page.keyboard.press("Escape")
    for find in (hop, card):
        expect(find(page, "stg_payments")).to_contain_text("fork")
        expect(find(page, "payments")).to_contain_text("shared")
        expect(find(page, "fct_payments")).not_to_contain_text(re.compile("fork|shared"))

    page.get_by_role("link", name="Walk back from the other one").click()
    expect_selected(page, "Paid in")
    expect(region(page, "Comparison").locator("header strong")).to_have_text("Takings")


def test_a_link_to_a_comparison_with_a_tile_that_is_gone_has_a_way_out(page, visit, refusals):
    refusals.add(404)
    visit(f"{TAKINGS}?symptom=disagrees&versus=nowhere")
    page.get_by_role("link", name="Compare with another").click()
    expect(page.get_by_label("The other number")).to_be_visible()
