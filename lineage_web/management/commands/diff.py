import argparse
import math
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from graph.core.periods import parse_period
from graph.impact.results import Effect
from graph.probes.asking import Asker
from graph.probes.connections import asker_for
from graph.probes.drivers import BadWarehouse, Cancelled
from ingest.diff.gate import Request, run_gate
from ingest.diff.rules import FAILING, Rules
from ingest.push.reviews import Publication
from ingest.readers.shared.reading import Options
from lineage_web.management.base import BadUsage, WalkbackCommand, add_template_values, dialect
from lineage_web.management.diff_output.markdown import as_markdown
from lineage_web.management.diff_output.terminal import show_report
from lineage_web.management.publishing import add_publishing, publish_report
from lineage_web.management.remote import add_server, server_at
from lineage_web.management.terminal import progress_bar
from lineage_web.management.warehouse import add_warehouse, cancelled_by_interrupt


class Command(WalkbackCommand):
    trusts_working_folder = False
    help = "Compare two versions of a project, and say whom the change breaks."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("base", metavar="BASE", help="a folder, or a git ref of the repository here")
        parser.add_argument("head", metavar="HEAD", help="the same, with the change")
        parser.add_argument("--path", type=Path, help="compare only this folder inside each")
        parser.add_argument(
            "--dialect", type=dialect, help="for SQL that does not state its own (default: detected)"
        )
        parser.add_argument(
            "--with", dest="consumers", action="append", default=[], type=Path, metavar="PATH",
            help="BI exports, lineage.yaml or other consumers that hold for both versions",
        )  # fmt: skip
        stored = parser.add_mutually_exclusive_group()
        stored.add_argument(
            "--no-stored", action="store_true", help="leave out the consumers in the database"
        )
        add_server(stored, "take the stored consumers from a team's server")
        add_template_values(parser)
        add_warehouse(parser, ": measure there how far each tile moves", default=None)
        parser.add_argument(
            "--period", help="the day or FROM..TO to measure (default: the last 28 days of data)"
        )

        rules = parser.add_argument_group("when to exit with 1")
        rules.add_argument(
            "--fail-on", type=str.lower, choices=[effect.value for effect in FAILING],
            help="loud: something raises or is blocked; silent: also where results change; "
            "unknown: also where that cannot be told",
        )  # fmt: skip
        rules.add_argument(
            "--max-move", type=_move, metavar="PERCENT",
            help="with --warehouse: when a tile moves further, or could not be measured",
        )  # fmt: skip
        rules.add_argument("--require-tiles", action="store_true", help="when no tile was checked")
        rules.add_argument(
            "--max-lost-lineage",
            type=_percent,
            metavar="PERCENT",
            help="when a greater share of columns can no longer be traced",
        )
        rules.add_argument(
            "--fail-on-tag", action="append", default=[], type=str.lower, metavar="TAG",
            help="when data with this tag newly lands unprotected or leaves the platform",
        )  # fmt: skip

        add_publishing(parser)
        output = parser.add_mutually_exclusive_group()
        output.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
        output.add_argument("--markdown", action="store_true", help="print a comment for a pull request")

    def run(self, **options: Any) -> None:
        rules = Rules(
            fail_on=Effect(options["fail_on"]) if options["fail_on"] else None,
            require_tiles=options["require_tiles"],
            max_lost_lineage=options["max_lost_lineage"],
            tags=tuple(options["fail_on_tag"]),
        )
        period = options["period"]
        request = Request(
            base=options["base"],
            head=options["head"],
            path=options["path"],
            consumers=options["consumers"],
            use_stored=not options["no_stored"],
            options=Options(
                options["dialect"] or "",
                timezone.get_default_timezone(),
                dict(options["var"]),
                dict(options["env"]),
            ),
            rules=rules,
            with_lines=bool(options["publish"]),
            asker=(asker := _asker(options)),
            period=None if period is None else parse_period(period, timezone.get_default_timezone()),
            max_move=options["max_move"],
        )
        gated = rules != Rules() or request.max_move is not None
        with server_at(options["server"]) as server, progress_bar() as progress:
            if server:
                request = replace(request, stored_elsewhere=server.stored())
            try:
                with cancelled_by_interrupt(asker, progress) if asker else nullcontext():
                    report = run_gate(request, progress)
            except Cancelled:
                self._refuse("Cancelled.", status=130)
            if asker and asker.never_reached:
                raise BadUsage(asker.unreachable)
            if name := options["publish"]:
                publish_report(Publication(name, report, options["title"], gated), server)
        if self.as_json:
            self.print_json(report)
        elif options["markdown"]:
            self.stdout.write(as_markdown(report, gated))
        else:
            show_report(report, gated)
        if report.failures:
            sys.exit(1)
        if options["publish"] and not report.link:
            sys.exit(2)


def _asker(options: dict[str, Any]) -> Asker | None:
    """Only where it is asked for, since it runs HEAD's SQL. An empty value is a variable that is not set."""
    if options["warehouse"] is None:
        if options["period"] is not None or options["max_move"] is not None:
            raise BadUsage("--period and --max-move need --warehouse.")
        return None
    if not options["warehouse"]:
        raise BadUsage("--warehouse is empty. Give a URL or a configured name.")
    try:
        return asker_for(options["warehouse"], recorded=False)
    except BadWarehouse as error:
        raise BadUsage(str(error)) from None


def _move(text: str) -> float:
    try:
        if 0 <= (share := float(text.removesuffix("%"))) < math.inf:
            return share
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage of 0 or more")


def _percent(text: str) -> float:
    try:
        if 0 <= (share := float(text.removesuffix("%"))) <= 100:
            return share
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0 to 100")
