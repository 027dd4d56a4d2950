# ruff: noqa: F811
import gzip

import pytest

from ingest.common.http import Limits, Service, ServiceError, check_url
from ingest.feeds.feed import FeedError
from ingest.feeds.http import pages
from tests.ingest.feeds.stand_ins import (
    SECRET,
    StandIn,
    serve,  # noqa: F401
)


@pytest.fixture
def server(serve):
    return serve(StandIn())


def get(server, token=SECRET, **limits):
    with Service("It", server.url, lambda _: {"Authorization": token}, Limits(**limits)) as service:
        return service.get("/things", dict)


def test_waits_double_unless_the_service_asks_for_longer(serve, server):
    server.fail_next(503, (429, {}, {"Retry-After": "300"}), "cut", (200, b'{"a"', {"Content-Length": None}))
    assert get(server) == {}
    assert serve.waits == [1, 300, 4, 8]


@pytest.mark.parametrize(
    ("fault", "limits", "calls", "message"),
    [
        (500, {}, 5, "500 Internal Server Error to GET /things"),
        (401, {}, 1, "Check the credentials"),
        (400, {}, 1, "400 Bad Request"),
        ("cut", {}, 5, "broke off its reply"),
        ((200, b"<html>Sign in</html>", {}), {}, 5, "not from its API"),
        ((200, b"[" * 100_000, {}), {}, 5, "not from its API"),
        ((429, {}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), {}, 1, "429"),
        (
            (200, gzip.compress(b" " * 2**21), {"Content-Encoding": "gzip"}),
            {"reply_bytes": 2**20},
            1,
            "over 1 MB",
        ),
        (None, {"total_bytes": 1}, 1, "in all"),
        (None, {"total_seconds": 0}, 1, "took over"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_says_why_and_quotes_nothing(server, fault, limits, calls, message):
    server.fault = lambda call: fault
    with pytest.raises(ServiceError, match=message) as raised:
        get(server, **limits)
    assert len(server.calls) == calls
    assert SECRET not in str(raised.value)


def test_a_redirect_is_not_followed(serve, server):
    other = serve(StandIn())
    server.fail_next((307, {}, {"Location": other.url}))
    with pytest.raises(ServiceError, match="Redirects are not followed"):
        get(server)
    assert not other.calls


def test_a_token_with_a_line_break_is_neither_sent_nor_shown(server):
    with pytest.raises(ServiceError, match="line break") as raised:
        get(server, f"{SECRET}\nmore")
    assert not server.calls and SECRET not in str(raised.value)


def test_a_netrc_file_does_not_replace_the_token(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    get(server)
    assert server.calls[0].headers["Authorization"] == SECRET


def test_a_service_that_ignores_the_offset_is_found_out():
    with pytest.raises(FeedError, match="same page"):
        list(pages("It", lambda offset: [{"id": 1}]))


@pytest.mark.parametrize(
    "url", ["", "bi.example.com", "file:///x", "https://a:b@c", "https://c/?key=1", "http://c:x"]
)
def test_a_url_is_plain(url):
    with pytest.raises(ValueError, match="must be like"):
        check_url("url", url)
