"""A database keeps deleted rows in its files until their space is used again. This writes the files anew."""

from django.apps import apps
from django.db import connection


def compact() -> bool:
    """False where a reader kept SQLite's write-ahead log from being emptied."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchone()[0]
        for table in apps.get_models(include_auto_created=True):
            # The planner's statistics hold samples of values.
            cursor.execute(f"VACUUM (FULL, ANALYZE) {connection.ops.quote_name(table._meta.db_table)}")
        # PostgreSQL skips this, with a warning, unless the user owns the database.
        cursor.execute("VACUUM FULL pg_catalog.pg_statistic")
    return True
