from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from graph.core.words import counted
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json
from lineage_web.management.terminal import say
from lineage_web.operations.backups import back_up


class Command(WalkbackCommand):
    help = "Write all that is stored to one file. Safe while ingests run."
    creates_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--replace", action="store_true", help="overwrite an earlier backup of this database"
        )
        add_json(parser)

    def run(self, **options: Any) -> None:
        path = Path(options["file"])
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise BadUsage(f"{path} must name a file in a folder that exists.")
        if path.exists() and not options["replace"]:
            raise BadUsage(f"{path} exists. To overwrite it, add --replace.")
        manifest = back_up(path)
        rows = sum(manifest.rows.values())
        if self.as_json:
            self.print_json({"file": str(path), "made_at": manifest.made_at, "rows": rows})
        else:
            say(f"Wrote {counted(rows, 'row')} to {path}.")
