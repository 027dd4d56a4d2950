"""PagerDuty's Events API v2."""

from typing import Any, ClassVar, Literal

import msgspec

from ingest.common.config import Secret
from lineage_web.alerts.destination import Destination
from lineage_web.alerts.message import Action, Message, one_line
from lineage_web.alerts.posting import is_url, post

LONGEST_SUMMARY = 1024


class PagerDuty(Destination, frozen=True, kw_only=True, tag="pagerduty"):
    routing_key: Secret
    url: str = "https://events.pagerduty.com/v2/enqueue"
    severity: Literal["critical", "error", "warning", "info"] | None = None
    # Events are handled after they are accepted, so a gap also keeps a resolve ahead of the next trigger.
    pace_seconds: ClassVar[float] = 1
    pages: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not is_url(self.url):
            raise ValueError("url must begin with https://")

    def check(self) -> None:
        self.routing_key.reveal()

    def send(self, message: Message) -> str:
        event: dict[str, Any] = {
            "routing_key": self.routing_key.reveal(),
            "event_action": message.action,
            "dedup_key": message.key,
        }
        if message.action == Action.TRIGGER:
            event |= {"payload": self._payload(message), "client": "Walkback"}
            if links := [{"href": link, "text": text} for text, link in message.links.items()]:
                event |= {"client_url": message.link, "links": links}
        post(self.url, msgspec.json.encode(event))
        return ""

    def _payload(self, message: Message) -> dict[str, Any]:
        summary = message.summary
        headline, suspect = message.headline, summary.suspect if summary else None
        # This line is all that a text message or a call carries.
        if suspect and suspect.confident and suspect.headline not in headline:
            headline += f" (likely cause: {suspect.title}, {suspect.headline})"
        by_tier = "critical" if summary and summary.tier == 1 else "error"
        return {
            "summary": one_line(headline, LONGEST_SUMMARY),
            "source": one_line(summary.node if summary else "", 255) or "Walkback",
            "severity": "info" if message.event == "test" else self.severity or by_tier,
            "timestamp": message.at,
            "custom_details": {"finding": "\n".join(message.lines)},
        }
