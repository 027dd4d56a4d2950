"""`walkback`, with its clock moved by the seconds in the file $CLOCK_SHIFT, and with chores that hurry."""

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.utils import timezone

sys.path[0] = str(Path(__file__).parents[2])

if __name__ == "__main__":
    from lineage_web import cli
    from lineage_web.jobs import schedule

    shift = Path(os.environ["CLOCK_SHIFT"])
    timezone.now = lambda: datetime.now(UTC) + timedelta(seconds=float(shift.read_text()))
    for name, seconds in (("feeds", 0.5), ("feed-watch", 2), ("incidents", 1)):
        schedule.SCHEDULED_TASKS[name] = schedule.SCHEDULED_TASKS[name]._replace(seconds=seconds)
    cli.main()
