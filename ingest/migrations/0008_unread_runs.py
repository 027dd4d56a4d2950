from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('ingest', '0007_job_endings'),
    ]

    operations = [
        migrations.AddField(
            model_name='story',
            name='failed_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='story',
            name='problem',
            field=models.TextField(db_default='', help_text='Why it could not be read in full.'),
        ),
        migrations.AddField(
            model_name='story',
            name='retry_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='story',
            name='tries',
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddIndex(
            model_name='story',
            index=models.Index(condition=models.Q(('failed_at__isnull', False)), fields=['failed_at'], name='unread_runs'),
        ),
    ]
