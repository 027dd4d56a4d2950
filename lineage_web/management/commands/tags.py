from typing import Any

from django.core.management.base import CommandParser

from graph.tags.spread import Protection, Spread
from graph.tags.stored import tags
from lineage_web.management.base import WalkbackCommand, add_json
from lineage_web.management.terminal import say

_STYLES = {Protection.LEAVES: "bold red", Protection.UNPROTECTED: "yellow"}


class Command(WalkbackCommand):
    help = "Show where tagged data, such as personal data, goes, and what a deletion request must rebuild."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tag", metavar="TAG", nargs="?", help="default: every tag")
        parser.add_argument(
            "--from", dest="ref", metavar="REF", help="only what begins at this table or column"
        )
        add_json(parser)

    def run(self, **options: Any) -> None:
        result = tags(options["tag"], options["ref"])
        if self.as_json:
            self.print_json(result)
            return
        for each in result.tags:
            _show(each)
        for lost in result.lost:
            say((lost.message, "yellow"))
        if not result.tags and not result.lost:
            say("No table or column has a tag. Set one in dbt, in lineage.yaml or in the page.")


def _show(spread: Spread) -> None:
    say((spread.tag, "bold"))
    for each in spread.landings:
        protection = (f"{each.protection:12}", _STYLES.get(each.protection, "dim"))
        doubt = "" if each.certain else " (perhaps: the columns on the way are not known for sure)"
        columns = [*each.columns, "any column that is not known"] if each.unknown_columns else each.columns
        say(protection, (each.node, "bold"), f"  {', '.join(columns)}{doubt}", indent=2)
    for stop in spread.stops:
        say((f"{'stops':12}{stop.node}  {stop.message}", "dim"), indent=2)
    say("For a deletion request, erase or rebuild in this order:", indent=2)
    actions = dict.fromkeys(spread.delete_from, "delete the rows")
    for number, node in enumerate(spread.erase_order, 1):
        say(f"{number}. {node}", (f"  {actions.get(node, 'rebuild')}", "dim"), indent=4)
    if spread.rebuild_after:
        say("These hold none of it, but may keep a row about the person:", indent=2)
    for number, node in enumerate(spread.rebuild_after, len(spread.erase_order) + 1):
        say(f"{number}. {node}", (f"  {actions.get(node, 'rebuild')}", "dim"), indent=4)
