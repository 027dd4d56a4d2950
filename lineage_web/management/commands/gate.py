import sys
from typing import Any

from django.core.management.base import CommandParser

from graph.core.words import listed
from graph.questions.gate import gate
from lineage_web.management.base import WalkbackCommand, add_json
from lineage_web.management.terminal import say


class Command(WalkbackCommand):
    help = "Exit with status 1 while anything upstream is failing or late for the period."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ref", metavar="REF", help="the table, column or tile that the task builds")
        parser.add_argument("--period", required=True, help="a day (2024-03-21), an hour or FROM..TO")
        parser.add_argument(
            "--strict", action="store_true", help="also hold for a model with no check or load in the period"
        )
        add_json(parser)

    def run(self, **options: Any) -> None:
        result = gate(options["ref"], options["period"], options["strict"])
        if self.as_json:
            self.print_json(result)
        else:
            verdict = ("Open", "bold green") if result.open else ("Held", "bold red")
            say(verdict, f": {result.node} for {result.period.label}")
            for hold in result.holds:
                say((hold.node, "bold"), f"  {hold.why}", indent=2)
            if result.unknown:
                say((f"No evidence either way for {listed(result.unknown, most=8)}.", "dim"))
        if not result.open:
            sys.exit(1)
