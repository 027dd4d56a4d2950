"""A Looker instance: the dashboards and Looks built in its UI, read against the LookML of git feeds."""

import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from django.conf import settings

from graph.core.digests import digest
from graph.models import END
from ingest.common.config import BadConfig, Secret, entries
from ingest.common.errors import UnusableInput
from ingest.common.git import remote_name
from ingest.common.http import Headers, Json, Service
from ingest.feeds.clone import fetch
from ingest.feeds.feed import Cursor, FeedError, Pull, downloaded
from ingest.feeds.git import GitFeed
from ingest.feeds.http import HttpFeed, encoded, pages, place_of, records, segment, steady_views
from ingest.inputs.commits import Commit, choose
from ingest.inputs.trees import Trees
from ingest.readers import looker
from ingest.readers.looker.api import FORMAT, query_in
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.loose_json import at, mappings

NAME = "Looker"
_API = "/api/4.0"
_PAGE = 200
_SAVED = ("dashboards", "looks")


class LookerFeed(HttpFeed, frozen=True, kw_only=True, tag="looker"):
    client_id: str
    client_secret: Secret
    lookml: str | tuple[str, ...]
    """The names of the git feeds that hold its projects."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.lookml:
            raise ValueError("lookml must name the git feed of each LookML project")

    def pulls(self, cursor: Cursor) -> Iterator[Pull]:
        projects = self._projects()
        notes: list[str] = []
        with Service(NAME, self.url, self._log_in) as service:
            saved = dict(_saved(service, cursor.get("saved", [])))
            replies = saved | dict(_queries(service, saved)) | _connections(service, notes)
        reached = steady_views(saved.items(), cursor)
        contents = {f"{path}.json": encoded(reply) for path, reply in sorted(replies.items())}
        options = self.request().options()
        for project in projects.values():
            theirs = project.request().options()
            variables = {**theirs.variables, **options.variables}
            options = replace(options, dialect=options.dialect or theirs.dialect, variables=variables)
        with ExitStack() as stack:
            heads = {name: _Head(name, each, self.url, stack) for name, each in projects.items()}
            lookml = [file for head in heads.values() for file in head.files]
            readings = list(
                looker.read(FileSet([*lookml, *downloaded(place_of(self.url), contents)]), options)
            )
            if all(each.format == FORMAT for each in readings):
                raise FeedError(f"There is no LookML in {', '.join(projects)}.")
            commits = [
                each for name, head in heads.items() for each in head.since(at(cursor, "heads").get(name))
            ]
        edits = digest([_definition(each) for each in saved.values()])
        reached |= {"saved": list(saved), "edits": edits, "heads": {n: h.commit for n, h in heads.items()}}
        # A commit is named only where nothing else can have changed a tile.
        commit, author = commits[0][:2] if len(commits) == 1 and edits == cursor.get("edits") else ("", "")
        # The LookML's own tables and dashboards are stored by its git feed.
        own = [each for each in readings if each.format == FORMAT]
        yield Pull((), reached, None, commit, author, own, notes, whole=True)

    def _projects(self) -> dict[str, GitFeed]:
        gits = entries("feeds", GitFeed).good
        names = [self.lookml] if isinstance(self.lookml, str) else self.lookml
        if unknown := [name for name in names if name not in gits]:
            raise BadConfig(f"lookml names {unknown[0]}, which is not a working feed of the kind git")
        return {name: gits[name] for name in names}

    def _log_in(self, service: Service) -> Headers:
        who = {"client_id": self.client_id, "client_secret": self.client_secret.reveal()}
        return {"Authorization": f"Bearer {service.log_in(f'{_API}/login', 'access_token', data=who)}"}


class _Head:
    """A git feed's branch as it is now, in a copy of its own, since that feed may be fetching too."""

    def __init__(self, name: str, feed: GitFeed, instance: str, stack: ExitStack) -> None:
        self._folder = settings.WALKBACK_HOME / "feeds" / digest([instance, feed.remote, feed.branch])
        self._inside = posixpath.normpath(feed.path)
        login = (feed.username, feed.token.reveal()) if feed.token else None
        fetch(self._folder, feed.remote, feed.branch, login)
        if not (commits := self._from("HEAD")):
            raise FeedError(f"No commit of {name} has {self._inside}.")
        self.commit = commits[-1].id
        label = posixpath.normpath(f"{remote_name(feed.remote)}/{self._inside}")
        trees = stack.enter_context(closing(Trees(self._folder, self._inside)))
        try:
            self.files: list[InputFile] = trees.files(self.commit, Root(f"repo:{label}", label))
        except BadInput as error:
            raise FeedError(f"The LookML of {name} cannot be read: {error.message}.") from None

    def since(self, last: str | None) -> list[Commit]:
        """After a rewrite, one commit with no id stands for whatever changed."""
        commits = self._from(last) if last else []
        return commits[1:] if commits and commits[0].id == last else [Commit("", "", END)]

    def _from(self, start: str) -> list[Commit]:
        try:
            return choose(self._folder, self._inside, start, END).commits
        except UnusableInput:
            return []


def _saved(service: Service, before: list[str]) -> Iterator[tuple[str, Json]]:
    """A deletion shifts the pages, so what was there last time is asked for even if it is not listed."""
    listed = [f"{kind}/{segment(each['id'])}" for kind in _SAVED for each in _listed(service, kind)]
    for path in sorted({*listed, *before}):
        # LookML dashboards have ids like model::name.
        reply = None if segment("::") in path else service.find(f"{_API}/{path}", dict)
        if reply and not records(NAME, [reply])[0].get("deleted"):
            yield path, reply


def _listed(service: Service, kind: str) -> Iterator[Json]:
    def page(offset: int) -> list[Json]:
        query = {"deleted": "false", "fields": "id", "sorts": "id", "limit": _PAGE, "offset": offset}
        return records(NAME, service.get(f"{_API}/{kind}/search", list, **query))

    return pages(NAME, page)


def _queries(service: Service, saved: dict[str, Json]) -> Iterator[tuple[str, Json]]:
    """The queries that tiles give only by id. The reader reports a tile whose query is gone."""
    elements = [each for reply in saved.values() for each in mappings(reply.get("dashboard_elements"))]
    merges = {
        each.get("merge_result_id") or at(each, "result_maker").get("merge_result_id") for each in elements
    }
    queries = {each.get("query_id") for each in elements if not query_in(each)}
    for id in filter(None, merges):
        if merge := service.find(f"{_API}/merge_queries/{segment(id)}", dict):
            queries |= {each.get("query_id") for each in mappings(merge.get("source_queries"))}
            yield f"merge_queries/{segment(id)}", merge
    for id in filter(None, queries):
        if query := service.find(f"{_API}/queries/{segment(id)}", dict):
            yield f"queries/{segment(id)}", query


def _connections(service: Service, notes: list[str]) -> dict[str, Json]:
    listed = service.find(f"{_API}/connections", list, (403, 404), fields="name,dialect_name,schema")
    if listed is None:
        notes.append("This user may not list connections, so give the feed a dialect.")
    return {f"connections/{segment(each.get('name'))}": each for each in mappings(listed)}


def _definition(saved: Json) -> object:
    """Queries never change: an edit makes one with a new id."""
    tiles = [saved, *mappings(saved.get("dashboard_elements"))]
    return [
        [(each.get("id"), query_in(each).get("id"), each.get("merge_result_id")) for each in tiles],
        [at(each, "result_maker").get("filterables") for each in tiles],
        [(each.get("name"), each.get("default_value")) for each in mappings(saved.get("dashboard_filters"))],
    ]
