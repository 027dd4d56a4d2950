from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('graph', '0007_watches'),
    ]

    operations = [
        migrations.AddField(
            model_name='snapshot',
            name='edits',
            field=models.JSONField(default=list, help_text='For a work tree, the commits that led up to it.'),
        ),
        migrations.AddField(
            model_name='statement',
            name='rendered',
            field=models.BooleanField(db_default=False),
        ),
    ]
