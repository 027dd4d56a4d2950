"""The options and the run that `ingest` and `serve` share."""

import argparse
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from graph.core.durations import parse_duration
from graph.core.periods import parse_time
from ingest.history import ingest_with_history
from ingest.pipeline.ingesting import Request, ingest_paths
from ingest.pipeline.summary import Summary
from ingest.push.client import Server
from ingest.sources.review import ANY_HOLD
from lineage_web.management.base import add_template_values, dialect
from lineage_web.management.terminal import progress_bar

MAX_LAG = timedelta(days=366)


def add_ingest_options(parser: CommandParser, how_many_paths: str) -> None:
    parser.add_argument(
        "paths", metavar="PATH", nargs=how_many_paths, type=Path, help="files, folders or zips"
    )
    parser.add_argument(
        "--dialect", type=dialect, help="for SQL that does not state its own (default: detected)"
    )
    parser.add_argument(
        "--source", default="", metavar="NAME", help="replace this source, whatever the paths are"
    )
    parser.add_argument("--at", metavar="TIME", help="when the snapshot took effect (default: now)")
    parser.add_argument(
        "--accept", action="store_true", help="store it even if it is held for what it would end or replace"
    )
    parser.add_argument(
        "--git-history",
        metavar="SINCE",
        help="also load the commits since a date or time, a length of time (30d), or a git ref",
    )
    parser.add_argument(
        "--lag",
        type=_lag,
        default=Request.lag,
        metavar="LENGTH",
        help="dbt, Great Expectations and Soda results describe the day this long before they ran "
        "(default: 1d; 0 for the same day)",
    )
    add_template_values(parser)


def ingest_as_asked(options: dict[str, Any], server: Server | None = None) -> Summary:
    zone = server.time_zone() if server else timezone.get_default_timezone()
    request = Request(
        dialect=options["dialect"] or "",
        source=options["source"],
        at=parse_time(options["at"], zone) if options["at"] else None,
        variables=dict(options["var"]),
        environment=dict(options["env"]),
        lag=options["lag"],
        time_zone=zone,
        accept=ANY_HOLD if options["accept"] else "",
    )
    with progress_bar() as progress:
        if options["git_history"] is not None:
            return ingest_with_history(
                options["paths"], options["git_history"], request, progress, server=server
            )
        return (server.ingest if server else ingest_paths)(options["paths"], request, progress)


def _lag(text: str) -> timedelta:
    length = parse_duration(text)
    if length is None or length > MAX_LAG:
        raise argparse.ArgumentTypeError(f"write it as 0, 90m, 1d 6h or 2w, up to {MAX_LAG.days}d")
    return length
