from typing import Any

from django.core.management.base import CommandParser

from graph.core.results import Symptom
from graph.questions.walk import walk
from lineage_web.management.base import WalkbackCommand, add_question
from lineage_web.management.walk_output import show_walk


class Command(WalkbackCommand):
    help = "Follow a tile, table or column back to where its data comes from, and rank the suspects."

    def add_arguments(self, parser: CommandParser) -> None:
        add_question(parser)
        parser.add_argument(
            "--symptom", choices=[each.value for each in Symptom], help="how the number looks"
        )
        parser.add_argument("--versus", metavar="REF", help="another number that this one should agree with")

    def run(self, **options: Any) -> None:
        symptom = Symptom(options["symptom"]) if options["symptom"] else None
        result = walk(options["ref"], options["period"], symptom, options["as_of"], options["versus"])
        if self.as_json:
            self.print_json(result)
        else:
            show_walk(result)
