"""What the YAML says of a model reaches it, or a problem says why not."""

import unicodedata

import pytest

from tests.ingest.dbt.support import edits, ingest, sql
from tests.ingest.readers.dbt.support import catalog, manifest, node, repo
from tests.stored import nodes

pytestmark = pytest.mark.django_db
SOURCES = "sources: [{name: raw, schema: crm, tables: [{name: users, columns: [{name: ssn, tags: [pii]}]}]}]"
MODELS = """models:
  - name: m
    description: People
    meta: {owner: crm}
    tags: [private]
    columns:
      - name: email
        tags: [pii]
        tests: [unique]
"""
RAW = "select email, ssn from {{ source('raw', 'users') }}"


def project(models=MODELS, sources=SOURCES, raw=RAW):
    return repo({"models/m.sql": raw, "models/schema.yml": models, "models/sources.yml": sources})


def declared():
    return {
        key: (spec.description, spec.owners, spec.tags, spec.checks, {c.name: c.tags for c in spec.columns})
        for key, spec in nodes().items()
    }


@pytest.mark.parametrize("source", ["", "named"])
@pytest.mark.parametrize("broken", [{"models": MODELS + "  ]"}, {"sources": SOURCES + "]"}], ids=list)
def test_what_a_broken_file_said_stands_until_it_is_mended(broken, source):
    ingest(project(), source=source)
    before = declared(), sql("db.shop.m")
    for _ in range(2):
        assert ingest(project(**broken), source=source).problems
        assert (declared(), sql("db.shop.m")) == before
    ingest(project(), source=source)
    assert (declared(), edits("m.email")) == (before[0], [])
    ingest(project(MODELS.replace("[pii]", "[]")), source=source)
    assert nodes()["db.shop.m"].column("email").tags == ()


def test_a_model_may_be_edited_while_its_yaml_is_broken():
    ingest(project(), project(MODELS + "  ]", raw=RAW.replace("ssn", "1 as n")))
    assert {each.name: each.tags for each in nodes()["db.shop.m"].columns} == {"email": ("pii",), "n": ()}


def test_a_tag_on_a_column_that_the_catalog_lacks_is_a_problem_in_the_yaml():
    said = {
        "columns": {"emial": {"name": "emial", "tags": ["pii"]}},
        "patch_path": "shop://models/schema.yml",
    }
    built = {
        "target/manifest.json": manifest(node("m", "select * from t", raw_code="select * from t", **said))
    }
    listed = {"target/catalog.json": catalog("m", "email")}
    in_a_repo = project(MODELS.replace("email", "emial"), raw="select * from t") | built
    for files, line in [(built | listed, 1), (built, 1), (in_a_repo | listed, 7)]:
        (problem,) = ingest(files).problems
        assert (problem.file, problem.line) == ("models/schema.yml", line)
        assert "has no column 'emial', so its tag masks nothing. Did you mean 'email'?" in problem.message


@pytest.mark.parametrize("decomposed", ["ref", "yaml", "file"])
def test_a_name_is_found_in_either_unicode_form(decomposed):
    name = dict.fromkeys(("ref", "yaml", "file"), "größe_ü") | {
        decomposed: unicodedata.normalize("NFD", "größe_ü")
    }
    files = {
        f"models/{name['file']}.sql": "select 1 as a",
        "models/m.sql": f"select a from {{{{ ref('{name['ref']}') }}}}",
        "models/schema.yml": f"models: [{{name: {name['yaml']}, tags: [pii]}}]",
    }
    assert ingest(repo(files)).problems == []
    assert (nodes()["db.shop.größe_ü"].tags, nodes()["db.shop.m"].traced) == (("pii",), True)
