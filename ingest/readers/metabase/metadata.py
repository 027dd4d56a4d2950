"""What Metabase knows of its warehouses: the names behind database, table and field ids."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from graph.core.facts import Declaration, DeclaredColumn
from graph.core.names import join_name
from graph.core.sql_types import Defaults
from graph.sql import dialect_named
from ingest.readers.metabase.exports import Export, Item, Json, is_id, objects

_NAME_SETTINGS = {
    # The one connection setting that is read. For other engines `db` can be a path or a connection string.
    "postgres": ("dbname", "db"),
    "redshift": ("db", "dbname"),
    "mysql": ("dbname", "db"),
    "snowflake": ("db", "dbname"),
    "tsql": ("db",),
    "bigquery": ("project-id", "project-id-from-credentials"),
    "presto": ("catalog",),
    "trino": ("catalog",),
    "athena": ("catalog",),
    "databricks": ("catalog",),
}
_USUAL_SCHEMAS = {"postgres": "public", "redshift": "public", "tsql": "dbo", "duckdb": "main"}
_NOT_SQL = {"mongo", "druid", "googleanalytics"}
_PLAIN_NAME = re.compile(r"[\w$ -]{1,255}")


@dataclass(frozen=True)
class Database:
    dialect: str | None = None
    """None where the engine is not known."""
    name: str = ""
    defaults: Defaults = Defaults()  # noqa: RUF009 (immutable)
    speaks_sql: bool = True


@dataclass(frozen=True)
class Table:
    item: Item
    schema: str
    name: str
    fields: tuple[Json, ...]
    """In the order that Metabase shows them. Empty where only the table's name was given."""


class Metadata:
    def __init__(self, export: Export) -> None:
        self.tables: dict[Any, Table] = {
            key: _table(copies)
            for key, copies in export.copies("table").items()
            # Saved questions are listed as tables too, with ids such as "card__27".
            if not isinstance(key, str) and copies[0].data.get("name")
        }
        self.fields: dict[Any, Json] = {**_fields_named_by_cards(export)}
        self.fields.update((key, item.data) for key, item in export.newest("field").items())
        schemas: dict[str, set[str]] = defaultdict(set)
        for key, table in self.tables.items():
            self.fields.update((each["id"], {**each, "table_id": key}) for each in table.fields)
            schemas[str(table.item.data.get("db_id"))].add(table.schema.lower())
        self._databases = {
            str(key): _database(copies, schemas[str(key)])
            for key, copies in export.copies("database").items()
        }

    def database(self, database_id: Any) -> Database:
        return self._databases.get(str(database_id), Database())

    def full_name(self, table: Table) -> str:
        return join_name([self.database(table.item.data.get("db_id")).name, table.schema, table.name])

    def declarations(self) -> Iterator[Declaration]:
        for table in self.tables.values():
            if table.item.data.get("active") is False or table.item.data.get("cited_only"):
                continue
            own = [each for each in table.fields if not each.get("nfc_path") and not each.get("parent_id")]
            if not own:
                continue
            own.sort(key=lambda each: _position(each, "database_position"))
            key = tuple(each["name"].lower() for each in own if each.get("database_is_pk"))
            yield Declaration(
                file=table.item.file.path,
                name=self.full_name(table),
                # Metabase has only seen it, so a tile that ends here has not reached the warehouse's code.
                defines=False,
                description=str(table.item.data.get("description") or ""),
                columns=tuple({column.name: column for column in map(_column, own)}.values()),
                complete=True,
                keys=(key,) if key else (),
            )


def _table(copies: list[Item]) -> Table:
    item = next((each for each in copies if each.data.get("fields")), copies[0])
    fields = [
        each
        for each in objects(item.data.get("fields"))
        if is_id(each.get("id")) and isinstance(each.get("name"), str) and each.get("active") is not False
    ]
    fields.sort(key=lambda each: _position(each, "position"))
    return Table(item, str(item.data.get("schema") or ""), str(item.data.get("name")), tuple(fields))


def _position(field: Json, key: str) -> int:
    return field[key] if isinstance(field.get(key), int) else 0


def _column(field: Json) -> DeclaredColumn:
    return DeclaredColumn(
        field["name"].lower(),
        str(field.get("database_type") or ""),
        not_null=field.get("database_is_nullable") is False,
        description=str(field.get("description") or ""),
    )


def _database(copies: list[Item], schemas: set[str]) -> Database:
    engine = str(copies[0].data.get("engine"))
    dialect = dialect_named(engine.removesuffix("-jdbc"))
    settings = (
        details.get(key)
        for copy in copies
        for details in objects(copy.data.get("details"))
        for key in _NAME_SETTINGS.get(dialect or "", ())
    )
    name = next(
        (each.lower() for each in settings if isinstance(each, str) and _PLAIN_NAME.fullmatch(each)), ""
    )
    usual = _USUAL_SCHEMAS.get(dialect or "", "")
    schema = min(schemas) if len(schemas) == 1 else usual
    # MySQL has no schemas: its database takes their place in a name.
    defaults = (
        Defaults("", (name,)) if dialect == "mysql" and name else Defaults(name, (schema,) if schema else ())
    )
    return Database(dialect, name, defaults, speaks_sql=engine not in _NOT_SQL)


def _fields_named_by_cards(export: Export) -> dict[Any, Json]:
    """A stand-in for missing metadata. Joined and repeated columns get other names, so are passed over."""
    found = {}
    for card in export.newest("card").values():
        for column in objects(card.data.get("result_metadata")):
            match column:
                case {
                    "id": int(key),
                    "name": str(name),
                    "field_ref": ["field", int(), dict() | None as options],
                }:
                    joined = {"join-alias", "source-field"} & set(options or ())
                    if not joined and not re.search(r"_\d+$", name):
                        found[key] = {"id": key, "name": name, "base_type": column.get("base_type")}
    return found
