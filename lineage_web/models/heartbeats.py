"""Signs of life from recurring work, where every process can see them."""

from django.db import models


class Pulse(models.Model):
    name = models.TextField(primary_key=True, help_text="A chore's, or `scheduler`.")
    at = models.DateTimeField()
    succeeded_at = models.DateTimeField(null=True)
