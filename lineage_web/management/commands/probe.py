import argparse
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import msgspec
from django.core.management.base import CommandParser

from graph.core.results import Symptom
from graph.probes.asking import Asker
from graph.probes.connections import asker_for, configured
from graph.probes.drivers import BadWarehouse, Cancelled
from graph.questions.versus import without_shared_hops
from graph.replay.amounts import parse_amount
from graph.replay.estimate import ScanEstimate, estimate_scan
from graph.replay.gap.bridging import bridge
from graph.replay.gap.results import NumberGap
from ingest.common.progress import silent
from lineage_web.demo.building import connect_demo
from lineage_web.jobs.replays import replay_and_keep
from lineage_web.management.base import BadUsage, WalkbackCommand, add_question
from lineage_web.management.diagnosis import show_diagnosis
from lineage_web.management.fate import RowAnswers, about_rows, add_row_arguments, show_rows
from lineage_web.management.gap import show_gap
from lineage_web.management.stepping import add_step_arguments, show_steps, stepped
from lineage_web.management.terminal import printable, progress_bar
from lineage_web.management.warehouse import add_warehouse, cancelled_by_interrupt, shell_user


class Command(WalkbackCommand):
    help = "Replay a number in the warehouse: find what moved it, and by how much."

    def add_arguments(self, parser: CommandParser) -> None:
        add_question(parser)
        add_row_arguments(parser)
        add_step_arguments(parser)
        add_warehouse(parser, " (default: WALKBACK_WAREHOUSE)", default="")
        parser.add_argument(
            "--symptom", choices=[each.value for each in Symptom], help="how the number looks"
        )
        parser.add_argument(
            "--expected",
            metavar="N",
            type=_expected,
            help="the figure to compare with (default: the usual one)",
        )
        parser.add_argument(
            "--versus", metavar="REF", help="another number: account for the gap between the two"
        )
        parser.add_argument(
            "--estimate", action="store_true", help="say what the replay would scan, and run nothing"
        )

    def run(self, **options: Any) -> None:
        if not options["period"]:
            raise BadUsage("Say when the number was wrong, with --period.")
        if options["estimate"] and any(options[each] for each in ("step", "line", "key", "differing")):
            raise BadUsage("--estimate is for a replay, not for --step, --line, --key or --differing.")
        connect_demo()
        if not (options["warehouse"] or configured()):
            raise BadUsage("No warehouse is connected. Give --warehouse URL, or set WALKBACK_WAREHOUSE.")
        try:
            # Someone at a shell has often just mended the data, and wants to see that.
            asker = asker_for(options["warehouse"], shell_user(), fresh=True)
        except BadWarehouse as error:
            raise BadUsage(str(error)) from None
        with closing(asker):
            self._probe(asker, options)

    def _probe(self, asker: Asker, options: dict[str, Any]) -> None:
        if options["step"] or options["line"]:
            self._step(asker, options)
            return
        rows = self._about_rows(asker.another(), options)
        if rows != RowAnswers() and not self.as_json:
            show_rows(rows)
            return
        scan = estimate_scan(options["ref"], asker, options["period"], options["as_of"])
        if scan.sentence:
            self.stderr.write(printable(scan.sentence), style_func=str)
        if options["estimate"]:
            self._estimated(scan)
            return
        gap = self._gap(asker.another(), options)
        symptom = Symptom(options["symptom"]) if options["symptom"] else None
        try:
            with _interruptible(asker):
                result, why_not_kept = replay_and_keep(
                    options["ref"], options["period"], symptom, asker, options["as_of"], options["expected"]
                )
        except Cancelled:
            self._refuse("Cancelled. Nothing was kept.", status=130)
        if asker.never_reached:
            raise BadUsage(asker.unreachable)
        if versus := options["versus"]:
            result = without_shared_hops(result, options["ref"], versus, options["period"], options["as_of"])
        if self.as_json:
            self.print_json(msgspec.structs.asdict(result) | msgspec.to_builtins(rows) | {"gap": gap})
        else:
            if gap:
                show_gap(gap)
            show_diagnosis(result, why_not_kept)

    def _estimated(self, scan: ScanEstimate) -> None:
        if not scan.sentence:
            raise BadUsage("Only BigQuery and Snowflake say what a query would scan.")
        if self.as_json:
            self.print_json(scan)
        if scan.one_pass is None:
            raise BadUsage("There is no estimate.")

    def _gap(self, asker: Asker, options: dict[str, Any]) -> NumberGap | None:
        """With its own asker, since a replay is kept with its queries."""
        if not options["versus"]:
            return None
        try:
            with _interruptible(asker):
                return bridge(options["ref"], options["versus"], asker, options["period"], options["as_of"])
        except Cancelled:
            self._refuse("Cancelled.", status=130)

    def _about_rows(self, asker: Asker, options: dict[str, Any]) -> RowAnswers:
        """With its own asker, since a replay is kept with its queries, and these hold the typed key."""
        if not (options["key"] or options["differing"]):
            return RowAnswers()
        try:
            with _interruptible(asker):
                return about_rows(asker, options)
        except Cancelled:
            self._refuse("Cancelled.", status=130)

    def _step(self, asker: Asker, options: dict[str, Any]) -> None:
        try:
            with _interruptible(asker):
                result = stepped(asker, options)
        except Cancelled:
            self._refuse("Cancelled.", status=130)
        (self.print_json if self.as_json else show_steps)(result)


def _expected(text: str) -> float:
    try:
        return parse_amount(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


@contextmanager
def _interruptible(asker: Asker) -> Iterator[None]:
    with (
        progress_bar() if sys.stderr.isatty() else nullcontext(silent) as progress,
        cancelled_by_interrupt(asker, progress),
    ):
        yield
