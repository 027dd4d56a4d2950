"""The search for credentials in what readers give and remember. A worker can do it, with no database."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

import msgspec
from msgspec.structs import replace

from graph.core.facts import DbtBuild, Fact
from graph.sql import redact, redact_message
from ingest.common.cleaning import LONG_TEXT, cleaned
from ingest.readers.shared.env_secrets import without_secrets
from ingest.readers.shared.memo import Memo, passes


def cleaned_fact(fact: Fact) -> Fact:
    # Every edit to a dbt project changes its build, but few of the nodes in that.
    parts = [replace(fact, nodes=()), *fact.nodes] if isinstance(fact, DbtBuild) else [fact]
    return fact if all(passes(_needs_no_cleaning, each) for each in parts) else cleaned(fact)


def _needs_no_cleaning(value: object) -> bool:
    return cleaned(value) is value


def storable(memo: Memo, environment: Mapping[str, str]) -> dict[str, bytes]:
    """The entries that were used, less those that hold a credential."""
    is_clean = cache(partial(_is_clean, environment))
    return {
        key: value
        for key, value in memo.used.items()
        if memo.earlier.get(key) == value
        or all(
            is_clean(*each) if len(each[1]) < LONG_TEXT else _is_clean(environment, *each)
            for each in _texts(msgspec.msgpack.decode(value))
        )
    }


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
