"""Each test builds a real repository, and loads its past."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from graph import models
from graph.questions.walk import walk
from ingest.common.errors import UnusableInput
from ingest.history import ingest_with_history
from ingest.inputs import commits
from ingest.inputs.folders import gather
from ingest.pipeline.ingesting import Request, ingest_files
from tests.stored import InlineRunner, edges, moment, nodes

pytestmark = pytest.mark.django_db


def revenue(column):
    return {"models/revenue.sql": f"create table revenue as select {column} as net from orders"}


def feeding(at=None):
    return {edge.split(" -> ")[0].rpartition(".")[2] for edge in edges(at) if edge.endswith("revenue.net")}


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, at="2024-01-01T00:00", author="finance"):
        people = {"NAME": author, "EMAIL": "team@example.com", "DATE": f"{datetime.fromisoformat(at)} +0000"}
        environment = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in people.items()}
        environment |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-C", self.path, *arguments]
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

    def save(self, files):
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def commit(self, files, at, author="finance"):
        self.save(files)
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Edit", at=at, author=author)
        return self.git("rev-parse", "HEAD").strip()


@pytest.fixture
def empty(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def repo(empty):
    empty.ids = [
        empty.commit(revenue("a"), "2024-01-05"),
        empty.commit(revenue("b"), "2024-02-05"),
        empty.commit(revenue("c"), "2024-03-21T10:00", author="data-platform"),
        empty.commit({"README.md": "About"}, "2024-03-22"),
        empty.commit(revenue("d"), "2024-04-20"),
    ]
    return empty


def load(*paths, since="2024-03-01", **asked):
    return ingest_with_history(paths, since, Request(dialect="postgres", **asked), runner=InlineRunner())


def load_today(path):
    return ingest_files(*gather([path]), Request(dialect="postgres"), InlineRunner())


def test_a_change_is_listed_with_its_commit_and_author(repo):
    summary = load(repo.path / "models")
    (change,) = walk("revenue.net", "2024-03-21").changes
    assert (change.kind, change.commit, change.author) == ("logic", repo.ids[2], "data-platform")
    assert change.at == datetime(2024, 3, 21, 10, tzinfo=UTC)
    assert (
        f"2 commits from 2024-03-21 to 2024-04-20, after the baseline {repo.ids[1][:8]}" in summary.notes[0]
    )


def ingest_at(path, at):
    ingest_files(*gather([path]), Request(dialect="postgres", at=moment(at)), InlineRunner())


@pytest.mark.parametrize("inside", ["", "models", "models/revenue.sql"])
def test_a_plain_ingest_names_the_commit_that_touched_the_file_and_not_the_last(empty, inside):
    empty.commit(revenue("a"), "2024-03-01")
    ingest_at(empty.path / inside, "2024-03-02")
    edit = empty.commit(revenue("b"), "2024-03-20", author="payments")
    empty.commit({"README.md": "About", "models/other.sql": "select 1 as n"}, "2024-03-21", author="docs")
    ingest_at(empty.path / inside, "2024-03-21T12:00")
    (change,) = walk("revenue.net", "2024-03-21").changes
    assert (change.commit, change.author) == (edit, "payments")


DBT = {
    "shop/dbt_project.yml": "name: shop",
    "shop/macros/money.sql": "{% macro money() %}a{% endmacro %}",
    "shop/models/revenue.sql": "select {{ money() }} as net from orders",
}
TWO_FILES = {"a.sql": "create table revenue (net int)", "b.sql": "insert into revenue select a from orders"}
EDITED = revenue("b")["models/revenue.sql"]


@pytest.mark.parametrize(
    ("start", "edit", "then", "author"),
    [
        (DBT, {"shop/models/revenue.sql": "select b as net from orders"}, {"README.md": "About"}, "payments"),
        (
            DBT,
            {"shop/macros/money.sql": "{% macro money() %}b{% endmacro %}"},
            {"shop/models/revenue.sql": "{# Net #}select {{ money() }} as net from orders"},
            "",
        ),
        (revenue("a"), revenue("b"), {"models/revenue.sql": None, "models/moved.sql": EDITED}, ""),
        (
            TWO_FILES,
            {"b.sql": "insert into revenue select b from orders"},
            {"a.sql": "create table revenue ( net int )"},
            "",
        ),
    ],
)
def test_whoever_touched_the_file_last_is_not_blamed_for_anothers_edit(empty, start, edit, then, author):
    empty.commit(start, "2024-03-01")
    ingest_at(empty.path, "2024-03-02")
    empty.commit(edit, "2024-03-19", author="payments")
    empty.commit(then, "2024-03-20", author="docs")
    ingest_at(empty.path, "2024-03-21T12:00")
    assert [change.author for change in walk("revenue.net", "2024-03-21").changes] == [author]


def test_dropping_an_uncommitted_edit_is_not_the_next_commits_doing(empty):
    empty.commit(revenue("a"), "2024-03-01")
    empty.save(revenue("b"))
    ingest_at(empty.path, "2024-03-02")
    empty.commit(revenue("a /* gross */"), "2024-03-20", author="docs")
    ingest_at(empty.path, "2024-03-21T12:00")
    assert [change.author for change in walk("revenue.net", "2024-03-21").changes] == [""]


@pytest.mark.parametrize("doubt", ["two commits", "not committed", "edited since", "not tracked"])
def test_a_plain_ingest_names_nobody_where_it_cannot_tell(empty, doubt):
    empty.save(revenue("a"))
    empty.commit({".gitignore": "models" * (doubt == "not tracked")}, "2024-03-01")
    ingest_at(empty.path, "2024-03-02")
    empty.commit({"README.md": "About"} | ({} if doubt == "not committed" else revenue("b")), "2024-03-19")
    empty.commit(revenue("c"), "2024-03-20") if doubt == "two commits" else empty.save(revenue("c"))
    ingest_at(empty.path, "2024-03-21T12:00")
    (change,) = walk("revenue.net", "2024-03-21").changes
    assert (change.kind, change.commit, change.author) == ("logic", "", "")


@pytest.mark.parametrize("since", ["2024-03-01", "2024-03-21T10:00", "before-march", "HEAD~3", "days"])
def test_history_begins_with_the_state_just_before_since(repo, since):
    repo.git("tag", "-a", "-m", "Release", "before-march", repo.ids[1])
    days = (datetime.now(UTC) - datetime(2024, 3, 1, tzinfo=UTC)).days
    load(repo.path, since=f"{days}d" if since == "days" else since)
    assert [feeding(at) for at in ("2024-01-10", "2024-03-01", "2024-04-01", None)] == list(map(set, "bbcd"))


def test_the_past_joins_a_newer_snapshot_of_the_same_source_and_loads_once(repo):
    load_today(repo.path)
    load(repo.path)
    past = models.Snapshot.objects.filter(effective_at__year=2024)
    stored = past.count(), models.Span.objects.count()
    assert not load(repo.path).sources[0].changed
    assert (past.count(), models.Span.objects.count()) == stored
    assert models.Source.objects.count() == 1
    assert (feeding("2024-03-01"), feeding()) == ({"b"}, {"d"})


def test_the_work_tree_comes_last_and_is_left_as_it_was(repo):
    repo.save(revenue("e") | {"models/draft.sql": "create table draft as select x from orders"})

    def state():
        return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}

    before = state()
    load(repo.path)
    assert state() == before
    assert (feeding("2024-05-01"), feeding()) == ({"d"}, {"e"})
    assert "draft" in nodes().keys() - nodes("2024-05-01").keys()


@pytest.mark.parametrize(
    ("options", "inside"), [(["--bare"], ""), (["--bare"], "models"), ([], "models/revenue.sql")]
)
def test_bare_repositories_folders_and_single_files_have_a_past(repo, tmp_path, options, inside):
    repo.git("clone", "-q", *options, ".", tmp_path / "clone")
    load(tmp_path / "clone" / inside)
    assert (feeding("2024-03-01"), feeding()) == ({"b"}, {"d"})


def test_a_shallow_clone_gives_what_it_has_and_says_so(repo, tmp_path):
    repo.git("clone", "-q", "--depth=2", repo.path.as_uri(), tmp_path / "clone")
    assert "shallow" in load(tmp_path / "clone").notes[0]
    assert (feeding("2024-04-01"), feeding()) == ({"c"}, {"d"})


def test_a_partial_clone_fetches_nothing(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.path.as_uri(), tmp_path / "clone")
    assert "Passed over 2 commits" in load(tmp_path / "clone/models").notes[0]
    assert feeding("2024-03-01") == {"d"}


def test_a_large_file_that_a_partial_clone_lacks_costs_no_commit(repo, tmp_path):
    repo.commit({"seeds/big.csv": "1,2\n" * 5000}, "2024-05-01")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--bare", "--filter=blob:limit=1k", repo.path.as_uri(), tmp_path / "clone")
    assert "Passed over" not in load(tmp_path / "clone").notes[0]
    assert (feeding("2024-03-01"), feeding()) == ({"b"}, {"d"})


def test_commits_keep_their_order_whatever_their_dates(empty):
    dates = ["2024-03-02", "2024-03-10", "2024-03-10", "2024-03-05", "2090-01-01", "2024-03-20"]
    ids = [empty.commit(revenue(column), at) for column, at in zip("abcdef", dates, strict=True)]
    assert "Left out 1 commit dated after" in load(empty.path).notes[0]
    stored = models.Snapshot.objects.filter(effective_at__year=2024).order_by("effective_at")
    assert [each.commit for each in stored] == ids[:4] + ids[5:]
    assert stored[3].effective_at - stored[1].effective_at < timedelta(seconds=1)
    assert (feeding("2024-03-11"), feeding()) == ({"d"}, {"f"})


def test_a_branch_takes_effect_when_it_is_merged(empty):
    empty.commit(revenue("a"), "2024-03-02")
    empty.git("checkout", "-q", "-b", "side")
    empty.commit(revenue("b"), "2024-03-05")
    empty.git("checkout", "-q", "main")
    empty.git("merge", "-q", "--no-ff", "-m", "Merge", "side", at="2024-03-10")
    load(empty.path)
    assert (feeding("2024-03-07"), feeding("2024-03-11")) == ({"a"}, {"b"})


def test_an_empty_or_broken_commit_sinks_nothing(empty):
    empty.commit({"README.md": "About"}, "2024-03-02")
    empty.commit(revenue("a"), "2024-03-04")
    empty.commit(revenue("(("), "2024-03-06")
    empty.commit({"models/revenue.sql": None}, "2024-03-08")
    empty.commit(revenue("b"), "2024-03-10")
    assert "Passed over 2 commits" in load(empty.path).notes[0]
    assert [feeding(f"2024-03-{day:02}") for day in (5, 7, 9, 11)] == list(map(set, "aaab"))


def test_links_and_hidden_folders_are_not_read(empty, tmp_path):
    (tmp_path / "outside.sql").write_text("create table secret as select x from y")
    (empty.path / "link.sql").symlink_to(tmp_path / "outside.sql")
    empty.commit(revenue("a") | {".ci/a.sql": "create table ci as select x from y"}, "2024-03-02")
    load(empty.path)
    assert set(nodes("2024-03-03")) == {"orders", "revenue"}


@pytest.mark.parametrize("since", ["", "--all", "no-such-tag", "2024-13-45", "HEAD~1..HEAD", "^HEAD"])
def test_a_since_that_means_nothing_is_refused_before_anything_is_stored(repo, since):
    with pytest.raises(UnusableInput, match="is not a date"):
        load(repo.path, since=since)
    assert not models.Snapshot.objects.exists()


def test_a_folder_outside_git_and_too_long_a_history_are_refused(repo, tmp_path, monkeypatch):
    (tmp_path / "plain").mkdir()
    with pytest.raises(UnusableInput, match="No commit of a git repository holds"):
        load(tmp_path / "plain")
    monkeypatch.setattr(commits, "MAX_COMMITS", 2)
    with pytest.raises(UnusableInput, match=r"3 commits touch .* over the limit of 2"):
        load(repo.path)


@pytest.mark.parametrize(("folder", "source"), [("repo", ""), ("", "shop")])
def test_tiles_that_git_does_not_hold_are_there_in_the_past_too(repo, tmp_path, folder, source):
    tiles = tmp_path / folder / "tiles.json"
    tiles.write_text(
        json.dumps([{"dashboard": "Sales", "tile": "Net", "sql": "select sum(net) from revenue"}])
    )
    load(repo.path, *([tiles] if source else []), source=source)
    assert walk("Net", "2024-03-21").suspects[0].node == "revenue"


def test_a_renamed_dbt_project_stays_one_source_with_its_installed_packages(empty):
    package = {
        "dbt_packages/money/dbt_project.yml": "name: money",
        "dbt_packages/money/macros/m.sql": "{% macro cents(x) %}{{ x }} * 100{% endmacro %}",
    }
    model = "select {{ money.cents('%s') }} as net from orders"
    first = {".gitignore": "dbt_packages", "dbt_project.yml": "name: old", "models/revenue.sql": model % "a"}
    empty.commit(package | first, "2024-03-02")
    empty.commit({"dbt_project.yml": "name: shop", "models/revenue.sql": model % "b"}, "2024-03-10")
    load(empty.path)
    assert [key[:8] for key in models.Source.objects.values_list("key", flat=True)] == ["dbt:shop"]
    assert (feeding("2024-03-03"), feeding()) == ({"a"}, {"b"})
    assert not load_today(empty.path).sources[0].changed
