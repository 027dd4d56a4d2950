from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from graph.core.words import counted
from lineage_web.management.base import WalkbackCommand, add_json
from lineage_web.management.terminal import say
from lineage_web.operations.backups import restore


class Command(WalkbackCommand):
    help = "Fill an empty database from a backup. Stop the web process, workers and scheduler first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--replace", action="store_true", help="discard all that the database holds")
        add_json(parser)

    def run(self, **options: Any) -> None:
        manifest = restore(Path(options["file"]), options["replace"])
        rows = sum(manifest.rows.values())
        if self.as_json:
            self.print_json({"made_at": manifest.made_at, "rows": rows})
        else:
            made = timezone.localtime(manifest.made_at)
            say(f"Restored {counted(rows, 'row')}, as of {made:%Y-%m-%d %H:%M:%S %Z}.")
