"""A walk and its suspects, as a terminal shows them."""

from graph.core.local_time import when
from graph.core.results import ChangeKind, Ending, Health, Hop, Suspect, Walk
from graph.core.words import counted, listed
from graph.incidents.summaries import replay_in_words
from lineage_web.management.terminal import say

DIFF_LINES_SHOWN = 30
_STYLES = {Health.FAILED: "bold red", Health.WARN: "yellow", Health.OK: "green", Health.UNKNOWN: "dim"}
_ENDINGS = {
    Ending.PRODUCTION: "A production table: the walk ends here.",
    Ending.CONSTANT: "It reads no table.",
    Ending.STOPS: "Lineage stops here.",
}


def show_suspects(verdict: str, suspects: list[Suspect]) -> None:
    say()
    say(("Suspects", "bold"), f"  {verdict}")
    for rank, suspect in enumerate(suspects, 1):
        say(
            f"{rank}. ",
            (suspect.node, "bold red" if suspect.confident else "bold"),
            f": {suspect.headline}",
            indent=2,
        )
        for evidence in suspect.evidence:
            say(evidence.message, indent=5)
        if suspect.inherited_by:
            say((f"Inherited by {listed(suspect.inherited_by)}.", "dim"), indent=5)


def show_walk(walk: Walk) -> None:
    _heading("Walk back from", walk)
    if walk.replay:
        say(f"Replayed {replay_in_words(walk.replay)}")
    show_suspects(walk.verdict, walk.suspects)
    if walk.leads:
        say()
        say(("Leads", "bold"))
        say(("Guesses from the SQL, not evidence. The other hops are not ruled out.", "dim"), indent=2)
    for rank, lead in enumerate(walk.leads, 1):
        place = f"{lead.file}:{lead.line}" if lead.file and lead.line else lead.file
        say(f"{rank}. ", (lead.node, "bold"), (f"  {place}".rstrip(), "dim"), indent=2)
        say(lead.why, indent=5)
    if walk.comparison:
        say()
        say(("Compared with ", "bold"), (walk.comparison.node, "bold"))
        for difference in walk.comparison.differences:
            say(difference, indent=2)
        for note in walk.comparison.notes:
            say((note, "yellow"), indent=2)
    for title, by_value in (("Value path", True), ("Only decide which rows count", False)):
        if hops := [hop for hop in walk.hops if hop.on_value_path == by_value]:
            say()
            say((title, "bold"))
            for hop in hops:
                _show_hop(hop, in_full=by_value or hop.state.status in (Health.FAILED, Health.WARN))
    if walk.left_out:
        say()
        say(("Left out, since they cannot move this number", "bold"))
    for each in walk.left_out:
        say(f"{counted(len(each.nodes), 'hop')} {each.why}: ", (listed(each.nodes, most=3), "dim"), indent=2)
    if walk.changes:
        say()
        say(("What changed on this path", "bold"))
        for change in walk.changes:
            made = ", ".join(filter(None, [when(change.at), change.author, change.commit[:8]]))
            say((change.node, "bold"), f" ({made}): {change.summary}", indent=2)
            if change.kind == ChangeKind.LOGIC:
                for line in change.diff.splitlines()[2:DIFF_LINES_SHOWN]:
                    say((line, {"+": "green", "-": "red"}.get(line[:1], "dim")), indent=4)


def _heading(action: str, trace: Walk) -> None:
    subject = f"{trace.node}.{trace.column}" if trace.column else trace.node
    say(f"{action} ", (subject, "bold"), f" for {trace.period.label}")
    for caveat in trace.caveats:
        say((caveat, "yellow"))


def _show_hop(hop: Hop, in_full: bool) -> None:
    columns = listed(hop.columns, most=6) or ("columns not known" if hop.table_level else "rows")
    state = (hop.state.summary, _STYLES[hop.state.status])
    say(f"{hop.depth:>3} ", (hop.node, "bold"), (f"  {hop.kind}: {columns}  ", "dim"), state)
    if not in_full:
        return
    say(("Holds: ", "dim"), hop.holds, indent=6)
    for note in hop.could_corrupt:
        if note.shown:
            say(("Could corrupt: ", "dim"), note.message, indent=6)
            if note.settled:
                say((f"Probed, {note.settled.outcome}: ", "dim"), note.settled.finding, indent=8)
    for warning in filter(None, [hop.out_of_date, *(f"Blind spot: {spot}" for spot in hop.blind_spots)]):
        say((warning, "yellow"), indent=6)
    for line in filter(None, [hop.state.freshness, hop.ending and _ENDINGS[hop.ending]]):
        say((line, "dim"), indent=6)
