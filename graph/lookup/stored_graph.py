"""The graph in the database, as questions see it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import msgspec
from django.db import connection
from django.db.models import Max, QuerySet
from django.utils import timezone

from graph import models
from graph.core.chunks import chunks
from graph.core.facts import Code, Origin, Seed, Statement
from graph.core.names import in_either_form
from graph.core.sql_types import Role
from graph.models.plain_rows import among, fetch, placeholders
from graph.project.specs import ColumnSpec, EdgeSpec, HazardSpec, NodeSpec

F = TypeVar("F")
decode_spec = msgspec.json.Decoder(NodeSpec).decode
# A walk asks these at each level of depth, and the ORM takes longer to write one than the database to answer.
_LIVE = "span.added_in <= %s AND span.removed_in > %s AND span.valid_from <= %s AND span.valid_to > %s"
_NODES = f"""
SELECT version.id, version.spec
FROM graph_node node
JOIN graph_span span ON span.node_id = node.id
JOIN graph_nodeversion version ON version.id = span.version_id
WHERE {_LIVE} AND node.key IN ({{}})"""
_EDGES = f"""
SELECT edge.id, source.key, edge.source_column, target.key, edge.target_column, edge.role,
  edge.origin, edge.statement, edge.lines, edge.ambiguous, edge.skips, edge.sign
FROM graph_edge edge
JOIN graph_node source ON source.id = edge.source_id
JOIN graph_span span ON span.version_id = edge.version_id
JOIN graph_node target ON target.id = span.node_id
WHERE {_LIVE} AND {{}}"""
# Calling an enum costs as much as all else that is done for an edge.
_ROLES = {role.value: role for role in Role}
_ORIGINS = {origin.value: origin for origin in Origin}


class Era(NamedTuple):
    """A stretch of time in which a node stayed the same."""

    start: datetime
    end: datetime
    spec: NodeSpec


class StoredGraph:
    """The graph at one moment, as one build knew it. Each call costs one query for 900 nodes."""

    _decode = staticmethod(decode_spec)

    def __init__(self, moment: datetime | None = None, build: int | None = None) -> None:
        self.moment = moment or timezone.now()
        self.build = build or models.Build.objects.aggregate(last=Max("number"))["last"] or 0
        self._nodes: dict[str, NodeSpec | None] = {}
        self._versions: dict[str, int] = {}
        self._edges: dict[str, list[EdgeSpec]] = {}

    def at(self, moment: datetime) -> "StoredGraph":
        return StoredGraph(moment, self.build)

    def live(self, through: str = "", at_any_time: bool = False) -> dict[str, object]:
        """Filter arguments that keep the spans in force, reached through a relation such as `spans__`."""
        known = {"added_in__lte": self.build, "removed_in__gt": self.build}
        valid = {} if at_any_time else {"valid_from__lte": self.moment, "valid_to__gt": self.moment}
        return {through + lookup: value for lookup, value in {**known, **valid}.items()}

    def versions(self) -> QuerySet[models.NodeVersion]:
        return models.NodeVersion.objects.filter(**self.live("spans__"))

    def node(self, key: str) -> NodeSpec | None:
        return self._nodes[key] if key in self._nodes else self.nodes([key]).get(key)

    def nodes(self, keys: Collection[str]) -> dict[str, NodeSpec]:
        for chunk in chunks(sorted([key for key in keys if key not in self._nodes])):
            self._nodes |= dict.fromkeys(chunk)
            for version, encoded in self._fetch(_NODES.format(placeholders(chunk)), chunk):
                spec = self._decode(encoded)
                self._nodes[spec.key], self._versions[spec.key] = spec, version
        return {key: found for key in keys if (found := self._nodes[key])}

    def edges_into(self, keys: Collection[str]) -> dict[str, list[EdgeSpec]]:
        present = self.nodes(keys)
        for chunk in chunks(key for key in present if key not in self._edges):
            self._edges |= {key: [] for key in chunk}
            versions = [self._versions[key] for key in chunk]
            for edge in self._edges_where({"edge.version_id": versions}):
                self._edges[edge.target].append(edge)
        return {key: self._edges[key] for key in present}

    def edges_out_of(self, wanted: Mapping[str, Collection[str] | None]) -> dict[str, list[EdgeSpec]]:
        found: dict[str, list[EdgeSpec]] = defaultdict(list)
        for chunk in chunks(wanted, 500):
            columns = {column for key in chunk for column in wanted[key] or ()}
            allowed = {"source.key": chunk}
            if len(columns) < 400 and all(wanted[key] is not None for key in chunk):
                allowed["edge.source_column"] = list(columns)
            for edge in self._edges_where(allowed):
                found[edge.source].append(edge)
        return found

    def _edges_where(self, allowed: Mapping[str, Sequence[object]]) -> list[EdgeSpec]:
        if not all(allowed.values()):
            return []
        where = " AND ".join(f"{column} IN ({placeholders(values)})" for column, values in allowed.items())
        return _specs(self._fetch(_EDGES.format(where), *allowed.values()))

    def _fetch(self, sql: str, *values: Sequence[object]) -> list[tuple[Any, ...]]:
        moment = connection.ops.adapt_datetimefield_value(self.moment)
        return fetch(sql, [self.build, self.build, moment, moment, *chain(*values)])

    def named(self, tails: Iterable[str], at_any_time: bool = False) -> list[tuple[str, str]]:
        """Pairs of name and node key, for the names that have one of these tails."""
        live = self.live("version__spans__", at_any_time)
        return [
            pair
            for chunk in chunks(in_either_form(tails))
            for pair in models.NodeName.objects.filter(tail__in=among(chunk), **live).values_list(
                "name", "version__node__key"
            )
        ]

    def with_column(self, column: str, limit: int) -> list[str]:
        columns = models.Column.objects.filter(name=column, **self.live("version__spans__"))
        tables = columns.exclude(version__kind__in=["tile", "metric"])
        return list(tables.values_list("version__node__key", flat=True)[:limit])

    def eras(self, keys: Collection[str], since: datetime) -> dict[str, list[Era]]:
        """Each node's history from a moment on, the earliest first."""
        found: dict[str, list[Era]] = defaultdict(list)
        for chunk in chunks(keys):
            spans = models.Span.objects.filter(
                node__key__in=among(chunk), valid_to__gte=since, **self.live(at_any_time=True)
            )
            for start, end, encoded in spans.order_by("valid_from").values_list(
                "valid_from", "valid_to", "version__spec"
            ):
                spec = decode_spec(encoded)
                found[spec.key].append(Era(start, end, spec))
        return found

    def statements(self, ids: Iterable[str]) -> dict[str, Statement]:
        rows = (
            row for chunk in chunks(set(ids)) for row in models.StoredStatement.objects.filter(id__in=chunk)
        )
        return {row.id: row.as_fact() for row in rows}

    def code(self, ids: Iterable[str]) -> dict[str, Code]:
        return _facts(ids, Code)

    def seeds(self, ids: Iterable[str]) -> dict[str, Seed]:
        return _facts(ids, Seed)


class _Sketch(NodeSpec, frozen=True, kw_only=True):
    """These fields have names that nothing stored has, so the decoder passes over them."""

    columns: tuple[ColumnSpec, ...] = msgspec.field(default=(), name="no columns")
    hazards: tuple[HazardSpec, ...] = msgspec.field(default=(), name="no hazards")
    plans: None = msgspec.field(default=None, name="no plans")


class SketchedGraph(StoredGraph):
    """Its nodes lack their columns, hazards and plans, which are most of their size. For listing many."""

    _decode = staticmethod(msgspec.json.Decoder(_Sketch).decode)


def _facts(ids: Iterable[str], kind: type[F]) -> dict[str, F]:
    rows = (row for chunk in chunks(set(ids)) for row in models.Declaration.objects.filter(id__in=chunk))
    return {row.id: msgspec.json.decode(row.fact, type=kind) for row in rows}


def _specs(rows: list[tuple[Any, ...]]) -> list[EdgeSpec]:
    return [
        EdgeSpec(
            source, source_column, target, column, _ROLES[role], _ORIGINS[origin],
            statement, _numbers(lines), ambiguous, tuple(skips.splitlines()) if skips else (), sign,
        )
        for _, source, source_column, target, column, role, origin, statement, lines, ambiguous, skips, sign
        in sorted(rows)
    ]  # fmt: skip


@lru_cache(maxsize=4096)
def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split()))
