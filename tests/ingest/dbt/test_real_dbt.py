"""A nightly `dbt build; walkback ingest .` with real dbt, among runs of other kinds."""

import json
import os
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from graph.questions.gate import gate
from graph.questions.walk import walk
from ingest.inputs.folders import gather
from ingest.pipeline.ingesting import Request, ingest_files
from tests.stored import InlineRunner, nodes
from tests.support import unavailable

PYTHON = Path(__file__).parents[3] / ".venv-dbt" / "bin" / "python"
# One process for all the commands, since dbt takes seconds to start.
SERVE = """
import sys
from dbt.cli.main import dbtRunner
for line in sys.stdin:
    result = dbtRunner().invoke([*line.split(), "--log-level", "none"])
    print("ended", repr(result.exception) if result.exception else result.success, flush=True)
"""
OFFLINE = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1", "DBT_VERSION_CHECK": "false"}
TARGETS = {"dev": "dbt_me", "prod": "core", "ci": "pr_7"}
SALES = """{{ config(materialized='incremental') }}
select id, day, amount * {{ var('rate', 1) }} as amount, '{{ invocation_id }}' as run_id from {{ ref('orders') }}
{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}"""
PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {rate: 1.2}",
    "macros/load.sql": "{% macro load(last) %}{% do run_query('create schema if not exists raw; create or replace "
    "table raw.orders as select unnest([1, ' ~ last ~ ']) as id, current_date as day, 5 as amount') %}{% endmacro %}",
    "models/orders.sql": "select * from {{ source('raw', 'orders') }} {{ 'limit 1' if target.name != 'prod' }}",
    "models/sales.sql": SALES,
    "models/revenue.sql": "select day, sum(amount) as revenue from {{ ref('sales') }} group by 1",
    "models/schema.yml": "sources: [{name: raw, tables: [{name: orders}]}]\n"
    "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]",
    "tiles.csv": "dashboard,tile,sql\nSales,Takings,select sum(revenue) as total from revenue\n",
}


@pytest.fixture
def project(tmp_path):
    folder, database = tmp_path / "shop", str(tmp_path / "dw.duckdb")
    outputs = {name: {"type": "duckdb", "path": database, "schema": each} for name, each in TARGETS.items()}
    (tmp_path / "profiles.yml").write_text(json.dumps({"shop": {"target": "dev", "outputs": outputs}}))
    for path, text in PROJECT.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


@pytest.fixture
def dbt(project):
    if not PYTHON.exists():
        unavailable("dbt (make .venv-dbt/installed)")
    environment = os.environ | OFFLINE | {"DBT_PROFILES_DIR": str(project.parent)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PYTHON, "-c", SERVE], cwd=project, env=environment, **pipes) as process:

        def invoke(command, succeeds=True):
            print(command, file=process.stdin, flush=True)
            ended = next(line for line in process.stdout if line.startswith("ended "))
            assert ended.strip() == f"ended {succeeds}"

        yield invoke


@pytest.mark.django_db
def test_a_tile_walks_to_its_sources_with_productions_own_state(project, dbt):
    def ingested(command, succeeds=True):
        dbt(command, succeeds)
        summary = ingest_files(*gather([project]), Request(lag=lag), InlineRunner())
        assert not summary.held
        answer = walk("Takings", None)
        tables = {hop.node: [check.status for check in hop.state.checks] for hop in answer.hops[2:]}
        holds = [hold.why for hold in gate("revenue", answer.period.start.date().isoformat()).holds]
        return tables, bool(holds), [change.node for change in answer.changes]

    def production(status, edits=()):
        tables = {"dw.core.revenue": [], "dw.core.sales": [], "dw.core.orders": [status], "dw.raw.orders": []}
        return tables, status == "fail", list(edits)

    # It keeps every run in one day, also across midnight.
    lag = timedelta(hours=timezone.localtime().hour)
    dbt("run-operation load --args {'last':2}")
    assert "dw.dbt_me.orders" in ingested("build")[0]
    assert ingested("build --target prod") == production("pass")
    assert ingested("docs generate --target prod") == production("pass")
    (project / "target").rename(project.parent / "state")

    dbt("run-operation load --args {'last':1}")
    assert ingested("build --target prod", succeeds=False) == production("fail")
    (project / "models/sales.sql").write_text(SALES.replace("amount *", "2 * amount *"))
    assert ingested("build") == production("fail")
    assert ingested("build --target ci --select sales --defer --state ../state") == production("fail")
    (project / "models/sales.sql").write_text(SALES)
    assert ingested("run --target prod --select revenue") == production("fail")
    assert nodes()["dw.core.orders"].complete

    dbt("run-operation load --args {'last':2}")
    assert ingested("build --target prod --full-refresh") == production("pass")
    (project / "dbt_project.yml").write_text(PROJECT["dbt_project.yml"].replace("1.2", "1.3"))
    assert ingested("build --target prod") == production("pass", ["dw.core.sales"])
