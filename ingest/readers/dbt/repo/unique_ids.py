"""The unique id that dbt gives a generic test, worked out from its YAML so that run results find it."""

import hashlib
import re
from typing import Any

from ingest.readers.dbt.nodes import SOURCE, Node
from ingest.readers.shared.loose_json import mapping, text

_NOT_ARGUMENTS = {
    "name", "test_name", "description", "arguments", "config", "severity", "tags", "enabled", "where",
    "limit", "warn_if", "error_if", "fail_calc", "store_failures", "store_failures_as", "meta", "database",
    "schema", "alias",
}  # fmt: skip


def generic_test_id(node: Node, test: str, column: str, written: dict[str, Any]) -> str:
    """
    >>> generic_test_id(Node("", "model", "fct_revenue", "shop", ""), "unique", "order_id", {})
    'test.shop.unique_fct_revenue_order_id.303689342f'
    """
    namespace, _, kind = test.rpartition(".")
    written = written | ({"column_name": column} if column else {}) | mapping(written.get("arguments"))
    arguments = {str(key): value for key, value in written.items() if key not in _NOT_ARGUMENTS}
    name = text(written.get("name")) or _default_name(node, namespace, kind, arguments)
    model = "{{ get_where_subquery(" + _reference(node) + ") }}"
    identity = {"kwargs": arguments | {"model": model}, "name": kind, "namespace": namespace or None}
    hashed = f"{name}{_spelled(identity)!r}".encode(errors="replace")
    return f"test.{node.package}.{name}.{hashlib.md5(hashed, usedforsecurity=False).hexdigest()[-10:]}"


def _default_name(node: Node, namespace: str, kind: str, arguments: dict[str, Any]) -> str:
    if node.kind == SOURCE:
        subject = ["source", kind, node.source_name, node.name]
    else:
        subject = [kind, node.name, node.version and f"v{node.version}"]
    values = [each for key in sorted(arguments) for each in _items(arguments[key])]
    ending = "__".join(re.sub(r"\W+", "_", str(value), flags=re.ASCII) for value in values)
    return "_".join([*filter(None, [namespace, *subject]), ending])


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def _reference(node: Node) -> str:
    if node.kind == SOURCE:
        return f"source('{node.source_name}', '{node.name}')"
    return f"ref('{node.name}', version='{node.version}')" if node.version else f"ref('{node.name}')"


def _spelled(value: Any) -> Any:
    """Keys in order, and every scalar as a string."""
    if isinstance(value, dict):
        return {key: _spelled(value[key]) for key in sorted(value, key=str)}
    return list(map(_spelled, value)) if isinstance(value, list) else str(value)
