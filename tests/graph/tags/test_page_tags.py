"""Tags set in the page, through renames, joins and retired sources."""

import random

import pytest

from graph.core.facts import Declaration, DeclaredColumn
from graph.lookup.stored_graph import StoredGraph
from graph.probes.masking import Masking
from graph.questions.detail import detail
from graph.tags.stored import tags
from ingest.common.progress import silent
from ingest.diff.stored import read_stored
from ingest.feeds.actions import BadAction, retire
from ingest.page_edits.aliases import set_alias
from ingest.parsing.cached import CachedEngine
from ingest.store.writer import NewSnapshot, write
from tests.stored import InlineRunner, ingest, moment

pytestmark = pytest.mark.django_db

USERS = "create table app.users (id int, email text, country text);"
STAGED = "create table dwh.staged as select id, lower(email) as mail, country from app.users;"


@pytest.fixture
def post(client, settings):
    settings.WALKBACK_LOGIN_REQUIRED = False

    def post(ref, present=True, tag="pii"):
        body = {"ref": ref, "tag": tag, "present": present}
        return client.post("/api/tags", body, "application/json").status_code

    return post


def sql(*statements, **options):
    return ingest({"models.sql": "\n".join(statements)}, **options)


def tagged():
    landings = (each for spread in tags().tags for each in spread.landings)
    return {f"{each.node}.{column}": each.certain for each in landings for column in each.columns}


def masked(key, at=None):
    graph = StoredGraph(moment(at) if at else None)
    spec, masking = graph.node(key), Masking(graph)
    return [column.name for column in spec.columns if masking.hides(spec, column.name)]


@pytest.mark.parametrize("dated", [None, "2024-02-01"])
@pytest.mark.parametrize(
    ("ref", "changes", "now"),
    [
        ("dwh.staged.mail", {"as mail": "as contact"}, "dwh.staged.contact"),
        ("dwh.staged.mail", {"dwh.staged": "dwh.people"}, "dwh.people.mail"),
        ("dwh.staged.mail", {"email": "address", "as mail": "as contact"}, "dwh.staged.contact"),
        ("app.users.email", {"email": "address"}, "app.users.address"),
        ("app.users.email", {"app.users": "app.people"}, "app.people.email"),
        ("app.users.email", {"app.users": "app.people", "email": "address"}, "app.people.address"),
    ],
)
def test_a_tag_follows_a_rename_and_can_be_taken_off_under_the_new_name(post, ref, changes, now, dated):
    sql(USERS, STAGED, at="2024-01-01")
    # A source's first snapshot stands in for all the time before it, and a later one does not.
    sql("create table app.other (id int)", source="other")
    post("app.other.id", tag="key")
    post("app.other.id", tag="key", present=False)
    assert post(ref) == 204
    text = USERS + STAGED
    for old, new in changes.items():
        text = text.replace(old, new)
    assert sql(text, at=dated).problems == []

    table, _, column = now.rpartition(".")
    assert (tagged()[now], tags().lost, masked(table)) == (True, [], [column])
    assert {each.name: each.tags for each in detail(table).columns if each.tags} == {column: ["pii"]}
    old_table, _, old_column = ref.rpartition(".")
    assert masked(old_table, "2024-01-15") == [old_column]
    said, _ = read_stored(CachedEngine(InlineRunner()))
    assert (table, column) in {
        (h.fact.name, h.fact.columns[0].name) for h in said.facts if h.source == "page:tags"
    }
    assert post(now, present=False) == 204
    assert (tagged(), tags().lost) == ({}, [])


def test_a_tag_follows_a_table_whose_old_name_a_note_still_declares(post):
    ingest({"lineage.yaml": "nodes:\n  app.users: {layer: source}"}, source="notes")
    sql(USERS)
    post("app.users.email")
    sql(USERS.replace("app.users", "app.people"))
    assert masked("app.people") == ["email"]


def test_a_doubtful_rename_masks_each_candidate_and_says_so_until_it_is_settled(post):
    sql(USERS)
    post("app.users.email")
    summary = sql("create table app.users (id int, country text, plan text, contact text, phone text)")
    assert any("app.users.email" in note and "app.users.contact" in note for note in summary.notes)
    assert masked("app.users") == ["plan", "contact", "phone"]
    assert set(tagged().values()) == {False}
    assert post("app.users.contact") == post(tags("pii").lost[0].ref, present=False) == 204
    assert (tagged(), tags().lost) == ({"app.users.contact": True}, [])


def test_taking_a_tag_off_one_candidate_leaves_it_on_the_others(post):
    sql(USERS)
    post("app.users.email")
    sql("create table app.users (id int, country text, plan text, contact text)")
    assert post("app.users.plan", present=False) == 204
    assert (tagged(), tags().lost) == ({"app.users.contact": True}, [])


def test_a_column_that_reads_something_else_is_not_taken_for_a_rename(post):
    sql(USERS, STAGED)
    post("dwh.staged.mail")
    sql(USERS, STAGED.replace("lower(email) as mail", "lower(country) as land"))
    assert tagged() == {"dwh.staged.land": False}


def test_a_rename_in_a_table_of_unknown_columns_is_seen_in_its_readers(post):
    sql(STAGED)
    post("app.users.email")
    sql(STAGED.replace("email", "address"))
    assert tags().lost[0].candidates == ["app.users.address"]
    assert masked("dwh.staged") == ["mail"]


def test_a_rename_that_replaces_the_tagged_version_masks_the_table(post):
    sql(USERS, at="2024-01-01")
    post("app.users.email")
    sql(USERS.replace("email", "address"), at="2024-01-01")
    assert "address" in masked("app.users") and len(tags().lost) == 1


@pytest.mark.parametrize("readers", ["", STAGED])
@pytest.mark.parametrize("column", ["email", "address"])
def test_a_tag_outlasts_the_retiring_of_its_tables_source(post, column, readers):
    sql(USERS, source="app")
    sql("create table dwh.other (id int);", readers, source="dwh")
    post("app.users.email")
    retire("app")
    assert readers or [each.ref for each in tags("pii").lost] == ["app.users.email"]
    sql(USERS.replace("email", column), source="app")
    assert (tagged()[f"app.users.{column}"], tags().lost) == (True, [])


def test_the_pages_tags_cannot_be_retired(post):
    sql(USERS)
    post("app.users.email")
    for name in ("page:tags", "Tags set in the page"):
        with pytest.raises(BadAction, match="Take each off"):
            retire(name)
    assert tagged() == {"app.users.email": True}


@pytest.mark.parametrize("undone", [False, True])
def test_a_tag_can_be_taken_off_after_a_join_of_names(post, undone):
    sql(USERS, STAGED.replace("app.users", "legacy.people"))
    post("legacy.people.email")
    set_alias("legacy.people", "app.users", "")
    assert tagged() == {"app.users.email": True, "dwh.staged.mail": True}
    if undone:
        set_alias("legacy.people", None, "")
    assert post("legacy.people.email" if undone else "app.users.email", present=False, tag="PII") == 204
    assert (tagged(), tags().lost) == ({}, [])


@pytest.mark.parametrize("renamed", [{"email": "address"}, {"app.users": "app.people"}])
def test_a_day_before_a_rename_is_masked_by_a_tag_set_after_it(post, renamed):
    [(old, new)] = renamed.items()
    sql(USERS, at="2024-01-01")
    sql(USERS.replace(old, new), at="2024-02-01")
    post("app.users.email".replace(old, new))
    assert masked("app.users", "2024-01-15") == ["email"]


def test_a_tag_as_the_first_release_stored_it_is_followed():
    sql(USERS)
    fact = Declaration(name="app.users", defines=False, columns=(DeclaredColumn("email", tags=("PII",)),))
    write(
        [NewSnapshot("page:tags", "Tags set in the page", facts=[fact])],
        None,
        CachedEngine(InlineRunner()),
        silent,
    )
    sql(USERS.replace("email", "address"))
    assert tagged() == {"app.users.address": True}


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_edits_unmasks_the_column_in_silence(post, seed):
    draw = random.Random(seed)
    table, secret, columns = "app.t0", "c1", ["c0", "c1", "c2"]

    def load():
        sql(f"create table {table} ({', '.join(f'{name} text' for name in columns)})")

    load()
    post(f"{table}.{secret}")
    for step in range(1, 7):
        for edit in draw.sample(["rename", "other", "add", "shuffle", "table", "retire"], draw.randint(1, 2)):
            new = f"{edit}{step}"
            if edit in ("rename", "other"):
                old = secret if edit == "rename" else draw.choice([c for c in columns if c != secret])
                columns[columns.index(old)] = new
                secret = new if old == secret else secret
            elif edit == "add":
                columns.insert(draw.randrange(len(columns)), new)
            elif edit == "shuffle":
                draw.shuffle(columns)
            elif edit == "table":
                table = f"app.t{step}"
            else:
                retire("project")
        load()
        assert secret in masked(table) or tags().lost
