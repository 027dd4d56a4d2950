"""The first release stored a probe's result under its note's whole message. File it under the note's place.

The messages are read from the stored nodes, before those are derived again in other words.
"""

import json
import re
from collections import defaultdict

from django.apps.registry import Apps
from django.db import migrations

from graph.core.digests import digest

PLACE = re.compile(r".*?\(lines? \d[^)]*\)", re.DOTALL)


def file_by_place(apps: Apps, schema_editor: object) -> None:
    settlements = apps.get_model("graph", "Settlement").objects
    stored = set(settlements.values_list("hazard", flat=True))
    if not stored:
        return
    at_place: dict[str, set[str]] = defaultdict(set)
    for text in apps.get_model("graph", "NodeVersion").objects.values_list("spec", flat=True).iterator():
        spec, here = json.loads(text), defaultdict(set)
        for each in spec.get("hazards", ()):
            message, note = (
                each["hazard"]["message"],
                [spec["key"], each["statement"], each["hazard"]["rule"]],
            )
            if opening := PLACE.match(message):
                here[digest([*note, opening[0]])].add(digest([*note, message]))
        for place, ids in here.items():
            # Of two notes in one place, only the rest of the message says which was probed.
            if len(ids) == 1:
                at_place[place] |= ids & stored
    for place, ids in at_place.items():
        periods = set()
        for row in settlements.filter(hazard__in=ids).order_by("-at") if ids else ():
            if (row.period_start, row.period_end) not in periods:
                periods.add((row.period_start, row.period_end))
                settlements.filter(pk=row.pk).update(hazard=place)


class Migration(migrations.Migration):
    dependencies = [
        ("graph", "0019_statement_python"),
    ]

    operations = [migrations.RunPython(file_by_place, migrations.RunPython.noop)]
