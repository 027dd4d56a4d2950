from typing import Any

from django.core.management.base import CommandParser

from graph.core.words import counted
from graph.coverage.reconcile import STALE_DAYS, reconcile
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json
from lineage_web.management.terminal import say, say_list


class Command(WalkbackCommand):
    help = "List the edges that are written but never ran, that ran but are written nowhere, and stale ones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--stale-days", type=int, default=STALE_DAYS, metavar="N", help=f"default: {STALE_DAYS}"
        )
        add_json(parser)

    def run(self, **options: Any) -> None:
        if not 1 <= options["stale_days"] <= 3650:
            raise BadUsage("--stale-days takes 1 to 3650.")
        result = reconcile(options["stale_days"])
        if self.as_json:
            self.print_json(result)
            return
        say((f"{counted(result.confirmed, 'edge')} written and confirmed by a run.", "bold"))
        for caveat in result.caveats:
            say((caveat, "yellow"))
        for title, found in (
            ("Ran, but written nowhere", result.unwritten),
            ("Written, but never ran", result.never_ran),
            ("Stale", result.stale),
        ):
            say_list(title, [(f"{each.source} -> {each.target}", each.why) for each in found])
