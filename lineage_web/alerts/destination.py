"""What the kinds of destination share: whose incidents they take, and how they fail."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from graph.models.incident_summary import IncidentSummary
from ingest.common.config import names_in
from lineage_web.alerts.message import Message

TIMEOUT_SECONDS = 15
EVERYONE = "*"


class Undelivered(Exception):
    """Its text is stored and shown, so it never holds a secret, a URL or a reply's own words."""

    def __init__(self, reason: str, permanent: bool = False, wait: float = 0) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.wait = wait
        """Seconds for which the service asks to be left alone."""


class Route(Struct, frozen=True, kw_only=True):
    """Ignores other settings, so that a destination with a mistake in those still collects its alerts."""

    owners: tuple[str, ...] | str = ()
    fallback: bool = False
    affected: bool = False
    """Also take incidents that only affect what these owners own."""
    tier: int | None = None
    burst: Annotated[int, Meta(ge=1, le=1000)] = 10

    @property
    def owner_names(self) -> list[str]:
        return list(names_in(self.owners))

    @property
    def is_fallback(self) -> bool:
        return self.fallback or not self.owner_names

    def serves(self, owners: list[str]) -> bool:
        return not set(map(_plain, self.owner_names)).isdisjoint(map(_plain, owners))

    def admits(self, summary: IncidentSummary) -> bool:
        return self.tier is None or (summary.tier is not None and summary.tier <= self.tier)


class Destination(Route, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """One entry of `alerts`. It only sends: it never touches the database."""

    figures: bool = False
    """Also send the warehouse's figures from a replay, which otherwise need the probe right."""

    pace_seconds: ClassVar[float] = 0
    pages: ClassVar[bool] = False
    """It wakes people, and keeps an alert open until told otherwise."""

    def check(self) -> None:
        """Raises BadConfig if a secret is missing or malformed. Sends nothing."""
        raise NotImplementedError

    def send(self, message: Message) -> str:
        """Returns any remark on a message that was accepted. Raises Undelivered or BadConfig."""
        raise NotImplementedError


def chosen(routes: dict[str, Route], summary: IncidentSummary) -> list[str]:
    """A destination that only listens in, by `*` or `affected`, does not stand in for the fallback."""
    willing = {name: route for name, route in routes.items() if route.admits(summary)}
    is_owned = any(route.serves(summary.owners) for route in willing.values())
    return [
        name
        for name, route in willing.items()
        if route.serves([EVERYONE, *summary.owners, *(summary.notify if route.affected else [])])
        or (route.is_fallback and not is_owned)
    ]


def _plain(owner: str) -> str:
    return owner.strip().removeprefix("@").casefold()
