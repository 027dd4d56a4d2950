"""What a node holds, in a sentence."""

from collections.abc import Sequence

from graph.core.facts import Layer
from graph.core.names import Kind
from graph.core.results import CheckResult
from graph.core.sql_types import Shape
from graph.core.words import listed
from graph.project.specs import NodeSpec
from graph.state.check_kinds import uniqueness_checks

_BY_KIND = {
    Kind.FILE: "Files as they were delivered.",
    Kind.TOPIC: "A stream of messages.",
    Kind.CONNECTOR: "No data of its own: it carries changes from its source.",
    Kind.JOB: "No data of its own: it turns its inputs into its outputs.",
    Kind.EXTERNAL: "Something outside the platform that reads this data.",
    Kind.DASHBOARD: "A dashboard.",
}


def holds(spec: NodeSpec, checks: Sequence[CheckResult]) -> str:
    if spec.holds:
        return spec.holds
    if spec.kind == Kind.TILE:
        display = dict(spec.properties).get("display")
        place = f" on {spec.context}" if spec.context else ""
        return f"The result of its query, shown{f' as {display}' if display else ''}{place}."
    if spec.shape:
        return _definition(spec.shape)
    if keys := [*spec.keys, *(key for key, _ in uniqueness_checks(checks) if key)]:
        return f"One row per {listed(keys[0], most=6)}." if keys[0] else "A single row."
    if spec.kind in _BY_KIND:
        return _BY_KIND[spec.kind]
    if spec.layer == Layer.SOURCE:
        return "The application's own records. No key is known."
    return "Its grain is not known: no key is declared, tested or evident from the SQL."


def _definition(shape: Shape) -> str:
    what = listed(shape.aggregates) if shape.aggregates else "Rows, with no aggregate"
    grain = f", per {listed(shape.grain)}" if shape.grain else ""
    return f"{what}{grain}{', where ' + ' and '.join(shape.filters) if shape.filters else ', unfiltered'}."
