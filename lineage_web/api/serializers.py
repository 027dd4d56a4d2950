"""Stored rows as the lists show them."""

from functools import cached_property

from rest_framework import serializers

from graph import models
from graph.core.dbt_targets import ResultName
from graph.core.digests import digest
from ingest.dbt.builds import hidden_sources

_BOOKKEEPING = ("digest", "run", "zone", "naive_period", "naive_time", "marks")


class SourceSerializer(serializers.ModelSerializer):
    snapshots = serializers.IntegerField(source="snapshot_count")
    last_snapshot_at = serializers.DateTimeField()
    retired = serializers.SerializerMethodField(
        help_text="Its last snapshot says nothing, or it is a dbt target that production replaced."
    )

    class Meta:
        model = models.Source
        fields = ["id", "key", "label", "snapshots", "last_snapshot_at", "retired"]

    def get_retired(self, source: models.Source) -> bool:
        return getattr(source, "last_contents", None) == digest([]) or source.key in self._hidden

    @cached_property
    def _hidden(self) -> set[str]:
        return hidden_sources()


class SnapshotSerializer(serializers.ModelSerializer):
    class Meta:
        model = models.Snapshot
        fields = ["id", "source", "effective_at", "commit", "author", "created_at"]


class StatementSerializer(serializers.ModelSerializer):
    class Meta:
        model = models.StoredStatement
        fields = ["id", "file", "line", "label", "dialect", "default_database", "default_schemas", "text"]


class NodeSerializer(serializers.ModelSerializer):
    node = serializers.CharField(source="ref")

    class Meta:
        model = models.NodeVersion
        fields = ["node", "kind", "title", "layer", "is_model", "traced"]


class ColumnSerializer(serializers.ModelSerializer):
    node = serializers.CharField(source="node_ref")

    class Meta:
        model = models.Column
        fields = ["node", "name", "position", "type"]


class EdgeSerializer(serializers.ModelSerializer):
    source = serializers.CharField(source="source_ref")  # type: ignore[assignment]
    target = serializers.CharField(source="target_ref")
    lines = serializers.SerializerMethodField()

    class Meta:
        model = models.Edge
        fields = [
            "source",
            "source_column",
            "target",
            "target_column",
            "role",
            "origin",
            "ambiguous",
            "statement",
            "lines",
        ]

    def get_lines(self, edge: models.Edge) -> list[int]:
        return list(map(int, edge.lines.split()))


class _DatasetField(serializers.CharField):
    def to_representation(self, value: str) -> str:
        return ResultName.of(value).id


class CheckSerializer(serializers.ModelSerializer):
    dataset = _DatasetField(source="dataset.name")
    check = serializers.CharField(source="name")

    class Meta:
        model = models.Check
        exclude = [*_BOOKKEEPING, "name"]


class LoadSerializer(serializers.ModelSerializer):
    dataset = _DatasetField(source="dataset.name")

    class Meta:
        model = models.Load
        exclude = [*_BOOKKEEPING, "timed"]
