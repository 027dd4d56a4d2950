import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('graph', '0009_provenance'),
    ]

    operations = [
        migrations.AddField(
            model_name='check',
            name='marks',
            field=models.TextField(help_text='Of the files whose last result it is: see `store.reruns`.', null=True),
        ),
        migrations.AddField(
            model_name='check',
            name='naive_period',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name='check',
            name='naive_time',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name='check',
            name='zone',
            field=models.TextField(db_default='', default=django.utils.timezone.get_default_timezone_name),
        ),
        migrations.AddField(
            model_name='failure',
            name='zone',
            field=models.TextField(db_default='', default=django.utils.timezone.get_default_timezone_name),
        ),
        migrations.AddField(
            model_name='incident',
            name='zone',
            field=models.TextField(db_default='', default=django.utils.timezone.get_default_timezone_name),
        ),
        migrations.AddField(
            model_name='load',
            name='marks',
            field=models.TextField(help_text='Of the files whose last result it is: see `store.reruns`.', null=True),
        ),
        migrations.AddField(
            model_name='load',
            name='naive_period',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name='load',
            name='naive_time',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name='load',
            name='timed',
            field=models.BooleanField(db_default=True),
        ),
        migrations.AddField(
            model_name='load',
            name='zone',
            field=models.TextField(db_default='', default=django.utils.timezone.get_default_timezone_name),
        ),
        migrations.AddField(
            model_name='run',
            name='zone',
            field=models.TextField(db_default='', default=django.utils.timezone.get_default_timezone_name),
        ),
    ]
