"""Builds the demo in its own home, and ingests it like anyone's project."""

import shutil
from datetime import timedelta
from pathlib import Path

import msgspec
from django.conf import settings
from django.db import connection
from django.utils import timezone

from graph.core.digests import digest
from graph.core.results import Case, CaseStep, Symptom
from graph.probes.connections import asker_for
from ingest.common.errors import UnusableInput
from ingest.common.progress import Progress
from ingest.diff import gate
from ingest.parsing.engine_version import engine_version
from ingest.pipeline.ingesting import Request, ingest_paths
from ingest.push.reviews import Publication
from ingest.readers.shared.reading import Options
from lineage_web.reviews.store import publish
from lineage_web.startup import prepare

_MARKER = "walkback-demo.json"


class Built(msgspec.Struct):
    version: str = ""
    cases: list[Case] = []
    warehouse: str = ""


def demo_cases() -> list[Case]:
    """None outside the demo's home."""
    return _built().cases


def connect_demo() -> None:
    """In the demo's home, its warehouse stands in where none is set."""
    if not settings.WALKBACK_WAREHOUSES and (url := _built().warehouse):
        settings.WALKBACK_WAREHOUSES = {"default": url}


def ensure_demo(progress: Progress) -> None:
    """Its month ends yesterday, so that no later day looks overdue. It is made again each day."""
    # DuckDB is slow to import, and a web process has no other use for it.
    from lineage_web.demo import shop

    home: Path = settings.WALKBACK_HOME
    now = timezone.localtime()
    last_day = now.date() - timedelta(days=1)
    code = sorted(path for path in Path(shop.__file__).parent.rglob("*.*") if path.suffix != ".pyc")
    version = digest([last_day, settings.TIME_ZONE, engine_version(), [path.read_bytes() for path in code]])
    settings.WALKBACK_WAREHOUSES = {"default": f"duckdb:///{home / 'shop' / shop.WAREHOUSE_FILE}"}
    if _built().version == version:
        prepare()
        return
    _empty(home)
    prepare()
    progress("Running the shop in DuckDB", 0, 0)
    steps = shop.build_demo(home / "shop", last_day, now.replace(tzinfo=None))
    for step in steps:
        # Far east of UTC, the last deployment's hour is still to come when the day begins.
        ingest_paths([step.path], Request(source="demo shop", at=min(step.at, now)), progress)
    _publish_proposal(steps[-1].path, home / "shop", progress)
    cases = [
        Case(
            each.title,
            each.story,
            each.tile,
            str(each.day(last_day)),
            Symptom(each.symptom),
            [CaseStep(*step) for step in each.steps],
        )
        for each in shop.INCIDENTS
    ]
    (home / _MARKER).write_bytes(
        msgspec.json.encode(Built(version, cases, settings.WALKBACK_WAREHOUSES["default"]))
    )


def _publish_proposal(deployed: Path, folder: Path, progress: Progress) -> None:
    """As `walkback diff DEPLOYED PROPOSED --warehouse default --publish NAME` does."""
    from lineage_web.demo.shop.proposal import TITLE, write_proposal

    request = gate.Request(
        str(deployed),
        str(write_proposal(deployed, folder)),
        use_stored=False,
        options=Options("", timezone.get_default_timezone()),
        with_lines=True,
        asker=asker_for("default", recorded=False),
    )
    publish(Publication("marketplace-commission", gate.run_gate(request, progress), TITLE))


def _built() -> Built:
    try:
        return msgspec.json.decode((settings.WALKBACK_HOME / _MARKER).read_bytes(), type=Built)
    except (OSError, msgspec.DecodeError):
        return Built()


def _empty(home: Path) -> None:
    if home.exists() and any(home.iterdir()):
        if not (home / _MARKER).exists():
            raise UnusableInput(
                f"{home} holds files that are not the demo's. Move them, or set WALKBACK_HOME."
            )
        connection.close()
        shutil.rmtree(home)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / _MARKER).write_bytes(msgspec.json.encode(Built()))
