from typing import Any

from django.core.management.base import CommandParser

from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType
from lineage_web.management.base import BadUsage, WalkbackCommand, add_question
from lineage_web.management.blast_radius import show_blast_radius


class Command(WalkbackCommand):
    help = "Say who breaks, and who breaks silently, if a column or a table changes."

    def add_arguments(self, parser: CommandParser) -> None:
        add_question(parser)
        parser.add_argument(
            "--change", choices=[each.value for each in ChangeType], help="the change in mind"
        )
        parser.add_argument("--to", metavar="NAME_OR_TYPE", default="", help="the new name or type")

    def run(self, **options: Any) -> None:
        change = ChangeType(options["change"]) if options["change"] else None
        if options["to"] and change not in (ChangeType.RENAME, ChangeType.RETYPE):
            raise BadUsage("--to goes with --change rename or --change retype.")
        result = impact(options["ref"], options["period"], options["as_of"], change, options["to"])
        if self.as_json:
            self.print_json(result)
        else:
            show_blast_radius(result)
