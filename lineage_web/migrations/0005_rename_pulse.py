from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("lineage_web", "0004_pending_redaction")]

    # The table keeps its name.
    operations = [
        migrations.AlterModelTable("Pulse", "lineage_web_pulse"),
        migrations.RenameModel("Pulse", "Heartbeat"),
        migrations.AlterField(
            "Heartbeat",
            "name",
            models.TextField(help_text="A scheduled task's, or `scheduler`.", primary_key=True, serialize=False),
        ),
    ]
