"""Stores the readers' memo between two ingests of the same paths, less whatever holds a credential."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.db import DatabaseError, transaction

import ingest
from graph.core.digests import digest
from graph.sql import redact, redact_message
from ingest.common.bulk import insert_new
from ingest.common.cleaning import LONG_TEXT, cleaned
from ingest.models import Analysis
from ingest.parsing.engine_version import engine_version
from ingest.readers.shared.env_secrets import without_secrets
from ingest.readers.shared.files import InputFile
from ingest.readers.shared.memo import Memo

MEMO_KEYS = "memo"
"""Begins the keys of the analyses that hold memos. No digest does."""
_SHARDS = "0123456789abcdef"
_decode_shard = msgspec.msgpack.Decoder(tuple[str, dict[str, bytes]]).decode


@contextmanager
def remembering(files: Iterable[InputFile], environment: Mapping[str, str]) -> Iterator[None]:
    """What goes unused is dropped, so a memo never outgrows the files that it is of."""
    name = MEMO_KEYS + digest(sorted({file.root.key for file in files}))[:27]
    earlier: dict[str, dict[str, bytes]] = {}
    rows = Analysis.objects.filter(key__in=[name + shard for shard in _SHARDS])
    for key, stored in rows.values_list("key", "result"):
        code, entries = _decode_shard(bytes(stored))
        earlier[key] = entries if code == _readers_version() else {}
    memo = Memo({key: value for entries in earlier.values() for key, value in entries.items()})
    with memo.in_use():
        yield
        shards: dict[str, dict[str, bytes]] = defaultdict(dict)
        is_clean = cache(partial(_is_clean, environment))
        for key, value in list(memo.used.items()):
            if memo.earlier.get(key) == value or all(
                is_clean(*each) if len(each[1]) < LONG_TEXT else _is_clean(environment, *each)
                for each in _texts(msgspec.msgpack.decode(value))
            ):
                shards[name + key[0]][key] = value
    for key in sorted(earlier.keys() | shards.keys()):
        if not shards[key] or shards[key] != earlier.get(key):
            # The ingest is stored by now, and must not seem to have failed.
            with suppress(DatabaseError), transaction.atomic():
                Analysis.objects.filter(key=key).delete()
                row = key, msgspec.msgpack.encode((_readers_version(), shards[key]))
                insert_new(Analysis, ["key", "result"], [row] if shards[key] else [])


def forget_memos() -> None:
    Analysis.objects.filter(key__startswith=MEMO_KEYS).delete()


def _is_clean(environment: Mapping[str, str], name: str, value: str) -> bool:
    """Apart from a model's SQL, nothing says which strings are sentences, so each is tried as both kinds."""
    if without_secrets(value, environment) != value:
        return False
    if name == "text" and len(value) >= LONG_TEXT:
        return cleaned(value, name) == value
    # A setting's name may be all that shows its value to be a password.
    text = f"{name}={value}" if name else value
    return redact(text) == text == redact_message(text) == without_secrets(text, environment)


def _texts(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)
    elif isinstance(value, str) or (name and type(value) is int):
        yield name, str(value)


@cache
def _readers_version() -> str:
    folder = Path(ingest.__file__).parent
    files = sorted(
        each for part in ("readers", "common", "sources") for each in (folder / part).rglob("*.py")
    )
    return digest(
        [engine_version(), version("jinja2"), Path(__file__).read_bytes(), *map(Path.read_bytes, files)]
    )
