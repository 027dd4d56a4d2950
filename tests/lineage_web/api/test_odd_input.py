"""The kinds of input that make servers answer 500, in every parameter of every route of the schema."""

import json
import re
from urllib.parse import quote, urlencode

import pytest
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator

from graph.incidents.lifecycle import report_trouble
from graph.models.incidents import Incident
from lineage_web.access.accounts import set_member
from tests.graph.conftest import SHOP
from tests.stored import ingest, moment

pytestmark = pytest.mark.django_db

TEXTS = ["a\x00b", "9" * 30, "0001-01-01T00:00:00+23:00", "2024-03-21T06:00:00-23:00", "_" * 30_000, "²"]
VALUES = [*TEXTS[:2], "\ud800", 10**30, None, [{"x": []}]]
BODIES = ["[" * 100_000, "null", "[]", '"x"', "9" * 5000, '{"\\ud800": "\\u0000"}', b"\xff"]
GOOD = {"ref": "dwh.fct_orders", "period": "2024-03-21", "q": "orders"}


def requests_for(route, operation, schemas, incident):
    """One odd value at a time, so that the others do not have it refused first."""
    path = re.sub(r"{\w+}", str(incident), route)
    parameters = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    query = {each["name"]: GOOD.get(each["name"], "x") for each in parameters if each.get("required")}
    shape = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    shape = schemas.get(shape.get("$ref", "").rpartition("/")[2], shape)
    body = {name: GOOD.get(name, "x") for name in shape.get("required", [])}
    for text in TEXTS:
        if "{" in route:
            yield re.sub(r"{\w+}", quote(text), route), json.dumps(body)
        for each in parameters:
            yield f"{path}?{urlencode(query | {each['name']: text})}", ""
    if "requestBody" in operation:
        yield from ((path, each) for each in BODIES)
        for name in shape.get("properties", []):
            yield from ((path, json.dumps(body | {name: value})) for value in VALUES)


def test_no_odd_value_is_a_server_error(client):
    ingest(SHOP, at="2024-01-01")
    report_trouble("feed:bi", "The feed has stopped", "It does not answer.", moment("2024-01-01"))
    incident = Incident.objects.get().id
    client.force_login(set_member("boss", "admin", may_probe=True).user)
    client.raise_request_exception = False
    schema, asked, failed = SchemaGenerator().get_schema(public=True), 0, []
    for route, methods in schema["paths"].items():
        for method, operation in methods.items():
            for url, body in requests_for(route, operation, schema["components"]["schemas"], incident):
                with transaction.atomic():
                    answer = client.generic(method.upper(), url, body, "application/json")
                    transaction.set_rollback(True)
                asked += 1
                if answer.status_code >= 500:
                    failed.append(
                        f"{method} {url[:90]} {body[:90]!r} {answer.exc_info and answer.exc_info[1]!r:.100}"
                    )
    assert asked > 500
    assert not failed, "\n".join(failed)
