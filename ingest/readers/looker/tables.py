"""What a view reads from: a table, a derived table written into the query, or a persistent one."""

from ingest.readers.looker.content import Query
from ingest.readers.looker.lowering import Lowering
from ingest.readers.looker.syntax import Block

PERSISTENCE = (
    "datagroup_trigger",
    "sql_trigger_value",
    "interval_trigger",
    "persist_for",
    "materialized_view",
)


def is_persistent(view: Block) -> bool:
    derived = view.one("derived_table")
    return bool(derived and any(derived.get(key) not in ("", "no") for key in PERSISTENCE))


def lone_explore(view: Block, alias: str = "") -> Block:
    """An explore of just one view, for reading that view on its own."""
    return Block("explore", alias or view.name, values={"from": view.name})


def source_query(source: Block, lowering: Lowering, outer: dict[str, str]) -> tuple[Query, dict[str, str]]:
    """A native derived table's query, and the field behind each of its columns.

    `outer` holds the filters of the query that reads it.
    """
    base = lowering.model.find("explore", source.name)
    columns = {
        column.name: column.get("field") or f"{base.get('view_name') or base.name}.{column.name}"
        for column in source.all("column")
    }
    filters = source.filters() | (outer if source.get("bind_all_filters") == "yes" else {})
    for binding in source.all("bind_filters"):
        if binding.get("from_field") in outer:
            filters[binding.get("to_field")] = outer[binding.get("from_field")]
    sorts = [" ".join(each) for each in source.lists.get("sorts", ()) if isinstance(each, tuple)]
    sorts += [
        f"{each.get('field')} {'desc' if each.get('desc') == 'yes' else ''}" for each in source.all("sort")
    ]
    query = Query(
        lowering.model.name,
        source.name,
        list(dict.fromkeys(columns.values())),
        filters,
        source.get("expression_custom_filter"),
        sorts=tuple(sorts),
        limit=int(source.get("limit") or 0),
    )
    return query, columns
