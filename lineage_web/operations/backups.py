"""A backup is a zip of every table as of one moment, in a form that SQLite and PostgreSQL both restore.

It names the migrations that made its tables. A restore builds that schema from the migration files, never
from today's models, and then migrates, so an old backup is upgraded exactly as an old database is.
"""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from django.apps import apps
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models.functions import Cast
from django.utils import timezone

from graph.core.chunks import chunks
from graph.models import Build
from ingest.common.bulk import insert
from ingest.common.errors import UnusableInput
from ingest.common.lock import writer_lock
from ingest.store.builds import UPGRADE_LOCK

ROWS_PER_BLOCK = 1000
MANIFEST = "walkback-backup.json"
# Logins and a warehouse's rows must not travel in a file; the rest is made again.
LEFT_OUT = {
    "sessions.session", "graph.cachedanswer", "graph.proberun.result",
    "ingest.batch", "ingest.analysis", "lineage_web.heartbeat",
}  # fmt: skip
_MADE_BY_MIGRATING = {"auth.permission", "contenttypes.contenttype"}
_NOT_WHOLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, msgspec.DecodeError)

Table = type[models.Model]


class Manifest(msgspec.Struct):
    """A field added here needs a default, since older backups lack it."""

    format: Literal[1]
    made_at: datetime
    migrations: list[tuple[str, str]]
    columns: dict[str, list[str]]
    rows: dict[str, int]


def back_up(path: Path) -> Manifest:
    """Takes no lock. The file appears whole or not at all, and only its owner can read it."""
    if path.exists() and path.stat().st_size:
        _check_replaceable(path)
    manifest = Manifest(1, timezone.now(), MigrationExecutor(connection).loader.graph.leaf_nodes(), {}, {})
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".walkback-") as scratch:
        with open(partial := Path(scratch) / "backup", "wb") as file:
            partial.chmod(0o600)
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, _one_moment():
                for table in _tables():
                    _dump(table, archive, manifest)
                archive.writestr(MANIFEST, msgspec.json.encode(manifest))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    return manifest


def restore(path: Path, replace: bool = False) -> Manifest:
    """One transaction makes the tables as the backup knew them, fills them and migrates them."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            if set(manifest.migrations) - set(MigrationExecutor(connection).loader.graph.nodes):
                raise UnusableInput(f"{path} was made by a newer Walkback. Upgrade, then restore it.")
            with (
                writer_lock(UPGRADE_LOCK),
                writer_lock("events"),
                writer_lock(),
                # SQLite cannot switch these off inside a transaction. They are checked before it ends.
                connection.constraint_checks_disabled(),
                transaction.atomic(),
            ):
                if not replace and _holds_data():
                    raise UnusableInput("This database already holds data. To discard that, add --replace.")
                _load(archive, manifest)
                _migrate()
    except (*_NOT_WHOLE, DataError, IntegrityError) as error:
        raise UnusableInput(
            f"{path} is not a whole Walkback backup ({str(error).strip()}). Nothing was changed."
        ) from error
    return manifest


def _check_replaceable(path: Path) -> None:
    """Only an earlier backup of this database is replaced: a mistyped home or FILE must cost nothing."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            builds = next(_blocks(archive, Build._meta.db_table), [])
            began = builds and builds[0][manifest.columns[Build._meta.db_table].index("created_at")]
    except _NOT_WHOLE as error:
        raise UnusableInput(f"{path} is not a Walkback backup, so it was not replaced.") from error
    # The time of the first build identifies a database: it is never pruned, and a restore keeps it.
    if began and not Build.objects.filter(created_at=began).exists():
        why = "is a backup of another database"
    elif any(manifest.rows.get(table._meta.db_table) for table in _own_tables()) and not _holds_data():
        why = "holds data and this database is empty"
    else:
        return
    raise UnusableInput(
        f"{path} {why}, so it was not replaced. Check WALKBACK_HOME and WALKBACK_DATABASE_URL "
        f"(this database is {connection.settings_dict['NAME']}), or delete the file first."
    )


def _tables() -> list[Table]:
    every = apps.get_models(include_auto_created=True)
    return [table for table in every if table._meta.label_lower not in LEFT_OUT]


def _own_tables() -> list[Table]:
    return [table for table in _tables() if table._meta.label_lower not in _MADE_BY_MIGRATING]


def _holds_data() -> bool:
    return any(table._base_manager.exists() for table in _own_tables())


@contextmanager
def _one_moment() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        # `atomic` would take SQLite's write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _dump(table: Table, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    name, label = table._meta.db_table, table._meta.label_lower
    fields = [field for field in table._meta.concrete_fields if f"{label}.{field.name}" not in LEFT_OUT]
    values = [
        Cast(field.attname, models.TextField()) if isinstance(field, models.JSONField) else field.attname
        for field in fields
    ]
    manifest.columns[name], manifest.rows[name] = [str(field.column) for field in fields], 0
    rows = table._base_manager.order_by("pk").values_list(*values).iterator(ROWS_PER_BLOCK)
    with archive.open(name, "w", force_zip64=True) as member:
        for block in chunks(rows, ROWS_PER_BLOCK):
            encoded = msgspec.msgpack.encode(block)
            member.write(len(encoded).to_bytes(8) + encoded)
            manifest.rows[name] += len(block)


def _load(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in [*connection.introspection.django_table_names(), "django_migrations"]:
            cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(name)}{cascade}")
        state = _executor().migrate(manifest.migrations)
        tables = {each._meta.db_table: each for each in state.apps.get_models(include_auto_created=True)}
        for name, columns in manifest.columns.items():
            # Rows that a migration makes are in the backup too.
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(tables[name]._meta.db_table)}")
            by_column = {field.column: field for field in tables[name]._meta.concrete_fields}
            adapters = [_adapter(by_column[column]) for column in columns]
            for block in _blocks(archive, name):
                rows = ([adapt(value) for adapt, value in zip(adapters, row, strict=True)] for row in block)
                insert(tables[name], columns, list(rows))
            if tables[name]._base_manager.count() != manifest.rows[name]:
                raise ValueError(f"{name} lacks rows")
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            for name in tables:
                cursor.execute(f"ANALYZE {connection.ops.quote_name(name)}")
    connection.check_constraints()


def _migrate() -> None:
    executor = _executor()
    executor.migrate(executor.loader.graph.leaf_nodes())
    emit_post_migrate_signal(0, False, connection.alias)


def _executor() -> MigrationExecutor:
    def check_constraints(step: str, *_: object) -> None:
        # PostgreSQL cannot alter a table while checks on rows that an earlier migration wrote are deferred.
        if step == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    return MigrationExecutor(connection, check_constraints)


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[list[list[Any]]]:
    with archive.open(name) as member:
        while length := int.from_bytes(member.read(8)):
            yield msgspec.msgpack.decode(member.read(min(length, archive.getinfo(name).file_size)))


def _adapter(field: "models.Field[Any, Any]") -> Callable[[Any], Any]:
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    if isinstance(field, (models.DateField, models.DurationField, models.UUIDField, models.DecimalField)):
        # These travel as text.
        return lambda value: field.get_db_prep_save(field.to_python(value), connection)
    return lambda value: value
