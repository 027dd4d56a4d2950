"""Ends a user's logins in every browser."""

import json
import zlib

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.signing import b64_decode

from graph.core.chunks import chunks


def end_sessions(user: User) -> None:
    stored = Session.objects.values_list("session_key", "session_data")
    for keys in chunks([key for key, data in stored.iterator() if _owner(data) == str(user.pk)]):
        Session.objects.filter(session_key__in=keys).delete()


def _owner(signed: str) -> str | None:
    """The signature is not checked: `walkback user` may run without the web process's secret key."""
    payload = signed.partition(":")[0]
    data = b64_decode(payload.removeprefix(".").encode())
    owner: str | None = json.loads(zlib.decompress(data) if payload.startswith(".") else data).get(
        SESSION_KEY
    )
    return owner
