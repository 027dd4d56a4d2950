from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from ingest.common import logs
from lineage_web.celery import app
from lineage_web.management.base import BadUsage, WalkbackCommand


class Command(WalkbackCommand):
    help = "Run a Celery worker that parses SQL and ingests uploads."
    waits_for_an_upgrade = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=int, help="processes (default: one for each core)")

    def run(self, **options: Any) -> None:
        if not settings.WALKBACK_REDIS_URL:
            raise BadUsage(
                "Set WALKBACK_REDIS_URL first. Without Redis, jobs run locally and need no worker."
            )
        connection.close()
        processes = [f"--concurrency={options['concurrency']}"] if options["concurrency"] else []
        # Celery's level is every library's, and at DEBUG it would log each upload.
        level = max(logs.level() or "INFO", "INFO", key=logs.LEVELS.index)
        app.worker_main(["worker", f"--loglevel={level}", "--without-gossip", "--without-mingle", *processes])
