"""A Kafka Connect cluster: each connector's config, status and topics."""

from base64 import b64encode
from collections.abc import Iterator

from ingest.common.config import Secret
from ingest.common.http import Headers, Limits, Service
from ingest.feeds.feed import Cursor, FeedError, Pull, downloaded
from ingest.feeds.http import HttpFeed, encoded, place_of, segment
from ingest.readers.shared.loose_json import at

NAME = "Kafka Connect"


class KafkaConnectFeed(HttpFeed, frozen=True, kw_only=True, tag="kafka-connect"):
    user: str = ""
    password: Secret | None = None
    token: Secret | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.user) != bool(self.password) or (self.token and self.user):
            raise ValueError("give user and password, or token, or none of them")

    def pulls(self, cursor: Cursor) -> Iterator[Pull]:
        replies = {}
        # Kafka Connect answers 409 while it rebalances.
        with Service(NAME, self.url, self._log_in, Limits(busy_statuses=(409,))) as service:
            connectors = service.get("/connectors", dict, expand=["info", "status"])
            for name, connector in sorted(connectors.items()):
                if "connector.class" not in at(connector, "info", "config"):
                    raise FeedError(f"{NAME} listed a connector without its config.")
                replies[f"connectors/{segment(name)}.json"] = encoded(connector)
                # 403 where topic tracking is off, and 404 before Kafka 2.5.
                if topics := service.find(f"/connectors/{segment(name)}/topics", dict, absent=(403, 404)):
                    replies[f"topics/{segment(name)}.json"] = encoded(topics)
        yield Pull(downloaded(place_of(self.url), replies), whole=True)

    def _log_in(self, service: Service) -> Headers:
        if self.password:
            pair = f"{self.user}:{self.password.reveal()}".encode(errors="surrogateescape")
            return {"Authorization": f"Basic {b64encode(pair).decode()}"}
        return {"Authorization": f"Bearer {self.token.reveal()}"} if self.token else {}
