"""The built-in web server behind `serve` and `demo`."""

import errno
import ipaddress
import socket
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.core.wsgi import get_wsgi_application
from waitress import create_server

from ingest.openlineage.background import background_folding
from lineage_web.jobs import schedule
from lineage_web.management.base import BadUsage, port
from lineage_web.management.terminal import say

DEFAULT_PORT = 8000
THREADS = 6


def add_server_options(parser: CommandParser) -> None:
    parser.add_argument("--port", type=port, help=f"default: {DEFAULT_PORT}, or the next that is free")
    parser.add_argument("--host", default="127.0.0.1", help="any address but loopback needs a login")


def listen(options: dict[str, Any]) -> socket.socket:
    """Done first, so that a port in use is reported before any long work."""
    host, wanted = options["host"], options["port"]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + 20) if wanted is None else [wanted]:
        try:
            return socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise BadUsage(f"Cannot listen on {host}: {error.strerror}") from error
    raise BadUsage(
        f"Port {DEFAULT_PORT if wanted is None else wanted} is in use. Choose another with --port."
    )


def serve(listener: socket.socket) -> None:
    address, number = listener.getsockname()[:2]
    host = f"[{address}]" if ":" in address else address
    local = ipaddress.ip_address(address).is_loopback
    settings.WALKBACK_LOGIN_REQUIRED = not local
    # With no login, a proxy's or an attacker's host name must not reach this server.
    settings.ALLOWED_HOSTS = [host, *(settings.LOOPBACK_HOSTS if local else settings.ALLOWED_HOSTS)]
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=2 * settings.WALKBACK_MAX_UPLOAD_BYTES,
    )
    if not local:
        say("This address needs a login. Make a user with: walkback createsuperuser")
    say("Walkback is at ", (f"http://{host}:{number}/", "bold"), "  (Ctrl-C stops it)")
    background_folding.serve()
    schedule.start_threads()
    server.run()
