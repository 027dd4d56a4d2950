"""What is ingested may be `target/` alone, or hold several projects."""

import json

import pytest

from tests.ingest.dbt.support import TILES, ingest, repo, run, state
from tests.stored import nodes

pytestmark = pytest.mark.django_db
FAILED = ["The check unique failed on id."]


def under(folder, files):
    return {folder + path.removeprefix("target/"): text for path, text in files.items()}


@pytest.mark.parametrize("folder", ["", "state/"])
def test_dbts_own_copies_of_its_sql_are_not_plain_sql(folder):
    copies = {
        "compiled/shop/models/rev.sql": "select day, 1 as revenue from dw.dbt_me.fct",
        "run/shop/models/rev.sql": "create table dw.dbt_me.rev__dbt_tmp as select 1 as revenue",
        "run/views.sql": "create view mine as select 1 as a",
    }
    ingest(under(folder, run("prod_build") | copies))
    assert [key for key in nodes() if not key.startswith(("dw.core.", "dw.raw."))] == ["mine"]
    assert state()[1] == FAILED


@pytest.mark.parametrize("with_repos", [False, True])
def test_two_projects_of_one_name_and_target_keep_their_own_results(with_repos):
    names = {
        "stg": "hires",
        "fct": "staff",
        "rev.": "pay.",
        'rev"': 'pay"',
        "rev\\": "pay\\",
        "dbt_me": "core",
    }
    first, second = run("prod_build"), run("dev_build", swap=names, target="prod", at="2024-03-22T13")
    if with_repos:
        text = json.dumps(repo())
        for old, new in names.items():
            text = text.replace(old, new)
        first, second = first | repo(), second | json.loads(text)
    projects = {"a": first, "b": second, "copy_of_a": first}
    files = {f"{folder}/{path}": text for folder, each in projects.items() for path, text in each.items()}
    assert len(ingest(TILES, files).sources) == 2
    hops, holds = state("pay.revenue")
    assert hops["dw.core.staff"][1].startswith("Loaded")
    assert (holds, state()[1]) == ([], FAILED)
    assert [each.changed for each in ingest(files).sources] == [False, False]
