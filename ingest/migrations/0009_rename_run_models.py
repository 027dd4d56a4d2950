from django.db import migrations, models


class Migration(migrations.Migration):
    # That migration of `graph` reads Story by name.
    dependencies = [("ingest", "0008_unread_runs"), ("graph", "0011_zones_of_stored_periods")]

    # The tables keep their names.
    operations = [
        migrations.AlterModelTable("Story", "ingest_story"),
        migrations.AlterModelTable("Claim", "ingest_claim"),
        migrations.AlterModelTable("Track", "ingest_track"),
        migrations.RemoveIndex("Claim", "ingest_clai_track_4fcac0_idx"),
        migrations.RenameField("Claim", "story", "run"),
        migrations.RenameField("Claim", "track", "history"),
        migrations.RenameField("Track", "turns", "versions"),
        migrations.AddIndex("Claim", models.Index(fields=["history", "at"], name="lineage_by_history")),
        migrations.RenameModel("Story", "StoredRunAggregate"),
        migrations.RenameModel("Claim", "StoredRunLineage"),
        migrations.RenameModel("Track", "LineageHistory"),
    ]
