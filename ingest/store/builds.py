"""Which code derived the stored graph. Every command asks, so this imports little."""

from graph.models import Build
from ingest.parsing.engine_version import engine_version, interrupted_version

OUTDATED = ""
"""In place of an engine's version, where this engine has to derive all of history again."""
UPGRADE_LOCK = "upgrade"
"""Held while that is done, and by whatever deletes rows that it has stored and not yet published."""


def last_engine() -> str | None:
    return Build.objects.order_by("-number").values_list("engine", flat=True).first()


def is_outdated() -> bool:
    return last_engine() not in (None, engine_version(), interrupted_version())
