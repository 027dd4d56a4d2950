"""One POST of an alert. The outbox, not this, tries again. The URL may be a secret, so no error quotes it."""

from collections.abc import Collection
from importlib.metadata import version
from urllib.parse import urlsplit

import requests

from ingest.common.config import BadConfig, Secret
from ingest.common.http_failures import Fault, NoReply, is_temporary, retry_after, send
from lineage_web.alerts.destination import TIMEOUT_SECONDS, Undelivered

LONGEST_WAIT_SECONDS = 3600
THROTTLED_SECONDS = 60
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"Walkback/{version('walkback')}"}
_FAULTS = {
    Fault.TLS: "TLS failed, or its certificate is not trusted",
    Fault.PROXY: "the proxy could not reach it",
    Fault.TIMEOUT: f"no answer in {TIMEOUT_SECONDS} seconds",
    Fault.CONNECTION: "the connection failed",
}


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
    options = {"data": body, "headers": _HEADERS | (headers or {}), "timeout": TIMEOUT_SECONDS}
    try:
        with requests.Session() as session, send(session, "POST", url, **options) as reply:
            if not 200 <= reply.status_code < 300:
                raise _refusal(reply, codes)
    except NoReply as error:
        raise Undelivered(_FAULTS.get(error.fault, f"the request failed ({error})")) from None


def _refusal(reply: requests.Response, codes: Collection[str]) -> Undelivered:
    status = reply.status_code
    if is_temporary(status):
        unasked = THROTTLED_SECONDS if status == 429 else 0
        return Undelivered(f"HTTP {status}", wait=min(retry_after(reply), LONGEST_WAIT_SECONDS) or unasked)
    if status < 400:
        return Undelivered(f"HTTP {status}: redirects are not followed", permanent=True)
    said = next(reply.iter_content(100), b"").decode("ascii", "replace").strip() if codes else ""
    return Undelivered(f"HTTP {status}" + (f": {said}" if said in codes else ""), permanent=True)
