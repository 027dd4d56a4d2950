"""A POST of JSON, signed as the Standard Webhooks specification says."""

import base64
import hmac
import time

import msgspec

from ingest.common.config import BadConfig, Secret
from lineage_web.alerts.destination import Destination
from lineage_web.alerts.message import Message
from lineage_web.alerts.posting import post, url_in

SHORTEST_KEY = 24


class Webhook(Destination, frozen=True, kw_only=True, tag="webhook"):
    url: Secret
    signing_key: Secret

    def check(self) -> None:
        url_in(self.url)
        self._key()

    def send(self, message: Message) -> str:
        data = {
            "key": message.key,
            "incidents": message.incidents,
            "headline": message.headline,
            "lines": message.lines,
            "link": message.link,
            "incident_link": message.incident_link,
            "summary": message.summary,
        }
        body = msgspec.json.encode(
            {"type": f"incident.{message.event}", "timestamp": message.at, "data": data}
        )
        now = str(int(time.time()))
        signature = hmac.digest(self._key(), f"{message.id}.{now}.".encode() + body, "sha256")
        headers = {
            "webhook-id": message.id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        post(url_in(self.url), body, headers)
        return ""

    def _key(self) -> bytes:
        text = self.signing_key.reveal().removeprefix("whsec_")
        try:
            key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            key = b""
        if len(key) < SHORTEST_KEY:
            place = self.signing_key.place
            raise BadConfig(
                f"{place} must hold {SHORTEST_KEY} bytes or more in base64: openssl rand -base64 32"
            )
        return key
