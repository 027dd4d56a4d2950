from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db.models import OuterRef, Subquery

from graph.core.words import listed
from graph.models import Snapshot, Source
from graph.questions.dashboards import overview
from ingest.dbt.builds import hidden_sources
from ingest.pipeline.summary import Summary
from lineage_web.management.base import WalkbackCommand
from lineage_web.management.ingest_summary import show_summary
from lineage_web.management.ingesting import add_ingest_options, ingest_as_asked
from lineage_web.management.serving import add_server_options, listen, serve
from lineage_web.management.terminal import say, say_list


class Command(WalkbackCommand):
    help = "Ingest any paths, then serve the page and the API over all that WALKBACK_HOME holds."
    waits_for_an_upgrade = False

    def add_arguments(self, parser: CommandParser) -> None:
        add_ingest_options(parser, "*")
        add_server_options(parser)

    def run(self, **options: Any) -> None:
        with listen(options) as listener:
            if options["paths"]:
                show_summary(summary := ingest_as_asked(options))
                _say_what_else_is_stored(summary)
                steps = overview().next_steps
                say_list("What to add next", [(f"{each.add}, {each.gives}.", each.how) for each in steps])
            serve(listener)


def _say_what_else_is_stored(summary: Summary) -> None:
    given = {each.source for each in summary.sources}
    latest = Snapshot.objects.filter(source=OuterRef("id")).order_by("-effective_at", "-id")
    sources = Source.objects.annotate(says=Subquery(latest.values("contents__facts")[:1]))
    others = list(
        sources.exclude(says="")
        .exclude(key__in=hidden_sources())
        .exclude(label__in=given)
        .order_by("label")
        .values_list("label", flat=True)
    )
    if others:
        say()
        say(("Shown with what was ingested before: ", "bold yellow"), f"{listed(others)}.")
        say(
            "Tables of one name are one table. To keep projects apart, give each its own WALKBACK_HOME "
            f"(now {settings.WALKBACK_HOME}), or retire a source on the Sources page.",
            indent=2,
        )
