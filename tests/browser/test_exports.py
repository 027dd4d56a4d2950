"""What is saved or copied while the answer on show is still the previous question's."""

import csv
import io
import time

from playwright.sync_api import expect

from tests.browser.panes import region

RETYPE = "/n/shop.payments.amount_cents?direction=forward&change=retype"
ASKED = {"ref": "shop.payments.amount_cents", "change": "retype", "to": "text"}


def held_back(page, path):
    """Requests wait until the returned function is called."""
    waiting = []
    page.route(f"**{path}?*", lambda route: waiting.append(route))

    def release():
        deadline = time.monotonic() + 15
        while not waiting:
            assert time.monotonic() < deadline, f"Nothing asked for {path}"
            page.wait_for_timeout(20)
        waiting.pop().continue_()

    return release


def rows_of(download):
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def test_the_csv_answers_the_type_that_was_just_typed(page, visit):
    visit(RETYPE)
    button = page.get_by_role("button", name="CSV", exact=True)
    with page.expect_download() as before:
        button.click()
    assert any(row["effect"] == "caveat" and "No new type" in row["why"] for row in rows_of(before))

    release = held_back(page, "/api/impact")
    page.get_by_label("New type").fill("text")
    with page.expect_download() as after:
        button.click()
        expect(button).to_have_attribute("aria-busy", "true")
        release()
    rows = rows_of(after)
    assert after.value.suggested_filename.endswith("-retype-text.csv")
    assert {(row["subject"], row["change"], row["to"]) for row in rows} == {
        ("shop.payments.amount_cents", "retype", "text")
    }
    answer = page.request.get(page.url.partition("/n/")[0] + "/api/impact", params=ASKED).json()
    assert {row["node"]: row["effect"] for row in rows if row["kind"]}.items() <= {
        each["node"]: each["effect"] for each in answer["affected"]
    }.items()
    assert not any("No new type" in row["why"] for row in rows)


def test_a_copy_waits_for_the_period_that_was_asked_for(page, visit):
    visit("/n/fct_payments.amount?period=2024-03-10")
    expect(region(page, "Hops")).to_be_visible()
    expect(page.get_by_role("button", name="Copy for chat")).to_be_visible()
    releases = {
        label: held_back(page, path)
        for label, path in (("Copy link", "/api/walk/outline"), ("Copy for chat", "/api/briefing"))
    }
    page.keyboard.press("[")
    expect(page).to_have_url(page.url.replace("03-10", "03-09"))
    for label, release in releases.items():
        page.get_by_role("button", name=label).click()
        release()
        expect(page.get_by_role("button", name=label)).to_have_count(0)
        assert "2024-03-09" in page.evaluate("navigator.clipboard.readText()")
