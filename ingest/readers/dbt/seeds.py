"""A seed's version: its rows where they may be kept, and otherwise enough to see that it was edited."""

import csv
import hashlib
import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.facts import DeclaredColumn, Seed
from graph.core.seeds import Row, column_name, digest_of
from graph.sql import redact, redact_message
from ingest.readers.dbt.nodes import Node
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.jinja.unknown import known
from ingest.readers.shared.loose_json import mapping, text, truthy
from ingest.readers.shared.memo import passes

MAX_BYTES = 2**20
"""Above this, dbt too takes no checksum."""
MAX_ROWS = 5000
_LARGE = digest("path")


def checksums_of(data: bytes) -> tuple[str, ...]:
    """dbt hashes the file as it is saved, and since 1.5 without the white space around it."""
    plain = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    if len(plain) > MAX_BYTES:
        return _LARGE, digest(hashlib.sha256(data.strip()).hexdigest())
    saved = {bom + each for bom in (b"", BOM_UTF8) for each in (plain, plain.replace(b"\n", b"\r\n"))}
    hashed = {form for each in (data, *saved) for form in (each, each.strip())}
    checksums = {digest(hashlib.sha256(each).hexdigest()) for each in hashed}
    return tuple(sorted(checksums | ({_LARGE} if len(data) > MAX_BYTES else set())))


def seed_in_manifest(node: Node, target: Target) -> Seed:
    is_large = mapping(node.properties.get("checksum")).get("name") == "path"
    return _configured(node, (_LARGE if is_large else digest(node.checksum),), target)


def seed_in_repo(node: Node, checksums: tuple[str, ...], target: Target) -> Seed:
    seed = _configured(node, checksums, target)
    if len(node.raw.encode(errors="replace")) <= MAX_BYTES:
        with suppress(csv.Error):
            header, *rest = list(_rows(node.raw, seed.delimiter)) or [()]
            # dbt fills a short row with NULLs, and refuses a long one.
            rows = tuple(sorted(row + ("",) * (len(header) - len(row)) for row in rest))
            seed = replace(seed, digest=digest_of(header, rows))
            is_kept = len(rows) <= MAX_ROWS and all(len(row) == len(header) for row in rows)
            if is_kept and passes(_is_free_of_credentials, (header, rows)):
                return replace(seed, header=header, rows=rows)
            return seed
    first, *lines = node.raw.split("\n")
    return replace(seed, digest=digest([seed.delimiter, first, sorted(filter(None, lines))]))


def seed_columns(node: Node) -> tuple[DeclaredColumn, ...]:
    try:
        header = next(_rows(node.raw[:MAX_BYTES], _delimiter(node)), ())
    except csv.Error:
        return ()
    types = {column_name(heading): given for heading, given in _column_types(node)}
    names = dict.fromkeys(filter(None, map(column_name, header)))
    return tuple(DeclaredColumn(name, types.get(name, "")) for name in names)


def _configured(node: Node, checksums: tuple[str, ...], target: Target) -> Seed:
    quoted = known(node.config.get("quote_columns"))
    return Seed(
        checksums=checksums,
        column_types=_column_types(node),
        delimiter=_delimiter(node),
        dialect=target.dialect,
        quoted=target.dialect != "snowflake" if quoted is None else truthy(quoted),
        copied=target.dialect == "duckdb" and truthy(node.config.get("fast", True)),
    )


def _column_types(node: Node) -> tuple[tuple[str, str], ...]:
    given = mapping(node.config.get("column_types"))
    return tuple(sorted((text(heading), text(known(each))) for heading, each in given.items()))


def _delimiter(node: Node) -> str:
    delimiter = text(node.config.get("delimiter"))
    return delimiter if len(delimiter) == 1 and delimiter not in '"\r\n' else ","


def _rows(content: str, delimiter: str) -> Iterator[Row]:
    return (tuple(row) for row in csv.reader(io.StringIO(content), delimiter=delimiter) if row)


def _is_free_of_credentials(table: tuple[Row, tuple[Row, ...]]) -> bool:
    """A value may be named by its column, or by the cell before it in a list of settings."""
    header, rows = table
    pairs = {pair for row in rows for pair in (*zip(header, row, strict=True), *pairwise(row))}
    named = "\n".join(f"{name.strip().replace(' ', '_')}={value}" for name, value in sorted(pairs) if value)
    cells = "\n".join(sorted({cell for row in (header, *rows) for cell in row}))
    return redact_message(named) == named and redact_message(cells) == cells == redact(cells)
