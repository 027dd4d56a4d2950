"""The parts of the page, as tests find them."""

from playwright.sync_api import expect

from tests.browser.billing import PASSWORD, USER


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def hops(page):
    """The rows of the value path."""
    return page.get_by_role("list", name="Value path").get_by_role("button")


def hop(page, title):
    return region(page, "Hops").locator(".hop").filter(has=page.get_by_text(title, exact=True)).first


def card(page, title):
    return region(page, "Graph").locator(".node").filter(has=page.get_by_text(title, exact=True)).first


def expect_selected(page, title):
    """All three panes are on this hop."""
    expect(page.locator(".hop[aria-current=true] strong")).to_have_text(title)
    expect(page.locator(".node[data-selected=true] strong")).to_have_text(title)
    expect(region(page, "Inspector").get_by_role("heading", level=2)).to_have_text(title)


def entry(page, title):
    """A row of a blast radius."""
    return region(page, "Affected").locator(".hop").filter(has=page.get_by_text(title, exact=True))


def replay(page):
    """Presses the button, and gives the answer once it is there."""
    page.get_by_role("button", name="Replay the number").click()
    answer = region(page, "Answer")
    expect(answer.get_by_role("button", name="Replay again")).to_be_visible(timeout=60_000)
    return answer


def causes(page):
    return (
        page.get_by_role("list", name="Breakdown")
        .get_by_role("listitem")
        .filter(has=page.get_by_role("button"))
    )


def copied(page, button):
    button.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def from_the_menu(page, name):
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("navigation", name="Menu").get_by_text(name).click()


def log_in(page, password=PASSWORD):
    page.get_by_label("User name").fill(USER)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.get_by_role("button", name="Log in").click()
