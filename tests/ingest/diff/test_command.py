import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from lineage_web.management.diff_output.markdown import MAX_CHARACTERS, as_markdown
from tests.ingest.diff.comparing import SHOP, TILES, edited, gate, write
from tests.ingest.diff.test_dbt import PROJECT

NO_REGION = {"raw.sql": (", region text", "")}


def git(*arguments):
    identity = [
        "-c",
        "user.name=data-platform",
        "-c",
        "user.email=data-platform@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(folder, files):
    write(folder, files)
    git("add", "--all")
    git("commit", "-m", "Edit")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "--initial-branch", "main")
    commit(tmp_path / "warehouse", SHOP | {"tiles.csv": TILES})
    git("checkout", "-b", "change")
    write(tmp_path / "other", {"a.sql": "create view other as select 1 as one"})
    commit(tmp_path / "warehouse", edited(SHOP, NO_REGION))
    return tmp_path


@pytest.fixture
def diff(capsys):
    def run(*arguments):
        status = 0
        try:
            call_command("diff", *arguments, "--no-stored")
        except SystemExit as stop:
            status = stop.code
        output = capsys.readouterr().out
        return status, json.loads(output) if "--json" in arguments else output

    return run


def kinds(report):
    return [each["kind"] for each in report["changes"]]


def test_git_refs_are_compared_whatever_the_work_tree_holds(repo, diff):
    (repo / "warehouse/raw.sql").write_text("not SQL")
    status, report = diff("main", "change", "--fail-on", "loud", "--json")
    assert (status, kinds(report)) == (1, ["column-dropped", "table-added"])
    assert [(each["node"], each["effect"]) for each in report["affected"]] == [
        ("marts.regions", "loud"),
        ("tile:Sales/Regions", "blocked"),
    ]
    assert report["base"]["kind"] == "git ref"
    assert diff("main", "change")[0] == 0


def test_a_subfolder_is_named_by_path_or_by_standing_in_it_or_by_the_other_version(repo, diff, monkeypatch):
    reports = [
        diff(*each, "--json")[1]
        for each in [
            ("HEAD~1", "HEAD", "--path", "warehouse"),
            ("main", "warehouse"),
            ("main", ".", "--path", "warehouse"),
        ]
    ]
    monkeypatch.chdir(repo / "warehouse")
    reports += [diff("main", head, "--json")[1] for head in ("change", ".")]
    assert [kinds(report) for report in reports] == [["column-dropped"]] * 5


def test_a_folder_wins_over_a_ref_of_its_name_and_the_report_says_so(repo, diff):
    write(repo / "main", edited(SHOP, NO_REGION) | {"tiles.csv": TILES})
    _, output = diff("main", "warehouse")
    assert "Comparing folder main with folder warehouse" in output
    assert "No change" in output


def test_what_dbt_installs_in_the_work_tree_serves_a_ref_too(tmp_path, diff, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "--initial-branch", "main")
    commit(tmp_path, edited(PROJECT, {"models/stg_orders.sql": ("euros(", "money.euros(")}))
    write(
        tmp_path / "dbt_packages/money",
        {"dbt_project.yml": "name: money", "macros/a.sql": "{% macro euros(c) %}{{ c }} / 100{% endmacro %}"},
    )
    status, report = diff("main", ".", "--fail-on", "unknown", "--json")
    assert (status, report["changes"]) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("main", "nowhere"), "nowhere: no such folder, and no commit, tag or branch"),
        (("main", "change", "--path", ".."), "outside the repository"),
        (("main", "change", "--path", "nowhere"), "Neither main nor change has any file under nowhere"),
        (("main", "change", "--with", "nowhere.csv"), "no such file or folder"),
    ],
)
def test_unusable_input_exits_with_2_and_names_the_cause(repo, diff, arguments, message):
    status, report = diff(*arguments, "--json")
    assert status == 2
    assert message in report["error"]


def test_the_command_makes_no_data_home(repo):
    home = repo / "home"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WALKBACK_")}
    command = [
        sys.executable,
        Path(__file__).parents[3] / "manage.py",
        "diff",
        "main",
        "change",
        "--fail-on",
        "silent",
    ]
    done = subprocess.run(
        command, env=environment | {"WALKBACK_HOME": str(home)}, capture_output=True, text=True
    )
    assert (done.returncode, home.exists()) == (1, False)
    assert "The gate fails. Affected: 1 loud and 1 blocked." in done.stdout


def test_a_report_with_no_tile_in_sight_says_so(repo, diff):
    for form in ((), ("--markdown",)):
        assert "No tile was checked" in diff("main", "change", "--path", "other", *form)[1]


@pytest.mark.parametrize(
    "title", ["a | b", "a \\| b", "`` ` <b>x</b>", "@team [x](https://example.com) **x**", "x\n# y\x1b[31m"]
)
def test_names_stay_text_in_markdown(tmp_path, title):
    base = SHOP | {
        "tiles.csv": f'dashboard,tile,sql,owner\nSales,"{title}",select region from marts.regions,"{title}"\n'
    }
    html = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(as_markdown(gate(tmp_path, base, NO_REGION), gated=False))
    )
    row = next(row for row in html.split("<tr>") if "blocked</strong></td>" in row)
    assert len(re.findall(r"<td><code>[^<]+</code></td>", row)) == 4
    outside_code = re.sub(r"<code>[^<]*</code>", "", html)
    assert not re.search(r"<a |<b>|<h1|@|\x1b", outside_code)


def test_a_long_comment_is_cut_and_its_totals_stay_whole(tmp_path):
    tiles = "".join(
        f"{'Sales ' * 60},{number} {'`' * 280},select region from marts.regions,{'o' * 300}\n"
        for number in range(120)
    )
    comment = as_markdown(
        gate(tmp_path, SHOP | {"tiles.csv": "dashboard,tile,sql,owner\n" + tiles}, NO_REGION), gated=False
    )
    assert len(comment) <= MAX_CHARACTERS
    assert "121 affected: 1 loud, 120 blocked" in comment
    assert f"And {121 - comment.count('| **')} more" in comment
