"""Stores node versions with their columns and edges. None is visible until a span points at it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import msgspec
from django.db import transaction

from graph import models
from graph.core.addresses import index_entry
from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.names import tail
from graph.project.nodes import Derived, Draft
from graph.project.specs import NodeSpec
from ingest.common.bulk import insert, insert_new
from ingest.common.progress import Progress
from ingest.parsing.engine_version import engine_version

VERSIONS_PER_TRANSACTION = 300
_EDGE_FIELDS = (
    "version_id", "target_column", "source_id", "source_column", "role",
    "origin", "statement", "lines", "ambiguous", "skips", "sign",
)  # fmt: skip


class Stored(NamedTuple):
    node: int
    version: int
    is_model: bool
    traced: bool


class VersionWriter:
    def __init__(
        self, progress: Progress, lock: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """`lock` takes the writer's lock for each batch, where the caller does not hold it."""
        self._progress, self.lock = progress, lock
        self._nodes: dict[str, int] = {}
        self._stored: dict[str, Stored] = {}

    def save(self, drafts: Iterable[Draft]) -> dict[str, Stored]:
        by_fingerprint = {digest([engine_version(), draft.fingerprint]): draft for draft in drafts}
        self._look_up(by_fingerprint.keys() - self._stored.keys())
        new = [fingerprint for fingerprint in by_fingerprint if fingerprint not in self._stored]
        for done, chunk in enumerate(chunks(new, VERSIONS_PER_TRANSACTION)):
            self._progress("Storing the graph", done * VERSIONS_PER_TRANSACTION, len(new))
            built = {fingerprint: by_fingerprint[fingerprint].build() for fingerprint in chunk}
            with self.lock():
                # Another writer may have stored some of them meanwhile.
                self._look_up(built)
                self._write({key: each for key, each in built.items() if key not in self._stored})
        return {draft.key: self._stored[fingerprint] for fingerprint, draft in by_fingerprint.items()}

    def _look_up(self, fingerprints: Iterable[str]) -> None:
        for chunk in chunks(fingerprints):
            found = models.NodeVersion.objects.filter(fingerprint__in=chunk)
            for fingerprint, *row in found.values_list("fingerprint", "node_id", "id", "is_model", "traced"):
                self._stored[fingerprint] = Stored(*row)  # type: ignore[arg-type]

    def _write(self, batch: dict[str, Derived]) -> None:
        self._ensure_nodes(
            {key for spec, edges in batch.values() for key in (spec.key, *(e.source for e in edges))}
        )
        rows = [
            (
                fingerprint, self._nodes[spec.key], spec.ref, spec.kind.value, spec.title,
                str(spec.layer or ""), spec.is_model, spec.traced,
                any(column.tags for column in spec.columns), msgspec.json.encode(spec).decode(),
            )
            for fingerprint, (spec, _) in batch.items()
        ]  # fmt: skip
        with transaction.atomic():
            fields = [
                "fingerprint",
                "node_id",
                "ref",
                "kind",
                "title",
                "layer",
                "is_model",
                "traced",
                "tagged",
                "spec",
            ]
            insert(models.NodeVersion, fields, rows)
            self._look_up(batch)
            self._write_parts(
                {self._stored[fingerprint].version: each for fingerprint, each in batch.items()}
            )

    def _write_parts(self, batch: dict[int, Derived]) -> None:
        specs = {version: derived.spec for version, derived in batch.items()}
        insert(
            models.NodeName,
            ["version_id", "name", "tail"],
            ((version, *name) for version, spec in specs.items() for name in _names(spec)),
        )
        insert(
            models.Column,
            ["version_id", "position", "name", "type"],
            ((v, n, c.name, c.type) for v, spec in specs.items() for n, c in enumerate(spec.columns)),
        )
        insert(
            models.NodeVersion.statements.through,
            ["nodeversion_id", "storedstatement_id"],
            {(version, statement.id) for version, spec in specs.items() for statement in spec.statements},
        )
        edges = (
            (
                version, edge.target_column, self._nodes[edge.source], edge.source_column, str(edge.role),
                str(edge.origin), edge.statement, " ".join(map(str, edge.lines)), edge.ambiguous,
                "\n".join(edge.skips), edge.sign,
            )
            for version, derived in batch.items()
            for edge in derived.edges
        )  # fmt: skip
        insert(models.Edge, _EDGE_FIELDS, edges)

    def _ensure_nodes(self, keys: set[str]) -> None:
        missing = sorted(keys - self._nodes.keys())
        insert_new(models.Node, ["key"], ((key,) for key in missing))
        for chunk in chunks(missing):
            self._nodes.update(models.Node.objects.filter(key__in=chunk).values_list("key", "id"))


def _names(spec: NodeSpec) -> set[tuple[str, str]]:
    titled = () if spec.tile else (f"{spec.kind}:{spec.title}",)
    spellings = {spec.key, spec.ref, *spec.names, *spec.handles}
    names = {(name.lower(), tail(name)) for name in spellings}
    known_tails = {ending for _, ending in names}
    names |= {index_entry(address) for address in spec.addresses}
    return names | {(name.lower(), tail(name)) for name in titled if tail(name) not in known_tails}
