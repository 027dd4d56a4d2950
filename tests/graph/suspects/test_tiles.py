"""A dashboard's tile says what its walk says."""

from datetime import date, timedelta

from graph.questions.dashboards import dashboard, overview
from graph.questions.walk import walk
from ingest.pipeline.ingesting import Request, ingest_paths
from lineage_web.demo import shop

LAST_DAY = date(2024, 3, 21)


def test_every_tile_of_the_demo_agrees_with_its_walk(db, tmp_path):
    for step in shop.build_demo(tmp_path, LAST_DAY):
        ingest_paths([step.path], Request(source="demo", at=step.at))
    days = {each.day(LAST_DAY) for each in shop.INCIDENTS}
    statuses = set()
    for day in map(str, [*days, min(days) - timedelta(days=1)]):
        for tile in (tile for each in overview().dashboards for tile in dashboard(each.node, day).tiles):
            walked = walk(tile.node, day)
            titles = {hop.node: hop.title for hop in walked.hops}
            named = [
                each.headline if each.node == tile.node else f"{titles[each.node]}: {each.headline}"
                for each in walked.suspects
                if each.confident or _cites_a_new_edit(each, walked)
            ]
            if named:
                assert tile.status != "ok" and tile.summary == named[0], (tile.node, day)
            else:
                assert tile.status != "failed", (tile.node, day)
            statuses.add(tile.status)
    assert statuses >= {"ok", "warn", "failed"}


def _cites_a_new_edit(suspect, walked):
    new = {each.id for each in walked.changes if each.at >= walked.period.start + timedelta(hours=5)}
    return not suspect.later and any(each.subject in new for each in suspect.evidence)
