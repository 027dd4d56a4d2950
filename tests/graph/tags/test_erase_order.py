"""The deletion order, carried out in DuckDB on generated projects."""

import random

import duckdb
import pytest

from graph.tags.stored import tags
from tests.stored import ingest

pytestmark = pytest.mark.django_db

ERASED = 3
SOURCE = "create table app.users (id int, email text);"
PEOPLE = "insert into app.users select n, 'p' || n || '@example.com' from range(6) as r(n);"


def generated(draw):
    """Models in build order, under names that sort in no such order. Each has an id, and some an email."""
    has_email = {"app.users": True}
    models = []
    for name in (f"dwh.m{number}" for number in draw.sample(range(100), 10)):
        one, other = draw.choice(list(has_email)), draw.choice(list(has_email))
        holder = draw.choice([key for key, has in has_email.items() if has])
        select, has_email[name] = draw.choice(
            [
                (f"select id from {one} where id > 0", False),
                (f"select a.id from {one} a join {other} b on a.id = b.id", False),
                (f"select id from {holder} where email ilike 'p%'", False),
                (f"select id, upper(email) as email from {holder}", True),
                (f"select a.id, b.email from {one} a left join {holder} b on a.id = b.id", True),
                (f"select id, email from {holder} union select id, null from {one}", True),
                (f"select id, email from {holder} where id in (select id from {one})", True),
            ]
        )
        models.append(
            (name, draw.choice(["table", "table", "view", "appended", "incremental", "once"]), select)
        )
    return models, has_email


def script(name, way, select):
    if way == "appended":
        columns = "id int, email text" if "email" in select.partition(" from ")[0] else "id int"
        return f"create table {name} ({columns});\ninsert into {name} {select};"
    if way == "once":
        return f"create table if not exists {name} as {select};"
    made = f"create or replace {'view' if way == 'view' else 'table'} {name} as {select};"
    if way == "incremental":
        return (
            f"{made}\ninsert into {name} select * from ({select}) s where id > (select max(id) from {name});"
        )
    return made


@pytest.mark.parametrize("seed", range(20))
def test_following_the_order_leaves_no_row_of_the_erased_person(seed):
    draw = random.Random(seed)
    models, has_email = generated(draw)
    scripts = {name: script(name, way, select) for name, way, select in models}
    origin = draw.choice([key for key, has in has_email.items() if has])
    tag = draw.choice(["columns: {email: {tags: pii}}", "columns: {email: {tags: pii}}", "tags: pii"])
    files = {
        "models.sql": "\n".join([SOURCE, *scripts.values()]),
        "lineage.yaml": f"nodes:\n  {origin}:\n    {tag}",
    }
    assert ingest(files, dialect="duckdb").problems == []
    [spread] = tags("pii").tags

    with duckdb.connect() as db:
        db.execute(f"create schema app; create schema dwh; {SOURCE}{PEOPLE}{''.join(scripts.values())}")

        def keeping_the_row(names):
            return [name for name in names if db.execute(f"from {name} where id = {ERASED}").fetchall()]

        def carry_out(order):
            for name in order:
                db.execute(
                    f"delete from {name} where id = {ERASED}" if name in spread.delete_from else scripts[name]
                )

        assert keeping_the_row(has_email) == list(has_email)
        carry_out(spread.erase_order)
        assert keeping_the_row(name for name, has in has_email.items() if has) == []
        carry_out(spread.rebuild_after)
        assert keeping_the_row(has_email) == []
    ways = {name: way for name, way, _ in models}
    assert all(ways.get(name) not in ("table", "view") for name in spread.delete_from)


def test_a_dbt_incremental_and_a_loaded_table_are_deleted_from_not_rebuilt():
    ingest(
        {
            "dbt_project.yml": "name: shop\n",
            "models/staged.sql": "select id, email from raw.users",
            "models/history.sql": "{{ config(materialized='incremental') }} select * from {{ ref('staged') }}",
            "models/mart.sql": "{{ config(materialized='table') }} select * from {{ ref('history') }}",
        }
    )
    declared = "nodes:\n  app.users: {tags: pii}\nedges:\n  - {from: app.users, to: raw.users, by_name: true}"
    ingest({"ddl.sql": SOURCE + SOURCE.replace("app", "raw"), "lineage.yaml": declared}, source="app")
    [spread] = tags("pii").tags
    assert [name.rpartition(".")[2] for name in spread.erase_order] == ["users", "users", "history", "mart"]
    assert spread.delete_from == spread.erase_order[:3]


USERS = "select id, email from app.users"


@pytest.mark.parametrize(
    ("dialect", "sql", "is_rebuilt"),
    [
        ("postgres", f"create table if not exists mart.t as {USERS}", False),
        ("postgres", f"create materialized view /* once */ IF NOT\nEXISTS mart.t as {USERS}", False),
        ("postgres", f"create temp table x as {USERS}; insert into mart.t select * from x", False),
        ("postgres", f"create procedure p() language sql as $$ insert into mart.t {USERS} $$", False),
        ("databricks", f"create or refresh streaming table mart.t as {USERS}", False),
        ("clickhouse", f"create materialized view mart.t engine = Memory as {USERS}", False),
        ("clickhouse", f"create or replace table mart.t engine = Memory as {USERS}", True),
        ("postgres", f"create table mart.t as {USERS} where email <> 'insert' -- if not exists", True),
        ("postgres", f"create temp table x as {USERS}; create table mart.t as select * from x", True),
    ],
)
def test_a_create_that_keeps_old_rows_is_deleted_from(dialect, sql, is_rebuilt):
    ingest(
        {"a.sql": SOURCE, "b.sql": sql, "lineage.yaml": "nodes:\n  app.users: {tags: pii}"}, dialect=dialect
    )
    [spread] = tags("pii").tags
    assert spread.erase_order == ["app.users", "mart.t"]
    assert ("mart.t" not in spread.delete_from) == is_rebuilt


def test_a_materialization_of_the_projects_own_is_deleted_from():
    model = "{{ config(materialized='insert_by_period') }} " + USERS
    tag = "nodes:\n  app.users: {tags: pii}"
    ingest({"dbt_project.yml": "name: shop\n", "models/t.sql": model, "lineage.yaml": tag})
    [spread] = tags("pii").tags
    assert len(spread.erase_order) == 2 and spread.delete_from == spread.erase_order
