"""The Celery app. It has work only where WALKBACK_REDIS_URL is set."""

from celery import Celery
from django.conf import settings

from lineage_web.jobs.schedule import QUEUE, beat_schedule

app = Celery("walkback", broker=settings.WALKBACK_REDIS_URL or None, set_as_current=True)
app.conf.update(
    task_default_queue=QUEUE,
    beat_schedule=beat_schedule(),
    # Batches are short, and a prefetched one would wait behind an upload.
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # An upload needs only the database once it has begun.
    worker_cancel_long_running_tasks_on_connection_loss=False,
    broker_transport_options={"socket_connect_timeout": 5},
)
app.set_default()
app.autodiscover_tasks(["lineage_web.jobs"])
