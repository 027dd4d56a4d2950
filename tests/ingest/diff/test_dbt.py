import json

import pytest

from graph.impact.results import Effect
from ingest.common.errors import UnusableInput
from ingest.diff.gate import Request, run_gate
from tests.ingest.diff.comparing import changes, edited, effects, gate, write
from tests.support import sample

PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {rate: 100}\nmodels:\n  shop:\n    marts: {+schema: marts}",
    "profiles.yml": "shop:\n  target: prod\n  outputs:\n    prod: {type: postgres, dbname: dw, schema: prod}",
    "macros/euros.sql": "{% macro euros(c) %}{{ c }} / {{ var('rate') }}{% endmacro %}",
    "seeds/regions.csv": "store_id,region,manager\n1,north,ops\n2,south,sales\n",
    "models/sources.yml": "sources:\n  - name: raw\n    tables: [{name: orders}]\nexposures:\n  - {name: board, depends_on: [ref('revenue')], owner: {name: finance}}",
    "models/stg_orders.sql": "select id, store_id, {{ euros('cents') }} as amount from {{ source('raw', 'orders') }}",
    "models/marts/revenue.sql": "select r.region, sum(o.amount) as revenue\nfrom {{ ref('stg_orders') }} o join {{ ref('regions') }} r using (store_id) group by 1",
    "models/marts/latest.sql": "{{ config(materialized='incremental', unique_key='id') }} select id, store_id from {{ ref('stg_orders') }}",
    "models/marts/stores.sql": "select store_id from {{ ref('latest') }}",
    "models/scores.py": "def model(dbt, session):\n    return dbt.ref('regions').limit(5)\n",
    "tiles.csv": "dashboard,tile,sql\nSales,Revenue,select sum(revenue) from prod_marts.revenue\n",
}  # fmt: skip
REVENUE, STAGED, TILE = "dw.prod_marts.revenue", "dw.prod.stg_orders", "tile:Sales/Revenue"
IN_CI = {"profiles.yml": ("dbname: dw, schema: prod", "dbname: scratch, schema: ci_12")}
DOWNSTREAM = {REVENUE: "silent", TILE: "silent", "external:board": "unknown"}
BROKEN = {REVENUE: "loud", TILE: "blocked", "external:board": "blocked"}

CASES = {
    "another target": (IN_CI, set(), {}),
    "a moved model": ({"models/stg_orders.sql": None, "models/staging/stg_orders.sql": PROJECT["models/stg_orders.sql"]}, set(), {}),
    "descriptions and tests": ({"models/docs.yml": "models:\n  - name: revenue\n    description: Money\n    columns: [{name: region, tests: [not_null]}]"}, set(), {}),
    "a macro written out": ({"models/stg_orders.sql": ("{{ euros('cents') }}", "cents/100")}, set(), {}),
    "a seed in another order": ({"seeds/regions.csv": "store_id,region,manager\r\n2,south,sales\r\n1,north,ops"}, set(), {}),
    "a comment in a Python model": ({"models/scores.py": ("    return", "    # The top five.\n    return")}, set(), {}),
    "a macro": ({"macros/euros.sql": ("}} / {{", "}} * {{")}, {f"logic {STAGED} amount"}, DOWNSTREAM),
    "a variable, in another target": ({**IN_CI, "dbt_project.yml": ("100", "10")}, {f"logic {STAGED} amount"}, DOWNSTREAM),
    "a seed's values": ({"seeds/regions.csv": ("north", "west")}, {"logic dw.prod.regions region"}, {REVENUE: "silent", TILE: "silent", "external:board": "silent", "dw.prod.scores": "silent"}),
    "a seed's values that no SQL reads": ({"seeds/regions.csv": ("ops", "hr")}, {"logic dw.prod.regions manager"}, {"dw.prod.scores": "silent"}),
    "a seed whose rows are not kept": ({"seeds/regions.csv": ("ops", "postgresql://etl:Zq81xKv0pT@db/shop")}, {"filter dw.prod.regions"}, dict.fromkeys([REVENUE, TILE, "external:board", "dw.prod.scores"], "silent")),
    "a seed's column that is given a type": ({"seeds/schema.yml": "seeds: [{name: regions, config: {column_types: {manager: char(2)}}}]"}, {"logic dw.prod.regions manager"}, {"dw.prod.scores": "silent"}),
    "a Python model": ({"models/scores.py": ("5", "6")}, {"filter dw.prod.scores"}, {}),
    "a unique key": ({"models/marts/latest.sql": ("'id'", "'store_id'")}, {"settings dw.prod_marts.latest store_id"}, {"dw.prod_marts.stores": "silent"}),
    "an alias": ({"models/marts/revenue.sql": ("select r", "{{ config(alias='sales') }} select r")}, None, {TILE: "loud"}),
    "a custom schema, in another target": ({**IN_CI, "models/marts/revenue.sql": ("select r", "{{ config(schema='finance') }} select r")}, None, {TILE: "loud"}),
    "a removed model that is still referred to": ({"models/marts/latest.sql": None}, {"table-dropped dw.prod_marts.latest"}, {"dw.prod_marts.stores": "loud"}),
    "a removed seed that is still referred to": ({"seeds/regions.csv": None, "models/scores.py": None}, {"table-dropped dw.prod.regions", "table-dropped dw.prod.scores"}, BROKEN),
    "a source that is renamed under its reader": ({"models/sources.yml": ("name: orders", "name: sales")}, None, {STAGED: "loud", **dict.fromkeys([*BROKEN, "dw.prod_marts.latest", "dw.prod_marts.stores"], "blocked")}),
    "a removed macro that is still called": ({"macros/euros.sql": None}, None, {STAGED: "loud", **dict.fromkeys([*BROKEN, "dw.prod_marts.latest", "dw.prod_marts.stores"], "blocked")}),
    "a staging model that becomes ephemeral": ({"models/stg_orders.sql": ("select", "{{ config(materialized='ephemeral') }} select")}, {f"settings {STAGED} ephemeral"}, {}),
    "a mart that becomes ephemeral": ({"models/marts/revenue.sql": ("select r", "{{ config(materialized='ephemeral') }} select r")}, {f"settings {REVENUE} ephemeral"}, {TILE: "loud"}),
    "a misspelled ref": ({"models/marts/stores.sql": ("latest", "lattest")}, None, {"dw.prod_marts.stores": "loud"}),
    "a template that stops rendering": ({"models/marts/latest.sql": ("select", "{% if %} select")}, {"lost-lineage dw.prod_marts.latest"}, {"dw.prod_marts.latest": "unknown", "dw.prod_marts.stores": "unknown"}),
}  # fmt: skip


@pytest.mark.parametrize(("edits", "found", "verdicts"), CASES.values(), ids=CASES)
def test_a_change_to_a_dbt_repo_is_named_and_followed(tmp_path, edits, found, verdicts):
    report = gate(tmp_path, PROJECT, edits, dialect="")
    assert found is None or changes(report) == found
    assert effects(report) == verdicts


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (("id, ", "id, store_id, "), "column-added dw.prod.odd store_id"),
        (("level=1", "level=2"), "logic dw.prod.odd"),
        (("id, ", "\n  {# The key. #} ID,\n"), None),
    ],
)
def test_an_edit_beside_an_unknown_macro_is_told_from_an_edit_to_it(tmp_path, edit, found):
    odd = "select id, {{ other.blur('amount', level=1) }} as blurred from {{ ref('stg_orders') }}"
    report = gate(tmp_path, PROJECT | {"models/odd.sql": odd}, {"models/odd.sql": edit}, dialect="")
    assert changes(report) == ({found} if found else set())


def test_a_project_file_that_cannot_be_read_is_refused_and_not_taken_for_dropping_everything(tmp_path):
    with pytest.raises(UnusableInput, match=r"dbt_project\.yml, line"):
        gate(tmp_path, PROJECT, {"dbt_project.yml": "name: [shop"})


def manifest(places, amount="amount"):
    def node(name, sql, custom):
        database, schema = places[custom].split(".")
        return {
            "resource_type": "model", "name": name, "package_name": "shop", "database": database, "schema": schema,
            "alias": name, "config": {"schema": custom}, "original_file_path": f"models/{name}.sql", "compiled_code": sql,
        }  # fmt: skip

    nodes = {
        "model.shop.orders": node("orders", f"select id, {amount} from raw.shop.orders", None),
        "model.shop.revenue": node(
            "revenue",
            f"select sum(amount) as revenue, '{places[None]}.orders' as origin from {places[None]}.orders",
            "marts",
        ),
    }
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
        "project_name": "shop",
        "adapter_type": "snowflake",
    }
    return json.dumps({"metadata": metadata, "nodes": nodes, "sources": {}, "macros": {}})


@pytest.mark.parametrize(
    "places",
    [
        {None: "DW.DEV", "marts": "DW.DEV_MARTS"},
        {None: "SCRATCH.PR_7", "marts": "SCRATCH.PR_7"},
        {None: "DW_CI.ANALYTICS", "marts": "DW_CI.MARTS"},
    ],
)
def test_manifests_of_different_targets_are_matched_by_unique_id(tmp_path, places):
    base = {"manifest.json": manifest({None: "DW.ANALYTICS", "marts": "DW.MARTS"})}
    report = gate(tmp_path / "same", base, {"manifest.json": manifest(places)}, fail_on=Effect.UNKNOWN)
    assert (report.changes, report.affected, report.failures) == ([], [], [])
    assert "matched by unique id" in report.notes[0]
    report = gate(tmp_path / "renamed", base, {"manifest.json": manifest(places, "amount as total")})
    assert changes(report) == {"column-renamed dw.analytics.orders amount total"}
    assert effects(report) == {"dw.marts.revenue": "loud"}


def test_tiles_are_checked_when_it_is_head_that_has_productions_names(tmp_path):
    base = edited(PROJECT, {**IN_CI, "tiles.csv": None})
    tiles = write(tmp_path / "bi", {"tiles.csv": PROJECT["tiles.csv"]})
    edits = {
        "profiles.yml": PROJECT["profiles.yml"],
        "models/marts/revenue.sql": ("sum(o.amount)", "max(o.amount)"),
    }
    assert effects(gate(tmp_path, base, edits, consumers=[tiles]))[TILE] == "silent"


@pytest.mark.parametrize("with_catalog", ["base", "head"])
def test_a_catalog_that_only_one_version_has_is_no_change(tmp_path, with_catalog):
    built = json.loads(manifest({None: "DW.ANALYTICS", "marts": "DW.MARTS"}, amount="* exclude (id)"))
    built["sources"]["source.shop.shop.orders"] = {
        "resource_type": "source",
        "name": "orders",
        "package_name": "shop",
        "source_name": "shop",
        "database": "RAW",
        "schema": "SHOP",
    }
    columns = {
        name: {"name": name, "type": "NUMBER", "index": index} for index, name in enumerate(["ID", "AMOUNT"])
    }
    listed = {"metadata": {"database": "RAW", "schema": "SHOP", "name": "ORDERS"}, "columns": columns}
    catalog = {
        "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/catalog/v1.json"},
        "nodes": {},
        "sources": {"source.shop.shop.orders": listed},
    }
    base = {
        "manifest.json": json.dumps(built),
        "catalog.json": json.dumps(catalog) if with_catalog == "base" else None,
    }
    report = gate(
        tmp_path, edited(base, {}), {"catalog.json": json.dumps(catalog) if with_catalog == "head" else None}
    )
    assert (report.changes, report.affected, report.problems) == ([], [], [])
    assert (report.lost_lineage.columns, report.lost_lineage.of) == (0, 4)


def test_real_manifests_of_a_refactoring_built_in_dev_only_add_two_models():
    folder = sample("pipeline/dbt/recce-before-after")
    report = run_gate(Request(str(folder / "base"), str(folder / "pr2"), use_stored=False))
    assert changes(report) == {
        f"table-added jaffle_shop.prod.int_customer_{name}" for name in ("orders", "payments")
    }
    assert report.affected == []
