"""The sentences that both forms of the report share."""

from collections import Counter
from itertools import groupby

from django.utils import timezone
from msgspec.structs import replace

from graph.core.sql_types import ANY
from graph.core.words import counted, duration, listed
from graph.diff.results import Difference, DifferenceKind, TagFlow
from graph.impact.results import Affected, Effect
from graph.tags.spread import Protection
from ingest.diff.moves import without_unchanged
from ingest.diff.results import ComparedVersion, Report, SeenConsumers, Via

_FATES = {
    DifferenceKind.LOGIC: "are computed differently",
    DifferenceKind.COLUMN_ADDED: "are added",
    DifferenceKind.COLUMN_DROPPED: "are dropped",
}
_AGES = {Via.PROJECT: "in HEAD, from", Via.WITH: "given with --with, saved", Via.STORED: "stored, as of"}


def version(taken: ComparedVersion) -> str:
    if not taken.commit:
        return f"{taken.kind} {taken.given}" + (
            "" if taken.path.endswith(taken.given) else f" ({taken.path})"
        )
    return f"git ref {taken.given} ({taken.commit[:8]}{'' if taken.path == '.' else f', {taken.path}'})"


def folded(changes: list[Difference]) -> list[Difference]:
    """One line for a node's columns where many are affected in the same way."""
    found = []
    for (_, kind, named), group in groupby(
        changes, lambda each: (each.node, each.kind, each.column not in (None, ANY))
    ):
        same = list(group)
        if named and kind in _FATES and len(same) > 2:
            names = listed((each.column or "" for each in same), most=8)
            same = [replace(same[0], summary=f"{names} {_FATES[kind]}.")]
        found += same
    return found


def affected(report: Report) -> list[Affected]:
    """What was measured and does not move has its one line elsewhere."""
    return without_unchanged(report).affected


def totals(report: Report) -> str:
    if not report.changes and not report.affected:
        return "No change to columns, logic or lineage was found."
    counts = Counter(each.effect for each in report.affected)
    effects = ", ".join(f"{counts[effect]:,} {effect}" for effect in Effect if counts[effect])
    reach = f"{len(report.affected):,} affected: {effects}" if effects else "no known consumer is affected"
    return f"{counted(len(report.changes), 'change')}; {reach}."


def sight(report: Report) -> list[str]:
    return [_seen(each) for each in report.seen.sources]


def flow(each: TagFlow) -> str:
    how = "leaves the platform" if each.protection == Protection.LEAVES else "lands unprotected"
    where = f" in {listed(each.columns)}" if each.columns else ""
    origin = f", from {listed(each.came_from)}" if each.came_from else ""
    return f"{each.tag} {how}{where}{origin}{'' if each.certain else ', if it is among the columns read'}."


def _seen(seen: SeenConsumers) -> str:
    counts = ((seen.models, "model"), (seen.tiles, "tile"), (seen.declared, "declared consumer"))
    what = listed(counted(count, noun) for count, noun in counts if count) or "nothing that reads the project"
    if seen.as_of is None:
        return f"{seen.source}: {what}."
    age = timezone.now() - seen.as_of
    ago = f"{duration(age)} ago" if age.total_seconds() >= 120 else "just now"
    return f"{seen.source}: {what} ({_AGES[seen.via]} {timezone.localtime(seen.as_of):%Y-%m-%d}, {ago})."
