"""Evidence leads to its check, note or diff by id, whatever its sentence says."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.panes import region

SECTIONS = {"check": "Checks", "hazard": "Could corrupt", "change": "Changed"}


def cited_text(walk, evidence):
    hop = next(hop for hop in walk["hops"] if hop["node"] == evidence["node"])
    texts = {each["id"]: each["check"] for each in hop["state"]["checks"]}
    texts |= {each["id"]: each["message"] for each in hop["could_corrupt"]}
    texts |= {each["id"]: each["summary"] for each in walk["changes"]}
    return texts[evidence["subject"]]


def test_reworded_evidence_still_leads_to_what_it_cites(page, demo):
    walks = []

    def reword(route):
        outline = route.fetch().json()
        walk = outline["walk"]
        for suspect in walk["suspects"]:
            for number, evidence in enumerate(suspect["evidence"]):
                evidence["message"] = f"Clue {number}."
        walks.append(walk)
        route.fulfill(json=outline)

    page.route(re.compile(r"/api/walk/outline\?"), reword)
    waiting = set(SECTIONS)
    for case in page.request.get(f"{demo}/api/overview").json()["cases"]:
        if not waiting:
            break
        page.goto(
            f"{demo}/n/{quote(case['node'], safe='')}?period={case['period']}&symptom={case['symptom']}"
        )
        expect(region(page, "Inspector")).to_be_visible()
        walk = walks[-1]
        for suspect in walk["suspects"][:1]:
            for evidence in suspect["evidence"]:
                if evidence["kind"] in waiting and evidence["subject"]:
                    waiting.remove(evidence["kind"])
                    region(page, "Suspects").get_by_role("button").first.click()
                    region(page, "Evidence").get_by_role("button", name=evidence["message"]).click()
                    cited = region(page, SECTIONS[evidence["kind"]]).locator('[data-cited="true"]')
                    expect(cited).to_contain_text(cited_text(walk, evidence))
                    expect(cited).to_be_in_viewport()
    assert not waiting
