import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ingest.readers.shared.files import BadInput, decode
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json, dialect
from lineage_web.management.single_file import PYTHON, trace_file
from lineage_web.management.terminal import say


class Command(WalkbackCommand):
    help = "Trace the columns of one SQL file, Python file or notebook. Nothing is stored."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--dialect", type=dialect, help="default: detected")
        parser.add_argument(
            "--schema",
            metavar="JSON",
            help='known tables, inline or in a file: {"shop.orders": {"id": "int"}}',
        )
        add_json(parser)

    def run(self, **options: Any) -> None:
        report = trace_file(options["file"], options["dialect"], _schema(options["schema"]))
        if self.as_json:
            self.print_json(report)
            return
        language = "Python" if report.dialect == PYTHON else f"{report.dialect or 'generic'} SQL"
        say((f"Read as {language}.", "dim"))
        for column, inputs in report.direct.items():
            say((column, "bold"), " <- ", ", ".join(inputs) or "no source column")
        for table, inputs in report.indirect.items():
            if inputs:
                say("rows of ", (table, "bold"), " <- ", ", ".join(inputs))
        for hazard in report.hazards:
            say((f"line {hazard.line}: {hazard.rule}: ", "cyan"), hazard.message)
        for problem in report.problems:
            say((f"{problem.file}:{problem.line}: ", "yellow"), problem.message)


def _schema(argument: str | None) -> object:
    if not argument:
        return {}
    text = argument
    try:
        with suppress(OSError):
            if not argument.lstrip().startswith("{"):
                text = decode(Path(argument).read_bytes())
        return json.loads(text)
    except (ValueError, BadInput, RecursionError) as error:
        raise BadUsage(f"--schema is neither JSON nor a file of JSON: {error}") from error
