"""What differs between two versions, and what that does downstream."""

from collections.abc import Collection, Iterator, Sequence

from graph.core.sql_types import ANY
from graph.core.words import listed
from graph.diff.columns import UnplacedDifference
from graph.diff.edits import Edits
from graph.diff.losses import lost_columns, share_lost
from graph.diff.pairing import Pair, Refused
from graph.diff.places import place_of
from graph.diff.reconciling import verdicts_on
from graph.diff.results import Difference, DifferenceKind, Differences
from graph.diff.risks import new_hazards, new_tag_flows
from graph.impact.blast_radius import as_affected
from graph.impact.results import Affected, Effect
from graph.project.specs import BlindSpot, NodeSpec

_RANK = (Effect.SILENT, Effect.LOUD, Effect.BLOCKED, Effect.UNKNOWN)


def compare(pair: Pair, own: Collection[str], refused: Sequence[Refused] = ()) -> Differences:
    """`own` are the tables of the project itself, as opposed to those that only other sources tell of."""
    edits = Edits(pair)
    changed, verdicts = verdicts_on(pair, edits, refused)
    specs = pair.before.nodes(changed) | pair.after.nodes({*changed, *verdicts})
    lost = lost_columns(pair, edits.touched)

    changes = [_difference(specs[key], each, pair) for key in changed for each in edits.found[key]]
    # What a model that dbt refuses would compute is beside the point.
    faulty = {each.file for each in refused}
    changes = [each for each in changes if not (each.effect and each.file in faulty)]
    changes += _losses(lost, {key: specs[key] for key in changed}, pair)
    changes += new_hazards(pair, edits)
    by_ref = {spec.ref: spec for spec in specs.values()}
    for each in changes:
        each.rendered = each.node in by_ref and by_ref[each.node].is_rendered(each.file)
    kinds = list(DifferenceKind)
    changes.sort(key=lambda each: (kinds.index(each.kind), each.node))
    affected = sorted((as_affected(each, specs[key]) for key, each in verdicts.items()), key=_rank)
    tags, flows = new_tag_flows(pair, edits)
    owners = sorted({owner for each in affected for owner in each.owners})
    return Differences(changes, affected, share_lost(lost, pair, own), flows, tags, owners)


def _difference(spec: NodeSpec, found: UnplacedDifference, pair: Pair) -> Difference:
    file, line = place_of(spec.key, found, pair)
    effect = Effect.SILENT if found.alters else None
    return Difference(spec.ref, found.kind, found.summary, found.column, found.to, None, effect, file, line)


def _losses(lost: dict[str, list[str]], changed: dict[str, NodeSpec], pair: Pair) -> Iterator[Difference]:
    """Lost lineage, listed only where it begins. What a star loses further down is in the total."""
    for key, spec in changed.items():
        if cause := pair.unread.get(spec.out_of_date):
            summary = "It can no longer be read, so what the edit does is not known."
            yield Difference(
                spec.ref, DifferenceKind.LOST_LINEAGE, summary, effect=Effect.UNKNOWN, file=cause.file
            )
        elif key in lost:
            names = listed(("its *" if name == ANY else name for name in lost[key]), most=5)
            spot = next(iter(spec.blind_spots), BlindSpot("its inputs' columns are no longer known"))
            summary = f"Lineage is lost for {names}: {spot.message}."
            yield Difference(spec.ref, DifferenceKind.LOST_LINEAGE, summary, file=spot.file, line=spot.line)


def _rank(each: Affected) -> tuple[int, int, int, str]:
    return _RANK.index(each.effect), each.tier or 10, -(each.views or 0), each.node
