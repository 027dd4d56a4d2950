from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from lineage_web.demo.building import demo_cases, ensure_demo
from lineage_web.management.base import WalkbackCommand
from lineage_web.management.serving import add_server_options, listen, serve
from lineage_web.management.terminal import progress_bar, say


class Command(WalkbackCommand):
    help = "Build a small online shop in DuckDB, with four incidents to find, and serve it."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        add_server_options(parser)

    def run(self, **options: Any) -> None:
        with listen(options) as listener:
            with progress_bar() as progress:
                ensure_demo(progress)
            say(
                "The demo keeps its own data. To ask it from a shell, set ",
                (f"WALKBACK_HOME={settings.WALKBACK_HOME}", "bold"),
            )
            for case in demo_cases():
                say((case.period, "dim"), f"  {case.title}", indent=2)
            serve(listener)
