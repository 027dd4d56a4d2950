import pytest

from graph.core.periods import BadPeriod
from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType
from graph.questions.dashboards import dashboard, overview
from graph.questions.detail import detail
from graph.questions.walk import walk
from tests.stored import ingest

pytestmark = pytest.mark.django_db


def by_title(trace):
    return {hop.title: hop for hop in trace.hops if hop.kind != "metric"}


def test_a_walk_holds_only_what_decides_the_number(shop):
    result = walk("net revenue")
    assert [hop.kind for hop in result.hops[:3]] == ["tile", "metric", "table"]
    hops = by_title(result)
    assert hops["fct_orders"].columns == ["placed", "net"]
    assert hops["orders"].value_columns == ["amount"]
    assert hops["stores"].columns == ["id", "region"]
    assert "unrelated" not in hops
    assert [title for title, hop in hops.items() if not hop.on_value_path] == ["dim_stores", "stores"]
    assert (hops["orders"].ending, hops["stores"].ending, hops["stg_orders"].ending) == (
        "production",
        "stops",
        None,
    )


def test_the_metric_hop_states_aggregate_and_grain(shop):
    assert walk("net revenue").hops[1].holds.lower().startswith("sum(net), per placed")


def test_only_the_paths_lines_are_highlighted(shop):
    [highlight] = by_title(walk("net revenue"))["fct_orders"].highlights
    assert 6 in highlight.value_lines
    assert {4, 8, 10} <= set(highlight.row_lines)
    assert 5 not in highlight.value_lines + highlight.row_lines


def test_a_count_of_rows_does_not_dead_end(shop):
    assert by_title(walk("order count"))["orders"].on_value_path
    assert "refunded" not in by_title(walk("order count"))


def test_a_column_passes_through_a_star_over_an_unknown_table():
    ingest(
        {
            "a.sql": "create view s.a as select *, 1 as one from ext.t",
            "b.sql": "create view s.b as select price, one from s.a",
        }
    )
    assert [(hop.node, hop.columns) for hop in walk("b.price").hops] == [
        (n, ["price"]) for n in ("s.b", "s.a", "ext.t")
    ]
    assert by_title(walk("b.one"))["t"].columns == []
    assert [hop.value_columns for hop in impact("ext.t.price").hops] == [["price"]] * 3


def test_sql_that_does_not_parse_falls_back_to_a_labelled_table_edge(shop):
    ingest({"x.sql": "create table dwh.x as select id, ) from dwh.stg_orders"}, source="other")
    hops = by_title(walk("dwh.x"))
    assert "x.sql, line 1" in hops["x"].blind_spots[0]
    assert hops["stg_orders"].table_level
    assert hops["orders"].table_level


def test_a_model_that_reads_itself_ends():
    ingest({"a.sql": "create table t (n int); insert into t select n + s.d from t, s"})
    assert [hop.node for hop in walk("t.n").hops] == ["t", "s"]


def test_no_evidence_is_never_healthy(shop):
    assert {hop.state.status for hop in walk("net revenue", "2024-03-21").hops} == {"unknown"}
    assert {tile.status for tile in dashboard("Sales", "2024-03-21").tiles} == {"unknown"}


def test_a_period_shows_the_sql_that_built_it(shop):
    def uses_refunds(*args, **kwargs):
        return "refunded" in {
            hop.title for hop in walk("net revenue", *args, **kwargs).hops if hop.on_value_path
        }

    shop["fct_orders.sql"] = shop["fct_orders.sql"].replace(" - coalesce(r.back, 0)", "")
    ingest(shop, at="2024-03-22T02:00")
    assert uses_refunds("2024-03-21")
    ingest({"loads.csv": "dataset,period,loaded_at\nfct_orders,2024-03-21,2024-03-22 06:00\n"})
    assert not uses_refunds("2024-03-21")
    assert uses_refunds("2024-03-21", as_of="2024-03-22T01:00")
    assert not uses_refunds()


def test_a_period_before_the_first_snapshot_says_so(shop):
    assert "before the first snapshot" in walk("net revenue", "2023-05-01").caveats[0]
    assert walk("net revenue", "2024-05-01").caveats == []


def test_a_node_newer_than_the_period_is_shown_as_it_first_was(shop):
    ingest({**shop, "new.sql": "create view dwh.new as select id from app.orders"}, at="2024-06-01")
    assert "did not exist" in walk("dwh.new", "2024-03-01").caveats[0]


@pytest.mark.parametrize(
    "period", ["yesterday", "2024-13-01", "2024-03-02..2024-03-01", "0001-01-01", "9999-12-31"]
)
def test_a_bad_period_is_refused(shop, period):
    with pytest.raises(BadPeriod):
        walk("net revenue", period)


def test_days_follow_the_time_zone(shop, settings):
    settings.TIME_ZONE = "America/New_York"
    period = walk("net revenue", "2024-03-10").period
    assert (period.start.hour, period.end.hour) == (5, 4)


def test_turning_around_lists_only_what_the_column_reaches(shop):
    assert [each.node for each in impact("app.stores.manager").affected] == ["dwh.dim_stores"]
    result = impact("app.orders.amount", change=ChangeType.MEANING)
    assert [(each.node, each.effect) for each in result.affected] == [
        ("dwh.stg_orders", "silent"), ("dwh.fct_orders", "silent"), ("tile:Sales/Net revenue", "silent"),
    ]  # fmt: skip
    assert (result.rebuild_order, result.notify) == (["dwh.stg_orders", "dwh.fct_orders"], ["finance"])


def test_a_filter_column_reaches_everything_that_reads_the_rows(shop):
    assert impact("stores.region").notify == ["finance", "ops"]


def test_the_ends_begin_with_what_outside_consumers_read_and_leave_out_unused_raw_tables(db):
    models = """create table raw (id int); create table unused (id int);
        create table a_spare as select id from raw; create table mart as select id from raw;
        create table report as select id from mart;"""
    ingest({"m.sql": models, "lineage.yaml": "consumers: {Board pack: {reads: {mart: [id]}}}"})
    assert [each.node for each in overview().ends] == ["mart", "a_spare", "report"]


def test_a_new_sources_sql_for_a_table_counts_for_less_than_an_edit(db):
    ingest({"a.sql": "create table totals as select sum(a) as n from one"}, "first", "2024-03-01")
    ingest({"b.sql": "create table totals as select sum(b) as n from other"}, "second", "2024-03-20")
    first = walk("totals.n", "2024-03-20")
    assert "new source" in first.changes[0].summary and not any(each.confident for each in first.suspects)
    ingest({"b.sql": "create table totals as select max(b) as n from other"}, "second", "2024-03-21")
    assert walk("totals.n", "2024-03-21").suspects[0].evidence[0].message.startswith("Changed how n")


def test_the_home_page_offers_dashboards_and_the_ends_of_the_graph(shop):
    home = overview()
    assert [each.title for each in home.dashboards] == ["Sales"]
    assert [each.node for each in home.ends] == ["app.unrelated"]
    assert (home.models, home.models_traced, home.tiles, home.tiles_traced) == (4, 4, 2, 2)


def test_a_metric_hop_shows_its_tiles_sql(shop):
    metric = walk("net revenue").hops[1]
    assert [each.id for each in detail(metric.node).statements] == [
        each.statement for each in metric.highlights
    ]


def test_queries_grow_with_depth_and_not_with_width(django_assert_max_num_queries):
    files = {f"s{n}.sql": f"create view w.s{n} as select a from raw.t{n}" for n in range(60)}
    files["all.sql"] = "create view w.everything as " + " union all ".join(
        f"select a from w.s{n}" for n in range(60)
    )
    ingest(files)
    with django_assert_max_num_queries(23):
        assert len(walk("everything.a").hops) == 121
