from playwright.sync_api import expect

from tests.browser.panes import region
from tests.browser.servers import serving, walkback


def test_a_tag_that_lost_its_column_is_moved_to_the_right_one(page, tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    project.mkdir()
    (project / "lineage.yaml").write_text("nodes:\n  crm.leads: {tags: pii}")

    def ingest(columns):
        (project / "models.sql").write_text(
            f"create table app.users ({columns}); create table dwh.users as select * from app.users;"
            "create table dwh.leads as select * from crm.leads;"
        )
        walkback(home, "ingest", project)

    ingest("id int, email text")
    with serving(home, "serve") as address:
        page.goto(f"{address}/n/app.users")
        page.get_by_role("button", name="Tag email").click()
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Take pii off email")).to_be_visible()
        ingest("id int, plan text, contact text")

        page.goto(f"{address}/tags")
        expect(region(page, "Lost their column")).to_contain_text("app.users.email may have been renamed")
        expect(region(page, "Origin")).to_contain_text("any column that is not known")
        page.get_by_role("button", name="Move to app.users.contact").click()
        expect(region(page, "Lost their column")).to_have_count(0)
        expect(region(page, "Origin").get_by_role("link")).to_have_text(["users", "contact", "leads"])
