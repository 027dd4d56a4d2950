"""Where the graph is blind, disagrees with what ran, or has conflicting metrics."""

from rest_framework import serializers

from graph.coverage import results
from graph.coverage.conflicting_metrics import conflicts
from graph.coverage.reconcile import STALE_DAYS, reconcile
from graph.coverage.report import coverage
from lineage_web.api.questions import question


class ReconcileQuery(serializers.Serializer):
    stale_days = serializers.IntegerField(min_value=1, max_value=3650, default=STALE_DAYS)


coverage_view = question("coverage", coverage, None, results.Coverage, "Where the graph is blind")
reconcile_view = question(
    "reconcile", reconcile, ReconcileQuery, results.Reconciliation, "What is written against what ran"
)
conflicts_view = question(
    "conflicts", conflicts, None, results.Conflicts, "Metrics of one name with different definitions"
)
