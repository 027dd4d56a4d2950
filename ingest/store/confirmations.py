"""Only the latest time is kept for each edge and witness, so the order of arrival does not matter."""

from collections.abc import Collection
from datetime import UTC

from django.db import connection, transaction

from graph import models
from graph.core.chunks import chunks
from graph.core.facts import Confirmed
from ingest.common.bulk import ROWS_PER_TRANSACTION
from ingest.store.datasets import dataset_ids


def save_confirmations(confirmed: Collection[Confirmed]) -> None:
    ids = dataset_ids(name for each in confirmed for name in (each.source, each.target))
    table = models.Confirmation._meta.db_table
    upsert = (
        f'INSERT INTO {table} (target_id, source_id, "by", last_at) VALUES (%s, %s, %s, %s) '
        'ON CONFLICT (target_id, source_id, "by") DO UPDATE SET last_at = excluded.last_at '
        f"WHERE excluded.last_at > {table}.last_at"
    )
    adapt = connection.ops.adapt_datetimefield_value
    # Sorted, so that two writers lock rows in one order.
    rows = sorted((ids[c.target], ids[c.source], c.by, adapt(c.at.astimezone(UTC))) for c in confirmed)
    for chunk in chunks(rows, ROWS_PER_TRANSACTION):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(upsert, chunk)
