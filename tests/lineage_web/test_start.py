"""What a command imports decides how long it takes to start. `benchmarks/start_speed.py` times it."""

import json
import os
import subprocess
import sys

HEAVY = {
    "celery", "django.contrib.auth.models", "django.db.models", "django.template", "django_filters",
    "drf_spectacular", "duckdb", "jinja2", "networkx", "numpy", "psycopg", "redis", "requests",
    "rest_framework", "rich",
    "graph.lookup", "graph.models", "graph.probes", "graph.replay", "ingest.store",
    "sqlglot.dialects.bigquery", "sqlglot.dialects.snowflake",
}  # fmt: skip
LISTING_MODULES = """
import json, sys
from lineage_web.cli import main
main()
print(json.dumps(list(sys.modules)), file=sys.stderr)
"""


def walkback(tmp_path, *arguments, **variables):
    environment = {"PATH": os.environ["PATH"], "WALKBACK_HOME": str(tmp_path / "home"), **variables}
    command = [sys.executable, "-c", LISTING_MODULES, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_sql_imports_no_heavy_package_and_makes_no_home(tmp_path):
    (tmp_path / "daily.sql").write_text("select sum(amount) as total from orders")
    done = walkback(tmp_path, "sql", tmp_path / "daily.sql", "--dialect", "postgres")
    assert "daily.total <- orders.amount" in done.stdout
    assert HEAVY & set(json.loads(done.stderr)) == set()
    assert not (tmp_path / "home").exists()


def test_sql_refuses_in_words_without_the_apps(tmp_path):
    done = walkback(tmp_path, "sql", tmp_path / "absent.sql", "--json")
    assert done.returncode == 2
    assert json.loads(done.stdout)["error"].endswith("absent.sql: No such file or directory")
    done = walkback(tmp_path, "sql", tmp_path / "absent.sql", WALKBACK_LOG_LEVEL="loud")
    assert (done.returncode, done.stderr[:29]) == (2, "walkback: WALKBACK_LOG_LEVEL ")


def test_sql_is_styled_where_colour_is_forced(tmp_path):
    (tmp_path / "daily.sql").write_text("select amount from orders")
    assert "\x1b[1mdaily.amount" in walkback(tmp_path, "sql", tmp_path / "daily.sql", FORCE_COLOR="1").stdout
