from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("graph", "0018_statement_functions"),
    ]

    operations = [
        migrations.AddField(
            model_name="storedstatement",
            name="python",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="storedstatement",
            name="python_lines",
            field=models.JSONField(null=True),
        ),
    ]
