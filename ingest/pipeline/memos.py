"""Stores the readers' memo between two ingests of the same paths, less whatever holds a credential."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.db import DatabaseError, transaction

import ingest
from graph.core.digests import digest
from ingest.common.bulk import insert_new
from ingest.common.clean_memos import storable
from ingest.models import Analysis
from ingest.parsing.engine_version import engine_version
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
        for key, value in storable(memo, environment).items():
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


@cache
def _readers_version() -> str:
    folder = Path(ingest.__file__).parent
    files = sorted(
        each for part in ("readers", "common", "sources") for each in (folder / part).rglob("*.py")
    )
    return digest(
        [engine_version(), version("jinja2"), Path(__file__).read_bytes(), *map(Path.read_bytes, files)]
    )
