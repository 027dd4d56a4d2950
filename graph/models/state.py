"""Checks and loads, by the period of the data that they describe."""

from django.db import models

from graph.models.periods import Zoned


class Dataset(models.Model):
    """A name as checks and loads spell it. Questions match it to a node, so regrouping rewrites nothing."""

    name = models.TextField(unique=True)
    tail = models.TextField(db_index=True)


class Observation(Zoned):
    digest = models.CharField(max_length=32, unique=True)
    dataset = models.ForeignKey(Dataset, models.PROTECT, db_index=False)
    period_start = models.DateTimeField(db_index=True)
    period_end = models.DateTimeField()
    status = models.CharField(max_length=16)
    run = models.ForeignKey("graph.Run", models.CASCADE, null=True, related_name="+")
    naive_period = models.BooleanField(db_default=False)
    naive_time = models.BooleanField(db_default=False)
    marks = models.TextField(null=True, help_text="Of the files whose last result it is: see `store.reruns`.")

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["dataset", "period_end"])]


class Check(Observation):
    name = models.TextField()
    column = models.TextField(blank=True)
    value = models.TextField(blank=True)
    threshold = models.TextField(blank=True)
    message = models.TextField(blank=True)
    sql = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)


class Load(Observation):
    loaded_at = models.DateTimeField()
    rows = models.BigIntegerField(null=True)
    partition = models.TextField(blank=True)
    duration_seconds = models.FloatField(null=True)
    error = models.TextField(blank=True)
    timed = models.BooleanField(db_default=True)
