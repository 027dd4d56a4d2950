"""What is kept between two ingests of a dbt repo, and what never is."""

import pytest

from ingest.models import Analysis
from ingest.pipeline.ingesting import Request, ingest_files
from ingest.pipeline.memos import MEMO_KEYS
from ingest.readers.dbt.renderer import Renderer
from lineage_web.operations.purge.removing import purge_texts
from tests.stored import InlineRunner, edges
from tests.support import file_set

pytestmark = pytest.mark.django_db

REPO = {
    "dbt_project.yml": "name: shop\nvars: {floor: 1, unused: 1}",
    "macros/net.sql": "{% macro net() %}amount - tax{% endmacro %}",
    "models/base.sql": "select id, amount, tax from raw.orders",
    "models/net.sql": "select {{ net() }} as net from {{ ref('base') }}",
    "models/large.sql": "select id from {{ ref('base') }} where amount > {{ var('floor') }}",
    "models/wide.sql": "select {{ dbt_utils.star(ref('base')) }} from {{ ref('base') }}",
    "models/local.sql": "select '{{ env_var('REGION', 'eu') }}' as region",
}


def ingest(files, **request):
    return ingest_files(list(file_set(files)), [], Request("postgres", "shop", **request), InlineRunner())


def memos():
    rows = Analysis.objects.filter(key__startswith=MEMO_KEYS)
    return b"".join(map(bytes, rows.values_list("result", flat=True)))


def test_only_the_models_that_used_what_changed_are_rendered_again(monkeypatch):
    files, rendered, render = dict(REPO), set(), Renderer.render
    ingest(files)
    monkeypatch.setattr(Renderer, "render", lambda self, node: rendered.add(node.name) or render(self, node))
    for path, old, new, expected in [
        ("dbt_project.yml", "unused: 1", "unused: 2", set()),
        ("dbt_project.yml", "floor: 1", "floor: 2", {"large"}),
        ("macros/net.sql", "- tax", "+ tax", {"net"}),
        ("macros/net.sql", "{% endmacro %}", "{% endmacro %}{% macro spare() %}{% endmacro %}", set()),
        ("models/base.sql", "raw.orders", "raw.orders where id > 0", {"base"}),
        ("models/base.sql", "id, amount", "id, tip, amount", {"base", "wide"}),
        ("models/base.sql", "select", "{{ config(alias='b') }}select", {"base", "net", "large", "wide"}),
    ]:
        files[path] = files[path].replace(old, new)
        rendered.clear()
        ingest(files)
        assert rendered == expected, new
    rendered.clear()
    ingest(files, environment={"REGION": "us"})
    assert rendered == {"local"}


@pytest.mark.parametrize(
    "shared", ["config.get('cluster_by')", "selected_resources", "flags", "invocation_args_dict"]
)
def test_what_one_model_alters_does_not_reach_another(shared):
    add = "update({'tip': 1})" if shared in ("flags", "invocation_args_dict") else "append('tip')"
    files = {
        "dbt_project.yml": "name: shop\nmodels: {shop: {+cluster_by: [id]}}",
        "models/a.sql": f"{{% do {shared}.{add} %}} select 1 as one",
        "models/b.sql": f"select {{{{ 'tip' if 'tip' in {shared} else 'tax' }}}} as v from raw.orders",
    }
    for each in (files, files, files | {"models/a.sql": "select 1 as one"}):
        ingest(each)
        assert edges() == {"raw.orders.tax -> b.v"}


def test_a_variable_may_be_named_like_one_of_the_environment():
    for _ in range(2):
        files = {
            "dbt_project.yml": "name: shop",
            "models/b.sql": "select {{ var('$c') }} as v from raw.orders",
        }
        assert not ingest(files, variables={"$c": "tax"}).problems
        assert edges() == {"raw.orders.tax -> b.v"}


def test_no_credential_is_kept():
    secrets = {
        "models/a.sql": "select pgp_sym_decrypt(card, '{{ var('k') }}') as card from raw.orders",
        "models/b.sql": "{% if var('k') %}select 1 as one{% endif %}",
        "models/c.sql": "{{ config(pre_hook=\"create user etl password 'hunter2'\") }} select 1 as one",
        "models/d.sql": "{{ config(meta={'password': 'hunter2'}) }} select 1 as one",
        "models/e.sql": "{% do run_query(\"alter user etl password 'hunter2'\") %} select 1 as one",
        "models/f.sql": "select '{{ env_var('DBT_ENV_SECRET_KEY') }}' as one",
        "models/g.sql": "{{ config(login=var('db_password')) }} select 1 as one",
        "models/h.sql": "{{ config(enabled=false, login=var('api').secret) }} select 1 as one",
        "models/i.sql": "{% do run_query('call login(' ~ var('db_password') ~ ')') %} select 1 as one",
        "models/j.sql": "{{ config(credentials={'user': 'etl', 'value': 'hunter2'}) }} select 1 as one",
        "models/k.sql": "{{ config(env=[{'name': 'PASSWORD', 'value': 'hunter2'}]) }} select 1 as one",
        "models/l.sql": "{{ config(salt='hunter2') }} select 1 as one",
    }
    variables = {"k": "hunter2", "db_password": "hunter2", "api": "{secret: hunter2}"}
    for _ in range(2):
        ingest(REPO | secrets, variables=variables, environment={"DBT_ENV_SECRET_KEY": "hunter2"})
        assert b"amount - tax" in memos()
        assert b"hunter2" not in memos()


def test_a_purge_drops_them_even_where_no_search_finds_the_text():
    ingest(REPO | {"models/card.sql": "{{ config(card=4111111111111111) }} select 1 as one"})
    assert memos()
    purge_texts(["4111111111111111"], dry_run=False)
    assert not memos()
