"""One POST. The URL may be a secret, and the libraries' errors and log lines quote it, so none gets out."""

import logging
from collections.abc import Collection
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from time import time
from urllib.parse import urlsplit

import requests

from ingest.common.config import BadConfig, Secret
from lineage_web.alerts.destination import TIMEOUT_SECONDS, Undelivered

LONGEST_WAIT_SECONDS = 3600
THROTTLED_SECONDS = 60
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"Walkback/{version('walkback')}"}
_FAULTS = {
    requests.exceptions.SSLError: "TLS failed, or its certificate is not trusted",
    requests.exceptions.ProxyError: "the proxy could not reach it",
    requests.Timeout: f"no answer in {TIMEOUT_SECONDS} seconds",
    requests.ConnectionError: "the connection failed",
}
_posting = ContextVar("posting", default=False)

for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: not _posting.get())


def is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def url_in(secret: Secret) -> str:
    if not is_url(url := secret.reveal()):
        raise BadConfig(f"{secret.place} does not hold a URL that begins with https://")
    return url


def post(url: str, body: bytes, headers: dict[str, str] | None = None, codes: Collection[str] = ()) -> None:
    """`codes` are the replies that are safe to repeat in an error."""
    token = _posting.set(True)
    try:
        with requests.post(
            url,
            data=body,
            headers=_HEADERS | (headers or {}),
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
            stream=True,
        ) as reply:
            if not 200 <= reply.status_code < 300:
                raise _refusal(reply, codes)
    except (OSError, ValueError) as error:
        known = (reason for kind, reason in _FAULTS.items() if isinstance(error, kind))
        raise Undelivered(next(known, f"the request failed ({type(error).__name__})")) from None
    finally:
        _posting.reset(token)


def _refusal(reply: requests.Response, codes: Collection[str]) -> Undelivered:
    status = reply.status_code
    if status in (408, 429) or status >= 500:
        wait = _seconds(reply.headers.get("Retry-After", "").strip())
        return Undelivered(f"HTTP {status}", wait=wait or THROTTLED_SECONDS * (status == 429))
    if status < 400:
        return Undelivered(f"HTTP {status}: redirects are not followed", permanent=True)
    said = next(reply.iter_content(100), b"").decode("ascii", "replace").strip() if codes else ""
    return Undelivered(f"HTTP {status}" + (f": {said}" if said in codes else ""), permanent=True)


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time() if date else int(retry_after)
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_WAIT_SECONDS)
