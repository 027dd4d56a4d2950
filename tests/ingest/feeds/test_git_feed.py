"""Against real git, by path and over HTTP."""

import base64
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from graph import models
from ingest.feeds import actions, clone
from tests.ingest.feeds.support import everything_stored, tables
from tests.ingest.history.test_history import Repo, feeding, revenue
from tests.stored import ingest, nodes

TOKEN = "not-a-real-token"


@pytest.fixture
def repo(site, tmp_path):
    made = Repo(tmp_path / "remote")
    site.configure(repo={"kind": "git", "remote": str(made.path), "branch": "main", "dialect": "postgres"})
    return made


def snapshots():
    rows = models.Snapshot.objects.order_by("effective_at")
    return [(each.commit, each.author, f"{each.effective_at:%m-%dT%H}") for each in rows]


def test_each_commit_that_says_something_new_is_a_snapshot_at_its_own_time(site, repo):
    repo.commit(revenue("ancient"), "2024-01-01")
    baseline = repo.commit(revenue("gross"), "2024-02-01")
    recent = repo.commit(revenue("net"), "2024-03-18T09:00", "payments")
    assert site.sync().status == "ok"
    repo.commit({"README.md": "Words"}, "2024-03-20T13:00")
    backdated = repo.commit(revenue("tax"), "2024-03-01")
    postdated = repo.commit(revenue("fee"), "2031-01-01")
    site.wait(hours=3)
    site.wait(hours=3)
    assert snapshots() == [
        (baseline, "finance", "02-01T00"),
        (recent, "payments", "03-18T09"),
        (backdated, "finance", "03-20T13"),
        (postdated, "finance", "03-20T15"),
    ]
    assert (feeding("2024-03-19"), feeding()) == ({"net"}, {"fee"})


@pytest.mark.parametrize("rewind", [True, False])
def test_a_force_push_counts_from_when_it_is_seen_and_rewrites_no_history(site, repo, rewind):
    first = repo.commit(revenue("gross"), "2024-03-17")
    repo.commit(revenue("net"), "2024-03-18")
    site.sync()
    repo.git("reset", "--hard", first)
    tip = first if rewind else repo.commit(revenue("tax"), "2024-03-17T05:00")
    assert "rewritten" in site.wait(hours=2).notes[0]
    assert snapshots()[2:] == [(tip, "", "03-20T14")]
    assert (feeding("2024-03-19"), feeding()) == ({"net"}, {"gross" if rewind else "tax"})
    later = repo.commit(revenue("fee"), "2024-03-20T15:00")
    assert (site.wait(hours=2).notes, snapshots()[3:]) == ([], [(later, "finance", "03-20T15")])


def test_a_commit_that_deletes_much_waits_for_a_revert_or_a_decision(site, repo):
    gone = dict.fromkeys(list(tables(8))[3:])
    repo.commit(tables(8), "2024-03-10")
    deleting = repo.commit(gone, "2024-03-11")
    assert (site.sync().hold.commit, len(nodes())) == (deleting, 8)
    repo.commit(tables(9), "2024-03-12")
    assert (site.sync().status, len(nodes())) == ("ok", 9)
    assert deleting[:8] in site.report.notes[0]
    repo.commit(gone, "2024-03-13")
    site.sync()
    actions.discard("repo")
    assert (site.sync().status, len(nodes())) == ("ok", 9)
    last = repo.commit(revenue("net"), "2024-03-14")
    site.sync()
    actions.accept("repo")
    assert (site.sync().status, snapshots()[-1]) == ("ok", (last, "finance", "03-14T00"))


def test_the_branch_replaces_what_was_ingested_by_hand_since_its_last_commit(site, repo):
    repo.commit(revenue("net"), "2024-03-10")
    ingest(revenue("stale"), source="models", at="2024-03-15")
    site.configure(repo={"kind": "git", "remote": str(repo.path), "source": "models"})
    assert (site.sync().status, feeding("2024-03-16"), feeding()) == ("ok", {"stale"}, {"net"})


def test_a_path_and_dbt_values_apply_and_changing_them_reads_the_branch_again(site, repo):
    project = "name: shop\nconfig-version: 2\n"
    model = "select {{ var('column') }} as net from orders"
    repo.commit({"dbt/dbt_project.yml": project, "dbt/models/revenue.sql": model, **tables(1)}, "2024-03-10")
    for column in ("gross", "tax"):
        site.configure(
            repo={"kind": "git", "remote": str(repo.path), "path": "dbt/", "vars": {"column": column}}
        )
        assert (site.wait(minutes=1).error, feeding(), "shop.t0" in nodes()) == ("", {column}, False)


def test_nothing_of_the_repository_runs_or_is_followed(site, repo, tmp_path, monkeypatch):
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    (hooks / "reference-transaction").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (hooks / "reference-transaction").chmod(0o755)
    (tmp_path / ".gitconfig").write_text(f"[core]\nhooksPath = {hooks}\n[submodule]\nrecurse = true\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    inner = Repo(repo.path / "inner")
    inner.commit(tables(2), "2024-03-01")
    (repo.path / "link.sql").symlink_to(inner.path / "t1.sql")
    modules = f'[submodule "inner"]\npath = inner\nurl = {inner.path}\n'
    repo.commit(revenue("net") | {".gitmodules": modules}, "2024-03-10")
    assert site.sync().status == "ok"
    assert not (tmp_path / "ran").exists()
    assert not any(key.startswith("shop.") for key in nodes())


def test_a_missing_branch_an_empty_repository_and_a_damaged_copy(site, repo, settings):
    assert "no such branch" in site.sync().error
    repo.commit({"README.md": "Words"}, "2024-03-10")
    assert ["Nothing could be read" in site.sync().error for _ in range(2)] == [True, True]
    (copy,) = (settings.WALKBACK_HOME / "feeds").iterdir()
    (copy / "refs/heads/feed.lock").touch()
    repo.commit(revenue("net"), "2024-03-11")
    assert site.sync().status == "ok"
    (copy / "config").write_text("[")
    assert [site.sync().status for _ in range(2)] == ["failing", "ok"]
    assert len(snapshots()) == 1


@pytest.mark.parametrize(
    "entry",
    [
        {"remote": f"https://bot:{TOKEN}@127.0.0.1/r.git"},
        {"remote": f"https://{TOKEN}@127.0.0.1/r.git"},
        {"remote": f"bot:{TOKEN}@127.0.0.1/r.git"},
        {"remote": "ext::true"},
        {"remote": "--version"},
        {"token": TOKEN},
        {"token": {"env": "HOME"}},
        {"branch": "main:other"},
        {"path": "../outside"},
    ],
)
def test_unsafe_settings_are_refused_without_being_repeated(site, tmp_path, entry):
    site.configure(repo={"kind": "git", "remote": str(tmp_path)} | entry)
    assert site.sync().error.startswith("walkback.yaml, feeds.repo")
    assert TOKEN not in everything_stored()


class Guarded(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(login := self.headers.get("Authorization"))
        if self.server.moved_to:
            self.send_response(302)
            self.send_header("Location", self.server.moved_to + self.path)
        elif login == "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode():
            return super().do_GET()
        else:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, moved_to=""):
    with HTTPServer(("127.0.0.1", 0), partial(Guarded, directory=folder)) as server:
        server.logins, server.moved_to, server.url = [], moved_to, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_token_reaches_only_its_own_remote(site, repo, tmp_path, monkeypatch, caplog):
    repo.commit(revenue("net"), "2024-03-10")
    repo.git("update-server-info")
    (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    commands, start = [], clone.subprocess.Popen
    monkeypatch.setattr(
        clone.subprocess, "Popen", lambda run, **how: commands.append(run) or start(run, **how)
    )

    def pulled(server, token):
        monkeypatch.setenv("REPO_TOKEN", token)
        site.configure(repo={"kind": "git", "remote": f"{server.url}/.git", "token": {"env": "REPO_TOKEN"}})
        return site.sync().error

    with serving(repo.path) as real, serving(repo.path, real.url) as moved:
        assert "asks for a login" in pulled(moved, TOKEN)
        assert not any(real.logins)
        assert "REPO_TOKEN is empty" in pulled(real, "")
        assert "refused the login" in pulled(real, "expired")
        assert (pulled(real, TOKEN), feeding()) == ("", {"net"})
    assert "could not be reached" in pulled(real, TOKEN)
    assert TOKEN not in str(commands) + caplog.text + everything_stored()
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
