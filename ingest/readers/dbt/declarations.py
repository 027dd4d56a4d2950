"""What a project says of its nodes apart from their SQL: docs, owners, keys and settings."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from graph.core.digests import digest
from graph.core.facts import Declaration, DeclaredColumn, DeclaredEdge, Fact, Layer
from graph.core.names import Kind, composed, prefixed
from ingest.readers.dbt.data_tests import (
    column_name,
    describe_tests,
    foreign_keys_of,
    keys_of,
    never_null,
    partial_keys_of,
)
from ingest.readers.dbt.nodes import SEED, SNAPSHOT, SOURCE, Exposure, Node, Project, YamlPlace
from ingest.readers.dbt.snapshots import snapshot_key
from ingest.readers.dbt.spelling import spelled_columns, spelled_name
from ingest.readers.shared.loose_json import listed, mapping, records, text, texts, truthy

_LAYER_BY_FOLDER = {
    **dict.fromkeys(("staging", "stage", "stg", "base"), Layer.STAGING),
    **dict.fromkeys(("intermediate", "int"), Layer.MODEL),
    **dict.fromkeys(("marts", "mart", "reports", "reporting"), Layer.MART),
}
_LAYER_BY_PREFIX = {
    **dict.fromkeys(("stg", "base"), Layer.STAGING),
    **dict.fromkeys(("int", "fct", "fact", "dim"), Layer.MODEL),
    **dict.fromkeys(("mart", "rpt"), Layer.MART),
}
_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}
_OWNER_KEYS = ("owner", "owners", "team", "technical_owner", "business_owner")
_PERSONAL_DATA_KEYS = ("pii", "contains_pii", "is_pii")
_INCREMENTAL_SETTINGS = ("incremental_strategy", "unique_key", "on_schema_change", "event_time", "begin")
_SQL_HEADER = re.compile(r"set_sql_header\b.{0,5000}?endcall", re.DOTALL)
_SNAPSHOT_SETTINGS = ("strategy", "unique_key", "updated_at", "check_cols", "hard_deletes")


def declare(node: Node, project: Project) -> Declaration:
    return Declaration(
        file=node.file,
        line=node.line,
        name=node.table,
        kind=Kind.VIEW if node.materialized in ("view", "ephemeral") else Kind.TABLE,
        handles=(node.id,),
        layer=_layer(node, project),
        description=text(node.properties.get("description")).strip(),
        owners=owners_of(node.meta, text(node.config.get("group") or node.properties.get("group")), project),
        tier=tier_of(node.meta),
        tags=tuple(sorted(texts(node.properties.get("tags"), node.config.get("tags"), _tags_in(node.meta)))),
        columns=_columns(node),
        complete=bool(node.real_columns),
        keys=(*keys_of(node), *([snapshot_key(node)] if node.kind == SNAPSHOT else [])),
        partial_keys=partial_keys_of(node),
        foreign_keys=foreign_keys_of(node),
        fresh_within_seconds=_freshness(node),
        properties=_properties(node, project),
        spelled_name=spelled_name(node, project.target),
        spelled_columns=spelled_columns(node, project.target),
    )


def declare_stubs(project: Project) -> Iterator[Fact]:
    """Other projects' models that this one reads. It only points at them: their own projects define them."""
    readers: list[Node | Exposure] = [each for each in project.nodes.values() if not each.stub]
    readers += [*project.functions.values(), *project.exposures]
    stubs = {key: node for key, node in project.nodes.items() if node.stub}
    for reader in readers:
        for stub in [stubs.pop(key) for key in dict.fromkeys(reader.depends_on) if key in stubs]:
            readers.append(stub)
            yield Declaration(name=stub.table, defines=False, handles=(stub.id,))
            for parent in sorted(project.parent_tables(stub)):
                yield DeclaredEdge(source=parent, target=stub.table, second_hand=True)


def tags_of_missing_columns(node: Node) -> Iterator[Declaration]:
    """A note, so that a tag on a column that the table lacks is reported where it is written."""
    real = {column.name for column in node.real_columns}
    yaml, wanted = node.yaml or YamlPlace(node.file, node.line), documented_columns(node)
    columns = []
    for said in records(node.properties.get("columns")) if real else ():
        column = _column(column_name(said.get("name")), "", said, set())
        if column.tags and column.name not in real and column_name(said.get("name")) in wanted:
            line = max(yaml.name_lines.get(text(said.get("name")), 0), yaml.line)
            columns.append(DeclaredColumn(column.name, tags=column.tags, line=line))
    if columns:
        yield Declaration(
            file=yaml.file, line=yaml.line, name=node.table, defines=False, columns=tuple(columns)
        )


def declare_exposure(exposure: Exposure, project: Project) -> Iterator[Fact]:
    said = exposure.properties
    config = mapping(said.get("config"))
    name = prefixed(Kind.EXTERNAL, exposure.name)
    yield Declaration(
        file=exposure.file,
        line=exposure.line,
        name=name,
        kind=Kind.EXTERNAL,
        title=text(said.get("label")),
        handles=(exposure.id,),
        description=text(said.get("description")).strip(),
        owners=_people(said.get("owner")),
        tier=tier_of(mapping(said.get("meta")) | mapping(config.get("meta"))),
        tags=tuple(sorted(texts(said.get("tags"), config.get("tags")))),
        url=text(said.get("url")),
        properties=_filled({"tool": "dbt", "type": said.get("type"), "maturity": said.get("maturity")}),
    )
    own = {project.nodes[key].table for key in exposure.depends_on if key in project.nodes}
    for table in sorted(own.union(exposure.other_projects)):
        yield DeclaredEdge(file=exposure.file, line=exposure.line, source=table, target=name)


def _layer(node: Node, project: Project) -> Layer | None:
    if node.kind in (SOURCE, SEED):
        return None if node.table in project.built_tables else Layer.RAW
    for folder in PurePosixPath(node.file.lower()).parts[1:-1]:
        if layer := _LAYER_BY_FOLDER.get(folder.lstrip("0123456789_-")):
            return layer
    prefix, underscore, _ = node.name.lower().partition("_")
    return _LAYER_BY_PREFIX.get(prefix) if underscore else None


def owners_of(meta: dict[str, Any], group: str, project: Project) -> tuple[str, ...]:
    if named := texts(*(_people(meta.get(key)) for key in _OWNER_KEYS)):
        return named
    return _people(project.group_owners.get(group)) or texts(group)


def _people(value: Any) -> tuple[str, ...]:
    return texts(*(p.get("name") or p.get("email") if isinstance(p, dict) else p for p in listed(value)))


def tier_of(meta: dict[str, Any]) -> int | None:
    found = re.fullmatch(r"(?:tier|t)?[ ._-]*([1-9])", text(meta.get("tier")).strip().lower())
    return int(found[1]) if found else None


def _tags_in(meta: dict[str, Any]) -> tuple[str, ...]:
    return ("pii",) if any(truthy(meta.get(key)) for key in _PERSONAL_DATA_KEYS) else ()


def documented_columns(node: Node) -> list[str]:
    names = dict.fromkeys(column_name(c.get("name")) for c in records(node.properties.get("columns")))
    # A dotted name documents a field inside a column.
    return [name for name in names if name and "." not in name]


def _columns(node: Node) -> tuple[DeclaredColumn, ...]:
    """With a catalog, a documented column that the table lacks is left out."""
    documented = {composed(column_name(c.get("name"))): c for c in records(node.properties.get("columns"))}
    types = {column.name: column.type for column in node.real_columns}
    not_null = never_null(node)
    names = types or documented_columns(node)
    return tuple(
        _column(name, types.get(name, ""), documented.get(composed(name), {}), not_null) for name in names
    )


def _column(name: str, real_type: str, said: dict[str, Any], not_null: set[str]) -> DeclaredColumn:
    config = mapping(said.get("config"))
    meta = mapping(said.get("meta")) | mapping(config.get("meta"))
    return DeclaredColumn(
        name=name,
        type=real_type or text(said.get("data_type")),
        not_null=name in not_null,
        description=text(said.get("description")).strip(),
        tags=texts(said.get("tags"), config.get("tags"), _tags_in(meta)),
    )


def _freshness(node: Node) -> int | None:
    """The age at which dbt first complains."""
    freshness = mapping(node.properties.get("freshness") or node.config.get("freshness"))
    for threshold in ("warn_after", "error_after"):
        after = mapping(freshness.get(threshold))
        count, period = text(after.get("count")), text(after.get("period"))
        if re.fullmatch(r"[0-9]{1,6}", count) and period in _SECONDS:
            return int(count) * _SECONDS[period]
    return None


def _properties(node: Node, project: Project) -> tuple[tuple[str, str], ...]:
    shown: dict[str, Any] = {"tool": "dbt", "materialized": node.materialized}
    if node.materialized == "incremental":
        shown |= {key: node.config.get(key) for key in _INCREMENTAL_SETTINGS}
        shown["on_schema_change"] = shown["on_schema_change"] or "ignore"
        # YAML reads an unquoted `begin` as a date.
        shown["begin"] = str(shown["begin"] or "")[:10]
    if node.config.get("full_refresh") is not None:
        shown["full_refresh"] = "true" if truthy(node.config["full_refresh"]) else "false"
    if node.package != project.name and node.kind != SOURCE:
        shown["project"] = project.name
    if node.kind == SNAPSHOT:
        shown |= {key: node.config.get(key) for key in _SNAPSHOT_SETTINGS}
        renamed = mapping(node.config.get("snapshot_meta_column_names"))
        shown |= {key: renamed.get(key) for key in ("dbt_valid_from", "dbt_valid_to")}
    if header := " ".join([text(node.config.get("sql_header")), *_SQL_HEADER.findall(node.raw)]).split():
        # A header can change results, as by the time zone. It may hold a credential, so it is not kept.
        shown["sql_header"] = digest(header)[:8]
    if node.version:
        shown["latest_version"] = node.properties.get("latest_version")
    if node.python:
        shown["language"] = "python"
    if truthy(mapping(node.config.get("contract")).get("enforced")):
        shown["contract"] = "enforced"
    for key in ("loader", "loaded_at_field"):
        shown[key] = node.properties.get(key) or node.config.get(key)
    return _filled(shown | {"tests": describe_tests(node)})


def _filled(values: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    return tuple((key, ", ".join(texts(value))) for key, value in values.items() if texts(value))
