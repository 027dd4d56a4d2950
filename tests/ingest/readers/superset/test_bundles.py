import io
import zipfile

import pytest
import yaml

from graph.core.facts import Statement
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from ingest.readers import superset
from ingest.readers.shared.archives import files_in_zip
from ingest.readers.shared.files import FileSet
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import Read, damaged, lineage
from tests.ingest.readers.superset.bundle import (
    DDL,
    chart,
    dashboard,
    database,
    dataset,
    files,
    native,
    read,
    where,
)
from tests.stored import edges, ingest, nodes
from tests.support import ROOT, file_set, folder_set, sample

QUERIES = {
    "templates/sql/paid.sql": "select * from {{ SCHEMA }}.orders where {% include 'sql/is_paid.sql' %}",
    "templates/sql/is_paid.sql": "status = '{% raw %}{{ url_param('state', 'paid') }}{% endraw %}'",
}
DEPLOYED = dataset(
    schema="{{ SCHEMA }}", sql="{% filter indent(2) %}{% include 'sql/paid.sql' %}{% endfilter %}"
)


def test_a_zip_in_memory_reads_like_its_folder():
    contents = files(boards=[dashboard()])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, written in contents.items():
            archive.writestr(f"dashboard_export_20240321T101500/{path}", written.encode("utf-16"))
    given = FileSet(files_in_zip(packed, ROOT, []))
    assert Read(superset.read(given, Options())).facts == read(boards=[dashboard()]).facts
    assert list(given) == []


def test_tiles_have_their_place_cache_and_url():
    board = dashboard(charts=("Chart", "Lost"))
    variables = {"superset_url": "https://bi.example/"}
    found = read(boards=[board], db=database(cache_timeout=600), variables=variables)
    assert (found.place("Chart"), found.place("Lost")) == ((2, 0, 8, "Today"), (2, 8, 8, "Today"))
    assert found.nodes["Chart"].url == "https://bi.example/explore/?slice_id=41"
    assert dict(found.nodes["Chart"].properties)["cache_seconds"] == "600"
    assert "was not given" in found.statement("Lost").gap


def test_includes_are_followed_and_claimed_and_a_variable_schema_is_left_open():
    given = file_set(files(data=DEPLOYED, more=QUERIES | {"other.sql": "select 1"}))
    found = Read(superset.read(given, Options()))
    assert found.lineage("Chart") == ({"orders.amount"}, {"orders.status"})
    assert "--var" in found.notes
    assert [file.path for file in given] == ["other.sql"]
    named = read(data=DEPLOYED, more=QUERIES, variables={"SCHEMA": "mart"})
    assert named.lineage("Chart")[0] == {"mart.orders.amount"}


def test_a_table_under_a_variable_schema_is_not_taken_for_a_cte():
    sql = "with orders as (select 1 as amount) select amount from {{ SCHEMA }}.orders"
    assert "from orders" not in read(data=dataset(sql=sql)).statement("Chart").sql.text


def test_a_file_that_includes_itself_is_refused():
    looped = {"templates/sql/paid.sql": "{% include 'sql/paid.sql' %}"}
    assert "include themselves" in read(data=DEPLOYED, more=looped).statement("Chart").gap


def test_a_broken_file_is_named_and_the_rest_is_read():
    found = read(more={"charts/torn.yaml": "slice_name: Torn\nparams: [1,\n", "charts/short.yaml": "uuid: a"})
    assert {(each.file, each.line) for each in found.problems} == {
        ("charts/torn.yaml", 3),
        ("charts/short.yaml", 1),
    }
    assert found.lineage("Chart")[0] == {"shop.orders.amount"}


def test_an_export_of_dashboards_speaks_only_for_those():
    boards = [dashboard(), dashboard(title="Other")]
    assert [each.source for each in read(boards=boards).readings] == ["superset:db"]
    chosen = read(boards=boards, kind="Dashboard").readings
    assert [each.source for each in chosen] == ["superset:dashboard:sales", "superset:dashboard:other"]


def test_no_shape_of_asset_sinks_the_other_charts():
    params = {"x_axis": "placed_at", "groupby": ["region"], "metrics": ["revenue"], "row_limit": 5}
    odd = chart("echarts_area", adhoc_filters=[where("status", "IN", ["paid"])], **params)
    sound = {"charts/sound.yaml": yaml.safe_dump(chart(name="Sound"))}
    for each in damaged({"c": odd, "d": dataset(), "b": dashboard(native("region")), "db": database()}, 120):
        assert "Sound" in read([each["c"]], each["d"], [each["b"]], each["db"], more=sound).nodes


@pytest.mark.django_db
@pytest.mark.parametrize("order", [1, -1])
def test_either_order_of_ingest_traces_the_tile_and_its_url_finds_it(order):
    inputs = [("bi", files(data=DEPLOYED, boards=[dashboard()], more=QUERIES)), ("dwh", {"orders.sql": DDL})]
    for source, contents in inputs[::order]:
        ingest(contents, source)
    assert nodes()["tile:superset/chart"].traced
    assert "shop.orders.amount -> metric:superset/chart.revenue" in edges()
    for path, title in (
        ("explore/?form_data_key=x&slice_id=41", "Chart"),
        ("superset/dashboard/5/", "Sales"),
    ):
        assert search(StoredGraph(), f"https://bi.example/{path}").matches[0].title == title


@pytest.mark.parametrize(
    ("folder", "file", "values", "deciding"),
    [
        (
            "openedx-aspects",
            "Currently_Enrolled_Users_15620a",
            {"dim_most_recent_enrollment.actor_id"},
            {"dim_most_recent_enrollment.enrollment_status", "dim_most_recent_enrollment.org"},
        ),
        (
            "openedx-aspects",
            "Active_Courses_138eb7",
            {"fact_instance_courses.courses_cnt", "fact_instance_courses.emission_hour"},
            {"fact_instance_courses.courses_cnt", "fact_instance_courses.emission_hour"},
        ),
        (
            "sancha1090",
            "Military_Now",
            {"dev.public.mv_live_counts.aircraft"},
            {"dev.public.mv_live_counts.dim"},
        ),
    ],
)
def test_real_exports_give_the_columns_that_a_model_read_from_them(folder, file, values, deciding):
    found = Read(superset.read(folder_set(sample("bi/superset") / folder), Options()))
    (statement,) = (f for f in found.facts if isinstance(f, Statement) and f.file == f"charts/{file}.yaml")
    assert lineage(statement) == (values, deciding)
    assert found.problems == []


def test_an_export_of_datasets_alone_gives_a_consumer_of_their_columns():
    alone = {path: text for path, text in files(kind="SqlaTable").items() if not path.startswith("charts")}
    values, _ = Read(superset.read(file_set(alone), Options())).lineage("orders (Superset dataset)")
    assert values == {
        f"shop.orders.{name}" for name in ("id", "amount", "cost", "region", "status", "placed_at")
    }


def test_an_export_is_found_as_a_zip_inside_a_folder():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, written in files().items():
            archive.writestr(f"export/{path}", written)
    given = file_set({"bi/export.zip": packed.getvalue(), "photos.zip": b"PK, but no zip"})
    found = Read(superset.read(given, Options()))
    assert found.statement("Chart").file == "bi/export.zip/charts/chart_41.yaml"
    assert found.lineage("Chart")[0] == {"shop.orders.amount"}
    assert [each.path for each in given] == ["photos.zip"]
