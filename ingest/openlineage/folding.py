"""Folds the inbox into runs, state and claims. An event leaves it in the transaction that stores those."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import msgspec
from django.db import transaction
from django.db.models import Max

from graph.core.chunks import chunks
from graph.core.sql_types import Sql
from graph.models.runs import Run
from graph.project.engine import Engine
from ingest.common.bulk import insert
from ingest.common.lock import writer_lock
from ingest.common.progress import Progress, silent
from ingest.models import events as models
from ingest.openlineage import unread_runs
from ingest.openlineage.inbox import decode_event
from ingest.openlineage.lineage_versions import save_claims
from ingest.openlineage.naming import Names
from ingest.openlineage.publishing import publish
from ingest.openlineage.queries import scripts_of
from ingest.openlineage.run_aggregation import Story, story_key
from ingest.openlineage.run_lineage import Claim, claims_of
from ingest.openlineage.runs import Told, blame_usual_outputs, outputs_of, save_runs
from ingest.parsing.work import unsplit
from ingest.store.writer import Written

EVENTS_PER_TRANSACTION = 400
MAX_GENERATIONS = 8

logger = logging.getLogger(__name__)
_decode_story = msgspec.msgpack.Decoder(Story).decode


def fold(engine: Engine, progress: Progress = silent, report_on: Collection[str] = ()) -> Written | None:
    """Takes all that was acknowledged before the call.

    Gives today's graph if it changed, or if `report_on` names a namespace.
    """
    with writer_lock("events"):
        for keys in chunks(list(unread_runs.due().values_list("key", flat=True)), EVENTS_PER_TRANSACTION):
            _fold({}, engine, again=keys)
        last = models.Inbox.objects.aggregate(last=Max("id"))["last"] or 0
        waiting = models.Inbox.objects.filter(id__lte=last).order_by("id").values_list("id", "event")
        done = 0
        while rows := dict(waiting[:EVENTS_PER_TRANSACTION]):
            progress("Folding events", done, 0)
            _fold(rows, engine)
            done += len(rows)
        return publish(engine, progress, report_on)


def _fold(rows: Mapping[int, bytes | memoryview], engine: Engine, again: Collection[str] = ()) -> None:
    events = defaultdict(list)
    for event in map(decode_event, rows.values()):
        events[story_key(event)].append(event)
    known = _load(events)
    changed = {}
    for key, own in events.items():
        story = known.get(key) or Story(own[0].job, own[0].run_id, own[0].at, own[0].at)
        before = msgspec.msgpack.encode(story) if key in known else b""
        for event in own:
            story.add(event)
        if msgspec.msgpack.encode(story) != before:
            changed[key] = story
    changed = _load(again) | {key: known[key] for key in unread_runs.tries_of(known)} | changed
    stories = _descendants(changed) | changed
    tries = unread_runs.tries_of(stories)
    # Writing a run anew clears its problem.
    changed |= {key: stories[key] for key in tries}
    told, claims, problems = _tell(stories, engine)
    since: dict[str, datetime] = {}
    for story in stories.values():
        since[story.job.name] = min(story.first_at, since.get(story.job.name, story.first_at))
    bodies = [(key, zlib.compress(msgspec.msgpack.encode(story), 1)) for key, story in changed.items()]

    with transaction.atomic():
        models.Story.objects.filter(key__in=changed).delete()
        insert(models.Story, ["key", "body"], bodies)
        unread_runs.save_problems(problems, tries)
        save_runs(told)
        blame_usual_outputs(since)
        save_claims(stories, claims)
        models.Inbox.objects.filter(id__in=rows).delete()


def _tell(
    stories: Mapping[str, Story], engine: Engine
) -> tuple[dict[str, Told], dict[str, list[Claim]], dict[str, str]]:
    """Last come the problems. A run with one keeps its events, and must not hold up the runs behind it."""
    problems: dict[str, str] = {}
    prepared: dict[str, tuple[Names, list[Sql]]] = {}
    for key, story in stories.items():
        try:
            names = Names(story)
            prepared[key] = names, scripts_of(story, names)
        except Exception as error:
            problems[key] = _fault(story, error)
    scripts = list(dict.fromkeys(script for _, own in prepared.values() for script in own))
    units = dict(zip(scripts, engine.split(scripts), strict=True))
    by_run = _with_ancestors(stories)
    told, claims = {}, {}
    for key, (names, own) in prepared.items():
        story = stories[key]
        if any(units[script] == unsplit(script) for script in own):
            problems[key] = f"The parser stopped on the SQL of run {story.run_id} of {story.job.name}."
        try:
            claims[key] = claims_of(story, names, [unit for script in own for unit in units[script]])
            made = [claim.dataset for claim in claims[key] if claim.aspect == "flow"]
            told[key] = Told(story, names, outputs_of(story, names, made), _ancestors(story, by_run))
        except Exception as error:
            problems[key] = _fault(story, error)
    return told, claims, problems


def _fault(story: Story, error: Exception) -> str:
    run = f"Run {story.run_id} of {story.job.name}"
    logger.error("%s could not be read", run, exc_info=error)
    return f"{run} could not be read ({type(error).__name__}), so its lineage, loads and checks are missing."


def _load(keys: Iterable[str]) -> dict[str, Story]:
    return {
        key: _decode_story(zlib.decompress(body))
        for chunk in chunks(keys)
        for key, body in models.Story.objects.filter(key__in=chunk).values_list("key", "body")
    }


def _runs_with(field: str, values: Iterable[str]) -> set[str]:
    return {
        key
        for chunk in chunks(values)
        for key in Run.objects.filter(**{f"{field}__in": chunk}).values_list("key", flat=True)
    }


def _parent_id(story: Story) -> str:
    return story.facets.parent.run_id if story.facets.parent else ""


def _descendants(changed: Mapping[str, Story]) -> dict[str, Story]:
    """Runs take their period and log link from the run that started them, whichever arrives first."""
    found: dict[str, Story] = {}
    level = [each for each in changed.values() if each.facets.nominal or each.facets.url or _parent_id(each)]
    for _ in range(MAX_GENERATIONS):
        keys = _runs_with("parent_id", {each.run_id for each in level} - {""}) - found.keys()
        children = _load(keys)
        found |= children
        level = list(children.values())
    return found


def _with_ancestors(stories: Mapping[str, Story]) -> dict[str, Story]:
    """By run id. Where a producer gave two jobs' runs one id, the lesser key counts."""
    known, asked = dict(stories), {""}
    for _ in range(MAX_GENERATIONS):
        wanted = {_parent_id(each) for each in known.values()} - asked
        asked |= wanted
        known |= _load(_runs_with("run_id", wanted) - known.keys())
    return {known[key].run_id: known[key] for key in sorted(known, reverse=True) if known[key].run_id}


def _ancestors(story: Story, by_run: Mapping[str, Story]) -> list[Story]:
    line: list[Story] = []
    while len(line) < MAX_GENERATIONS and (parent := by_run.get(_parent_id(line[-1] if line else story))):
        line.append(parent)
    return line
