"""A snapshot's query, with the bookkeeping columns that dbt adds to it."""

import re

from ingest.readers.dbt.nodes import Node
from ingest.readers.shared.loose_json import mapping, text, texts

_ALIAS = "snapshotted"


def with_bookkeeping(node: Node, query: str) -> str:
    """The query keeps its line numbers."""
    key = " || '|' || ".join(texts(node.config.get("unique_key"))) or "''"
    changed_at = text(node.config.get("updated_at")) or "current_timestamp"
    columns = {
        "dbt_scd_id": f"md5({key} || '|' || {changed_at})",
        "dbt_updated_at": changed_at,
        "dbt_valid_from": changed_at,
        "dbt_valid_to": f"nullif({changed_at}, {changed_at})",
    }
    if node.config.get("hard_deletes") == "new_record":
        columns["dbt_is_deleted"] = "'False'"
    added = ", ".join(f"{value} as {_renamed(node, name)}" for name, value in columns.items())
    added = added.replace("\n", " ")
    query = re.sub(r";\s*\Z", "", query)
    return f"select {_ALIAS}.*, {added} from ({query}\n) {_ALIAS}"


def snapshot_key(node: Node) -> tuple[str, ...]:
    return (_renamed(node, "dbt_scd_id").lower(),)


def _renamed(node: Node, column: str) -> str:
    return text(mapping(node.config.get("snapshot_meta_column_names")).get(column)) or column
