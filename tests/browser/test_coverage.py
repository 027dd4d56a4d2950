import struct
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.panes import card, from_the_menu, region
from tests.browser.servers import serving, walkback
from tests.stored import csv, days

SQL = """
    create table prod.shop.orders (amount int, tax int); create table prod.shop.refunds (amount int);
    create table prod.mart.sales as select amount, tax from prod.shop.orders;
"""
TILES = [
    ("Sales", "Revenue", "select sum(amount) from prod.mart.sales", "https://bi.example/chart/1"),
    ("Board", "Revenue", "select sum(amount + tax) from prod.mart.sales", ""),
    ("Sales", "Orders", "select count(amount) from dev.shop.orders", ""),
    ("Sales", "Refunds", "select sum(amount) from dev.shop.refunds", ""),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("coverage")
    project = home / "project"
    project.mkdir()
    (project / "models.sql").write_text(SQL)
    (project / "tiles.csv").write_text(csv("dashboard,tile,sql,url", TILES))
    loads = [("prod.mart.sales", day, f"{day} 23:00", 600 if day.day == 21 else 60) for day in days()]
    (project / "loads.csv").write_text(csv("dataset,period,loaded_at,duration_seconds", loads))
    walkback(home, "ingest", project, "--dialect", "duckdb")
    with serving(home, "serve") as address:
        yield address


def test_one_click_joins_a_database_and_another_undoes_it(page, server):
    page.goto(server)
    from_the_menu(page, "Coverage")
    expect(region(page, "Tiles that resolve to nothing").get_by_role("link")).to_have_text(
        ["Orders", "Refunds"]
    )
    page.get_by_role("button", name="Unmatched names").click()
    page.get_by_role("button", name="Join all 2").first.click()
    expect(page.get_by_text("Every name that is used is defined.")).to_be_visible()
    expect(page.get_by_role("list", name="Shares")).to_contain_text("4 of 4 tiles")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Join to prod.shop.orders")).to_be_visible()


def test_a_bookmarked_url_opens_its_tile_which_names_its_rival(page, server):
    page.goto(f"{server}/?url={quote('https://bi.example/chart/1?x=1', safe='')}")
    region(page, "Inspector").get_by_role("link", name="Revenue").click()
    expect(region(page, "Differences")).to_contain_text("the one in Board uses amount + tax")


def test_the_lens_marks_a_slow_run_and_the_picture_can_be_saved(page, server, strict_policy):
    page.goto(f"{server}/n/prod.mart.sales")
    page.get_by_role("button", name="Run times").click()
    expect(card(page, "sales")).to_contain_text("10 min, 10.0")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="PNG").click()
    picture = saved.value.path().read_bytes()
    assert picture[1:4] == b"PNG" and struct.unpack(">I", picture[16:20])[0] > 400
    with page.expect_download() as saved:
        page.get_by_role("link", name="Mermaid").click()
    assert "n1 --> n0" in saved.value.path().read_text()
