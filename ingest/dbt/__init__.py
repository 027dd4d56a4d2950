"""Judges dbt's files against what is stored: whether they are production's, and whether they know less."""

from ingest.dbt.reconcile import reconcile_dbt

__all__ = ["reconcile_dbt"]
