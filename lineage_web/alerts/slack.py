"""Slack's incoming webhooks. Users' text goes only into `plain_text`, where nothing is markup."""

import html
from typing import Any, ClassVar

import msgspec

from ingest.common.config import Secret
from lineage_web.alerts.destination import Destination
from lineage_web.alerts.message import Message, one_line
from lineage_web.alerts.posting import post, url_in

LONGEST_HEADER = 150
LONGEST_SECTION = 3000
_ERRORS = (
    "action_prohibited", "channel_is_archived", "channel_not_found", "invalid_blocks", "invalid_payload",
    "invalid_token", "no_active_hooks", "no_service", "no_team", "team_disabled",
)  # fmt: skip


class Slack(Destination, frozen=True, kw_only=True, tag="slack"):
    url: Secret
    pace_seconds: ClassVar[float] = 1

    def check(self) -> None:
        url_in(self.url)

    def send(self, message: Message) -> str:
        post(url_in(self.url), msgspec.json.encode(_payload(message)), codes=_ERRORS)
        return ""


def _payload(message: Message) -> dict[str, Any]:
    header = _fitted(message.headline, LONGEST_HEADER)
    lines = message.lines if header == _escaped(message.headline) else [message.title, *message.lines]
    blocks = [_plain("header", header), *(_plain("section", text) for text in _sections(lines))]
    if links := " · ".join(f"<{_escaped(link)}|{text}>" for text, link in message.links.items()):
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": links, "verbatim": True}})
    return {
        # What a phone's notification shows.
        "text": _escaped(message.headline),
        "mrkdwn": False,
        "blocks": blocks,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _sections(lines: list[str]) -> list[str]:
    sections: list[str] = []
    for line in map(_escaped, lines):
        if sections and _length(joined := f"{sections[-1]}\n{line}") <= LONGEST_SECTION:
            sections[-1] = joined
        else:
            sections.append(line)
    return sections


def _plain(block: str, text: str) -> dict[str, Any]:
    return {"type": block, "text": {"type": "plain_text", "text": text, "emoji": False}}


def _fitted(text: str, limit: int) -> str:
    """Cut before it is escaped, so that no entity is cut in half."""
    cuts = (_escaped(one_line(text, longest)) for longest in range(limit, 0, -1))
    return next(cut for cut in cuts if _length(cut) <= limit)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _length(text: str) -> int:
    """Counts UTF-16 units, the stricter way: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2
