from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('graph', '0012_rename_statement'),
    ]

    operations = [
        migrations.CreateModel(
            name='KeptReplay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('node', models.TextField(help_text='The key that the start had before any rename.')),
                ('column', models.TextField(blank=True)),
                ('period_start', models.DateTimeField(db_index=True)),
                ('period_end', models.DateTimeField()),
                ('as_of', models.DateTimeField(null=True)),
                ('user', models.TextField(blank=True)),
                ('warehouse', models.TextField()),
                ('at', models.DateTimeField(help_text='When it began.')),
                ('failed', models.BooleanField(help_text='It could not compute the number.')),
                ('path', models.JSONField(help_text="By key, a digest of each hop's code, to notice later edits.")),
                ('result', models.BinaryField()),
                ('queries', models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name='proberun',
            name='step',
            field=models.TextField(blank=True, db_default=''),
        ),
        migrations.AlterField(
            model_name='proberun',
            name='status',
            field=models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=16),
        ),
    ]
