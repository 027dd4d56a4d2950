"""What sources said. Rows are identified by their content and never overwritten."""

import msgspec
from django.db import models

from graph.core import facts
from graph.core.sql_types import Defaults, Function, Sql


class Source(models.Model):
    key = models.TextField(unique=True)
    label = models.TextField()
    provenance = models.JSONField(default=dict, db_default={}, help_text="Where its files last came from.")

    def __str__(self) -> str:
        return self.label


class StoredStatement(models.Model):
    """The row that holds a `graph.core.facts.Statement`."""

    id = models.CharField(primary_key=True, max_length=32)
    target = models.TextField(blank=True)
    text = models.TextField(blank=True)
    dialect = models.TextField(blank=True)
    default_database = models.TextField(blank=True)
    default_schemas = models.JSONField(default=list)
    file = models.TextField(blank=True)
    line = models.IntegerField()
    label = models.TextField(blank=True)
    depends_on = models.JSONField(default=list)
    gap = models.TextField(blank=True)
    origin = models.CharField(max_length=16, default=facts.Origin.PARSED.value)
    rendered = models.BooleanField(db_default=False)
    file_lines = models.JSONField(null=True)
    functions = models.JSONField(null=True)
    python = models.TextField(blank=True, db_default="")
    python_lines = models.JSONField(null=True)

    class Meta:
        db_table = "graph_statement"

    def as_fact(self) -> facts.Statement:
        defaults = Defaults(self.default_database, tuple(self.default_schemas))
        functions = msgspec.convert(self.functions or (), tuple[Function, ...])
        return facts.Statement(
            sql=Sql(
                self.text, self.dialect, defaults, self.target, functions, tuple(self.python_lines or ())
            ),
            file=self.file,
            line=self.line,
            label=self.label,
            depends_on=tuple(self.depends_on),
            gap=self.gap,
            origin=facts.Origin(self.origin),
            rendered=self.rendered,
            file_lines=tuple(map(tuple, self.file_lines or ())),
            python=self.python,
        )


class Declaration(models.Model):
    """Any fact that is not SQL, as the JSON of its type in `graph.core.facts`."""

    id = models.CharField(primary_key=True, max_length=32)
    fact = models.TextField()


class Contents(models.Model):
    """A set of facts, shared by every snapshot that says the same."""

    id = models.CharField(primary_key=True, max_length=32)
    facts = models.TextField(help_text="The ids of statements and declarations, separated by spaces.")


class Snapshot(models.Model):
    """What a source said from a moment on. Its facts are stored first; this row publishes them."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="snapshots")
    effective_at = models.DateTimeField()
    contents = models.ForeignKey(Contents, models.PROTECT)
    commit = models.TextField(blank=True)
    author = models.TextField(blank=True)
    edits = models.JSONField(default=list, help_text="For a work tree, the commits that led up to it.")
    created_at = models.DateTimeField(auto_now_add=True)
    # Derived from the snapshots before this one, and redone when an older one arrives.
    carried = models.JSONField(
        default=dict, help_text="Earlier facts that stand in for broken ones, and why."
    )
    hidden = models.JSONField(default=list, help_text="The broken statements that they stand in for.")

    class Meta:
        indexes = [models.Index(fields=["source", "effective_at"])]
