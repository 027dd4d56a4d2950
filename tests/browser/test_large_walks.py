"""A large walk first loads in short, and the rest comes when a hop needs it."""

from playwright.sync_api import expect

from tests.browser.panes import expect_selected, hop, region
from tests.browser.test_exports import held_back

WALK = "/n/fct_payments.amount?period=2024-03-10"


def only_the_start_in_full(route):
    """The billing project's walks come whole, so this gives the form of a large one."""
    walk = route.fetch().json()["walk"]
    places = {each["node"]: place for place, each in enumerate(walk["hops"])}
    details = ("holds", "could_corrupt", "state", "highlights", "blind_spots")
    hops = [
        {key: value for key, value in each.items() if key not in details}
        | {key: each["state"][key] for key in ("status", "summary")}
        | {"parent": places.get(each["parent"])}
        for each in walk["hops"]
    ]
    links = [
        {end: places[each[end]] for end in ("source", "target")} | {"carries_value": each["carries_value"]}
        for each in walk["links"]
    ]
    into = [each for each in walk["links"] if each["target"] == walk["node"]]
    route.fulfill(
        json={"walk": walk | {"hops": walk["hops"][:1], "links": into}, "hops": hops, "links": links}
    )


def test_a_hop_that_has_not_come_says_so_and_never_looks_empty(page, visit):
    page.route("**/api/walk/outline?*", only_the_start_in_full)
    release = held_back(page, "/api/walk")
    visit(WALK)
    inspector = region(page, "Inspector")
    expect(region(page, "Could corrupt")).to_be_visible()
    title = region(page, "Hops").locator(".hop strong").nth(1).inner_text()

    hop(page, title).click()
    expect_selected(page, title)
    expect(inspector).to_contain_text("Loading its hazards, checks and loads")
    for blank in ("No known hazard", "No check ran", "Not known"):
        expect(inspector).not_to_contain_text(blank)

    release()
    expect(region(page, "Could corrupt")).to_be_visible()
    expect(inspector).not_to_contain_text("Loading")
    expect_selected(page, title)
