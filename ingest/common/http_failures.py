"""How an HTTP request fails, and whether and when to try again. Feeds, pushes and alerts share it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any

import requests
import urllib3


class Fault(Enum):
    TLS = auto()
    PROXY = auto()
    TIMEOUT = auto()
    CUT_SHORT = auto()
    CONNECTION = auto()
    OTHER = auto()


# The first match counts: most of these are also a ConnectionError or an HTTPError.
_FAULTS = {
    requests.exceptions.SSLError: Fault.TLS,
    requests.exceptions.ProxyError: Fault.PROXY,
    requests.Timeout: Fault.TIMEOUT,
    urllib3.exceptions.TimeoutError: Fault.TIMEOUT,
    urllib3.exceptions.HTTPError: Fault.CUT_SHORT,
    requests.ConnectionError: Fault.CONNECTION,
}
_sending = ContextVar("sending", default=False)

for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: not _sending.get())


class NoReply(Exception):
    """No whole reply came. Its text is only the class name of the library's error."""

    def __init__(self, error: Exception) -> None:
        super().__init__(type(error).__name__)
        self.fault = next((fault for kind, fault in _FAULTS.items() if isinstance(error, kind)), Fault.OTHER)


@contextmanager
def send(session: requests.Session, method: str, url: str, **options: Any) -> Iterator[requests.Response]:
    """One request, with its reply streamed and no redirect followed.

    The libraries' errors and log lines quote URLs and headers, which may be secrets, so none gets out.
    """
    token = _sending.set(True)
    try:
        with session.request(method, url, allow_redirects=False, stream=True, **options) as response:
            yield response
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise NoReply(error) from None
    finally:
        _sending.reset(token)


def is_temporary(status: int) -> bool:
    return status in (408, 429) or status >= 500


def retry_after(response: requests.Response) -> float:
    """The seconds that Retry-After asks for, as a number or a date. Zero if it is absent or malformed."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0
