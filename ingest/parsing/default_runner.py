"""Where SQL is analysed: on Celery workers if Redis is configured, and in local processes otherwise."""

from django.conf import settings

from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Runner
from ingest.parsing.workers import CeleryWorkers


def default_runner() -> Runner:
    return CeleryWorkers() if settings.WALKBACK_REDIS_URL else LocalPool()
