import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils import timezone

from graph.probes.connections import configured
from ingest.readers.shared.reading import Options
from lineage_web.demo.building import connect_demo
from lineage_web.management.base import BadUsage, WalkbackCommand, add_template_values, dialect
from lineage_web.management.remote import add_server, connect
from lineage_web.management.serving import DEFAULT_PORT
from lineage_web.management.warehouse import add_warehouse, shell_user
from lineage_web.mcp.backends import Backend, LocalDatabase, TeamServer


class Command(WalkbackCommand):
    help = "Offer search, walk, impact, diff and, if allowed, probe to an agent, by MCP over stdio."
    needs_database = False
    # The agent edits the working folder, and could point a dbt profile there at another host.
    trusts_working_folder = False

    def add_arguments(self, parser: CommandParser) -> None:
        add_server(parser, "ask a team's server")
        parser.add_argument("--allow-probes", action="store_true", help="let the agent query the warehouse")
        add_warehouse(parser, " (default: WALKBACK_WAREHOUSE); with --server, one of its names", default="")
        parser.add_argument(
            "--project",
            type=Path,
            metavar="FOLDER",
            help="all that diff may read (default: the working folder)",
        )
        parser.add_argument(
            "--dialect", type=dialect, help="for SQL that does not state its own (default: detected)"
        )
        add_template_values(parser)

    def run(self, **options: Any) -> None:
        if not find_spec("mcp"):
            raise BadUsage("This needs the MCP SDK: pip install 'walkback[mcp]'")
        from lineage_web.mcp.tools import server_for

        if options["warehouse"] and not options["allow_probes"]:
            raise BadUsage("--warehouse goes with --allow-probes.")
        if options["project"]:
            os.chdir(options["project"])
        backend = _local(options) if options["server"] is None else _remote(options)
        reading = Options(
            options["dialect"] or "",
            timezone.get_default_timezone(),
            dict(options["var"]),
            dict(options["env"]),
        )
        server_for(backend, reading, options["allow_probes"]).run()


def _local(options: dict[str, Any]) -> Backend:
    connect_demo()
    if options["allow_probes"] and not (options["warehouse"] or configured()):
        raise BadUsage("No warehouse is connected. Give --warehouse URL, or set WALKBACK_WAREHOUSE.")
    address = settings.WALKBACK_URL or f"http://127.0.0.1:{DEFAULT_PORT}"
    return LocalDatabase(address, options["warehouse"], shell_user("agent"), figures=options["allow_probes"])


def _remote(options: dict[str, Any]) -> Backend:
    if "://" in options["warehouse"]:
        raise BadUsage("With --server, --warehouse is the name of one of the server's connections.")
    url = options["server"]
    # A bad URL or token file is refused now, and not at the agent's first call.
    connect(url).close()
    return TeamServer(url.rstrip("/"), lambda: closing(connect(url)), options["warehouse"])
