import json

from playwright.sync_api import expect

from tests.browser.servers import serving
from tests.ingest.feeds.support import tables
from tests.ingest.history.test_history import Repo


def test_a_held_pull_is_accepted_and_a_source_retired(page, tmp_path):
    repo = Repo(tmp_path / "remote")
    repo.commit(tables(9), "2024-03-10")
    feeds = {"models": {"kind": "git", "remote": str(repo.path)}, "stock": {"kind": "warehouse"}}
    (tmp_path / "walkback.yaml").write_text(json.dumps({"feeds": feeds}))
    with serving(tmp_path, "serve") as address:
        page.goto(f"{address}/sources")
        models = page.get_by_role("listitem", name="models")
        expect(models).to_contain_text("Last success just now", timeout=60_000)
        expect(page.get_by_role("listitem", name="stock")).to_contain_text("No warehouse is connected")

        repo.commit(dict.fromkeys(list(tables(9))[2:]), "2024-03-11")
        models.get_by_role("button", name="Pull now").click()
        expect(models).to_contain_text("would leave 2 of 9 nodes")
        models.get_by_role("button", name="Accept the loss").click()
        expect(page.get_by_role("cell", name="2", exact=True)).to_be_visible()

        page.get_by_role("button", name="Retire").click()
        page.get_by_role("dialog").get_by_role("button", name="Retire").click()
        expect(page.get_by_role("cell", name="retired", exact=True)).to_be_visible()
        # Before the server stops, since the page polls it.
        page.close()
