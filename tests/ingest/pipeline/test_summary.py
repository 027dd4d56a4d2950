import msgspec
import pytest

from ingest.pipeline.ingesting import Request, ingest_files
from ingest.pipeline.summary import SourceSummary
from lineage_web.management.ingest_summary import show_summary
from tests.stored import InlineRunner, csv, ingest
from tests.support import file_set

pytestmark = pytest.mark.django_db

DBT = {
    "dbt_project.yml": "name: shop",
    **{f"models/star_{n:02}.sql": f"select * from raw.t{n}" for n in range(25)},
    "models/lost_ref.sql": "select a from {{ ref('gone') }}\nunion all select b from {{ ref('went') }}",
    "models/bad_jinja.sql": "select {% if %}",
    "models/bad_sql.sql": "select a from (select 1 from",
    "models/scored.py": "def model(dbt, session):\n    return scored(dbt.ref('star_00'))",
    "models/schema.yml": "models: [\n",
}


def causes(summary):
    return {group.cause: [each.node or each.file for each in group.items] for group in summary.groups}


def test_problems_are_grouped_by_cause_with_the_largest_first_and_each_model_once():
    summary = ingest(DBT)
    found = causes(summary)
    assert list(found)[:2] == ["missing-columns", "template"]
    assert len(found.pop("missing-columns")) == 25
    assert found == {
        "template": ["bad_jinja", "lost_ref"],
        "syntax": ["bad_sql"],
        "code": ["scored"],
        "unreadable": ["models/schema.yml"],
    }
    problems = msgspec.to_builtins(summary)["problems"]
    assert len(problems) > 30
    assert all(each.keys() == {"file", "line", "message"} for each in problems)


def test_a_script_has_a_cause_for_each_statement_and_a_tile_for_its_table():
    script = """create table a (id int); create table b (id int);
        create table typo as select nope from a;
        create table either as select x from raw.p, raw.q;
        create table stacked as select * from raw.p union all select * from raw.q;
        create table broken as select id from a where (;
        update set where;
    """
    tiles = csv("dashboard,tile,sql", [("D", "Star", "select * from gone"), ("D", "Sum", "select sum(x) from gone")])  # fmt: skip
    assert causes(ingest({"all.sql": script, "tiles.csv": tiles})) == {
        "missing-columns": ["either", "stacked"],
        "no-such-column": ["typo"],
        "syntax": ["all", "broken"],
        "undefined-table": ["tile:D/Star", "tile:D/Sum"],
    }


def test_the_command_says_each_remedy_once_and_folds_like_sources(capsys):
    summary = ingest(DBT)
    summary.sources += [SourceSummary(f"Board {n}", ["Grafana"], 1, True) for n in range(19)]
    show_summary(summary)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "19 sources: Board 0, Board 1, Board 2 and 16 more (19 files: Grafana)"
    assert "The columns of an input are not known (25)" in lines
    assert sum("schema export" in line for line in lines) == sum("lost_ref:" in line for line in lines) == 1
    assert "  walkback coverage --fetch-columns --warehouse URL" in lines
    assert lines[-1] == "0 of 29 models traced, 30 problems."
    assert len(lines) < 40


def test_a_sender_who_may_not_read_the_graph_learns_no_name_from_it():
    ingest({"m.sql": "create table secret.orders as select * from hidden.orders"}, source="theirs")
    files = {"m.sql": "create table mine as select * from secret.orders"}
    summary = ingest_files(list(file_set(files)), [], Request("postgres", discreet=True), InlineRunner())
    assert b"hidden" not in msgspec.json.encode(summary)
    assert list(causes(summary)) == ["other"]
