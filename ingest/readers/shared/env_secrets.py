"""Which values of variables are secrets. The rest, such as a schema's name, shape lineage."""

import re
from collections.abc import Mapping

MASK = "?"
_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|token|credential|apikey|webhook"
    r"|(?<![a-z])(?:pass|pwd?|keys?|salt|pepper|auth|creds?|dsn|pat|sas|hmac|signature|private|bearer)(?![a-z])"
)
_HARMLESS_NAME = re.compile(
    r"(?<![a-z])(?:schema|database|db|dataset|project|catalog|table|column|col|prefix|suffix|region|bucket"
    r"|target|env|date|days|enabled|(?:partition|sort|dist|cluster|primary|unique|join)_?key)$"
)
_CREDENTIAL_NAME = re.compile(
    r"(?<![a-z])(?:passw(?:or)?d|passphrase|pwd|secret|credentials?|salt|pepper"
    r"|(?:api|secret|private|access|encryption|signing)_?key|(?:api|access|auth|bearer|refresh)_?token)$"
)
_WORD = re.compile(
    r"(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,20}|(?:[A-Z][a-z]{2,12}){2,4})?[0-9]{0,12}|[0-9]{2}T[0-9]{2}|[0-9]+Z"
)
_SHORTEST = 4


def is_secret_name(name: str) -> bool:
    name = name.lower()
    return name.startswith("dbt_env_secret") or bool(
        _SECRET_NAME.search(name) and not _HARMLESS_NAME.search(name)
    )


def is_credential_name(name: str) -> bool:
    """Stricter, for dbt's variables, which often name a join's key or a coin's token.

    >>> [is_credential_name(each) for each in ("db_password", "API_KEY", "token_address", "order_key")]
    [True, True, False, False]
    """
    return bool(_CREDENTIAL_NAME.search(name.lower()))


def looks_random(value: str) -> bool:
    """
    >>> [looks_random(each) for each in ("raw_eu_v2", "s3://lake/2024-03-21/*.csv", "x9Kq2LmP0zR7")]
    [False, False, True]
    """
    words = re.split(r"""[\s_./:,*=<>()'"\[\]+-]""", value)
    return len(value) >= 8 and not all(map(_WORD.fullmatch, words))


def is_secret(name: str, value: str) -> bool:
    return is_secret_name(name) or (looks_random(value) and not _HARMLESS_NAME.search(name.lower()))


def without_secrets(text: str, environment: Mapping[str, str]) -> str:
    for name, value in sorted(environment.items(), key=lambda pair: -len(pair[1])):
        if len(value) >= _SHORTEST and is_secret(name, value):
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", MASK, text)
    return text
