"""Ends the lineage of jobs that no longer run. No event says so, and a later run brings it back."""

from graph.core.chunks import chunks
from graph.core.names import Kind
from graph.project.engine import Engine
from ingest.common.lock import writer_lock
from ingest.common.progress import silent
from ingest.models.events import LineageHistory, StoredRunLineage
from ingest.openlineage.lineage_versions import end_histories
from ingest.openlineage.publishing import publish
from ingest.openlineage.sent_names import forget_jobs
from ingest.readers.openlineage import source_of
from ingest.readers.shared.events import Name


def histories_named(name: str) -> dict[str, str]:
    """The namespace of each lineage history, by its id, for a source's key or for `job:NAMESPACE/NAME`."""
    found: dict[str, str] = {}
    for namespace in LineageHistory.objects.values_list("namespace", flat=True).distinct():
        histories, jobs = LineageHistory.objects.filter(namespace=namespace), f"{Kind.JOB}:{namespace}/"
        if name.startswith(jobs):
            histories = histories.filter(
                id__in=StoredRunLineage.objects.filter(job=name.removeprefix(jobs)).values("history")
            )
        elif name != source_of(namespace)[0]:
            continue
        found |= dict.fromkeys(histories.values_list("id", flat=True), namespace)
    return found


def retire_histories(histories: dict[str, str], engine: Engine) -> None:
    with writer_lock("events"):
        for ids in chunks(histories):
            jobs = StoredRunLineage.objects.filter(history__in=ids).values_list("history", "job").distinct()
            forget_jobs({Name(histories[id], job) for id, job in jobs})
        end_histories(histories)
        publish(engine, silent)
