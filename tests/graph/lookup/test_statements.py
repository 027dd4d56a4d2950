"""What replay needs to know of how a table is made."""

import pytest

from graph.lookup.statements import full_refresh_statement
from graph.lookup.stored_graph import StoredGraph
from tests.ingest.readers.dbt import support as small
from tests.stored import ingest, nodes

pytestmark = pytest.mark.django_db

WHOLE = "select id from raw.orders"


def model(config, tail=""):
    return {"dbt_project.yml": "name: shop", "models/m.sql": f"{{{{ config({config}) }}}}{WHOLE}{tail}"}


def snapshot(config=""):
    settings = f"unique_key='id', strategy='check', check_cols='all', {config}"
    body = f"{{% snapshot m %}}{{{{ config({settings}) }}}}{WHOLE}{{% endsnapshot %}}"
    return {"dbt_project.yml": "name: shop", "snapshots/m.sql": body}


def compiled(raw, tail):
    node = small.node("m", WHOLE + tail, raw_code=raw, config={"materialized": "incremental"})
    return {"manifest.json": small.manifest(node)}


def spec_of(files):
    ingest(files)
    return next(spec for spec in nodes().values() if spec.title == "m")


def branched(condition):
    return f"{{% if is_incremental() %}} where id > {condition}{{% endif %}}"


@pytest.mark.parametrize(
    ("files", "has_one"),
    [
        (model("materialized='table'"), True),
        (model("materialized='incremental'"), True),
        (model("materialized='incremental'", branched("(select max(id) from {{ this }})")), True),
        (model("materialized='incremental'", branched("5")), True),
        (model("materialized='incremental'", " where id not in (select id from {{ this }})"), False),
        (compiled(WHOLE + branched("5"), " where id > 5"), True),
        (compiled(WHOLE + branched("{{ absent() }}"), " where id > 5"), False),
        (compiled(WHOLE + branched("5") + "{% broken", " where id > 5"), False),
        (snapshot(), False),
        ({"a.sql": f"create table m as {WHOLE}"}, True),
        ({"a.sql": f"create view m as {WHOLE}"}, True),
        ({"a.sql": f"create table m as {WHOLE}; delete from m where id = 1"}, False),
        ({"a.sql": f"insert into m {WHOLE}"}, False),
        ({"a.sql": "create table m (id int)"}, False),
        ({"tiles.csv": f"dashboard,tile,sql\nd,m,{WHOLE}"}, True),
    ],
)
def test_the_statement_that_makes_the_whole_table(files, has_one):
    spec, graph = spec_of(files), StoredGraph()
    found = full_refresh_statement(graph, spec)
    assert bool(found) == has_one
    assert not found or graph.statements([found.id])[found.id].sql.text.strip().endswith(WHOLE)


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("'ID'", ("id",)),
        ("""['id', '"Day Of"']""", ("id", "day of")),
        ("'concat(id, day, id)'", ()),
        ("['id', 'id || day']", ()),
        ("none", ()),
    ],
)
def test_a_unique_key_is_plain_columns(given, key):
    spec = spec_of(model(f"materialized='incremental', unique_key={given}"))
    assert (spec.unique_key, spec.validity) == (key, None)


@pytest.mark.parametrize(
    ("names", "end"), [("{}", "dbt_valid_to"), ("{'dbt_valid_to': 'Ended_At'}", "ended_at")]
)
def test_a_snapshots_validity(names, end):
    spec = spec_of(snapshot(f"snapshot_meta_column_names={names}"))
    assert (spec.unique_key, spec.validity) == (("id",), ("dbt_valid_from", end))
