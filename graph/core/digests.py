"""Identity by content."""

from hashlib import blake2b

import msgspec

_encode = msgspec.msgpack.Encoder(order="deterministic").encode


def digest(value: object) -> str:
    return blake2b(_encode(value), digest_size=16).hexdigest()
