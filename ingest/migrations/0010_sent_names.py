from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0009_rename_run_models")]

    operations = [
        migrations.CreateModel(
            name="SentName",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("body", models.BinaryField()),
            ],
        ),
    ]
