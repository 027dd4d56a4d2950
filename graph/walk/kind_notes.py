"""What a hop could corrupt because of the kind of thing that it is, whatever its SQL says."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from graph.core.facts import Layer
from graph.core.names import Kind
from graph.core.results import Symptom
from graph.core.sql_types import Repeats
from graph.core.words import duration, listed
from graph.project.specs import NodeSpec

HIGH, LOW, EMPTY, STALE, UNSTABLE, DISAGREES = Symptom


class KindRule(NamedTuple):
    name: str
    applies_to: str
    symptoms: tuple[Symptom, ...]
    message: Callable[[NodeSpec], str | None]
    """None where the rule has nothing to say of this node."""


def _tile_filters(spec: NodeSpec) -> str | None:
    if spec.kind != Kind.TILE:
        return None
    if spec.shape and spec.shape.filters:
        filters = listed(spec.shape.filters, most=3)
        return f"The tile filters on {filters}; rows outside that never reach the number."
    return "A filter set on the dashboard, or by the viewer, narrows this number without changing any table."


def _tile_cache(spec: NodeSpec) -> str | None:
    if spec.kind != Kind.TILE:
        return None
    seconds = dict(spec.properties).get("cache_seconds", "")
    if seconds.isdecimal() and 0 < int(seconds[:10]) < 10**9:
        lifetime = duration(timedelta(seconds=int(seconds)))
        return f"The result is cached for {lifetime}, so it can be that much older than the tables."
    return "If the BI tool caches this result, the tile can be older than the tables."


def _metric_grain(spec: NodeSpec) -> str | None:
    if spec.kind != Kind.METRIC:
        return None
    if spec.shape and not spec.shape.aggregates:
        return "It lists rows as they are, so rows repeated or lost upstream are repeated or lost here too."
    what = listed(spec.shape.aggregates, most=2) if spec.shape else "The aggregate"
    ignores_repeats = spec.columns and all(each.repeats is Repeats.IGNORED for each in spec.columns)
    faults = "wrong or missing" if ignores_repeats else "repeated or missing"
    return f"{what} takes whatever rows arrive, so {faults} rows change it with no error."


def _stored_lag(spec: NodeSpec) -> str | None:
    if spec.kind != Kind.TABLE or not spec.is_model:
        return None
    return "If its build is skipped, or runs before its inputs are ready, it keeps older numbers."


def _view_logic(spec: NodeSpec) -> str | None:
    if spec.kind != Kind.VIEW:
        return None
    return "It is a view: an edit to its SQL changes past periods too, at once and with no load."


def _landed(spec: NodeSpec) -> bool:
    return spec.kind in (Kind.FILE, Kind.TOPIC) or (spec.layer == Layer.RAW and not spec.is_model)


def _only(applies: Callable[[NodeSpec], bool], message: str) -> Callable[[NodeSpec], str | None]:
    return lambda spec: message if applies(spec) else None


def _connector(spec: NodeSpec) -> bool:
    return spec.kind == Kind.CONNECTOR


def _unexplained(spec: NodeSpec) -> bool:
    return spec.kind == Kind.TABLE and not spec.is_model and spec.layer not in (Layer.SOURCE, Layer.RAW)


KIND_RULES = (
    KindRule("tile-filters", "a tile", (LOW, EMPTY, DISAGREES), _tile_filters),
    KindRule("tile-cache", "a tile", (STALE, UNSTABLE, DISAGREES), _tile_cache),
    KindRule("metric-grain", "a metric", (HIGH, LOW, DISAGREES), _metric_grain),
    KindRule("table-lags", "a table built by SQL", (STALE, LOW, EMPTY, DISAGREES), _stored_lag),
    KindRule("view-edited", "a view", (UNSTABLE, DISAGREES), _view_logic),
    KindRule(
        "redelivery",
        "raw files, a topic or a raw table",
        (HIGH, UNSTABLE),
        _only(_landed, "A batch delivered twice repeats its rows, unless the next hop removes duplicates."),
    ),
    KindRule(
        "delivery-gap",
        "raw files, a topic or a raw table",
        (LOW, EMPTY, STALE),
        _only(
            _landed,
            "A batch that never arrived, or arrived after the build, leaves a gap that raises no error.",
        ),
    ),
    KindRule(
        "connector-behind",
        "a connector",
        (LOW, EMPTY, STALE),
        _only(
            _connector,
            "If it stops or falls behind, changes are missing downstream though production has them.",
        ),
    ),
    KindRule(
        "connector-resnapshot",
        "a connector",
        (HIGH, UNSTABLE),
        _only(
            _connector,
            "After losing its position it sends the whole table again, repeating rows already delivered.",
        ),
    ),
    KindRule(
        "connector-missed-ddl",
        "a connector",
        (LOW, EMPTY, DISAGREES),
        _only(
            _connector, "A column added, renamed or retyped in production can arrive as null, or not at all."
        ),
    ),
    KindRule(
        "application",
        "a production table",
        (),
        _only(
            lambda spec: spec.layer == Layer.SOURCE,
            "If the number is already wrong here, the fault is in the application, not in the pipeline.",
        ),
    ),
    KindRule(
        "unknown-loader",
        "a table that no known SQL fills",
        tuple(Symptom),
        _only(
            _unexplained,
            "Whatever fills this table is not in the graph, so it could drop, repeat or delay rows unseen.",
        ),
    ),
)
STOCK_RULES = frozenset(rule.name for rule in KIND_RULES)
