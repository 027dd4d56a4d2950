"""Goes through every text in every table. Tables are found from the models, so a new one is covered."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django.apps import apps
from django.db import IntegrityError, models, transaction

from graph.core.chunks import chunks
from graph.core.digests import digest
from lineage_web.operations.purge.values import Change, changed

ROWS_AT_ONCE = 2000
Table = type[models.Model]

_TEXT_FIELDS = (models.TextField, models.CharField, models.JSONField, models.BinaryField)
_DJANGOS_OWN = {"auth.permission", "contenttypes.contenttype", "sessions.session"}
_JSON_AS_TEXT = {"graph.declaration.fact", "graph.nodeversion.spec"}
# What holds inputs themselves. Every other table can only quote these, mostly in sentences.
_INPUT_MODULES = (
    "graph.models.facts", "graph.models.nodes", "graph.models.state", "graph.models.runs",
    "graph.models.confirmations", "ingest.models.events", "ingest.models.queries",
    "django.contrib.auth.models",
)  # fmt: skip
_NOT_SENTENCES = {"diff", "sql", "node", "ref", "name", "origin"}


def holds_inputs(table: Table) -> bool:
    return table.__module__ in _INPUT_MODULES


def every_table() -> list[Table]:
    return [each for each in apps.get_models() if each._meta.label_lower not in _DJANGOS_OWN]


def rows_to_change(table: Table, change: Change) -> list[Any]:
    """Their keys."""
    found = []
    rows = remaining = table._base_manager.order_by("pk").values("pk", *_texts(table))
    while batch := list(remaining[:ROWS_AT_ONCE]):
        found += [row["pk"] for row in batch if _changes(table, row, change)]
        remaining = rows.filter(pk__gt=batch[-1]["pk"])
    return found


def rewrite(table: Table, keys: Iterable[Any], change: Change) -> None:
    """Each row is read again under a lock, since an incident or a job may have moved on."""
    for chunk in chunks(keys):
        with transaction.atomic():
            rows = table._base_manager.filter(pk__in=chunk).select_for_update()
            for row in list(rows.values("pk", *_texts(table))):
                _update(table, row["pk"], _changes(table, row, change))


@cache
def _texts(table: Table) -> dict[str, str]:
    """The fields that can hold text, each with its full name."""
    fields = (field for field in table._meta.concrete_fields if isinstance(field, _TEXT_FIELDS))
    return {field.attname: f"{table._meta.label_lower}.{field.attname}" for field in fields}


def _changes(table: Table, row: dict[str, Any], change: Change) -> dict[str, Any]:
    def in_a_quote(text: str, field: str) -> str:
        return change(text, field if field in _NOT_SENTENCES else "message")

    news = {}
    for name, label in _texts(table).items():
        if label in _JSON_AS_TEXT:
            new = changed(row[name].encode(), name, change).decode()
        else:
            new = changed(row[name], name, change if holds_inputs(table) else in_a_quote)
        if new != row[name]:
            news[name] = new
    return news


def _update(table: Table, key: Any, news: dict[str, Any]) -> None:
    """Two names that must differ can become the same. One gets a suffix, so that neither row is lost."""
    row = table._base_manager.filter(pk=key)
    try:
        with transaction.atomic():
            row.update(**news)
    except IntegrityError:
        row.update(
            **{
                name: f"{new}_{digest(key)[:8]}" if isinstance(new, str) else new
                for name, new in news.items()
            }
        )
