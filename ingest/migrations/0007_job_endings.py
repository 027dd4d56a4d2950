from django.db import migrations
from django.db.migrations.state import StateApps


def add_endings(apps: StateApps, schema_editor: object) -> None:
    for job in apps.get_model("ingest", "Job").objects.filter(summary__isnull=False).iterator():
        job.summary = {"ended": [], "held": False, "hold": None} | job.summary
        job.save(update_fields=["summary"])


class Migration(migrations.Migration):
    dependencies = [("ingest", "0006_feeds")]

    operations = [migrations.RunPython(add_endings, migrations.RunPython.noop)]
