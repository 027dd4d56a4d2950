import pytest

from graph.questions.detail import detail
from graph.tags.stored import tags
from tests.stored import ingest

pytestmark = pytest.mark.django_db

PEOPLE = {
    "models.sql": """
        create table app.users (id int, email text, country text);
        create table dwh.users as select * from app.users;
        create table dwh.hashed as select id, md5(email) as email_hash from dwh.users;
        create table dwh.joined as select email_hash from dwh.hashed;
        create view dwh.domains as select split_part(email, '@', 2) as domain from dwh.users;
        create table dwh.counts as select country, count(distinct email) as people, max(email) as last from dwh.users group by 1;
        create table dwh.tally as select people from dwh.counts;
        create table dwh.staff as select id from dwh.users where email like '%@shop';
    """,
    "tiles.csv": "dashboard,tile,sql\nPeople,Domains,select domain from dwh.domains\n",
    "lineage.yaml": """
nodes:
  app.users: {columns: {email: {tags: [PII]}}}
  dwh.users: {protects: pii}
  dwh.hashed: {columns: {email_hash: {masks: pii}}}
edges:
  - {from: dwh.users, to: vault.users, by_name: true, masks: pii}
consumers:
  Mailer: {reads: {dwh.users: [email]}}
  Notebook: {reads: [dwh.users]}
  Census: {reads: {dwh.users: [country]}}
""",
}


def test_a_tag_follows_values_and_stops_at_masks_and_counts():
    assert ingest(PEOPLE).problems == []
    [spread] = tags().tags
    assert {each.node: (each.protection, each.columns, each.certain) for each in spread.landings} == {
        "app.users": ("origin", ["email"], True),
        "dwh.users": ("protected", ["email"], True),
        "dwh.domains": ("unprotected", ["domain"], True),
        "dwh.counts": ("unprotected", ["last"], True),
        "tile:People/Domains": ("leaves", ["domain"], True),
        "external:Mailer": ("leaves", ["email"], True),
        "external:Notebook": ("leaves", [], False),
    }
    assert [stop.node for stop in spread.stops] == ["dwh.counts", "dwh.hashed", "vault.users"]


def test_a_deletion_request_gets_what_stores_the_data_inputs_first():
    ingest(PEOPLE)
    order = tags("pii").tags[0].erase_order
    assert order[:2] == ["app.users", "dwh.users"]
    assert set(order[2:]) == {"dwh.counts", "external:Mailer", "external:Notebook"}


def test_a_column_shows_the_tags_that_reach_it():
    ingest(PEOPLE)
    assert {c.name: c.inherited_tags for c in detail("dwh.counts").columns} == {
        "country": [],
        "people": [],
        "last": ["pii"],
    }
    assert detail("dwh.joined").columns[0].inherited_tags == []


def test_a_tag_set_in_the_page_outlasts_an_ingest_and_can_be_taken_off(client, settings):
    settings.WALKBACK_LOGIN_REQUIRED = False

    def post(ref, tag, present=True):
        return client.post(
            "/api/tags", {"ref": ref, "tag": tag, "present": present}, "application/json"
        ).status_code

    ingest(PEOPLE)
    assert (post("app.users.country", "location"), post("app.users.id", "key")) == (204, 204)
    ingest({**PEOPLE, "more.sql": "create table dwh.more as select country from dwh.counts"})
    assert "dwh.more" in client.get("/api/tags?tag=location").json()["tags"][0]["erase_order"]
    assert post("app.users.country", "location", present=False) == 204
    assert [each.tag for each in tags().tags] == ["key", "pii"]
    assert post("app.users.email", "PII", present=False) == 409
    assert post("app.users", "pii") == 400
