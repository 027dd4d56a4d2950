"""A team's server, as the `--server` of `ingest`, `diff` and `mcp` uses it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import msgspec

from graph.core.results import NodeBrief
from graph.core.words import listed
from graph.project.held import Held
from ingest.common.errors import UnusableInput
from ingest.common.http import Limits, Refused, Service, ServiceError
from ingest.common.progress import Progress, silent
from ingest.diff.facts import FactSet
from ingest.diff.stored import Stored
from ingest.inputs.folders import gather
from ingest.inputs.formats import read_all
from ingest.pipeline.ingesting import Request
from ingest.pipeline.summary import Summary
from ingest.push.payloads import MEDIA_TYPE, PushPayload, ReadingPayload, StoredSource, Terms, unpack
from ingest.push.reviews import REVIEW_MEDIA_TYPE, Publication, Published
from ingest.readers.shared.reading import InputProblem, Reading
from ingest.sources.review import ANY_HOLD

if TYPE_CHECKING:
    from ingest.inputs.commits import Commit

T = TypeVar("T")

TOKEN_VARIABLE = "WALKBACK_TOKEN"
_LONGEST_POLL_SECONDS = 2


class _Job(msgspec.Struct):
    id: int
    status: str
    step: str
    done: int
    total: int
    error: str
    summary: Summary | None


class _Refusal(msgspec.Struct):
    detail: str = ""
    candidates: list[NodeBrief] = []


class Server:
    def __init__(self, url: str, token: str) -> None:
        self._token = token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._service = Service("Walkback", url, lambda _: headers, Limits(total_seconds=2 * 3600))
        self._terms: Terms | None = None
        self._last_facts: object = None

    def close(self) -> None:
        self._service.close()

    def get(self, path: str, kind: type[T], **query: object) -> T:
        return self._call("GET", path, _decoder(kind), params=query)

    def post(self, path: str, kind: type[T], **body: object) -> T:
        given = {name: value for name, value in body.items() if value is not None}
        return self._call("POST", path, _decoder(kind), json=given)

    def terms(self) -> Terms:
        self._terms = self._terms or self.get("/api/push", Terms)
        return self._terms

    def time_zone(self) -> ZoneInfo:
        """Days begin where the server says, whatever this machine's setting."""
        return ZoneInfo(self.terms().time_zone)

    def ingest(self, paths: Sequence[Path], request: Request, progress: Progress = silent) -> Summary:
        progress("Finding files", 0, 0)
        files, problems = gather(paths)
        progress("Reading files", 0, 0)
        return self.send(read_all(files, request.options()), problems, request, progress)

    def send_commit(self, readings: Sequence[Reading], commit: "Commit", request: Request) -> None:
        """Only what was defined: a commit's checks and loads are not history."""
        defining = [
            Reading(
                each.format,
                replace(each.root, commit=commit.id, author=commit.author, edits=()),
                each.source,
                each.label,
                facts=each.facts,
                passed_over=each.passed_over,
            )
            for each in readings
        ]
        if (facts := [(each.source, each.facts) for each in readings if each.facts]) != self._last_facts:
            self.send(defining, [], replace(request, at=commit.at, accept=ANY_HOLD), silent)
            self._last_facts = facts

    def send(
        self,
        readings: Sequence[Reading],
        problems: Sequence[InputProblem],
        request: Request,
        progress: Progress,
    ) -> Summary:
        sent = tuple(map(ReadingPayload.of, readings))
        payload = PushPayload(sent, tuple(problems), request.source, request.at, request.accept)
        summary = self._deliver(payload, progress)
        if (theirs := self.terms().version) != (ours := version("walkback")):
            summary.notes.append(f"The files were read by Walkback {ours}, and the server runs {theirs}.")
        return summary

    def stored(self) -> Stored:
        """Today's facts, and when each source last sent any."""
        sources = unpack(self._call("GET", "/api/facts", bytes), list[StoredSource])
        facts = [Held(id, fact, each.key, why) for each in sources for id, fact, why in each.facts]
        labels = {each.key: each.label for each in sources}
        return FactSet(facts, labels, []), {each.key: each.as_of for each in sources}

    def publish(self, publication: Publication) -> str:
        """Gives the link to it."""
        request = {"data": publication.encoded(), "headers": {"Content-Type": REVIEW_MEDIA_TYPE}}
        return self._call("POST", "/api/reviews", _decoder(Published), **request).link

    def _deliver(self, payload: PushPayload, progress: Progress) -> Summary:
        data, limit = payload.packed(), self.terms().max_bytes
        if len(data) > limit:
            raise UnusableInput(
                f"What was read packs to {len(data):,} bytes, and the server takes {limit:,}. "
                "Send each source by itself."
            )
        progress("Sending", 0, 0)
        job = self._call("POST", "/api/push", _decoder(_Job), data=data, headers={"Content-Type": MEDIA_TYPE})
        waits = poll_waits()
        while job.status in ("queued", "running"):
            progress(job.step or "Waiting for the server", job.done, job.total)
            sleep(next(waits))
            job = self.get(f"/api/jobs/{job.id}", _Job)
        if job.summary is None:
            raise UnusableInput(job.error)
        return job.summary

    def _call(self, method: str, path: str, parse: Callable[[bytes], T], **request: Any) -> T:
        with self._explained():
            return self._service.call(method, path, parse, **request)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if refusal.status == 401:
                why = "is not a valid token there" if self._token else "is not set"
                raise UnusableInput(f"{self._service.url} needs a token: {TOKEN_VARIABLE} {why}.") from None
            detail = _detail(refusal.body) if refusal.status in (400, 403, 404, 409, 413) else ""
            detail = detail.replace(self._token, "***") if self._token else detail
            raise UnusableInput(
                f"{self._service.url} refused: {detail}" if detail else str(refusal)
            ) from None
        except ServiceError as error:
            raise UnusableInput(str(error)) from None


def poll_waits() -> Iterator[float]:
    """The seconds to wait before each look at a server's job."""
    wait = 0.05
    while True:
        yield (wait := min(1.5 * wait, _LONGEST_POLL_SECONDS))


def _decoder(kind: type[T]) -> Callable[[bytes], T]:
    def decode(body: bytes) -> T:
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.DecodeError:
            raise ValueError from None

    return decode


def _detail(body: bytes) -> str:
    try:
        refusal = _decoder(_Refusal)(body)
    except ValueError:
        return ""
    candidates = listed((each.node for each in refusal.candidates), most=10)
    return refusal.detail[:500] + (f" Candidates: {candidates}." if candidates else "")
