"""A node's logic and text with renames set aside, so that versions on both sides of one can be compared."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from graph.core.names import split_name
from graph.core.sql_types import ROWS, ColumnDef, Sql, TableSchema, Write
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.sql import RenamedSchema, resolve


def logic_under_names(graph: StoredGraph, spec: NodeSpec, names: Mapping[str, str]) -> NodeSpec:
    """A digest of logic holds the names of the tables read. This gives each key in `names` that name."""
    inputs = graph.nodes({key for _, key in spec.reads})
    catalog = tuple((name, _schema(inputs[key], names.get(key))) for name, key in spec.reads if key in inputs)
    logics = defaultdict(set)
    for statement in graph.statements(each.id for each in spec.statements).values():
        for write in (each for each in _writes(statement.sql, catalog) if each.table in spec.names):
            logics[ROWS].add(write.row_logic)
            for output in write.columns:
                logics[output.name].add(output.logic)
    joined = {name: " ".join(sorted(filter(None, each))) for name, each in logics.items()}
    columns = tuple(replace(each, logic=joined.get(each.name, each.logic)) for each in spec.columns)
    return replace(spec, columns=columns, row_logic=joined.get(ROWS, spec.row_logic))


def text_under_names(text: str, names: Mapping[str, str]) -> str:
    """
    >>> text_under_names('select a.x from "dwh".a join other.ab', {"dwh.a": "#", "mart.b": "#"})
    'select #.x from # join other.ab'
    """
    for key, name in names.items():
        *qualifiers, last = (rf'["`\[]?{re.escape(part)}["`\]]?' for part in split_name(key))
        spelled = "".join(rf"(?:{each}\.)?" for each in qualifiers) + last
        text = re.sub(rf"(?<![\w$]){spelled}(?![\w$])", name.replace("\\", ""), text, flags=re.IGNORECASE)
    return text


def _schema(spec: NodeSpec, called: str | None) -> TableSchema:
    columns = tuple(ColumnDef(each.name, each.type) for each in spec.columns if not each.guessed)
    if called:
        return RenamedSchema(columns, spec.complete, spec.keys, called=called)
    return TableSchema(columns, spec.complete, spec.keys)


@lru_cache(maxsize=256)
def _writes(sql: Sql, catalog: tuple[tuple[str, TableSchema], ...]) -> tuple[Write, ...]:
    return resolve(sql, dict(catalog)).writes
