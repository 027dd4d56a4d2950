"""Ends the lineage of jobs that no longer run. No event says so, and a later run brings it back."""

from graph.core.names import Kind
from graph.project.engine import Engine
from ingest.common.lock import writer_lock
from ingest.common.progress import silent
from ingest.models.events import Claim, Track
from ingest.openlineage.lineage_versions import end_tracks
from ingest.openlineage.publishing import publish
from ingest.readers.openlineage import source_of


def tracks_named(name: str) -> dict[str, str]:
    """Each one's namespace by its id, for a source's key or for `job:NAMESPACE/NAME`."""
    found: dict[str, str] = {}
    for namespace in Track.objects.values_list("namespace", flat=True).distinct():
        tracks, jobs = Track.objects.filter(namespace=namespace), f"{Kind.JOB}:{namespace}/"
        if name.startswith(jobs):
            tracks = tracks.filter(id__in=Claim.objects.filter(job=name.removeprefix(jobs)).values("track"))
        elif name != source_of(namespace)[0]:
            continue
        found |= dict.fromkeys(tracks.values_list("id", flat=True), namespace)
    return found


def retire_tracks(tracks: dict[str, str], engine: Engine) -> None:
    with writer_lock("events"):
        end_tracks(tracks)
        publish(engine, silent)
