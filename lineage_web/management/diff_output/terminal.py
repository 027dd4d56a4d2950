"""The report at a terminal."""

from collections.abc import Sized

from graph.impact.results import Effect
from graph.moves.results import Measurement
from ingest.diff.results import Report
from ingest.diff.warnings import warnings
from lineage_web.management.diff_acceptance import show_acceptance
from lineage_web.management.diff_output import moves, sentences
from lineage_web.management.terminal import dim_place, say

ROWS_SHOWN = 200
_STYLES = {
    Effect.SILENT: "bold magenta",
    Effect.LOUD: "bold red",
    Effect.BLOCKED: "yellow",
    Effect.UNKNOWN: "cyan",
}


def show_report(report: Report, gated: bool) -> None:
    say(
        "Comparing ",
        (sentences.version(report.base), "bold"),
        " with ",
        (sentences.version(report.head), "bold"),
    )
    for note in report.notes:
        say((note, "dim"))

    if report.measured:
        _show_moves(report, report.measured)

    changes = sentences.folded(report.changes)
    _heading("Changes", changes)
    for change in changes[:ROWS_SHOWN]:
        kind = (f"{change.kind:<18}", _STYLES[change.effect] if change.effect else "dim")
        say(kind, (change.node, "bold"), f": {change.summary}", dim_place(change), indent=2)
    _rest(changes)

    affected = sentences.affected(report)
    _heading("Affected", affected)
    for each in affected[:ROWS_SHOWN]:
        effect = (f"{each.effect:<9}", _STYLES[each.effect])
        say(effect, (each.node, "bold"), f": {each.why}", dim_place(each), indent=2)
    _rest(affected)
    if report.notify:
        say(("Tell: ", "bold"), ", ".join(report.notify), indent=2)

    _heading("New flows of tagged data", report.tag_flows)
    for flow in report.tag_flows[:ROWS_SHOWN]:
        say((flow.node, "bold"), f": {sentences.flow(flow)}", indent=2)
    _rest(report.tag_flows)

    _heading("New problems", report.problems)
    for problem in report.problems[:ROWS_SHOWN]:
        say((f"{problem.file}:{problem.line}: ", "yellow"), problem.message, indent=2)
    _rest(report.problems)

    say()
    say(("Consumers seen", "bold"))
    for line in sentences.sight(report):
        say(line, indent=2)
    for line in warnings(report):
        say((line, "yellow"), indent=2)

    show_acceptance(report)

    say()
    say((sentences.totals(report), "bold"))
    if report.measured:
        say((moves.headline(report, report.measured), "bold"))
    if report.failures:
        say(("The gate fails. ", "bold red"), " ".join(report.failures))
    elif gated:
        say(("The gate passes", "bold"), " for the consumers seen.")
    if report.link:
        say(("Published at ", "bold"), report.link)


def _show_moves(report: Report, measured: Measurement) -> None:
    numbers = moves.moving(report)
    _heading("What moves", numbers)
    for each in numbers[:ROWS_SHOWN]:
        figures = f": {moves.figure(each.before)} to {moves.figure(each.after)}, "
        where = moves.where(each)
        say(
            (each.node, "bold"),
            figures,
            (moves.change(each), "bold magenta"),
            where and f", {where}",
            indent=2,
        )
    _rest(numbers)

    unknown = moves.not_shown(report, measured)
    _heading("Not measured", unknown)
    for missing in unknown[:ROWS_SHOWN]:
        say((missing.node, "bold"), (f": {missing.why}", "yellow"), indent=2)
    _rest(unknown)

    models = moves.changed_models(measured)
    _heading("Edited models", models)
    for model in models[:ROWS_SHOWN]:
        say((model.node, "bold"), f": {moves.rows(model)}", indent=2)
        for line in moves.columns(model):
            say(line, indent=4)
        for line in model.caveats:
            say((line, "yellow"), indent=4)
    _rest(models)

    say()
    for line in filter(None, (moves.unchanged(report, measured), moves.on_what_data(report, measured))):
        say(line)


def _heading(title: str, rows: Sized) -> None:
    if len(rows):
        say()
        say((title, "bold"))


def _rest(rows: Sized) -> None:
    if len(rows) > ROWS_SHOWN:
        say((f"...and {len(rows) - ROWS_SHOWN:,} more; --json lists them all.", "dim"), indent=2)
