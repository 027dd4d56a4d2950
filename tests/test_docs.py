"""The manual keeps up with the product: its links and paths exist, and it names every command and route."""

import re
import tomllib
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from lineage_web.cli import HELP
from lineage_web.urls import urlpatterns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = {name for name, app in get_commands().items() if app == "lineage_web"}
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_paths_exist(page):
    text = page.read_text()
    paths = re.findall(r"(?<![\w/.-])(?:graph|ingest|lineage_web|frontend|tests|benchmarks)/[\w/.-]*", text)
    assert [path for path in paths if not (ROOT / path.rstrip(".")).exists()] == []
    modules = re.findall(r"(?<![\w/.-])(?:graph|ingest|lineage_web|tests|benchmarks)(?:\.[a-z_]+)+", text)
    places = {module: ROOT / module.replace(".", "/") for module in modules}
    assert [
        name for name, at in places.items() if not at.is_dir() and not at.with_suffix(".py").exists()
    ] == []


def test_the_index_links_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / link for link in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert set(PAGES) - linked == {ROOT / "README.md", index}


@pytest.mark.parametrize("package", ["graph", "ingest", "lineage_web"])
def test_the_architecture_page_has_the_order_that_the_linter_holds(package):
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    [layers] = [each["layers"] for each in contracts if each.get("containers") == [package]]
    folders = [{name for name in layer.split(" | ") if (ROOT / package / name).is_dir()} for layer in layers]
    page = (ROOT / "docs/development/architecture.md").read_text()
    lines = page.split(f"\n`{package}/`:")[1].split("\n\n")[1].splitlines()
    listed = [set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", line))) for line in lines]
    assert listed == [layer for layer in folders if layer]


def test_the_help_lists_each_command_with_an_example():
    assert set(re.findall(r"^  (\w+)  .* walkback \1\b", HELP, re.M)) == COMMANDS


def test_every_command_is_on_the_commands_page():
    first_cells = re.findall(r"^\| (`.*?) \|", prose(ROOT / "docs/guide/commands.md"), re.M)
    assert set(re.findall(r"`(\w+)", " ".join(first_cells))) == COMMANDS


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_examples_use_options_that_the_command_has(name):
    usage = load_command_class("lineage_web", name).create_parser("walkback", name).format_help()
    manual = "\n".join([HELP, *(page.read_text() for page in PAGES)])
    examples = " ".join(re.findall(rf"\bwalkback {name} ([^`#|;&\n]*)", manual))
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
    assert set(option.findall(examples)) - set(option.findall(usage)) == set()


def test_the_api_page_lists_exactly_the_routes():
    paths = (str(each.pattern) for each in urlpatterns)
    routes = {re.sub("<.*?>", "<id>", path) for path in paths if path.startswith("api/")}
    assert set(re.findall(r"/(api/[\w/<>-]+)", (ROOT / "docs/guide/api.md").read_text())) == routes
