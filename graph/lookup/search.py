"""Search as you type, over the names of nodes and columns, or by a dashboard's own URL."""

import difflib

from django.db.models import Case, QuerySet, When
from django.db.models.functions import Length

from graph import models
from graph.core.addresses import Address, from_index, index_tails
from graph.core.names import composed
from graph.core.results import Match, Search
from graph.lookup.briefs import brief_fields
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.lookup.text_lookups import text_filter
from graph.project.specs import NodeSpec

NODES_SHOWN = 15
COLUMNS_SHOWN = 10
MAX_URL_LENGTH = 4000
MAX_NAME_LENGTH = 500
MAX_WORDS = 8
TITLES_COMPARED = 5000
_TOOLS = {"grafana", "lightdash", "looker", "metabase", "powerbi", "redash", "superset", "tableau"}
_SCHEMES = ("http://", "https://")


def search(graph: StoredGraph, query: str) -> Search:
    typed = composed(query.strip()[:MAX_URL_LENGTH])
    text = typed.lower()
    if not text:
        return Search([])
    # A tile's derived metric hop would only repeat the tile.
    versions = graph.versions().exclude(kind="metric", spec__contains='"tile":')
    if text.startswith(_SCHEMES):
        return Search([_match(spec) for spec in at_url(graph, text)])
    text = text[:MAX_NAME_LENGTH]
    matches = [_match(spec) for spec in _nodes(versions, typed[:MAX_NAME_LENGTH])] + _columns(graph, text)
    return Search(matches or [_match(spec) for spec in _misspelled(versions, text)])


def _nodes(versions: QuerySet[models.NodeVersion], text: str) -> list[NodeSpec]:
    for word in text.split()[:MAX_WORDS]:
        versions = versions.filter(
            text_filter("ref", "icontains", word) | text_filter("title", "icontains", word)
        )
    closeness = Case(
        When(text_filter("title", "iexact", text), then=0),
        When(text_filter("title", "istartswith", text), then=1),
        When(text_filter("title", "icontains", text), then=2),
        default=3,
    )
    ranked = versions.order_by(closeness, Case(When(kind="tile", then=0), default=1), Length("title"), "ref")
    return [decode_spec(spec) for spec in ranked.values_list("spec", flat=True)[:NODES_SHOWN]]


def _columns(graph: StoredGraph, text: str) -> list[Match]:
    owner, _, start = text.replace(" ", ".").rpartition(".")
    columns = models.Column.objects.filter(**graph.live("version__spans__"))
    if owner:
        tables = graph.versions().filter(text_filter("ref", "icontains", owner)).order_by(Length("ref"))
        columns = columns.filter(
            version_id__in=list(tables.values_list("id", flat=True)[:200]), name__contains=start
        )
    else:
        # A range, unlike LIKE, can use the index on either database.
        starting = columns.filter(name__gte=start, name__lt=start + "\uffff", name__startswith=start)
        columns = starting if starting.exists() else columns.filter(name__contains=start)
    found = columns.exclude(version__kind__in=["tile", "metric"]).order_by("name")
    return [
        _match(decode_spec(spec), name)
        for name, spec in found.values_list("name", "version__spec")[:COLUMNS_SHOWN]
    ]


def at_url(graph: StoredGraph, text: str) -> list[NodeSpec]:
    """The most precise address wins, so a link to one panel opens it, and not its dashboard."""
    if not text.startswith(_SCHEMES):
        return []
    url = Address.parse(text)
    addresses = [(from_index(name), key) for name, key in graph.named(index_tails(url))]
    matching = [(address, key) for address, key in addresses if address.is_in(url)]
    specs = graph.nodes({key for _, key in matching})
    host = "".join(url.segments[1:2])
    # An id means nothing on another host, but only some exports say which host is theirs.
    found = [
        ((address.precision, _host(specs[key]) == host), specs[key])
        for address, key in matching
        if _host(specs[key]) in ("", host) or not any(_host(each) == host for each in specs.values())
        if not _is_another_tools(specs[key], url)
    ]
    if host and not found:
        on_host = graph.versions().filter(spec__icontains=f"//{host}").values_list("spec", flat=True)
        linked = [(Address.parse(spec.url), spec) for spec in map(decode_spec, on_host) if spec.url]
        found = [((address.precision, True), spec) for address, spec in linked if address.is_in(url)]
    best = max((rank for rank, _ in found), default=None)
    return list({spec.key: spec for rank, spec in found if rank == best}.values())[:NODES_SHOWN]


def _is_another_tools(spec: NodeSpec, url: Address) -> bool:
    """Tools share paths such as /dashboard/2, but a URL's host or first folder often names its tool."""
    named = _TOOLS.intersection(".".join(url.segments[1:3]).split("."))
    tool = spec.key.partition(":")[2].partition("/")[0]
    return bool(named) and tool in _TOOLS - named


def _host(spec: NodeSpec) -> str:
    return "".join(Address.parse(spec.url).segments[1:2])


def _misspelled(versions: QuerySet[models.NodeVersion], text: str) -> list[NodeSpec]:
    alike = versions.filter(
        text_filter("title", "istartswith", text[:2]) | text_filter("title", "iendswith", text[-2:])
    )
    titles = {title.lower(): title for title in alike.values_list("title", flat=True)[:TITLES_COMPARED]}
    close = [titles[title] for title in difflib.get_close_matches(text, titles, 5, cutoff=0.7)]
    specs = map(decode_spec, versions.filter(title__in=close).values_list("spec", flat=True)[:NODES_SHOWN])
    return sorted(specs, key=lambda spec: close.index(spec.title))


def _match(spec: NodeSpec, column: str | None = None) -> Match:
    return Match(**brief_fields(spec), ref=f"{spec.ref}.{column}" if column else spec.ref, column=column)
