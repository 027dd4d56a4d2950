"""The `--server` option that `ingest`, `diff` and `mcp` share."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from django.core.exceptions import ImproperlyConfigured

from ingest.common.http import check_url
from ingest.push.client import TOKEN_VARIABLE, Server
from lineage_web.environment import secret
from lineage_web.management.base import BadUsage


def add_server(parser: argparse._ActionsContainer, what: str) -> None:
    parser.add_argument("--server", metavar="URL", help=f"{what}, with the token in {TOKEN_VARIABLE}")


@contextmanager
def server_at(url: str | None) -> Iterator[Server | None]:
    with nullcontext() if url is None else closing(connect(url)) as server:
        yield server


def connect(url: str) -> Server:
    """An empty URL, as from a variable that is not set, is refused: the work would go nowhere unseen."""
    try:
        check_url("--server", url)
        token = secret(TOKEN_VARIABLE).strip()
    except (ValueError, ImproperlyConfigured) as error:
        raise BadUsage(str(error)) from None
    return Server(url, token)
