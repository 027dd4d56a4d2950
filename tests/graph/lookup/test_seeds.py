"""A seed as a query, against the table that real `dbt seed` makes of it."""

import duckdb
import pytest
import sqlglot

from graph.lookup.seeds import seed_query, without_seed_rows
from graph.lookup.stored_graph import StoredGraph
from graph.probes.guard import vetted
from graph.questions.walk import walk
from tests.graph.probes.warehouses import duck, postgres, postgres_url, warehouse  # noqa: F401
from tests.graph.walk import test_seed_edits as shops
from tests.ingest.dbt.test_real_dbt import dbt, project  # noqa: F401
from tests.stored import ingest

pytestmark = pytest.mark.django_db

KINDS = (
    "Id,rate,whole,day,at,iso,open,label,code,nothing,mixed\n"
    "1,0.25,2.0,2024-03-01,2024-03-01 10:30:00,2024-03-01T10:30:00,true,it's; -- \\,007,,2024-03-01\n"
    '-2,1e-3,3,2024-12-31,2024-12-31 00:00:00,2024-12-31T00:00:00Z,FALSE,"a,""b""\nç",010,,soon\n'
    ",,,,,,,null,,, \n"
)
SEEDS = {
    "seeds/copied.csv": "\ufeff" + KINDS,
    "seeds/inserted.csv": KINDS + 'null,"-$1,200.5",5%,NULL,null,null,null,Null,null,null,x\n',
    "seeds/typed.csv": "zip;price;since\r\n01234;1.5;2024-03-01\r\n;;\r\n",
    "seeds/empty.csv": "id,name\n",
    "seeds/schema.yml": "seeds: [{name: inserted, config: {fast: false}}, {name: typed, config: {delimiter: ';', "
    "column_types: {zip: varchar, price: 'decimal(8, 2)', since: timestamp}}}]",
}


def test_it_gives_what_dbt_loads(project, dbt):  # noqa: F811
    for path, text in SEEDS.items():
        (project / path).parent.mkdir(exist_ok=True)
        (project / path).write_bytes(text.encode())
    repo = {path.relative_to(project).as_posix(): path.read_bytes() for path in project.rglob("*.*")}
    dbt("seed --target prod")
    ingest(repo | {"profiles.yml": (project.parent / "profiles.yml").read_text()}, "", "2024-03-01", "")
    ingest({"manifest.json": (project / "target/manifest.json").read_text()}, "", "2024-03-02", "")
    graph = StoredGraph()
    for suffix in ("", ".wal"):
        if (database := project.parent / f"dw.duckdb{suffix}").exists():
            (project / f"dw.duckdb{suffix}").write_bytes(database.read_bytes())
    with duckdb.connect(project / "dw.duckdb") as connection:

        def result(sql):
            rows = connection.sql(sql)
            return [name.lower() for name in rows.columns], rows.types, sorted(map(repr, rows.fetchall()))

        for name in ("copied", "inserted", "typed", "empty"):
            query = seed_query(graph, graph.node(f"dw.core.{name}"))
            assert result(vetted(query, "duckdb")) == result(f"from core.{name}"), name
            assert walk(f"core.{name}", "2024-03-03").changes == []


def stored_query(seed, columns=None, said=""):
    shops.ingest(shops.repo(seed, said))
    graph = StoredGraph()
    return seed_query(graph, graph.node("dw.s.shops"), columns)


def test_it_runs_on_each_warehouse(warehouse):  # noqa: F811
    query = stored_query(KINDS, said="config: {column_types: {code: varchar(3)}}")
    first, second, last = warehouse.run(vetted(query, warehouse.dialect) + " order by 1 desc nulls last")
    assert list(map(str, first)) == [
        "1", "0.25", "2", "2024-03-01", "2024-03-01 10:30:00", "2024-03-01 10:30:00", "True",
        "it's; -- \\", "007", "None", "2024-03-01",
    ]  # fmt: skip
    assert (second[1], second[7]) == (0.001, 'a,"b"\nç')
    assert set(last) == {None}


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "snowflake", "bigquery"])
@pytest.mark.parametrize("columns", [["id"], ["id", "absent"], []])
def test_it_holds_only_the_columns_asked_for(dialect, columns):
    query = stored_query(shops.SHOPS, columns)
    assert query.named_selects == (columns[:1] or ["one"])
    assert "East" not in vetted(query, dialect)


def test_its_rows_can_be_left_out_of_a_query_that_is_shown():
    query = sqlglot.select("*").from_("shops").with_("shops", stored_query(shops.SHOPS))
    assert "Benedict" not in without_seed_rows(query).sql()
    assert "Benedict" in query.sql()


def test_one_that_a_probe_could_not_send_is_none():
    seed = "id,region,manager\n" + "".join(f"{number},East,{'x' * 100}\n" for number in range(5000))
    assert stored_query(seed) is None
    assert "4999" in vetted(stored_query(seed, ["id", "region"]), "postgres")
