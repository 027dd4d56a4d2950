"""Runs of jobs, as their events add up. A row is rewritten when a further event of its run arrives."""

from django.db import models

from graph.models.periods import Zoned


class Run(Zoned):
    key = models.CharField(primary_key=True, max_length=32)
    run_id = models.TextField(db_index=True)
    namespace = models.TextField()
    job = models.TextField()
    status = models.CharField(max_length=16)
    begun_at = models.DateTimeField(help_text="Of its earliest event.")
    ended_at = models.DateTimeField(null=True)
    duration_seconds = models.FloatField(null=True)
    period_start = models.DateTimeField()
    period_end = models.DateTimeField()
    error = models.TextField(blank=True)
    url = models.TextField(blank=True)
    code_version = models.TextField(blank=True)
    parent_id = models.TextField(blank=True, db_index=True)
    parent_job = models.TextField(blank=True)
    names_outputs = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["job", "begun_at"])]


class RunDataset(models.Model):
    """What a run wrote, or checked."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="datasets")
    dataset = models.ForeignKey("graph.Dataset", models.PROTECT, related_name="+")
    writes = models.BooleanField()
    rows = models.BigIntegerField(null=True)
