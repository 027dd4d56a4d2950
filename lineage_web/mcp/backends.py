"""Where an agent's questions are answered: in the local database, or on a team's server."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from time import sleep
from typing import Protocol

from graph.core.results import Dashboard, Search, Symptom
from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType, Impact
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from graph.probes.connections import asker_for
from graph.questions.dashboards import dashboard
from graph.questions.links import for_links
from graph.questions.walk import Walk, walk
from graph.replay.results import Diagnosis
from ingest.common.errors import UnusableInput
from ingest.diff import gate
from ingest.diff.results import Report
from ingest.openlineage.background import catch_up
from ingest.push.client import Server, poll_waits
from lineage_web.api.probes import ProbeJob, ProbeStatus
from lineage_web.jobs.replays import replay_and_keep
from lineage_web.startup import prepare, require_database

OnCancel = Callable[[Callable[[], None]], None]
"""Takes what to do if the agent gives up waiting."""


class Backend(Protocol):
    address: str
    """Of the page, for links."""

    def search(self, query: str) -> Search: ...

    def walk(self, ref: str, period: str | None, symptom: Symptom | None) -> Walk: ...

    def dashboard(self, ref: str, period: str | None) -> Dashboard: ...

    def impact(self, ref: str, change: ChangeType | None, to: str | None) -> Impact: ...

    def probe(self, ref: str, period: str, symptom: Symptom | None, on_cancel: OnCancel) -> Diagnosis: ...

    def diff(self, request: gate.Request) -> Report: ...


class LocalDatabase:
    def __init__(self, address: str, warehouse: str, user: str, figures: bool) -> None:
        self.address, self._warehouse, self._user, self._figures = address, warehouse, user, figures

    def search(self, query: str) -> Search:
        _bring_up_to_date()
        return search(StoredGraph(), query)

    def walk(self, ref: str, period: str | None, symptom: Symptom | None) -> Walk:
        _bring_up_to_date()
        return for_links(walk)(ref=ref, period=period, symptom=symptom, figures=self._figures)

    def dashboard(self, ref: str, period: str | None) -> Dashboard:
        return dashboard(ref, period)

    def impact(self, ref: str, change: ChangeType | None, to: str | None) -> Impact:
        _bring_up_to_date()
        return for_links(impact)(ref=ref, change=change, to=to or "")

    def probe(self, ref: str, period: str, symptom: Symptom | None, on_cancel: OnCancel) -> Diagnosis:
        _bring_up_to_date()
        with closing(asker_for(self._warehouse, self._user, fresh=True)) as asker:
            on_cancel(asker.cancel)
            diagnosis, _ = replay_and_keep(ref, period, symptom, asker)
        if asker.never_reached:
            raise UnusableInput(asker.unreachable)
        return diagnosis

    def diff(self, request: gate.Request) -> Report:
        return gate.run_gate(request)


def _bring_up_to_date() -> None:
    """Before each question, since the first ingest or an upgrade may come while the agent is connected."""
    require_database()
    prepare()
    catch_up()


class TeamServer:
    """Each call has a connection of its own, since calls overlap and a connection has a time limit."""

    def __init__(
        self, address: str, connect: Callable[[], AbstractContextManager[Server]], warehouse: str
    ) -> None:
        self.address, self._connect, self._warehouse = address, connect, warehouse

    def search(self, query: str) -> Search:
        with self._connect() as server:
            return server.get("/api/search", Search, q=query)

    def walk(self, ref: str, period: str | None, symptom: Symptom | None) -> Walk:
        with self._connect() as server:
            return server.get("/api/walk", Walk, ref=ref, period=period, symptom=symptom)

    def dashboard(self, ref: str, period: str | None) -> Dashboard:
        with self._connect() as server:
            return server.get("/api/dashboard", Dashboard, ref=ref, period=period)

    def impact(self, ref: str, change: ChangeType | None, to: str | None) -> Impact:
        with self._connect() as server:
            return server.get("/api/impact", Impact, ref=ref, change=change, to=to)

    def probe(self, ref: str, period: str, symptom: Symptom | None, on_cancel: OnCancel) -> Diagnosis:
        asked = {"ref": ref, "period": period, "symptom": symptom, "warehouse": self._warehouse or None}
        with self._connect() as server:
            job = server.post("/api/probes/bisect", ProbeJob, **asked)
            on_cancel(lambda: self._cancel(job.id))
            waits = poll_waits()
            while job.status in (ProbeStatus.QUEUED, ProbeStatus.RUNNING):
                sleep(next(waits))
                job = server.get(f"/api/probes/{job.id}", ProbeJob)
        if job.bisect is None:
            raise UnusableInput(job.error or f"The replay was {job.status}.")
        return job.bisect

    def _cancel(self, job: int) -> None:
        with suppress(UnusableInput), self._connect() as server:
            server.post(f"/api/probes/{job}/cancel", ProbeJob)

    def diff(self, request: gate.Request) -> Report:
        with self._connect() as server:
            return gate.run_gate(replace(request, stored_elsewhere=server.stored()))
