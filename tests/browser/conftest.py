import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.billing import ingest_billing
from tests.browser.panes import log_in
from tests.browser.servers import ROOT, forget_replays, serving, serving_a_team
from tests.support import unavailable

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
POLICY = "default-src 'self'"

expect.set_options(timeout=30_000)


# Not for the session: Playwright keeps an event loop running, under which Django refuses to query.
@pytest.fixture(scope="module")
def context():
    if not (ROOT / "static" / "app" / "app.js").exists():
        unavailable("The built page (make setup)")
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, PROGRAMS)), playwright.chromium.executable_path)
        if not Path(program).exists():
            unavailable("Chromium")
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser.new_context(
            viewport={"width": 1440, "height": 900},
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )


@pytest.fixture
def refusals():
    """The HTTP statuses that a test expects, which Chromium logs as errors."""
    return set()


@pytest.fixture
def page(context, refusals):
    """A page that fails its test on any console error."""
    errors = []
    opened = context.new_page()
    opened.on("console", lambda message: message.type == "error" and errors.append(message.text))
    opened.on("pageerror", lambda error: errors.append(str(error)))
    yield opened
    opened.close()
    assert [error for error in errors if not any(f"status of {status}" in error for status in refusals)] == []


@pytest.fixture
def strict_policy(page):
    """The page must work under this policy, whether or not the server sends it. It turns the cache off."""

    def add_policy(route):
        response = route.fetch(max_redirects=0)
        route.fulfill(response=response, headers={**response.headers, "content-security-policy": POLICY})

    page.route(re.compile(r"^http://[^/]+/(?!api/|static/)"), add_policy)


@pytest.fixture(scope="session")
def demo_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    with serving(home, "demo") as address:
        yield address, home


@pytest.fixture
def demo(demo_server):
    """The demo's address. A test's replays are forgotten after it, since they would change the next one's walks."""
    address, home = demo_server
    yield address
    forget_replays(home)


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    """The billing project, behind a login."""
    home = tmp_path_factory.mktemp("team")
    ingest_billing(home)
    with serving_a_team(home) as address:
        yield address


@pytest.fixture
def visit(page, team):
    """Opens a path on the team's server, and logs in if it asks."""

    def go(path):
        page.goto(team + path)
        if page.url.startswith(f"{team}/login"):
            log_in(page)

    return go
