"""The graph derived from the facts.

A node has a version for each state that it has been in, which owns its columns and the edges into it.
Versions are written invisibly; a span makes one part of the graph for a stretch of time.
"""

from datetime import UTC, datetime

from django.db import models

from graph.models.facts import StoredStatement

BEGINNING = datetime(1800, 1, 1, tzinfo=UTC)
END = datetime(9000, 1, 1, tzinfo=UTC)
NEVER = 2**31 - 1


class Build(models.Model):
    """One publication. A reader keeps to the build that it began with, so it never sees half of the next."""

    number = models.IntegerField(primary_key=True)
    engine = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)


class Node(models.Model):
    key = models.TextField(unique=True)


class NodeVersion(models.Model):
    fingerprint = models.CharField(max_length=32, unique=True)
    node = models.ForeignKey(Node, models.PROTECT, related_name="versions")
    ref = models.TextField()
    kind = models.CharField(max_length=16)
    title = models.TextField()
    layer = models.CharField(max_length=16, blank=True)
    is_model = models.BooleanField()
    traced = models.BooleanField()
    tagged = models.BooleanField(db_index=True)
    spec = models.TextField(help_text="The whole NodeSpec, as JSON.")
    statements = models.ManyToManyField(StoredStatement, related_name="versions")


class NodeName(models.Model):
    """A way to refer to a node, in lower case."""

    version = models.ForeignKey(NodeVersion, models.CASCADE, related_name="names")
    name = models.TextField()
    tail = models.TextField(db_index=True, help_text="The shortest ending that can stand for the name.")


class Column(models.Model):
    version = models.ForeignKey(NodeVersion, models.CASCADE, related_name="columns")
    position = models.IntegerField()
    name = models.TextField(db_index=True)
    type = models.TextField(blank=True)


class Edge(models.Model):
    version = models.ForeignKey(NodeVersion, models.CASCADE, related_name="edges")
    target_column = models.TextField(blank=True)
    source = models.ForeignKey(Node, models.PROTECT, related_name="edges_out", db_index=False)
    source_column = models.TextField(blank=True)
    role = models.CharField(max_length=16)
    origin = models.CharField(max_length=16)
    statement = models.CharField(max_length=32, blank=True)
    lines = models.TextField(blank=True, help_text="Lines of the statement, separated by spaces.")
    ambiguous = models.BooleanField()
    skips = models.TextField(blank=True, help_text="Columns that a star leaves out, one to a line.")
    sign = models.SmallIntegerField()

    class Meta:
        indexes = [models.Index(fields=["source", "source_column"])]


class Span(models.Model):
    node = models.ForeignKey(Node, models.PROTECT, related_name="spans")
    version = models.ForeignKey(NodeVersion, models.PROTECT, related_name="spans")
    valid_from = models.DateTimeField()
    valid_to = models.DateTimeField()
    added_in = models.IntegerField()
    removed_in = models.IntegerField(default=NEVER)
