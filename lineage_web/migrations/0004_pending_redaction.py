from django.apps.registry import Apps
from django.db import migrations, models

HOLDING_INPUTS = ("graph.Source", "graph.Dataset", "graph.Run", "ingest.Inbox", "ingest.Job", "ingest.Query", "ingest.FeedState")


def ask_for_redaction(apps: Apps, schema_editor: object) -> None:
    # A new database must stay empty, or nothing could be restored into it.
    if any(apps.get_model(name).objects.exists() for name in HOLDING_INPUTS):
        apps.get_model("lineage_web.PendingRedaction").objects.create()


class Migration(migrations.Migration):
    dependencies = [
        ("lineage_web", "0003_alerts"),
        ("graph", "0008_edits_and_rendered"),
        ("ingest", "0006_feeds"),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingRedaction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
        ),
        migrations.RunPython(ask_for_redaction, migrations.RunPython.noop),
    ]
