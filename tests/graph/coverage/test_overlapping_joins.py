"""Joins made in the page at the same moment."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from graph.core.facts import Alias
from graph.coverage.names import PAGE_ALIASES, names
from graph.project.engine import InlineEngine
from ingest.common.progress import silent
from ingest.page_edits.aliases import set_alias
from ingest.store.writer import NewSnapshot, write
from tests.stored import ingest, moment, nodes

OLD = ["old.a", "old.b", "old.c"]


@pytest.fixture(autouse=True)
def project(transactional_db):
    tables = {f"{n}.sql": f"create table new.{n} as select 1 as id" for n in "abc"}
    reader = "create view v as select a.id from old.a join old.b using (id) join old.c using (id)"
    ingest(tables | {"v.sql": reader}, at="2024-01-01")


def join(name, undo=False):
    try:
        set_alias(name, None if undo else name.replace("old", "new"), "someone")
    finally:
        connection.close()


def assert_joined(expected):
    assert [each.name for each in names().joined] == expected
    for at in (None, "2024-01-15"):
        assert [name for name in OLD if name not in nodes(at)] == expected


def test_first_joins_that_overlap_both_hold_and_can_be_undone():
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(join, OLD[:2]))
    assert_joined(OLD[:2])
    join("old.a", undo=True)
    assert_joined(["old.b"])


def test_a_history_that_overlapping_joins_once_split_takes_joins_again():
    aliases = [Alias(name=name, means=name.replace("old", "new")) for name in OLD[:2]]
    for at, facts in (("2024-02-01", aliases[:1]), ("2024-02-02", aliases)):
        write([NewSnapshot(PAGE_ALIASES, "Joins", facts=facts)], moment(at), InlineEngine(), silent)
    join("old.c")
    assert_joined(OLD)
    join("old.a", undo=True)
    assert_joined(OLD[1:])
