"""OpenLineage events on their way into the graph. Only what Walkback reads of them is kept."""

from django.db import models


class Inbox(models.Model):
    """An acknowledged event. The transaction that folds it into its run removes it."""

    event = models.BinaryField()


class StoredRunAggregate(models.Model):
    """The sum of one run's events."""

    key = models.CharField(primary_key=True, max_length=32)
    body = models.BinaryField()
    problem = models.TextField(db_default="", help_text="Why it could not be read in full.")
    failed_at = models.DateTimeField(null=True)
    tries = models.IntegerField(db_default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "ingest_story"
        indexes = [
            models.Index(
                fields=["failed_at"], condition=models.Q(failed_at__isnull=False), name="unread_runs"
            )
        ]


class Facts(models.Model):
    """A list of facts, stored once however many runs repeat it."""

    id = models.CharField(primary_key=True, max_length=32)
    body = models.BinaryField()


class StoredRunLineage(models.Model):
    """What one run says of one aspect of a dataset: see `ingest.openlineage.run_lineage.RunLineage`."""

    run = models.CharField(max_length=32, db_index=True)
    history = models.CharField(max_length=32)
    at = models.DateTimeField()
    firm = models.BooleanField()
    shape = models.CharField(max_length=32)
    facts = models.CharField(max_length=32)
    version = models.TextField(blank=True)
    job = models.TextField()
    dataset = models.TextField()
    confirms = models.TextField(blank=True, help_text="The datasets that were read, one to a line.")
    confirmed_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "ingest_claim"
        indexes = [models.Index(fields=["history", "at"], name="lineage_by_history")]


class LineageHistory(models.Model):
    """The versions of one job's lineage for one aspect of a dataset."""

    id = models.CharField(primary_key=True, max_length=32)
    namespace = models.TextField(db_index=True)
    versions = models.BinaryField()

    class Meta:
        db_table = "ingest_track"


class SentName(models.Model):
    """A job or a dataset under the name that events give it: see `ingest.openlineage.sent_names`."""

    id = models.CharField(primary_key=True, max_length=32)
    body = models.BinaryField()


class Unpublished(models.Model):
    """A namespace whose lineage has changed since the graph was derived."""

    namespace = models.TextField(primary_key=True)
