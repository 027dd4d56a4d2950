from datetime import timedelta

from django.db import migrations, models
from django.db.migrations.state import StateApps
from django.db.models import F
from django.utils import timezone


def date_future_snapshots(apps: StateApps, schema_editor: object) -> None:
    """One that is still ahead would override every ingest until then. It counts from when it was stored."""
    snapshots = apps.get_model("graph", "Snapshot").objects
    ahead = snapshots.filter(effective_at__gt=timezone.now() + timedelta(minutes=5))
    ahead.update(effective_at=F("created_at"))


class Migration(migrations.Migration):
    dependencies = [("graph", "0008_edits_and_rendered")]

    operations = [
        migrations.AddField(
            model_name="source",
            name="provenance",
            field=models.JSONField(db_default={}, default=dict, help_text="Where its files last came from."),
        ),
        migrations.RunPython(date_future_snapshots, migrations.RunPython.noop),
    ]
