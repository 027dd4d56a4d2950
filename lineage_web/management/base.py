"""What the product's commands share: `--json`, exit statuses, and messages instead of tracebacks."""

import argparse
import sys
from typing import Any, NoReturn

import msgspec
from django.apps import apps
from django.core.management.base import BaseCommand, CommandParser

from graph.core.periods import BadPeriod
from ingest.common.errors import UnusableInput
from lineage_web.management.terminal import printable


class BadUsage(Exception):
    pass


class WalkbackCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath",
        "--traceback", "--no-color", "--force-color",
    }  # fmt: skip
    needs_database = True
    creates_database = True
    waits_for_an_upgrade = True
    """False for a server, where a scheduled task derives the graph again while the old one is shown."""
    trusts_working_folder = True
    """False where it may hold a pull request, whose files must not choose the dbt profile."""

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        try:
            if apps.ready:
                self._run_with_apps(options)
            else:
                self.run(**options)
        except (BadUsage, BadPeriod, UnusableInput) as error:
            self._refuse(str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            self._refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))

    def _run_with_apps(self, options: dict[str, Any]) -> None:
        """These imports need Django's models, which `walkback sql` starts without."""
        from django.db import DatabaseError, InterfaceError

        from graph.lookup.references import BadReference
        from ingest.common.config import BadConfig
        from lineage_web.access.accounts import BadAccount

        try:
            if options.get("warehouse"):
                # Jinja and the drivers are slow to import, and most commands have no use for them.
                from lineage_web.management.dbt_profile import resolved

                options["warehouse"] = resolved(options["warehouse"], self.trusts_working_folder)
            if self.needs_database and options.get("server") is None:
                from ingest.openlineage.background import catch_up
                from lineage_web.startup import prepare, require_database

                # A question about a REF has no answer in a new database.
                if not self.creates_database or options.get("ref"):
                    require_database()
                prepare(self.waits_for_an_upgrade)
                catch_up()
            self.run(**options)
        except BadReference as error:
            self._refuse(str(error), [candidate.node for candidate in error.candidates])
        except (BadAccount, BadConfig) as error:
            self._refuse(str(error))
        except (DatabaseError, InterfaceError) as error:
            self._refuse(f"The database could not be used: {error}")

    def print_json(self, result: object) -> None:
        self.stdout.write(msgspec.json.format(msgspec.json.encode(result)).decode())

    def _refuse(self, message: str, candidates: list[str] | None = None, status: int = 2) -> NoReturn:
        if self.as_json:
            self.print_json({"error": message, "candidates": candidates or []})
        lines = [
            f"walkback: {message}",
            *(["Candidates:"] if candidates else []),
            *(f"  {each}" for each in candidates or []),
        ]
        print(printable("\n".join(lines)), file=sys.stderr)
        sys.exit(status)


def add_json(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_question(parser: CommandParser) -> None:
    parser.add_argument("ref", metavar="REF", help="a table, a column, a dbt unique id, or a tile's title")
    add_moment(parser)
    add_json(parser)


def add_moment(parser: CommandParser) -> None:
    parser.add_argument("--period", help="a day (2024-03-21), an hour (2024-03-21T06) or FROM..TO")
    parser.add_argument("--as-of", metavar="TIME", help="use the graph as it was at this time")


def add_template_values(parser: CommandParser) -> None:
    for flag, what in (
        ("--var", "dbt's var(), or a variable in a templated SQL file"),
        ("--env", "dbt's env_var()"),
    ):
        parser.add_argument(
            flag,
            action="append",
            default=[],
            type=_assignment,
            metavar="NAME=VALUE",
            help=f"a value for {what}",
        )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def dialect(name: str) -> str:
    from graph.sql import dialect_named

    known = dialect_named(name)
    if known is None:
        raise argparse.ArgumentTypeError(
            f"{name!r} is not a known dialect; try postgres, snowflake, bigquery, redshift, tsql, "
            "databricks, spark, trino, duckdb, mysql, clickhouse or oracle"
        )
    return known


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
