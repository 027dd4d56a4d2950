"""An HTTP and an SMTP server on loopback, which keep what they are sent."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller


class Call(NamedTuple):
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`replies[path]` lists (status, headers, body), or functions to call before a 200, to use up in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.replies = [], {}

    def at(self, name):
        return [call for call in self.calls if call.path.split("/")[1] == name]

    def events(self, name):
        """A webhook's types, or PagerDuty's actions."""
        return [
            call.json.get("event_action") or call.json["type"].removeprefix("incident.")
            for call in self.at(name)
        ]

    def handle_error(self, request, client_address):
        """A sender that gives up, or is killed, leaves a broken pipe."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(Call(self.path, dict(self.headers), body, time.monotonic()))
        waiting = self.server.replies.get(self.path.split("/")[1])
        reply = waiting.pop(0) if waiting else (200, {}, "ok")
        if callable(reply):
            reply()
            reply = (200, {}, "ok")
        status, headers, text = reply
        self.send_response(status)
        for header in {"Content-Length": len(text), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@contextmanager
def http_server():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Mailbox:
    def __init__(self):
        self.envelopes, self.refusals, self.goodbye = [], {}, "221 Bye"

    @property
    def letters(self):
        return [message_from_bytes(each.content, policy=policy.default) for each in self.envelopes]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        if not self.goodbye:
            server.transport.abort()
        return self.goodbye


@contextmanager
def smtp_server(**options):
    mailbox = Mailbox()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        mailbox.port = listener.getsockname()[1]
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost", **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
