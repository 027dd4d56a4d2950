import threading
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import connection

from lineage_web.celery import app
from lineage_web.jobs import schedule
from lineage_web.management.base import WalkbackCommand


class Command(WalkbackCommand):
    help = "Pull feeds, open incidents and send alerts beside a team's WSGI server. `serve` does this itself."
    waits_for_an_upgrade = False

    def run(self, **options: Any) -> None:
        connection.close()
        if not settings.WALKBACK_REDIS_URL:
            schedule.start_threads()
            threading.Event().wait()
        # What is due is kept in the database, so beat's own file need not last.
        with TemporaryDirectory() as scratch:
            app.start(["beat", "--loglevel=WARNING", f"--schedule={scratch}/beat"])
