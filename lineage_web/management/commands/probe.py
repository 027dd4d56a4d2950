import getpass
import re
from typing import Any, NoReturn

from django.core.management.base import CommandParser

from graph.core.results import Symptom
from graph.probes.asking import Asker
from graph.probes.connections import asker_for, configured
from graph.probes.drivers import BadWarehouse
from graph.replay.diagnosis import diagnose
from graph.replay.results import Diagnosis, Standing
from lineage_web.demo.building import connect_demo
from lineage_web.management.base import BadUsage, WalkbackCommand, add_question
from lineage_web.management.terminal import say, show_suspects

_STYLES = {
    Standing.ORIGIN: "bold red",
    Standing.INHERITS: "yellow",
    Standing.USUAL: "green",
    Standing.UNKNOWN: "dim",
}


class Command(WalkbackCommand):
    help = "Measure each hop behind a number in the warehouse, and find the one where it went wrong."

    def add_arguments(self, parser: CommandParser) -> None:
        add_question(parser)
        refuse = parser.error

        def refuse_without_urls(message: str) -> NoReturn:
            """The parser repeats what it does not expect, and a URL may hold a password."""
            refuse(re.sub(r"(?<=://)\S+", "...", message))

        parser.error = refuse_without_urls  # type: ignore[method-assign]
        parser.add_argument(
            "--warehouse",
            metavar="URL",
            default="",
            help="duckdb:///FILE, postgresql://..., or a configured name (default: WALKBACK_WAREHOUSE)",
        )
        parser.add_argument(
            "--symptom", choices=[each.value for each in Symptom], help="how the number looks"
        )

    def run(self, **options: Any) -> None:
        if not options["period"]:
            raise BadUsage("Say when the number was wrong, with --period.")
        connect_demo()
        if not (options["warehouse"] or configured()):
            raise BadUsage("No warehouse is connected. Give --warehouse URL, or set WALKBACK_WAREHOUSE.")
        try:
            # Someone at a shell has often just mended the data, and wants to see that.
            asker = asker_for(options["warehouse"], _shell_user(), fresh=True)
        except BadWarehouse as error:
            raise BadUsage(str(error)) from None
        symptom = Symptom(options["symptom"]) if options["symptom"] else None
        result = diagnose(options["ref"], options["period"], symptom, asker, options["as_of"]).diagnosis
        if asker.unreachable and all(each.error for each in asker.asked):
            raise BadUsage(asker.unreachable)
        if self.as_json:
            self.print_json(result)
        else:
            _show(result, asker)


def _shell_user() -> str:
    try:
        return f"{getpass.getuser()} (shell)"
    except (KeyError, OSError):
        return "(shell)"


def _show(result: Diagnosis, asker: Asker) -> None:
    say("Probe ", (result.node, "bold"), f" for {result.period.label}")
    for caveat in result.caveats:
        say((caveat, "yellow"))
    show_suspects(result.verdict, result.suspects)
    say()
    say(("Hops", "bold"))
    for hop in result.probes:
        say((f"{hop.standing:<9}", _STYLES[hop.standing]), (hop.node, "bold"), f"  {hop.summary}", indent=2)
        if hop.segment:
            say(hop.segment.message, indent=11)
        for error in (each for each in hop.errors if each not in hop.summary):
            say((error, "yellow"), indent=11)
    say()
    say((f"Queries sent: {asker.sent}. --json has their SQL, and the figures.", "dim"))
