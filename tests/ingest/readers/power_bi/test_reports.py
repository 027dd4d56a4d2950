import json

import pytest

from graph.core.addresses import Address
from graph.core.facts import Declaration, Placement, Statement, Unreadable
from graph.sql.resolving import resolve
from ingest.readers import power_bi
from tests.ingest.readers.power_bi.ferries import (
    DDL,
    MODEL,
    PAGE,
    column,
    facts,
    filters,
    lineage,
    literal,
    measure,
    one_of,
    project,
    read,
    rows,
    statement,
    table,
    tile,
    visual,
    where,
    zipped,
)
from tests.stored import edges, ingest

TAKINGS = visual(measure("Takings"))
WEST = one_of("Routes.Sea", "'west'")
SLICER = visual(column("Routes.Sea"), kind="slicer", selection=WEST)
MODEL_BIM = {
    "compatibilityLevel": 1500,
    "model": {
        "dataSources": [{"name": "db", "connectionString": "Provider=MSOLEDBSQL;Initial Catalog=line;Password=hunter2"}],
        "tables": [
            {
                "name": "Trips",
                "columns": [{"name": "Fare", "sourceColumn": "fare"}, {"name": "State", "sourceColumn": "state"}],
                "measures": [{"name": "Takings", "expression": ["SUM(", "[Fare])"]}],
                "partitions": [{"source": {"query": "select * from mart.trips", "dataSource": "db"}}],
            }
        ],
    },
}  # fmt: skip


def legacy_layout():
    def aliased(kind, name):
        return {kind: {"Expression": {"SourceRef": {"Source": "t"}}, "Property": name}}

    sources = [{"Name": "t", "Entity": "Trips"}]
    query = {"From": sources, "Select": [{**aliased("Measure", "Takings"), "Name": "Trips.Old name"}]}
    config = {"name": "v", "singleVisual": {"visualType": "card", "prototypeQuery": query}}
    test = {
        "Comparison": {
            "ComparisonKind": 0,
            "Left": aliased("Column", "State"),
            "Right": literal("'cancelled'"),
        }
    }
    containers = [
        {"config": json.dumps(config), "filters": json.dumps([{"filter": where(test, From=sources)}])},
        {"config": "{broken"},
    ]
    return json.dumps({"sections": [{"name": "ReportSection", "visualContainers": containers}]})


@pytest.mark.parametrize(
    "files",
    [
        project({"v": TAKINGS | filters(WEST)}),
        project({"v": TAKINGS}, page=filters(WEST)),
        project({"v": TAKINGS}, report=filters(WEST)),
        project({"v": TAKINGS, "s": SLICER}),
    ],
    ids=["visual", "page", "report", "slicer"],
)
def test_filters_apply_from_every_level(files):
    assert rows(files) == {(300,)}


def test_a_slicer_spares_itself_unrelated_tables_and_visuals_that_opt_out():
    count = {"Aggregation": {"Expression": column("Days.Day"), "Function": 5}}
    page = {"visualInteractions": [{"source": "s", "target": "v", "type": "NoFilter"}]}
    files = project({"v": TAKINGS, "s": SLICER, "days": visual(count)}, page=page)
    assert rows(files) == {(700,)}
    assert rows(files, "s") == {("west",), ("north",)}
    assert lineage(files, "days") == ({"days.day"}, set())


def test_a_slicer_that_is_not_set_is_on_the_path_but_drops_nothing():
    files = project({"v": TAKINGS, "s": visual(column("Routes.Sea"), kind="slicer")})
    assert rows(files) == {(700,)}
    assert lineage(files)[1] == {"trips.state", "routes.sea", "routes.route_id", "trips.route_id"}
    (write,) = resolve(statement(files).sql, {}).writes
    assert write.shape.filters == ('"Trips"."State" = \'sailed\'',)


def test_a_filter_on_a_measure_acts_on_the_groups():
    level = {"HierarchyLevel": {"Expression": {"Hierarchy": {"Expression": {"SourceRef": {"Entity": "Routes"}}, "Hierarchy": "Places"}}, "Level": "Top"}}  # fmt: skip
    test = where({"Comparison": {"ComparisonKind": 1, "Left": measure("Takings"), "Right": literal("350L")}})
    assert rows(project({"v": visual(level, measure("Takings"), **filters(test))})) == {("north", 400)}


def test_a_top_n_filter_keeps_what_it_ranks_by():
    ranking = {"Select": [column("Routes.Port")], "OrderBy": [{"Expression": measure("Repairs")}], "Top": 2}
    test = where(
        {"In": {"Expressions": [column("Routes.Port")], "Table": {"SourceRef": {"Source": "top"}}}},
        From=[{"Name": "top", "Expression": {"Subquery": {"Query": ranking}}}],
    )
    assert {"repairs.cost", "routes.port"} <= lineage(project({"v": TAKINGS | filters(test)}))[1]


def test_columns_of_two_tables_are_listed_through_the_table_that_relates_them():
    files = project({"v": visual(column("Routes.Port"), column("Days.Month"))})
    assert rows(files) == {("Oban", 1), ("Oban", 2), ("Wick", 2)}


def test_a_field_parameter_keeps_its_other_choices_off_the_value_path():
    choices = '{("a", NAMEOF([Takings]), 0), ("b", NAMEOF(Trips[Repairs]), 1)}'
    swapped = visual(measure("Takings"))
    swapped["visual"]["query"]["queryState"]["Values"]["fieldParameters"] = [
        {"parameterExpr": column("Pick.Pick")}
    ]
    files = project(
        {"v": swapped}, {"tables/Pick.tmdl": table("Pick", ["Pick<[Value1]"], choices, kind="calculated")}
    )
    assert lineage(files) == ({"trips.fare"}, {"trips.state", "repairs.cost"})
    assert "can switch to Repairs" in tile(files).unread[0]


def test_a_tile_has_its_title_place_address_and_risks():
    placed = visual(column("Routes.Port"), measure("Takings"), parentGroupName="g")
    placed["position"] = {"x": 100, "y": 50, "width": 600, "height": 200}
    role = {"roles/Crew.tmdl": 'role Crew\n\ttablePermission Routes = [Sea] = "west"\n'}
    files = project({"v": placed, "g": {"position": {"x": 200, "y": 100}, "visualGroup": {}}}, role)
    (place,) = facts(files, Placement)
    assert (place.tab, place.column, place.row, place.width, place.height) == ("Week", 6, 3, 12, 4)
    found = tile(files)
    assert (found.title, found.approximate) == ("Takings by Port", True)
    url = Address.parse(f"https://bi.example/groups/me/reports/9f/{PAGE}?visual=v&ctid=1")
    assert Address.parse(found.addresses[0]).is_in(url)
    imported, secured = found.could_corrupt
    assert "last refresh" in imported
    assert "Crew" in secured


def test_the_refresh_of_a_table_reads_columns_that_no_tile_shows():
    files = project({"v": TAKINGS})
    assert lineage(files, "Routes")[0] == {"routes.route_id", "routes.port", "routes.sea"}
    assert statement(files, "Routes").file.endswith("tables/Routes.tmdl")


def test_a_direct_lake_table_is_no_copy():
    lake = "table Lake\n\tcolumn a\n\tpartition p = entity\n\t\tmode: directLake\n\t\tsource\n\t\t\tentityName: t\n\t\t\tschemaName: gold\n"
    files = project({"v": visual(column("Lake.a"))}, {"tables/Lake.tmdl": lake})
    assert lineage(files)[0] == {"t.a"}
    assert not tile(files).could_corrupt


def test_a_template_holds_a_json_model_and_the_older_layout():
    parts = {"DataModelSchema": json.dumps(MODEL_BIM), "Report/Layout": legacy_layout()}
    files = {"Line.pbit": zipped({path: text.encode("utf-16-le") for path, text in parts.items()})}
    assert rows(files) == {(800,)}
    assert statement(files, "1").gap == "its config is not valid JSON"
    assert read(files)[0].source == read(project({}))[0].source
    assert "hunter2" not in repr(read(files))


def test_a_model_with_no_report_gives_its_measures_as_metrics():
    files = {"Line/Model.bim": json.dumps(MODEL_BIM)}
    names = [each.name for each in facts(files, Declaration)]
    assert names == ["metric:powerbi/Line/Takings", "job:powerbi/Line/Trips"]
    assert rows(files, "Takings") == {(1500,)}


def test_a_live_model_with_no_report_and_no_measures_still_reads_its_columns():
    routes = MODEL["tables/Routes.tmdl"].replace("mode: import", "mode: directQuery")
    parts = {"tables/Routes.tmdl": routes, "expressions.tmdl": MODEL["expressions.tmdl"]}
    files = {f"Line.SemanticModel/definition/{path}": text for path, text in parts.items()}
    assert [each.name for each in facts(files, Declaration)] == ["external:powerbi/Line/Routes"]
    assert lineage(files, "Routes")[0] == {"routes.route_id", "routes.port", "routes.sea"}


def test_a_query_with_no_data_source_is_not_guessed_at():
    files = {"Line/Model.bim": json.dumps(MODEL_BIM).replace('"name": "db"', '"name": "other"')}
    assert statement(files, "Takings").gap == "the data source of Trips is not in the model"


def test_a_report_with_no_model_keeps_its_tiles():
    files = {path: text for path, text in project({"v": TAKINGS}).items() if ".Report/" in path}
    assert "its semantic model (Line) was not given" in statement(files).gap


def test_reports_of_one_name_stay_apart():
    files = {
        f"{folder}/{path}": text
        for folder in ("dev", "live")
        for path, text in project({"v": TAKINGS}).items()
    }
    assert [each.label for each in read(files)] == ["Line (dev)", "Line (live)"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("Line.pbix", zipped({"DataModel": "x"}), "Save as > Power BI project"),
        ("Line.pbit", zipped({"DataModel": "x", "Report/Layout": "{}"}), "a .pbix by another name"),
        ("Line.pbit", b"no zip", "not a readable zip"),
        ("Line.pbit", zipped({"../DataModelSchema": "{}"}), "a path out of the zip"),
        ("Line.pbit", zipped({"DataModelSchema": " " * 2000, "Version": "1"}), "unpack to over"),
    ],
    ids=["pbix", "renamed", "damaged", "escaping", "large"],
)
def test_a_file_that_cannot_be_read_says_what_to_do(name, data, message, monkeypatch):
    monkeypatch.setattr(power_bi, "MAX_UNPACKED_BYTES", 1000)
    (reading,) = read({name: data})
    assert message in reading.problems[0].message
    assert not reading.facts


def test_a_bad_file_or_visual_spares_the_rest():
    files = project(
        {"v": TAKINGS, "odd": visual({"Column": {}}), "cut": {}, "days": visual(column("Days.Day"))}
    )
    files[f"Line.Report/definition/pages/{PAGE}/visuals/cut/visual.json"] = '{\n"name": '
    files["Line.SemanticModel/definition/tables/Days.tmdl"] = "table Days\n\tmeasure a = ```\n\t\t1"
    assert {(each.file.rpartition("/")[2], each.line) for each in facts(files, Unreadable)} == {
        ("visual.json", 2),
        ("Days.tmdl", 2),
    }
    assert rows(files) == {(700,)}
    assert "not in a form that Power BI is known to write" in statement(files, "odd").gap
    assert "Days.tmdl could not be read" in statement(files, "days").gap


@pytest.mark.parametrize("name", ["relationships.tmdl", "page.json", "report.json"])
def test_lost_filters_or_relationships_mark_every_tile_that_they_could_decide(name):
    files = {path: "{" if path.endswith(name) else text for path, text in project({"v": TAKINGS}).items()}
    assert f"{name} could not be read" in statement(files).gap


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\n", "  \n"),
    ],
)
def test_files_read_the_same_however_they_were_saved(saved):
    files = project({"v": TAKINGS, "s": SLICER})
    assert facts({path: saved(text) for path, text in files.items()}, Statement) == facts(files, Statement)


@pytest.mark.django_db
@pytest.mark.parametrize("order", [("bi", "warehouse"), ("warehouse", "bi")])
def test_a_tile_reaches_the_warehouse_in_either_order(order):
    inputs = {"bi": project({"v": TAKINGS}), "warehouse": {"line.sql": DDL}}
    for name in order:
        ingest(inputs[name], source=name, at="2024-03-01")
    assert f"line.mart.trips.fare -> metric:powerbi/Line/{PAGE}/v.takings" in edges()


def test_pages_are_placed_in_the_reports_order():
    files = project({"v": TAKINGS})
    files |= {
        path.replace(PAGE, "z"): text.replace(PAGE, "z") for path, text in files.items() if PAGE in path
    }
    files["Line.Report/definition/pages/pages.json"] = json.dumps({"pageOrder": ["z", PAGE]})
    rows_by_page = {each.tile.split("/")[-2]: each.row for each in facts(files, Placement)}
    assert rows_by_page["z"] < rows_by_page[PAGE]
