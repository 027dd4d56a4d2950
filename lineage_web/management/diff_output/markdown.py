"""The report as a comment on a pull request.

Names, paths and messages come from the change under review, so all of them go into code spans, where
nothing is read as markup, a link or a mention.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from graph.core.words import listed
from graph.diff.results import Difference
from graph.impact.results import Affected
from graph.moves.results import Measurement
from ingest.diff.results import Report
from ingest.diff.warnings import warnings
from lineage_web.management.diff_acceptance import acknowledgement_block, remarks
from lineage_web.management.diff_output import moves, sentences
from lineage_web.management.terminal import place, printable

# GitHub refuses a comment of over 65,536 characters.
MAX_CHARACTERS = 60_000
ROWS_SHOWN = 40
CELL_CHARACTERS = 300
MARKER = "<!-- walkback diff -->"


def as_markdown(report: Report, gated: bool) -> str:
    rows = ROWS_SHOWN
    while len(text := "\n\n".join(filter(None, _blocks(report, gated, rows)))) > MAX_CHARACTERS and rows > 1:
        rows //= 2
    return text


def _blocks(report: Report, gated: bool, most: int) -> list[str]:
    verdict = (
        "the gate fails" if report.failures else "the gate passes for the consumers seen" if gated else ""
    )
    affected = [
        (
            f"**{each.effect}**",
            _code(each.node),
            _code(each.why),
            _place(each),
            _code(", ".join(each.owners)),
        )
        for each in sentences.affected(report)
    ]
    changes = [
        (each.kind.value, _code(each.node), _code(each.summary), _place(each))
        for each in sentences.folded(report.changes)
    ]
    flows = [(_code(each.node), _code(sentences.flow(each))) for each in report.tag_flows]
    problems = [(_code(place(each.file, each.line)), _code(each.message)) for each in report.problems]
    measured = report.measured
    versions = (_code(sentences.version(each), in_table=False) for each in (report.base, report.head))
    return [
        f"{MARKER}\n### Walkback{f': {verdict}' if verdict else ''}",
        f"**{moves.headline(report, measured, _inline) if measured else sentences.totals(report)}**",
        report.link and f"[Open in Walkback]({quote(report.link, safe=':/%[]')})",
        _bullets([*report.failures, *remarks(report)], most),
        "\n>\n".join(f"> {line}" for line in warnings(report)),
        *(_measured(report, measured, most) if measured else ()),
        _table("Affected", ("Effect", "Node", "Why", "Where", "Owners"), affected, most),
        f"Tell {_code(listed(report.notify, most=12), in_table=False)}." if report.notify else "",
        _table("Changes", ("Kind", "Node", "What", "Where"), changes, most),
        _table("New flows of tagged data", ("Node", "What"), flows, most),
        _table("New problems", ("Where", "What"), problems, most),
        acknowledgement_block(report),
        "#### Consumers seen",
        _bullets(sentences.sight(report), most) or "None.",
        f"Compared {' with '.join(versions)}.",
        _bullets(report.notes, most),
    ]


def _measured(report: Report, measured: Measurement, most: int) -> list[str]:
    numbers = [
        (
            _code(e.node),
            moves.figure(e.before),
            moves.figure(e.after),
            f"**{moves.change(e)}**",
            moves.where(e, _code),
        )
        for e in moves.moving(report)
    ]
    by_cause = defaultdict(list)
    for each in moves.not_shown(report, measured):
        by_cause[each.why].append(_code(each.node))
    unknown = [(listed(nodes, most=max(most, 2)), _code(why)) for why, nodes in by_cause.items()]
    models = [
        (
            _code(each.node),
            "<br>".join([moves.rows(each, _code), *map(_code, each.caveats)]),
            "<br>".join(moves.columns(each, _code)),
        )
        for each in moves.changed_models(measured)
    ]
    return [
        _table("What moves", ("Number", "Before", "After", "Change", "Where"), numbers, most),
        _table("Not measured", ("Node", "Why"), unknown, most),
        _table("Edited models", ("Model", "Rows", "Columns"), models, most),
        moves.unchanged(report, measured, _inline),
        moves.on_what_data(report, measured, _inline),
        f"From the SQL alone: {sentences.totals(report)}",
    ]


def _table(title: str, header: tuple[str, ...], rows: Sequence[tuple[str, ...]], most: int) -> str:
    if not rows:
        return ""
    lines = [f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows[:most])]
    return "\n".join([f"#### {title}", "", *lines]) + _rest(len(rows) - most)


def _bullets(lines: Sequence[str], most: int) -> str:
    return "\n".join(f"- {_code(line, in_table=False)}" for line in lines[:most]) + _rest(len(lines) - most)


def _rest(hidden: int) -> str:
    return f"\n\nAnd {hidden:,} more; `--json` lists them all." if hidden > 0 else ""


def _place(of: Affected | Difference) -> str:
    return _code(place(of.file, of.line, of.rendered))


def _code(text: str, in_table: bool = True) -> str:
    text = " ".join(printable(text).split())
    if len(text) > CELL_CHARACTERS:
        text = text[: CELL_CHARACTERS - 3] + "..."
    if in_table:
        # A bar ends a cell even inside a code span, and a backslash before it could undo its escape.
        text = re.sub(r"(\\*)\|", lambda found: f"{found[1]} \\|" if found[1] else "\\|", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return text and f"{fence}{padding}{text}{padding}{fence}"


_inline = partial(_code, in_table=False)
