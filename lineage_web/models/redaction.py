"""Work that a migration leaves for the next start."""

from django.db import models


class PendingRedaction(models.Model):
    """While there is one, stored rows may hold credentials that ingest has since learned to blank."""
