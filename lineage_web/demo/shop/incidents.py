"""The three faults planted in the demo."""

from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Incident:
    title: str
    tile: str
    day_offset: int
    """Days from the demo's last day: 0, or negative."""
    symptom: str
    story: str
    origin: str
    steps: tuple[tuple[str, str], ...]
    """What to do on the page, and what that shows."""

    def day(self, last_day: date) -> date:
        return last_day + timedelta(days=self.day_offset)


DUPLICATE_KEY = Incident(
    title="A duplicate key inflates revenue",
    tile="tile:Revenue/Net revenue",
    day_offset=0,
    symptom="too-high",
    story="The German storefront relaunched with two depots, so dim_stores lists it twice.",
    origin="core.dim_stores",
    steps=(
        (
            "Click dim_stores under Suspects.",
            "Its uniqueness check failed on this day, after passing on all the others.",
        ),
        (
            "Click fct_orders under Hops, then Ask the warehouse.",
            "One query confirms that the join to dim_stores repeats orders.",
        ),
        (
            "Click Bisect the number.",
            "Of all the hops, dim_stores departs first. One region carries the difference.",
        ),
        ("Click Copy for chat.", "The cause, the tiles affected, the owner and a link are ready to paste."),
    ),
)
CONNECTOR_GAP = Incident(
    title="The connector skips eight hours",
    tile="tile:Revenue/Net revenue",
    day_offset=-9,
    symptom="too-low",
    story="The orders connector was down from 09:00 to 17:00, and resumed without the changes between.",
    origin="connector:orders-cdc",
    steps=(
        ("Click orders-cdc under Suspects.", "The connector counts changes that it never delivered."),
        (
            "Click Bisect the number.",
            "Production has all its rows, and stg_orders is the first table to lack some.",
        ),
        ("Click orders under Hops, then Blast radius.", "This is all that depends on the production table."),
        (
            "Choose amount_cents under Column, then Rename.",
            "Nothing would raise an error, yet the revenue tiles would silently change.",
        ),
    ),
)
TILE_FILTER = Incident(
    title="A filter is added to a tile",
    tile="tile:Revenue/Paid orders",
    day_offset=-4,
    symptom="too-low",
    story="Someone saved the tile with marketplace orders filtered out.",
    origin="tile:Revenue/Paid orders",
    steps=(
        (
            "Click Paid orders under Changed on this path.",
            "The diff shows the new filter. It lowers every day alike, so no check or trend could see it.",
        ),
        (
            "Click revenue_daily under Hops.",
            "The table behind the tile loaded as usual, so the data is not at fault.",
        ),
        (
            "Click Open incident.",
            "It keeps the evidence as it stood, with notes and a cause for the post-mortem.",
        ),
    ),
)
INCIDENTS = (DUPLICATE_KEY, CONNECTOR_GAP, TILE_FILTER)
