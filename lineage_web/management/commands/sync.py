import sys
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from graph.core.words import duration, listed
from ingest.feeds import actions
from ingest.feeds.health import reports
from ingest.feeds.results import FeedReport, Feeds, FeedStatus
from ingest.feeds.schedule import registered, sync
from ingest.parsing.default_runner import default_runner
from lineage_web.access.audit import record
from lineage_web.management.base import BadUsage, WalkbackCommand, add_json
from lineage_web.management.terminal import say

_STYLES = {FeedStatus.OK: "green", FeedStatus.NEW: "dim", FeedStatus.STOPPED: "bold red"}


class Command(WalkbackCommand):
    help = "Pull the feeds of walkback.yaml now. Exits with status 1 if one fails, has stopped or is held."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("feeds", metavar="FEED", nargs="*", help="default: all")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--status", action="store_true", help="only say how they stand")
        instead.add_argument("--accept", action="store_true", help="store the held pull of these feeds")
        instead.add_argument("--discard", action="store_true", help="drop the held pull of these feeds")
        instead.add_argument("--retire", metavar="SOURCE", help="end what a source says, keeping its history")
        add_json(parser)

    def run(self, **options: Any) -> None:
        try:
            if options["retire"] is None:
                self._sync(options["feeds"], options)
            elif options["feeds"]:
                raise BadUsage("--retire takes one source, and no feed.")
            else:
                self._retire(options["retire"])
        except actions.BadAction as error:
            raise BadUsage(str(error)) from None

    def _retire(self, source: str) -> None:
        label = actions.retire(source)
        record("retire source", f"source={label}")
        if self.as_json:
            self.print_json({"retired": label})
        else:
            say(f"Retired {label}. Walks of earlier periods still show it.")

    def _sync(self, asked: list[str], options: dict[str, Any]) -> None:
        feeds = registered()
        known = [*feeds.good, *feeds.bad]
        if not known:
            raise BadUsage(f"There are no feeds. List them under `feeds:` in {settings.WALKBACK_CONFIG}.")
        if unknown := [name for name in asked if name not in known]:
            raise BadUsage(f"No feed is called {listed(unknown)}. There are: {listed(known, most=12)}.")
        for word, decide in (("accept", actions.accept), ("discard", actions.discard)):
            if options[word] and not asked:
                raise BadUsage(f"Name the feed: walkback sync FEED --{word}")
            for name in asked if options[word] else ():
                decide(name)
                record(f"{word} held pull", f"name={name}")
        names = asked or known
        busy = [] if options["status"] or options["discard"] else sync(feeds, names, default_runner)
        found = [each for each in reports() if each.name in names]
        if self.as_json:
            self.print_json(Feeds(found, ""))
        else:
            for report in found:
                _show(report, report.name in busy)
        if not options["discard"] and any(
            each.status not in (FeedStatus.OK, FeedStatus.NEW) for each in found
        ):
            sys.exit(1)


def _show(report: FeedReport, busy: bool) -> None:
    age = report.age_seconds
    ago = "just now" if age is None or age < 60 else f"{duration(timedelta(seconds=age))} ago"
    say(
        (report.name, "bold"),
        (f"  {report.status}", _STYLES.get(report.status, "yellow")),
        ("  no success yet" if age is None else f"  last success {ago}", "dim"),
    )
    lines = [report.error, "Another process is pulling it now." if busy else ""]
    if hold := report.hold:
        lines += [
            hold.sentence,
            f"It lacks {listed(hold.lost, most=8)}.",
            "Decide with --accept or --discard.",
        ]
    for line in filter(None, lines):
        say(line, indent=2)
    if report.sources:
        say((f"Gives {listed(report.sources)}.", "dim"), indent=2)
    for line in report.notes:
        say((line, "dim"), indent=2)
