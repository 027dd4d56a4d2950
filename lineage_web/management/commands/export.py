from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from graph.export import FORMATS
from graph.export.extract import extract
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json, add_moment


class Command(WalkbackCommand):
    help = "Write the graph, or one walk, as JSON, GraphML, Mermaid or CSV files for Neo4j."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ref", metavar="REF", nargs="?", help="default: the whole graph")
        parser.add_argument("--format", choices=list(FORMATS), help="default: by the file's suffix, or json")
        parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--downstream", action="store_true", help="what REF feeds, not what feeds it")
        add_moment(parser)
        add_json(parser)

    def run(self, **options: Any) -> None:
        if not options["ref"] and (options["period"] or options["downstream"]):
            raise BadUsage(
                "--period and --downstream need a REF. For the whole graph in the past, use --as-of."
            )
        output = options["output"]
        by_suffix = (name for name, each in FORMATS.items() if output and output.suffix == f".{each.suffix}")
        wanted = "json" if self.as_json else options["format"] or next(by_suffix, "json")
        content = FORMATS[wanted].render(
            extract(options["ref"], options["period"], options["as_of"], options["downstream"])
        )
        if output:
            output.write_bytes(content.encode() if isinstance(content, str) else content)
        elif isinstance(content, str):
            self.stdout.write(content)
        else:
            raise BadUsage(f"The {wanted} format is a zip. Name its file with --output.")
