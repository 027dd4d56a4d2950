import json

import duckdb
import pytest
import yaml

from graph.core.facts import Statement
from graph.sql.resolving import resolve
from ingest.readers import grafana
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import Read, damaged, lineage
from tests.support import file_set, folder_set, sample

POSTGRES = {"type": "grafana-postgresql-datasource", "uid": "dwh"}
SUM = "select sum(amount) from orders"


def panel(sql=SUM, id=1, title="Panel", source=POSTGRES, **more):
    targets = [{"refId": "A", "rawSql": sql, "table": "left_over"}]
    return {"id": id, "title": title, "type": "stat", "datasource": source, "targets": targets, **more}


def variable(name, value, **more):
    return {"name": name, "type": "query", "current": {"value": value}, **more}


def board(*panels, variables=(), **more):
    time = {"from": "now-7d", "to": "now"}
    return {
        "uid": "abc",
        "title": "Sales",
        "panels": panels,
        "templating": {"list": variables},
        "time": time,
        **more,
    }


def read(*documents, **variables):
    contents = {f"{n}.json": json.dumps(each) for n, each in enumerate(documents)}
    return Read(grafana.read(file_set(contents), Options(variables=variables)))


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        connection.execute(
            """create table orders as from (values (1, 'north', now() - interval 1 day),
            (2, 'o''hare', now() - interval 3 day), (4, 'south', now() - interval 30 day)) t(amount, region, placed)"""
        )
        yield connection


@pytest.mark.parametrize(
    ("condition", "declared", "total"),
    [
        ("$__timeFilter(coalesce(placed, now()))", {}, 3),
        ("placed < timestamp with time zone $__timeFrom()", {}, 4),
        ("$__unixEpochFilter(epoch(placed))", {}, 3),
        ("epoch_ms(placed) >= ${__from}", {}, 3),
        ("epoch(placed) >= ${__from:date:seconds}", {}, 3),
        ("region in ($r)", variable("r", ["o'hare", "south"], multi=True), 6),
        ("region = '[[r]]'", variable("r", "o'hare"), 2),
        ("region = ${r:sqlstring}", variable("r", "north"), 1),
        ("amount in (${r:csv})", variable("r", ["1", "4"], multi=True), 5),
        ("region like '$r'", variable("r", "$__all", includeAll=True, allValue="%th"), 5),
        (
            "region in ($r)",
            variable("r", ["$__all"], includeAll=True, type="custom", query="N : north,south"),
            5,
        ),
        ("$__conditionalAll(region in ($r), $r)", variable("r", ["north"], multi=True), 1),
        ("true -- and $__timeFilter(placed", {}, 7),
    ],
)
def test_macros_and_variables_keep_the_rows_that_grafana_keeps(connection, condition, declared, total):
    found = read(board(panel(f"{SUM} where {condition}"), variables=[declared]))
    assert connection.execute(found.statement("Panel").sql.text).fetchall() == [(total,)]


@pytest.mark.parametrize(
    "plugin", ["postgres", "mysql", "mssql", "grafana-clickhouse-datasource", "grafana-bigquery-datasource"]
)
def test_a_macros_arguments_are_columns_in_every_dialect(plugin):
    sql = """select $__timeGroupAlias(placed, $__interval), $__timeGroup(paid, '1d') as d, $__ours(amount) as a
        from orders where $__unixEpochFilter(seen) and region in (${r})"""
    declared = variable("r", "$__all", includeAll=True)
    found = read(
        board(
            panel(sql, source={"type": plugin}),
            variables=[declared],
            time={"from": "now-1M/M", "to": "now/d"},
        )
    )
    assert found.lineage("Panel") == (
        {"orders.placed", "orders.paid", "orders.amount"},
        {"orders.seen", "orders.region"},
    )
    assert found.nodes["Panel"].period_column == "time"
    assert "set to All" in " ".join(found.nodes["Panel"].unread)


def test_clickhouse_may_name_a_sort_key():
    sql = "select 1 from a where u in (select u from b group by u order by sum(n) as c desc limit 9)"
    assert "b.n" in read(board(panel(sql, source="clickhouse"))).lineage("Panel")[1]


def test_a_table_named_by_a_variable_needs_its_value():
    document = board(panel("select amount from $t"), variables=[variable("t", None)])
    (write,) = resolve(read(document).statement("Panel").sql, {}).writes
    assert write.blind_spots or write.columns[0].gap
    assert "no value for t." in read(document).notes
    assert read(document, t="orders").lineage("Panel")[0] == {"orders.amount"}


def test_a_variable_that_holds_itself_is_refused():
    assert (
        "nest" in read(board(panel("select $a"), variables=[variable("a", "$a $a")])).statement("Panel").gap
    )


def test_collapsed_rows_push_later_panels_down():
    inner = panel(id=2, title="Inner", gridPos={"x": 12, "y": 1, "w": 12, "h": 5})
    later = panel(id=3, title="", gridPos={"x": 0, "y": 2, "w": 6, "h": 5})
    found = read(
        board(
            {"type": "row", "panels": [inner]},
            {"type": "row"},
            later,
            panel(id=9, type="text", gridPos={"y": 7}),
        )
    )
    assert list(found.nodes) == ["Sales", "Inner", "Panel 3"]
    assert (found.place("Inner"), found.place("Panel 3")) == ((0, 12, 12, ""), (5, 0, 6, ""))


def test_library_panels_and_data_sources_come_from_other_files():
    shared = {
        "meta": {"createdBy": "ana"},
        "dashboard": board({"id": 4, "libraryPanel": {"uid": "lib", "name": "Panel"}}),
    }
    assert "/api/library-elements/lib" in read(shared).statement("Panel").gap
    element = {"result": {"uid": "lib", "kind": 1, "model": panel(source="Warehouse")}}
    sources = [{"name": "Warehouse", "type": "mysql", "jsonData": {"database": "shop"}, "password": "hush"}]
    found = read(shared, element, sources, grafana_url="https://g.example")
    assert found.lineage("Panel")[0] == {"shop.orders.amount"}
    assert (found.nodes["Panel"].url, found.nodes["Panel"].owners) == (
        "https://g.example/d/abc?viewPanel=4",
        ("ana",),
    )
    assert "hush" not in repr(found.facts)


def test_hidden_borrowed_and_foreign_queries():
    two = panel(targets=[{"rawSql": SUM}, {"rawSql": "select cost from orders", "hide": True}])
    borrowing = panel(id=2, title="Again", source={"uid": "-- Dashboard --"}, targets=[{"panelId": 1}])
    metrics = panel(id=3, title="Load", source={"type": "prometheus"}, targets=[{"expr": "up"}])
    found = read(board(two, borrowing, metrics))
    assert found.lineage("Panel") == found.lineage("Again") == ({"orders.amount"}, set())
    assert found.statement("Load").gap == "its query to prometheus is not SQL"
    assert "no SQL panel" in read(board(metrics)).notes


def second_schema(query):
    def kind(name, /, **spec):
        return {"kind": name, "spec": spec}

    data = kind("QueryGroup", queries=[kind("PanelQuery", refId="A", query=query)])
    grid = kind(
        "GridLayout", items=[kind("GridLayoutItem", x=6, y=0, width=6, height=4, element={"name": "p"})]
    )
    rows = kind("RowsLayout", rows=[kind("RowsLayoutRow", layout=grid)])
    return {
        "apiVersion": "dashboard.grafana.app/v2beta1",
        "metadata": {"name": "abc"},
        **kind(
            "Dashboard",
            title="Sales",
            elements={"p": kind("Panel", id=7, title="Panel", data=data)},
            layout=kind("TabsLayout", tabs=[kind("TabsLayoutTab", title="Today", layout=rows)]),
            variables=[kind("ConstantVariable", name="t", query="orders")],
        ),
    }


@pytest.mark.parametrize("engine", [{"kind": "mysql"}, {"kind": "DataQuery", "group": "mysql"}])
def test_schema_v2_as_json_or_yaml(engine):
    document = second_schema({**engine, "spec": {"rawSql": "select `amount` from $t"}})
    as_yaml = Read(grafana.read(file_set({"sales.yaml": yaml.safe_dump(document)}), Options()))
    for found in (read(document), as_yaml):
        assert found.lineage("Panel")[0] == {"orders.amount"}
        assert (found.nodes["Panel"].name, found.place("Panel")) == ("tile:grafana/abc/7", (0, 6, 6, "Today"))


def test_no_shape_of_dashboard_sinks_another():
    classic = board(
        panel(f"{SUM} where $__timeFilter(placed) and r = $r", gridPos={"x": 1}),
        variables=[variable("r", ["a"])],
    )
    documents = json.loads(json.dumps([classic, second_schema({"kind": "mysql", "spec": {"rawSql": SUM}})]))
    for each in damaged(documents, 400):
        assert "Sound" in read(*each, board(panel(title="Sound"), uid="other")).nodes


def test_real_dashboards_give_the_columns_that_a_model_read_from_them():
    found = Read(grafana.read(folder_set(sample("bi/grafana")), Options()))
    statements = {
        f.sql.target.removeprefix("tile:grafana/"): f for f in found.facts if isinstance(f, Statement)
    }
    filters = "finished_date id cicd_scope_id"
    for tile, table, values, deciding in (
        ("W8AiDFQnk/4", "cicd_pipelines", "id", f"{filters} result"),
        ("W8AiDFQnk/6", "cicd_pipelines", "id result", filters),
        (
            "w5Q2Otank/17",
            "system.query_log",
            "memory_usage query_start_time",
            "type initial_user query_kind event_time query_start_time",
        ),
    ):
        assert lineage(statements[tile]) == tuple(
            {f"{table}.{c}" for c in each.split()} for each in (values, deciding)
        )
    assert all(any(lineage(each)) for each in statements.values())
