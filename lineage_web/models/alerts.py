"""The outbox. It knows destinations by name only: their addresses and secrets stay with the operator."""

import uuid

from django.db import models
from django.utils import timezone


class Outlet(models.Model):
    """A destination's lease. One sender holds it at a time, which keeps messages ordered and rate-limited."""

    name = models.TextField(primary_key=True)
    since = models.DateTimeField(help_text="It is told of no trouble from before this.")
    quiet_until = models.DateTimeField(default=timezone.now)
    holder = models.UUIDField(null=True)
    held_until = models.DateTimeField(default=timezone.now)


class Delivery(models.Model):
    """One message for one destination. With no incident, it is a digest of those folded into it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        SKIPPED = "skipped"
        FOLDED = "folded"

    uid = models.UUIDField(default=uuid.uuid4)
    destination = models.TextField()
    incident = models.ForeignKey("graph.Incident", models.CASCADE, null=True, related_name="+")
    notice = models.ForeignKey("graph.Notice", models.CASCADE, null=True, related_name="+")
    action = models.CharField(max_length=16, blank=True)
    digest = models.ForeignKey("self", models.CASCADE, null=True, related_name="folded")
    status = models.CharField(max_length=8, choices=Status.choices, default=Status.PENDING, db_index=True)
    queued_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.IntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["notice", "destination", "action"], name="one_delivery_of_a_notice"
            )
        ]
        indexes = [models.Index(fields=["destination", "queued_at"], name="deliveries_lately")]
