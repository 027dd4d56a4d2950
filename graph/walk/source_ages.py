"""Whether a path rests on a source that nothing had updated for too long."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Max

from graph import models
from graph.core.chunks import chunks
from graph.core.local_time import when
from graph.core.words import duration, listed
from graph.lookup.paths import LineagePath
from graph.models.watches import Watch

PATIENCE_WITHOUT_A_FEED = timedelta(days=14)
# These get a snapshot only when they change, so a long silence says nothing.
_QUIET_BY_NATURE = ("page:", "openlineage:", "query-history")


def old_sources(path: LineagePath, moment: datetime) -> list[str]:
    """Caveats. Ages count up to the moment shown, so a feed that stopped later does not matter."""
    keys = {
        key for spec in path.nodes.values() for key in spec.sources if not key.startswith(_QUIET_BY_NATURE)
    }
    old: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
    for some in chunks(keys):
        watches = defaultdict(list)
        for watch in Watch.objects.filter(source__key__in=some):
            watches[watch.source_id].append(watch)
        sources = models.Source.objects.filter(key__in=some).values_list("id", "label")
        for id, label, *times in sources.annotate(
            Max("snapshots__created_at"), Max("snapshots__effective_at")
        ):
            stored = max(filter(None, times), default=moment)
            for watch in watches[id]:
                if moment - (heard := max(stored, watch.confirmed_at)) > watch.patience:
                    old[watch.feed].append((heard, label))
            if not watches[id] and moment - stored > PATIENCE_WITHOUT_A_FEED:
                old[""].append((stored, label))
    return [_caveat(feed, sorted(sources), moment) for feed, sources in sorted(old.items())]


def _caveat(feed: str, sources: list[tuple[datetime, str]], moment: datetime) -> str:
    heard = sources[0][0]
    how = (
        f"last pulled by the feed {feed}"
        if feed
        else "last ingested"
        if len(sources) == 1
        else "the oldest last ingested"
    )
    age = f"{when(heard)} ({duration(moment - heard)} before the graph shown)"
    names = listed((label for _, label in sources), most=3)
    return f"This rests on {names}, {how} {age}. Later changes there are missing."
