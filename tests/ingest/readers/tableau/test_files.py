"""Files, packages, dashboards and published data sources."""

import io
import zipfile

import pytest

from graph.core.facts import Declaration, Placement, Unreadable
from ingest.readers import tableau
from ingest.readers.shared.reading import Options
from ingest.readers.tableau import documents
from tests.ingest.readers.tableau.bookshop import (
    GENRE,
    PRICE,
    calculated,
    read,
    sheet,
    source,
    table,
    tag,
    tile,
    within,
    workbook,
)
from tests.stored import edges, ingest, nodes
from tests.support import file_set

BOOKS = workbook(sheet(GENRE, PRICE, name="Café"))


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in entries.items():
            bundle.writestr(name, data)
    return packed.getvalue()


def said(reading):
    return [repr(each).replace(each.file, "") for each in reading.facts]


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("Books.TWB", ("\n<?xml version='1.0' encoding='utf-8' ?>\r\n" + BOOKS).encode("utf-16")),
        ("Books.xml", BOOKS.encode("utf-8-sig")),
        ("Books.twbx", zipped({"Data/old.twb": "junk", "Books.twb": BOOKS, "Data/a.hyper": "x"})),
    ],
    ids=["utf-16", "xml", "packaged"],
)
def test_a_workbook_reads_the_same_however_it_is_saved(path, data):
    assert said(read(data, path)) == said(read(BOOKS)) != []


def test_other_xml_is_left_alone():
    files = file_set({"a.xml": "<workbook xmlns='urn:sheets'/>", "b.xml": "<datasource name='pool'/>"})
    assert (list(tableau.read(files, Options())), len(list(files))) == ([], 2)


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("", 1, "empty"),
        ("<workbook>\n<a>\n</workbook>", 3, "not valid XML: mismatched tag"),
        ("<html/>", 1, "not a Tableau workbook"),
        ('\n<!DOCTYPE w [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><workbook>&b;</workbook>', 2, "DOCTYPE"),
        ('<!DOCTYPE w [<!ENTITY a SYSTEM "beside.txt">]><workbook>&a;</workbook>', 1, "DOCTYPE"),
        ("<workbook>" + "<a>" * 5000, 1, "nested over 200"),
        (b"PK\x03\x04 cut short", 1, "not a readable zip"),
        (zipped({"notes.txt": "x"}), 1, "holds no .twb"),
        (zipped({"../Books.twb": BOOKS}), 1, "a path out of the zip"),
        (zipped({"Books.twb": " " * 20_000}), 1, "over the limit"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause_and_sinks_no_other(data, line, cause, monkeypatch):
    monkeypatch.setattr(documents, "MAX_XML_BYTES", 16_000)
    bad, good = tableau.read(file_set({"bad.twbx": data, "Books.twb": BOOKS}), Options())
    (problem,) = bad.problems
    assert (problem.file, problem.line, cause in problem.message) == ("bad.twbx", line, True)
    assert ([type(each) for each in bad.facts], len(good.facts)) == ([Unreadable], 2)


def test_packages_share_one_limit_and_their_extracts_do_not_count(monkeypatch):
    monkeypatch.setattr("ingest.readers.shared.archives.MAX_UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(documents, "MAX_UNPACKED_BYTES", len(BOOKS) + 100)
    package = zipped({"Books.twb": BOOKS, "Data/big.hyper": " " * 20_000})
    first, second = tableau.read(file_set({"a.twbx": package, "b.twbx": package}), Options())
    assert first.problems == []
    assert "in all" in second.problems[0].message


def test_no_connection_secret_is_kept():
    secrets = {
        "server": "hidden-host",
        "username": "hidden-user",
        "password": "hidden-word",
        "one_time_sql": "hidden",
    }
    place = tag("repository-location", id="B", derived_from="https://me:hidden@bi.example/workbooks/B?rev=1")
    assert "hidden" not in repr(read(workbook(sheet(PRICE), source(**secrets), place)))


def test_a_published_workbook_is_known_by_its_address_and_a_sheet_by_its_uuid():
    place = tag(
        "repository-location", id="Shop_1", site="eu", derived_from="https://bi.example/t/eu/workbooks/Shop_1"
    )

    def saved(name, path):
        return read(workbook(sheet(PRICE, name=name, after=tag("simple-id", uuid="{A1}")), None, place), path)

    before, after = saved("Old", "a.twb"), saved("Sales & costs ", "a (2).twb")
    node = after.facts[0]
    assert (before.source, before.facts[0].name) == (after.source, node.name)
    assert node.url == "https://bi.example/#/site/eu/views/Shop_1/Salescosts"
    assert "/views/Shop_1/Salescosts" in node.addresses


def test_two_workbooks_of_one_name_stay_apart():
    one, other = tableau.read(file_set({"a/Books.twb": BOOKS, "b/Books.twb": BOOKS}), Options())
    assert one.source != other.source
    assert one.facts[0].name != other.facts[0].name


def test_zones_become_placements_and_story_points_tabs():
    zones = tag(
        "zones",
        tag("zone", tag("zone", name="Sheet", x=50_000, y=25_000, w=50_000, h=75_000), type_v2="layout-flow"),
        tag("zone", name="Other", type_v2="filter"),
    )
    phone = tag("devicelayouts", tag("devicelayout", tag("zones", tag("zone", name="Other"))))
    board = tag("dashboard", tag("size", maxwidth=1200, maxheight=600), zones, phone, name="Board")
    story = tag("dashboard", tag("story-point", caption="First", captured_sheet="Board"), name="Story")
    sheets = sheet(PRICE) + sheet(PRICE, name="Other") + sheet(name="Blank")
    facts = read(workbook(sheets, None, tag("dashboards", board, story))).facts
    placed = [(p.tile, p.row, p.column, p.width, p.height, p.tab) for p in facts if isinstance(p, Placement)]
    assert placed == [("tile:tableau/Books/Sheet", 3, 12, 12, 9, tab) for tab in ("", "First")]
    assert [each.title for each in facts if isinstance(each, Declaration)] == [
        "Sheet",
        "Other",
        "Board",
        "Story",
    ]


@pytest.mark.parametrize("enabled", ["true", "false"])
def test_an_extract_is_named_with_its_last_refresh(enabled):
    event = tag("refresh-event", timestamp_start="2024-03-20 06:00:00")
    refresh = tag("refresh", event, incremental_updates="true", increment_key="[Id]")
    extract = tag("extract", tag("connection", table("Extract"), refresh), enabled=enabled, count=-1)
    node, statement = tile(workbook(sheet(PRICE), source(extract)))
    assert "Extract" not in statement.sql.text
    assert dict(node.properties).get("extract_refreshed") == {"true": "2024-03-20 06:00:00"}.get(enabled)
    assert any("higher Id" in each for each in node.could_corrupt) is (enabled == "true")


@pytest.mark.django_db
@pytest.mark.parametrize("step", [1, -1])
def test_a_sheet_walks_through_a_published_data_source_in_either_order(step):
    place = tag("repository-location", id="Sales")
    published = source(
        place,
        calculated("Net", "[Price] * 0.8"),
        calculated("All", "SUM([Net])"),
        within("[Id]", 2),
        fields={"Id": ("sales", "id", ""), "Price": ("sales", "price", "")},
    )
    calculations = tag("calculations", tag("calculation", column="[All]", formula="SUM([Net])"))
    proxy = tag(
        "connection", table("sqlproxy", "[sqlproxy]"), calculations, class_="sqlproxy", dbname="Sales"
    )
    inputs = [
        {"Books.twb": workbook(sheet("usr:All:qk"), tag("datasource", place, proxy, name="shop"))},
        {"download.tdsx": zipped({"x.tds": published})},
        {"shop.sql": "create table main.sales (id int, price int)"},
    ]
    for files in inputs[::step]:
        ingest(files, source="warehouse" if "shop.sql" in files else "")
    assert edges() >= {
        "main.sales.price -> tableau.sales_datasource.net",
        "tableau.sales_datasource.net -> metric:tableau/Books/Sheet.all",
    }
    assert nodes()["tile:tableau/Books/Sheet"].traced
