"""What the database's files and a backup hold, read as bytes."""

import csv
import io
import json
import subprocess
import uuid
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.ingest.history.test_history import Repo
from tests.ingest.usage.support import as_csv, ran
from tests.planted_secrets import Secrets, backup_bytes, home_bytes
from tests.system.team import Team, new_database


def table(header, rows):
    csv.writer(text := io.StringIO()).writerows([header.split(","), *rows])
    return text.getvalue()


def files(secrets, schema):
    loads = [
        (f"{schema}.v{n}", "2024-03-21", "2024-03-22T01:00:00Z", "failed", error)
        for n, error in enumerate(secrets.messages())
    ]
    checks = [
        (f"{schema}.v0", f"c{n}", "fail", "2024-03-21", message)
        for n, message in enumerate(secrets.messages())
    ]
    nodes = [{"name": f"{schema}.n{n}", "description": text} for n, text in enumerate(secrets.messages())]
    return {
        **{f"v{n}.sql": f"create view {schema}.v{n} as\n{sql}" for n, sql in enumerate(secrets.queries())},
        "orders.sql": "create table shop.orders (id int)",
        "loads.csv": table("dataset,period,loaded_at,status,error", loads),
        "checks.csv": table("dataset,check,status,period,message", checks),
        "tiles.csv": table(
            "dashboard,tile,sql", [(schema, f"t{n}", sql) for n, sql in enumerate(secrets.queries())]
        ),
        "lineage.yaml": json.dumps({"nodes": nodes}),
    }


def folder(path, contents):
    path.mkdir()
    for name, text in contents.items():
        (path / name).write_text(text)
    return path


def events(secrets):
    for n, (error, description, sql) in enumerate(
        zip(secrets.messages(), secrets.messages(), secrets.queries() * 2, strict=False)
    ):
        facets = {
            "documentation": {"description": description},
            "sql": {"query": f"insert into ran.t{n}\n{sql}"},
        }
        yield {
            "eventType": "FAIL", "eventTime": "2024-03-22T01:00:00Z", "producer": "test",
            "job": {"namespace": "airflow", "name": f"job{n}", "facets": facets},
            "run": {"runId": str(uuid.UUID(int=n + 1)), "facets": {"errorMessage": {"message": error}}},
            "outputs": [{"namespace": "postgres://db", "name": f"ran.t{n}"}],
        }  # fmt: skip


def done(team, *arguments):
    ended = team.run(*arguments)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_no_way_in_stores_a_planted_secret(tmp_path):
    secrets = Secrets()
    with closing(Team(tmp_path / "home")) as team:
        team.start_web()
        team.environment["WALKBACK_TOKEN"] = team.token
        done(team, "ingest", folder(tmp_path / "typed", files(secrets, "typed")))
        server = f"http://127.0.0.1:{team.port}"
        done(team, "ingest", folder(tmp_path / "pushed", files(secrets, "pushed")), "--server", server)

        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, text in files(secrets, "uploaded").items():
                archive.writestr(name, text)
        job = team.call("/api/jobs", "POST", files={"file": ("a.zip", packed.getvalue())}).json()
        assert team.outcome(job["id"]) == "done"

        for event in events(secrets):
            assert team.call("/api/v1/lineage", "POST", json=event).ok
        done(
            team, "ingest", folder(tmp_path / "history", {"queries.csv": as_csv(map(ran, secrets.queries()))})
        )

        repo = Repo(tmp_path / "remote")
        repo.commit(files(secrets, "fed"), "2024-03-01")
        feeds = {"repo": {"kind": "git", "remote": str(repo.path), "branch": "main"}}
        (team.home / "walkback.yaml").write_text(json.dumps({"feeds": feeds}))
        done(team, "sync")

        done(team, "incidents", "--open", "typed.v0", "--period", "2024-03-21")
        done(team, "incidents", 1, "note", "--text", "\n".join(secrets.messages()))
        done(team, "backup", tmp_path / "backup")

        for stored in (home_bytes(team.home), backup_bytes(tmp_path / "backup")):
            for way in (b"typed.v9", b"pushed.v9", b"uploaded.v9", b"ran.t9", b"fed.v9", b"typed.n9"):
                assert way in stored
            assert secrets.found_in(stored) == []
    assert len(secrets.made) > 800


def database_files(team):
    if not team.database_url:
        return home_bytes(team.home)
    with team.connect() as server:
        server.execute("checkpoint")
        (data,) = server.execute("show data_directory").fetchone()
        (id,) = server.execute("select oid from pg_database where datname = current_database()").fetchone()
    return b"".join(path.read_bytes() for path in Path(data, "base", str(id)).iterdir())


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_purged_text_is_in_no_file_of_the_database(tmp_path, request, database):
    url = new_database(request.getfixturevalue("postgres_url")) if database == "postgresql" else ""
    secrets = Secrets()
    secret = secrets.plant("{}")
    loads = [
        ("mart.sales", f"2024-03-{day}", f"2024-03-{day}T23:00:00Z", "failed", secret) for day in (20, 21)
    ]
    project = {
        "sales.sql": f"create view mart.sales as select id from shop.orders where note <> '{secret}'",
        "loads.csv": table("dataset,period,loaded_at,status,error", loads),
    }
    with closing(Team(tmp_path / "home", url)) as team:
        # Its open connections keep SQLite's write-ahead log from going by itself.
        team.start_web()
        done(team, "ingest", folder(tmp_path / "project", project))
        done(team, "incidents", "--open", "mart.sales", "--period", "2024-03-21")
        with team.connect() as connection:
            connection.execute("analyze")
        columns = {(each["node"], each["name"]) for each in team.get("columns")["results"]}
        assert secrets.found_in(database_files(team))

        command = team.command("purge", "--text", "--json")
        purged = subprocess.run(command, env=team.environment, input=secret, capture_output=True, text=True)
        assert json.loads(purged.stdout)["compacted"], purged.stderr
        assert secrets.found_in(database_files(team) + (purged.stdout + purged.stderr).encode()) == []
        done(team, "backup", tmp_path / "backup")
        assert secrets.found_in(backup_bytes(tmp_path / "backup")) == []

        assert {(each["node"], each["name"]) for each in team.get("columns")["results"]} == columns
        assert team.outcome(team.upload("later", "a")) == "done"

        (snapshot,) = team.json("purge", "--list", "snapshots", "--match", "later")["snapshots"]
        done(team, "purge", "--snapshot", snapshot["id"])
        assert team.seen("later")[0] == []
        assert b"create view later" not in database_files(team)
