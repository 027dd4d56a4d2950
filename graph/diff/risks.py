"""What a change brings in that breaks nothing yet: hazards, and tagged data in new places."""

from collections import Counter
from collections.abc import Iterator

from graph.diff.edits import Edits
from graph.diff.pairing import Pair
from graph.diff.results import Difference, DifferenceKind, TagFlow
from graph.lookup.memory_graph import MemoryGraph
from graph.project.specs import HazardSpec, NodeSpec
from graph.tags.spread import Landing, Protection, Spread, spreads, tagged_in

_EXPOSED = (Protection.UNPROTECTED, Protection.LEAVES)


def new_hazards(pair: Pair, edits: Edits) -> Iterator[Difference]:
    """A hazard's wording follows renames, so one is only new where its rule fires more often than it did."""
    before, after = pair.before.nodes(edits.touched), pair.after.nodes(edits.touched)
    # One that left a node and turns up in an added one has only moved.
    moved: Counter[str] = Counter()
    for key, spec in before.items():
        moved += _rules(spec) - _rules(after.get(key))
    for key, spec in after.items():
        old = before.get(edits.renames.tables.get(key, key))
        more = _rules(spec) - _rules(old)
        if key in edits.added:
            more, moved = more - moved, moved - more
        known = {each.hazard.message for each in _shown(old)}
        for each in _shown(spec):
            hazard = each.hazard
            if more[hazard.rule] and hazard.message not in known:
                more[hazard.rule] -= 1
                statement = pair.after.statements([each.statement])[each.statement]
                yield Difference(
                    spec.ref, DifferenceKind.HAZARD, hazard.message, rule=hazard.rule,
                    file=statement.file, line=statement.line + hazard.line - 1,
                )  # fmt: skip


def _shown(spec: NodeSpec | None) -> list[HazardSpec]:
    return [each for each in spec.hazards if not each.hazard.quiet] if spec else []


def _rules(spec: NodeSpec | None) -> Counter[str]:
    return Counter(each.hazard.rule for each in _shown(spec))


def new_tag_flows(pair: Pair, edits: Edits) -> tuple[list[str], list[TagFlow]]:
    """Every tag that could be followed, and the new places that each is exposed in."""
    before = {
        (spread.tag, landing.node): landing
        for spread in _spreads(pair.before)
        for landing in spread.landings
        if landing.protection != Protection.PROTECTED
    }
    after = _spreads(pair.after)
    keys = {spec.ref: key for key, spec in pair.after.nodes(list(edits.renames.columns)).items()}
    flows = []
    for spread in after:
        for landing in (each for each in spread.landings if each.protection in _EXPOSED):
            was = before.get((spread.tag, edits.renames.tables.get(landing.node, landing.node)))
            renames = edits.renames.columns.get(keys.get(landing.node, ""), {})
            known = was.columns if was else []
            columns = [
                name for name in landing.columns if name not in known and renames.get(name) not in known
            ]
            if columns or not was:
                fields = {name: getattr(landing, name) for name in Landing.__struct_fields__}
                flows.append(TagFlow(**{**fields, "columns": columns}, tag=spread.tag))
    return [spread.tag for spread in after], flows


def _spreads(graph: MemoryGraph) -> list[Spread]:
    tagged = [
        key
        for key, table in graph.project.tables.items()
        if any(held.fact.tags or any(c.tags for c in held.fact.columns) for held in table.declarations)
    ]
    return spreads(graph, tagged_in(graph.nodes(tagged).values()))
