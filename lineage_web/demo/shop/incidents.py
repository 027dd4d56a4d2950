"""The faults planted in the demo, each with a harmless edit to its path on the same day."""

from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Edit:
    """The project's file holds the SQL after it. It changes no row, so the warehouse is true of both."""

    file: str
    before: str
    after: str


@dataclass(frozen=True)
class Incident:
    title: str
    tile: str
    day_offset: int
    """Days from the demo's last day: 0, or negative."""
    symptom: str
    story: str
    origin: str
    harmless_edit: Edit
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
    harmless_edit=Edit("models/core/fct_orders.sql", "orders.discount", "coalesce(orders.discount, 0)"),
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
            "Click Replay the number.",
            "It gives the revenue that the repeated store adds, and clears the day's edit to fct_orders.",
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
    harmless_edit=Edit("models/core/fct_orders.sql", "= 'paid'", "in ('paid', 'settled')"),
    steps=(
        ("Click orders-cdc under Suspects.", "The connector counts changes that it never delivered."),
        (
            "Click Replay the number.",
            "It clears the day's edit, and fct_orders matches its inputs: the orders were lost before it.",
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
    harmless_edit=Edit("models/marts/revenue_daily.sql", "", "where channel <> 'test'\n"),
    steps=(
        (
            "Click Paid orders under Changed on this path.",
            "The diff shows the new filter. It lowers every day alike, so no check or trend could see it.",
        ),
        (
            "Click Replay the number.",
            "It gives the orders that the filter drops, and clears the day's edit to revenue_daily.",
        ),
        (
            "Click Open incident.",
            "It keeps the evidence as it stood, with notes and a cause for the post-mortem.",
        ),
    ),
)
LATE_ROWS = Incident(
    title="An incremental model misses late rows",
    tile="tile:Revenue/Refunds paid",
    day_offset=-6,
    symptom="too-low",
    story="The day's twelve largest refunds were recorded the next morning, after fct_refunds was built.",
    origin="core.fct_refunds",
    harmless_edit=Edit("models/marts/refunds_daily.sql", "", "where refund_amount > 0\n"),
    steps=(
        (
            "Click refunds_daily under Changed on this path.",
            "Every check passed and every load was on time, so this new filter is the only lead.",
        ),
        (
            "Click Replay the number.",
            "It clears the filter. Recomputed from its inputs, fct_refunds has the missing amount.",
        ),
        (
            "Click fct_refunds under Hops.",
            "Its watermark takes only refunds paid after the last one that it holds.",
        ),
    ),
)
INCIDENTS = (DUPLICATE_KEY, CONNECTOR_GAP, TILE_FILTER, LATE_ROWS)
