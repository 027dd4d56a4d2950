"""What dbt-core 1.10 wrote in four runs of one project, on 22 March 2024, and ways to vary it."""

import json
import re
from pathlib import Path

from graph.questions.gate import gate
from graph.questions.walk import walk
from tests import stored

DAY = "2024-03-21"
FCT = "select id, day, amount * {{ var('rate', 1) }} as amount from {{ ref('stg') }}"
TILES = {
    "tiles.csv": 'dashboard,tile,sql\nSales,Revenue,"select day, sum(revenue) as total from rev group by 1"\n'
}


def run(name, *only, swap=(), target=..., at=None):
    """A run's files. With `swap` or `at` it is another run, and `target=None` is one on the default target."""
    files = {}
    for path in sorted((Path(__file__).parent / "artifacts" / name).iterdir()):
        text = path.read_text()
        for old, new in dict(swap).items():
            text = text.replace(old, new)
        document = json.loads(re.sub(r"2024-03-22T11", at, text) if at else text)
        document["metadata"]["invocation_id"] += repr((swap, at)) if swap or at else ""
        if target is not ... and "args" in document:
            document["args"]["target"] = target
        if not only or path.stem in only:
            files[f"target/{path.name}"] = json.dumps(document)
    return files


def repo(fct=FCT, rate=1.2, targets=None):
    manifest = json.loads(run("prod_docs")["target/manifest.json"])
    models = (node for node in manifest["nodes"].values() if node["resource_type"] == "model")
    targets = {"dev": "dbt_me", "prod": "core"} if targets is None else targets
    outputs = {
        name: {"type": "duckdb", "path": "dw.duckdb", "schema": each} for name, each in targets.items()
    }
    return {
        **{node["original_file_path"]: node["raw_code"] + "\n" for node in models},
        "models/fct.sql": fct,
        "models/schema.yml": "sources: [{name: raw, tables: [{name: orders}]}]\n"
        "models: [{name: fct, columns: [{name: id, tests: [unique]}]}]",
        "dbt_project.yml": f"name: shop\nprofile: shop\nvars: {{rate: {rate}}}\nmodels: {{+materialized: table}}",
        **({"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": outputs}})} if outputs else {}),
    }


def freshness(status, invocation="freshness"):
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/sources/v3.json",
        "generated_at": "2024-03-22T11:00:00Z",
        "invocation_id": invocation,
    }
    results = [{"unique_id": "source.shop.raw.orders", "status": status}]
    return {"target/sources.json": json.dumps({"metadata": metadata, "results": results})}


def ingest(*inputs, source="", at=None):
    """One after another. Gives the last summary."""
    for files in inputs:
        name = source or ("tiles" if files.keys() == TILES.keys() else "")
        summary = stored.ingest(files, source=name, at=at, dialect="")
        assert not summary.held, summary.hold
    return summary


def state(ref="rev.revenue"):
    answer = walk(ref, DAY)
    hops = {
        hop.node: (
            hop.state.status,
            hop.state.freshness,
            [(each.check, each.status) for each in hop.state.checks],
        )
        for hop in answer.hops
    }
    return hops, [hold.why for hold in gate(ref.rpartition(".")[0], DAY).holds]


def edits(ref="rev.revenue"):
    return [(change.node, change.kind) for change in walk(ref, None).changes]


def sql(table="dw.core.fct"):
    statements = stored.StoredGraph().statements(each.id for each in stored.nodes()[table].statements)
    return sorted(" ".join(each.sql.text.split()) for each in statements.values())


def columns(table):
    spec = stored.nodes()[table]
    return [column.name for column in spec.columns] if spec.complete else None
