"""Makes the data home and migrates the database on first use, and connects Celery where it is wanted."""

import os
from importlib import import_module

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from ingest.common.errors import UnusableInput
from ingest.common.lock import writer_lock
from ingest.store.upgrading import derive_if_outdated
from lineage_web.models import PendingRedaction


def prepare(waits_for_an_upgrade: bool = True) -> None:
    if connection.vendor == "sqlite":
        settings.WALKBACK_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    if _is_new() or _lacks_migrations():
        with writer_lock():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if PendingRedaction.objects.exists():
        import_module("lineage_web.operations.purge.upgrading").redact_what_is_stored()
    if waits_for_an_upgrade:
        derive_if_outdated()
    if settings.WALKBACK_REDIS_URL:
        import_module("lineage_web.celery")


def require_database() -> None:
    """For commands that only read, so that a mistyped WALKBACK_HOME is reported instead of made."""
    if _is_new():
        raise UnusableInput(
            f"Nothing has been ingested yet in {settings.WALKBACK_HOME}. "
            "Check WALKBACK_HOME, or run: walkback ingest PATH"
        )


def _is_new() -> bool:
    """Looks at the file without connecting: two processes that switch a new one to WAL at once can fail."""
    return connection.vendor == "sqlite" and not os.path.exists(connection.settings_dict["NAME"])


def _lacks_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
