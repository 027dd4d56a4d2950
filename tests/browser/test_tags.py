from playwright.sync_api import expect

from tests.browser.panes import copied, from_the_menu, hop, region


def column(page, name):
    rows = page.get_by_role("list", name="Columns").get_by_role("listitem")
    return rows.filter(has=page.get_by_text(name, exact=True))


def test_the_tags_page_leads_with_what_leaves_and_gives_the_deletion_order(page, visit):
    visit("/")
    from_the_menu(page, "Personal data")
    headings = [
        "Leaves the platform 1",
        "Unprotected 1",
        "Origin 1",
        "Where it stops 1",
        "Deletion order 3",
        "Afterwards 4",
    ]
    expect(page.get_by_role("heading", level=2)).to_have_text(headings)
    expect(region(page, "Where it stops")).to_contain_text("payer is declared to mask it")
    order = copied(page, page.get_by_role("button", name="Copy order"))
    assert order.splitlines() == ["shop.payments", "stg_payments", "external:=Ledger"]
    region(page, "Leaves the platform").get_by_role("link", name="email").click()
    expect(hop(page, "payments")).to_contain_text("email")


def test_a_tag_put_on_a_column_flows_downstream_and_can_be_taken_off(page, visit):
    # On a past day's graph, which the new tag is no part of.
    visit("/n/fct_payments.amount?period=2024-03-10&hop=shop.payments")
    page.get_by_role("button", name="Tag amount_cents").click()
    page.keyboard.type("money")
    page.keyboard.press("Enter")
    expect(column(page, "amount_cents").get_by_role("link", name="money")).to_be_visible()

    hop(page, "fct_payments").click()
    page.get_by_role("button", name="Columns").click()
    column(page, "amount").get_by_role("link", name="money, inherited").click()
    expect(region(page, "Leaves the platform")).to_contain_text("Takings")

    page.go_back()
    hop(page, "payments").click()
    page.get_by_role("button", name="Take money off amount_cents").click()
    expect(column(page, "amount_cents")).not_to_contain_text("money")


def test_a_tag_from_a_file_says_why_it_stays(page, visit, refusals):
    refusals.add(409)
    visit("/n/shop.payments")
    page.get_by_role("button", name="Take pii off email").click()
    expect(column(page, "email").get_by_role("alert")).to_contain_text("comes from an ingested file")
    expect(column(page, "email").get_by_role("link", name="pii")).to_be_visible()
