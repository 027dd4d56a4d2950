"""Calls to another service, within limits of size and time. No error quotes a secret or a reply."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from time import monotonic, sleep
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from ingest.common.http_failures import Fault, NoReply, is_temporary, retry_after, send

T = TypeVar("T")


Json = dict[str, Any]


Headers = Mapping[str, str]


_USUAL_HEADERS = {"Accept": "application/json, */*;q=0.5", "User-Agent": "walkback"}


_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}


_FAULTS = {Fault.TIMEOUT: "did not answer in time", Fault.CUT_SHORT: "broke off its reply"}
_ADVICE = {401: " Check the credentials.", 403: " Check what the account may see.", 404: " Check the URL."}


@dataclass(frozen=True)
class Limits:
    attempts: int = 5
    first_wait: float = 1
    """It doubles with each attempt, unless Retry-After asks for more."""
    longest_wait: float = 330
    """dbt Cloud shuts a client out for five minutes."""
    connect_seconds: float = 10
    silence_seconds: float = 120
    total_seconds: float = 1800
    reply_bytes: int = 256 * 2**20
    total_bytes: int = 2**30
    """A pull is held in memory."""
    busy_statuses: tuple[int, ...] = ()
    """Those by which this service, unlike others, asks for another try."""


class ServiceError(Exception):
    """A call failed. Its text may be stored and shown."""

    def __init__(self, message: str, temporary: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.temporary, self.retry_after = temporary, retry_after


class Refused(ServiceError):
    def __init__(self, message: str, response: requests.Response, body: bytes, temporary: bool) -> None:
        self.status, self.body = response.status_code, body
        super().__init__(message, temporary, retry_after(response))


class _Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        # Otherwise ~/.netrc would replace the Authorization header.
        self.auth = lambda request: request

    def get_redirect_target(self, resp: requests.Response) -> None:
        """A redirect could carry the credentials to another host."""


class Service:
    """`login` gives the headers that prove who is calling. It is asked again when they are refused."""

    def __init__(
        self, name: str, url: str, login: Callable[["Service"], Headers], limits: Limits | None = None
    ) -> None:
        self.name, self.url = name, url.rstrip("/")
        self._login, self._limits = login, limits or Limits()
        self._headers: Headers | None = None
        self._session = _Session()
        self.renew_limits()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def renew_limits(self) -> None:
        """For the next pull, once the last is out of memory."""
        self._deadline = monotonic() + self._limits.total_seconds
        self._received = 0

    def get(self, path: str, kind: type[T], **query: Any) -> T:
        """The reply, which must be JSON of this kind: a dict or a list."""
        return self.call("GET", path, lambda body: _json(body, kind), params=query)

    def find(self, path: str, kind: type[T], absent: Collection[int] = (404,), **query: Any) -> T | None:
        """As `get`, for what a service may lack."""
        try:
            return self.get(path, kind, **query)
        except Refused as refusal:
            if refusal.status in absent:
                return None
            raise

    def log_in(self, path: str, key: str, advice: Mapping[int, str] | None = None, **request: Any) -> str:
        """Posts credentials, and returns the token that the reply has under `key`. `advice` is by status."""
        try:
            token = self._with_retries("POST", path, lambda body: _json(body, dict), request).get(key)
        except Refused as refusal:
            # Looker answers a wrong secret with 404. Only `Refused` is taken for something absent.
            remedy = (advice or {}).get(refusal.status, "Check the URL and the credentials.")
            said = f"{self.name} refused the login ({refusal.status}). {remedy}"
            raise ServiceError(said if refusal.status in (400, 401, 403, 404) else str(refusal)) from None
        if not token or not isinstance(token, str):
            raise ServiceError(f"{self.name} accepted the login, but sent no token.")
        return token

    def call(self, method: str, path: str, parse: Callable[[bytes], T], **request: Any) -> T:
        """A reply for which `parse` raises ValueError is taken to be cut short, and asked for again."""
        self._headers = self._login(self) if self._headers is None else self._headers
        own = request.pop("headers", {})
        try:
            return self._with_retries(method, path, parse, {**request, "headers": {**own, **self._headers}})
        except Refused as refusal:
            if refusal.status != 401 or (renewed := self._login(self)) == self._headers:
                raise
        self._headers = renewed
        return self._with_retries(method, path, parse, {**request, "headers": {**own, **renewed}})

    def _with_retries(self, method: str, path: str, parse: Callable[[bytes], T], request: Json) -> T:
        limits = self._limits
        backoff = wait_exponential(multiplier=limits.first_wait)

        def wait(state: RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return max(backoff(state), error.retry_after if isinstance(error, ServiceError) else 0)

        def give_up(state: RetryCallState) -> bool:
            longest = min(limits.longest_wait, self._deadline - monotonic())
            return state.attempt_number >= limits.attempts or state.upcoming_sleep > longest

        temporary = retry_if_exception(lambda error: isinstance(error, ServiceError) and error.temporary)
        retrying = Retrying(retry=temporary, wait=wait, stop=give_up, sleep=sleep, reraise=True)
        return retrying(self._attempt, method, path, parse, request)

    def _attempt(self, method: str, path: str, parse: Callable[[bytes], T], request: Json) -> T:
        call = f"{method} {path}"
        headers = {**_USUAL_HEADERS, **request.get("headers", {})}
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise ServiceError(f"The token for {self.name} holds a line break or another odd character.")
        timeout = (self._limits.connect_seconds, self._limits.silence_seconds)
        options = {**request, "headers": headers, "timeout": timeout}
        try:
            with send(self._session, method, self.url + path, **options) as response:
                body = b"".join(self._chunks(response))
        except NoReply as error:
            if error.fault == Fault.TLS:
                raise ServiceError(
                    f"TLS to {self.url} failed. For a private authority, set REQUESTS_CA_BUNDLE."
                ) from None
            raise self._bad_reply(call, _FAULTS.get(error.fault, "could not be reached")) from None
        if not 200 <= response.status_code < 300:
            raise self._refusal(call, response, body)
        try:
            return parse(body)
        except (ValueError, RecursionError):
            raise self._bad_reply(call, "sent a reply that is cut short, or is not from its API") from None

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        limits, before = self._limits, self._received
        # read1 returns whatever has come, so a trickle cannot outlast the deadline.
        while chunk := response.raw.read1(2**16, decode_content=True):
            self._received += len(chunk)
            if self._received - before > limits.reply_bytes:
                raise ServiceError(f"A reply of {self.name} is over {limits.reply_bytes // 2**20:,} MB.")
            if self._received > limits.total_bytes:
                raise ServiceError(f"{self.name} sent over {limits.total_bytes // 2**20:,} MB in all.")
            if monotonic() > self._deadline:
                raise ServiceError(f"{self.name} took over {limits.total_seconds / 60:g} minutes in all.")
            yield chunk

    def _bad_reply(self, call: str, what: str) -> ServiceError:
        return ServiceError(f"{self.name} at {self.url} {what} ({call}).", temporary=True)

    def _refusal(self, call: str, response: requests.Response, body: bytes) -> Refused:
        status = response.status_code
        advice = " Redirects are not followed: give the final URL." if 300 <= status < 400 else ""
        said = f"{self.name} answered {status}{_PHRASES.get(status, '')} to {call}."
        temporary = is_temporary(status) or status in self._limits.busy_statuses
        return Refused(said + _ADVICE.get(status, advice), response, body, temporary)


def check_url(setting: str, url: str) -> None:
    """Raises ValueError. URLs are shown and stored, so they may not hold credentials."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable() or set(url) & set("@?# "):
        raise ValueError(f"{setting} must be like https://host.example.com, with no user, password or query")


def _json(body: bytes, kind: type[T]) -> T:
    if not isinstance(value := json.loads(body), kind):
        raise ValueError
    return value
