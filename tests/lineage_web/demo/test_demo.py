import re
import shutil
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from statistics import median
from urllib.parse import quote

import duckdb
import pytest

from graph.core.facts import CheckStatus, Placement, Statement
from graph.core.results import Symptom
from graph.probes.connections import asker_for
from graph.replay.diagnosis import diagnose
from ingest.pipeline.ingesting import Request, ingest_files
from ingest.readers import lineage_yaml, plain
from ingest.readers.shared.reading import Options
from lineage_web.demo.shop import DAYS, INCIDENTS, WAREHOUSE_FILE, build_demo, state
from lineage_web.demo.shop.datasets import DATASETS, MODELS, SOURCES
from lineage_web.demo.shop.incidents import CONNECTOR_GAP, DUPLICATE_KEY, LATE_ROWS, TILE_FILTER
from lineage_web.demo.shop.warehouse import DBT_MODELS, PROJECT, Warehouse
from tests.stored import InlineRunner
from tests.support import folder_set

LAST_DAY = date(2024, 3, 21)


class Demo:
    def __init__(self, folder):
        self.folder = folder
        self.steps = build_demo(folder, LAST_DAY)
        self.first, self.last = self._read(self.steps[0]), self._read(self.steps[-1])
        self.checks = [check for reading in self.last for check in reading.checks]
        self.loads = [load for reading in self.last for load in reading.loads]

    def run(self, sql):
        with closing(Warehouse(self.folder)) as warehouse:
            return warehouse.run(sql)

    def _read(self, step):
        files = folder_set(step.path)
        return [*lineage_yaml.read(files, Options()), *plain.read(files, Options())]


def facts(readings, kind):
    return [fact for reading in readings for fact in reading.facts if isinstance(fact, kind)]


def tile_sql(readings):
    return {statement.sql.target: statement.sql.text for statement in facts(readings, Statement)}


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("demo") / "it's [new], here")


@pytest.fixture(scope="module")
def true_revenue(demo):
    rows = demo.run("""
        select created_at::date, sum(amount_cents - discount_cents) * 0.01
        from shop.orders where status = 'paid' group by all
    """)
    return dict(rows)


def test_its_files_read_without_a_problem(demo):
    assert [problem for reading in demo.first + demo.last for problem in reading.problems] == []
    tiles = Counter(placement.dashboard for placement in facts(demo.last, Placement))
    assert sorted(tiles.values()) == [4, 5, 6]
    assert demo.steps[0].at < demo.steps[1].at


def test_every_model_file_is_built():
    files = {f"{path.parent.name}.{path.stem}" for path in PROJECT.glob("models/*/*.sql")}
    files |= {f"core.{path.stem}" for path in DBT_MODELS.glob("*.sql")}
    assert files == {model.name for model in MODELS}


def test_every_tile_runs_on_the_warehouse_alone(demo):
    path, closed_off = demo.folder / WAREHOUSE_FILE, {"enable_external_access": False}
    with duckdb.connect(path, read_only=True, config=closed_off) as connection:
        for sql in tile_sql(demo.last).values():
            assert LAST_DAY in [row[0] for row in connection.execute(sql).fetchall()]


def test_net_revenue_matches_production_except_on_the_days_of_its_incidents(demo, true_revenue):
    shown = dict(demo.run(tile_sql(demo.last)[DUPLICATE_KEY.tile]))
    ratios = {day: shown[day] / truth for day, truth in true_revenue.items() if shown[day] != truth}
    assert set(ratios) == {DUPLICATE_KEY.day(LAST_DAY), CONNECTOR_GAP.day(LAST_DAY)}
    assert ratios[DUPLICATE_KEY.day(LAST_DAY)] > 1.25
    assert ratios[CONNECTOR_GAP.day(LAST_DAY)] < 0.65


def test_trade_itself_is_ordinary_on_every_day(true_revenue):
    usual = float(median(true_revenue.values()))
    assert all(0.85 < float(revenue) / usual < 1.15 for revenue in true_revenue.values())


def test_the_filter_lowers_its_tile_and_no_other_tile_is_edited(demo):
    before, after = tile_sql(demo.first), tile_sql(demo.last)
    assert [tile for tile in after if after[tile] != before[tile]] == [TILE_FILTER.tile]
    day = TILE_FILTER.day(LAST_DAY)
    was, now = (dict(demo.run(sql[TILE_FILTER.tile]))[day] for sql in (before, after))
    assert now < 0.85 * was
    edited = (step for step in demo.steps if "marketplace" in (step.path / "dashboards.csv").read_text())
    assert next(edited).at.date() == day


def test_refunds_match_production_except_where_rows_came_late(demo):
    truth = demo.run("select refunded_at::date, sum(refund_cents) * 0.01 from shop.refunds group by all")
    shown = dict(demo.run(tile_sql(demo.last)[LATE_ROWS.tile]))
    ratios = {day: shown[day] / paid for day, paid in truth if shown[day] != paid}
    assert set(ratios) == {LATE_ROWS.day(LAST_DAY)}
    assert ratios[LATE_ROWS.day(LAST_DAY)] < 0.8


@pytest.mark.parametrize("incident", INCIDENTS, ids=lambda each: each.origin)
def test_each_incidents_day_has_an_edit_that_changes_no_row(demo, incident):
    file = incident.harmless_edit.file
    after = next(number for number, step in enumerate(demo.steps) if step.at.date() == incident.day(LAST_DAY))
    was, now = ((step.path / file).read_text() for step in demo.steps[after - 1 : after + 1])
    assert was != now
    table, query = re.search(r"create table (\S+) as(.*)", was, re.S).groups()
    assert sorted(demo.run(query)) == sorted(demo.run(f"from {table}"))


def test_checks_fail_only_where_the_incidents_reach(demo):
    failed = {
        (each.dataset, each.period_start.date()) for each in demo.checks if each.status is CheckStatus.FAIL
    }
    assert failed == {
        (CONNECTOR_GAP.origin, CONNECTOR_GAP.day(LAST_DAY)),
        (DUPLICATE_KEY.origin, LAST_DAY),
        ("core.fct_orders", LAST_DAY),
    }
    warned = Counter(check.check for check in demo.checks if check.status is CheckStatus.WARN)
    assert warned == {"not_null(referrer)": DAYS}
    assert len({incident.day_offset for incident in INCIDENTS}) == len(INCIDENTS)


def test_a_checks_own_sql_gives_its_value(demo):
    for check in demo.checks:
        if check.status is CheckStatus.FAIL:
            assert demo.run(check.sql) == [(int(check.value),)]


def test_every_dataset_is_loaded_early_each_morning(demo):
    assert Counter(load.dataset for load in demo.loads) == dict.fromkeys(DATASETS, DAYS)
    assert all(timedelta() < load.loaded_at - load.period_end < timedelta(hours=5) for load in demo.loads)
    assert all(load.rows for load in demo.loads)


@pytest.mark.parametrize("incident", [CONNECTOR_GAP, LATE_ROWS], ids=lambda each: each.origin)
def test_a_days_figures_are_those_of_the_warehouse_as_it_stood_that_day(demo, tmp_path, incident):
    day = incident.day(LAST_DAY)
    folder = shutil.copytree(demo.folder, tmp_path / "then")
    for path in folder.glob("raw/*/*.json"):
        if date.fromisoformat(path.stem) > day:
            path.unlink()
    with closing(Warehouse(folder)) as warehouse:
        for source in SOURCES:
            warehouse.run(f"delete from {source.name} where created_at::date > '{day}'")
        warehouse.build_models()
        rows_then = [load["rows"] for load in state.loads(warehouse, [day])]
        values_then = [str(check["value"]) for check in state.checks(warehouse, [day])]

    def of_the_day(states):
        return [each for each in states if each.period_start.astimezone(UTC).date() == day]

    assert rows_then == [load.rows for load in of_the_day(demo.loads)]
    assert values_then == [check.value for check in of_the_day(demo.checks)]


@pytest.mark.django_db
def test_replay_sizes_each_cause_as_production_does_and_clears_the_days_edit(demo, true_revenue):
    for step in demo.steps:
        request = Request(source="demo shop", at=step.at)
        assert not ingest_files(list(folder_set(step.path)), [], request, InlineRunner()).problems
    url = f"duckdb:///{quote(str(demo.folder / WAREHOUSE_FILE))}"
    truths = {
        DUPLICATE_KEY: true_revenue,
        TILE_FILTER: dict(
            demo.run("select created_at::date, count(*) from shop.orders where status = 'paid' group by 1")
        ),
        LATE_ROWS: dict(
            demo.run("select refunded_at::date, sum(refund_cents) * 0.01 from shop.refunds group by 1")
        ),
    }

    def replayed(incident, day):
        return diagnose(incident.tile, str(day), Symptom(incident.symptom), asker_for(url)).diagnosis

    for incident, truth in truths.items():
        day = incident.day(LAST_DAY)
        answer = replayed(incident, day)
        first = answer.suspects[0]
        assert (first.node, first.confident) == (incident.origin, True)
        assert first.effect == pytest.approx(answer.value - float(truth[day]))
        assert Path(incident.harmless_edit.file).stem in {
            each.title for each in answer.cleared if each.change
        }
    for incident in (DUPLICATE_KEY, LATE_ROWS):
        day_before = replayed(incident, incident.day(LAST_DAY) - timedelta(days=1))
        assert not any(each.confident for each in day_before.suspects)


def test_building_again_gives_the_same_figures(demo):
    again = Demo(demo.folder)
    assert (again.checks, again.loads) == (demo.checks, demo.loads)


def test_a_demo_built_in_the_small_hours_has_no_load_in_the_future(demo):
    now = datetime.combine(LAST_DAY + timedelta(days=1), time(0, 20))
    with closing(Warehouse(demo.folder)) as warehouse:
        times = [row["loaded_at"] for row in state.loads(warehouse, [LAST_DAY], now)]
    assert f"{now:%F}" < times[0] and times == sorted(set(times)) and times[-1] <= now.isoformat()
