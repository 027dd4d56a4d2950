from ingest.parsing.workers import analyse_batch
from lineage_web.jobs.probes import run_probe
from lineage_web.jobs.uploads import ingest_push, ingest_upload

# Celery finds an app's tasks by importing this module.
__all__ = ["analyse_batch", "ingest_push", "ingest_upload", "run_probe"]
