"""A replay's answer at a terminal, in the order in which the page gives it."""

from collections import Counter, defaultdict

from graph.core.results import Suspect
from graph.core.words import listed
from graph.replay.amounts import against_usual, amount, rough_amount, share_in_words
from graph.replay.results import ClearedKind, Diagnosis, Standing
from lineage_web.management.slices import show_slices
from lineage_web.management.terminal import say
from lineage_web.management.walk_output import show_suspects

_WIDEST_NAME = 72
_CLEARED = {
    ClearedKind.EDIT: ("edit (no effect)", "edits (no effect)"),
    ClearedKind.TABLE: ("table matches its inputs", "tables match their inputs"),
    ClearedKind.SOURCE: ("source is as usual", "sources are as usual"),
}


def show_diagnosis(diagnosis: Diagnosis, why_not_kept: str) -> None:
    say((diagnosis.node, "bold"), f", {diagnosis.period.label}: ", (against_usual(diagnosis), "bold"))
    rows = _rows(diagnosis)
    width = min(max((len(label) for label, _, _ in rows), default=0), _WIDEST_NAME)
    figures = max((len(figure) for _, figure, _ in rows), default=0)
    for label, figure, remark in rows:
        say(f"{label:<{width}}  ", (f"{figure:>{figures}}  " if figure else "", "bold"), remark, indent=2)
    for caveat in diagnosis.caveats:
        say((caveat, "yellow"))
    if why_not_kept:
        say((f"This run was not kept. {why_not_kept}", "yellow"))
    show_suspects(diagnosis.verdict, diagnosis.suspects)
    show_slices(diagnosis.slices)
    _show_unknown(diagnosis)
    say()
    queries = "1 query" if diagnosis.queries == 1 else f"{diagnosis.queries:,} queries"
    say((f"Replayed with {queries}. --json has their SQL, and each hop's figures.", "dim"))


def _show_unknown(diagnosis: Diagnosis) -> None:
    """By reason, since one missing table or one spent budget can stand for hundreds of hops."""
    titles = defaultdict(list)
    named = {each.node for each in diagnosis.not_replayed}
    for skipped in diagnosis.not_replayed:
        titles[skipped.why].append(skipped.title)
    for hop in diagnosis.probes:
        if hop.standing == Standing.UNKNOWN and hop.node not in named:
            titles[hop.summary.rstrip(".")].append(hop.title)
    if titles:
        say()
        say(("Not replayed", "bold"))
    for why, some in titles.items():
        say(listed(some, most=6), (f"  {why}", "dim"), indent=2)


def _rows(diagnosis: Diagnosis) -> list[tuple[str, str, str]]:
    """A label, a figure and a remark for each line."""
    measured = [each for each in diagnosis.suspects if each.effect is not None]
    rows = [_cause(each) for each in measured if not each.long_standing]
    if diagnosis.unexplained is not None and abs(diagnosis.unexplained) > 1e-9 * abs(diagnosis.value or 0):
        low, high = diagnosis.usual_range or (1, 0)
        within = low <= (diagnosis.usual or 0) + diagnosis.unexplained <= high
        rows.append(
            (
                "unexplained",
                rough_amount(diagnosis.unexplained, "+"),
                "within the usual range" if within else "",
            )
        )
    rows += [_cause(each) for each in measured if each.long_standing]
    rows += [
        (
            part.label,
            amount(part.value),
            "" if part.usual is None else f"about {rough_amount(part.usual)} is usual",
        )
        for part in diagnosis.parts
        if part.value is not None
    ]
    counts = Counter(each.kind for each in diagnosis.cleared)
    if cleared := [
        f"{counts[kind]:,} {words[counts[kind] > 1]}" for kind, words in _CLEARED.items() if counts[kind]
    ]:
        rows.append(("cleared", "", ", ".join(cleared)))
    if diagnosis.not_replayed:
        rows.append(("not replayed", "", listed(each.title for each in diagnosis.not_replayed)))
    return rows


def _cause(suspect: Suspect) -> tuple[str, str, str]:
    share = None if suspect.share is None else share_in_words(suspect.share)
    notes = filter(None, [share, suspect.basis, "long-standing" if suspect.long_standing else ""])
    return suspect.node, rough_amount(suspect.effect or 0, "+"), f"{suspect.headline} ({', '.join(notes)})"
