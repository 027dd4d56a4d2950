"""A tag on a whole table, and a tag on a column that is not there."""

import pytest

from graph.probes.hazards.confirming import confirm
from graph.probes.rows import BadProbe, sample
from graph.questions.detail import detail
from graph.questions.walk import walk
from graph.replay.diagnosis import diagnose
from graph.replay.fate.following import follow_key
from graph.replay.tiles import tile_values
from graph.tags.stored import tags
from tests.graph.probes.warehouses import DAY
from tests.stored import ingest

PEOPLE = """
create schema crm;
create table crm.people as select order_id as id, 'secret' || order_id % 2 as name, 7 as seats from shop.orders;
"""
MODELS = """
create view shop.everyone as select * from crm.people;
create view shop.sales as select o.order_id, o.ordered_at, o.amount, p.name, p.seats
  from shop.orders o join shop.everyone p on p.id = o.order_id where p.name = 'secret0' or o.amount > 10;
create view shop.kept as select order_id, ordered_at, amount from shop.sales where name = 'other';
"""
TILES = """dashboard,tile,sql
Sales,By name,"select name, sum(amount) as total from shop.sales group by 1"
Sales,Seats,select sum(seats) as seats from shop.sales
"""


def shop(duck, said, known=True):
    duck.run(PEOPLE + MODELS)
    ddl = "create table crm.people (id int, name text, seats int);" if known else ""
    duck.project(lineage_yaml=f"nodes:\n  {said}\n", tiles_csv=TILES)
    ingest({"models.sql": ddl + MODELS}, source="models", at="2024-01-01", dialect="duckdb")
    return duck.asker()


def everything_shown(asker):
    notes = [note for hop in walk("shop.kept", DAY).hops for note in hop.could_corrupt if note.hazard]
    return [
        *(sample("shop.sales", node, asker, DAY) for node in ("crm.people", "shop.everyone", "shop.sales")),
        follow_key("shop.sales", "shop.orders", "order_id", "800", asker, DAY),
        tile_values("Sales", asker, DAY),
        *(confirm("shop.kept", note.hazard, asker, DAY).values for note in notes),
    ]


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("table", ["crm.people", "shop.everyone"])
def test_no_probe_fetches_a_value_of_a_tagged_table(duck, table, known):
    asker = shop(duck, f"{table}: {{tags: [nightly, PII]}}", known)
    shown = everything_shown(asker)
    diagnose("By name", DAY, None, asker)
    assert "secret" not in str([answer.rows for answer in asker._answers.values()])
    assert shown[2].masked == ["name", "seats"] and shown[2].rows
    assert [(tile.value, tile.series) for tile in shown[4].tiles] == [(4200, []), (None, [])]
    with pytest.raises(BadProbe, match="tagged"):
        sample("shop.sales", "shop.sales", asker, DAY, column="name", value="secret0")
    [spread] = tags().tags
    assert (spread.tag, spread.erase_order[0]) == ("pii", "crm.people")
    assert {table, "shop.sales", "tile:Sales/By name"} <= {each.node for each in spread.landings}
    assert [c.name for c in detail("shop.sales").columns if c.inherited_tags] == ["name", "seats"]


@pytest.mark.parametrize("tag", ["nightly", "no_pii", "pii-free", "shipping"])
def test_an_ordinary_table_tag_masks_nothing(duck, tag):
    shown = everything_shown(shop(duck, f"crm.people: {{tags: {tag}}}"))
    assert all("secret0" in str(each) for each in (shown[0].rows, shown[3].hops[0].rows, shown[4], shown[5:]))
    assert tags().tags == []


@pytest.mark.parametrize("known", [True, False])
def test_a_column_that_masks_the_tag_is_left_out_of_its_tables(duck, known):
    asker = shop(duck, "crm.people: {tags: contains_pii, columns: {seats: {masks: contains_pii}}}", known)
    assert "seats" not in sample("shop.sales", "crm.people", asker, DAY).masked
    assert "name" in sample("shop.sales", "shop.sales", asker, DAY).masked


def test_totals_in_a_tagged_table_do_not_mask_what_they_add_up(duck):
    duck.project(
        "create view shop.buyers as select store_id, max(email) as last, sum(amount) as amount, "
        "min(ordered_at) as first from shop.orders group by 1;",
        lineage_yaml="nodes:\n  shop.buyers: {tags: pii}",
    )
    assert sample("shop.buyers", "shop.orders", duck.asker(), DAY).masked == ["store_id", "email"]


TAGGED = "nodes:\n  app.users:\n    columns:\n      id: int\n      email: {tags: pii}\n"


@pytest.mark.django_db
def test_a_tag_on_a_column_that_a_table_lacks_is_a_problem_in_whichever_ingest_causes_it():
    assert ingest({"lineage.yaml": TAGGED}, source="tags").problems == []
    for files, source in (
        ({"a.sql": "create table app.users (id int, e_mail text)"}, "project"),
        ({"lineage.yaml": TAGGED}, "tags"),
    ):
        [problem] = ingest(files, source=source).problems
        assert (problem.file, problem.line) == ("lineage.yaml", 5)
        assert "no column 'email'" in problem.message and "'e_mail'?" in problem.message
    assert ingest({"b.sql": "create table app.other (id int)"}, source="other").problems == []


@pytest.mark.django_db
@pytest.mark.parametrize("said", ["{tags: pii}", "{layer: source, columns: {email: {tags: pii}}}"])
def test_a_tag_on_a_table_that_is_not_there_is_a_problem_once_there_is_sql(said):
    tagged = {"lineage.yaml": f"nodes:\n  app.users: {said}\n  crm.alone: {{kind: table, tags: pii}}"}
    assert ingest(tagged, source="tags").problems == []
    sql = "create table dwh.a as select id from app.b; create table dwh.c as select email from app.users"
    assert ingest({"a.sql": sql}).problems == []
    elsewhere = {"b.sql": "create table hr.staff (id int)"}
    assert ingest(elsewhere, source="other").problems == []
    for files, source in (({"a.sql": sql.replace("users", "user")}, "project"), (tagged, "tags")):
        [problem] = ingest(files, source=source).problems
        assert (problem.file, problem.line) == ("lineage.yaml", 2)
        assert "called app.users" in problem.message and "mean app.user?" in problem.message
    assert ingest(elsewhere, source="other").problems == []


@pytest.mark.parametrize("ddl", ["", "create table crm.people (id int, name text, seats int);"])
@pytest.mark.parametrize("made", ["max(name)", "list(name)", "any_value(name)"])
def test_an_aggregate_that_is_not_known_to_be_a_total_masks_its_input(duck, made, ddl):
    duck.run(PEOPLE)
    view = f"create view crm.teams as select id, {made} as someone from crm.people group by 1;"
    ingest({"a.sql": ddl + view, "lineage.yaml": "nodes:\n  crm.teams: {tags: pii}"}, dialect="duckdb")
    assert sample("crm.teams", "crm.people", duck.asker(), DAY).masked == ["id", "name"]
