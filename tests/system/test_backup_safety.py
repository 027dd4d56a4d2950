"""A good backup is never lost to a mistake, and restores through migrations written after it."""

import pytest

from tests.system.team import Team, folder, new_database

# Each script stands in for a later release, or for a disk that fills.
LATER_RELEASE = """
from django.db import migrations as m, models
from django.db.migrations.loader import MigrationLoader

def copy_nodes(apps, editor):
    for node in apps.get_model("graph", "Node").objects.all():
        apps.get_model("graph", "Later").objects.create(node=node)
    assert {succeeds}

def load_disk(loader, load=MigrationLoader.load_disk):
    load(loader)
    last = max(key for key in loader.disk_migrations if key[0] == "graph")
    for name, operation in (
        ("9001", m.CreateModel("Later", [
            ("id", models.AutoField(primary_key=True)),
            ("node", models.ForeignKey("graph.Node", models.CASCADE)),
        ])),
        ("9002", m.RunPython(copy_nodes)),
        ("9003", m.AddField("Later", "note", models.TextField(default="kept"))),
        ("9004", m.RenameField("Node", "key", "name")),
    ):
        later = loader.disk_migrations["graph", name] = m.Migration(name, "graph")
        later.dependencies, later.operations, last = [last], [operation], ("graph", name)

from lineage_web.operations.backups import restore
MigrationLoader.load_disk = load_disk
restore({backup!r}, replace=True)
"""
FULL_DISK = """
import os
from django.core.management import call_command

def fail(_):
    raise OSError(28, "No space left on device")

os.fsync = fail
call_command("backup", {backup!r}, "--replace")
"""


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    root = tmp_path_factory.mktemp("backed-up")
    team = Team(root / "home")
    team.json("ingest", folder(root, "project", "orders"))
    team.backup = root / "backup"
    team.json("backup", team.backup)
    return team


def test_a_backup_of_another_database_is_not_replaced(backed_up, tmp_path):
    good = backed_up.backup.read_bytes()
    mistyped = Team(tmp_path / "hoem")

    def refusal():
        refused = mistyped.run("backup", backed_up.backup, "--replace")
        assert (refused.returncode, backed_up.backup.read_bytes()) == (2, good)
        return refused.stderr

    assert "WALKBACK_HOME" in refusal()
    assert "WALKBACK_HOME" in mistyped.run("walk", "orders").stderr
    assert not (tmp_path / "hoem" / "walkback.sqlite3").exists()
    mistyped.json("coverage")
    assert "another database" in refusal()
    mistyped.json("ingest", folder(tmp_path, "project", "orders"))
    assert "another database" in refusal()
    mistyped.json("restore", backed_up.backup, "--replace")
    (tmp_path / "copy").write_bytes(good)
    assert mistyped.json("backup", tmp_path / "copy", "--replace")["rows"]


def test_another_kind_of_file_is_not_replaced(backed_up, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "not a Walkback backup" in backed_up.run("backup", notes, "--replace").stderr
    assert notes.read_text() == "mine"


def test_a_failed_write_leaves_the_last_backup(backed_up):
    good = backed_up.backup.read_bytes()
    failed = backed_up.run("shell", "-c", FULL_DISK.format(backup=str(backed_up.backup)))
    assert "No space left" in failed.stderr
    assert backed_up.backup.read_bytes() == good
    assert not list(backed_up.backup.parent.glob(".walkback-*"))


@pytest.mark.parametrize("on_postgresql", [False, True])
def test_later_migrations_are_part_of_the_restore(backed_up, tmp_path, request, on_postgresql):
    team = Team(
        tmp_path / "home", new_database(request.getfixturevalue("postgres_url")) if on_postgresql else ""
    )
    team.run("user", "someone")
    backup = str(backed_up.backup)
    failed = team.run("shell", "-c", LATER_RELEASE.format(backup=backup, succeeds=False))
    assert "AssertionError" in failed.stderr
    assert team.sql("select username from auth_user") == [("someone",)]
    done = team.run("shell", "-c", LATER_RELEASE.format(backup=backup, succeeds=True))
    assert done.returncode == 0, done.stderr
    migrated = team.sql("select name, note from graph_later join graph_node n on n.id = node_id")
    assert sorted(migrated) == sorted(backed_up.sql("select key, 'kept' from graph_node")) != []
